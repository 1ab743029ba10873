#include "rerun/trace.h"

#include "base/cache_folder.h"
#include "base/file.h"
#include "store/reader.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define CACHE_BYTES (INT64_C(2) << 30)

struct cached {
  const char *path;
  struct stat status;
};

static int newest_first(const void *a, const void *b) {
  return ASCENDING(((const struct cached *)b)->status.st_mtime,
                   ((const struct cached *)a)->status.st_mtime);
}

static void trim_cache(struct arena *arena, const char *folder) {
  string_list paths = {0};
  VECTOR(struct cached) files = {0};
  struct error none;
  file_list(arena, folder, ".replay", &paths, &none);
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
  VECTOR_FREE(&files);
  VECTOR_FREE(&paths);
}

static void keep(struct arena *arena, const char *fresh, const char *folder, const char *cached) {
  struct error none;
  const char *beside = arena_format(arena, "%s.%ld.replay", cached, (long)getpid());
  trim_cache(arena, folder);
  if (file_copy(fresh, beside, &none) && rename(beside, cached) != 0)
    unlink(beside);
}

bool trace_open(struct trace *trace, struct replay *replay, const struct settings *settings,
                const char *emit, struct arena *arena, struct error *error) {
  const char *folder = cache_folder(arena);
  uint64_t key = map_hash(settings, sizeof *settings, replay->identity + (emit != NULL));
  const char *cached =
      folder ? arena_format(arena, "%s/%016llx.replay", folder, (unsigned long long)key) : "";
  struct error absent;
  if (store_read(&trace->database, cached, &absent)) {
    utimensat(AT_FDCWD, cached, NULL, 0);
  } else {
    const char *fresh = replay_run(replay, settings, emit, error)
                            ? replay_store(replay, emit != NULL, error)
                            : NULL;
    // It stays open when its folder is removed.
    if (!fresh || !store_read(&trace->database, arena_string(arena, fresh), error))
      return false;
    // What stopped it, such as the time limit or a full disk, may not do so again.
    if (folder && !SQL_RUN(&trace->database, "SELECT count(*) FROM warning"))
      keep(arena, fresh, folder, cached);
  }
  trace->doubt = arena_string(arena, replay_judge(replay, &trace->database));
  return true;
}
