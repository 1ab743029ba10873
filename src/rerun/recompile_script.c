// Runs a Julia or Python script again, so that its JIT compiles a function from an edited source.
//
// The script runs in a mirror of its folders (rerun/mirror.h), where it can make new files. Unlike
// a compiler it may write anywhere, so it is not run unless the kernel can refuse that. It gets no
// sockets either. It is stopped as soon as the module's function has its code, unless the caller
// sets `runs_to_end`.
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "ingest/job.h"
#include "rerun/mirror.h"
#include "rerun/replay_result.h"
#include "store/writer.h"
#include "wire/jit_code.h"

static bool is_julia(const struct recompile *own) {
  return strcmp(own->compiler->host, "julia") == 0;
}

// The word that names the script, or the module after Python's -m. NULL for an interactive session
// or a worker, which would wait for input.
static const char *find_script(const string_list *words) {
  for (size_t i = 1; i < words->count; i++) {
    const char *word = words->items[i], *before = words->items[i - 1];
    if (strcmp(word, "-i") == 0 || strstr(word, "ipykernel") || strstr(word, "IJulia") ||
        text_after(word, "--worker") || text_after(word, "--output"))
      return NULL;
    if (word[0] != '-' && (text_ends_with(word, ".jl") || text_ends_with(word, ".py") ||
                           strcmp(before, "-m") == 0 || strcmp(before, "-e") == 0))
      return word;
  }
  return NULL;
}

const char *recompile_script_obstacle(struct replay *replay) {
  SCOPED_LIST(string_list) words = {0};
  job_split_command(&replay->job.arena, replay->recompile.command, &words);
  // The symbols in IR that was made again would not be the recording's.
  if (replay->settings.collect & ~(uint32_t)COLLECT_DEFAULT || replay->emits_assembly)
    return "a JIT's pipeline cannot be replayed; --collect +ir works only with an adapter";
  if (!find_script(&words))
    return "only a script is run again, and not an interactive session or a worker process";
  if (!subprocess_can_confine_writes())
    return "the script is not run again, because this kernel lacks Landlock, which would keep it "
           "from changing your files";
  return NULL;
}

// The recorded program has its links resolved, which loses a virtual environment. That is found
// again from where llvmlite is: PREFIX/lib/python3.N/site-packages/llvmlite.
static const char *find_python(struct replay *replay) {
  struct arena *arena = &replay->job.arena;
  const char *library =
      SQL_TEXT(arena, replay->recording, "SELECT library FROM process_llvm WHERE process_id = ?",
               replay->process);
  const char *end = library ? strstr(library, "/lib/python3") : NULL;
  const char *python =
      end ? arena_format(arena, "%.*s/bin/python", (int)(end - library), library) : "";
  return file_is_same(python, replay->recompile.program) ? python : replay->recompile.program;
}

// An absolute path that leads to an overlay is replaced by its mirror. Any other stays as it is, so
// that installed packages keep their compiled caches.
static const char *redirect_path(struct replay *replay, const char *path) {
  const char *plain = path[0] == '/' ? path_resolve(&replay->job.arena, "/", path) : NULL;
  VECTOR_FOR_EACH(overlay, &replay->recompile.overlays)
    if (plain && (strcmp(plain, overlay->path) == 0 || path_inside(plain, overlay->path)))
      return mirror_path(replay, plain);
  return path;
}

static void redirect_search_path(struct replay *replay, const char *name) {
  struct arena *arena = &replay->job.arena;
  const char *list = NULL;
  for (char *rest = arena_string(arena, getenv(name)), *folder; (folder = strsep(&rest, ":"));)
    list = arena_format(arena, "%s%c%s", list ? list : name, list ? ':' : '=',
                        redirect_path(replay, folder));
  if (list)
    VECTOR_PUSH(&replay->recompile.variables, list);
}

static void add_variables(struct replay *replay) {
  static const char *const search_paths[] = {"JULIA_PROJECT", "JULIA_LOAD_PATH", "PYTHONPATH"};
  struct recompile *own = &replay->recompile;
  struct arena *arena = &replay->job.arena;
  for (size_t i = 0; i < COUNT_OF(search_paths); i++)
    redirect_search_path(replay, search_paths[i]);
  // Julia writes only to the first depot. An empty entry stands for those that come with Julia.
  const char *depots = getenv("JULIA_DEPOT_PATH"), *home = getenv("HOME");
  VECTOR_PUSH(&own->variables,
              arena_format(arena, "JULIA_DEPOT_PATH=%s/depot:%s", replay->job.folder,
                           depots ? depots : arena_format(arena, "%s/.julia:", home ? home : "")));
  VECTOR_PUSH(&own->variables, arena_format(arena, "NUMBA_CACHE_DIR=%s/numba", replay->job.folder));
  // A module's own function is the one that had code in the fewest modules so far. The others are
  // callees that Numba has linked in.
  const char *stop =
      SQL_TEXT(arena, replay->recording,
               "WITH named AS (SELECT ifnull(signature, g.name) AS name, module_id FROM function f"
               "  JOIN given_name g ON g.symbol_id = f.symbol_id JOIN module m ON m.id = module_id"
               "  WHERE process_id = ?1 AND module_id <= ?2 AND wrapper IS NULL AND code_bytes > 0)"
               " SELECT count(*) || ' ' || name FROM named GROUP BY name HAVING max(module_id) = ?2"
               " ORDER BY count(*) LIMIT 1",
               replay->process, replay->module);
  if (stop && !own->runs_to_end)
    VECTOR_PUSH(&own->variables, arena_format(arena, JIT_STOP_VARIABLE "=%s", stop));
}

// Python looks for modules beside the script's real file, so the script must not be a link.
static void copy_script(struct replay *replay, const char *script) {
  struct recompile *own = &replay->recompile;
  struct arena *arena = &replay->job.arena;
  const char *path = path_resolve(arena, own->directory, script);
  VECTOR_FOR_EACH(overlay, &own->overlays)
    if (strcmp(overlay->path, path) == 0)
      return;
  SCOPED(buffer) text = {0};
  if (file_read(path, SOURCE_MAX_BYTES, &text, IGNORE_ERROR))
    VECTOR_PUSH(
        &own->overlays,
        (struct overlay){
            path, {arena_copy(arena, buffer_string(&text), text.length), text.length}, false});
}

bool recompile_prepare_script(struct replay *replay, struct error *error) {
  struct recompile *own = &replay->recompile;
  struct arena *arena = &replay->job.arena;
  SCOPED_LIST(string_list) recorded = {0};
  job_split_command(arena, own->command, &recorded);
  copy_script(replay, find_script(&recorded));
  if (!mirror_make(replay, error))
    return false;
  if (!is_julia(own))
    own->words.items[0] = find_python(replay);
  VECTOR_APPEND(&own->words, &own->flags);
  for (size_t i = 1; i < recorded.count; i++) {
    const char *word = recorded.items[i], *project = text_after(word, "--project=");
    VECTOR_PUSH(&own->words,
                project ? arena_format(arena, "--project=%s", redirect_path(replay, project))
                        : redirect_path(replay, word));
  }
  add_variables(replay);
  return true;
}

const char *recompile_script_missed_edit(struct replay *replay) {
  struct arena *arena = &replay->job.arena;
  VECTOR_FOR_EACH(overlay, &replay->recompile.overlays)
    if (overlay->is_edit &&
        SQL_RUN(&replay->result, "SELECT 1 FROM file WHERE text IN (?1, substr(?1, 2))",
                overlay->path))
      return arena_format(arena,
                          "the script loads %s by an absolute path, so it did not see the change",
                          overlay->path);
  return NULL;
}
