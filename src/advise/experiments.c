#include "advise/experiments.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"

#define REPORT "report"

enum { REPORT_MAX_BYTES = 256 << 20 };

void experiments_free(struct experiments *experiments) {
  replay_free(&experiments->replay);
  replay_free(&experiments->compiled);
  *experiments = (struct experiments){experiments->database, experiments->options,
                                      experiments->uses_whole_modules, experiments->deadline_ns,
                                      .flags_reach_all_files = experiments->flags_reach_all_files};
}

bool experiments_are_late(const struct experiments *experiments) {
  return experiments->deadline_ns && clock_read(CLOCK_MONOTONIC) > experiments->deadline_ns;
}

static void load_module(struct experiments *experiments, const struct stored_module *module) {
  struct database *database = experiments->database;
  experiments_free(experiments);
  experiments->optimizer_ns =
      SQL_RUN(database, "SELECT optimizer_ns FROM module WHERE id = ?", module->id);
  experiments->compiled = recompile_of(database, module->id, experiments->options);
  experiments->compiled.settings.collect = COLLECT_DEFAULT;
  if (rerun_identify(&experiments->compiled.job, &experiments->compiler_refusal))
    experiments->compiler_refusal.message[0] = '\0';
  experiments->replay = replay_of(database, module->id, experiments->options);
  if (rerun_identify(&experiments->replay.job, &experiments->refusal)) {
    experiments->has_worker = !replay_uses_compiler(&experiments->replay);
    experiments->refusal.message[0] = '\0';
  } else if (!experiments->replay.is_portable &&
             !SQL_RUN(database, "SELECT 1 FROM input WHERE module_id = ? AND bitcode NOT NULL",
                      module->id)) {
    error_set(&experiments->refusal, "the recording has no bitcode; `record` stores it, unless "
                                     "--collect leaves out `inputs`");
  }
  if (strcmp(module->phase, "jit") == 0) // no worker could ever run, so that is not the news
    experiments->refusal = experiments->compiler_refusal;
}

bool experiments_use_module(struct experiments *experiments, const struct stored_module *module) {
  if (!experiments->replay.recording || experiments->replay.module != module->id)
    load_module(experiments, module);
  return experiments->has_worker || !experiments->compiler_refusal.message[0];
}

const char *experiments_place(struct arena *arena, struct spot place) {
  return arena_format(arena, "%u %u %s", place.line, place.column, path_basename(place.file->path));
}

const char *experiments_activity(struct arena *arena, const struct verdict *verdict) {
  return arena_format(arena, "experiment %zu on %s:%u", verdict->experiments.count + 1,
                      path_basename(verdict->place.file->path), verdict->place.line);
}

// ---- Reading a report

static char *take_field(char **line) {
  char *field = *line;
  *line += strcspn(field, "\t");
  if (**line)
    *(*line)++ = '\0';
  return field;
}

static unsigned take_number(char **line) {
  return (unsigned)strtoul(take_field(line), NULL, 10);
}

static uint64_t take_bit(char **line) {
  unsigned number = take_number(line);
  return number < 64 ? UINT64_C(1) << number : 0;
}

static bool is_success(enum outcome outcome) {
  return outcome == OUTCOME_VECTORIZED || outcome == OUTCOME_INLINED;
}

static void count(struct tally *tally, enum outcome outcome) {
  tally->missed += outcome_is_miss(outcome);
  tally->won += is_success(outcome);
  tally->removed += outcome == OUTCOME_REPLACED;
}

void report_add(struct report *report, const struct verdict *verdict,
                const struct reported_remark *remark) {
  const char *pass = outcome_is_of_call(verdict->site->outcome) ? "inline" : NULL;
  const char *name = remark->name;
  enum outcome outcome = outcome_of(remark->type, pass, name);
  report->idioms += remark->type == REMARK_PASSED && text_after(name, "ProcessLoop");
  if (remark->in_root && outcome == OUTCOME_VECTORIZED)
    map_put(&report->loops, remark->where, (uintptr_t)remark->message);
  else if (outcome && !map_get(&report->loops, remark->where))
    map_put(&report->loops, remark->where, (uintptr_t)"");
  if (outcome_is_miss(outcome) ||
      (outcome_is_explained_by(remark->type, pass, name) && !catalogue_find("loop-idiom", name))) {
    if (!report->pending.count)
      report->first_pending_message = remark->message;
    VECTOR_PUSH(&report->pending, name);
  }
  if (!outcome)
    return;
  if (remark->is_here) {
    count(&report->anywhere, outcome);
    count(&report->in_root, remark->in_root ? outcome : OUTCOME_NONE);
  }
  if (remark->is_here && remark->in_root && outcome_is_miss(outcome)) {
    report->missed_message = report->first_pending_message;
    VECTOR_APPEND(&report->reasons, &report->pending);
  }
  if (is_success(outcome) && remark->is_here && (remark->in_root || !report->in_root.won)) {
    report->won_message = remark->message;
    report->won_symbol = remark->symbol;
  }
  report->pending.count = 0;
}

static void read_remark(struct report *report, const struct verdict *verdict, char *line) {
  struct reported_remark remark = {0};
  remark.in_root = take_number(&line);
  remark.is_here = take_number(&line);
  const char *kind = take_field(&line);
  remark.type = strcmp(kind, "passed") == 0   ? REMARK_PASSED
                : strcmp(kind, "missed") == 0 ? REMARK_MISSED
                                              : REMARK_ANALYSIS;
  remark.name = take_field(&line);
  remark.where = strtoull(take_field(&line), NULL, 10);
  remark.message = line;
  report_add(report, verdict, &remark);
}

static void read_line(struct report *report, struct verdict *verdict, char *line) {
  struct arena *arena = &verdict->arena;
  const char *kind = take_field(&line);
  if (strcmp(kind, "remark") == 0) {
    read_remark(report, verdict, line);
  } else if (strcmp(kind, "idle") == 0) {
    report->idle |= take_bit(&line);
  } else if (strcmp(kind, "owner") == 0) {
    report->owner_line = take_number(&line);
    report->argument_count = take_number(&line);
    report->owner = line;
  } else if (strcmp(kind, "pointer") == 0) {
    struct pointer_argument pointer;
    pointer.index = take_number(&line);
    pointer.position = take_number(&line);
    pointer.line = take_number(&line);
    pointer.column = take_number(&line);
    pointer.name = line;
    VECTOR_PUSH(&report->pointers, pointer);
  } else if (strcmp(kind, "overlap") == 0) {
    report->overlapping |= take_bit(&line);
    unsigned number = take_number(&line);
    report->overlap_place = arena_format(arena, "%s:%u", line, number);
  }
}

static void read_report(struct experiments *experiments, struct verdict *verdict,
                        struct report *report) {
  struct arena *arena = &verdict->arena;
  SCOPED(buffer) text = {0};
  struct error error;
  if (!file_read(rerun_path(&experiments->replay.job, REPORT), REPORT_MAX_BYTES, &text, &error))
    report->failure = arena_string(arena, error.message);
  char *rest = arena_string(arena, buffer_string(&text));
  while (rest && !report->failure && !(report->won_ir = text_after(rest, "ir\n")))
    read_line(report, verdict, strsep(&rest, "\n"));
}

// ---- Running

void experiments_run(struct experiments *experiments, struct verdict *verdict,
                     const string_list *words, struct report *report) {
  struct arena *arena = &verdict->arena;
  const struct note *site = verdict->site;
  SCOPED_LIST(string_list) command = {0};
  VECTOR_PUSH(&command, "report=" REPORT);
  VECTOR_PUSH(&command, arena_format(arena, "root=%s", verdict->function->symbol));
  VECTOR_PUSH(&command, arena_format(arena, "at=%s", experiments_place(arena, verdict->place)));
  if (outcome_is_of_call(site->outcome))
    VECTOR_PUSH(&command, arena_format(arena, "callee=%s", site->callee ? site->callee : "?"));
  VECTOR_APPEND(&command, words);
  struct rerun *job = &experiments->replay.job;
  job->activity = experiments_activity(&job->arena, verdict);
  experiments->replay.experiment = &command;
  struct error error;
  *report = (struct report){0};
  if (!rerun_run(job, &error))
    report->failure = arena_string(arena, error.message);
  else if (job->status)
    report->failure = arena_string(arena, job->failure.message);
  else
    read_report(experiments, verdict, report);
  experiments->replay.experiment = NULL;
}

void report_free(struct report *report) {
  VECTOR_FREE(&report->reasons);
  VECTOR_FREE(&report->pending);
  map_free(&report->loops);
  VECTOR_FREE(&report->pointers);
}
