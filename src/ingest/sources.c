#include "ingest/sources.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/path.h"

#include <ctype.h>
#include <limits.h>
#include <strings.h>
#include <sys/stat.h>

// A time in the future is a wrong clock, and no sign of an edit.
static bool changed_since(const char *path, int64_t start_ns) {
  struct stat status;
  if (!start_ns || stat(path, &status) != 0)
    return false;
  uint64_t modified = (uint64_t)status.st_mtim.tv_sec * SECOND + (uint64_t)status.st_mtim.tv_nsec;
  return modified > (uint64_t)start_ns && modified <= clock_read(CLOCK_REALTIME);
}

bool sources_was_offered(const struct sources *sources, const char *path) {
  return map_get(&sources->offered, map_hash_string(path, 0)) != 0;
}

bool sources_would_store(const struct sources *sources, const struct source_file *file) {
  return file->local || file->text ? !sources_was_offered(sources, file->path)
                                   : !map_get(&sources->ids, map_hash_string(file->path, 0));
}

int64_t sources_add(struct sources *sources, struct store *store, const struct source_file *file) {
  uint64_t key = map_hash_string(file->path, 0);
  int64_t id = (int64_t)map_get(&sources->ids, key);
  if (!sources_would_store(sources, file))
    return id;
  if (file->local || file->text)
    map_add(&sources->offered, key);
  SCOPED(buffer) text = {0};
  if (file->text)
    buffer_append_string(&text, file->text);
  bool has_text = !sources->skip_text &&
                  (file->text ||
                   (file->local && file_read(file->local, SOURCE_MAX_BYTES, &text, IGNORE_ERROR) &&
                    !memchr(text.bytes, 0, MIN(text.length, 4096))));
  if (has_text && !file->text && changed_since(file->local, file->compiled_ns)) {
    sources->changed++;
    has_text = false;
  }
  id = store_add_source(store, file->path, file->standing,
                        (struct slice){has_text ? text.bytes : NULL, text.length});
  map_put(&sources->ids, key, (uint64_t)id);
  return id;
}

bool sources_is_named_like_code(const char *path) {
  static const char *const extensions[] = {
      "c",    "h",   "cc",  "cpp", "cxx", "c++", "hh",   "hpp",   "hxx", "h++", "inc", "inl",
      "ipp",  "tcc", "tpp", "def", "i",   "ii",  "m",    "mm",    "cu",  "cuh", "cl",  "hip",
      "cppm", "ixx", "rs",  "zig", "jl",  "py",  "d",    "di",    "f",   "for", "f77", "f90",
      "f95",  "f03", "f08", "ll",  "y",   "l",   "ispc", "swift", "s"};
  const char *dot = strrchr(path_basename(path), '.');
  for (size_t i = 0; dot && i < COUNT_OF(extensions); i++)
    if (strcasecmp(dot + 1, extensions[i]) == 0)
      return true;
  return !dot && strstr(path, "/include/");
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

// It has a backslash, or starts with a drive letter.
static bool is_windows_path(struct slice path) {
  return memchr(path.bytes, '\\', path.length) ||
         (path.length > 1 && isalpha((unsigned char)path.bytes[0]) && path.bytes[1] == ':');
}

// Windows takes both slashes for one character, and both cases of a letter.
static int comparable(char character, bool on_windows) {
  if (!on_windows)
    return character;
  return character == '\\' ? '/' : tolower((unsigned char)character);
}

const char *sources_remap(struct arena *arena, const char *path, struct slice from,
                          const char *to) {
  bool on_windows = from.length && is_windows_path(from);
  while (from.length > 1 && comparable(from.bytes[from.length - 1], on_windows) == '/')
    from.length--;
  if (!from.length || slice_is(from, "."))
    return path[0] == '/' ? NULL : arena_format(arena, "%s/%s", to, path);
  for (size_t i = 0; i < from.length; i++)
    if (comparable(path[i], on_windows) != comparable(from.bytes[i], on_windows))
      return NULL;
  const char *rest = path + from.length;
  bool has_slash = comparable(*rest, on_windows) == '/';
  if (*rest && !has_slash && comparable(rest[-1], on_windows) != '/')
    return NULL;
  return arena_format(arena, "%s%s%s", to, to[0] && *rest ? "/" : "", rest + has_slash);
}

void sources_free(struct sources *sources) {
  map_free(&sources->ids);
  map_free(&sources->offered);
}
