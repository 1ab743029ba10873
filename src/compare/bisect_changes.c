// Finds which changes of the source make the test fail, or slow: the fewest hunks that must have
// their old lines for it to pass.
//
// A mix of two versions may not compile, or may fail for a reason of its own, so only a trial that
// passes proves anything. The search therefore starts from the old source, and gives more and more
// hunks their new lines for as long as the test passes. What is left at the end is to blame.
#include "base/text.h"
#include "compare/bisect.h"

enum { MOST_ROUNDS = 4, MOST_RETRIES = 24, MOST_PLACES = 8 };

enum outcome { PASSES, FAILS, IS_BROKEN };

struct change_search {
  struct bisect *bisect;
  size_t count;                            // of hunks; these arrays are by hunk
  const struct bisect_function **function; // that it is in, or NULL
  bool *is_old;
  bool *is_blamed; // the test fails with its new lines; others stay old only for the build's sake
};

// The innermost one, since a closure lies inside another function.
static const struct bisect_function *function_at(struct bisect *bisect,
                                                 const struct bisect_hunk *hunk) {
  const struct bisect_function *found = NULL;
  const char *path = bisect->changed_files.items[hunk->file].path;
  VECTOR_FOR_EACH(function, &bisect->new.functions)
    if (function->line < hunk->line + MAX(hunk->line_count, 1) &&
        hunk->line <= function->last_line && function->file && strcmp(function->file, path) == 0 &&
        (!found || (function->line <= hunk->line ? function->line > found->line
                                                 : function->line < found->line)))
      found = function;
  return found;
}

static enum outcome try_mix(struct bisect *bisect, const bool *is_old) {
  SCOPED(plan) plan = {0};
  bisect_plan_old_lines(bisect, is_old, &plan);
  bool fails = bisect_fails(bisect, &plan);
  return bisect_forgive_build(bisect) ? IS_BROKEN : fails ? FAILS : PASSES;
}

// Gives the hunks from `first` to before `end` their new lines; for good if the test then passes.
static enum outcome try_new(struct change_search *search, size_t first, size_t end) {
  SCOPED_MEMORY bool *is_old = memory_allocate(search->count, sizeof *is_old);
  size_t left = 0;
  for (size_t i = 0; i < search->count; i++) {
    is_old[i] = search->is_old[i] && (i < first || i >= end);
    left += search->is_old[i];
  }
  search->bisect->activity =
      arena_format(search->bisect->arena, "%lld change%s left", COUNTED(left));
  enum outcome outcome = try_mix(search->bisect, is_old);
  if (outcome == PASSES)
    memcpy(search->is_old, is_old, search->count);
  return outcome;
}

// The changes of one file, and more so of one function, often compile only together.
static size_t split_point(const struct change_search *search, size_t first, size_t end) {
  const struct bisect_hunk *hunks = search->bisect->hunks.items;
  size_t middle = (first + end) / 2, best = middle, best_cost = SIZE_MAX;
  for (size_t i = first + 1; i < end; i++) {
    size_t level = hunks[i].file != hunks[i - 1].file               ? 0
                   : search->function[i] != search->function[i - 1] ? 1
                                                                    : 2;
    size_t cost = level * search->count + (i > middle ? i - middle : middle - i);
    if (cost < best_cost) {
      best = i;
      best_cost = cost;
    }
  }
  return best;
}

// Returns whether a hunk of the range is to blame. Earlier hunks get their new lines first, since
// they may declare what later ones use.
static bool narrow(struct change_search *search, size_t first, size_t end) {
  if (search->bisect->has_stopped || !memchr(search->is_old + first, true, end - first))
    return false;
  enum outcome outcome = try_new(search, first, end);
  if (outcome == PASSES)
    return false;
  if (end - first > 1) {
    size_t middle = split_point(search, first, end);
    bool is_in_front = narrow(search, first, middle);
    if (narrow(search, middle, end) || is_in_front)
      return true;
  }
  for (size_t i = first; outcome == FAILS && i < end; i++)
    search->is_blamed[i] = search->is_old[i];
  return outcome == FAILS;
}

// Hunks that work only together are both still old if narrow() has split them. So this tries the
// old lines of each function alone, and then those of just the blamed hunks.
static void drop_the_innocent(struct change_search *search) {
  SCOPED_MEMORY bool *is_old = memory_allocate(search->count, sizeof *is_old);
  SCOPED(map) tried = {0};
  for (size_t i = 0; i <= search->count && !search->bisect->has_stopped; i++) {
    bool is_last = i == search->count;
    uint64_t key = !is_last && search->function[i] ? search->function[i]->key : i;
    if (!is_last && (!search->is_blamed[i] || tried.count == MOST_RETRIES || !map_add(&tried, key)))
      continue;
    for (size_t j = 0; j < search->count; j++)
      is_old[j] =
          is_last
              ? search->is_blamed[j]
              : search->is_old[j] &&
                    (j == i || (search->function[i] && search->function[j] == search->function[i]));
    if (try_mix(search->bisect, is_old) == PASSES) {
      memcpy(search->is_old, is_old, search->count);
      return;
    }
  }
}

// ---- Findings

static void add_places(struct bisect *bisect, const struct bisect_hunk *hunk,
                       struct bisect_finding *finding) {
  struct slice old = hunk->old, first = text_next_line(&old);
  char *was = arena_copy(bisect->arena, first.bytes, first.length);
  text_trim_end(was);
  const char *role = !hunk->old.length
                         ? "added"
                         : BISECT_TEXT("%s: %s%s", hunk->line_count ? "was" : "removed above",
                                       was + strspn(was, " \t"), old.length ? " ..." : "");
  for (uint32_t i = 0; i < MAX(hunk->line_count, 1) && finding->places.count < MOST_PLACES; i++)
    VECTOR_PUSH(&finding->places,
                (struct bisect_place){bisect->changed_files.items[hunk->file].path, hunk->line + i,
                                      finding->symbol, .role = i ? NULL : role});
}

// One finding for each function, and for each hunk outside any.
static void add_findings(struct change_search *search) {
  struct bisect *bisect = search->bisect;
  size_t others = 0, first_finding = bisect->findings.count;
  for (size_t i = 0; i < search->count; i++) {
    const struct bisect_function *function = search->function[i];
    const struct bisect_hunk *hunk = &bisect->hunks.items[i];
    others += search->is_old[i] && !search->is_blamed[i];
    if (!search->is_old[i] || !search->is_blamed[i])
      continue;
    if (!function || bisect->findings.count == first_finding ||
        VECTOR_LAST(&bisect->findings)->function != function->key) {
      const bool *is_user = bisect->changed_files.items[hunk->file].is_user;
      const bool *user = memchr(is_user, true, bisect->new.modules.count) ?: is_user;
      VECTOR_PUSH(
          &bisect->findings,
          function
              ? (struct bisect_finding){function->module, function->key, .symbol = function->symbol}
              : (struct bisect_finding){.module = bisect->new.modules.items[user - is_user].key});
    }
    add_places(bisect, hunk, VECTOR_LAST(&bisect->findings));
  }
  const char *result = "passes";
  if (bisect->is_by_time) {
    SCOPED(plan) plan = {0};
    struct timing timing = {0};
    bisect_plan_old_lines(bisect, search->is_old, &plan);
    bisect->activity = "timing the result";
    if (!bisect_time_plan(bisect, &plan, &timing))
      return;
    if (timing.verdict != TIMING_FASTER)
      bisect_stop(bisect, "the times vary too much: the changes that the trials blamed make no "
                          "difference when they are timed again");
    result = bisect_describe_gain(bisect, &timing);
  }
  for (size_t i = first_finding; i < bisect->findings.count; i++)
    bisect->findings.items[i].cause = (struct bisect_cause){
        "input", bisect->is_by_time ? "this change makes it slower" : "the source has changed",
        bisect->is_by_time ? "timing" : NULL,
        BISECT_TEXT("With these lines as they were%s, the test %s.",
                    others ? BISECT_TEXT(", and the %lld other change%s that the build then needs "
                                         "undone",
                                         COUNTED(others))
                           : "",
                    result),
        false};
}

bool bisect_find_changes(struct bisect *bisect) {
  size_t count = bisect->hunks.count;
  bisect->activity = "the old sources";
  if (!count || try_mix(bisect, NULL) != PASSES)
    return false;
  SCOPED_MEMORY const struct bisect_function **functions =
      (const struct bisect_function **)memory_allocate(count, sizeof *functions);
  SCOPED_MEMORY bool *flags = memory_allocate(3 * count, sizeof *flags);
  struct change_search search = {bisect, count, functions, flags, flags + count};
  bool *is_open = memset(flags + 2 * count, true, count); // not blamed in an earlier round
  for (size_t i = 0; i < count; i++)
    functions[i] = function_at(bisect, &bisect->hunks.items[i]);
  bisect_log(bisect, "the cause is in the source, which has %lld change%s in %lld file%s",
             COUNTED(count), COUNTED(bisect->changed_files.count));
  // If the blamed changes do no harm to the old source, the failure needs others as well.
  for (unsigned round = 0; round < MOST_ROUNDS; round++) {
    memcpy(search.is_old, is_open, count);
    memset(search.is_blamed, false, count);
    narrow(&search, 0, count);
    drop_the_innocent(&search);
    if (bisect->has_stopped)
      break;
    add_findings(&search);
    for (size_t i = 0; i < count; i++)
      is_open[i] &= !search.is_old[i];
    if (bisect->is_by_time || try_mix(bisect, is_open) != PASSES)
      break;
  }
  return true;
}
