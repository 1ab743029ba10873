#include "store/outputs.h"

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"

#include <sys/stat.h>

bool outputs_exist(struct arena *arena, const char *root, const char *path) {
  return file_is_regular(path_resolve(arena, root, path));
}

const char *outputs_find(struct arena *arena, const char *root, const char *host,
                         const char *product) {
  static const char *const library_suffixes[] = {".rlib", ".so", ".a"};
  const char *path = arena_copy(arena, product, strlen(product) - text_ends_with(product, "-"));
  if (outputs_exist(arena, root, path))
    return path;
  for (size_t i = 0; strcmp(host, "rustc") == 0 && i < COUNT_OF(library_suffixes); i++) {
    const char *library = arena_format(arena, "%s/lib%s%s", path_folder(arena, path),
                                       path_basename(path), library_suffixes[i]);
    if (outputs_exist(arena, root, library))
      return library;
  }
  return NULL;
}

static void read_status(const char *file, struct output_state *output) {
  struct stat status = {0};
  stat(file, &status);
  output->bytes = status.st_size;
  output->modified_ns = status.st_mtim.tv_sec * 1000000000 + status.st_mtim.tv_nsec;
}

static int64_t hash_of(const char *file) {
  SCOPED_MAPPING bytes = {0};
  if (!file_map(file, &bytes, IGNORE_ERROR))
    return 0;
  return (int64_t)map_hash(bytes.bytes, bytes.length, 0);
}

void outputs_note(struct database *database, const char *root, int64_t run) {
  SQL_FOR_EACH(row, database, "SELECT id, host, subject, product FROM process WHERE run_id = ?",
               run) {
    SCOPED(arena) arena = {0};
    struct output_state output = {
        outputs_find(&arena, root, column_text(row, 1), column_text(row, 3)),
        .had_source = outputs_exist(&arena, root, column_text(row, 2))};
    if (output.path) {
      const char *file = path_resolve(&arena, root, output.path);
      read_status(file, &output);
      output.hash = hash_of(file);
    }
    SQL_RUN(database, "REPLACE INTO output VALUES(?, ?, ?, ?, ?, ?)", column_integer(row, 0),
            output.path, output.bytes, output.modified_ns, output.hash, output.had_source);
  }
}

// A file that ccache has restored has a new time and the same contents.
bool outputs_changed(struct arena *arena, const char *root, const struct output_state *output) {
  const char *file = path_resolve(arena, root, output->path);
  struct output_state now;
  read_status(file, &now);
  return now.bytes != output->bytes ||
         (now.modified_ns != output->modified_ns && hash_of(file) != output->hash);
}
