#include "ingest/sources.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/path.h"

#include <limits.h>
#include <sys/stat.h>

// A time in the future is a wrong clock, and no sign of an edit.
static bool changed_since(const char *path, int64_t start_ns) {
  struct stat status;
  if (!start_ns || stat(path, &status) != 0)
    return false;
  uint64_t modified = (uint64_t)status.st_mtim.tv_sec * SECOND + (uint64_t)status.st_mtim.tv_nsec;
  return modified > (uint64_t)start_ns && modified <= clock_read(CLOCK_REALTIME);
}

int64_t sources_add(struct sources *sources, struct store *store, const struct source_file *file) {
  uint64_t key = map_hash_string(file->path, 0);
  int64_t id = (int64_t)map_get(&sources->ids, key);
  if (id)
    return id;
  struct buffer text = {0};
  struct error unread;
  bool has_text = file->local && !sources->skip_text &&
                  file_read(file->local, SOURCE_MAX_BYTES, &text, &unread) &&
                  !memchr(text.bytes, 0, text.length < 4096 ? text.length : 4096);
  if (has_text && changed_since(file->local, file->compiled_ns)) {
    sources->changed++;
    has_text = false;
  }
  id = store_add_source(store, file->path, file->standing,
                        (struct slice){has_text ? text.bytes : NULL, text.length});
  buffer_free(&text);
  map_put(&sources->ids, key, (uint64_t)id);
  return id;
}

const char *sources_locate(struct arena *arena, const char *folder, const char *path) {
  const char *plain = path_resolve(arena, folder, path);
  if (!strstr(path, "../") && !strstr(folder, "/.."))
    return plain;
  char real[PATH_MAX];
  const char *joined = path[0] == '/' ? path : arena_format(arena, "%s/%s", folder, path);
  struct stat by_text, by_system;
  bool same = stat(plain, &by_text) == 0 && stat(joined, &by_system) == 0 &&
              by_text.st_ino == by_system.st_ino && by_text.st_dev == by_system.st_dev;
  return same || !realpath(path_folder(arena, joined), real)
             ? plain
             : path_resolve(arena, real, path_basename(path));
}

const char *sources_remap(struct arena *arena, const char *path, struct slice from,
                          const char *to) {
  while (from.length > 1 && from.bytes[from.length - 1] == '/')
    from.length--;
  if (!from.length || slice_is(from, "."))
    return path[0] == '/' ? NULL : arena_format(arena, "%s/%s", to, path);
  if (strncmp(path, from.bytes, from.length) != 0)
    return NULL;
  const char *rest = path + from.length;
  if (*rest && *rest != '/' && rest[-1] != '/')
    return NULL;
  return arena_format(arena, "%s%s%s", to, to[0] && *rest ? "/" : "", rest + (*rest == '/'));
}

void sources_free(struct sources *sources) {
  map_free(&sources->ids);
}
