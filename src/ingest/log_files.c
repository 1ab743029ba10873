#include "ingest/log_files.h"

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"

// Julia names the files of Base from their folder, and the others of its own by where it was built.
const char *log_files_find_in_julia(struct arena *arena, const char *program, const char *name) {
  const char *library = strstr(name, "/stdlib/v"), *compiler = strstr(name, "/Compiler/src/");
  if (name[0] == '/' && !library && !compiler)
    return NULL;
  const char *home = path_resolve(arena, path_folder(arena, program), "../share/julia");
  const char *path = path_resolve(arena, arena_format(arena, "%s/base", home),
                                  library    ? arena_format(arena, "..%s", library)
                                  : compiler ? arena_format(arena, "..%s", compiler)
                                             : name);
  return file_is_regular(path) ? path : NULL;
}

static bool is_system_header(struct arena *arena, const struct job *job, const char *path) {
  for (size_t i = 1; i < job->word_count; i++)
    if (job->words[i - 1][0] == '-' && text_ends_with(job->words[i - 1], "-isystem") &&
        path_inside(path_resolve(arena, job->directory, job->words[i]), path))
      return strcmp(job_shown_path(arena, job, path), job->subject) != 0;
  return false;
}

// For a clang that has only the plugin, and whose reading of files is not seen.
static bool is_on_command_line(struct arena *arena, const struct job *job, const char *path) {
  if (strcmp(job->host, "lld") == 0) // it reads no sources, and has thousands of arguments
    return false;
  for (size_t i = 1; i < job->word_count; i++)
    if (strcmp(path_basename(job->words[i]), path_basename(path)) == 0 &&
        strcmp(job->words[i - 1], "-main-file-name") != 0 &&
        file_is_same(sources_locate(arena, job->directory, job->words[i]), path))
      return true;
  return false;
}

// JITs, Zig and unknown front ends give no checksums, and what they read is not seen. There, as in
// `import`, the file's name has to decide.
static bool leaves_no_proof(const struct job *job) {
  static const char *const proving_hosts[] = {"clang", "lld", "rustc", "opt", "llc"};
  for (size_t i = 0; i < COUNT_OF(proving_hosts); i++)
    if (strcmp(job->host, proving_hosts[i]) == 0)
      return false;
  return true;
}

static bool may_store(struct arena *arena, const struct job *job, const struct logged_file *logged,
                      struct located_file located) {
  if (located.proof != FILE_NOT_KNOWN_READ)
    return true;
  return !logged->checksum[0] &&
         (is_on_command_line(arena, job, located.path) ||
          (leaves_no_proof(job) && sources_is_named_like_code(located.path)));
}

static struct located_file locate(struct log_files *all, struct arena *arena, const struct job *job,
                                  const struct logged_file *logged, bool *is_julias) {
  const char *julias = strcmp(job->host, "julia") == 0
                           ? log_files_find_in_julia(arena, job->program, logged->name)
                           : NULL;
  *is_julias = julias != NULL;
  return julias ? (struct located_file){julias, FILE_NOT_KNOWN_READ}
                : log_paths_locate(&all->paths, arena, job, logged);
}

static enum source_standing standing_of(struct arena *arena, const struct job *job,
                                        const char *path, bool is_julias) {
  return is_julias || (strcmp(job->host, "julia") == 0 && strstr(path, "/.julia/packages/")) ||
                 is_system_header(arena, job, path)
             ? SOURCE_SYSTEM
             : SOURCE_ORDINARY;
}

struct source_file log_files_name(struct log_files *all, struct arena *arena, const struct job *job,
                                  const struct logged_file *logged) {
  bool is_julias;
  const char *path = locate(all, arena, job, logged, &is_julias).path;
  return (struct source_file){job_shown_path(arena, job, path),
                              .standing = standing_of(arena, job, path, is_julias)};
}

struct stage_files log_files_store(struct log_files *all, struct sources *sources,
                                   struct store *store, struct arena *arena,
                                   const struct log_reader *reader, const struct job *job) {
  struct stage_files files = {.count = 1};
  files.paths = arena_allocate(arena, (reader->stage.files.count + 1) * sizeof *files.paths);
  files.paths[0] = (struct slice){0};
  VECTOR_FOR_EACH(logged, &reader->stage.files) {
    bool is_julias;
    struct located_file located = locate(all, arena, job, logged, &is_julias);
    struct source_file file = {.path = job_shown_path(arena, job, located.path)};
    uint64_t key = map_hash_string(file.path, 0);
    if (logged->text)
      file.text = logged->text;
    else if (may_store(arena, job, logged, located))
      file.local = located.path;
    else if (!map_get(&sources->ids, key) && file_is_regular(located.path))
      VECTOR_PUSH(logged->checksum[0] ? &all->mismatched : &all->unread,
                  arena_string(&all->arena, file.path));
    if (located.proof != FILE_HAS_CHECKSUM)
      file.compiled_ns = (int64_t)reader->header.start_realtime_ns;
    if (sources_would_store(sources, &file))
      file.standing = standing_of(arena, job, located.path, is_julias);
    map_put(&files.ids, key, (uint64_t)sources_add(sources, store, &file));
    files.paths[files.count++] = slice_of(file.path);
  }
  return files;
}

// Counts those of `paths` that no later compile has read either, and gives the last of them.
static int64_t count_left_out(const struct sources *sources, const string_list *paths,
                              const char **example) {
  int64_t count = 0;
  VECTOR_FOR_EACH(path, paths) {
    if (!sources->skip_text && !sources_was_offered(sources, *path)) {
      *example = *path;
      count++;
    }
  }
  return count;
}

void log_files_finish(const struct log_files *all, const struct sources *sources,
                      struct store *store) {
  const char *example = NULL;
  int64_t count = sources->changed + count_left_out(sources, &all->mismatched, &example);
  if (count)
    store_warn(store, "the text of %lld source file%s is left out: it changed after the compile",
               COUNTED(count));
  if ((count = count_left_out(sources, &all->unread, &example)))
    store_warn(
        store,
        "the text of %lld file%s that code is attributed to, such as %s, is left out: no compiler "
        "was seen to read it, as when only a #line directive names it. "
        "`optscope annotate FILE --source-root DIR` reads it from disk",
        COUNTED(count), example);
}

void log_files_free(struct log_files *all) {
  log_paths_free(&all->paths);
  VECTOR_FREE(&all->unread);
  VECTOR_FREE(&all->mismatched);
  arena_free(&all->arena);
}
