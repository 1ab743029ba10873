#include "ingest/log_files.h"

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"

// The compiler may have been told to write other paths than it read.
static const char *undo_prefix_maps(struct arena *arena, const struct job *job, const char *path) {
  for (size_t i = job->word_count; i-- > 0;) {
    const char *word = job->words[i], *map = text_after(word, "-fdebug-prefix-map=");
    map = map ? map : text_after(word, "--remap-path-prefix=");
    map = !map && i && strcmp(job->words[i - 1], "--remap-path-prefix") == 0 ? word : map;
    const char *written = map ? strrchr(map, '=') : NULL;
    const char *real = written ? sources_remap(arena, path, slice_of(written + 1),
                                               arena_copy(arena, map, (size_t)(written - map)))
                               : NULL;
    if (real && file_is_regular(real = sources_locate(arena, job->directory, real)))
      return real;
  }
  return NULL;
}

// Julia names the files of Base from their folder, and the others of its own by where it was built.
static const char *find_in_julia(struct arena *arena, const struct job *job, const char *name) {
  const char *library = strstr(name, "/stdlib/v"), *compiler = strstr(name, "/Compiler/src/");
  if (name[0] == '/' && !library && !compiler)
    return NULL;
  const char *home = path_resolve(arena, path_folder(arena, job->program), "../share/julia");
  const char *path = path_resolve(arena, arena_format(arena, "%s/base", home),
                                  library    ? arena_format(arena, "..%s", library)
                                  : compiler ? arena_format(arena, "..%s", compiler)
                                             : name);
  return file_is_regular(path) ? path : NULL;
}

static const char *find_file(struct arena *arena, const struct job *job,
                             const struct logged_file *file) {
  const char *written = file->name[0] == '/' || !file->directory[0]
                            ? file->name
                            : arena_format(arena, "%s/%s", file->directory, file->name);
  const char *path = sources_locate(arena, job->directory, written);
  if (file_is_regular(path))
    return path;
  const char *other = undo_prefix_maps(arena, job, written);
  if (!other && strstr(job->command, "-compilation-dir"))
    other = sources_locate(arena, job->directory, file->name);
  return other && file_is_regular(other) ? other : path;
}

static bool is_system_header(struct arena *arena, const struct job *job, const char *path) {
  for (size_t i = 1; i < job->word_count; i++)
    if (job->words[i - 1][0] == '-' && text_ends_with(job->words[i - 1], "-isystem") &&
        path_inside(path_resolve(arena, job->directory, job->words[i]), path))
      return strcmp(job_shown_path(arena, job, path), job->subject) != 0;
  return false;
}

struct stage_files log_files_store(struct sources *sources, struct store *store,
                                   struct arena *arena, const struct log_reader *reader,
                                   const struct job *job) {
  struct stage_files files = {.count = 1};
  files.paths = arena_allocate(arena, (reader->stage.files.count + 1) * sizeof *files.paths);
  bool is_julia = strcmp(job->host, "julia") == 0;
  files.paths[0] = (struct slice){0};
  VECTOR_FOR_EACH(logged, &reader->stage.files) {
    const char *julias = is_julia ? find_in_julia(arena, job, logged->name) : NULL;
    struct source_file file = {.local = julias ? julias : find_file(arena, job, logged),
                               .compiled_ns = (int64_t)reader->header.start_realtime_ns};
    file.path = job_shown_path(arena, job, file.local);
    uint64_t key = map_hash_string(file.path, 0);
    if (!map_get(&sources->ids, key) &&
        (julias || (is_julia && strstr(file.local, "/.julia/packages/")) ||
         is_system_header(arena, job, file.local)))
      file.standing = SOURCE_SYSTEM;
    map_put(&files.ids, key, (uint64_t)sources_add(sources, store, &file));
    files.paths[files.count++] = slice_of(file.path);
  }
  return files;
}
