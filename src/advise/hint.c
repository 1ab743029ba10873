// Advice that has not been tried: for JITs, imported remarks, and misses that no remedy cures.
#include "advise/remedy.h"

#define REORDERS "sums may be done in another order, and rounded differently"
#define IN_BOUNDS "every index is in bounds"
#define EXITS "check early-exit trip-count"
#define APART "the arrays do not overlap"

// The first matching row is used. None is for a dependence: no annotation makes that safe.
static const struct {
  const char *kinds;
  unsigned languages;
  const char *advice, *promise;
  const char *unless; // skip the hint if this word is on the loop's first line
} hints[] = {
    {"float-order", LANGUAGE_JULIA,
     .advice = "put `@simd` before the loop, or `@fastmath` before the sum", REORDERS},
    {"float-order", LANGUAGE_PYTHON,
     .advice = "pass `fastmath=True`, or just `fastmath={'reassoc'}`, to `njit`", REORDERS},
    {EXITS, LANGUAGE_JULIA,
     .advice = "if its exits are bounds checks, put `@inbounds` before the loop", IN_BOUNDS,
     "inbounds"},
    {EXITS, LANGUAGE_JULIA,
     .advice = "if its exits are domain errors, as of `sqrt`, put `@fastmath` before the loop",
     "every argument is in its function's domain, and no value is NaN or infinite", "fastmath"},
    {"call", LANGUAGE_JULIA,
     .advice = "mark the callee `@inline`, and see with `@code_warntype` that its types are known"},
    {EXITS, LANGUAGE_PYTHON,
     .advice = "if its exits are checks for division by zero, pass `error_model='numpy'` to "
               "`njit`; leave `boundscheck` off",
     "a division by zero gives inf or nan, and raises nothing"},
    {"call", LANGUAGE_PYTHON,
     .advice =
         "pass `inline='always'` to the callee's `njit`; for math functions, `fastmath=True`"},
    {"alias", LANGUAGE_PYTHON,
     .advice = "pass contiguous arrays (`float64[::1]`), and index them with the loop's counter"},
    {"cost", LANGUAGE_PYTHON, .advice = "pass contiguous arrays (`float64[::1]`)"},
    {"size", LANGUAGE_JULIA, .advice = "mark the callee `@inline`"},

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
     .advice = "mark the callee `#[inline]`, or build with `lto = \"thin\"`"},
    {"no-definition", LANGUAGES_OF_CLANG,
     .advice = "if the callee is yours, define it in a header or build with -flto"},
    {"float-order", LANGUAGES_OF_CLANG,
     .advice = "allow reordering with `#pragma clang fp reassociate(on)`", REORDERS},
    {"errno", LANGUAGES_OF_CLANG,
     .advice = "build with `-fno-math-errno`, and for all but sqrt also with `-fveclib`",
     "no code reads errno after a math function"},
    {"alias", LANGUAGES_OF_CLANG,
     .advice =
         "copy the bound and the pointers to local variables before the loop, or pass them as "
         "`restrict` parameters",
     APART},
};

static bool is_marked(const struct verdict *verdict, const char *word) {
  const struct source *source = verdict->source;
  return word && verdict->loop.whole.end &&
         syntax_find(source, source_line(source, source_line_at(source, verdict->loop.whole.start)),
                     word)
             .end;
}

const char *remedies_guess(const struct verdict *verdict, const char **promise) {
  const struct note *site = verdict->site;
  *promise = NULL;
  if (note_is_cold_call(site))
    return NULL;
  if (note_calls_library(site) && strcmp(verdict->kind, "size") == 0 &&
      (verdict->language & LANGUAGES_OF_CLANG))
    return "the callee is a library's, so mark the statement: `[[clang::always_inline]]`";
  if (verdict->status == ADVICE_NO_FIX && strcmp(verdict->kind, "call") == 0 &&
      (!verdict->calls.count || strcmp(verdict->calls.items[0]->name, "NoDefinition") != 0))
    return "move the call out of the loop, or split the loop around it";
  for (size_t i = 0; i < COUNT_OF(hints); i++)
    if ((hints[i].languages & verdict->language) && strstr(hints[i].kinds, verdict->kind) &&
        !is_marked(verdict, hints[i].unless)) {
      *promise = hints[i].promise;
      return hints[i].advice;
    }
  if (strcmp(verdict->kind, "dependence") == 0 && verdict->obstacle == OBSTACLE_ADDRESS)
    return catalogue_find("loop-vectorize", "UnsafeDep")->advice;
  for (size_t i = 0; i < site->reason_count; i++)
    if (site->reasons[i]->entry && site->reasons[i]->entry->obstacle == verdict->obstacle)
      return site->reasons[i]->entry->advice;
  return outcome_is_of_call(site->outcome) && site->entry ? site->entry->advice : NULL;
}
