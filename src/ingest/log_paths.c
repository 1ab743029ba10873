#include "ingest/log_paths.h"

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "ingest/sources.h"

#include <md5.h>
#include <sha1.h>
#include <sha2.h>
#include <strings.h>
#include <sys/stat.h>

// ---- Prefix maps

// Reads the map that the job's word number `index` gives, if it gives one.
static bool read_map(struct arena *arena, const struct job *job, size_t index,
                     struct prefix_map *map) {
  const char *word = job->words[index], *value, *sign = NULL;
  if ((value = text_after(word, "-fdebug-compilation-dir=")) ||
      (value = text_after(word, "-ffile-compilation-dir="))) {
    *map = (struct prefix_map){job->directory, job->directory, value};
    return strcmp(value, job->directory) != 0;
  }
  // clang splits OLD=NEW at the first sign, and rustc at the last.
  if ((value = text_after(word, "-fdebug-prefix-map=")) ||
      (value = text_after(word, "-ffile-prefix-map=")))
    sign = strchr(value, '=');
  else if ((value = text_after(word, "--remap-path-prefix=")))
    sign = strrchr(value, '=');
  else if (index && strcmp(job->words[index - 1], "--remap-path-prefix") == 0)
    sign = strrchr(value = word, '=');
  if (sign)
    *map = (struct prefix_map){job->directory, arena_copy(arena, value, (size_t)(sign - value)),
                               sign + 1};
  return sign != NULL;
}

// NULL if the map cannot have made `written`.
static const char *undo_map(struct arena *arena, const struct prefix_map *map,
                            const char *written) {
  const char *real = sources_remap(arena, written, slice_of(map->written), map->real);
  return real ? sources_locate(arena, map->directory, real) : NULL;
}

// Returns the map's index in `paths->maps`.
static size_t remember_map(struct log_paths *paths, const struct prefix_map *map) {
  uint64_t key =
      map_hash_string(map->directory, map_hash_string(map->real, map_hash_string(map->written, 0)));
  uint64_t number = VECTOR_INTERN(&paths->maps, &paths->map_numbers, key,
                                  (struct prefix_map){arena_string(&paths->arena, map->directory),
                                                      arena_string(&paths->arena, map->real),
                                                      arena_string(&paths->arena, map->written)});
  return number - 1;
}

void log_paths_note_stage(struct log_paths *paths, const struct log_reader *reader,
                          const struct job *job) {
  struct log_file_identity identity;
  for (struct cursor rest = reader->stage.files_read; cursor_left(&rest) >= sizeof identity;) {
    cursor_read(&rest, &identity, sizeof identity);
    map_add(&paths->seen_read, map_hash(&identity, sizeof identity, 0));
  }
  if (paths->process == reader->header.process) // a link has thousands of stages and of words
    return;
  paths->process = reader->header.process;
  paths->own_maps.count = 0;
  SCOPED(arena) arena = {0};
  struct prefix_map map;
  for (size_t i = job->word_count; i-- > 0;)
    if (read_map(&arena, job, i, &map))
      VECTOR_PUSH(&paths->own_maps, remember_map(paths, &map));
}

// ---- Whether a file was read

static bool has_checksum(struct log_paths *paths, const char *path, const char *checksum) {
  enum { MATCHES = 1, DIFFERS };
  uint64_t key = map_hash_string(path, map_hash_string(checksum, 0));
  if (!map_get(&paths->checksums, key)) {
    char digest[SHA256_DIGEST_STRING_LENGTH];
    size_t size = strlen(checksum) + 1;
    const char *own = size == MD5_DIGEST_STRING_LENGTH    ? MD5File(path, digest)
                      : size == SHA1_DIGEST_STRING_LENGTH ? SHA1File(path, digest)
                                                          : SHA256File(path, digest);
    map_put(&paths->checksums, key, own && strcasecmp(own, checksum) == 0 ? MATCHES : DIFFERS);
  }
  return map_get(&paths->checksums, key) == MATCHES;
}

// `path` may be NULL.
static bool was_read(struct log_paths *paths, const struct logged_file *file, const char *path) {
  struct stat status;
  if (!path || stat(path, &status) != 0 || !S_ISREG(status.st_mode))
    return false;
  if (file->checksum[0])
    return status.st_size <= SOURCE_MAX_BYTES && has_checksum(paths, path, file->checksum);
  struct log_file_identity identity = {status.st_dev, status.st_ino};
  return map_get(&paths->seen_read, map_hash(&identity, sizeof identity, 0)) != 0;
}

// ---- Searching

// Two compiles may have mapped different files to one path. Without a checksum nothing tells which
// is meant, and then neither is taken.
static const char *search_by_earlier_maps(struct log_paths *paths, struct arena *arena,
                                          const struct logged_file *file, const char *written) {
  const char *found = NULL;
  VECTOR_FOR_EACH(map, &paths->maps) {
    const char *path = undo_map(arena, map, written);
    if (!was_read(paths, file, path))
      continue;
    if (found && !file->checksum[0] && !file_is_same(found, path))
      return NULL;
    found = path;
  }
  return found;
}

// For IR whose compile was not recorded. "/src/lib/a.c" is looked for as "src/lib/a.c", "lib/a.c"
// and "a.c", in `folder` and in each folder above it.
static const char *search_by_checksum(struct log_paths *paths, struct arena *arena,
                                      const struct logged_file *file, const char *written,
                                      const char *folder) {
  const char *whole = path_resolve(arena, "/", written);
  for (; folder[0] == '/' && folder[1]; folder = path_folder(arena, folder))
    for (const char *tail = whole; tail; tail = strchr(tail + 1, '/')) {
      const char *path = arena_format(arena, "%s%s", folder, tail);
      if (was_read(paths, file, path))
        return path;
    }
  return NULL;
}

// Every module of a link names the same headers, so the result is kept until more is known.
static const char *search_outside_job(struct log_paths *paths, struct arena *arena,
                                      const struct job *job, const struct logged_file *file,
                                      const char *written) {
  uint64_t key = map_hash_string(job->directory, paths->maps.count + paths->seen_read.count);
  key = map_hash_string(written, map_hash_string(file->checksum, key));
  if (!map_get(&paths->searches, key)) {
    const char *found = search_by_earlier_maps(paths, arena, file, written);
    if (!found && file->checksum[0])
      found = search_by_checksum(paths, arena, file, written, job->directory);
    map_put(&paths->searches, key, (uintptr_t)(found ? arena_string(&paths->arena, found) : ""));
  }
  const char *found = map_pointer(&paths->searches, key);
  return found && found[0] ? found : NULL;
}

struct located_file log_paths_locate(struct log_paths *paths, struct arena *arena,
                                     const struct job *job, const struct logged_file *file) {
  const char *written = file->name[0] == '/' || !file->directory[0]
                            ? file->name
                            : arena_format(arena, "%s/%s", file->directory, file->name);
  const char *as_written = sources_locate(arena, job->directory, written);
  const char *read = NULL, *existing = NULL;
  for (size_t i = 0; !read && i < paths->own_maps.count; i++) {
    const char *path = undo_map(arena, &paths->maps.items[paths->own_maps.items[i]], written);
    if (was_read(paths, file, path))
      read = path;
    else if (path && !existing && file_is_regular(path))
      existing = path;
  }
  if (!read && was_read(paths, file, as_written))
    read = as_written;
  if (!read && !existing)
    read = search_outside_job(paths, arena, job, file, written);
  if (read)
    return (struct located_file){read, file->checksum[0] ? FILE_HAS_CHECKSUM : FILE_SEEN_READ};
  return (struct located_file){existing && !file_is_regular(as_written) ? existing : as_written,
                               FILE_NOT_KNOWN_READ};
}

void log_paths_free(struct log_paths *paths) {
  map_free(&paths->seen_read);
  VECTOR_FREE(&paths->maps);
  map_free(&paths->map_numbers);
  VECTOR_FREE(&paths->own_maps);
  map_free(&paths->checksums);
  map_free(&paths->searches);
  arena_free(&paths->arena);
}
