// Rather than reason about each compiler, this records a tiny compile with it and looks.
#include "base/workspace.h"
#include "front/cli/output.h"
#include "store/reader.h"
#include "supervisor/compilers.h"

#include <limits.h>
#include <string.h>
#include <unistd.h>

// A shell script for each host, with the compiler as $0 and a scratch folder as $1. lld needs
// bitcode of its own major, which only a clang beside it can make.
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

static bool list_compilers(struct invocation *invocation, compiler_list *compilers) {
  if (!invocation->arguments[0])
    compilers_find(&invocation->arena, compilers);
  for (char **name = invocation->arguments; *name; name++) {
    struct compiler compiler;
    if (!compilers_identify(&invocation->arena, *name, &compiler, &invocation->error))
      return false;
    VECTOR_PUSH(compilers, compiler);
  }
  return true;
}

// Returns how many can be recorded.
static size_t send_rows(struct arena *arena, const struct install *install,
                        const compiler_list *compilers, const char *folder, struct output *output) {
  static const struct column columns[] = {
      {"compiler", "compiler", COLUMN_PLAIN}, {.key = "host"},
      {"version", "version", COLUMN_PLAIN},   {"recordable", "recordable", COLUMN_PLAIN},
      {"note", "note", COLUMN_PLAIN},
  };
  output->sink->begin(output->sink, columns, COUNT_OF(columns));
  size_t recordable = 0;
  for (size_t i = 0; i < compilers->count; i++) {
    const struct compiler *compiler = &compilers->items[i];
    struct verdict verdict = examine(arena, install, compiler, folder);
    recordable += verdict.recordable;
    struct value values[] = {value_text(compiler->path), value_text(compiler->host),
                             value_text(compiler->version), value_boolean(verdict.recordable),
                             value_text(verdict.note)};
    if (output->limit && i >= output->limit)
      output->notes.omitted++;
    else
      output->sink->row(output->sink, values);
  }
  return recordable;
}

static int run(struct invocation *invocation) {
  struct output_options format = {0};
  const struct option_spec specs[] = {OUTPUT_OPTIONS(&format), {0}};
  struct output output;
  if (!options_parse(invocation, specs, OPTIONS_ANYWHERE) ||
      !output_start(&output, invocation, &format, 0))
    return options_status(invocation);
  struct arena *arena = &invocation->arena;
  struct install install;
  compiler_list compilers = {0};
  const char *folder = NULL;
  size_t recordable = 0;
  if (install_find(arena, &install, &invocation->error) && list_compilers(invocation, &compilers) &&
      (folder = workspace_create(arena, &invocation->error))) {
    recordable = send_rows(arena, &install, &compilers, folder, &output);
    workspace_remove(folder);
  }
  if (!recordable && !invocation->arguments[0])
    VECTOR_PUSH(&output.notes.warnings,
                arena_format(arena,
                             "no compiler on the PATH can be recorded; install a clang of LLVM %s",
                             install.majors_text));
  bool passed = invocation->arguments[0] ? recordable == compilers.count : recordable > 0;
  VECTOR_FREE(&compilers);
  int status = output_finish(&output, folder != NULL, passed ? "optscope record -- make" : NULL);
  return status == STATUS_DONE && !passed ? STATUS_CHECK_FAILED : status;
}

const struct command command_doctor = {
    "doctor",
    "which compilers here can be recorded",
    "[COMPILER...]",
    "It records a tiny compile with each clang, ld.lld, rustc and opt on the PATH, or with those\n"
    "that are named. The version is that of the compiler's LLVM. The exit status is 1 if none on\n"
    "the PATH can be recorded, or if one that was named cannot.\n"
    "\n"
    "Examples:\n"
    "  optscope doctor\n"
    "  optscope doctor /opt/llvm/bin/clang\n",
    run,
};
