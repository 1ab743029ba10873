#include "rerun/rerun.h"

#include "base/clock.h"
#include "base/text.h"
#include "base/workspace.h"
#include "rerun/cache.h"

bool rerun_identify(struct rerun *job, struct error *error) {
  if (job->activity || job->kind->identify(job, error))
    return true;
  job->activity = NULL;
  return false;
}

const char *rerun_path(struct rerun *job, const char *name) {
  return arena_format(&job->arena, "%s/%s", job->folder, name);
}

void rerun_remove_folder(struct rerun *job) {
  if (!job->folder)
    return;
  workspace_remove(job->folder);
  job->folder = NULL;
}

static bool make_folder(struct rerun *job, struct error *error) {
  if (!(job->folder = workspace_create(&job->arena, error)))
    return false;
  workspace_remove_on_signal(job->folder);
  if (job->kind->write_inputs(job, error))
    return true;
  rerun_remove_folder(job);
  return false;
}

// ---- Running the command

static unsigned time_limit(const struct rerun *job) {
  enum { LEAST = 120, FACTOR = 20, MOST = 3600 };
  uint64_t fitting = LEAST + (uint64_t)job->build_ns / SECOND * FACTOR;
  return job->options->seconds ? job->options->seconds : fitting < MOST ? (unsigned)fitting : MOST;
}

struct running {
  const struct rerun *job;
  const char *name; // of the command
  uint64_t start_ns;
};

static void show_progress(void *data) {
  const struct running *running = data;
  SCOPED(buffer) text = {0};
  buffer_format(&text, "%s: %llu s (%s took %s in the build)", running->job->activity,
                (unsigned long long)((clock_read(CLOCK_MONOTONIC) - running->start_ns) / SECOND),
                running->name, text_duration(running->job->build_ns).text);
  running->job->options->progress(buffer_string(&text));
}

int rerun_run_command(struct rerun *job, struct subprocess command, struct error *error) {
  struct running running = {job, command.name, clock_read(CLOCK_MONOTONIC)};
  command.folder = command.folder ? command.folder : job->folder;
  command.seconds = time_limit(job);
  command.tick = job->options->progress ? show_progress : NULL;
  command.data = &running;
  int status = subprocess_run(&command, error);
  if (job->options->progress)
    job->options->progress(NULL);
  if (status == SUBPROCESS_TIMED_OUT)
    error_set(error, "%s; --time-limit gives it more", arena_string(&job->arena, error->message));
  return status;
}

// ---- The verdict

static const char *compare_stage(struct arena *arena, const struct rerun_stage *stage,
                                 const char *cause) {
  size_t same = 0, shared = 0;
  MAP_FOR_EACH(built, &stage->built) {
    shared += map_get(&stage->again, built->key) != 0;
    same += map_get(&stage->again, built->key) == built->value;
  }
  size_t all = stage->built.count + stage->again.count - shared;
  if (same == all)
    return NULL;
  return arena_format(arena,
                      "%zu of %zu function%s came out of the %s differently than in the build%s%s",
                      all - same, all, text_plural((int64_t)all), stage->name, cause ? "; " : "",
                      cause ? cause : "");
}

static const char *find_doubt(struct arena *arena, const struct rerun_evidence *evidence) {
  if (evidence->stopped)
    return arena_format(arena, "the replay stopped: %s", evidence->stopped);
  if (evidence->build_was_cut_short)
    return "the compiler did not finish it in the build, so there is nothing to check it against";
  const char *doubt = evidence->difference;
  for (size_t i = 0; !doubt && i < COUNT_OF(evidence->stages); i++)
    doubt = compare_stage(arena, &evidence->stages[i], evidence->likely_cause);
  return doubt;
}

// Calls the kind's open() and sets job->doubt. Copies the result to `cached` (if not NULL) only if
// it is complete: the cause of an incomplete one, such as a full disk, may be gone next time.
static bool open_result(struct rerun *job, const char *result, const char *cached,
                        struct error *error) {
  struct rerun_evidence evidence = {0};
  bool opened = job->kind->open(job, result, &evidence, error);
  if (job->status)
    evidence.stopped = job->failure.message;
  if (job->status && !opened) // the command's failure explains more than open()'s error
    *error = job->failure;
  job->doubt = opened ? find_doubt(&job->arena, &evidence) : NULL;
  if (opened && cached && !evidence.stopped && !evidence.difference)
    cache_add(&job->arena, result, cached);
  for (size_t i = 0; i < COUNT_OF(evidence.stages); i++) {
    map_free(&evidence.stages[i].built);
    map_free(&evidence.stages[i].again);
  }
  return opened;
}

bool rerun_run(struct rerun *job, struct error *error) {
  if (!rerun_identify(job, error))
    return false;
  const char *cached = job->cache_key ? cache_path(&job->arena, job->cache_key) : NULL;
  if (cached && cache_use(cached) && open_result(job, cached, NULL, IGNORE_ERROR))
    return true;
  if (!job->folder && !make_folder(job, error))
    return false;
  job->status = rerun_run_command(job, job->kind->command(job), &job->failure);
  const char *result = NULL;
  bool done = job->kind->collect(job, &result, error) &&
              (!result || open_result(job, result, cached, error));
  if (job->cache_key)
    rerun_remove_folder(job);
  return done;
}

void rerun_free(struct rerun *job) {
  rerun_remove_folder(job);
  arena_free(&job->arena);
}
