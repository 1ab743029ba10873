#include "export/repro.h"

#include "base/file.h"
#include "base/text.h"
#include "replay/dumps.h"

#include <stdio.h>
#include <unistd.h>

#define MODULE_FILE "module.ll"
#define SCRIPT_START "#!/bin/sh\n# Made by `optscope repro`.\n# "

struct repro {
  struct dump_visitor visitor;
  const struct culprit *culprit;
  const char *folder;
  struct replay replay;
  struct row_notes *notes;

  struct dump_event input, stage_input; // at the start of the first stage, and of the chosen run's
  struct dump_event latest, chosen;     // before a run of the pass
  int64_t runs, chosen_run;
  struct map unit_runs; // so far, on each loop or function
  int64_t chosen_place; // among the chosen unit's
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
    map_put(&repro->unit_runs, unit, map_get(&repro->unit_runs, unit) + 1);
  } else if (event->head.event != LOG_DUMP_ENTER) {
    repro->latest_ended = true;
    if (event->head.cpu_ns >= repro->longest_ns && repro->latest.text.length) {
      repro->longest_ns = event->head.cpu_ns;
      choose_latest(repro);
    }
  }
  return true;
}

// The pass with the parameters that it had in the pipeline. If it stands there several times, its
// runs on a function or loop are taken to follow that order.
static const char *pass_text(struct repro *repro) {
  struct arena *arena = &repro->notes->arena;
  const char *name = repro->chosen.pipeline_name, *found = name;
  struct buffer pipeline = {0};
  struct error none;
  file_read(arena_format(arena, "%s/" REPLAY_PIPELINE, repro->replay.folder), 1 << 20, &pipeline,
            &none);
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
  buffer_free(&pipeline);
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
  struct buffer text = {0};
  buffer_format(&text, "%s on %s, from %s (%s, LLVM %s): ", culprit->pass,
                culprit->function ? culprit->function : "the module", repro->replay.name,
                culprit->phase, repro->replay.llvm_version);
  if (culprit->is_interrupted) {
    buffer_append_string(&text, "the compiler died or was stopped in it");
  } else if (culprit->runs) {
    text_append_duration(&text, culprit->self_ns);
    buffer_format(&text, " in %lld run%s", (long long)culprit->runs, text_plural(culprit->runs));
  } else {
    buffer_append_string(&text, "it runs on more than this function");
  }
  if (is_found)
    buffer_format(&text, "; this is run %lld",
                  (long long)culprit->earlier_runs + repro->chosen_run);
  const char *line = arena_string(arena, buffer_string(&text));
  buffer_free(&text);
  return line;
}

static bool write_in(struct repro *repro, const char *name, struct slice bytes, mode_t mode,
                     struct error *error) {
  const char *path = arena_format(&repro->notes->arena, "%s/%s", repro->folder, name);

  return !bytes.length || file_write(path, bytes, mode, error);
}

static void warn_of_fallback(struct repro *repro) {
  const struct replay *replay = &repro->replay;
  VECTOR_PUSH(&repro->notes->warnings,
              arena_format(&repro->notes->arena,
                           "the replay did not come to that run of %s (%s), so the script runs the "
                           "whole pipeline on the function as the front end made it",
                           repro->culprit->pass,
                           replay->outcome ? replay->failure.message : "it may be a plugin's"));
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
                     repro->replay.name, repro->replay.outcome ? ": " : "",
                     repro->replay.outcome ? repro->replay.failure.message : "");
  if (!is_found)
    warn_of_fallback(repro);
  repro->summary = describe(repro, is_found);
  struct buffer script = {0};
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
  bool written =
      write_in(repro, MODULE_FILE, module, 0666, error) &&
      write_in(repro, REPRO_SCRIPT, (struct slice){script.bytes, script.length}, 0777, error) &&
      write_in(repro, "before.txt", is_found && is_codegen ? repro->chosen.text : (struct slice){0},
               0666, error);
  buffer_free(&script);
  return written;
}

// An earlier reproducer is replaced, and no one else's files.
static bool prepare_folder(struct repro *repro, struct error *error) {
  struct arena *arena = &repro->notes->arena;
  const char *folder = repro->folder, *script = arena_format(arena, "%s/" REPRO_SCRIPT, folder);
  if (!file_make_folders(folder, 0777, error))
    return false;
  if (access(folder, W_OK) != 0)
    return error_from_errno(error, "%s", folder);
  struct buffer text = {0};
  bool is_ours = file_read(script, 1 << 20, &text, &(struct error){0}) &&
                 text_after(buffer_string(&text), SCRIPT_START);
  buffer_free(&text);
  static const char *const names[] = {REPRO_SCRIPT, MODULE_FILE, "before.txt", "result.ll",
                                      "result.s"};
  for (size_t i = 0; i < COUNT_OF(names); i++) {
    const char *path = arena_format(arena, "%s/%s", folder, names[i]);
    if (is_ours)
      unlink(path);
    else if (access(path, F_OK) == 0)
      return error_set(error, "%s is there already; choose another folder with -d", path);
  }
  return true;
}

bool export_repro(struct database *database, const struct culprit *culprit, const char *folder,
                  const struct replay_options *options, const char **summary,
                  struct row_notes *notes, struct error *error) {
  struct settings settings = {
      .collect = COLLECT_DUMPS,
      .ir.symbols = {culprit->symbol ? map_hash_string(culprit->symbol, 0) : 0},
      .dump = {.scope = DUMP_EXTRACT,
               .last_run = (uint32_t)(culprit->run ? culprit->run : culprit->runs),
               .ends_before = culprit->run != 0}};
  snprintf(settings.dump.before, sizeof settings.dump.before, "%s", culprit->pass);
  snprintf(settings.dump.after, sizeof settings.dump.after, "%s", culprit->pass);
  struct repro repro = {{visit, write_files}, culprit, folder, .notes = notes};
  bool written = replay_prepare(&repro.replay, database, culprit->module, options, error) &&
                 prepare_folder(&repro, error) &&
                 replay_run(&repro.replay, &settings, NULL, error) &&
                 dumps_walk(&repro.replay, &repro.visitor, error);
  *summary = repro.summary;
  map_free(&repro.unit_runs);
  replay_free(&repro.replay);
  return written;
}
