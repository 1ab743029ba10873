// Finding the smallest change that works.
//
// The remedies are taken step by step (enum step), on the loop as it is and then on each new shape
// of it. All changes of the steps so far are first made at once, since for most loops even that
// fails. If it works, they are tried singly, then in pairs, and last by leaving out one at a time.
// What works on the IR is then given to the user's compiler, which has the last word.
#include "advise/attempts.h"

struct search {
  struct attempts attempts;
  bool wants_all;         // it goes on after the first fix
  VECTOR(uint64_t) found; // the sets that the compiler has confirmed
  uint64_t on_ir, poor;   // the first set that it could not try; the smallest with a poor result
};

static enum finding try(struct search *search, uint64_t set) {
  enum finding finding = attempts_try(&search->attempts, set);
  if (finding == POOR &&
      (!search->poor || __builtin_popcountll(set) < __builtin_popcountll(search->poor)))
    search->poor = set & search->attempts.usable;
  return finding;
}

// ---- Sets of changes

// The usable changes of a step.
static uint64_t changes_of(const struct search *search, enum step step) {
  const struct changes *changes = &search->attempts.changes;
  uint64_t set = 0;
  for (size_t i = 0; i < changes->count; i++)
    set |= changes->items[i].remedy->step == step ? bit(i) : 0;
  return set & search->attempts.usable;
}

// The changes of the remedy whose first change has this index; 0 for any other index.
static uint64_t group_at(const struct search *search, size_t first) {
  const struct changes *changes = &search->attempts.changes;
  uint64_t group = 0;
  if (first && changes->items[first - 1].remedy == changes->items[first].remedy)
    return 0;
  for (size_t i = first;
       i < changes->count && changes->items[i].remedy == changes->items[first].remedy; i++)
    group |= bit(i);
  return group & search->attempts.usable;
}

// The usable changes of a set. Of two remedies with the same assumption, only the stronger stays.
static uint64_t strongest(const struct search *search, uint64_t set) {
  set &= search->attempts.usable;
  for (size_t i = 0; i < search->attempts.changes.count; i++)
    for (size_t later = i + 1; later < search->attempts.changes.count; later++)
      if (set & bit(later) && attempts_are_alternatives(&search->attempts, i, later))
        set &= ~bit(i);
  return set;
}

// ---- Shrinking

// Shrinks a set that works. First tries each parameter or callee of a remedy on its own.
static uint64_t narrow(struct search *search, uint64_t shape, uint64_t set) {
  size_t count = search->attempts.changes.count;
  for (size_t first = 0; first < count; first++) {
    uint64_t group = group_at(search, first) & set;
    for (size_t i = first; group & (group - 1) && i < count; i++)
      if (group & bit(i) && try(search, shape | (set & ~group) | bit(i)) == WORKS) {
        set = (set & ~group) | bit(i);
        break;
      }
  }
  for (size_t i = count; i--;)
    if (set & bit(i) && try(search, shape | (set & ~bit(i))) == WORKS)
      set &= ~bit(i);
  return shape | set;
}

// The smallest set of `helpers` that works together with `shape`, and that shape; or 0.
static uint64_t find_smallest(struct search *search, uint64_t shape, uint64_t helpers) {
  size_t count = search->attempts.changes.count;
  if (shape && try(search, shape) == WORKS)
    return shape;
  uint64_t all;
  enum finding finding;
  do // an attempt may show that some changes are not usable
    finding = try(search, (all = strongest(search, shape | helpers)));
  while (all != strongest(search, shape | helpers));
  if (finding <= STILL_MISSED || shape & ~all)
    return 0;
  for (size_t i = 0; i < count; i++)
    if (group_at(search, i) & helpers &&
        try(search, shape | (group_at(search, i) & helpers)) == WORKS)
      return narrow(search, shape, group_at(search, i) & helpers);
  for (size_t second = 0; finding == WORKS && second < count; second++)
    for (size_t first = 0; first < second; first++) {
      uint64_t a = group_at(search, first) & helpers, b = group_at(search, second) & helpers;
      if (a && b && !attempts_are_alternatives(&search->attempts, first, second) &&
          try(search, shape | a | b) == WORKS)
        return narrow(search, shape, a | b);
    }
  return finding == WORKS ? narrow(search, shape, all & ~shape) : 0;
}

// ---- The search

static bool is_over(struct search *search) {
  return search->on_ir ? attempts_compiler_obstacle(&search->attempts) != NULL
                       : search->found.count && !search->wants_all;
}

static void find_and_confirm(struct search *search, uint64_t shape, uint64_t helpers) {
  struct attempts *attempts = &search->attempts;
  uint64_t set = is_over(search) || (search->found.count && !search->wants_all)
                     ? 0
                     : find_smallest(search, shape, helpers);
  enum finding finding = set ? attempts_compile(attempts, set) : NOT_TRIED;
  if (finding == WORKS) {
    VECTOR_PUSH(&search->found, set);
  } else if (finding && !attempts->distrusts_worker) {
    attempts->distrusts_worker = true;
    find_and_confirm(search, shape, helpers);
  } else if (set && !finding && !search->on_ir) {
    // What works on an extract must at least work on the module.
    if (attempts_widen(attempts) && try(search, set) != WORKS)
      set = find_smallest(search, shape, helpers & attempts_on_ir(attempts));
    search->on_ir = set;
  }
}

// The changes that the compiler can be given.
static uint64_t compilable(const struct search *search) {
  uint64_t set = 0;
  for (size_t i = 0; i < search->attempts.changes.count; i++)
    set |= change_can_be_compiled(&search->attempts.changes.items[i]) ? bit(i) : 0;
  return set;
}

static void search_steps(struct search *search, enum step last) {
  size_t count = search->attempts.changes.count;
  uint64_t helpers = 0, shapes = changes_of(search, STEP_RESHAPES);
  for (enum step step = STEP_LOCAL; step <= last; step++) {
    if (step != STEP_LOCAL && !changes_of(search, step))
      continue;
    helpers |= changes_of(search, step);
    find_and_confirm(search, 0, helpers & attempts_on_ir(&search->attempts));
    find_and_confirm(search, 0, helpers & compilable(search));
    for (size_t i = 0; i < count; i++)
      if (shapes & search->attempts.usable & bit(i))
        find_and_confirm(search, bit(i), helpers & compilable(search));
    for (size_t second = 0; step == STEP_LOCAL && !search->found.count && second < count; second++)
      for (size_t first = 0; first < second; first++)
        if ((shapes & search->attempts.usable & (bit(first) | bit(second))) ==
                (bit(first) | bit(second)) &&
            !attempts_are_alternatives(&search->attempts, first, second))
          find_and_confirm(search, bit(first) | bit(second), helpers & compilable(search));
  }
}

// Why no experiment can be made, or NULL.
static const char *prepare(struct search *search) {
  struct verdict *verdict = search->attempts.verdict;
  struct experiments *experiments = search->attempts.experiments;
  if (!experiments)
    return "--try sets how many rows are tried";
  if (!experiments_use_module(experiments, verdict->module))
    return arena_string(&verdict->arena, experiments->refusal.message);
  if (!verdict->place.line || !verdict->place.file || !verdict->function->symbol)
    return "it has no source location";
  if (verdict->kind && strcmp(verdict->kind, "no-definition") == 0)
    return "the callee is defined in another module";
  if (verdict->language == LANGUAGE_OTHER)
    return "its file is in no language that advice can be given in";
  return attempts_start(&search->attempts);
}

static struct fix fix_of(struct search *search, uint64_t set) {
  SCOPED(draft) draft = draft_of(search->attempts.verdict);
  struct fix fix;
  remedies_apply(&search->attempts.changes, set & search->attempts.usable, &draft, &fix);
  fix.is_verified = map_get(&search->attempts.compiler.findings, set) == WORKS;
  return fix;
}

static void search_free(struct search *search) {
  attempts_free(&search->attempts);
  VECTOR_FREE(&search->found);
}

// ---- For `why`

static void prescribe(struct search *search, uint64_t set, enum advice_status status,
                      const char *caveat) {
  struct verdict *verdict = search->attempts.verdict;
  verdict->fix = fix_of(search, set);
  verdict->status = status;
  verdict->caveat = caveat;
  VECTOR_FOR_EACH(experiment, &verdict->experiments)
    if (status != ADVICE_UNTRIED && strcmp(experiment->change, verdict->fix.advice) == 0)
      verdict->result = experiment->result;
}

// Why the compiler was not given a set.
static const char *why_not_compiled(struct search *search, uint64_t set) {
  return set & ~compilable(search)
             ? "the compiler can try only flags and patches, and this is a change by hand"
             : attempts_compiler_obstacle(&search->attempts);
}

static void give_up(struct search *search) {
  struct verdict *verdict = search->attempts.verdict;
  const char *promise;
  verdict->status = ADVICE_NO_FIX;
  if (verdict->overlap_place)
    verdict->caveat = arena_format(&verdict->arena,
                                   "the call at %s passes two pointers into one object, so no fix "
                                   "may assume that they do not overlap",
                                   verdict->overlap_place);
  else
    verdict->hint = remedies_guess(verdict, &promise);
  if (!verdict->caveat)
    verdict->caveat =
        !verdict->source ? "the recording lacks the source, so only some changes could be tried"
        : search->attempts.skipped ? why_not_compiled(search, search->attempts.skipped)
                                   : tree_obstacle();
}

void verdict_advise(struct verdict *verdict, struct experiments *experiments) {
  SCOPED(search) search = {.attempts = {verdict, experiments, .usable = 0}};
  const char *obstacle = prepare(&search);
  if (!obstacle)
    search_steps(&search, STEP_LAST);
  obstacle = obstacle ? obstacle : search.attempts.failure;
  // A new shape is only proposed where it fits the loop, so it is worth telling even untried.
  uint64_t shapes = search.attempts.compiles ? 0 : changes_of(&search, STEP_RESHAPES);
  if (search.found.count) {
    prescribe(&search, search.found.items[0], ADVICE_VERIFIED, NULL);
  } else if (search.on_ir) {
    prescribe(&search, search.on_ir, ADVICE_ON_IR, why_not_compiled(&search, search.on_ir));
  } else if (search.poor) {
    prescribe(&search, search.poor, ADVICE_NEEDS_TIMING,
              "it may be no faster, or slower; `optscope tune` times it");
  } else if (shapes) {
    prescribe(&search, shapes & -shapes, ADVICE_UNTRIED,
              obstacle ? obstacle : why_not_compiled(&search, shapes));
  } else if (obstacle) {
    verdict->fix.advice = remedies_guess(verdict, &verdict->fix.promise);
    verdict->caveat = obstacle;
  } else {
    give_up(&search);
  }
}

// ---- For `tune`

static void list_fix(struct search *search, uint64_t set, struct map *listed, fix_list *fixes) {
  set &= search->attempts.usable;
  if (!set || set & ~compilable(search) || !map_add(listed, set))
    return;
  struct fix fix = fix_of(search, set);
  if (fix.splices.count || fix.flags.count)
    VECTOR_PUSH(fixes, fix);
  else
    fix_free(&fix);
}

void verdict_list_fixes(struct verdict *verdict, struct experiments *experiments) {
  SCOPED(search) search = {.attempts = {verdict, experiments, .usable = 0}, .wants_all = true};
  struct attempts *attempts = &search.attempts;
  if (!verdict->kind || experiments_are_late(experiments) || prepare(&search)) {
    if (verdict->place.file && verdict->language != LANGUAGE_OTHER) {
      experiments_use_module(experiments, verdict->module);
      remedies_propose(&attempts->changes, verdict, experiments, NULL);
    }
    attempts->usable = attempts->changes.count ? UINT64_MAX >> (64 - attempts->changes.count) : 0;
  } else {
    uint64_t cpus = 0; // `tune` tries this machine's own CPU, and -O3, by itself
    for (size_t i = 0; i < attempts->changes.count; i++)
      cpus |= strstr("cpu level", attempts->changes.items[i].remedy->assumption) ? bit(i) : 0;
    attempts->usable &= ~cpus;
    search_steps(&search, STEP_LAST);
  }
  SCOPED(map) listed = {0};
  VECTOR_FOR_EACH(set, &search.found)
    list_fix(&search, *set, &listed, &verdict->fixes);
  list_fix(&search, search.on_ir, &listed, &verdict->fixes);
  // An edit may also pay without making vectors.
  static const enum step steps[] = {STEP_RESHAPES, STEP_LOCAL, STEP_TIMED};
  for (size_t step = 0; step < COUNT_OF(steps); step++) {
    for (size_t i = 0; i < attempts->changes.count; i++)
      if (attempts->changes.items[i].remedy->step == steps[step] &&
          (steps[step] != STEP_LOCAL || !attempts->changes.items[i].remedy->changes_floats ||
           !attempts->compiles || experiments_are_late(experiments)))
        list_fix(&search, group_at(&search, i), &listed, &verdict->fixes);
    list_fix(&search, search.poor, &listed, &verdict->fixes);
  }
}
