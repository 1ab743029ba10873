#include "supervisor/supervisor.h"

#include "base/clock.h"
#include "base/text.h"
#include "base/workspace.h"
#include "ingest/leftovers.h"
#include "ingest/links.h"
#include "ingest/notices.h"
#include "store/trust.h"
#include "supervisor/child.h"
#include "supervisor/environment.h"
#include "supervisor/log_watch.h"
#include "supervisor/nesting.h"
#include "supervisor/status_line.h"
#include "wire/program.h"

#include <sys/wait.h>
#include <unistd.h>

#define POLL_NS (500 * MILLISECOND)

// How long compilers get to end after the command has: after Ctrl-C they are a moment behind it.
#define GRACE_NS (1000 * MILLISECOND)

struct session {
  const struct supervisor_options *options;
  struct arena *arena;
  struct child child;
  struct install install;
  const char *folder;
  struct environment environment; // its `variables` are NULL if nothing can be recorded
  struct log_ingest ingest;
  struct log_watch watch;
  struct run_record run;
};

static void note_filters(struct session *session) {
  const struct settings *settings = &session->options->settings;
  if (settings->remarks_filter[0] && strcmp(settings->remarks_filter, ".*") != 0)
    store_note_remark_filter(
        session->ingest.store,
        arena_format(session->arena, "--remarks-filter '%s'", settings->remarks_filter));
  if (settings->hotness_threshold)
    store_note_remark_filter(session->ingest.store,
                             arena_format(session->arena, "--remarks-hotness-threshold %llu",
                                          (unsigned long long)settings->hotness_threshold));
}

static bool prepare(struct session *session, struct error *error) {
  const struct supervisor_options *options = session->options;
  if (!install_find(session->arena, &session->install, error) ||
      !(session->folder = workspace_create(session->arena, error)) ||
      !notices_create(session->folder, error))
    return false;
  struct settings settings = options->settings;
  settings.skips_probes = !options->keep_probes;
  const char *outer_folder = nesting_find_outer();
  if (outer_folder)
    nesting_add_outer_settings(outer_folder, &settings);
  struct store_options where = options->store;
  where.scratch_folder = session->folder;
  where.unwanted = ~options->settings.collect;
  session->ingest =
      (struct log_ingest){.store = store_open(&where, error), .keep_probes = options->keep_probes};
  session->watch = (struct log_watch){
      .folder = session->folder, .ingest = &session->ingest, .outer_folder = outer_folder};
  if (!session->ingest.store)
    return false;
  session->ingest.remarks.sources.skip_text = options->skip_sources;
  session->ingest.removes_traces = !outer_folder;
  note_filters(session);
  VECTOR_FOR_EACH(flag, &options->flags)
    store_note_option(session->ingest.store, flag->name, flag->value);
  store_commit(session->ingest.store);
  if (!settings_save(session->folder, &settings))
    return error_from_errno(error, "%s", session->folder);
  if (!environment_make(&session->environment, session->arena, session->folder, &session->install,
                        error))
    return false;
  if (program_is_hurt_by_preload(options->command, session->folder))
    session->environment.variables = environ;
  return true;
}

static void follow_build(struct session *session, struct status_line *line) {
  for (enum child_event event = CHILD_TIMEOUT; event != CHILD_ENDED;) {
    if (event != CHILD_TIMEOUT)
      status_line_hide(line);
    if (event == CHILD_SUSPEND)
      child_suspend_self(&session->child);
    if (session->environment.variables)
      log_watch_poll(&session->watch, false);
    if (line->enabled)
      status_line_show(line, log_watch_status(&session->watch));
    event = child_wait(&session->child, POLL_NS);
  }
}

static void collect_last_logs(struct session *session) {
  log_watch_poll(&session->watch, false);
  for (uint64_t waited = 0; session->watch.live_logs && waited < GRACE_NS;
       waited += GRACE_NS / 50) {
    usleep(GRACE_NS / 50 / 1000);
    log_watch_poll(&session->watch, false);
  }
  log_watch_poll(&session->watch, true);
  log_ingest_finish(&session->ingest);
}

static void describe_run(struct session *session) {
  const char *const *command = (const char *const *)session->options->command;
  int status = session->child.status;
  session->run.command = ARENA_TEXT(session->arena, text_append_command, command, SIZE_MAX);
  session->run.directory = session->options->directory;
  session->run.cpu_ns = (int64_t)session->child.cpu_ns;
  session->run.exit_status = WIFEXITED(status) ? WEXITSTATUS(status) : UNKNOWN;
  session->run.signal = WIFSIGNALED(status) ? WTERMSIG(status) : UNKNOWN;
}

static enum supervisor_outcome save(struct session *session, struct supervisor_result *result) {
  struct store *store = session->ingest.store;
  struct store_outcome outcome = {0};
  describe_run(session);
  store_note_outputs(store);
  links_ingest(store, session->folder, session->watch.outer_folder, session->options->keep_probes);
  trust_note_run(store, session->run.start_ns);
  if (session->ingest.modules)
    trust_note_command((struct recorded_command){session->run.start_ns, session->run.command,
                                                 session->run.directory});
  // Some notices depend on what is joined. But without modules, they decide whether to join.
  if (session->ingest.modules)
    store_join_earlier(store, &session->run);
  session->run.probes = session->ingest.probes + notices_ingest(store, session->folder);
  store_join_earlier(store, &session->run);
  if (session->watch.outer_folder)
    notices_forward(session->folder, session->watch.outer_folder);
  leftovers_note(store);
  bool finished = store_finish(store, &session->run, &outcome, &result->error);
  VECTOR_FOR_EACH(warning, outcome.warnings)
    VECTOR_PUSH(&result->warnings, arena_string(session->arena, *warning));
  result->modules = outcome.modules;
  result->replaced_modules = outcome.replaced_modules;
  result->is_another_build = outcome.is_another_build;
  result->probes = session->run.probes;
  if (!finished)
    return SUPERVISOR_FAILED;
  // A recording with only warnings is written, unless it would replace an existing recording.
  if (!outcome.modules && !store_is_update(store) &&
      (!result->warnings.count || !store_is_first(store)))
    return SUPERVISOR_NOTHING;
  if (store_publish(store, &result->error))
    return SUPERVISOR_RECORDED;
  if (!outcome.modules)
    return SUPERVISOR_FAILED;
  result->path = arena_string(session->arena, outcome.scratch_path);
  return SUPERVISOR_RESCUED;
}

void supervisor_run(struct arena *arena, const struct supervisor_options *options,
                    struct supervisor_result *result) {
  struct session session = {.options = options, .arena = arena};
  struct status_line line = {0};
  *result = (struct supervisor_result){.outcome = SUPERVISOR_FAILED, .path = options->store.path};
  child_prepare(&session.child);
  bool recording = prepare(&session, &result->error);
  if (recording && options->status_line) {
    status_line_enable(&line);
    status_line_show(&line, log_watch_status(&session.watch));
  }

  session.run.start_ns = (int64_t)clock_read(CLOCK_REALTIME);
  uint64_t start_ns = clock_read(CLOCK_MONOTONIC);
  bool started = child_start(&session.child, options->command,
                             recording ? session.environment.variables : environ, &result->error);
  if (started)
    follow_build(&session, &line);
  session.run.wall_ns = (int64_t)(clock_read(CLOCK_MONOTONIC) - start_ns);
  result->status = session.child.status;
  child_finish(&session.child);
  status_line_hide(&line);

  if (!started) {
    result->outcome = SUPERVISOR_NOT_RUN;
  } else if (recording) {
    collect_last_logs(&session);
    result->outcome = save(&session, result);
  }
  log_watch_free(&session.watch);
  log_ingest_free(&session.ingest);
  environment_remove(&session.environment);
  store_close(session.ingest.store);
  if (session.folder && result->outcome != SUPERVISOR_RESCUED)
    workspace_remove(session.folder);
}
