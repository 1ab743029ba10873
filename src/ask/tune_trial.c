// One trial: builds a set of fixes in a scratch tree, checks the benchmark's output, and times it.
#include "ask/tune.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/path.h"
#include "base/subprocess.h"
#include "base/text.h"
#include "base/workspace.h"

#include <sys/wait.h>

void variant_free(struct variant *variant) {
  scratch_tree_remove(&variant->contender.tree);
  VECTOR_FREE(&variant->contender.variables);
  *variant = (struct variant){0};
}

// ---- Building

// Appends the files that `splices` make differ from what they are in the set `from`.
static void list_changed(struct tuning *tuning, candidate_set from, const splice_list *splices,
                         string_list *paths) {
  SCOPED_LIST(splice_list) earlier = {0};
  SCOPED(build_flags) unused = {0};
  SCOPED(buffer) old = {0}, new = {0};
  tune_gather(tuning, from, &earlier, &unused);
  VECTOR_FOR_EACH(source, &tuning->files.all) {
    splices_apply(*source, &earlier, &old);
    splices_apply(*source, splices, &new);
    if (old.length != new.length ||
        memcmp(buffer_string(&old), buffer_string(&new), old.length) != 0)
      VECTOR_PUSH(paths, (*source)->file->path);
  }
}

// Many makefiles do not know which objects depend on a header, or on a source that is included.
static bool changes_included_file(struct tuning *tuning, candidate_set from,
                                  const splice_list *splices) {
  SCOPED_LIST(string_list) paths = {0};
  list_changed(tuning, from, splices, &paths);
  VECTOR_FOR_EACH(path, &paths)
    if (language_of_path(*path) & LANGUAGES_OF_CLANG &&
        !map_get(&tuning->compiled, map_hash_string(*path, 0)))
      return true;
  return false;
}

// Gives the variant a tree with its sources. That is a copy of `from`'s or, if that is NULL, a new
// one in which everything is out of date.
static bool make_tree(struct tuning *tuning, const struct variant *from, struct variant *variant,
                      const splice_list *splices, struct error *error) {
  struct scratch_tree *tree = &variant->contender.tree;
  SCOPED_LIST(string_list) paths = {0};
  SCOPED(buffer) text = {0};
  scratch_tree_remove(tree);
  list_changed(tuning, from ? from->set : 0, splices, &paths);
  bool made =
      scratch_tree_create(&tuning->scratch, from ? &from->contender.tree : NULL, tree, error) &&
      (from || build_outdate(&tuning->build, tree, error));
  VECTOR_FOR_EACH(path, &paths) {
    splices_apply(editable_files_get(&tuning->files, *path), splices, &text);
    made = made && scratch_write(tree, *path, buffer_slice(&text), error);
  }
  return made;
}

static bool run_build(struct tuning *tuning, struct variant *variant,
                      const struct build_flags *flags, struct error *error) {
  struct contender *contender = &variant->contender;
  struct build_step step = {&contender->tree, flags, &contender->variables,
                            .limit_ns = MIN(10 * tuning->build_ns + 60 * SECOND,
                                            tune_time_left(tuning) + 2 * tuning->build_ns)};
  contender->variables.count = 0;
  build_add_variables(&tuning->build, flags, &contender->variables);
  if (!build_run(&tuning->build, &step, error))
    return false;
  variant->flags_hash = build_flags_hash(flags);
  variant->programs = build_programs(step.tree);
  return true;
}

// A profile's format changes with LLVM's version, so the compiler's own llvm-profdata is best.
static bool merge_profiles(struct tuning *tuning, enum compiler compiler, const char *folder,
                           struct error *error) {
  static const char script[] =
      "for tool in \"${1%/*}\"/../lib/rustlib/*/bin/llvm-profdata \"${1%/*}\"/llvm-profdata"
      " llvm-profdata-${2%%.*} llvm-profdata; do"
      "  command -v \"$tool\" && exec \"$tool\" merge -o \"$3/merged\" \"$3\"/*.profraw; "
      "done; echo \"llvm-profdata ${2%%.*} is not installed\" >&2; exit 1";
  struct value row[2] = {0};
  SQL_VALUES(row, tuning->arena, &tuning->recording,
             "SELECT program, llvm_version FROM process WHERE host = ? LIMIT 1",
             compiler == COMPILER_RUSTC ? "rustc" : "clang");
  const char *words[] = {"sh",   "-c", script, "sh", row[0].text ?: "", row[1].text ?: "",
                         folder, NULL};
  return subprocess_run(&(struct subprocess){"llvm-profdata", words, .seconds = 600}, error) == 0 &&
         file_read(TUNE_TEXT("%s/merged", folder), 1 << 30, &tuning->profile, error);
}

// Builds the rest of the set so that it counts its branches, and runs the benchmark on that.
static bool train(struct tuning *tuning, candidate_set set, const struct candidate *pgo,
                  struct error *error) {
  SCOPED(variant) counting = {.set = set & ~tune_bit(tuning, pgo)};
  SCOPED_LIST(splice_list) splices = {0};
  SCOPED(build_flags) flags = {0};
  const char *folder = TUNE_TEXT("%s/profiles", tuning->scratch.folder);
  struct benchmark slower = tuning->benchmark;
  slower.limit_ns = MIN(4 * slower.limit_ns, tune_time_left(tuning) + slower.limit_ns);
  workspace_remove(folder);
  tune_gather(tuning, counting.set, &splices, &flags);
  VECTOR_PUSH(&flags.of[pgo->compiler], TUNE_TEXT("%s%s", pgo->training_flag, folder));
  if (!make_tree(tuning, NULL, &counting, &splices, error) ||
      !run_build(tuning, &counting, &flags, error))
    return false;
  workspace_remove(folder); // the build may have run programs of its own
  VECTOR_PUSH(&counting.contender.variables, "LLVM_PROFILE_FILE");
  if (!benchmark_run(&slower, &counting.contender, NULL, NULL, error) ||
      !merge_profiles(tuning, pgo->compiler, folder, error))
    return false;
  tuning->profiled_set = set;
  return true;
}

bool tune_build(struct tuning *tuning, struct variant *variant, const splice_list *flag_splices,
                struct error *error) {
  SCOPED_LIST(splice_list) splices = {0};
  SCOPED(build_flags) flags = {0};
  bool has_profile = false;
  FOR_EACH_MEMBER(member, tuning, variant->set)
    if (member->training_flag) {
      has_profile = true;
      if (tuning->profiled_set != variant->set && !train(tuning, variant->set, member, error))
        return false;
    }
  if (flag_splices)
    VECTOR_APPEND(&splices, flag_splices);
  tune_gather(tuning, variant->set, &splices, &flags);
  if (flag_splices)
    build_flags_free(&flags);
  const struct variant *from =
      tuning->best.contender.tree.folder ? &tuning->best : &tuning->baseline;
  if (!flag_splices && !has_profile && build_flags_hash(&flags) == from->flags_hash &&
      !changes_included_file(tuning, from->set, &splices)) {
    if (!make_tree(tuning, from, variant, &splices, error) ||
        !run_build(tuning, variant, &flags, error))
      return false;
    // If no program was linked again, the build system has missed the edit.
    if (!tuning->build.command || variant->programs.stamp != from->programs.stamp)
      return true;
  }
  return make_tree(tuning, NULL, variant, &splices, error) &&
         (!has_profile || scratch_write(&variant->contender.tree, tuning->profile_path,
                                        buffer_slice(&tuning->profile), error)) &&
         run_build(tuning, variant, &flags, error);
}

// ---- Checking and timing

// The first run of an edited script may fill a cache, as Julia does when it precompiles a package.
static bool run_first(struct tuning *tuning, struct variant *variant, struct run_output *output,
                      struct error *error) {
  struct benchmark patient = tuning->benchmark;
  if (!tuning->build.command)
    patient.limit_ns += MIN(120 * SECOND, tune_time_left(tuning) / 4);
  return benchmark_run(&patient, &variant->contender, NULL, output, error);
}

// Sets the trial's `output`. Returns the most that it can become: RESULT_KEPT if it is acceptable.
static enum tune_result check_output(struct tuning *tuning, struct variant *variant,
                                     struct trial *trial) {
  SCOPED(run_output) output = {0}, again = {0};
  struct error error;
  if (!run_first(tuning, variant, &output, &error)) {
    trial->note = arena_string(tuning->arena, error.message);
    return RESULT_FAILED;
  }
  struct output_difference difference = expected_output_compare(&tuning->expected, &output);
  // What varies slowly, such as the date, may have been the same in the first runs.
  struct contender baseline = tuning->baseline.contender;
  if (difference.kind != OUTPUT_IS_SAME &&
      benchmark_run(&tuning->benchmark, &baseline, NULL, &again, &error)) {
    expected_output_learn(&tuning->expected, &again);
    tuning->coverage = expected_output_coverage(&tuning->expected, tuning->arena);
    difference = expected_output_compare(&tuning->expected, &output);
  }
  if (difference.kind == OUTPUT_IS_SAME) {
    trial->output = tuning->coverage.has_results ? OUTPUT_EQUAL : OUTPUT_UNKNOWN;
    return tuning->coverage.has_results || tuning->keeps_unchecked ? RESULT_KEPT : RESULT_UNCHECKED;
  }
  trial->output = OUTPUT_UNEQUAL;
  trial->note = arena_string(tuning->arena, difference.text);
  candidate_set with_floats = 0;
  FOR_EACH_MEMBER(member, tuning, variant->set)
    with_floats |= member->changes_floats ? tune_bit(tuning, member) : 0;
  if (!with_floats || output.status != tuning->expected.first.status)
    return RESULT_WRONG_OUTPUT;
  trial->float_error = difference.error;
  if (difference.kind == OUTPUT_NUMBERS_DIFFER && difference.error <= tuning->tolerance)
    return RESULT_KEPT;
  return with_floats & ~tuning->kept ? RESULT_CHANGES_FLOATS : RESULT_WRONG_OUTPUT;
}

struct trial tune_compare(struct tuning *tuning, struct variant *old, struct variant *new,
                          uint64_t end_ns, bool is_final) {
  enum { EXACT_PAIRS = 16 };
  struct trial trial = {0};
  enum tune_result if_faster = trial.result = check_output(tuning, new, &trial);
  if (if_faster == RESULT_FAILED || if_faster == RESULT_WRONG_OUTPUT)
    return trial;
  uint64_t exact_ns = EXACT_PAIRS * (old->contender.last.wall_ns + new->contender.last.wall_ns);
  bool is_cheap = exact_ns < 20 * SECOND && 2 * exact_ns < tune_time_left(tuning);
  struct timing timing = {.fewest_pairs = is_final && is_cheap ? EXACT_PAIRS : 0};
  struct error error;
  trial.uses_cpu_time = benchmark_uses_cpu_time(&old->contender, &new->contender);
  // Before the first look, stopping would lose all the work.
  while (timing.verdict == TIMING_UNDECIDED &&
         (clock_read(CLOCK_MONOTONIC) < end_ns || timing.count < timing.fewest_pairs ||
          (timing.count < TIMING_FEWEST_PAIRS && (is_final || tune_time_left(tuning))))) {
    tune_show(tuning, NULL);
    if (!benchmark_time_pair(&tuning->benchmark, &old->contender, &new->contender, &timing,
                             &error)) {
      trial.result = RESULT_FAILED;
      trial.note = arena_string(tuning->arena, error.message);
      return trial;
    }
  }
  trial.result = timing.verdict == TIMING_FASTER       ? if_faster
                 : timing.verdict == TIMING_NOT_FASTER ? RESULT_NO_GAIN
                                                       : RESULT_UNDECIDED;
  trial.speedup = timing.speedup;
  trial.low = timing.low;
  trial.high = timing.high;
  trial.pairs = timing.count;
  return trial;
}

// ---- Trials, and the journal of them

static uint64_t key_of(struct tuning *tuning, candidate_set set) {
  uint64_t key = 0;
  FOR_EACH_MEMBER(member, tuning, set)
    key += member->key;
  return key;
}

static bool recall(struct tuning *tuning, candidate_set set, struct trial *trial) {
  enum { RESULT, OUTPUT, FLOAT_ERROR, SPEEDUP, LOW, HIGH, PAIRS, USES_CPU_TIME, NOTE, COLUMNS };
  struct value row[COLUMNS] = {0};
  SQL_VALUES(row, tuning->arena, &tuning->journal,
             "SELECT result, output, float_error, speedup, low, high, pairs, uses_cpu_time, note"
             " FROM trial WHERE old = ? AND new = ? AND result BETWEEN 0 AND ?",
             key_of(tuning, tuning->kept), key_of(tuning, set), RESULT_UNTRIED);
  *trial = (struct trial){(enum tune_result)row[RESULT].integer,
                          row[OUTPUT].integer,
                          row[FLOAT_ERROR].real,
                          row[SPEEDUP].real,
                          row[LOW].real,
                          row[HIGH].real,
                          (size_t)row[PAIRS].integer,
                          row[USES_CPU_TIME].integer,
                          value_as_text(row[NOTE])};
  return row[RESULT].type != VALUE_NULL;
}

struct variant *tune_kept_variant(struct tuning *tuning, struct error *error) {
  struct variant *best = &tuning->best;
  if (!tuning->kept)
    return &tuning->baseline;
  if (best->contender.tree.folder && best->set == tuning->kept)
    return best;
  // The trial that kept it was in an earlier run. The benchmark runs once to fill its caches.
  SCOPED(variant) built = {.set = tuning->kept};
  SCOPED(run_output) output = {0};
  if (!tune_build(tuning, &built, NULL, error) || !run_first(tuning, &built, &output, error))
    return NULL;
  variant_free(best);
  *best = built;
  built = (struct variant){0};
  return best;
}

static struct trial build_and_compare(struct tuning *tuning, struct variant *variant,
                                      const char *name, uint64_t end_ns) {
  struct error error;
  struct variant *kept = tune_kept_variant(tuning, &error);
  if (!kept || !tune_build(tuning, variant, NULL, &error))
    return (struct trial){clock_read(CLOCK_MONOTONIC) > tuning->deadline_ns ? RESULT_UNTRIED
                                                                            : RESULT_FAILED,
                          .note = arena_string(tuning->arena, error.message)};
  uint64_t key = map_mix(variant->programs.fingerprint, tuning->kept);
  const char *twin = map_pointer(&tuning->built_as, key);
  if (tuning->build.command && variant->programs.fingerprint == kept->programs.fingerprint)
    return (struct trial){RESULT_SAME_CODE, .speedup = 1, .low = 1, .high = 1,
                          .note = "the program is the same with it as without"};
  if (tuning->build.command && twin)
    return (struct trial){RESULT_SAME_CODE,
                          .note = TUNE_TEXT("the program is the same as with: %s", twin)};
  struct trial trial = tune_compare(tuning, kept, variant, end_ns, false);
  if (trial.result != RESULT_UNDECIDED)
    map_put(&tuning->built_as, key, (uintptr_t)name);
  return trial;
}

struct trial tune_try(struct tuning *tuning, struct variant *variant, const char *name,
                      uint64_t end_ns) {
  struct trial trial;
  if (recall(tuning, variant->set, &trial))
    return trial;
  if (!end_ns)
    return (struct trial){.result = RESULT_UNTRIED};
  tune_show(tuning, name);
  trial = build_and_compare(tuning, variant, name, end_ns);
  if (!scratch_signal() && trial.result != RESULT_UNDECIDED && trial.result != RESULT_UNTRIED)
    SQL_RUN(&tuning->journal, "INSERT INTO trial VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            key_of(tuning, tuning->kept), key_of(tuning, variant->set), (int64_t)trial.result,
            (int64_t)trial.output, trial.float_error, trial.speedup, trial.low, trial.high,
            trial.pairs, trial.uses_cpu_time, trial.note);
  return trial;
}
