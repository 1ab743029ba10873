// The worker first gets the function cut out of its module, and optimizes it unchanged: if that
// does not give what the build gave, it gets more of the module. The compiler always gets a whole
// file.
#include "advise/attempts.h"

#include "advise/jit/experiments.h"
#include "base/clock.h"
#include "base/text.h"

enum {
  WIDER_DEPTH = 2,        // levels of callees in the second extract
  LAST_CALL_COST = -5000, // only the bonus for a local function's last call brings a cost so low
  MOST_SYMBOL_BYTES = 1 << 20,
};

#define CHEAP_MODULE_NS (2 * (int64_t)SECOND)
#define COMPILES_OF_VERDICT_NS (30 * (int64_t)SECOND)

#define SAY(...) arena_format(&attempts->verdict->arena, __VA_ARGS__)

static void note_experiment(struct attempts *attempts, const struct judge *judge,
                            const struct fix *fix, bool works, const char *result) {
  struct experiment experiment = {.change = fix ? fix->advice : "nothing",
                                  judge == &attempts->compiler ? "compiler"
                                  : attempts->is_whole         ? "module"
                                                               : "extract",
                                  works,
                                  result};
  if (fix)
    VECTOR_APPEND(&experiment.assumptions, &fix->assumptions);
  VECTOR_PUSH(&attempts->verdict->experiments, experiment);
}

// Only samples can show that the remainder loop takes the time, so no experiment shows a cure.
static unsigned flaws_to_cure(const struct verdict *verdict) {
  return verdict->quality.flaws & ~(1U << VECTOR_REMAINDER);
}

// ---- Repeating the build's outcome

// Adds "pin=" or "keep=" words for the missed callees, and for all that the build inlined.
static void list_functions(struct attempts *attempts, string_list *words) {
  struct verdict *verdict = attempts->verdict;
  SCOPED_LIST(string_list) found = {0};
  SCOPED(map) seen = {0};
  size_t bytes = 0;
  VECTOR_PUSH(&found, verdict->function->symbol);
  VECTOR_FOR_EACH(call, &verdict->calls) {
    VECTOR_PUSH(&found, (*call)->callee ? (*call)->callee : "");
    VECTOR_PUSH(words, SAY("pin=%s", found.items[found.count - 1]));
  }
  for (size_t i = 0; i < found.count && bytes < MOST_SYMBOL_BYTES; i++)
    VECTOR_FOR_EACH(item, &evidence_of_function(verdict->evidence, found.items[i])->notes) {
      const struct note *call = *item;
      if (call->outcome != OUTCOME_INLINED || !call->callee ||
          !map_add(&seen, map_hash_string(call->callee, 0)))
        continue;
      bytes += strlen(call->callee);
      VECTOR_PUSH(&found, call->callee);
      VECTOR_PUSH(words, SAY("%s=%s", call->cost < LAST_CALL_COST ? "keep" : "pin", call->callee));
    }
}

static bool has_reason(const struct report *report, const char *name) {
  VECTOR_FOR_EACH(reason, &report->reasons)
    if (strcmp(*reason, name) == 0)
      return true;
  return false;
}

// Sets the judge's state from its baseline.
static bool check_baseline(struct attempts *attempts, struct judge *judge, const char *difference) {
  const struct note *site = attempts->verdict->site;
  const struct report *report = &judge->baseline;
  bool is_alike =
      outcome_is_miss(site->outcome) ? has_reason(report, site->name) : report->anywhere.won > 0;
  for (size_t i = 0; outcome_is_miss(site->outcome) && i < site->reason_count; i++)
    is_alike &= has_reason(report, site->reasons[i]->name);
  if (jit_calls_runtime(attempts->verdict))
    is_alike =
        !report->failure && jit_repeats_cause(attempts->verdict, &attempts->experiments->compiled);
  note_experiment(attempts, judge, NULL, false,
                  report->failure ? report->failure
                  : is_alike      ? "as in the build"
                                  : "not as in the build");
  judge->state = is_alike ? JUDGE_READY : JUDGE_UNUSABLE;
  judge->obstacle = is_alike ? NULL : report->failure ? report->failure : difference;
  return is_alike;
}

static bool start_worker_on(struct attempts *attempts, bool is_whole, unsigned depth) {
  SCOPED_LIST(string_list) words = {0};
  VECTOR_PUSH(&words, "input=" REPLAY_INPUT);
  VECTOR_PUSH(&words, "describe=1");
  if (!is_whole) {
    VECTOR_PUSH(&words, "extract=" EXPERIMENT_EXTRACT);
    VECTOR_PUSH(&words, SAY("depth=%u", depth));
    list_functions(attempts, &words);
  }
  attempts->is_whole = is_whole;
  map_free(&attempts->worker.findings);
  report_free(&attempts->worker.baseline);
  experiments_run(attempts->experiments, attempts->verdict, &words, &attempts->worker.baseline);
  return check_baseline(
      attempts, &attempts->worker,
      is_whole ? "a replay does not give what the build gave; see `optscope replay`"
               : "the function alone does not give what the build gave; try --whole-module");
}

bool attempts_widen(struct attempts *attempts) {
  const struct experiments *experiments = attempts->experiments;
  if (attempts->is_whole ||
      !(experiments->uses_whole_modules || experiments->optimizer_ns < CHEAP_MODULE_NS))
    return false;
  start_worker_on(attempts, true, 0);
  return true;
}

const char *attempts_compiler_obstacle(struct attempts *attempts) {
  const struct experiments *experiments = attempts->experiments;
  struct judge *judge = &attempts->compiler;
  int64_t each_ns = experiments->compiled.job.build_ns;
  if (experiments->compiler_refusal.message[0])
    return SAY("%s", experiments->compiler_refusal.message);
  if (experiments_are_late(experiments))
    return "the time for experiments has run out";
  // How long a script takes to get to the loop is known only once it has been run.
  bool is_timed = !jit_is_verdict(attempts->verdict) || experiments->compiled.result.handle;
  if (!experiments->uses_whole_modules && is_timed &&
      each_ns * (attempts->compiles + 1) > COMPILES_OF_VERDICT_NS)
    return SAY("%s would run its command again, which took %s; --whole-module allows that",
               attempts->compiles ? "each further experiment" : "each experiment",
               text_duration(each_ns).text);
  if (judge->state == JUDGE_UNASKED) {
    compiler_run_baseline(attempts->experiments, attempts->verdict, &judge->baseline);
    check_baseline(attempts, judge, "the compiler no longer gives what it gave in the build");
  }
  return judge->obstacle;
}

const char *attempts_start(struct attempts *attempts) {
  struct experiments *experiments = attempts->experiments;
  struct judge *worker = &attempts->worker;
  if (!experiments->has_worker)
    *worker = (struct judge){JUDGE_UNUSABLE, .obstacle = SAY("%s", experiments->refusal.message)};
  else if (experiments->uses_whole_modules ||
           !(start_worker_on(attempts, false, 0) || start_worker_on(attempts, false, WIDER_DEPTH)))
    attempts_widen(attempts);
  bool has_worker = worker->state == JUDGE_READY;
  remedies_propose(&attempts->changes, attempts->verdict, experiments,
                   has_worker ? &worker->baseline : NULL);
  attempts->usable = attempts->changes.count ? UINT64_MAX >> (64 - attempts->changes.count) : 0;
  const struct verdict *verdict = attempts->verdict;
  if (jit_is_verdict(verdict) && !attempts->usable) // there is no need to run the script
    return NULL;
  // Only another CPU makes vectors wider.
  for (size_t i = 0; verdict->quality.flaws && i < attempts->changes.count; i++)
    if (!flaws_to_cure(verdict) ||
        (flaws_to_cure(verdict) == 1U << VECTOR_NARROW &&
         strcmp(attempts->changes.items[i].remedy->assumption, "cpu") != 0))
      attempts->usable &= ~bit(i);
  if (!outcome_is_miss(verdict->site->outcome))
    return attempts_compiler_obstacle(attempts);
  const char *obstacle = has_worker ? NULL : attempts_compiler_obstacle(attempts);
  return obstacle && experiments->compiler_refusal.message[0] && worker->obstacle[0]
             ? worker->obstacle
             : obstacle;
}

void attempts_free(struct attempts *attempts) {
  report_free(&attempts->worker.baseline);
  report_free(&attempts->compiler.baseline);
  map_free(&attempts->worker.findings);
  map_free(&attempts->compiler.findings);
}

// ---- Reading a result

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
// all its callers, the copies of the loop or call in those count. Of a loop that was split, a part
// may stay as it was.
static const char *success_in(const struct report *now, const struct report *before,
                              bool is_split) {
  const struct tally *root = &now->in_root, *all = &now->anywhere, *old = &before->in_root;
  bool is_in_root = root->missed || root->won || root->removed;
  bool has_fewer = is_in_root ? root->missed < old->missed : !all->missed;
  if (now->failure || !(has_fewer || is_split))
    return NULL;
  if (root->won > old->won || (has_fewer && all->won > before->anywhere.won))
    return now->won_message;
  if (all->removed > before->anywhere.removed && now->idioms > before->idioms)
    return is_split ? "the loop, or a part of it, becomes a call of memset, memcpy or memmove"
                    : "the loop becomes a call of memset, memcpy or memmove";
  return is_in_root || is_split ? NULL : success_of_moved_loop(now, before);
}

// For a loop that the build had vectorized already.
static bool is_better(const struct vector_quality *now, const struct verdict *verdict) {
  return now->lanes && !vector_quality_is_poor(now) &&
         (flaws_to_cure(verdict) & ~(1U << VECTOR_NARROW) || now->bits > verdict->quality.bits);
}

// `quality` is that of the vector loop that the attempt gave; all zeros if that was not judged.
static enum finding conclude(struct attempts *attempts, struct judge *judge, const struct fix *fix,
                             const struct report *report, const char *success,
                             const struct vector_quality *quality) {
  if (!attempts->failure && !report->was_rejected)
    attempts->failure = report->failure;
  bool is_poor = vector_quality_is_poor(quality);
  struct vector_quality harmful = *quality;
  harmful.flaws &= ~(1U << VECTOR_NARROW);
  note_experiment(attempts, judge, fix, success && !is_poor,
                  is_poor   ? SAY("%s, but %s", report->won_message,
                                  vector_quality_describe(&attempts->verdict->arena, &harmful))
                  : success ? success
                  : report->failure        ? report->failure
                  : report->missed_message ? report->missed_message
                  : quality->lanes         ? "its vectors are as before"
                                           : "LLVM says nothing of it any more");
  return success                                    ? (is_poor ? POOR : WORKS)
         : report->in_root.missed || quality->lanes ? STILL_MISSED
                                                    : UNCLEAR;
}

// ---- On the IR

bool attempts_are_alternatives(const struct attempts *attempts, size_t first, size_t second) {
  const struct remedy *a = attempts->changes.items[first].remedy,
                      *b = attempts->changes.items[second].remedy;
  return a != b && strcmp(a->assumption, b->assumption) == 0;
}

uint64_t attempts_on_ir(const struct attempts *attempts) {
  uint64_t set = 0;
  for (size_t i = 0; i < attempts->changes.count; i++)
    set |= attempts->changes.items[i].edit ? bit(i) : 0;
  return attempts->worker.state == JUDGE_READY && !attempts->distrusts_worker &&
                 !experiments_are_late(attempts->experiments) &&
                 outcome_is_miss(attempts->verdict->site->outcome)
             ? set & attempts->usable
             : 0;
}

static enum finding try_on_ir(struct attempts *attempts, uint64_t set) {
  struct judge *judge = &attempts->worker;
  SCOPED_LIST(string_list) words = {0};
  size_t tried[MOST_CHANGES], count = 0;
  VECTOR_PUSH(&words, attempts->is_whole ? "input=" REPLAY_INPUT : "input=" EXPERIMENT_EXTRACT);
  for (size_t i = 0; i < attempts->changes.count; i++)
    if (set & bit(i)) {
      VECTOR_PUSH(&words, SAY("edit=%s", attempts->changes.items[i].edit));
      tried[count++] = i;
    }
  SCOPED(report) report = {0};
  experiments_run(attempts->experiments, attempts->verdict, &words, &report);
  uint64_t made = set;
  for (size_t i = 0; i < count; i++)
    made &= report.idle & bit(i) ? ~bit(tried[i]) : UINT64_MAX;
  attempts->usable &= made | ~set;
  // If a change found nothing to edit, its weaker alternatives would not either: drop them.
  for (size_t i = 0; i < attempts->changes.count; i++)
    for (size_t earlier = 0; set & ~made & bit(i) && earlier < i; earlier++)
      attempts->usable &=
          attempts_are_alternatives(attempts, earlier, i) ? ~bit(earlier) : UINT64_MAX;
  SCOPED(draft) draft = draft_of(attempts->verdict);
  SCOPED(fix) fix = {0};
  remedies_apply(&attempts->changes, made, &draft, &fix);
  const char *success = success_in(&report, &judge->baseline, false);
  struct vector_quality quality = {0};
  // The compiler, if it can be run, has the last word on the quality too.
  if (success && success == report.won_message && report.won_ir &&
      attempts->experiments->compiler_refusal.message[0]) {
    SCOPED(ir_text) text = {0};
    struct vector_subject subject = verdict_vector_subject(attempts->verdict);
    ir_text_parse(&text, report.won_ir, (struct slice){0}, IR_LITERAL);
    quality = vector_quality_of_text(&text, NULL, NULL, &subject);
  }
  enum finding finding =
      made ? conclude(attempts, judge, &fix, &report, success, &quality) : STILL_MISSED;
  map_put(&judge->findings, set, finding);
  map_put(&judge->findings, made, finding);
  return finding;
}

// `restrict` would be a lie if a caller passes two pointers into one object.
static void check_callers(struct attempts *attempts, uint64_t set) {
  uint64_t marking = 0;
  for (size_t i = 0; i < attempts->changes.count; i++)
    marking |= attempts->changes.items[i].is_no_alias ? bit(i) : 0;
  if (attempts->has_checked_callers || !(marking & set))
    return;
  attempts->has_checked_callers = true;
  const char *words[] = {("input=" REPLAY_INPUT), "describe=2", "passes=no-op-module"};
  SCOPED(report) report = {0};
  experiments_run(attempts->experiments, attempts->verdict,
                  &(string_list){words, COUNT_OF(words), 0}, &report);
  for (size_t i = 0; i < attempts->changes.count; i++)
    if (marking & bit(i) &&
        (report.failure || report.overlapping & bit(attempts->changes.items[i].argument))) {
      attempts->usable &= ~bit(i);
      attempts->verdict->overlap_place = report.overlap_place;
    }
}

// ---- With the compiler

// Of the remedies in a set that judge their own gain, the first that sees one.
static const char *own_gain(const struct attempts *attempts, uint64_t set,
                            const struct trial *trial) {
  const char *gain = NULL;
  for (size_t i = 0; i < attempts->changes.count && !gain && !trial->report_after->failure; i++)
    if (set & bit(i) && attempts->changes.items[i].remedy->gain)
      gain = attempts->changes.items[i].remedy->gain(trial);
  return gain;
}

// The source does not compile with these changes. Drops each one with which alone it does not.
static void drop_rejected(struct attempts *attempts, uint64_t set) {
  bool is_single = !(set & (set - 1));
  attempts->usable &= is_single ? ~set : UINT64_MAX;
  for (size_t i = 0; !is_single && i < attempts->changes.count; i++)
    attempts_compile(attempts, set & bit(i));
}

// The rows that judge their own gain change types or lifetimes, so the script may now throw.
static enum finding conclude_for_jit(struct attempts *attempts, uint64_t set, const struct fix *fix,
                                     const struct trial *trial, struct report *report,
                                     const char *vectors) {
  const struct verdict *verdict = attempts->verdict;
  const char *gain = own_gain(attempts, set, trial);
  if (jit_calls_runtime(verdict) || !outcome_is_miss(verdict->site->outcome))
    vectors = NULL;
  if (gain &&
      (report->failure = compiler_find_script_failure(attempts->experiments, trial->draft))) {
    report->was_rejected = true;
    gain = vectors = NULL;
  }
  if (!gain && !report->failure && jit_calls_runtime(verdict))
    report->missed_message = "the loop calls the runtime as before";
  const char *success = gain && vectors ? SAY("%s; %s", gain, vectors) : gain ? gain : vectors;
  bool is_poor = !gain && vectors && jit_has_strides(trial);
  enum finding finding =
      conclude(attempts, &attempts->compiler, fix, report,
               is_poor ? SAY("%s, but it has strided accesses", vectors) : success,
               &(struct vector_quality){0});
  VECTOR_LAST(&verdict->experiments)->works &= !is_poor;
  return is_poor ? POOR : finding;
}

enum finding attempts_compile(struct attempts *attempts, uint64_t set) {
  struct judge *judge = &attempts->compiler;
  if (!set || map_get(&judge->findings, set))
    return set ? (enum finding)map_get(&judge->findings, set) : STILL_MISSED;
  SCOPED(draft) draft = draft_of(attempts->verdict);
  SCOPED(fix) fix = {0};
  uint64_t made = remedies_apply(&attempts->changes, set, &draft, &fix);
  if (made != set)
    return attempts_compile(attempts, made);
  if (!fix.is_complete || attempts_compiler_obstacle(attempts))
    return NOT_TRIED;
  attempts->compiles++;
  SCOPED(replay) replay = {0};
  SCOPED(report) report = {0};
  compiler_run_draft(attempts->experiments, &draft, &fix.flags, &replay, &report);
  bool is_split = false;
  for (size_t i = 0; i < attempts->changes.count; i++)
    is_split |= set & bit(i) && attempts->changes.items[i].remedy->step >= STEP_RESHAPES;
  const struct verdict *verdict = attempts->verdict;
  const char *success = success_in(&report, &judge->baseline, is_split);
  struct trial trial = {&draft, &attempts->experiments->compiled, &replay, &judge->baseline,
                        &report};
  struct vector_quality quality = {0};
  if (report.won_symbol && !jit_is_verdict(verdict) &&
      !outcome_is_of_call(verdict->site->outcome) &&
      (success == report.won_message || flaws_to_cure(verdict))) {
    attempts->compiles++;
    quality = compiler_judge_vectors(attempts->experiments, &draft, &fix.flags, report.won_symbol);
  }
  if (flaws_to_cure(verdict))
    success = is_better(&quality, verdict)
                  ? SAY("%s, now without the flaw `%s`", report.won_message, verdict->kind)
                  : NULL;
  if (!success && !jit_is_verdict(verdict) && (success = own_gain(attempts, set, &trial)))
    quality = (struct vector_quality){0};
  enum finding finding = jit_is_verdict(verdict)
                             ? conclude_for_jit(attempts, set, &fix, &trial, &report, success)
                             : conclude(attempts, judge, &fix, &report, success, &quality);
  map_put(&judge->findings, set, finding);
  if (report.was_rejected)
    drop_rejected(attempts, set);
  return finding;
}

enum finding attempts_try(struct attempts *attempts, uint64_t set) {
  enum finding finding =
      set ? (enum finding)map_get(&attempts->compiler.findings, set) : STILL_MISSED;
  if (!finding && !(set & ~attempts_on_ir(attempts)))
    finding = map_get(&attempts->worker.findings, set)
                  ? (enum finding)map_get(&attempts->worker.findings, set)
                  : try_on_ir(attempts, set);
  finding = finding ? finding : attempts_compile(attempts, set);
  if (finding >= POOR)
    check_callers(attempts, set);
  if (!finding && !attempts->skipped)
    attempts->skipped = set;
  return finding;
}
