// Finds the build command, and builds, records, profiles and times the unchanged program.
//
// The user's recording gives only the command. It may be out of date, of a part of the build, or
// without lines, so the build is recorded afresh in the scratch.
#include "ask/tune.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "rerun/build_setup.h"
#include "store/reader.h"

#include <sys/wait.h>
#include <unistd.h>

enum { CALIBRATION_RUNS = 3 };

// ---- The build command

static bool read_recorded_build(struct tuning *tuning, struct database *recording) {
  struct error *error = tuning->request->error;
  if (!build_is_script(recording) && !build_from_recording(&tuning->build, recording, error))
    return false;
  // The recording may have been copied along with a project, which the benchmark then runs.
  if (strcmp(tuning->build.folder, tuning->root) != 0 && !request_text(tuning->request, "input"))
    return error_set(
        error, "%s was recorded in %s; run tune there, name the recording with -i, or " GIVE_BUILD,
        recording->name, tuning->build.folder);
  return true;
}

bool tune_find_build(struct tuning *tuning) {
  struct request *request = tuning->request;
  const char *path = request_text_or(request, "input", DEFAULT_RECORDING);
  tuning->build.folder = tuning->root;
  tuning->build.command = request_text(request, "with");
  if (tuning->build.command || (!request_text(request, "input") && access(path, F_OK) != 0))
    return true;
  struct database recording;
  if (!store_read(&recording, path, request->error))
    return false;
  bool found = read_recorded_build(tuning, &recording);
  database_close(&recording);
  return found;
}

// ---- The scratch

static bool make_scratch(struct tuning *tuning) {
  SCOPED_LIST(string_list) folders = {0};
  build_list_folders(&tuning->build, &folders);
  for (const char *const *word = tuning->benchmark.words + 1; *word; word++)
    build_add_place(&tuning->build, tuning->root, *word, &folders);
  VECTOR_PUSH(&folders, tuning->root);
  VECTOR_PUSH(&folders, tuning->profile_path);
  struct error *error = tuning->request->error;
  return scratch_create(&tuning->scratch, &folders, error) &&
         benchmark_keep_input(&tuning->benchmark, &tuning->scratch, error) &&
         scratch_tree_create(&tuning->scratch, NULL, &tuning->baseline.contender.tree, error);
}

// ---- Running the benchmark

static const char *standard_error_of(const struct run_output *output) {
  return output->parts.count > 1 ? output->parts.items[1].text ?: "" : "";
}

static bool run_baseline(struct tuning *tuning, const char *const *prefix,
                         struct run_output *output) {
  struct contender *baseline = &tuning->baseline.contender;
  struct error *error = tuning->request->error;
  tuning->benchmark.limit_ns = tune_time_left(tuning);
  if (benchmark_run(&tuning->benchmark, baseline, prefix, output, error))
    return true;
  return baseline->last.timed_out &&
         error_set(error, "the budget ran out while the unchanged benchmark ran; raise --budget, "
                          "or use a benchmark that takes about a second");
}

// A benchmark may well end with an exit code of its own, but not with only an error message.
static bool check_status(struct tuning *tuning, const struct run_output *output) {
  struct error *error = tuning->request->error;
  const char *errors = standard_error_of(output);
  bool has_results =
      output->parts.count > 2 || !output->parts.items[0].text || output->parts.items[0].text[0];
  if (!output->status || (WIFEXITED(output->status) && (has_results || !errors[0])))
    return true;
  if (WIFSIGNALED(output->status))
    error_set(error, "the benchmark crashes without any change (%s)",
              strsignal(WTERMSIG(output->status)));
  else
    error_set(error, "the benchmark fails without any change, with exit code %d",
              WEXITSTATUS(output->status));
  scratch_quote_end(errors, error);
  return false;
}

static bool calibrate(struct tuning *tuning) {
  struct contender *baseline = &tuning->baseline.contender;
  unsigned serial_runs = 0;
  uint64_t longest_ns = 0;
  for (int run = 0; run < CALIBRATION_RUNS; run++) {
    SCOPED(run_output) output = {0};
    tune_show(tuning, "running the unchanged benchmark");
    uint64_t start_ns = clock_read(CLOCK_MONOTONIC);
    if (!run_baseline(tuning, NULL, &output) || !check_status(tuning, &output))
      return false;
    tuning->run_ns = clock_read(CLOCK_MONOTONIC) - start_ns;
    longest_ns = MAX(longest_ns, tuning->run_ns);
    serial_runs += baseline->is_serial;
    expected_output_learn(&tuning->expected, &output);
  }
  baseline->is_serial = 2 * serial_runs > CALIBRATION_RUNS;
  tuning->benchmark.limit_ns = 5 * longest_ns + 2 * SECOND;
  tuning->coverage = expected_output_coverage(&tuning->expected, tuning->arena);
  if (baseline->last.wall_ns < 30 * MILLISECOND)
    row_notes_warn(&tuning->request->notes,
                   "the benchmark takes only %s, much of which is starting a process; give it "
                   "about a second of work",
                   text_duration((int64_t)baseline->last.wall_ns).text);
  if (tuning->expected.first.status)
    row_notes_warn(&tuning->request->notes, "the benchmark ends with exit code %d, even unchanged",
                   WEXITSTATUS(tuning->expected.first.status));
  return true;
}

// ---- Recording and profiling

static bool record(struct tuning *tuning, const char *self) {
  struct contender *baseline = &tuning->baseline.contender;
  struct build *build = &tuning->build;
  struct error *error = tuning->request->error;
  const char *prefix[] = {self,     "record",     "--quiet", "-o", tuning->recording_path,
                          "--root", tuning->root, "--",      NULL};
  struct build_flags none = {0};
  SCOPED(run_output) output = {0};
  build_add_variables(build, &none, &baseline->variables);
  tune_show(tuning, build->command ? "building the unchanged program" : "recording the benchmark");
  uint64_t start_ns = clock_read(CLOCK_MONOTONIC);
  struct build_step step = {&baseline->tree, &none, &baseline->variables, prefix,
                            tune_time_left(tuning)};
  if (!(build->command
            ? build_outdate(build, &baseline->tree, error) && build_run(build, &step, error)
            : run_baseline(tuning, prefix, &output) && check_status(tuning, &output)))
    return build->command && !tune_time_left(tuning) &&
           error_set(error,
                     "the budget ran out while the unchanged program was built; raise --budget");
  tuning->build_ns = build->command ? clock_read(CLOCK_MONOTONIC) - start_ns : 0;
  if (file_is_regular(tuning->recording_path))
    return true;
  return build->command
             ? error_set(
                   error,
                   "`%s` compiled nothing with LLVM, though its sources were touched. Does it "
                   "use gcc, or a cache? Else put the command that cleans before it, with --with",
                   build->command)
             : error_set(error,
                         "there is no recorded build, and the benchmark is no Julia or "
                         "Numba script; run `optscope record -- BUILD` first, or " GIVE_BUILD);
}

// Without samples, the flags of the whole build can still be tried.
static bool profile(struct tuning *tuning, const char *self) {
  enum { WANTED_SAMPLES = 2000, USUAL_RATE = 997, HIGHEST_RATE = 9973 };
  uint64_t rate = WANTED_SAMPLES * SECOND / MAX(tuning->baseline.contender.last.cpu_ns, 1) | 1;
  const char *prefix[] = {self,
                          "profile",
                          "--quiet",
                          "-o",
                          tuning->recording_path,
                          "--rate",
                          TUNE_TEXT("%d", (int)MIN(MAX(rate, USUAL_RATE), HIGHEST_RATE)),
                          "--",
                          NULL};
  struct contender saved = tuning->baseline.contender;
  uint64_t limit_ns = tuning->benchmark.limit_ns;
  SCOPED(run_output) output = {0};
  tune_show(tuning, "profiling the benchmark");
  if (!run_baseline(tuning, prefix, &output))
    return false;
  tuning->baseline.contender = saved;
  tuning->benchmark.limit_ns = limit_ns;
  const char *complaint = strstr(standard_error_of(&output), "optscope: ");
  if (complaint)
    row_notes_warn(&tuning->request->notes, "without samples, no loop can be tuned: %.*s",
                   (int)(strcspn(complaint, "\n") - strlen("optscope: ")),
                   complaint + strlen("optscope: "));
  return true;
}

bool tune_sources_are_unchanged(struct tuning *tuning) {
  return build_stamp_sources(&tuning->recording) == tuning->sources_stamp ||
         error_set(tuning->request->error,
                   "a source file changed while tune ran, so its timings are void; run it again");
}

// If the benchmark ran an installed copy of the program, every trial would time that same copy.
static bool check_reach(struct tuning *tuning) {
  enum { ENOUGH_SAMPLES = 50 };
  int64_t all = 0, built = 0, named = 0;
  SQL_FOR_EACH(row, &tuning->recording,
               "SELECT path, total(count), in_build FROM sample"
               " JOIN sampled_file ON sampled_file.id = file_id GROUP BY file_id") {
    const char *path = path_resolve(tuning->arena, tuning->root, column_text(row, 0));
    const char *stored = scratch_locate(&tuning->baseline.contender.tree, tuning->arena, path);
    all += column_integer(row, 1);
    built += stored != path && file_is_regular(stored) ? column_integer(row, 1) : 0;
    named += column_integer(row, 2);
  }
  if (built >= ENOUGH_SAMPLES && !named)
    row_notes_warn(&tuning->request->notes,
                   "the build strips the program, so its hot loops are unknown");
  return built || named || all < ENOUGH_SAMPLES ||
         error_set(tuning->request->error,
                   "the benchmark spends no time in anything that `%s` builds. Does it run another "
                   "copy of the program?",
                   tuning->build.command);
}

static bool read_recording(struct tuning *tuning) {
  struct database *recording = &tuning->recording;
  struct error *error = tuning->request->error;
  struct build *build = &tuning->build;
  if (!store_read(recording, tuning->recording_path, error))
    return false;
  tuning->sources_stamp = build_stamp_sources(&tuning->recording);
  bool is_jit = SQL_RUN(recording, "SELECT min(phase IS 'jit') FROM module");
  if (!build->command)
    return is_jit || error_set(error, "the benchmark itself compiles the program, which would be "
                                      "timed too; " GIVE_BUILD);
  if (!check_reach(tuning))
    return false;
  SQL_FOR_EACH(row, recording, "SELECT directory, subject FROM process WHERE host = 'clang'")
    map_add(
        &tuning->compiled,
        map_hash_string(path_resolve(tuning->arena, column_text(row, 0), column_text(row, 1)), 0));
  build->cargo_profile = build_find_cargo_profile(recording, tuning->arena);
  tuning->build_files =
      build_files_find(build, &tuning->baseline.contender.tree, recording, tuning->arena);
  tuning->baseline.programs = build_programs(&tuning->baseline.contender.tree);
  return database_check(recording, error);
}

bool tune_measure_baseline(struct tuning *tuning) {
  SCOPED_MEMORY char *self = realpath("/proc/self/exe", NULL);
  if (!self)
    return error_from_errno(tuning->request->error, "/proc/self/exe");
  if (!make_scratch(tuning))
    return false;
  tuning->recording_path = TUNE_TEXT("%s/baseline.db", tuning->scratch.folder);
  if (!record(tuning, self))
    return false;
  // A JIT would find its code in the cache that the recorded run has left, and so not name it.
  if (!tuning->build.command) {
    struct scratch_tree *tree = &tuning->baseline.contender.tree;
    scratch_tree_remove(tree);
    if (!scratch_tree_create(&tuning->scratch, NULL, tree, tuning->request->error))
      return false;
  }
  if (!(tuning->build.command ? calibrate(tuning) && profile(tuning, self)
                              : profile(tuning, self) && calibrate(tuning)) ||
      !read_recording(tuning))
    return false;
  const char *run = TUNE_TEXT("the benchmark takes %s",
                              text_duration((int64_t)tuning->baseline.contender.last.wall_ns).text);
  tune_log(tuning, tuning->build.command
                       ? TUNE_TEXT("the build takes %s, and %s",
                                   text_duration((int64_t)tuning->build_ns).text, run)
                       : run);
  return true;
}
