// Finding the smallest change that works.
//
// First the function is cut out of its module, and optimized unchanged: if that does not give what
// the build gave, more of the module is taken. Then all changes are made at once, since for most
// loops even that fails. If it works, they are tried singly, then in pairs, and last by leaving
// out one change at a time.
//
// Where the build's own compiler makes the experiments, each is on the whole source file.
#include "advise/remedy.h"
#include "base/clock.h"
#include "base/text.h"

enum {
  WIDER_DEPTH = 2,        // levels of callees in the second extract
  LAST_CALL_COST = -5000, // only the bonus for a local function's last call brings a cost so low
  MOST_SYMBOL_BYTES = 1 << 20,
};

#define CHEAP_MODULE_NS (2 * (int64_t)SECOND)
#define CHEAP_COMPILE_NS (5 * (int64_t)SECOND)

enum finding { UNTRIED, STILL_MISSED, UNCLEAR, WORKS };

struct search {
  struct verdict *verdict;
  struct experiments *experiments;
  bool uses_compiler;
  bool is_whole; // whether it runs on the module, and not on an extract
  struct report baseline;
  struct changes changes;
  uint64_t usable;
  uint64_t untried;    // the changes that fit the cause, but that the compiler cannot be given
  struct map findings; // enum finding, by the bit set of changes tried
  const char *failure; // the message of the first experiment that failed to run
};

static uint64_t bit(size_t index) {
  return UINT64_C(1) << index;
}

static void note_experiment(struct search *search, uint64_t set, bool works, const char *result) {
  struct verdict *verdict = search->verdict;
  struct experiment experiment = {.change = set ? remedies_describe(verdict, &search->changes, set)
                                                : "nothing",
                                  search->uses_compiler ? "compiler"
                                  : search->is_whole    ? "module"
                                                        : "extract",
                                  works,
                                  result};
  for (size_t i = 0; i < search->changes.count; i++) {
    const char *name = search->changes.items[i].remedy->assumption;
    string_list *names = &experiment.assumptions;
    if (set & bit(i) && !(names->count && names->items[names->count - 1] == name))
      VECTOR_PUSH(names, name);
  }
  VECTOR_PUSH(&verdict->experiments, experiment);
}

// ---- Reproducing the build's outcome

// Adds "pin=" or "keep=" words for the missed callees, and for all that the build inlined.
static void list_functions(struct search *search, string_list *words) {
  struct verdict *verdict = search->verdict;
  SCOPED_LIST(string_list) found = {0};
  SCOPED(map) seen = {0};
  size_t bytes = 0;
  VECTOR_PUSH(&found, verdict->function->symbol);
  VECTOR_FOR_EACH(call, &verdict->calls) {
    VECTOR_PUSH(&found, (*call)->callee ? (*call)->callee : "");
    VECTOR_PUSH(words, arena_format(&verdict->arena, "pin=%s", found.items[found.count - 1]));
  }
  for (size_t i = 0; i < found.count && bytes < MOST_SYMBOL_BYTES; i++)
    VECTOR_FOR_EACH(item, &evidence_of_function(verdict->evidence, found.items[i])->notes) {
      const struct note *call = *item;
      if (call->outcome != OUTCOME_INLINED || !call->callee ||
          !map_add(&seen, map_hash_string(call->callee, 0)))
        continue;
      bytes += strlen(call->callee);
      VECTOR_PUSH(&found, call->callee);
      VECTOR_PUSH(words, arena_format(&verdict->arena, "%s=%s",
                                      call->cost < LAST_CALL_COST ? "keep" : "pin", call->callee));
    }
}

static bool has_reason(const struct report *report, const char *name) {
  VECTOR_FOR_EACH(reason, &report->reasons)
    if (strcmp(*reason, name) == 0)
      return true;
  return false;
}

static bool reproduces(const struct note *site, const struct report *report) {
  bool is_alike = has_reason(report, site->name);
  for (size_t i = 0; i < site->reason_count; i++)
    is_alike &= has_reason(report, site->reasons[i]->name);
  return is_alike;
}

static bool run_baseline(struct search *search, bool is_whole, unsigned depth) {
  struct verdict *verdict = search->verdict;
  string_list words = {0};
  VECTOR_PUSH(&words, "input=" REPLAY_INPUT);
  VECTOR_PUSH(&words, "describe=1");
  if (!is_whole) {
    VECTOR_PUSH(&words, "extract=" EXPERIMENT_EXTRACT);
    VECTOR_PUSH(&words, arena_format(&verdict->arena, "depth=%u", depth));
    list_functions(search, &words);
  }
  search->is_whole = is_whole;
  map_free(&search->findings);
  report_free(&search->baseline);
  if (search->uses_compiler)
    compiler_run_baseline(search->experiments, verdict, &search->baseline);
  else
    experiments_run(search->experiments, verdict, &words, &search->baseline);
  VECTOR_FREE(&words);
  const struct report *report = &search->baseline;
  bool is_alike = reproduces(verdict->site, report);
  search->failure = report->failure;
  note_experiment(search, 0, false,
                  report->failure ? report->failure
                  : is_alike      ? "as in the build"
                                  : "not as in the build");
  return is_alike;
}

static bool may_use_module(const struct search *search) {
  const struct experiments *experiments = search->experiments;
  return experiments->uses_whole_modules ||
         (search->uses_compiler ? experiments->replay.job.build_ns < CHEAP_COMPILE_NS
                                : experiments->optimizer_ns < CHEAP_MODULE_NS);
}

static bool reproduce(struct search *search) {
  if (!search->uses_compiler && !search->experiments->uses_whole_modules &&
      (run_baseline(search, false, 0) || run_baseline(search, false, WIDER_DEPTH)))
    return true;
  return may_use_module(search) && run_baseline(search, true, 0);
}

// ---- Trying changes

static bool are_alternatives(const struct search *search, size_t first, size_t second) {
  const struct remedy *a = search->changes.items[first].remedy,
                      *b = search->changes.items[second].remedy;
  return a != b && strcmp(a->assumption, b->assumption) == 0;
}

// A loop without metadata may be reported at another location once it is changed. So a vectorized
// loop at a location where the baseline had no loop is taken to be ours.
static const char *success_of_moved_loop(const struct report *now, const struct report *before) {
  MAP_FOR_EACH(loop, &now->loops) {
    const char *word = (const char *)(uintptr_t)loop->value;
    if (word[0] && !map_get(&before->loops, loop->key))
      return word;
  }
  return NULL;
}

// The message that shows that the changes worked, or NULL. If the root function was inlined into
// all its callers, the copies of the loop or call in those count.
static const char *success_in(const struct report *now, const struct report *before) {
  const struct tally *root = &now->in_root, *all = &now->anywhere, *old = &before->in_root;
  bool is_in_root = root->missed || root->won || root->removed;
  bool has_fewer = is_in_root ? root->missed < old->missed : !all->missed;
  if (now->failure || !has_fewer)
    return NULL;
  if (root->won > old->won || all->won > before->anywhere.won)
    return now->won_message;
  if (all->removed > before->anywhere.removed && now->idioms > before->idioms)
    return "the loop becomes a call of memset, memcpy or memmove";
  return is_in_root ? NULL : success_of_moved_loop(now, before);
}

// Returns the changes that found nothing to edit.
static uint64_t run_in_worker(struct search *search, uint64_t set, struct report *report) {
  struct verdict *verdict = search->verdict;
  SCOPED_LIST(string_list) words = {0};
  size_t tried[MOST_CHANGES], count = 0;
  VECTOR_PUSH(&words, search->is_whole ? "input=" REPLAY_INPUT : "input=" EXPERIMENT_EXTRACT);
  for (size_t i = 0; i < search->changes.count; i++)
    if (set & bit(i)) {
      VECTOR_PUSH(&words, arena_format(&verdict->arena, "edit=%s", search->changes.items[i].edit));
      tried[count++] = i;
    }
  experiments_run(search->experiments, verdict, &words, report);
  uint64_t idle = 0;
  for (size_t i = 0; i < count; i++)
    idle |= report->idle & bit(i) ? bit(tried[i]) : 0;
  search->usable &= ~idle;
  // If a change found nothing to edit, its weaker alternatives would not either: drop them.
  for (size_t i = 0; i < search->changes.count; i++)
    for (size_t earlier = 0; idle & bit(i) && earlier < i; earlier++)
      search->usable &= are_alternatives(search, earlier, i) ? ~bit(earlier) : UINT64_MAX;
  return idle;
}

static enum finding try(struct search *search, uint64_t set);

// The source does not compile with these changes. Drops each one with which alone it does not.
static void drop_rejected(struct search *search, uint64_t set) {
  bool is_single = !(set & (set - 1));
  search->usable &= is_single ? ~set : UINT64_MAX;
  for (size_t i = 0; !is_single && i < search->changes.count; i++)
    try(search, set & bit(i));
}

static enum finding try(struct search *search, uint64_t set) {
  enum finding finding = (enum finding)map_get(&search->findings, set);
  if (finding || !set)
    return set ? finding : STILL_MISSED;
  SCOPED(report) report = {0};
  uint64_t idle = 0;
  if (search->uses_compiler)
    compiler_run_changes(search->experiments, search->verdict, &search->changes, set, &report);
  else
    idle = run_in_worker(search, set, &report);
  if (report.was_rejected) {
    note_experiment(search, set, false, report.failure);
    map_put(&search->findings, set, UNCLEAR);
    drop_rejected(search, set);
    return UNCLEAR;
  }
  const char *success = success_in(&report, &search->baseline);
  finding = success ? WORKS : report.in_root.missed ? STILL_MISSED : UNCLEAR;
  search->failure = search->failure ? search->failure : report.failure;
  if (set & ~idle)
    note_experiment(search, set & ~idle, success != NULL,
                    success                 ? success
                    : report.failure        ? report.failure
                    : report.missed_message ? report.missed_message
                                            : "LLVM says nothing of it any more");
  map_put(&search->findings, set, finding);
  map_put(&search->findings, set & ~idle, finding);
  return finding;
}

// The usable changes of the remedy whose first change has this index; 0 for any other index.
static uint64_t group_at(const struct search *search, size_t first) {
  const struct change *changes = search->changes.items;
  uint64_t group = 0;
  if (first && changes[first - 1].remedy == changes[first].remedy)
    return 0;
  for (size_t i = first; i < search->changes.count && changes[i].remedy == changes[first].remedy;
       i++)
    group |= bit(i);
  return group & search->usable;
}

// All usable changes. Of two remedies with the same assumption, only the stronger is included.
static uint64_t everything(const struct search *search) {
  uint64_t set = search->usable;
  for (size_t i = 0; i < search->changes.count; i++)
    for (size_t later = i + 1; later < search->changes.count; later++)
      if (are_alternatives(search, i, later) && search->usable & bit(later))
        set &= ~bit(i);
  return set;
}

static uint64_t leave_out(struct search *search, uint64_t set) {
  for (size_t i = search->changes.count; i--;)
    if (set & bit(i) && try(search, set & ~bit(i)) == WORKS)
      set &= ~bit(i);
  return set;
}

// Shrinks a set that works. First tries each parameter or callee of a remedy on its own.
static uint64_t narrow(struct search *search, uint64_t set) {
  for (size_t first = 0; first < search->changes.count; first++) {
    uint64_t group = group_at(search, first) & set;
    for (size_t i = first; group & (group - 1) && i < search->changes.count; i++)
      if (group & bit(i) && try(search, (set & ~group) | bit(i)) == WORKS) {
        set = (set & ~group) | bit(i);
        break;
      }
  }
  return leave_out(search, set);
}

// `restrict` would be a lie if a caller passes two pointers into one object.
static void drop_unsafe_no_alias(struct search *search) {
  uint64_t marking = 0;
  for (size_t i = 0; i < search->changes.count; i++)
    marking |= search->changes.items[i].argument >= 0 ? bit(i) : 0;
  if (!(marking & search->usable))
    return;
  const char *words[] = {("input=" REPLAY_INPUT), "describe=2", "passes=no-op-module"};
  SCOPED(report) report = {.overlapping = search->baseline.overlapping,
                           .overlap_place = search->baseline.overlap_place};
  if (!search->uses_compiler)
    experiments_run(search->experiments, search->verdict, &(string_list){words, COUNT_OF(words), 0},
                    &report);
  for (size_t i = 0; i < search->changes.count; i++) {
    const struct change *change = &search->changes.items[i];
    if (!(marking & bit(i)) ||
        !(report.failure || report.overlapping & bit((size_t)change->argument)))
      continue;
    search->usable &= ~bit(i);
    if (!report.failure)
      search->verdict->caveat = arena_format(
          &search->verdict->arena,
          "the call at %s passes two pointers into one object, so they may not be declared apart",
          report.overlap_place);
  }
}

// The compiler can try only flags and edits of the source.
static void drop_changes_without_edits(struct search *search) {
  const char *cause = search->verdict->kind;
  for (size_t i = 0; i < search->changes.count; i++) {
    const struct change *change = &search->changes.items[i];
    const char *assumption = change->remedy->assumption;
    if (change->remedy->flags || change->splice.source || change->by_hand[0].source)
      continue;
    search->usable &= ~bit(i);
    if (strcmp(assumption, "inline") == 0 ||
        strcmp(cause, strcmp(assumption, "no-alias") == 0 ? "alias" : "float-order") == 0)
      search->untried |= bit(i);
  }
}

// The smallest set of changes that works, or 0.
static uint64_t find_smallest(struct search *search) {
  size_t count = search->changes.count;
  search->usable = count ? UINT64_MAX >> (64 - count) : 0;
  if (search->uses_compiler)
    drop_changes_without_edits(search);
  if (try(search, everything(search)) == STILL_MISSED)
    return 0;
  drop_unsafe_no_alias(search);
  if (try(search, everything(search)) == STILL_MISSED)
    return 0;
  for (size_t i = 0; i < count; i++)
    if (try(search, group_at(search, i)) == WORKS)
      return narrow(search, group_at(search, i));
  for (size_t second = 0; second < count; second++)
    for (size_t first = 0; first < second; first++) {
      uint64_t a = group_at(search, first), b = group_at(search, second);
      if (a && b && !are_alternatives(search, first, second) && try(search, a | b) == WORKS)
        return narrow(search, a | b);
    }
  return try(search, everything(search)) == WORKS ? leave_out(search, everything(search)) : 0;
}

// What works on an extract is tried again on the module, if that is quick.
static uint64_t find_and_confirm(struct search *search) {
  remedies_propose(&search->changes, search->verdict, search->experiments, &search->baseline);
  uint64_t set = find_smallest(search);
  if (!set || search->is_whole || !may_use_module(search))
    return set;
  if (!run_baseline(search, true, 0)) {
    search->failure =
        search->failure ? search->failure : "the module's replay differs from the build";
    return 0;
  }
  return try(search, set) == WORKS ? set : find_smallest(search);
}

static void conclude(struct search *search, uint64_t set) {
  struct verdict *verdict = search->verdict;
  remedies_prescribe(verdict, &search->changes, set);
  verdict->is_verified = true;
  verdict->caveat = NULL;
  const char *change = remedies_describe(verdict, &search->changes, set);
  VECTOR_FOR_EACH(experiment, &verdict->experiments)
    if (experiment->works && strcmp(experiment->change, change) == 0)
      verdict->result = experiment->result;
}

// Why no experiment can be made, or NULL.
static const char *prepare(struct search *search) {
  struct verdict *verdict = search->verdict;
  if (!search->experiments)
    return "--try sets how many misses are tried";
  if (!experiments_use_module(search->experiments, verdict->module))
    return arena_string(&verdict->arena, search->experiments->refusal.message);
  if (!verdict->place.line || !verdict->place.file || !verdict->function->symbol)
    return "it has no source location";
  if (strcmp(verdict->kind, "no-definition") == 0)
    return "a replay has only this module";
  if (verdict->language == LANGUAGE_OTHER)
    return "its file is in no language that advice can be given in";
  search->uses_compiler = replay_uses_compiler(&search->experiments->replay);
  if (reproduce(search))
    return NULL;
  if (search->uses_compiler && !may_use_module(search))
    return arena_format(
        &verdict->arena,
        "each would compile the file again, which took %s; --whole-module allows that",
        text_duration(search->experiments->replay.job.build_ns).text);
  return search->failure ? search->failure
         : may_use_module(search)
             ? "a replay does not give what the build gave; see `optscope replay`"
             : "the function alone does not give what the build gave; try --whole-module";
}

void verdict_advise(struct verdict *verdict, struct experiments *experiments) {
  SCOPED_MEMORY struct search *search = memory_allocate(1, sizeof *search);
  search->verdict = verdict;
  search->experiments = experiments;
  const char *obstacle = prepare(search), *promise;
  uint64_t set = obstacle ? 0 : find_and_confirm(search);
  obstacle = obstacle || set ? obstacle : search->failure;
  if (set) {
    conclude(search, set & search->usable);
  } else if (obstacle) {
    verdict->advice = remedies_guess(verdict, &verdict->promise);
    verdict->caveat = obstacle;
  } else if (search->untried) {
    remedies_prescribe(verdict, &search->changes, search->untried);
    verdict->caveat = "the compiler can try only flags and patches, and this is a change by hand";
  } else {
    verdict->has_no_fix = true;
    verdict->hint = verdict->caveat ? NULL : remedies_guess(verdict, &promise);
    if (!verdict->source && !verdict->caveat)
      verdict->caveat = "the recording lacks the source, so only some changes could be tried";
  }
  report_free(&search->baseline);
  map_free(&search->findings);
}
