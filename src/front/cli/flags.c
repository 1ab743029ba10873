#include "base/file.h"
#include "base/output_file.h"
#include "base/path.h"
#include "base/text.h"
#include "front/cli/output.h"
#include "ingest/notices.h"
#include "supervisor/compilers.h"
#include "wire/library_files.h"
#include "wire/notices.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_adapter(struct slice contents) {
  return contents.length > 4 && memcmp(contents.bytes, "\177ELF", 4) == 0 &&
         memmem(contents.bytes, contents.length, "optscope_", strlen("optscope_"));
}

static bool is_notice_board(struct slice contents) {
  return contents.length == sizeof(struct notice_board);
}

static const struct output_kind adapter_kind = {.name = "a plugin", .recognizes = is_adapter};
static const struct output_kind notices_kind = {
    .name = "a file of notices", .recognizes = is_notice_board, .is_updated = true};

// An existing file of notices is kept, since running compilers may be writing to it.
static bool make_room_for_notices(const char *path, bool force, struct error *error) {
  struct error *refusal = force ? IGNORE_ERROR : error;
  return output_file_check(path, &notices_kind, (struct output_rules){0}, refusal) ||
         (force && (unlink(path) == 0 || error_from_errno(error, "%s", path)));
}

static bool add_copy(struct output_files *files, const char *from, const char *folder,
                     struct error *error) {
  const char *path = arena_format(&files->arena, "%s/%s", folder, path_basename(from));
  struct output_file *copy = output_files_add(files, path, &adapter_kind, error);
  SCOPED_MAPPING bytes = {0};
  return copy && file_map(from, &bytes, error) && output_file_write(copy, bytes, 0777, error);
}

// Copies the adapter into `logs`, with the two files that try it on a compiler (wire/canary.h): a
// build sandbox may see only that folder, so a link won't do. A running compiler may have the old
// copy loaded, so it is replaced, not overwritten in place.
static const char *prepare_logs(struct invocation *invocation, const char *logs,
                                const char *adapter, unsigned major, bool force) {
  struct arena *arena = &invocation->arena;
  if (mkdir(logs, 0777) != 0 && errno != EEXIST) {
    error_from_errno(&invocation->error, "%s", logs);
    return NULL;
  }
  const char *folder = options_folder(invocation, logs);
  if (!folder)
    return NULL;
  struct error *error = &invocation->error;
  const char *path = arena_format(arena, "%s/%s", folder, path_basename(adapter));
  const char *notices = arena_format(arena, "%s/" NOTICES_FILE, folder);
  const char *from = path_folder(arena, adapter);
  const char *inputs[] = {adapter, arena_format(arena, "%s/" PIPELINE_FILE_FORMAT, from, major),
                          arena_format(arena, "%s/" CANARY_FILE, from), NULL};
  SCOPED(output_files) files = {.rules = {force, inputs}};
  bool prepared = true;
  for (const char **input = inputs; *input; input++)
    prepared = prepared && add_copy(&files, *input, folder, error);
  prepared = prepared && make_room_for_notices(notices, force, error) &&
             notices_create(folder, error) && output_files_commit(&files, error);
  return prepared ? path : NULL;
}

// The compiler that was named, or else clang on the newest LLVM that has an adapter.
static bool choose_compiler(struct invocation *invocation, const struct install *install,
                            struct compiler *compiler) {
  if (invocation->arguments[0])
    return compilers_identify(&invocation->arena, invocation->arguments[0], compiler,
                              &invocation->error);
  *compiler = (struct compiler){.path = "clang", .host = "clang"};
  if (install->major_count)
    compiler->llvm_major = install->majors[install->major_count - 1];
  return true;
}

static bool check_compiler(const struct compiler *compiler, const char *adapter,
                           struct error *error) {
  static const char *const with_plugins[] = {"clang", "lld", "opt", "rustc"};
  if (strcmp(compiler->host, "gcc") == 0)
    return error_set(error, "%s cannot be recorded: it does not use LLVM", compiler->path);
  for (size_t i = 0; i < COUNT_OF(with_plugins); i++)
    if (strcmp(compiler->host, with_plugins[i]) == 0)
      return adapter || error_set(error,
                                  "%s cannot be recorded by flags: they load an adapter, and there "
                                  "is none for its LLVM. `optscope setup` may build one",
                                  compiler->path);
  return error_set(error, "there are no flags for %s; record it with `optscope record`",
                   compiler->path);
}

static void list_flags(struct arena *arena, const char *host, const char *adapter, bool link,
                       string_list *flags) {
  if (strcmp(host, "rustc") == 0) {
    VECTOR_PUSH(flags, arena_format(arena, "-Zllvm-plugins=%s", adapter));
  } else if (strcmp(host, "clang") != 0) {
    VECTOR_PUSH(flags, arena_format(arena, "--load-pass-plugin=%s", adapter));
  } else {
    // Otherwise clang warns in steps that do not use the flag, which fails under -Werror.
    VECTOR_PUSH(flags, "--start-no-unused-arguments");
    if (link)
      VECTOR_PUSH(flags, "-Xlinker");
    VECTOR_PUSH(flags,
                arena_format(arena, link ? "--load-pass-plugin=%s" : "-fpass-plugin=%s", adapter));
    VECTOR_PUSH(flags, "--end-no-unused-arguments");
  }
}

static void print_flags(const string_list *flags, const struct compiler *compiler, bool json) {
  SCOPED(buffer) out = {0};
  if (json) {
    buffer_append_byte(&out, '{');
    json_append_member(&out, "host", value_text(compiler->host));
    json_append_member(&out, "llvm_major", value_integer(compiler->llvm_major));
    buffer_append_string(&out, ", \"flags\": ");
    json_append_strings(&out, flags);
    buffer_append_byte(&out, '}');
  } else {
    text_append_command(&out, flags->items, flags->count);
  }
  puts(buffer_string(&out));
}

static int run(struct invocation *invocation) {
  const char *logs = NULL, *link = NULL, *json = NULL, *force = NULL;
  const struct option_spec specs[] = {
      {"logs", 0, "DIR", "have the compilers write their logs to DIR, without `record`", &logs},
      {"link", 0, NULL, "print clang's flags for a link with LTO and -fuse-ld=lld", &link},
      {"json", 0, NULL, "print one JSON object, with the flags as a list", &json},
      FORCE_OPTION(&force),
      {0},
  };
  if (!options_parse(invocation, specs, OPTIONS_ANYWHERE))
    return options_status(invocation);
  if (invocation->arguments[0] && invocation->arguments[1])
    return options_misuse(invocation, "name one compiler");
  struct install install;
  struct compiler compiler;
  if (!install_find(&invocation->arena, &install, &invocation->error) ||
      !choose_compiler(invocation, &install, &compiler))
    return STATUS_ERROR;
  const char *adapter = install_adapter(&invocation->arena, &install, compiler.llvm_major);
  if (!check_compiler(&compiler, adapter, &invocation->error))
    return STATUS_ERROR;
  if (logs &&
      !(adapter = prepare_logs(invocation, logs, adapter, compiler.llvm_major, force != NULL)))
    return STATUS_ERROR;
  SCOPED_LIST(string_list) flags = {0};
  list_flags(&invocation->arena, compiler.host, adapter, link != NULL, &flags);
  print_flags(&flags, &compiler, json != NULL);
  if (!invocation->arguments[0] && install.major_count > 1 && isatty(STDOUT_FILENO))
    output_line(stderr, "optscope: these are for clang %u alone; name the compiler for another",
                compiler.llvm_major);
  return STATUS_DONE;
}

const struct command command_flags = {
    "flags",
    "compiler flags for builds that `record` cannot reach",
    "[--logs DIR] [--link] [COMPILER]",
    "`record` needs no flags, except for a static compiler other than clang and lld, and where a\n"
    "sandbox or build tool clears the environment. The flags load the recorder as a pass plugin.\n"
    "They fit one LLVM major, and fail the compile of another: name the COMPILER (clang, ld.lld,\n"
    "opt or a nightly rustc), or get those for clang on the newest LLVM that optscope knows.\n"
    "\n"
    "Without --logs they record under `optscope record`, and do nothing otherwise. With it, DIR\n"
    "gets a copy of the plugin, and is all that the sandbox must be able to see and write.\n"
    "\n"
    "Examples:\n"
    "  optscope record -- make CFLAGS=\"-O2 $(optscope flags clang-22)\"\n"
    "\n"
    "  env -i /usr/bin/clang-22 -O2 $(optscope flags --logs logs clang-22) -c a.c\n"
    "  optscope import logs\n",
    run,
};
