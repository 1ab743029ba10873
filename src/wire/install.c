#include "wire/install.h"

#include "base/file.h"
#include "base/path.h"
#include "wire/library_files.h"

#include <limits.h>
#include <unistd.h>

const char *install_adapter(struct arena *arena, const struct install *install, unsigned major) {
  for (size_t i = 0; i < install->major_count; i++)
    if (install->majors[i] == major)
      return arena_format(arena, "%s/" ADAPTER_FILE_FORMAT, install->folder, major);
  return NULL;
}

const char *install_worker(struct arena *arena, const struct install *install, unsigned major) {
  const char *path = arena_format(arena, "%s/" ADAPTER_FILE_PREFIX "%u", install->folder, major);
  return install_adapter(arena, install, major) && access(path, F_OK) == 0 ? path : NULL;
}

const char *install_choose_worker(struct arena *arena, const struct install *install,
                                  uint64_t major, struct error *error) {
  major = major || !install->major_count ? major : install->majors[install->major_count - 1];
  const char *worker = major < UINT_MAX ? install_worker(arena, install, (unsigned)major) : NULL;
  if (!worker)
    error_set(error,
              "this needs LLVM %llu, and this optscope was built for LLVM %s. Install that LLVM "
              "with its headers, and build optscope again",
              (unsigned long long)major, install->majors_text);
  return worker;
}

static bool list_adapters(struct arena *arena, struct install *install, struct error *error) {
  string_list paths = {0};
  bool listed = file_list(arena, install->folder, ".so", &paths, error);
  unsigned *majors = arena_allocate(arena, paths.count * sizeof *majors);
  VECTOR_FOR_EACH(path, &paths) {
    const char *name = path_basename(*path);
    unsigned major = (unsigned)strtoul(name + strcspn(name, "123456789"), NULL, 10);
    if (strcmp(name, arena_format(arena, ADAPTER_FILE_FORMAT, major)) != 0)
      continue;
    install->majors_text = install->major_count
                               ? arena_format(arena, "%s, %u", install->majors_text, major)
                               : arena_format(arena, "%u", major);
    majors[install->major_count++] = major;
  }
  install->majors = majors;
  VECTOR_FREE(&paths);
  return listed;
}

bool install_find(struct arena *arena, struct install *install, struct error *error) {
  *install = (struct install){.majors_text = "(none)"};
  char program[PATH_MAX] = "";
  if (readlink("/proc/self/exe", program, sizeof program - 1) < 0)
    return error_from_errno(error, "cannot find optscope's own folder through /proc/self/exe");
  install->folder = path_resolve(arena, path_folder(arena, program), "../lib/optscope");
  const char *preload = arena_format(arena, "%s/" PRELOAD_FILE, install->folder);
  if (access(preload, R_OK) != 0)
    return error_from_errno(error, "optscope's installation is incomplete: %s", preload);
  return list_adapters(arena, install, error);
}
