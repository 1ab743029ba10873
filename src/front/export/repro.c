#include "front/export/repro.h"

#include "base/file.h"
#include "base/text.h"
#include "front/export/hidden_values.h"

#define MODULE_FILE "module.ll"
#define SCRIPT_START "#!/bin/sh\n# Made by `optscope repro`.\n# "

struct repro {
  struct dump_visitor visitor;
  const struct culprit *culprit;
  struct output_files files;
  struct output_file *module_file, *before_file, *script_file;
  struct hidden_values hidden;
  struct replay replay;
  struct row_notes *notes;
  const char *miscompile;

  struct dump_event input, stage_input; // at the start of the first stage, and of the chosen run's
  struct dump_event latest, chosen;     // before a run of the pass
  int64_t runs, chosen_run;
  struct map unit_runs; // the number of runs so far on each loop or function
  int64_t chosen_place; // which run on its loop or function the chosen one is, from 1
  uint64_t longest_ns;
  bool latest_ended;
  const char *summary;
};

static void choose_latest(struct repro *repro) {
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
    if (event->head.cpu_ns >= repro->longest_ns && repro->latest.text.length) {
      repro->longest_ns = event->head.cpu_ns;
      choose_latest(repro);
    }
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

static void append_flag(struct buffer *script, struct repro *repro, const char *flag,
                        const char *value) {
  if (!value || !value[0])
    return;
  buffer_append_byte(script, ' ');
  text_append_shell_word(script, arena_format(&repro->notes->arena, "%s%s", flag, value));
}

// `passes` is NULL for the code generator.
static void append_command(struct buffer *script, struct repro *repro, const char *passes) {
  const struct replay *replay = &repro->replay;
  const char *tool = passes ? "opt" : "llc", *variable = passes ? "OPT" : "LLC";
  buffer_format(script, "cd \"$(dirname \"$0\")\" || exit\n");
  buffer_format(script, ": \"${%s:=$(command -v %s-%u || echo %s)}\"\n", variable, tool,
                replay->major, tool);
  buffer_format(script, "exec \"$%s\"", variable);
  append_flag(script, repro, "-passes=", passes);
  append_flag(script, repro, "-mcpu=", replay_value(replay, "cpu"));
  append_flag(script, repro, "-mattr=", replay_value(replay, "features"));
  if (!passes) {
    const char *model = replay_value(replay, "relocation");
    append_flag(script, repro, "-O", replay_value(replay, "codegen_level"));
    append_flag(script, repro, "-relocation-model=", model && model[0] == '1' ? "pic" : "static");
  }
  VECTOR_FOR_EACH(word, &replay->words)
    append_flag(script, repro, "", text_after(*word, "option="));
  buffer_append_string(script, passes ? " -S " MODULE_FILE " -o result.ll"
                                      : " " MODULE_FILE " -o result.s");
  buffer_append_string(script, " \"$@\"\n");
}

static const char *describe(struct repro *repro, bool is_found) {
  const struct culprit *culprit = repro->culprit;
  struct arena *arena = &repro->notes->arena;
  SCOPED(buffer) text = {0};
  buffer_format(&text, "%s on %s, from %s (%s, LLVM %s): ", culprit->pass,
                culprit->function ? culprit->function : "the module", repro->replay.job.name,
                culprit->phase, repro->replay.llvm_version);
  if (repro->miscompile) {
    buffer_append_string(&text, repro->miscompile);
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

static bool write_ir(struct repro *repro, struct output_file *file, struct slice ir,
                     struct error *error) {
  SCOPED(buffer) text = {0};
  hidden_values_append_ir(&repro->hidden, &text, ir);
  return output_file_write(file, buffer_slice(&text), 0666, error);
}

static void warn_of_fallback(struct repro *repro) {
  const struct replay *replay = &repro->replay;
  row_notes_warn(repro->notes,
                 "the replay did not come to that run of %s (%s), so the script runs the "
                 "whole pipeline on the function as the front end made it",
                 repro->culprit->pass,
                 replay->job.status ? replay->job.failure.message : "it may be a plugin's");
}

static bool write_files(struct dump_visitor *visitor, struct error *error) {
  struct repro *repro = (struct repro *)visitor;
  // The replay ends before the run that is wanted, or in one that crashes it.
  if (repro->runs && !repro->latest_ended)
    choose_latest(repro);
  bool is_codegen = repro->chosen.stage == LOG_CODEGEN;
  bool is_found = repro->chosen.text.length && (is_codegen || repro->chosen.pipeline_name[0]);
  struct slice module = !is_found    ? repro->input.text
                        : is_codegen ? repro->stage_input.text
                                     : repro->chosen.text;
  if (!module.length)
    return error_set(error, "the replay of %s did not come to that function%s%s",
                     repro->replay.job.name, repro->replay.job.status ? ": " : "",
                     repro->replay.job.status ? repro->replay.job.failure.message : "");
  if (!is_found)
    warn_of_fallback(repro);
  repro->summary = describe(repro, is_found);
  SCOPED(buffer) script = {0};
  buffer_append_string(&script, SCRIPT_START);
  text_append_printable(&script, repro->summary);
  buffer_format(&script, ".\n# " MODULE_FILE " is as it stood before %s.\n",
                !is_found    ? "the first pass"
                : is_codegen ? "code generation, and before.txt before the pass"
                             : "the pass");
  buffer_append_string(&script, "# Arguments, such as -time-passes, are passed on.\n");
  append_command(&script, repro,
                 !is_found    ? whole_pipeline(repro)
                 : is_codegen ? NULL
                              : pass_text(repro));
  return write_ir(repro, repro->module_file, module, error) &&
         output_file_write(repro->script_file, buffer_slice(&script), 0777, error) &&
         (!is_found || !is_codegen ||
          write_ir(repro, repro->before_file, repro->chosen.text, error));
}

static struct output_file *add_file(struct repro *repro, const char *folder, const char *name,
                                    struct error *error) {
  static const struct output_kind kind = {.name = "a reproducer's file"};
  return output_files_add(&repro->files, arena_format(&repro->notes->arena, "%s/%s", folder, name),
                          &kind, error);
}

static bool add_files(struct repro *repro, const char *folder, struct error *error) {
  if (!file_make_folders(folder, 0777, error) ||
      !(repro->script_file = add_file(repro, folder, REPRO_SCRIPT, error)) ||
      !(repro->module_file = add_file(repro, folder, MODULE_FILE, error)) ||
      !(repro->before_file = add_file(repro, folder, "before.txt", error)))
    return false;
  // The script will overwrite these two. If there is an earlier script, they are its results.
  return file_is_regular(repro->script_file->path) ||
         (add_file(repro, folder, "result.ll", error) &&
          add_file(repro, folder, "result.s", error));
}

bool export_repro(struct database *database, const struct culprit *culprit,
                  const struct repro_request *request, const char **summary,
                  struct row_notes *notes, struct error *error) {
  struct settings settings = {
      .collect = COLLECT_DUMPS,
      .ir.symbols = {culprit->symbol ? map_hash_string(culprit->symbol, 0) : 0},
      .dump = {.scope = DUMP_EXTRACT,
               .last_run = (uint32_t)(culprit->run ? culprit->run : culprit->runs),
               .ends_before = culprit->run != 0}};
  snprintf(settings.dump.before, sizeof settings.dump.before, "%s", culprit->pass);
  snprintf(settings.dump.after, sizeof settings.dump.after, "%s", culprit->pass);
  struct repro repro = {{visit, write_files},
                        culprit,
                        .files.rules = request->rules,
                        .notes = notes,
                        .miscompile = request->miscompile,
                        .replay = replay_of(database, culprit->module, &request->replay)};
  repro.replay.settings = settings;
  repro.replay.visitor = &repro.visitor;
  if (!request->keeps_commands)
    hidden_values_load(&repro.hidden, database);
  bool written = rerun_identify(&repro.replay.job, error) &&
                 add_files(&repro, request->folder, error) && rerun_run(&repro.replay.job, error) &&
                 output_files_commit(&repro.files, error);
  hidden_values_warn(&repro.hidden, notes);
  hidden_values_free(&repro.hidden);
  output_files_free(&repro.files);
  *summary = repro.summary;
  map_free(&repro.unit_runs);
  replay_free(&repro.replay);
  return written;
}
