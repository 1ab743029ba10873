#include "wire/install.h"

#include "base/file.h"
#include "base/path.h"
#include "wire/library_files.h"
#include "wire/user_cache.h"

#include <limits.h>
#include <unistd.h>

const char *install_adapter(struct arena *arena, const struct install *install, unsigned major) {
  const char *folders[] = {install->folder, install->built_folder};
  for (size_t i = 0; i < COUNT_OF(folders) && folders[i] && folders[i][0]; i++) {
    const char *path = arena_format(arena, "%s/" ADAPTER_FILE_FORMAT, folders[i], major);
    if (access(path, F_OK) == 0)
      return path;
  }
  return NULL;
}

DEFINE_ORDER(smallest_first, unsigned, ASCENDING(*a, *b))

static bool list_adapters(struct arena *arena, struct install *install, struct error *error) {
  SCOPED_LIST(string_list) paths = {0};
  file_list(arena, install->built_folder, ".so", &paths, IGNORE_ERROR);
  bool listed = file_list(arena, install->folder, ".so", &paths, error);
  unsigned *majors = arena_allocate(arena, paths.count * sizeof *majors);
  VECTOR_FOR_EACH(path, &paths) {
    const char *name = path_basename(*path);
    unsigned major = (unsigned)strtoul(name + strcspn(name, "123456789"), NULL, 10);
    const char *chosen = install_adapter(arena, install, major);
    if (chosen && strcmp(*path, chosen) == 0)
      majors[install->major_count++] = major;
  }
  qsort(majors, install->major_count, sizeof *majors, smallest_first);
  for (size_t i = 0; i < install->major_count; i++)
    install->majors_text = i ? arena_format(arena, "%s, %u", install->majors_text, majors[i])
                             : arena_format(arena, "%u", majors[i]);
  install->majors = majors;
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
  char built[PATH_MAX];
  user_cache_find_built(built, NULL, install->folder, "");
  install->built_folder = arena_string(arena, built);
  return list_adapters(arena, install, error);
}
