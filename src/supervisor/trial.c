#include "supervisor/trial.h"

#include "base/file.h"
#include "base/path.h"
#include "base/subprocess.h"
#include "base/workspace.h"
#include "store/reader.h"

#include <limits.h>
#include <unistd.h>

enum { SECONDS = 120 };

static const char *real_folder(struct arena *arena, const char *program) {
  char real[PATH_MAX] = "/";
  bool found = strchr(program, '/') && realpath(program, real);
  for (const char *const *folder = compilers_search_path(arena); !found && *folder; folder++)
    found = realpath(arena_format(arena, "%s/%s", *folder, program), real);
  return path_folder(arena, real);
}

static const char *text_or_null(struct arena *arena, sqlite3_stmt *row, int column) {
  return column_text(row, column)[0] ? column_copy(row, column, arena) : NULL;
}

static void read_recording(struct arena *arena, const char *path, bool is_lld,
                           struct trial *trial) {
  SCOPED_DATABASE database = {0};
  trial->has_compiled = true;
  if (!store_read(&database, path, IGNORE_ERROR))
    return;
  // The recording of lld also has the clang that made its input.
  SQL_FOR_EACH(row, &database,
               "SELECT llvm_version, l.tier, library FROM modules LEFT JOIN process_llvm l"
               " USING(process_id) WHERE NOT ? OR host = 'lld'",
               is_lld) {
    const char *version = text_or_null(arena, row, 0);
    trial->is_recorded = true;
    trial->tier = text_or_null(arena, row, 1);
    trial->library = text_or_null(arena, row, 2);
    // Without an adapter, llvmlite records only its major version.
    trial->version = version && trial->tier ? version : trial->version;
  }
  trial->problem = SQL_TEXT(arena, &database, "SELECT warning FROM warnings LIMIT 1");
}

static void record(struct arena *arena, const struct install *install,
                   const struct compiler *compiler, const char *folder, struct trial *trial) {
  bool is_lld = strcmp(compiler->host, "lld") == 0;
  const char *beside = real_folder(arena, compiler->path);
  if (is_lld && !file_is_regular(arena_format(arena, "%s/clang", beside))) {
    trial->is_recorded = install_adapter(arena, install, compiler->llvm_major) != NULL;
    trial->problem = "not tried, for want of a clang beside it";
    return;
  }
  const char *recording = arena_format(arena, "%s/trial.db", folder);
  const char *words[] = {
      "/proc/self/exe", "record", "--quiet",       "--collect",    "time", "-o",   recording, "--",
      "/bin/sh",        "-c",     compiler->trial, compiler->path, folder, beside, NULL};
  struct error failure;
  struct subprocess run = {compiler->path, words, .seconds = SECONDS, .has_no_memory_limit = true};
  if (subprocess_run(&run, &failure))
    trial->problem = arena_format(arena, "a trial compile failed: %s", failure.message);
  else
    read_recording(arena, recording, is_lld, trial);
  if (!trial->is_recorded && !trial->problem)
    trial->problem = "a trial compile was not recorded; see `optscope flags --help`";
}

bool trial_record(struct arena *arena, const struct install *install,
                  const struct compiler *compiler, struct trial *trial, struct error *error) {
  *trial = (struct trial){.version = compiler->version};
  if (!compiler->trial) {
    trial->problem = "it does not use LLVM; build with clang";
    return true;
  }
  const char *folder = workspace_create(arena, error);
  if (!folder)
    return false;
  record(arena, install, compiler, folder, trial);
  workspace_remove(folder);
  trial->has_adapter = trial->tier && strcmp(trial->tier, "adapter") == 0;
  trial->llvm_major = trial->version ? (unsigned)strtoul(trial->version, NULL, 10) : 0;
  return true;
}
