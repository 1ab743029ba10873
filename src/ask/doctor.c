// `optscope doctor` tests each compiler by recording a tiny compile with it.
#include "ask/question.h"
#include "base/text.h"
#include "supervisor/setup.h"

static const struct column columns[] = {
    {"compiler", "compiler", COLUMN_TEXT, NEVER_NULL},
    {"host", NULL, COLUMN_TEXT, NEVER_NULL},
    {"version", "version", COLUMN_TEXT, OR_NULL},
    {"recordable", "recordable", COLUMN_BOOLEAN, NEVER_NULL},
    {"tier", "tier", COLUMN_TEXT, OR_NULL},
    {"library", NULL, COLUMN_TEXT, OR_NULL},
    {"improve", "to improve", COLUMN_TEXT, OR_NULL},
    {"note", "note", COLUMN_TEXT, NEVER_NULL},
};

static const char *setup_command(struct arena *arena, const struct setup_plan *plan,
                                 const struct compiler *compiler) {
  SCOPED(buffer) text = {0};
  if (!plan->headers)
    buffer_format(&text, "%s && ", plan->package);
  text_append_command(&text, (const char *[]){"optscope", "setup", compiler->path}, 3);
  return arena_string(arena, buffer_string(&text));
}

static void send_row(struct request *request, const struct install *install,
                     const struct compiler *compiler, const struct trial *trial) {
  struct arena *arena = &request->notes.arena;
  const char *note = trial->problem ? trial->problem : "a trial compile was recorded";
  const char *improve = NULL;
  if (!trial->has_adapter) {
    struct setup_plan plan = setup_plan(arena, install, trial);
    if (plan.obstacle || plan.failure)
      note = plan.obstacle ? plan.obstacle : plan.failure;
    else
      improve = setup_command(arena, &plan, compiler);
  }
  struct value values[] = {
      value_text(compiler->path), value_text(compiler->host),
      value_text(trial->version), value_boolean(trial->is_recorded),
      value_text(trial->tier),    value_text(trial->library),
      value_text(improve),        value_text(note),
  };
  request->sink->row(request->sink, values);
}

static bool answer(struct request *request) {
  struct arena *arena = &request->notes.arena;
  const char **names = request_all(request, "compiler", false);
  struct install install;
  SCOPED_LIST(compiler_list) compilers = {0};
  if (!install_find(arena, &install, request->error) ||
      !compilers_find(arena, names, &compilers, request->error))
    return false;
  request->sink->begin(request->sink, columns, COUNT_OF(columns));
  size_t recordable = 0;
  VECTOR_FOR_EACH(compiler, &compilers) {
    struct trial trial;
    if (!trial_record(arena, &install, compiler, &trial, request->error))
      return false;
    recordable += trial.is_recorded;
    send_row(request, &install, compiler, &trial);
  }
  request->check_failed = names[0] ? recordable < compilers.count : !recordable;
  if (request->check_failed && !names[0])
    row_notes_warn(&request->notes, "no compiler on the PATH can be recorded; install clang");
  return true;
}

static void suggest(struct request *request) {
  if (!request->check_failed)
    SUGGEST(request, "record", "--", "make");
}

const struct question question_doctor = {
    .name = "doctor",
    .purpose = "which compilers here can be recorded, and how well",
    .effect = RUNS_COMMANDS,
    .usage = "[COMPILER...]",
    .details =
        "It records a tiny compile with each clang, ld.lld, opt, rustc, zig, julia, flang, ldc2\n"
        "and Python with llvmlite on the PATH, or with those that are named. It gives the version\n"
        "of the LLVM that ran, the tier that recorded it, and the command that gets it a better\n"
        "one. The exit status is 1 if none on the PATH can be recorded, or if one that was named\n"
        "cannot.\n"
        "\n"
        "Examples:\n"
        "  optscope doctor\n"
        "  optscope doctor /opt/llvm/bin/clang\n",
    QUESTION_PARAMETERS(
        {"compiler", "COMPILER", "try only these", .is_operand = true, .repeats = true}),
    .input = READS_NO_RECORDING,
    .is_local = true,
    QUESTION_COLUMNS(columns),
    .answer = answer,
    .suggest = suggest,
};
