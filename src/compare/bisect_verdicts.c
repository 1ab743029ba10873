// Runs the test on a trial's program, and says whether it fails.
//
// The verdicts also go into a journal in the user's cache, by the hashes of their plans. A search
// depends on nothing else, so after an interruption it takes the same way, and skips those trials.
#include "base/cache_folder.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "base/words.h"
#include "compare/bisect.h"

#include <inttypes.h>
#include <math.h>
#include <sys/wait.h>

enum { PASSED = 1, FAILED };

#define FIRST_LIMIT_NS (3600 * SECOND)
#define ROUNDING_ERROR 1e-3

// ---- By the exit status

static const char *describe_end(struct bisect *bisect, const struct scratch_result *result) {
  if (result->timed_out)
    return BISECT_TEXT("hangs (it is stopped after %" PRIu64 " s)",
                       bisect->test.limit_ns / SECOND + 1);
  return WIFSIGNALED(result->status)
             ? BISECT_TEXT("crashes (%s)", strsignal(WTERMSIG(result->status)))
             : BISECT_TEXT("exits with code %d", WEXITSTATUS(result->status));
}

static bool run_fails(struct bisect *bisect, struct contender *contender,
                      struct run_output *output) {
  bisect_show(bisect, "running the test");
  if (bisect->has_stopped)
    return true;
  if (!benchmark_run(&bisect->test, contender, NULL, output, bisect->error)) {
    bisect->has_stopped = !contender->last.timed_out || scratch_signal();
    if (!bisect->has_stopped)
      *bisect->error = (struct error){0};
    return true;
  }
  return contender->last.status != 0;
}

bool bisect_test_fails(struct bisect *bisect, struct contender *contender, unsigned runs) {
  unsigned failures = 0, done = 0;
  const char *failure = NULL;
  // A hang is slow to repeat, so it counts for two runs.
  for (unsigned cost = 0; cost < runs; cost += 1 + contender->last.timed_out, done++) {
    bool fails = run_fails(bisect, contender, NULL);
    // Unless a hang is what we look for, the machine may only have stalled.
    if (contender->last.timed_out && !bisect->failure_is_hang) {
      fails = run_fails(bisect, contender, NULL);
      cost += 2 * contender->last.timed_out;
    }
    if (fails) {
      failures++;
      failure = describe_end(bisect, &contender->last);
    }
  }
  if (failures && failures < done)
    bisect_stop(
        bisect,
        "the test is flaky, so nothing can be blamed: on the same program it passed %u of "
        "%u runs, and otherwise it %s. If it fails only sometimes, give a test that repeats "
        "it until the result is certain",
        done - failures, done, failure);
  return failures;
}

// ---- By time. Every program is timed in pairs of runs with the new build.

static bool time_pair(struct bisect *bisect, struct contender *contender, struct timing *timing) {
  struct contender *slow = &bisect->new.whole.contender;
  bisect_show(bisect, BISECT_TEXT("timing pair %zu", timing->count + 1));
  contender->is_serial = slow->is_serial;
  bisect->has_stopped = bisect->has_stopped ||
                        !benchmark_time_pair(&bisect->test, slow, contender, timing, bisect->error);
  return !bisect->has_stopped;
}

bool bisect_takes_longer(struct bisect *bisect, struct contender *contender, double fraction) {
  enum { FEWEST_PAIRS = 5, MOST_PAIRS = 36 };
  struct timing timing = {0};
  double speedup = 1 / fraction;
  while (time_pair(bisect, contender, &timing))
    if (timing.count == MOST_PAIRS ||
        (timing.count >= FEWEST_PAIRS && (timing.low > speedup || timing.high < speedup)))
      return timing.speedup < speedup;
  return true;
}

bool bisect_check_program(struct bisect *bisect, const struct plan *plan,
                          struct contender *contender) {
  SCOPED(run_output) output = {0};
  const char *problem =
      run_fails(bisect, contender, &output) ? describe_end(bisect, &contender->last) : NULL;
  if (!problem && plan->may_misbehave) {
    struct output_difference difference = expected_output_compare(&bisect->expected, &output);
    if (difference.kind == OUTPUT_DIFFERS ||
        (difference.kind == OUTPUT_NUMBERS_DIFFER && difference.error > ROUNDING_ERROR))
      problem = BISECT_TEXT("gives other results: %s", difference.text);
  }
  if (!problem || bisect->has_stopped)
    return !bisect->has_stopped;
  bisect->build_has_failed = true;
  return bisect_stop(bisect, "with parts of both builds in one program, the test %s", problem);
}

bool bisect_time(struct bisect *bisect, struct contender *contender, struct timing *timing) {
  while (timing->verdict == TIMING_UNDECIDED)
    if (!time_pair(bisect, contender, timing))
      return false;
  return true;
}

bool bisect_time_plan(struct bisect *bisect, const struct plan *plan, struct timing *timing) {
  struct bisect_tree *tree = bisect_build(bisect, &bisect->new, plan);
  return tree && bisect_check_program(bisect, plan, &tree->contender) &&
         bisect_time(bisect, &tree->contender, timing);
}

const char *bisect_describe_gain(struct bisect *bisect, const struct timing *timing) {
  double share = (1 - 1 / timing->speedup) / (1 - 1 / bisect->slowdown);
  return BISECT_TEXT("runs %.2f times as fast (%.2f to %.2f), which undoes about %.0f%% of the "
                     "slowdown",
                     timing->speedup, timing->low, timing->high, 100 * fmin(share, 1));
}

static bool measure_slowdown(struct bisect *bisect, struct contender *good, const char *good_name) {
  enum { RUNS_TO_LEARN = 4 };
  struct contender *slow = &bisect->new.whole.contender;
  for (int run = 0; run < RUNS_TO_LEARN; run++) {
    SCOPED(run_output) output = {0};
    struct contender *contender = run % 2 ? slow : good;
    if (run_fails(bisect, contender, &output))
      return bisect_stop(bisect, "%s the test %s; leave out --slower to find out why",
                         run % 2 ? "in the new build" : good_name,
                         describe_end(bisect, &contender->last));
    expected_output_learn(&bisect->expected, &output);
  }
  struct timing timing = {0};
  if (!bisect_time(bisect, good, &timing))
    return false;
  bisect->slowdown = timing.speedup;
  bisect->failure = BISECT_TEXT("takes %.2f times as long (%.2f to %.2f)", timing.speedup,
                                timing.low, timing.high);
  return timing.verdict == TIMING_FASTER ||
         bisect_stop(bisect, "the new build is not slower beyond doubt: the test %s as %s",
                     bisect->failure, good_name);
}

// Whether it has more than half of the new build's slowdown.
static bool is_slow(struct bisect *bisect, const struct plan *plan, struct contender *contender) {
  return !bisect_check_program(bisect, plan, contender) ||
         bisect_takes_longer(bisect, contender, 1 / sqrt(bisect->slowdown));
}

// ---- The journal

static uint64_t stamp_if_file(struct bisect *bisect, const char *word, uint64_t hash) {
  const char *path = path_resolve(bisect->arena, bisect->test.folder, word);
  return file_is_regular(path) ? file_stamp(path, hash) : hash;
}

// A word of the test may name a script or an input, or be a shell command that names some.
static uint64_t hash_test_word(struct bisect *bisect, const char *word, uint64_t hash) {
  hash = stamp_if_file(bisect, word, map_hash_string(word, hash));
  char *rest = arena_string(bisect->arena, word);
  for (char *at = rest; (at = strpbrk(at, ";&|<>()`="));)
    *at = ' ';
  for (const char *inner; (inner = words_next(&rest, WORDS_GNU));)
    hash = stamp_if_file(bisect, inner, hash);
  return hash;
}

// `given_limit_ns` is the user's --timeout, or 0.
static void open_journal(struct bisect *bisect, uint64_t given_limit_ns) {
  const struct scratch_tree *tree = &bisect->new.whole.contender.tree;
  uint64_t name = map_mix(build_programs(tree).fingerprint, bisect->is_by_time);
  name = map_hash_string(bisect->new.build.command, map_hash_string(bisect->test.folder, name));
  if (bisect->old.build.command)
    name = file_stamp(bisect->old.recording.name, name);
  name = map_mix(name, given_limit_ns);
  for (const char *const *word = bisect->test.words; *word; word++)
    name = hash_test_word(bisect, *word, name);
  const char *cache = cache_folder(bisect->arena);
  if (!cache || !file_make_folders(BISECT_TEXT("%s/bisect", cache), 0700, IGNORE_ERROR))
    return;
  bisect->journal = BISECT_TEXT("%s/bisect/%016" PRIx64, cache, name);
  FILE *file = fopen(bisect->journal, "re");
  for (uint64_t entry[2]; file && fread(entry, sizeof entry, 1, file) == 1;)
    if (entry[1] == PASSED || entry[1] == FAILED)
      map_put(&bisect->earlier_verdicts, entry[0], entry[1]);
  if (file)
    fclose(file);
  if (bisect->earlier_verdicts.count)
    bisect_log(bisect, "resuming after %lld trial%s", COUNTED(bisect->earlier_verdicts.count));
}

static void add_to_journal(const struct bisect *bisect, uint64_t plan, uint64_t verdict) {
  FILE *file = bisect->journal ? fopen(bisect->journal, "ae") : NULL;
  if (!file)
    return;
  fwrite((uint64_t[]){plan, verdict}, sizeof(uint64_t[2]), 1, file);
  fclose(file);
}

// ---- Trials

bool bisect_fails_in_runs(struct bisect *bisect, const struct plan *plan, unsigned runs) {
  uint64_t hash = plan_hash(plan), verdict = map_get(&bisect->verdicts, hash);
  if (!verdict && (verdict = map_get(&bisect->earlier_verdicts, hash))) {
    bisect->trials++;
    bisect->resumed_trials++;
  } else if (!verdict) {
    struct bisect_tree *tree = bisect_build(bisect, &bisect->new, plan);
    bool fails = !tree || (bisect->is_by_time ? is_slow(bisect, plan, &tree->contender)
                                              : bisect_test_fails(bisect, &tree->contender, runs));
    if (bisect->has_stopped)
      return true;
    add_to_journal(bisect, hash, verdict = fails ? FAILED : PASSED);
  }
  map_put(&bisect->verdicts, hash, verdict);
  return verdict == FAILED || bisect->has_stopped;
}

bool bisect_fails(struct bisect *bisect, const struct plan *plan) {
  return bisect_fails_in_runs(bisect, plan, BISECT_RUNS);
}

static bool check_good(struct bisect *bisect, struct contender *good, const char *good_name) {
  if (!bisect_test_fails(bisect, good, BISECT_CAREFUL_RUNS) || bisect->has_stopped)
    return !bisect->has_stopped;
  SCOPED(run_output) output = {0};
  if (!good->last.timed_out)
    run_fails(bisect, good, &output);
  bisect_stop(
      bisect,
      "the test %s even %s. So no pass is to blame; or the test does not run the program "
      "that `%s` builds; or the linker optimizes it, and is not an lld with an adapter%s",
      describe_end(bisect, &good->last), good_name, bisect->new.build.command,
      bisect->old.build.command && strcmp(bisect->old.build.folder, bisect->new.build.folder) == 0
          ? "; or the change is in a file that the recordings lack, such as a header of macros, or "
            "Rust without debug information: then build each commit in a folder of its own"
          : "");
  if (output.parts.count > 1)
    scratch_quote_end(
        BISECT_TEXT("%s%s", output.parts.items[0].text ?: "", output.parts.items[1].text ?: ""),
        bisect->error);
  return false;
}

bool bisect_check_ends(struct bisect *bisect, struct contender *good, const char *good_name) {
  struct contender *bad = &bisect->new.whole.contender;
  bool chooses_limit = !bisect->test.limit_ns || bisect->test.limit_ns == FIRST_LIMIT_NS;
  if (chooses_limit)
    bisect->test.limit_ns = FIRST_LIMIT_NS;
  if (!check_good(bisect, good, good_name))
    return false;
  if (bisect->is_by_time) {
    if (!measure_slowdown(bisect, good, good_name))
      return false;
    if (chooses_limit)
      bisect->test.limit_ns = 20 * bad->last.wall_ns + 5 * SECOND;
  } else {
    if (chooses_limit)
      bisect->test.limit_ns = 5 * good->last.wall_ns + SECOND;
    if (!bisect_test_fails(bisect, bad, BISECT_CAREFUL_RUNS))
      return bisect_stop(bisect, "the test passes, so there is nothing to find. It must exit with "
                                 "a code other than 0, crash or hang when the program is wrong");
    bisect->failure = describe_end(bisect, &bad->last);
    bisect->failure_is_hang = bad->last.timed_out;
  }
  map_put(&bisect->verdicts, plan_hash(&(struct plan){0}), FAILED);
  bisect_log(bisect, "the test %s; it %s %s", bisect->failure,
             bisect->is_by_time ? "is fast" : "passes", good_name);
  open_journal(bisect, chooses_limit ? 0 : bisect->test.limit_ns);
  return !bisect->has_stopped;
}
