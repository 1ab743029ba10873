#include "model/subject.h"

#include "base/text.h"
#include "names/names.h"

enum { LISTED = 10, NAME_WIDTH = 100 };

struct candidate {
  struct function_instance where;
  const char *name, *key, *guid;
  int64_t self_ns;
  bool is_imported;
};

typedef VECTOR(struct candidate) candidate_list;

DEFINE_ORDER(costliest_first, struct candidate, UP(is_imported), DOWN(self_ns), UP(where.function))

static void add_candidate(struct database *database, int64_t id, const char *phase,
                          struct arena *arena, candidate_list *candidates) {
  SQL_FOR_EACH(row, database,
               "SELECT module_id, symbol, module, phase, function, key, guid, self_ns,"
               " linkage = 'imported' FROM functions JOIN module ON id = module_id"
               " WHERE function_id = ?1 AND (?2 IS NULL OR phase = ?2)",
               id, phase) {
    const char *texts[6];
    for (int i = 0; i < (int)COUNT_OF(texts); i++)
      texts[i] = column_copy(row, 1 + i, arena);
    VECTOR_PUSH(candidates,
                (struct candidate){{id, column_integer(row, 0), texts[0], texts[1], texts[2]},
                                   texts[3],
                                   texts[4],
                                   texts[5],
                                   column_integer(row, 7),
                                   column_integer(row, 8) != 0});
  }
}

// Drops clones such as "f(int) (.resume)" and JIT wrappers, unless nothing else matches.
static void drop_clones(candidate_list *candidates) {
  size_t kept = 0;
  for (size_t i = 0; i < candidates->count; i++)
    if (!strstr(candidates->items[i].name, " (.") &&
        !text_ends_with(candidates->items[i].name, " wrapper]"))
      candidates->items[kept++] = candidates->items[i];
  candidates->count = kept ? kept : candidates->count;
}

// For "f", prefers "space::f" to "space::f_more".
static void prefer_whole_names(candidate_list *candidates, const char *wanted) {
  size_t kept = 0, length = strlen(wanted);
  VECTOR_FOR_EACH(candidate, candidates) {
    size_t end = names_length_before_parameters(candidate->name);
    if (end >= length + 2 && text_after(candidate->name + end - length - 2, "::") &&
        text_after(candidate->name + end - length, wanted))
      candidates->items[kept++] = *candidate;
  }
  candidates->count = kept ? kept : candidates->count;
}

static bool is_same(const struct candidate *a, const struct candidate *b) {
  return strcmp(a->guid, b->guid) == 0 && strcmp(a->key, b->key) == 0;
}

static bool check_unique(const candidate_list *candidates, const char *wanted,
                         struct error *error) {
  SCOPED(buffer) list = {0};
  SCOPED(map) seen = {0};
  VECTOR_FOR_EACH(candidate, candidates) {
    uint64_t key = map_hash_string(candidate->key, map_hash_string(candidate->guid, 0));
    if (map_get(&seen, key) || (candidate->is_imported && seen.count))
      continue;
    map_add(&seen, key);
    if (seen.count > LISTED)
      continue;
    buffer_append_string(&list, "\n  ");
    size_t start = list.length;
    text_append_printable(&list, candidate->name);
    text_shorten(&list, start, NAME_WIDTH);
    buffer_append_string(&list, "  in ");
    text_append_printable(&list, candidate->where.module_name);
    if (strcmp(candidate->name, candidate->where.symbol) != 0 &&
        strlen(candidate->where.symbol) < NAME_WIDTH) {
      buffer_append_string(&list, "  as ");
      text_append_printable(&list, candidate->where.symbol);
    }
  }
  bool unique = seen.count == 1;
  if (!unique) {
    error_set(error, "'%.200s' matches %zu functions; give one's name or symbol, or --module%s",
              wanted, seen.count, seen.count > LISTED ? ". The costliest" : "");
    error_add_lines(error, buffer_string(&list));
  }
  return unique;
}

static void choose(struct subject *subject, const candidate_list *candidates,
                   struct row_notes *notes) {
  const struct candidate *first = &candidates->items[0], *early = NULL, *late = NULL;
  size_t others = 0;
  VECTOR_FOR_EACH(candidate, candidates) {
    if (!is_same(candidate, first) || candidate->is_imported != first->is_imported)
      continue;
    const struct candidate **slot = text_ends_with(candidate->where.phase, "-lto") ? &late : &early;
    others += *slot != NULL;
    *slot = *slot ? *slot : candidate;
  }
  // Prefer the module of the link that has the same name as the module of the compile.
  VECTOR_FOR_EACH(candidate, candidates)
    if (late && is_same(candidate, first) && strcmp(candidate->where.phase, "pre-link") == 0 &&
        strcmp(candidate->where.module_name, late->where.module_name) == 0)
      early = candidate;
  if (early && late && strcmp(early->where.phase, "pre-link") != 0) {
    *(early == first ? &late : &early) = NULL;
    others++;
  }
  *subject = (struct subject){first->name, .key = first->key};
  if (early)
    subject->parts[subject->part_count++] = early->where;
  if (late)
    subject->parts[subject->part_count++] = late->where;
  if (others)
    row_notes_warn(notes,
                   "this is the copy in %s (#%lld); %zu other module%s one, which "
                   "--module chooses",
                   subject->parts[0].module_name, (long long)subject->parts[0].module, others,
                   others == 1 ? " has" : "s have");
}

bool subject_find(struct subject *subject, struct database *database,
                  const struct subject_request *request, struct row_notes *notes,
                  struct error *error) {
  SCOPED(selection) selection;
  SCOPED(row_notes) misses = {0};
  SCOPED_LIST(candidate_list) candidates = {0};
  selection_load(&selection, database,
                 &(struct filters){.function = request->function, .module = request->module},
                 &misses);
  const struct map *ids = &selection.functions.ids;
  for (size_t i = 0; i < ids->capacity; i++)
    if (ids->entries[i].value)
      add_candidate(database, (int64_t)ids->entries[i].key, request->phase, &notes->arena,
                    &candidates);
  drop_clones(&candidates);
  if (request->function)
    prefer_whole_names(&candidates, request->function);
  VECTOR_SORT(&candidates, costliest_first);
  bool found = database_check(database, error);
  if (found && !candidates.count)
    found = error_set(error, "%s",
                      misses.warnings.count ? misses.warnings.items[0]
                                            : "the function is not in that phase");
  if ((found = found && check_unique(&candidates, request->function, error)))
    choose(subject, &candidates, notes);
  if (found && !request->phase && !request->module && subject->part_count == 1 &&
      strcmp(subject->parts[0].phase, "pre-link") == 0 &&
      SQL_RUN(database,
              "SELECT instructions_after > 0 AND EXISTS (SELECT 1 FROM module WHERE phase LIKE "
              "'%-lto') FROM function WHERE id = ?",
              subject->parts[0].function))
    row_notes_warn(notes, "no recorded link has this function: the linker dropped it as "
                          "unused, or its file was not linked");
  return found;
}

struct pass_choice subject_parse_pass(struct arena *arena, const char *text) {
  const char *colon = strrchr(text, ':');
  if (!colon || !colon[1] || colon[1 + strspn(colon + 1, "0123456789")])
    return (struct pass_choice){text, 0};
  int64_t run = strtoll(colon + 1, NULL, 10);
  return (struct pass_choice){arena_copy(arena, text, (size_t)(colon - text)), run ? run : -1};
}

bool subject_select_pass(struct database *database, const char *name, struct id_set *passes,
                         struct error *error) {
  struct selection selection;
  SCOPED(row_notes) misses = {0};
  selection_load(&selection, database, &(struct filters){.pass = name}, &misses);
  *passes = selection.passes;
  SCOPED(buffer) list = {0};
  bool is_exact = false;
  sqlite3_stmt *row = SQL_ROWS(
      database, "SELECT id, name, ?1 COLLATE NOCASE IN (name, pipeline_name) FROM pass", name);
  for (size_t listed = 0; database_next(database, row);) {
    if (!id_set_holds(passes, column_integer(row, 0)))
      continue;
    is_exact |= column_integer(row, 2) != 0;
    if (listed++ < LISTED)
      buffer_format(&list, "%s%s", list.length ? ", " : "", column_text(row, 1));
  }
  return misses.warnings.count ? error_set(error, "%s", misses.warnings.items[0])
                               : is_exact || passes->ids.count == 1 ||
                                     error_set(error, "'%s' could be any of %zu passes: %s", name,
                                               passes->ids.count, buffer_string(&list));
}
