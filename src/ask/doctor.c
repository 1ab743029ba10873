// `optscope doctor` tests each compiler by recording a tiny compile with it.
#include "ask/question.h"
#include "base/workspace.h"
#include "store/reader.h"
#include "supervisor/compilers.h"

#include <limits.h>
#include <string.h>
#include <unistd.h>

// A shell script for each host, with the compiler as $0 and a scratch folder as $1. lld needs
// bitcode of its own LLVM major version, so its script uses the clang in the same folder.
static const struct {
  const char *host, *script;
} trials[] = {
    {"clang", "echo 'int f(int x) { return x + 1; }' | \"$0\" -O1 -x c -c - -o \"$1/out\""},
    {"rustc", "echo '#[no_mangle] pub fn f(x: i32) -> i32 { x ^ 1 }' |"
              " \"$0\" -O --crate-type lib --emit obj - -o \"$1/out\""},
    {"opt", "echo 'define i32 @f() { ret i32 1 }' | \"$0\" -O1 -o \"$1/out\""},
    {"lld", "echo 'int f(void) { return 1; }' |"
            " \"$(dirname \"$(readlink -f \"$(command -v \"$0\")\")\")/clang\" -flto -x c -c - -o "
            "\"$1/in\" &&"
            " \"$0\" -shared \"$1/in\" -o \"$1/out\""},
};

struct verdict {
  bool recordable;
  const char *note;
};

static struct verdict judge_recording(struct arena *arena, const char *path, const char *host) {
  struct verdict verdict = {false, "a trial compile was not recorded; try `optscope flags`"};
  struct database database;
  struct error none;
  if (!store_read(&database, path, &none))
    return verdict;
  if (SQL_RUN(&database, "SELECT count(*) FROM modules WHERE optimizer_ns > 0 AND host = ?",
              value_text(host)))
    verdict = (struct verdict){true, "a trial compile was recorded"};
  sqlite3_stmt *row = SQL_ROWS(&database, "SELECT warning FROM warnings");
  while (database_next(&database, row))
    verdict.note = arena_string(arena, column_text(row, 0));
  database_close(&database);
  return verdict;
}

static struct verdict try_compiler(struct arena *arena, const struct compiler *compiler,
                                   const char *script, const char *folder) {
  char self[PATH_MAX] = "";
  const char *recording = arena_format(arena, "%s/trial.db", folder);
  unlink(recording);
  if (readlink("/proc/self/exe", self, sizeof self - 1) < 0 ||
      !compilers_run(arena, (const char *const[]){self, "record", "-o", recording, "--", "/bin/sh",
                                                  "-c", script, compiler->path, folder, NULL})) {
    bool is_lld = strcmp(compiler->host, "lld") == 0;
    return (struct verdict){is_lld, is_lld ? "not tried, for want of its clang; it has an adapter"
                                           : "a trial compile failed"};
  }
  return judge_recording(arena, recording, compiler->host);
}

static struct verdict examine(struct arena *arena, const struct install *install,
                              const struct compiler *compiler, const char *folder) {
  if (!compiler->llvm_major)
    return (struct verdict){false, "it does not use LLVM; build with clang"};
  if (!install_adapter(arena, install, compiler->llvm_major))
    return (struct verdict){false, arena_format(arena, "no adapter for LLVM %u, only for %s",
                                                compiler->llvm_major, install->majors_text)};
  size_t i = 0;
  while (i + 1 < COUNT_OF(trials) && strcmp(trials[i].host, compiler->host) != 0)
    i++;
  return try_compiler(arena, compiler, trials[i].script, folder);
}

static bool list_compilers(struct request *request, compiler_list *compilers) {
  if (!request_text(request, "compiler"))
    compilers_find(&request->notes.arena, compilers);
  for (const char **name = request_all(request, "compiler", false); *name; name++) {
    struct compiler compiler;
    if (!compilers_identify(&request->notes.arena, *name, &compiler, request->error))
      return false;
    VECTOR_PUSH(compilers, compiler);
  }
  return true;
}

static const struct column columns[] = {
    {"compiler", "compiler", COLUMN_TEXT, NEVER_NULL},
    {"host", NULL, COLUMN_TEXT, NEVER_NULL},
    {"version", "version", COLUMN_TEXT, OR_NULL},
    {"recordable", "recordable", COLUMN_BOOLEAN, NEVER_NULL},
    {"note", "note", COLUMN_TEXT, NEVER_NULL},
};

// Sends a row for each compiler, and returns how many of them can be recorded.
static size_t send_rows(struct request *request, const struct install *install,
                        const compiler_list *compilers, const char *folder) {
  request->sink->begin(request->sink, columns, COUNT_OF(columns));
  size_t recordable = 0;
  VECTOR_FOR_EACH(compiler, compilers) {
    struct verdict verdict = examine(&request->notes.arena, install, compiler, folder);
    recordable += verdict.recordable;
    struct value values[] = {value_text(compiler->path), value_text(compiler->host),
                             value_text(compiler->version), value_boolean(verdict.recordable),
                             value_text(verdict.note)};
    request->sink->row(request->sink, values);
  }
  return recordable;
}

static bool answer(struct request *request) {
  struct arena *arena = &request->notes.arena;
  struct install install;
  compiler_list compilers = {0};
  const char *folder = NULL;
  if (install_find(arena, &install, request->error) && list_compilers(request, &compilers) &&
      (folder = workspace_create(arena, request->error))) {
    size_t recordable = send_rows(request, &install, &compilers, folder);
    workspace_remove(folder);
    bool are_named = request_text(request, "compiler") != NULL;
    request->check_failed = are_named ? recordable < compilers.count : !recordable;
    if (request->check_failed && !are_named)
      VECTOR_PUSH(
          &request->notes.warnings,
          arena_format(arena, "no compiler on the PATH can be recorded; install a clang of LLVM %s",
                       install.majors_text));
  }
  VECTOR_FREE(&compilers);
  return folder != NULL;
}

static void suggest(struct request *request) {
  if (!request->check_failed)
    SUGGEST(request, "record", "--", "make");
}

const struct question question_doctor = {
    .name = "doctor",
    .purpose = "which compilers here can be recorded",
    .usage = "[COMPILER...]",
    .details =
        "It records a tiny compile with each clang, ld.lld, rustc and opt on the PATH, or with\n"
        "those that are named. The version is that of the compiler's LLVM. The exit status is 1\n"
        "if none on the PATH can be recorded, or if one that was named cannot.\n"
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
