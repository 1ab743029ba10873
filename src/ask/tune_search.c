// Chooses the sets of fixes to try. Each candidate is tried on top of those that are kept so far,
// in place of any that it conflicts with, and is kept if that is faster still.
//
// Among many candidates, one will look faster by luck. So nothing counts until the kept set, built
// from its patch, has been timed afresh against the unchanged program. That one test bounds the
// chance of a false gain, however many came before it.
#include "ask/tune.h"
#include "base/clock.h"

// ---- The budget

static bool is_open(const struct candidate *candidate) {
  return candidate->trial.result == RESULT_UNTRIED || candidate->trial.result == RESULT_UNDECIDED;
}

// Once a loop has a fix, another can gain only the difference between them.
static double prospect_of(struct tuning *tuning, const struct candidate *candidate) {
  FOR_EACH_MEMBER(member, tuning, tuning->kept)
    if (tune_conflict(member, candidate))
      return candidate->prospect / 3;
  return candidate->prospect;
}

// What a run of the kept set takes.
static uint64_t kept_run_cost(const struct tuning *tuning) {
  double cost = (double)tuning->run_ns;
  FOR_EACH_MEMBER(member, tuning, tuning->kept)
    cost /= member->shares_gain ? 1 : MAX(member->trial.speedup, 1);
  return MAX((uint64_t)cost, MIN(tuning->run_ns, 30 * MILLISECOND));
}

uint64_t tune_trial_cost(const struct tuning *tuning) {
  return tuning->build_ns + (2 * TIMING_FEWEST_PAIRS + 1) * kept_run_cost(tuning);
}

static bool has_right_output(const struct tuning *tuning, const struct trial *trial) {
  return trial->output != OUTPUT_UNEQUAL ||
         (trial->float_error > 0 && trial->float_error <= tuning->tolerance);
}

// Whether it seemed to gain, but too little to prove by itself.
static bool is_promising(struct tuning *tuning, const struct candidate *candidate) {
  const struct trial *trial = &candidate->trial;
  FOR_EACH_MEMBER(member, tuning, tuning->kept)
    if (member == candidate || tune_conflict(member, candidate))
      return false;
  return (trial->result == RESULT_UNDECIDED || trial->result == RESULT_NO_GAIN) &&
         has_right_output(tuning, trial) && trial->speedup >= (candidate->promise ? 1.02 : 1.01);
}

static size_t count_promising(struct tuning *tuning) {
  size_t count = 0;
  FOR_EACH_MEMBER(candidate, tuning, UINT64_MAX)
    count += is_promising(tuning, candidate);
  return count;
}

// When a trial of the candidate that starts now must end, or 0 if there is no time for it and for
// the final check. One that cannot decide must leave time for the others that are still open.
static uint64_t end_of_trial(struct tuning *tuning, const struct candidate *candidate) {
  uint64_t left = tune_time_left(tuning), cost = tune_trial_cost(tuning), open = 1;
  // A final check is only needed after a gain, which makes it shorter too.
  uint64_t reserve = tuning->kept
                         ? cost + TIMING_FEWEST_PAIRS * (tuning->run_ns - kept_run_cost(tuning))
                         : cost / 2;
  FOR_EACH_MEMBER(other, tuning, ~tune_bit(tuning, candidate)) {
    open += is_open(other);
    // PGO must come last, but may promise more than this candidate.
    if (other->training_flag && !candidate->training_flag && !tuning->is_past_pgo &&
        (other->prospect > prospect_of(tuning, candidate) ||
         candidate->trial.result != RESULT_UNTRIED))
      reserve += cost + tuning->build_ns;
  }
  // At its first trial, a small gain need only show, since it is then tried with the others.
  if (tuning->is_first_round) {
    reserve += count_promising(tuning) ? 2 * cost : 0;
    open *= 2;
  }
  cost += candidate->training_flag ? tuning->build_ns : 0;
  if (left < reserve + cost)
    return 0;
  return clock_read(CLOCK_MONOTONIC) +
         MIN(left - reserve, MAX(cost * 3 / 2, (left - reserve) / open));
}

// ---- Trying

static void keep(struct tuning *tuning, struct variant *variant) {
  tuning->kept = variant->set;
  variant_free(&tuning->best);
  if (!variant->contender.last.wall_ns) // it has not run, so tune_kept_variant() must prepare it
    return;
  tuning->best = *variant;
  *variant = (struct variant){0};
}

// Whether a set that is not faster than the kept one could take its place.
static bool is_as_good(const struct tuning *tuning, const struct trial *trial) {
  return (trial->result == RESULT_NO_GAIN || trial->result == RESULT_SAME_CODE) &&
         has_right_output(tuning, trial) && trial->speedup > 0.99 && trial->low > 0.95;
}

// How much a set asks of the user.
static unsigned weight_of_promises(struct tuning *tuning, candidate_set set) {
  unsigned weight = 0;
  FOR_EACH_MEMBER(member, tuning, set)
    weight += 2U * member->changes_floats + (member->promise ? 1U + (member->flags.count > 0) : 0);
  return weight;
}

static void log_trial(struct tuning *tuning, const char *name, const struct trial *trial) {
  const char *result = trial->result == RESULT_KEPT ? "faster" : tune_result_names[trial->result];
  if (trial->result != RESULT_UNTRIED && !scratch_signal())
    tune_log(tuning, trial->pairs ? TUNE_TEXT("%s, %.2fx: %s", result, trial->speedup, name)
                                  : TUNE_TEXT("%s: %s", result, name));
}

static const char *name_of(struct tuning *tuning, const struct candidate *candidate) {
  return TUNE_TEXT("%s: %s", tune_location(tuning, candidate), candidate->advice);
}

// A candidate is timed against the fixes that it would replace, but its row is to say what it
// gains over none of them.
static void add_gains_of(struct tuning *tuning, candidate_set replaced, struct trial *trial) {
  FOR_EACH_MEMBER(member, tuning, replaced) {
    trial->speedup *= member->trial.speedup;
    trial->low *= member->trial.low;
    trial->high *= member->trial.high;
    if (trial->result == RESULT_KEPT && !trial->pairs) // it gives the same code
      *trial = member->trial;
    if (trial->result == RESULT_KEPT)
      member->trial.result = RESULT_SUPERSEDED;
  }
  if (replaced && trial->result == RESULT_NO_GAIN && trial->speedup > TIMING_LEAST_GAIN)
    trial->result = RESULT_SUPERSEDED;
}

// `partners` are other candidates to add along with it.
static void try_candidate(struct tuning *tuning, struct candidate *candidate,
                          candidate_set partners) {
  candidate_set added = tune_bit(tuning, candidate) | partners, replaced = 0;
  FOR_EACH_MEMBER(member, tuning, tuning->kept)
    FOR_EACH_MEMBER(each, tuning, added)
      replaced |= tune_conflict(member, each) ? tune_bit(tuning, member) : 0;
  SCOPED(variant) variant = {.set = (tuning->kept & ~replaced) | added};
  const char *name = name_of(tuning, candidate);
  FOR_EACH_MEMBER(partner, tuning, partners)
    name = TUNE_TEXT("%s; and %s", name, name_of(tuning, partner));
  if (scratch_signal())
    return;
  struct trial trial = tune_try(tuning, &variant, name, end_of_trial(tuning, candidate));
  if (is_as_good(tuning, &trial) &&
      weight_of_promises(tuning, added) < weight_of_promises(tuning, replaced))
    trial.result = RESULT_KEPT;
  add_gains_of(tuning, replaced, &trial);
  log_trial(tuning, name, &trial);
  // A second trial changes the row only if it decides what the first could not, or succeeds.
  if (trial.result == RESULT_UNTRIED ||
      ((partners || !is_open(candidate)) && trial.result != RESULT_KEPT))
    return;
  FOR_EACH_MEMBER(each, tuning, added) {
    each->trial = trial;
    each->tried_on = tuning->kept | (added & ~tune_bit(tuning, each));
    if (partners)
      each->trial.note = TUNE_TEXT("the speed-up is that of %d changes, which were timed together",
                                   __builtin_popcountll(added));
    each->shares_gain = each != candidate;
  }
  if (trial.result == RESULT_KEPT)
    keep(tuning, &variant);
}

// ---- Gains that need two changes

static bool gained_nothing(const struct candidate *candidate) {
  enum tune_result result = candidate->trial.result;
  // A fix that left the code as it was may work for another processor, but not one that equals
  // another fix.
  return result == RESULT_NO_GAIN || result == RESULT_SUPERSEDED ||
         (result == RESULT_SAME_CODE && candidate->trial.speedup == 1);
}

// Whether something has been kept since it was tried that may change what it does: a flag affects
// every loop, whereas the edits of two loops do not affect each other.
static bool deserves_retry(struct tuning *tuning, const struct candidate *candidate) {
  FOR_EACH_MEMBER(member, tuning, tuning->kept & ~candidate->tried_on)
    if (!tune_conflict(member, candidate) && (member->flags.count || candidate->flags.count) &&
        (member->splices.count || candidate->splices.count))
      return gained_nothing(candidate);
  return false;
}

// A rewrite may only pay with wider vectors, which are of no use to the loop as it was.
static void try_with_processor(struct tuning *tuning) {
  enum { MOST_PAIRINGS = 3 };
  struct candidate *processor = NULL;
  FOR_EACH_MEMBER(candidate, tuning, UINT64_MAX)
    if (!processor && !candidate->file && strstr(candidate->flags.items[0], "=native"))
      processor = candidate;
  unsigned count = 0;
  FOR_EACH_MEMBER(candidate, tuning, UINT64_MAX)
    if (processor && gained_nothing(processor) && candidate->splices.count &&
        !candidate->flags.count && candidate->trial.result == RESULT_NO_GAIN &&
        count++ < MOST_PAIRINGS)
      try_candidate(tuning, candidate, tune_bit(tuning, processor));
}

// Three gains of 3% each take hundreds of runs to prove, and one of 9% takes a few.
static void try_small_gains_together(struct tuning *tuning) {
  struct candidate *first = NULL;
  candidate_set set = 0;
  for (;;) {
    struct candidate *next = NULL;
    FOR_EACH_MEMBER(each, tuning, ~set) {
      bool fits = is_promising(tuning, each);
      FOR_EACH_MEMBER(member, tuning, set)
        fits &= !tune_conflict(member, each);
      next = fits && (!next || each->trial.speedup > next->trial.speedup) ? each : next;
    }
    if (!next)
      break;
    set |= tune_bit(tuning, next);
    first = !first || next->training_flag ? next : first; // which decides the trial's time
  }
  if (set & (set - 1))
    try_candidate(tuning, first, set & ~tune_bit(tuning, first));
}

// A later change may have made an earlier one needless, and then its promise is not worth asking.
static void drop_needless(struct tuning *tuning) {
  FOR_EACH_MEMBER(candidate, tuning, tuning->kept) {
    bool has_later_flags = false;
    FOR_EACH_MEMBER(later, tuning, tuning->kept & ~candidate->tried_on)
      has_later_flags |= later != candidate && later->flags.count;
    if (!has_later_flags || !candidate->promise || scratch_signal())
      continue;
    SCOPED(variant) without = {.set = tuning->kept & ~tune_bit(tuning, candidate)};
    const char *name = TUNE_TEXT("leaving out %s", name_of(tuning, candidate));
    struct trial trial = tune_try(tuning, &without, name, end_of_trial(tuning, candidate));
    if (trial.result == RESULT_KEPT || is_as_good(tuning, &trial)) {
      tune_log(tuning, TUNE_TEXT("no longer needed: %s", name_of(tuning, candidate)));
      candidate->trial.result = RESULT_SUPERSEDED;
      keep(tuning, &without);
    }
  }
}

// ---- The final check

// Whether the flags, written into the build files, give the program that they gave when they were
// passed to the compilers: the same code, or else code that is not slower.
static bool works_in_build_files(struct tuning *tuning, struct variant *patched,
                                 const splice_list *splices) {
  struct error error;
  struct variant *kept = tune_kept_variant(tuning, &error);
  if (!kept || !tune_build(tuning, patched, splices, &error) ||
      patched->programs.fingerprint == tuning->baseline.programs.fingerprint)
    return false;
  SCOPED(run_output) output = {0};
  if (patched->programs.fingerprint == kept->programs.fingerprint)
    return true;
  if (!benchmark_run(&tuning->benchmark, &patched->contender, NULL, &output, &error))
    return false;
  uint64_t end_ns = clock_read(CLOCK_MONOTONIC) + tune_time_left(tuning) / 3;
  struct trial trial = tune_compare(tuning, patched, kept, end_ns, false);
  return trial.result == RESULT_NO_GAIN ||
         (trial.result == RESULT_UNDECIDED && trial.speedup < 1.05);
}

// The kept set, built from its patch alone if that can be done, and else with its flags passed on.
static struct variant *build_final(struct tuning *tuning, struct variant *patched,
                                   struct error *error) {
  SCOPED_LIST(splice_list) unused = {0};
  SCOPED_LIST(string_list) comment = {0};
  SCOPED(build_flags) flags = {0};
  splice_list *splices = &tuning->build_file_splices;
  tune_gather(tuning, tuning->kept, &unused, &flags);
  FOR_EACH_MEMBER(member, tuning, tuning->kept)
    if (member->flags.count)
      tune_describe(tuning, member, &comment);
  for (unsigned way = 0; comment.count && build_files_edit(&tuning->build_files, way, &flags,
                                                           &comment, &tuning->files, splices);
       way++) {
    patched->set = tuning->kept;
    if (works_in_build_files(tuning, patched, splices))
      return patched;
    variant_free(patched);
    splices->count = 0;
  }
  splices->count = 0;
  return tune_kept_variant(tuning, error);
}

static void confirm(struct tuning *tuning) {
  SCOPED(variant) patched = {0};
  struct error error;
  tune_show(tuning, "checking the kept changes together");
  struct variant *final = build_final(tuning, &patched, &error);
  tuning->joint =
      final ? tune_compare(tuning, &tuning->baseline, final, tuning->deadline_ns, true)
            : (struct trial){RESULT_FAILED, .note = arena_string(tuning->arena, error.message)};
  bool is_confirmed = tuning->joint.result == RESULT_KEPT;
  tuning->ran_out_of_time |= tuning->joint.result == RESULT_UNDECIDED;
  FOR_EACH_MEMBER(member, tuning, tuning->kept) {
    if (tuning->kept == tune_bit(tuning, member) && tuning->joint.pairs)
      member->trial = tuning->joint;
    member->trial.result = is_confirmed ? RESULT_KEPT : RESULT_UNCONFIRMED;
  }
  tuning->kept = is_confirmed ? tuning->kept : 0;
}

// ---- The order of the trials

// Tries each open candidate but PGO once, the most promising first.
static void try_open(struct tuning *tuning) {
  for (candidate_set left = UINT64_MAX;;) {
    struct candidate *next = NULL;
    FOR_EACH_MEMBER(each, tuning, left)
      if (is_open(each) && !each->training_flag &&
          (!next || prospect_of(tuning, each) > prospect_of(tuning, next)))
        next = each;
    if (!next)
      return;
    left &= ~tune_bit(tuning, next);
    try_candidate(tuning, next, 0);
  }
}

bool tune_search(struct tuning *tuning) {
  tuning->is_first_round = true;
  try_open(tuning);
  tuning->is_first_round = false;
  try_small_gains_together(tuning);
  FOR_EACH_MEMBER(candidate, tuning, UINT64_MAX)
    if (!candidate->training_flag && deserves_retry(tuning, candidate))
      try_candidate(tuning, candidate, 0);
  try_with_processor(tuning);
  try_open(tuning);
  drop_needless(tuning);
  // A profile is only valid for the code that it was trained on, so PGO comes last. If it is not
  // kept, the others may have the time that is left.
  candidate_set before = tuning->kept;
  FOR_EACH_MEMBER(candidate, tuning, UINT64_MAX)
    if (candidate->training_flag)
      try_candidate(tuning, candidate, 0);
  tuning->is_past_pgo = true;
  if (tuning->kept == before)
    try_small_gains_together(tuning);
  if (tuning->kept == before)
    try_open(tuning);
  FOR_EACH_MEMBER(candidate, tuning, UINT64_MAX)
    tuning->ran_out_of_time |= is_open(candidate);
  if (tuning->kept && !scratch_signal())
    confirm(tuning);
  return !scratch_signal() && database_check(&tuning->journal, tuning->request->error);
}
