#include "rerun/cache.h"

#include "base/cache_folder.h"
#include "base/file.h"
#include "base/path.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define SUFFIX ".replay"
#define CACHE_BYTES (INT64_C(2) << 30)

struct cached {
  const char *path;
  struct stat status;
};

DEFINE_ORDER(newest_first, struct cached, DOWN(status.st_mtime))

static void trim_cache(struct arena *arena, const char *folder) {
  SCOPED_LIST(string_list) paths = {0};
  SCOPED_VECTOR(struct cached) files = {0};
  file_list(arena, folder, SUFFIX, &paths, IGNORE_ERROR);
  VECTOR_FOR_EACH(path, &paths) {
    struct cached file = {.path = *path};
    if (stat(*path, &file.status) == 0)
      VECTOR_PUSH(&files, file);
  }
  VECTOR_SORT(&files, newest_first);
  int64_t total = 0;
  VECTOR_FOR_EACH(file, &files)
    if ((total += file->status.st_size) > CACHE_BYTES)
      unlink(file->path);
}

const char *cache_path(struct arena *arena, uint64_t key) {
  const char *folder = cache_folder(arena);
  return folder ? arena_format(arena, "%s/%016llx" SUFFIX, folder, (unsigned long long)key) : NULL;
}

bool cache_use(const char *path) {
  utimensat(AT_FDCWD, path, NULL, 0);
  return file_is_regular(path);
}

void cache_add(struct arena *arena, const char *result, const char *path) {
  const char *draft = arena_format(arena, "%s.%ld" SUFFIX, path, (long)getpid());
  trim_cache(arena, path_folder(arena, path));
  if (file_copy(result, draft, IGNORE_ERROR) && rename(draft, path) != 0)
    unlink(draft);
}
