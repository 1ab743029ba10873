#include "supervisor/setup.h"

#include "base/file.h"
#include "base/path.h"
#include "base/subprocess.h"
#include "base/text.h"
#include "base/workspace.h"
#include "binary/elf.h"
#include "wire/canary.h"
#include "wire/library_files.h"

#include <unistd.h>

unsigned setup_headers_major(struct arena *arena, const char *folder) {
  static const char marker[] = "#define LLVM_VERSION_MAJOR ";
  SCOPED(buffer) text = {0};
  const char *line = file_read(arena_format(arena, "%s/llvm/Config/llvm-config.h", folder), 1 << 20,
                               &text, IGNORE_ERROR)
                         ? strstr(buffer_string(&text), marker)
                         : NULL;
  return line ? (unsigned)strtoul(line + strlen(marker), NULL, 10) : 0;
}

// The headers that came with the library are the likeliest to fit it. rustc, Zig and Julia bring
// none, but those of any build of the same release do.
static const char *find_headers(struct arena *arena, unsigned major, const char *library) {
  SCOPED_LIST(string_list) folders = {0};
  if (library)
    VECTOR_PUSH(&folders, path_resolve(arena, library, "../../include"));
  if (library) // as for lib/julia/libLLVM.so
    VECTOR_PUSH(&folders, path_resolve(arena, library, "../../../include"));
  VECTOR_PUSH(&folders, arena_format(arena, "/usr/lib/llvm-%u/include", major));  // Debian
  VECTOR_PUSH(&folders, arena_format(arena, "/usr/lib64/llvm%u/include", major)); // Fedora
  VECTOR_PUSH(&folders, arena_format(arena, "/usr/lib/llvm%u/include", major));   // Arch
  VECTOR_PUSH(&folders, arena_format(arena, "/usr/lib/llvm/%u/include", major));  // Gentoo
  for (const char *const *folder = compilers_search_path(arena); *folder; folder++)
    if ((*folder)[0] == '/')
      VECTOR_PUSH(&folders, path_resolve(arena, *folder, "../include"));
  VECTOR_FOR_EACH(folder, &folders)
    if (setup_headers_major(arena, *folder) == major)
      return *folder;
  return NULL;
}

static const char *package_command(struct arena *arena, unsigned major, const char *library) {
  for (const char *folder = library ? library : ""; strlen(folder) > 1;) {
    folder = path_folder(arena, folder);
    if (access(arena_format(arena, "%s/conda-meta", folder), F_OK) == 0)
      return arena_format(arena, "conda install -p %s llvmdev=%u",
                          ARENA_TEXT(arena, text_append_shell_word, folder), major);
  }
  return access("/etc/debian_version", F_OK) == 0
             ? arena_format(arena, "sudo apt install llvm-%u-dev", major)
             : arena_format(arena, "sudo dnf install llvm%u-devel", major);
}

// A failure is noted for the library, so that `doctor` does not go on suggesting the same attempt.
static const char *failure_file(struct arena *arena, const struct install *install,
                                const struct trial *trial) {
  uint64_t key = file_stamp(trial->library ? trial->library : "", trial->llvm_major);
  return arena_format(arena, "%s/failure-%016llx", install->built_folder, (unsigned long long)key);
}

// Whether this is a static clang or lld that exports none of its LLVM.
static bool hides_llvm(const char *path) {
  struct elf_file file;
  if (!path || !elf_file_open(&file, path, IGNORE_ERROR))
    return false;
  struct slice names = elf_file_bytes_named(&file, ".dynstr");
  bool exports = names.length && memmem(names.bytes, names.length, "_ZN4llvm11PassBuilder",
                                        strlen("_ZN4llvm11PassBuilder"));
  elf_file_close(&file);
  return !exports;
}

struct setup_plan setup_plan(struct arena *arena, const struct install *install,
                             const struct trial *trial) {
  struct setup_plan plan = {0};
  unsigned major = trial->llvm_major;
  SCOPED(buffer) failure = {0};
  // Without a tier, the trouble may be the lack of an adapter. Or it may be another, such as an
  // llvmlite that is stripped of its symbols.
  if (!trial->tier &&
      (!trial->has_compiled || major < OLDEST_ADAPTER || install_adapter(arena, install, major)))
    plan.obstacle = trial->problem;
  else if (canary_tier_is("portable"))
    plan.obstacle = TIER_VARIABLE " is set to portable";
  else if (major < OLDEST_ADAPTER)
    plan.obstacle = arena_format(arena, "adapters need LLVM %d or later", OLDEST_ADAPTER);
  else if (trial->tier && hides_llvm(trial->library))
    plan.obstacle = "its LLVM is linked in and not exported, so no adapter can reach it";
  if (file_read(failure_file(arena, install, trial), 1 << 20, &failure, IGNORE_ERROR))
    plan.failure = arena_string(arena, buffer_string(&failure));
  plan.headers = major ? find_headers(arena, major, trial->library) : NULL;
  plan.package = package_command(arena, major, trial->library);
  return plan;
}

// The files that make an adapter usable, up to a NULL. The adapter is last, so that a build that is
// running finds the others with it.
static const char *const *files_of(struct arena *arena, unsigned major) {
  string_list names = {0};
  VECTOR_PUSH(&names, CANARY_FILE);
  VECTOR_PUSH(&names, arena_format(arena, WORKER_FILE_FORMAT, major));
  VECTOR_PUSH(&names, arena_format(arena, PIPELINE_FILE_FORMAT, major));
  VECTOR_PUSH(&names, arena_format(arena, ADAPTER_FILE_FORMAT, major));
  return subprocess_list(arena, &names);
}

// Makes the named files in `to` as they are in `from`, which may lack them. A file is replaced and
// not overwritten, since a running compiler may have it loaded.
static bool mirror(struct arena *arena, const char *const *names, const char *from, const char *to,
                   struct error *error) {
  if (!file_make_folders(to, 0700, error))
    return false;
  for (const char *draft = arena_format(arena, "%s/draft-%ld", to, (long)getpid()); *names;
       names++) {
    const char *source = arena_format(arena, "%s/%s", from, *names);
    const char *target = arena_format(arena, "%s/%s", to, *names);
    SCOPED_MAPPING bytes = {0};
    bool done = !file_is_regular(source)
                    ? (unlink(target), true)
                    : file_map(source, &bytes, error) && file_write(draft, bytes, 0755, error) &&
                          (rename(draft, target) == 0 || error_from_errno(error, "%s", target));
    if (!done) {
      unlink(draft);
      return false;
    }
  }
  return true;
}

static enum setup_outcome compile(struct arena *arena, const struct install *install,
                                  unsigned major, const char *headers, const char *folder,
                                  struct error *error) {
  enum { SECONDS = 3600, STATUS_UNFIT = 1 }; // see cmake/setup-build.in
  const char *script = arena_format(arena, "%s/" SETUP_FOLDER "/build", install->folder);
  const char *words[] = {"/bin/sh", script, arena_format(arena, "%u", major),
                         headers,   folder, NULL};
  int status =
      subprocess_run(&(struct subprocess){"the C++ compiler", words, .seconds = SECONDS,
                                          .error_prefixes = (const char *[]){"setup: ", NULL}},
                     error);
  return !status ? SETUP_DONE : status == STATUS_UNFIT ? SETUP_UNFIT : SETUP_FAILED;
}

static enum setup_outcome put_in_place(struct arena *arena, const struct install *install,
                                       const struct compiler *compiler, unsigned major,
                                       const char *folder, struct error *error) {
  const char *const *names = files_of(arena, major);
  const char *earlier = arena_format(arena, "%s/earlier", folder);
  if (!mirror(arena, names + 1, install->built_folder, earlier, error))
    return SETUP_FAILED;
  struct trial trial = {0};
  bool was_tried = mirror(arena, names, folder, install->built_folder, error) &&
                   trial_record(arena, install, compiler, &trial, error);
  if (trial.has_adapter)
    return SETUP_DONE;
  if (was_tried)
    error_set(error, "the adapter from those headers does not fit it: %s",
              trial.problem ? trial.problem : "it was not used");
  mirror(arena, names + 1, earlier, install->built_folder, IGNORE_ERROR);
  return was_tried ? SETUP_UNFIT : SETUP_FAILED;
}

enum setup_outcome setup_build(struct arena *arena, const struct install *install,
                               const struct compiler *compiler, const struct trial *trial,
                               const char *headers, struct error *error) {
  unsigned major = trial->llvm_major;
  if (!install->built_folder[0]) {
    error_set(error,
              "there is no folder for adapters: set HOME or XDG_CACHE_HOME, and check that "
              "%s/" SETUP_FOLDER " is installed",
              install->folder);
    return SETUP_FAILED;
  }
  const char *folder =
      file_make_folders(install->built_folder, 0700, error) ? workspace_create(arena, error) : NULL;
  if (!folder)
    return SETUP_FAILED;
  workspace_remove_on_signal(folder);
  enum setup_outcome outcome = compile(arena, install, major, headers, folder, error);
  if (outcome == SETUP_DONE)
    outcome = put_in_place(arena, install, compiler, major, folder, error);
  workspace_keep_on_signal(folder);
  workspace_remove(folder);
  const char *failure = failure_file(arena, install, trial);
  if (outcome == SETUP_UNFIT)
    file_write(failure, slice_of(error->message), 0600, IGNORE_ERROR);
  else if (outcome == SETUP_DONE)
    unlink(failure);
  return outcome;
}
