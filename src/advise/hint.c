// Advice that has not been tried: for imported remarks, and misses that no remedy cures.
#include "advise/remedy.h"
#include "base/text.h"

#define REORDERS "sums may be done in another order, and rounded differently"
#define IN_BOUNDS "every index is in bounds"
#define APART "the arrays do not overlap"

// The first matching row is used. None is for a dependence: no annotation makes that safe.
static const struct {
  const char *kinds;
  unsigned languages;
  const char *advice, *promise;
  const char *assumption; // skip the hint if an experiment with the remedy of this name has failed
  const char *flags;      // or if the build has one of these; see verdict_has_flag()
} hints[] = {
    {"remainder", ~0U,
     .advice = "give the loop more iterations, as by joining it with the loop around it; or keep "
               "its arrays from overlapping"},
    {"gather scatter", ~0U,
     .advice = "order the loops or the data so that the innermost loop visits adjacent elements"},
    {"check", LANGUAGE_RUST,
     .advice = "use iterators, or cut the slices to one length before the loop"},
    {"alias", LANGUAGE_RUST,
     .advice = "walk slices with iterators, so that each address moves by a fixed step"},
    {"check", LANGUAGE_ZIG, .advice = "put `@setRuntimeSafety(false)` in the function",
     IN_BOUNDS ", and nothing overflows"},
    {"no-definition", LANGUAGE_RUST,
     .advice = "mark the callee `#[inline]`, or build with `lto = \"thin\"`", .flags = "?(-C)lto*"},
    {"no-definition", LANGUAGES_OF_CLANG,
     .advice = "if the callee is yours, define it in a header or build with -flto",
     .flags = "-flto*"},
    {"float-order", LANGUAGES_OF_CLANG,
     .advice = "allow reordering with `#pragma clang fp reassociate(on)`", REORDERS,
     .assumption = "reassociate", "-mreassociate -ffp-eval-method=*"},
    {"float-order", LANGUAGES_OF_CLANG,
     .advice = "keep several partial results, and join them after the loop", REORDERS},
    {"float-max", LANGUAGES_OF_CLANG,
     .advice = "keep several partial results, and join them after the loop",
     "no value is NaN, and 0.0 and -0.0 may be taken for each other"},
    {"errno", LANGUAGES_OF_CLANG,
     .advice = "build with `-fno-math-errno`, and for all but sqrt also with `-fveclib`",
     "no code reads errno after a math function", .assumption = "no-errno", "-fveclib=*"},
    {"errno", LANGUAGES_OF_CLANG, .advice = "build with `-fno-math-errno`",
     "no code reads errno after a math function", .assumption = "no-errno"},
    {"alias", LANGUAGES_OF_CLANG,
     .advice =
         "copy the bound and the pointers to local variables before the loop, or pass them as "
         "`restrict` parameters",
     APART, .assumption = "no-alias"},
    {"narrow", LANGUAGES_OF_CLANG,
     .advice = "build with `-march=native`; `optscope tune` times that",
     .flags = "+avx2 -march=x86-64-v[34]"},
    {"narrow", LANGUAGE_RUST,
     .advice = "build with `-Ctarget-cpu=native`; `optscope tune` times that",
     .flags = "?(-C)target-cpu=*"},
    {"cost", LANGUAGES_OF_CLANG | LANGUAGE_RUST | LANGUAGE_ZIG, .advice = "build for a newer CPU",
     .assumption = "cpu", "+avx2 +sve ?(-C)target-cpu=* -mcpu*"},
};

// Whether an experiment with this assumption, or with this flag, has failed.
static bool has_failed(const struct verdict *verdict, const char *word) {
  VECTOR_FOR_EACH(experiment, &verdict->experiments) {
    bool has_word = word && word[0] == '-' && strstr(experiment->change, word);
    VECTOR_FOR_EACH(assumption, &experiment->assumptions)
      has_word |= word && strcmp(*assumption, word) == 0;
    if (has_word && !experiment->works)
      return true;
  }
  return false;
}

static bool is_one_of(struct verdict *verdict, const char *kinds) {
  return text_is_listed(arena_format(&verdict->arena, " %s ", kinds), verdict->kind,
                        strlen(verdict->kind));
}

// Whether the search has made the rewrite that the hints for this kind come down to, in vain.
static bool has_rewrite_failed(struct verdict *verdict) {
  static const char *const rewrites[][2] = {{"alias", "hoist"},
                                            {"control-flow", "select"},
                                            {"cost gather scatter", "interchange"},
                                            {"dependence", "distribute"},
                                            {"early-exit trip-count", "split-exit"},
                                            {"float-order float-max", "lanes"}};
  for (size_t i = 0; i < COUNT_OF(rewrites); i++)
    if (is_one_of(verdict, rewrites[i][0]) && has_failed(verdict, rewrites[i][1]))
      return true;
  return false;
}

static const char *guess_for_call(struct verdict *verdict) {
  const struct note *site = verdict->site;
  if (note_is_cold_call(site) || has_failed(verdict, "inline") ||
      is_one_of(verdict, "no-definition"))
    return NULL;
  if (note_calls_library(site))
    return is_one_of(verdict, "size") && verdict->language & LANGUAGES_OF_CLANG
               ? "the callee is a library's, so mark the statement: `[[clang::always_inline]]`"
               : NULL;
  // Only the attribute is a mark that the author can remove.
  return is_one_of(verdict, "never") && !strstr(site->message, "noinline")
             ? NULL
             : catalogue_advice(site->entry, verdict->language);
}

// The catalogue's advice for these kinds is what the search tries, or what `hints` has.
static const char *guess_for_loop(struct verdict *verdict) {
  const struct note *site = verdict->site;
  if (is_one_of(verdict, "call"))
    return verdict->status == ADVICE_NO_FIX || !verdict->calls.count ||
                   strcmp(verdict->calls.items[0]->name, "NoDefinition") == 0
               ? "move the call out of the loop, or split the loop around it"
               : "get the callee inlined, or move the call out of the loop";
  if (is_one_of(verdict, "dependence") && verdict->obstacle == OBSTACLE_ADDRESS)
    return catalogue_find("loop-vectorize", "UnsafeDep")->advice;
  if (is_one_of(verdict, "alias cost errno math other size") ||
      (is_one_of(verdict, "float-order") && has_failed(verdict, "reassociate")))
    return NULL;
  for (size_t i = 0; i < site->reason_count; i++)
    if (site->reasons[i]->entry && site->reasons[i]->entry->obstacle == verdict->obstacle)
      return catalogue_advice(site->reasons[i]->entry, verdict->language);
  return NULL;
}

const char *remedies_guess(struct verdict *verdict, const char **promise) {
  *promise = NULL;
  if (verdict->undoing_flag)
    return has_failed(verdict, verdict->undoing_flag)
               ? NULL
               : arena_format(&verdict->arena, "build with `%s`", verdict->undoing_flag);
  if (verdict->library_loop.file && verdict->language & LANGUAGES_OF_CLANG)
    return NULL; // the hints are rewrites of the loop
  if (has_rewrite_failed(verdict))
    return NULL;
  // LLVM's own advice is about C's flags, which Julia and Numba do not have.
  if (verdict->guess || is_one_of(verdict, "disabled pragma") ||
      verdict->language & (LANGUAGE_JULIA | LANGUAGE_PYTHON))
    return verdict->guess;
  for (size_t i = 0; !note_is_cold_call(verdict->site) && i < COUNT_OF(hints); i++)
    if ((hints[i].languages & verdict->language) && is_one_of(verdict, hints[i].kinds) &&
        !has_failed(verdict, hints[i].assumption) &&
        !(hints[i].flags && verdict_has_flag(verdict, hints[i].flags))) {
      *promise = hints[i].promise;
      return hints[i].advice;
    }
  return outcome_is_of_call(verdict->site->outcome) ? guess_for_call(verdict)
                                                    : guess_for_loop(verdict);
}
