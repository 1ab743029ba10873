// Only a replay tells which lines a module has, and a header may be in thousands. So the modules
// that are compiled from the file come first, and then those with a remark nearest to the line.
#include "model/line_modules.h"

#include "base/path.h"
#include "model/remark_scan.h"
#include "model/warnings.h"

enum { MOST_MODULES = 4 };

struct candidate {
  int64_t module;
  uint64_t distance;
};

typedef VECTOR(struct candidate) candidate_list;

struct search {
  struct map distances; // plus one, by module
  const char *path;
};

static void offer(struct search *search, int64_t module, uint64_t distance) {
  uint64_t known = map_get(&search->distances, (uint64_t)module);
  if (!known || distance + 1 < known)
    map_put(&search->distances, (uint64_t)module, distance + 1);
}

static bool search_remarks(struct search *search, struct database *database,
                           const struct place_filter *place, struct arena *arena,
                           struct error *error) {
  struct remark_filters filters = {.place.path = place->path, .as_made = true};
  struct remark_scan scan;
  SCOPED(row_notes) unused = {0};
  bool started = remark_scan_start(&scan, database, &filters, &unused, error);
  if (started && scan.file)
    search->path = arena_string(arena, remark_reader_file(&scan.reader, scan.file)->path);
  for (struct scanned_remark remark; search->path && remark_scan_next(&scan, &remark);)
    offer(search, scan.reader.block->module,
          1 + (uint64_t)llabs((int64_t)remark.place.line - place->first_line));
  // A function that was inlined whole may be named only in the arguments of remarks.
  SQL_FOR_EACH(row, database,
               "SELECT module_id FROM remark_file JOIN remark_block ON"
               " id = block_id WHERE file_id = ?",
               scan.file)
    offer(search, column_integer(row, 0), UINT32_MAX - 1);
  remark_scan_end(&scan, &unused);
  return started;
}

static bool search_names(struct search *search, struct database *database, const char *wanted,
                         struct arena *arena, struct error *error) {
  const char *known = search->path;
  SQL_FOR_EACH(row, database, "SELECT id, name, root FROM module, recording") {
    const char *path = path_resolve(arena, column_text(row, 2), column_text(row, 1));
    if (known ? strcmp(path, known) != 0
              : place_match_path(arena, wanted, path, column_text(row, 1)) < PLACE_SUFFIX)
      continue;
    if (search->path && strcmp(search->path, path) != 0)
      return error_set(error, "'%s' could be %s or %s; give more of the path", wanted, search->path,
                       path);
    search->path = path;
    offer(search, column_integer(row, 0), 0);
  }
  return true;
}

DEFINE_ORDER(nearest_first, struct candidate, UP(distance), UP(module))

DEFINE_ORDER(in_order_of_build, struct function_instance,
             ASCENDING(!strstr(b->phase, "-lto"), !strstr(a->phase, "-lto")), UP(module))

static bool lacks_ir(struct database *database, int64_t module) {
  return SQL_RUN(database,
                 "SELECT phase = 'jit' AND NOT EXISTS(SELECT 1 FROM history WHERE module_id = ?1)"
                 " AND NOT EXISTS(SELECT 1 FROM input WHERE module_id = ?1 AND length(bitcode))"
                 " FROM module WHERE id = ?1",
                 module);
}

// A JIT's module cannot be replayed, so one whose IR was not recorded can show nothing. If all are
// like that they stay, and the error for the first tells how to record the IR.
static void drop_without_ir(candidate_list *candidates, struct database *database,
                            struct row_notes *notes) {
  size_t kept = 0;
  VECTOR_FOR_EACH(candidate, candidates)
    if (!lacks_ir(database, candidate->module))
      candidates->items[kept++] = *candidate;
  if (!kept || kept == candidates->count)
    return;
  row_notes_warn(notes,
                 "%zu of the %zu modules with code from this file were not looked at, because "
                 "their IR was not recorded",
                 candidates->count - kept, candidates->count);
  candidates->count = kept;
}

static void choose(struct line_modules *found, struct database *database,
                   const struct search *search, const struct id_set *allowed, const char *phase,
                   struct row_notes *notes) {
  SCOPED_LIST(candidate_list) candidates = {0};
  MAP_FOR_EACH(entry, &search->distances)
    if (id_set_holds(allowed, (int64_t)entry->key))
      VECTOR_PUSH(&candidates, (struct candidate){(int64_t)entry->key, entry->value});
  drop_without_ir(&candidates, database, notes);
  VECTOR_SORT(&candidates, nearest_first);
  size_t left_out = 0;
  VECTOR_FOR_EACH(candidate, &candidates) {
    SQL_FOR_EACH(row, database,
                 "SELECT name, phase FROM module WHERE id = ?1 AND (?2 IS NULL OR phase = ?2)",
                 candidate->module, phase) {
      if (found->modules.count == MOST_MODULES)
        left_out++;
      else
        VECTOR_PUSH(&found->modules,
                    (struct function_instance){.module = candidate->module,
                                               .module_name = column_copy(row, 0, &notes->arena),
                                               .phase = column_copy(row, 1, &notes->arena)});
    }
  }
  VECTOR_SORT(&found->modules, in_order_of_build);
  if (left_out)
    row_notes_warn(notes,
                   "only the %d likeliest of %zu modules with code from this file were "
                   "looked at; --module or --function chooses others",
                   MOST_MODULES, MOST_MODULES + left_out);
}

bool line_modules_find(struct line_modules *found, struct database *database,
                       const struct place_filter *place, const struct subject_request *filters,
                       struct row_notes *notes, struct error *error) {
  struct search search = {0};
  struct selection selection;
  *found = (struct line_modules){0};
  selection_load(&selection, database,
                 &(struct filters){.function = filters->function, .module = filters->module},
                 notes);
  bool searched = search_remarks(&search, database, place, &notes->arena, error) &&
                  search_names(&search, database, place->path, &notes->arena, error);
  const struct map *named = &selection.modules.ids;
  for (size_t i = 0; i < named->capacity; i++)
    if (named->entries[i].value)
      offer(&search, (int64_t)named->entries[i].key, UINT32_MAX);
  // If no module is known to have the file and there are at most MOST_MODULES, try them all.
  SQL_FOR_EACH(row, database,
               "SELECT id FROM module WHERE ?1 AND (SELECT count(*) FROM module) <= ?2",
               !search.distances.count, MOST_MODULES)
    offer(&search, column_integer(row, 0), 0);
  if (searched && !search.distances.count)
    query_remark_warnings(database, false, notes);
  found->path = search.path ? search.path : place->path;
  if (searched)
    choose(found, database, &search, &selection.modules, filters->phase, notes);
  map_free(&search.distances);
  selection_free(&selection);
  return searched && database_check(database, error) &&
         (found->modules.count ||
          error_set(error,
                    "no module is known to have code from '%s'; if one has, name it with "
                    "--module or --function",
                    place->path));
}
