#include "advise/remedy.h"

#include "base/text.h"

#include <fnmatch.h>

struct change *proposal_add(struct proposal *proposal, const char *subject, const char *edit) {
  struct changes *changes = proposal->changes;
  for (size_t i = 0; i < changes->count; i++)
    if (strcmp(changes->items[i].edit, edit) == 0)
      return NULL;
  enum { KEPT_FOR_FLAGS = 8 };
  if (changes->count >= MOST_CHANGES - (subject ? KEPT_FOR_FLAGS : 0))
    return NULL;
  changes->items[changes->count] = (struct change){proposal->remedy, subject, edit, .argument = -1};
  return &changes->items[changes->count++];
}

static void propose_flags(struct proposal *proposal) {
  proposal_add(proposal, NULL, proposal->remedy->edit);
}

// Zig lists every feature of the old CPU in the IR, and -mcpu replaces them: KEEPS_FEATURES is 0.
static void propose_cpu(struct proposal *proposal) {
  const char *old = replay_value(&proposal->experiments->replay, "cpu");
  proposal_add(proposal, NULL,
               arena_format(&proposal->verdict->arena, "%s %d %s", proposal->remedy->edit,
                            proposal->verdict->language != LANGUAGE_ZIG, old ? old : ""));
}

#define NO_OVERLAP                                                                                 \
  "while the function runs, memory that is reached through {} and is changed is reached in no "    \
  "other way"
#define ANY_ORDER                                                                                  \
  "results may be rounded differently, since sums and products are done in another order"
#define GROWTH "the program may grow by a copy of {} for every call"
#define V3 "cpu x86-64-v3 avx2"
#define V4 "cpu x86-64-v4 avx512f"
#define HAS_V3 "the program runs only on CPUs with AVX2 and FMA, and FMA may round differently"
#define HAS_V4 "the program runs only on CPUs with AVX-512"
#define X86_64 "x86_64*"
#define HAS_SVE "the program runs only on CPUs with SVE"
#define AARCH64 "aarch64-!(apple*)" // Apple's processors have no SVE
#define HAS_SIMD "the program runs only on engines with WebAssembly's SIMD"
#define WASM "wasm*"
#define GPUS "@(nvptx|amdgcn|r600|spir)*"

// Least invasive first. Of two remedies with the same assumption, the later is the stronger.
// "force" comes late, since the cost model that it overrules is usually right.
static const struct remedy remedies[] = {
    {"no-alias", LANGUAGE_C, propose_no_alias, .advice = "declare {} restrict", NO_OVERLAP},
    {"no-alias", LANGUAGE_CXX, propose_no_alias, .advice = "declare {} __restrict", NO_OVERLAP},
    {"no-alias", LANGUAGE_RUST, propose_no_alias,
     .advice = "pass {} by reference or as a slice, not as a raw pointer", NO_OVERLAP},
    {"no-alias", LANGUAGE_ZIG, propose_no_alias, .advice = "declare {} noalias", NO_OVERLAP},

    {"reassociate", LANGUAGES_OF_CLANG, propose_float_pragma, "reassoc",
     .advice = "allow reordering with `#pragma clang fp reassociate(on)`",
     "in that block, " ANY_ORDER},
    {"reassociate", LANGUAGE_ZIG, propose_float_pragma, "fast",
     .advice = "allow reordering with `@setFloatMode(.optimized)`",
     "in that block, " ANY_ORDER "; and no value there is NaN or infinite"},
    {"reassociate", LANGUAGE_RUST, propose_flags, "relax reassoc,nsz",
     .advice = "accumulate with `algebraic_add` or `algebraic_mul` in place of `+`, `*` or `sum()` "
               "(nightly: `#![feature(float_algebraic)]`)",
     ANY_ORDER},

    {"inline", LANGUAGES_OF_CLANG, propose_inlining,
     .advice = "mark {} `__attribute__((always_inline))`, in place of any noinline", GROWTH},
    {"inline", LANGUAGE_RUST, propose_inlining, .advice = "mark {} `#[inline(always)]`", GROWTH},
    {"inline", LANGUAGE_ZIG, propose_inlining, .advice = "declare {} as `inline fn`", GROWTH},

    {"no-errno", LANGUAGES_OF_CLANG, propose_flags, "no-errno", "-fno-math-errno",
     .promise = "no code in this file reads errno after a math function"},
    {"reassociate", LANGUAGES_OF_CLANG, propose_flags, "relax reassoc,nsz",
     "-fassociative-math -fno-signed-zeros -fno-trapping-math",
     .promise = "in all of this file, " ANY_ORDER ", and -0.0 may become 0.0"},
    {"finite-math", LANGUAGES_OF_CLANG, propose_flags, "finite",
     "-ffinite-math-only -fno-signed-zeros",
     .promise = "no value in this file is NaN or infinite, and -0.0 may become 0.0"},

    {"cpu", LANGUAGES_OF_CLANG, propose_cpu, V3, "-march=x86-64-v3", .promise = HAS_V3, X86_64},
    {"cpu", LANGUAGE_RUST, propose_cpu, V3, "-Ctarget-cpu=x86-64-v3", .promise = HAS_V3, X86_64},
    {"cpu", LANGUAGE_ZIG, propose_cpu, V3, "-mcpu=x86_64_v3", .promise = HAS_V3, X86_64},
    // With SVE, clang alone tells LLVM that a vector has at most 16 times 128 bits.
    {"cpu", LANGUAGES_OF_CLANG, propose_flags, "feature +sve 16", "-march=armv8.2-a+sve",
     .promise = HAS_SVE, AARCH64},
    {"cpu", LANGUAGE_RUST, propose_flags, "feature +sve", "-Ctarget-feature=+sve",
     .promise = HAS_SVE, AARCH64},
    {"cpu", LANGUAGE_ZIG, propose_flags, "feature +sve", "-mcpu=baseline+sve", .promise = HAS_SVE,
     AARCH64},
    {"cpu", LANGUAGES_OF_CLANG, propose_flags, "feature +simd128", "-msimd128", .promise = HAS_SIMD,
     WASM},
    {"cpu", LANGUAGE_RUST, propose_flags, "feature +simd128", "-Ctarget-feature=+simd128",
     .promise = HAS_SIMD, WASM},
    {"cpu", LANGUAGE_ZIG, propose_flags, "feature +simd128", "-mcpu=baseline+simd128",
     .promise = HAS_SIMD, WASM},

    {"force", LANGUAGES_OF_CLANG, propose_loop_pragma,
     .advice = "overrule the cost model with `#pragma clang loop vectorize(enable)`",
     "you have measured it, since LLVM would not choose it; and floating-point sums in the loop "
     "may be "
     "reordered"},

    {"cpu", LANGUAGES_OF_CLANG, propose_cpu, V4, "-march=x86-64-v4", .promise = HAS_V4, X86_64},
    {"cpu", LANGUAGE_RUST, propose_cpu, V4, "-Ctarget-cpu=x86-64-v4", .promise = HAS_V4, X86_64},
    {"cpu", LANGUAGE_ZIG, propose_cpu, V4, "-mcpu=x86_64_v4", .promise = HAS_V4, X86_64},
};

static bool is_for(const struct stored_module *module, const char *targets) {
  return !targets || fnmatch(targets, module->target, FNM_EXTMATCH) == 0;
}

bool remedies_is_for_gpu(const struct stored_module *module) {
  return is_for(module, GPUS);
}

void remedies_propose(struct changes *changes, struct verdict *verdict,
                      const struct experiments *experiments, const struct report *facts) {
  struct proposal proposal = {NULL, changes, verdict, experiments, facts, .owner.start = 0};
  if (facts->owner)
    proposal.owner = syntax_function(verdict->source, facts->owner_line, facts->owner);
  bool is_call = outcome_is_of_call(verdict->site->outcome);
  enum language language =
      verdict->language == LANGUAGE_C && experiments->is_old_c ? LANGUAGE_CXX : verdict->language;
  changes->count = 0;
  for (proposal.remedy = remedies; proposal.remedy < remedies + COUNT_OF(remedies);
       proposal.remedy++)
    if ((proposal.remedy->languages & language) &&
        is_for(verdict->module, proposal.remedy->targets) &&
        (!is_call || proposal.remedy->propose == propose_inlining))
      proposal.remedy->propose(&proposal);
}

// ---- In words

static const char *word_all(struct verdict *verdict, const struct changes *changes, uint64_t set,
                            bool as_promise) {
  SCOPED(buffer) text = {0};
  for (size_t i = 0; i < changes->count;) {
    const struct remedy *remedy = changes->items[i].remedy;
    SCOPED_LIST(string_list) subjects = {0};
    for (; i < changes->count && changes->items[i].remedy == remedy; i++)
      if (set >> i & 1)
        VECTOR_PUSH(&subjects, changes->items[i].subject ? changes->items[i].subject : "");
    if (!subjects.count)
      continue;
    buffer_append_string(&text, !text.length ? "" : as_promise ? "; " : ", and ");
    const char *form = as_promise ? remedy->promise : remedy->advice,
               *gap = form ? strstr(form, "{}") : NULL;
    if (gap)
      buffer_format(&text, "%.*s%s%s", (int)(gap - form), form, verdict_join(verdict, &subjects),
                    gap + 2);
    else
      buffer_format(&text, form ? "%s" : "build with `%s`", form ? form : remedy->flags);
  }
  return arena_string(&verdict->arena, buffer_string(&text));
}

const char *remedies_describe(struct verdict *verdict, const struct changes *changes,
                              uint64_t set) {
  return word_all(verdict, changes, set, false);
}

static void add_flags(struct verdict *verdict, const char *flags) {
  for (char *rest = arena_string(&verdict->arena, flags); rest;)
    VECTOR_PUSH(&verdict->flags, strsep(&rest, " "));
}

void remedies_prescribe(struct verdict *verdict, const struct changes *changes, uint64_t set) {
  verdict->advice = word_all(verdict, changes, set, false);
  verdict->promise = word_all(verdict, changes, set, true);
  verdict->has_edit = true;
  struct splice splices[MOST_CHANGES];
  size_t count = 0;
  for (size_t i = 0; i < changes->count; i++) {
    const struct change *change = &changes->items[i];
    if (!(set >> i & 1))
      continue;
    if (change->splice.source)
      splices[count++] = change->splice;
    add_flags(verdict, change->remedy->flags);
    verdict->has_edit &= change->splice.source || change->remedy->flags;
    if (!change->splice.source && change->subject && strcmp(change->subject, "this") == 0)
      verdict->advice = arena_format(&verdict->arena,
                                     "%s (for `this`, write it after the parameters, "
                                     "here and in the class)",
                                     verdict->advice);
  }
  SCOPED(buffer) patch = {0};
  patch_append(&patch, splices, verdict->has_edit ? count : 0);
  verdict->patch = patch.length ? arena_string(&verdict->arena, buffer_string(&patch)) : NULL;
}
