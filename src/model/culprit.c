#include "model/culprit.h"

#include "model/ranking.h"

static void name_function(struct culprit *culprit, struct database *database, int64_t function,
                          struct arena *arena) {
  // For a call graph cycle (SCC), this names the function that the cycle is recorded under.
  SQL_FOR_EACH(
      row, database,
      "SELECT module_id, text, coalesce(g.name, source_name(text)), phase"
      " FROM function f JOIN module m ON m.id = module_id LEFT JOIN given_name g USING (symbol_id)"
      " LEFT JOIN symbol s ON s.id = f.symbol_id WHERE f.id = ?",
      function) {
    culprit->module = column_integer(row, 0);
    culprit->phase = column_copy(row, 3, arena);
    culprit->symbol = column_value(row, 1, arena).text;
    culprit->function = column_value(row, 2, arena).text;
  }
}

// Makes the function's slowest pass among `passes` the culprit, if it beats the current culprit.
static void consider_pairs(struct culprit *culprit, struct database *database, int64_t function,
                           const struct id_set *passes, struct arena *arena) {
  sqlite3_stmt *row =
      SQL_ROWS(database,
               "SELECT pass_id, name, b.self_ns, b.runs FROM pair_block b CROSS JOIN"
               " pass p ON p.id = pass_id WHERE function_id = ? AND kind = 'pass'",
               function);
  bool is_slower = false;
  while (database_next(database, row)) {
    if (!id_set_holds(passes, column_integer(row, 0)) ||
        (culprit->pass && column_integer(row, 2) <= culprit->self_ns))
      continue;
    culprit->pass = column_copy(row, 1, arena);
    culprit->self_ns = column_integer(row, 2);
    culprit->runs = column_integer(row, 3);
    is_slower = true;
  }
  if (is_slower)
    name_function(culprit, database, function, arena);
}

// If the compiler died in an analysis, the culprit is the pass that asked for that analysis.
static void take_interruption(struct culprit *culprit, struct database *database, int64_t function,
                              const char *stack, const struct id_set *passes, struct arena *arena) {
  int64_t innermost = 0;
  for (const char *name = stack, *end; name; name = end ? end + strlen(" > ") : NULL) {
    end = strstr(name, " > ");
    int64_t pass = SQL_RUN(database, "SELECT id FROM pass WHERE name = ? AND kind = 'pass'",
                           end ? arena_copy(arena, name, (size_t)(end - name)) : name);
    innermost = pass ? pass : innermost;
  }
  if (!innermost || !id_set_holds(passes, innermost))
    return;
  struct id_set only = {.restricted = true};
  map_add(&only.ids, (uint64_t)innermost);
  consider_pairs(culprit, database, function, &only, arena);
  map_free(&only.ids);
  culprit->is_interrupted = culprit->pass != NULL;
}

static void consider_interruptions(struct culprit *culprit, struct database *database,
                                   const struct subject *subject, const struct id_set *passes,
                                   struct arena *arena) {
  sqlite3_stmt *row =
      SQL_ROWS(database, "SELECT function_id, stack, i.module_id, text FROM"
                         " interruption i JOIN function f ON f.id = function_id"
                         " LEFT JOIN symbol s ON s.id = f.symbol_id ORDER BY cpu_ns DESC");
  while (!culprit->pass && database_next(database, row)) {
    bool is_wanted = !subject->part_count;
    for (size_t i = 0; i < subject->part_count; i++)
      is_wanted |= subject->parts[i].module == column_integer(row, 2) &&
                   strcmp(subject->parts[i].symbol, column_text(row, 3)) == 0;
    if (is_wanted)
      take_interruption(culprit, database, column_integer(row, 0), column_copy(row, 1, arena),
                        passes, arena);
  }
}

// The number of a run continues from the compile into the LTO link, as in `history`.
static void consider_parts(struct culprit *culprit, struct database *database,
                           const struct subject *subject, const struct id_set *passes,
                           struct arena *arena) {
  if (subject->part_count)
    consider_pairs(culprit, database, subject->parts[0].function, passes, arena);
  if (subject->part_count < 2 || (culprit->run && culprit->run <= culprit->runs))
    return;
  struct culprit early = *culprit;
  culprit->pass = culprit->run ? NULL : culprit->pass;
  consider_pairs(culprit, database, subject->parts[1].function, passes, arena);
  if (!culprit->pass || culprit->module == early.module) {
    *culprit = early;
    return;
  }
  culprit->earlier_runs =
      SQL_RUN(database,
              "SELECT total(b.runs) FROM pair_block b CROSS JOIN pass p ON p.id = pass_id WHERE "
              "function_id = ? AND name = ?",
              subject->parts[0].function, culprit->pass);
  culprit->run -= culprit->run > 0 ? culprit->earlier_runs : 0;
}

static void consider_slowest(struct culprit *culprit, struct database *database,
                             const struct subject_request *request, const struct id_set *passes,
                             struct row_notes *notes) {
  enum { LOOKED_AT = 20 }; // more than 1, since the slowest pairs may be analyses
  SCOPED(selection) selection;
  selection_load(&selection, database, &(struct filters){.module = request->module}, notes);
  struct selection narrowed = {*passes, .modules = selection.modules};
  struct ranking ranking = ranking_compute(database, BY_PAIR, &narrowed, LOOKED_AT);
  VECTOR_FOR_EACH(pair, &ranking.rows)
    consider_pairs(culprit, database, pair->id, passes, &notes->arena);
  VECTOR_FREE(&ranking.rows);
}

// For a module or CGSCC pass, which has no time recorded on the function itself.
static void take_outer_pass(struct culprit *culprit, struct database *database,
                            const struct subject *subject, const struct id_set *passes,
                            struct arena *arena) {
  SQL_FOR_EACH(row, database, "SELECT id, name FROM pass WHERE kind = 'pass'")
    if (id_set_holds(passes, column_integer(row, 0)))
      culprit->pass = column_copy(row, 1, arena);
  name_function(culprit, database, subject->parts[0].function, arena);
}

bool culprit_find(struct culprit *culprit, struct database *database,
                  const struct subject_request *request, const char *pass, struct row_notes *notes,
                  struct error *error) {
  struct arena *arena = &notes->arena;
  struct subject subject = {0};
  struct id_set passes = {0};
  struct pass_choice choice = pass ? subject_parse_pass(arena, pass) : (struct pass_choice){0};
  *culprit = (struct culprit){.run = choice.run};
  bool found = (!request->function || subject_find(&subject, database, request, notes, error)) &&
               (!pass || subject_select_pass(database, choice.name, &passes, error));
  if (found && !choice.run)
    consider_interruptions(culprit, database, &subject, &passes, arena);
  if (culprit->is_interrupted)
    culprit->run = culprit->runs;
  if (found && !culprit->is_interrupted)
    consider_parts(culprit, database, &subject, &passes, arena);
  if (found && !culprit->pass && !request->function)
    consider_slowest(culprit, database, request, &passes, notes);
  if (found && !culprit->pass && subject.part_count && pass)
    take_outer_pass(culprit, database, &subject, &passes, arena);
  map_free(&passes.ids);
  if (!found || !database_check(database, error))
    return false;
  if (culprit->run < 0 || (culprit->runs && culprit->run > culprit->runs))
    return error_set(error, "%s has runs 1 to %lld on that function", culprit->pass,
                     (long long)culprit->earlier_runs + culprit->runs);
  return culprit->pass || error_set(error,
                                    pass ? "'%s' is an analysis or a pass manager; name the "
                                           "pass that it runs for"
                                         : "the recording has no run of a pass there%s",
                                    pass ? pass : "");
}
