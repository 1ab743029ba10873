#include "model/catalogue.h"

#include "model/remark_rank.h"

#define OR_SPLIT ", or move its rare paths into a function of their own"

const struct catalogue_entry *catalogue_find(const char *pass, const char *name) {
  for (const struct catalogue_entry *entry = catalogue_entries; entry->pass; entry++)
    if (name[0] == entry->name[0] && strcmp(name, entry->name) == 0 &&
        remark_pass_is(pass, entry->pass))
      return entry;
  return NULL;
}

const char *catalogue_worth(enum worth worth) {
  static const char *const words[] = {"no", "if hot", "yes"};
  return words[worth];
}

const char *catalogue_advice(const struct catalogue_entry *entry, enum language language) {
  static const struct {
    const char *name;
    unsigned languages;
    const char *advice;
  } wordings[] = {
      {"CantVectorizeLibcall", LANGUAGES_OF_CLANG,
       "get the callee inlined or move the call out of the loop; libm needs -fno-math-errno"},
      {"CantReorderFPOps", LANGUAGES_OF_CLANG,
       "allow reassociation with `#pragma clang fp reassociate(on)`, or keep several partial "
       "results"},
      {"CantReorderFPOps", LANGUAGE_RUST,
       "keep a partial result for each lane, with `chunks_exact`"},
      {"CantReorderFPOps", LANGUAGE_ZIG, "allow reassociation with `@setFloatMode(.optimized)`"},
      {"CantReorderFPOps", LANGUAGE_JULIA, "allow reassociation with `@simd`"},
      {"CantReorderFPOps", LANGUAGE_PYTHON, "allow reassociation with `fastmath={'reassoc'}`"},
      {"TooCostly", LANGUAGES_OF_CLANG, "mark it `__attribute__((always_inline))`" OR_SPLIT},
      {"TooCostly", LANGUAGE_RUST, "mark it `#[inline(always)]`" OR_SPLIT},
      {"TooCostly", LANGUAGE_ZIG, "declare it `inline fn`" OR_SPLIT},
      {"TooCostly", LANGUAGE_JULIA, "mark it `@inline`" OR_SPLIT},
      {"TooCostly", LANGUAGE_PYTHON, "pass `inline='always'` to its `njit`" OR_SPLIT},
      {"NoDefinition", LANGUAGES_OF_CLANG, "define it in a header, or link with LTO"},
      {"NoDefinition", LANGUAGE_RUST, "mark it `#[inline]`, or link with LTO"},
      {"NoDefinition", LANGUAGE_JULIA | LANGUAGE_PYTHON, NULL},
      {"VectorMixedPrecision", LANGUAGES_OF_CLANG,
       "write constants with an f, and call the float forms of libm"},
      {"VectorMixedPrecision", LANGUAGE_JULIA, "write constants as `Float32`, such as `0.5f0`"},
      {"VectorMixedPrecision", LANGUAGE_PYTHON, "write constants as `np.float32(0.5)`"},
      {"LoopMayAccessLoad", LANGUAGES_OF_CLANG, "call memcpy or memmove yourself"},
      {"LoopMayAccessStore", LANGUAGES_OF_CLANG, "call memcpy or memmove yourself"},
      {"LoopMayAccessLoad", LANGUAGE_RUST, "call `copy_from_slice` or `copy_within`"},
      {"LoopMayAccessStore", LANGUAGE_RUST, "call `copy_from_slice` or `copy_within`"},
  };
  for (size_t i = 0; entry && i < COUNT_OF(wordings); i++)
    if (wordings[i].languages & language && strcmp(wordings[i].name, entry->name) == 0)
      return wordings[i].advice;
  return entry ? entry->advice : NULL;
}
