// The job type, with a kind that has nothing to do with the worker or with stored IR: the real
// compiler, on a copy of a source in the scratch folder.
#include "base/file.h"
#include "base/text.h"
#include "base/workspace.h"
#include "rerun/rerun.h"
#include "testing.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define TWICE "int twice(int x) { return 2 * x; }\n"
#define SOURCE TWICE "int next(int x) { return x + 1; }\n"
#define COMPILE "cc -O1 -S a.c"

static struct arena arena;
static const char *home; // holds the cache and the scratch folders
static const struct replay_options no_options;

struct compile {
  struct rerun job;
  const char *source, *script;
  const char *words[4];
  int runs;
};

// A function's assembly goes from its label to its ".size" directive.
static bool read_digests(const char *path, struct map *digests, struct error *error) {
  struct buffer text = {0};
  bool read = file_read(path, 1 << 20, &text, error);
  for (const char *at = buffer_string(&text); (at = strstr(at, "\t.type\t")); at++) {
    const char *name = at + strlen("\t.type\t"), *end = strstr(at, "\t.size\t");
    map_put(digests, map_hash(name, strcspn(name, ","), 0),
            map_hash(at, (size_t)(end - at), 0) | 1);
  }
  buffer_free(&text);
  return read && (digests->count || error_set(error, "%s has no functions", path));
}

static bool identify(struct rerun *job, struct error *error) {
  const struct compile *compile = (struct compile *)job;
  (void)error;
  job->name = "a.c";
  job->activity = "compiling a.c";
  job->cache_key = map_hash_string(compile->source, map_hash_string(compile->script, 0));
  return true;
}

static bool write_inputs(struct rerun *job, struct error *error) {
  return file_write(rerun_path(job, "a.c"), slice_of(((struct compile *)job)->source), 0600, error);
}

static struct subprocess command(struct rerun *job) {
  static const char *const error_prefixes[] = {"a.c:1:2: error: ", NULL};
  struct compile *compile = (struct compile *)job;
  compile->runs++;
  compile->words[0] = "sh";
  compile->words[1] = "-c";
  compile->words[2] = compile->script;
  return (struct subprocess){"the compiler", compile->words, .error_prefixes = error_prefixes};
}

static bool collect(struct rerun *job, const char **result, struct error *error) {
  *result = rerun_path(job, "a.s");
  return file_is_regular(*result) || error_set(error, "%s", job->failure.message);
}

static bool open_result(struct rerun *job, const char *result, struct rerun_evidence *evidence,
                        struct error *error) {
  struct rerun_stage *stage = &evidence->stages[0];
  stage->name = "compiler";
  evidence->likely_cause = "its source was edited";
  return read_digests(arena_format(&job->arena, "%s/a.s", home), &stage->built, error) &&
         read_digests(result, &stage->again, error);
}

static struct compile compile_of(const char *source, const char *script,
                                 const struct replay_options *options) {
  static const struct rerun_kind kind = {identify, write_inputs, command, collect, open_result};
  return (struct compile){{.kind = &kind, options}, source, script, .runs = 0};
}

// Runs a job, and returns its doubt or "exact", after "cached: " if the command did not run.
static const char *verdict_on(const char *source, const char *script,
                              const struct replay_options *options) {
  struct compile compile = compile_of(source, script, options);
  struct error error;
  bool ran = rerun_run(&compile.job, &error);
  const char *verdict = arena_format(&arena, "%s%s",
                                     !ran           ? "error: "
                                     : compile.runs ? ""
                                                    : "cached: ",
                                     !ran                ? error.message
                                     : compile.job.doubt ? compile.job.doubt
                                                         : "exact");
  rerun_free(&compile.job);
  return verdict;
}

// The paths in a folder of `home`. There must be `count` of them; returns the first.
static const char *expect_files(const char *folder, const char *suffix, size_t count) {
  string_list paths = {0};
  file_list(&arena, arena_format(&arena, "%s/%s", home, folder), suffix, &paths,
            &(struct error){0});
  const char *first = paths.count ? paths.items[0] : NULL;
  assert_int_equal(paths.count, count);
  VECTOR_FREE(&paths);
  return first;
}

// Makes `home`, and runs the build there that the jobs are compared with.
static int set_up(__attribute__((unused)) void **state) {
  struct error error;
  home = workspace_create_under(&arena, "/tmp", &error);
  setenv("XDG_CACHE_HOME", home, true);
  setenv("TMPDIR", arena_format(&arena, "%s/scratch", home), true);
  setenv("LC_ALL", "C", true);
  struct subprocess build = {"sh",
                             (const char *const[]){"sh", "-c", "mkdir scratch; " COMPILE, NULL},
                             .folder = home, .seconds = 60};
  return !file_write(arena_format(&arena, "%s/a.c", home), slice_of(SOURCE), 0600, &error) ||
         subprocess_run(&build, &error) != 0;
}

static int tear_down(__attribute__((unused)) void **state) {
  workspace_remove(home);
  arena_free(&arena);
  return 0;
}

TEST(the_verdict_counts_functions_that_differ) {
  assert_string_equal(verdict_on(SOURCE, COMPILE, &no_options), "exact");
  assert_string_equal(verdict_on(TWICE "int next(int x) { return x + 2; }\n", COMPILE, &no_options),
                      "1 of 2 functions came out of the compiler differently than in the build; "
                      "its source was edited");
  assert_non_null(text_after(verdict_on(TWICE, COMPILE, &no_options), "1 of 2 functions"));
  assert_non_null(text_after(verdict_on(SOURCE "void more(void) {}\n", COMPILE, &no_options),
                             "1 of 3 functions"));
  const char *temporary = getenv("TMPDIR");
  assert_true(temporary && rmdir(temporary) == 0); // so no scratch folder was left
}

TEST(a_result_is_cached_until_it_is_damaged) {
  assert_string_equal(verdict_on(SOURCE, COMPILE, &no_options), "exact");
  assert_string_equal(verdict_on(SOURCE, COMPILE, &no_options), "cached: exact");
  assert_true(file_write(expect_files("optscope", ".replay", 1), slice_of("damaged"), 0600,
                         &(struct error){0}));
  assert_string_equal(verdict_on(SOURCE, COMPILE, &no_options), "exact");
  assert_string_equal(verdict_on(SOURCE, COMPILE, &no_options), "cached: exact");
  assert_non_null(text_after(verdict_on(TWICE, COMPILE, &no_options), "1 of 2"));
  assert_non_null(text_after(verdict_on(TWICE, COMPILE, &no_options), "cached: 1 of 2"));
}

TEST(a_failure_is_explained_and_not_cached) {
  const char *verdict = verdict_on("#error no good\n", COMPILE, &no_options);
  assert_true(text_after(verdict, "error: ") && text_ends_with(verdict, "no good"));
  assert_string_equal(verdict_on(SOURCE, COMPILE "; exit 3", &no_options),
                      "the replay stopped: the compiler ended with exit code 3");
  assert_string_equal(verdict_on(SOURCE, COMPILE "; kill -ABRT $$", &no_options),
                      "the replay stopped: the compiler crashed (Aborted)");
  expect_files("optscope", ".replay", 0);
}

// A compile that never ends: cc1, a child of the driver, waits to read a header from this FIFO.
static const char *make_endless_source(const char **fifo) {
  *fifo = arena_format(&arena, "%s/endless.h", home);
  assert_int_equal(mkfifo(*fifo, 0600), 0);
  return arena_format(&arena, "#include \"%s\"\n", *fifo);
}

// Blocks until the FIFO has no reader. If the compiler were left alive, the alarm would end the
// test.
static void wait_for_compiler_to_die(int fifo) {
  alarm(60);
  struct pollfd end = {.fd = fifo};
  assert_int_equal(poll(&end, 1, -1), 1);
  assert_true(end.revents & POLLERR);
  alarm(0);
  close(fifo);
}

static const char *progress_text;

static void note_progress(const char *text) {
  progress_text = text ? arena_string(&arena, text) : progress_text;
}

TEST(the_time_limit_ends_the_compiler_and_its_children) {
  const char *fifo, *source = make_endless_source(&fifo);
  // While this process reads too, opening for writing does not block.
  int reader = open(fifo, O_RDONLY | O_NONBLOCK), writer = open(fifo, O_WRONLY);
  close(reader);
  const char *verdict = verdict_on(source, COMPILE, &(struct replay_options){2, note_progress});
  assert_string_equal(verdict,
                      "error: the compiler did not finish in 2 s; --time-limit gives it more");
  assert_non_null(text_after(progress_text, "compiling a.c: "));
  wait_for_compiler_to_die(writer);
  expect_files("optscope", ".replay", 0);
}

TEST(the_compiler_does_not_outlive_a_killed_optscope) {
  const char *fifo, *source = make_endless_source(&fifo);
  pid_t optscope = fork();
  if (optscope == 0)
    _exit(!verdict_on(source, COMPILE, &no_options));
  int writer = open(fifo, O_WRONLY); // returns once the compiler reads
  kill(optscope, SIGKILL);
  waitpid(optscope, NULL, 0);
  wait_for_compiler_to_die(writer);
}

TEST(memory_is_limited_and_no_core_is_written) {
  long long kilobytes = sysconf(_SC_PHYS_PAGES) * (sysconf(_SC_PAGESIZE) / 1024);
  const char *script = arena_format(
      &arena, "[ $(ulimit -d) -lt %lld ] && [ $(ulimit -Hc) = 0 ] && " COMPILE, kilobytes);
  assert_string_equal(verdict_on(SOURCE, script, &no_options), "exact");
}

#define WITH_BUILD(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void) {
  const struct CMUnitTest tests[] = {
      WITH_BUILD(the_verdict_counts_functions_that_differ),
      WITH_BUILD(a_result_is_cached_until_it_is_damaged),
      WITH_BUILD(a_failure_is_explained_and_not_cached),
      WITH_BUILD(the_time_limit_ends_the_compiler_and_its_children),
      WITH_BUILD(the_compiler_does_not_outlive_a_killed_optscope),
      WITH_BUILD(memory_is_limited_and_no_core_is_written),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
