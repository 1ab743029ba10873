#include "front/export/repro.h"

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "front/export/hidden_values.h"
#include "front/export/markdown.h"
#include "front/export/repro_command.h"
#include "front/export/repro_trial.h"

#include <unistd.h>

#define SAY(...) arena_format(&repro->notes->arena, __VA_ARGS__)

enum { SCRIPT, CHECK, MODULE, ORIGINAL, BEFORE, REPORT, FILE_COUNT };

struct repro {
  struct dump_visitor visitor;
  const struct culprit *culprit;
  struct output_files files;
  struct output_file *outputs[FILE_COUNT];
  struct hidden_values hidden;
  struct replay replay;
  struct row_notes *notes;
  const struct repro_request *request;

  struct dump_event input, stage_input; // at the start of the first stage, and of the chosen run's
  struct dump_event latest, chosen;     // before a run of the pass
  int64_t runs, chosen_run;
  struct map unit_runs; // the number of runs so far on each loop or function
  int64_t chosen_place; // which run on its loop or function the chosen one is, from 1
  uint64_t chosen_ns;   // its time in the replay; 0 if it did not end there
  bool latest_ended;

  // What the script runs, once the replay has ended. The texts have no hidden values.
  bool is_found, is_codegen;
  struct buffer before_pass, before_stage, before_all;
  const char *summary, *command;
  struct repro_trial trial;
};

static void choose_latest(struct repro *repro, uint64_t cpu_ns) {
  repro->chosen_ns = cpu_ns;
  repro->chosen = repro->latest;
  repro->chosen_run = repro->runs;
  repro->chosen_place = (int64_t)map_get(&repro->unit_runs, map_hash_string(repro->latest.unit, 0));
}

static bool visit(struct dump_visitor *visitor, const struct dump_event *event,
                  struct error *error) {
  struct repro *repro = (struct repro *)visitor;
  (void)error;
  if (event->head.event == LOG_DUMP_START) {
    repro->input = repro->input.text.length ? repro->input : *event;
    repro->stage_input = repro->runs ? repro->stage_input : *event;
  } else if (event->head.event == LOG_DUMP_BEFORE) {
    repro->latest = *event;
    repro->latest_ended = false;
    repro->runs++;
    uint64_t unit = map_hash_string(event->unit, 0);
    map_count(&repro->unit_runs, unit);
  } else if (event->head.event != LOG_DUMP_ENTER) {
    repro->latest_ended = true;
    if ((repro->culprit->run || event->head.cpu_ns >= repro->chosen_ns) &&
        repro->latest.text.length)
      choose_latest(repro, event->head.cpu_ns);
  }
  return true;
}

// The pass with the parameters that it had in the pipeline. If the pipeline has it several times,
// we assume that its Nth run on a function or loop is the Nth of those.
static const char *pass_text(struct repro *repro) {
  struct arena *arena = &repro->notes->arena;
  const char *name = repro->chosen.pipeline_name, *found = name;
  SCOPED(buffer) pipeline = {0};
  file_read(rerun_path(&repro->replay.job, REPLAY_PIPELINE), 1 << 20, &pipeline, IGNORE_ERROR);
  int64_t left = repro->chosen_place;
  for (const char *at = buffer_string(&pipeline); *at && left;) {
    size_t length = strcspn(at, "(),");
    const char *rest = text_after(at, name);
    if (rest && (rest == at + length || *rest == '<')) {
      found = arena_copy(arena, at, length);
      left--;
    }
    at += length + (at[length] != '\0');
  }
  return found;
}

static const char *whole_pipeline(struct repro *repro) {
  static const char *const names[][2] = {{"thin-pre-link", "thinlto-pre-link"},
                                         {"full-pre-link", "lto-pre-link"},
                                         {"thin-lto", "thinlto"},
                                         {"full-lto", "lto"}};
  const char *kind = replay_value(&repro->replay, "pipeline"), *name = "default";
  const char *level = replay_value(&repro->replay, "level");
  for (size_t i = 0; kind && i < COUNT_OF(names); i++)
    name = strcmp(kind, names[i][0]) == 0 ? names[i][1] : name;
  return arena_format(&repro->notes->arena, "%s<%s>", name, level ? level : "O2");
}

static const char *describe(struct repro *repro, bool is_found) {
  const struct culprit *culprit = repro->culprit;
  struct arena *arena = &repro->notes->arena;
  SCOPED(buffer) text = {0};
  buffer_format(&text, "%s on %s, from %s (%s, LLVM %s): ", culprit->pass,
                culprit->function ? culprit->function : "the module", repro->replay.job.name,
                culprit->phase, repro->replay.llvm_version);
  if (repro->request->miscompile) {
    buffer_append_string(&text, repro->request->miscompile);
  } else if (culprit->is_interrupted) {
    buffer_append_string(&text, "the compiler died or was stopped in it");
  } else if (culprit->runs) {
    buffer_format(&text, "%s in %lld run%s", text_duration(culprit->self_ns).text,
                  COUNTED(culprit->runs));
  } else {
    buffer_append_string(&text, "it runs on more than this function");
  }
  if (is_found)
    buffer_format(&text, "; this is run %lld",
                  (long long)culprit->earlier_runs + repro->chosen_run);
  return arena_string(arena, buffer_string(&text));
}

// The events' texts last only as long as the walk of the replay's log.
static bool keep_texts(struct dump_visitor *visitor, struct error *error) {
  struct repro *repro = (struct repro *)visitor;
  const struct rerun *job = &repro->replay.job;
  // The replay ends before the run that is wanted, or in one that crashes it.
  if (repro->runs && !repro->latest_ended)
    choose_latest(repro, 0);
  repro->is_codegen = repro->chosen.stage == LOG_CODEGEN;
  repro->is_found =
      repro->chosen.text.length && (repro->is_codegen || repro->chosen.pipeline_name[0]);
  if (!repro->is_found && !repro->input.text.length)
    return error_set(error, "the replay of %s did not come to that function%s%s", job->name,
                     job->status ? ": " : "", job->status ? job->failure.message : "");
  if (repro->is_found)
    repro->chosen.pipeline_name = SAY("%s", repro->chosen.pipeline_name);
  else
    row_notes_warn(repro->notes,
                   "the replay did not come to that run of %s (%s), so the script runs the "
                   "whole pipeline on the function as the front end made it",
                   repro->culprit->pass,
                   job->status ? job->failure.message : "it may be a plugin's");
  hidden_values_append_ir(&repro->hidden, &repro->before_pass, repro->chosen.text);
  hidden_values_append_ir(&repro->hidden, &repro->before_stage, repro->stage_input.text);
  hidden_values_append_ir(&repro->hidden, &repro->before_all, repro->input.text);
  repro->summary = describe(repro, repro->is_found);
  return true;
}

// ---- Trying reproducers

// `passes` is NULL for the code generator. `moment` says when the module stood so.
static bool try_module(struct repro *repro, struct buffer *module, const char *passes,
                       const char *moment, struct error *error) {
  struct repro_trial *trial = &repro->trial;
  const char *tool = passes ? "opt" : "llc", *variable = passes ? "OPT" : "LLC";
  SCOPED(buffer) arguments = {0};
  repro_append_arguments(&arguments, &repro->replay, passes);
  // Inline assembly can include a file, and someone else's recording must not make us read one.
  if (!passes && !repro->replay.is_trusted && strstr(buffer_string(module), " asm "))
    buffer_append_string(&arguments, " -no-integrated-as");
  buffer_append_string(&arguments, passes ? " -S -o result.ll" : " -o result.s");
  repro->command = SAY("%s%s " REPRO_MODULE, tool, buffer_string(&arguments));
  trial->script =
      SAY("#!/bin/sh\n# Made by `optscope repro`.\n# %s.\n"
          "# " REPRO_MODULE " is taken from before %s.\n"
          "# Arguments, such as -time-passes, are passed on.\n"
          "cd \"$(dirname \"$0\")\" || exit\n"
          ": \"${%s:=$(command -v %s-%u || echo %s)}\"\n"
          "exec \"$%s\"%s \"${REPRO_INPUT:-" REPRO_MODULE "}\" \"$@\"\n",
          ARENA_TEXT(&repro->notes->arena, text_append_printable, repro->summary), moment, variable,
          tool, repro->replay.major, tool, variable, buffer_string(&arguments));
  trial->uses_llc = !passes;
  trial->module.length = 0;
  buffer_append(&trial->module, module->bytes, module->length);
  return repro_trial_check(trial, error);
}

static bool try_smallest(struct repro *repro, struct error *error) {
  return !repro->is_found
             ? try_module(repro, &repro->before_all, whole_pipeline(repro), "the first pass", error)
         : repro->is_codegen
             ? try_module(repro, &repro->before_stage, NULL, "code generation", error)
             : try_module(repro, &repro->before_pass, pass_text(repro), "the pass", error);
}

// A pass may depend on what earlier ones have cached, or on other functions. So if it does not show
// the fault alone, this tries the whole pipeline on the whole module.
static bool find_reproducer(struct repro *repro, struct error *error) {
  struct repro_trial *trial = &repro->trial;
  if (!try_smallest(repro, error))
    return false;
  bool has_symptom = trial->is_interrupted || trial->fault == FAULT_SLOW;
  if (trial->check != REPRO_REFUTED || trial->uses_llc || !has_symptom ||
      !repro_trial_read_bitcode(trial, rerun_path(&repro->replay.job, REPLAY_INPUT)))
    return true;
  SCOPED(buffer) whole = {0};
  hidden_values_append_ir(&repro->hidden, &whole, buffer_slice(&trial->module));
  if (!try_module(repro, &whole, whole_pipeline(repro), "the first pass", error))
    return false;
  if (trial->check != REPRO_CONFIRMED)
    return try_smallest(repro, error);
  row_notes_warn(repro->notes, "the pass does not show the fault on the function alone, so the "
                               "script runs the whole pipeline on the whole module");
  return true;
}

// ---- Writing the folder

// The start of what the tool printed, with its stack, and with the module under its final name.
static void append_crash_output(struct buffer *out, struct repro_trial *trial) {
  enum { LONGEST_SHOWN_OUTPUT = 4000 };
  const char *folder = path_basename(trial->folder);
  for (const char *at = buffer_string(&trial->output); *at;) {
    size_t length = MAX(strcspn(at, " '\n"), 1);
    if (out->length > LONGEST_SHOWN_OUTPUT && at[-1] == '\n')
      break;
    if (memmem(at, length, folder, strlen(folder)))
      buffer_append_string(out, REPRO_MODULE);
    else
      buffer_append(out, at, length);
    at += length;
  }
}

static void append_report(struct buffer *out, struct repro *repro) {
  enum { LONGEST_SHOWN_MODULE = 8000 };
  static const char *const titles[] = {"runs", "may miscompile", "is slow", "does not finish",
                                       "crashes"};
  struct repro_trial *trial = &repro->trial;
  const struct replay *replay = &repro->replay;
  const char *host =
      SQL_TEXT(&repro->notes->arena, replay->recording,
               "SELECT printf('%s', host) FROM process WHERE id = ?", replay->process);
  const char *triple = replay_value(replay, "triple");
  buffer_append_string(out, "# ");
  const char *source_fault = repro->request->source_fault;
  markdown_append_text(out, SAY("%s %s", trial->pass,
                                trial->check != REPRO_CONFIRMED ? "(not reproduced)"
                                : source_fault ? "exposes a likely fault in the source"
                                               : titles[trial->fault]));
  if (source_fault) {
    buffer_append_string(out, "\n\nThis is probably not a bug of LLVM: ");
    markdown_append_text(out, source_fault);
  }
  buffer_append_string(out, "\n\nIn the build: ");
  markdown_append_text(out, repro->summary);
  buffer_append_string(out, ".\n\nWith this command: ");
  markdown_append_text(out, trial->finding);
  buffer_append_string(out, ".\n\n");
  markdown_append_block(out, "sh", repro->command);
  buffer_append_string(out, "\nVersions:\n\n");
  markdown_append_block(out, "",
                        SAY("build:  %s, LLVM %s\ntarget: %s\n%s:    LLVM %s", host,
                            replay->llvm_version, triple ? triple : "?",
                            trial->uses_llc ? "llc" : "opt",
                            trial->version ? trial->version : "?"));
  if (trial->check == REPRO_CONFIRMED && trial->fault == FAULT_CRASH) {
    buffer_append_string(out, "\nIt prints:\n\n");
    markdown_append_block(out, "", ARENA_TEXT(&repro->notes->arena, append_crash_output, trial));
  }
  buffer_append_string(out, "\n" REPRO_MODULE);
  buffer_append_string(out,
                       trial->module.length > LONGEST_SHOWN_MODULE ? " is attached.\n" : ":\n\n");
  if (trial->module.length <= LONGEST_SHOWN_MODULE)
    markdown_append_block(out, "llvm", buffer_string(&trial->module));
}

static bool reduce(struct repro *repro, struct error *error) {
  struct repro_trial *trial = &repro->trial;
  if (trial->check == REPRO_UNCHECKED)
    return error_set(error, "cannot reduce it: %s", trial->finding);
  if (trial->check == REPRO_REFUTED)
    return true;
  if (trial->fault < FAULT_SLOW)
    return error_set(error,
                     "there is nothing to reduce: %s did not crash or hang, and took only %s",
                     trial->pass, text_duration(trial->build_ns).text);
  return output_file_write(repro->outputs[ORIGINAL], buffer_slice(&trial->module), 0666, error) &&
         repro_trial_reduce(trial, repro->notes, error);
}

// The time that the script should take in the pass. llc makes all of its runs, and opt only one.
static int64_t time_in_build(const struct repro *repro) {
  const struct culprit *culprit = repro->culprit;
  if (culprit->is_interrupted) // it may have been in an analysis, which has its own time
    return MAX(culprit->self_ns, SQL_RUN(repro->replay.recording,
                                         "SELECT max(cpu_ns) FROM interruption WHERE module_id = ?",
                                         culprit->module));
  // The recording has only the sum of the runs, so the time of one is taken from the replay.
  return repro->is_codegen ? culprit->self_ns : MIN((int64_t)repro->chosen_ns, culprit->self_ns);
}

static bool write_folder(struct repro *repro, struct error *error) {
  const struct repro_request *request = repro->request;
  struct repro_trial *trial = &repro->trial;
  struct output_file **outputs = repro->outputs;
  *trial = (struct repro_trial){&repro->notes->arena,
                                &repro->replay,
                                repro->culprit->pass,
                                repro->culprit->is_interrupted,
                                request->miscompile != NULL,
                                request->reduces,
                                .build_ns = time_in_build(repro),
                                .earlier_runs = MAX(repro->chosen_place - 1, 0)};
  if (!find_reproducer(repro, error))
    return false;
  rerun_remove_folder(&repro->replay.job);
  int64_t instructions = trial->instructions;
  if (request->reduces && !reduce(repro, error))
    return false;
  if (trial->check != REPRO_CONFIRMED)
    row_notes_warn(repro->notes, "the script %s: %s",
                   trial->check == REPRO_REFUTED ? "does not reproduce it" : "was not checked",
                   trial->finding);
  if (request->outcome)
    *request->outcome =
        (struct repro_outcome){trial->check, trial->finding, instructions, trial->instructions};
  SCOPED(buffer) report = {0};
  append_report(&report, repro);
  return output_file_write(outputs[MODULE], buffer_slice(&trial->module), 0666, error) &&
         output_file_write(outputs[SCRIPT], slice_of(trial->script), 0777, error) &&
         output_file_write(outputs[REPORT], buffer_slice(&report), 0666, error) &&
         (trial->check != REPRO_CONFIRMED ||
          output_file_write(outputs[CHECK], slice_of(repro_trial_check_script(trial)), 0777,
                            error)) &&
         (!trial->uses_llc || request->reduces ||
          output_file_write(outputs[BEFORE], buffer_slice(&repro->before_pass), 0666, error));
}

static struct output_file *add_file(struct repro *repro, const char *folder, const char *name,
                                    struct error *error) {
  static const struct output_kind kind = {.name = "a reproducer's file"};
  return output_files_add(&repro->files, arena_format(&repro->notes->arena, "%s/%s", folder, name),
                          &kind, error);
}

static bool add_files(struct repro *repro, const char *folder, struct error *error) {
  static const char *const names[FILE_COUNT] = {REPRO_SCRIPT,  REPRO_CHECK,  REPRO_MODULE,
                                                "original.ll", "before.txt", "report.md"};
  if (!file_make_folders(folder, 0777, error))
    return false;
  for (size_t i = 0; i < FILE_COUNT; i++)
    if (!(repro->outputs[i] = add_file(repro, folder, names[i], error)))
      return false;
  // The script will overwrite these two. If there is an earlier script, they are its results.
  return file_is_regular(repro->outputs[SCRIPT]->path) ||
         (add_file(repro, folder, "result.ll", error) &&
          add_file(repro, folder, "result.s", error));
}

// Lists the folder and its parents, as far as they do not exist yet.
static void list_new_folders(struct arena *arena, const char *folder, string_list *folders) {
  while (access(folder, F_OK) != 0 &&
         (!folders->count || strcmp(*VECTOR_LAST(folders), folder) != 0)) {
    VECTOR_PUSH(folders, folder);
    folder = path_folder(arena, folder);
  }
}

bool export_repro(struct database *database, const struct culprit *culprit,
                  const struct repro_request *request, const char **summary,
                  struct row_notes *notes, struct error *error) {
  // The replay makes a run that was asked for, to time it, unless that may never end.
  bool may_not_end =
      SQL_RUN(database, "SELECT 1 FROM interruption WHERE module_id = ?", culprit->module);
  struct settings settings = {
      .collect = COLLECT_DUMPS,
      .ir.symbols = {culprit->symbol ? map_hash_string(culprit->symbol, 0) : 0},
      .dump = {.scope = DUMP_EXTRACT,
               .last_run = (uint32_t)(culprit->run ? culprit->run : culprit->runs),
               .ends_before = culprit->run && may_not_end}};
  snprintf(settings.dump.before, sizeof settings.dump.before, "%s", culprit->pass);
  snprintf(settings.dump.after, sizeof settings.dump.after, "%s", culprit->pass);
  struct repro repro = {{visit, keep_texts},
                        culprit,
                        .files.rules = request->rules,
                        .notes = notes,
                        .request = request,
                        .replay = replay_of(database, culprit->module, &request->replay)};
  repro.replay.settings = settings;
  repro.replay.visitor = &repro.visitor;
  if (!request->keeps_commands)
    hidden_values_load(&repro.hidden, database);
  SCOPED_LIST(string_list) new_folders = {0};
  list_new_folders(&notes->arena, request->folder, &new_folders);
  bool written = rerun_identify(&repro.replay.job, error) &&
                 add_files(&repro, request->folder, error) && rerun_run(&repro.replay.job, error) &&
                 write_folder(&repro, error) && output_files_commit(&repro.files, error);
  hidden_values_warn(&repro.hidden, notes);
  hidden_values_free(&repro.hidden);
  output_files_free(&repro.files);
  for (size_t i = 0; !written && i < new_folders.count; i++)
    rmdir(new_folders.items[i]);
  *summary = repro.summary;
  map_free(&repro.unit_runs);
  repro_trial_free(&repro.trial);
  buffer_free(&repro.before_pass);
  buffer_free(&repro.before_stage);
  buffer_free(&repro.before_all);
  replay_free(&repro.replay);
  return written;
}
