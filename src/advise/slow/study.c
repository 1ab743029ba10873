#include "advise/slow/study.h"

#include "base/file.h"
#include "base/path.h"
#include "store/reader.h"
#include "store/source_lines.h"
#include "store/trust.h"

struct study study_of(struct database *recording, const struct replay_options *options,
                      struct row_notes *notes) {
  struct study study = {recording, options, notes,
                        .root = store_read_root(recording, &notes->arena)};
  build_cost_read(&study.cost, recording);
  return study;
}

void study_free(struct study *study) {
  MAP_FOR_EACH(entry, &study->sources)
    source_free(map_pointer(&study->sources, entry->key));
  map_free(&study->sources);
  build_cost_free(&study->cost);
}

bool study_has_locations(const struct study *study, int64_t module) {
  return SQL_RUN(study->recording,
                 "SELECT 1 FROM remark_block WHERE module_id = ?1"
                 " AND ?1 NOT IN (SELECT module_id FROM unlocated) LIMIT 1",
                 module);
}

static struct replay job_of_compiler(struct study *study, int64_t module, bool wants_locations) {
  struct replay replay = recompile_of(study->recording, module, study->options);
  replay.recompile.accepts_other_modules = true;
  SQL_FOR_EACH(row, study->recording,
               "SELECT identity, host = 'rustc', coalesce(frontend_command, command)"
               " FROM process JOIN module m ON process.id = process_id WHERE m.id = ?",
               module) {
    // The result tells about one compile of the past, so it never goes out of date.
    replay.recompile.cached_under = (uint64_t)column_integer(row, 0);
    if (wants_locations && !strstr(column_text(row, 2), "debuginfo=") &&
        !strstr(column_text(row, 2), "-debug-info-kind="))
      VECTOR_PUSH(&replay.recompile.flags,
                  column_integer(row, 1) ? "-Cdebuginfo=line-tables-only" : "-gline-tables-only");
  }
  return replay;
}

bool study_compile_again(struct study *study, int64_t module, const struct settings *settings,
                         bool needs_compiler, struct replay *replay) {
  bool wants_locations =
      !(settings->collect & COLLECT_FRONTEND) && !study_has_locations(study, module);
  *replay = needs_compiler ? job_of_compiler(study, module, wants_locations)
                           : replay_of(study->recording, module, study->options);
  replay->is_cached = !needs_compiler;
  replay->settings = *settings;
  replay->settings.collect |= COLLECT_DIGESTS;
  struct error error;
  bool has_run = rerun_run(&replay->job, &error);
  if (has_run && !replay->job.status)
    return true;
  row_notes_warn(study->notes, "a cause may be missing: %s",
                 has_run ? replay->job.failure.message : error.message);
  return false;
}

const char *study_path(struct study *study, struct database *from, const char *path) {
  struct arena *arena = &study->notes->arena;
  if (from == study->recording)
    return arena_string(arena, path);
  return path_from_root(arena, study->root,
                        path_resolve(arena, store_read_root(from, arena), path));
}

const struct source *study_source(struct study *study, int64_t process, const char *path) {
  struct source *source = map_pointer(&study->sources, map_hash_string(path, 0));
  if (source)
    return source->code ? source : NULL;
  struct arena *arena = &study->notes->arena;
  source = ARENA_NEW(arena, (struct source){.language = language_of_path(path)});
  map_put(&study->sources, map_hash_string(path, 0), (uintptr_t)source);
  int64_t file = SQL_RUN(study->recording, "SELECT id FROM file WHERE text = ?", path);
  const char *on_disk = path_resolve(arena, study->root, path);
  if (!source_text_read(study->recording, file, &source->text) &&
      !(trust_process(study->recording, process) && file_is_regular(on_disk) &&
        file_read(on_disk, SOURCE_MAX_BYTES, &source->text, IGNORE_ERROR)))
    return NULL;
  source_index(source);
  return source;
}

const char *study_bare_name(struct arena *arena, const char *name) {
  size_t end = strlen(name);
  for (int depth = 0; end && (depth > 0 || strchr(">:", name[end - 1])); end--)
    depth += (name[end - 1] == '>') - (name[end - 1] == '<');
  size_t start = end;
  while (start && !strchr(": ", name[start - 1]))
    start--;
  return arena_copy(arena, name + start, end - start);
}

int64_t study_function_before_link(const struct study *study, int64_t function) {
  int64_t earlier = SQL_RUN(
      study->recording,
      "SELECT e.id FROM function f CROSS JOIN module m ON m.id = f.module_id CROSS JOIN function e"
      " ON e.symbol_id = coalesce(f.origin_id, f.symbol_id) AND e.cycle_size = 0"
      " CROSS JOIN module n ON n.id = e.module_id WHERE f.id = ? AND m.phase GLOB '*-lto'"
      " AND n.phase = 'pre-link' AND e.instructions_after - e.instructions_before >"
      " f.instructions_after - f.instructions_before ORDER BY e.instructions_after DESC LIMIT 1",
      function);
  return earlier ? earlier : function;
}
