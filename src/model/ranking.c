#include "model/ranking.h"

#include "base/progress.h"
#include "store/block.h"

struct ranker {
  struct database *database;
  const struct selection *selection;
  size_t limit;
  struct ranking ranking;
  struct map groups; // for rows that are sums: index + 1 in `ranking.rows`, by id
  int64_t offered;
  int64_t threshold; // no row below this can be among those kept
};

DEFINE_ORDER(compare_rows, struct ranked, DOWN(self_ns), UP(id), UP(pass))

static void keep_largest(struct ranker *ranker) {
  VECTOR_SORT(&ranker->ranking.rows, compare_rows);
  if (ranker->limit && ranker->ranking.rows.count >= ranker->limit) {
    ranker->ranking.rows.count = ranker->limit;
    ranker->threshold = ranker->ranking.rows.items[ranker->limit - 1].self_ns;
  }
}

// Adds a row whose figures are final. Rows beyond the limit are dropped on the way, to save memory.
static inline void offer(struct ranker *ranker, struct ranked row) {
  ranker->offered++;
  if (row.self_ns < ranker->threshold)
    return;
  VECTOR_PUSH(&ranker->ranking.rows, row);
  if (ranker->limit && ranker->ranking.rows.count / 2 > ranker->limit)
    keep_largest(ranker);
}

// Finds or adds the row that sums the times of `id`. The pointer is valid until the next call.
static inline struct ranked *group(struct ranker *ranker, int64_t id) {
  uint64_t index = map_get(&ranker->groups, (uint64_t)id);
  if (!index) {
    VECTOR_PUSH(&ranker->ranking.rows, (struct ranked){.id = id});
    index = ranker->ranking.rows.count;
    map_put(&ranker->groups, (uint64_t)id, index);
    ranker->offered++;
  }
  return &ranker->ranking.rows.items[index - 1];
}

static void scan_block(struct ranker *ranker, enum grouping grouping, const struct block *block,
                       int64_t module) {
  for (size_t i = 0; i < block->row_count; i++) {
    const int64_t *pair = block_row(block, i);
    if (!id_set_holds(&ranker->selection->functions, pair[BLOCK_FUNCTION]))
      continue;
    if (grouping == BY_PAIR) {
      offer(ranker, (struct ranked){.id = pair[BLOCK_FUNCTION],
                                    .pass = pair[BLOCK_PASS],
                                    .self_ns = pair[BLOCK_NS],
                                    .count = pair[PAIR_RUNS]});
      continue;
    }
    struct ranked *sum = group(ranker, grouping == BY_PASS     ? pair[BLOCK_PASS]
                                       : grouping == BY_MODULE ? module
                                                               : pair[BLOCK_FUNCTION]);
    add_wrapping(&sum->self_ns, pair[BLOCK_NS]);
    add_wrapping(&sum->count, pair[PAIR_RUNS]);
  }
}

struct id_range {
  int64_t first, last;
};

static struct id_range range_of(const struct id_set *set) {
  if (!set->restricted)
    return (struct id_range){INT64_MIN, INT64_MAX};
  struct id_range range = {INT64_MAX, INT64_MIN};
  MAP_FOR_EACH(entry, &set->ids) {
    int64_t id = (int64_t)entry->key;
    range = (struct id_range){MIN(id, range.first), MAX(id, range.last)};
  }
  return range;
}

// Without filters, blocks are read in the order of their slowest pair. A short ranking can then
// skip most of them.
static void scan_pairs(struct ranker *ranker, enum grouping grouping) {
  const struct selection *selection = ranker->selection;
  bool whole_blocks = !selection->passes.restricted && !selection->functions.restricted;
  SCOPED(block) block = {.kind = BLOCK_PAIRS};
  // The ids of passes have no gaps.
  block.wanted_count = 1 + (size_t)SQL_RUN(ranker->database, "SELECT count(*) FROM pass");
  SCOPED_MEMORY bool *wanted = memory_allocate(block.wanted_count, sizeof *wanted);
  for (size_t pass = 0; pass < block.wanted_count; pass++)
    wanted[pass] = id_set_holds(&selection->passes, (int64_t)pass);
  block.wanted_passes = selection->passes.restricted ? wanted : NULL;
  int64_t last = SQL_RUN(ranker->database, "SELECT max(id) FROM block");
  struct id_range modules = range_of(&selection->modules);
  struct id_range functions = range_of(&selection->functions);
  SQL_FOR_EACH(row, ranker->database,
               "SELECT id, module_id, largest_ns, row_count FROM block"
               " WHERE module_id BETWEEN ? AND ? AND kind = ?"
               " AND last_function >= ? AND first_function <= ?"
               " ORDER BY iif(?, -largest_ns, id)",
               modules.first, modules.last, BLOCK_PAIRS, functions.first, functions.last,
               whole_blocks) {
    if (!id_set_holds(&selection->modules, column_integer(row, 1)))
      continue;
    if (whole_blocks && column_integer(row, 2) < ranker->threshold) {
      add_wrapping(&ranker->offered, column_integer(row, 3));
      continue;
    }
    if (!whole_blocks)
      progress_show("reading times", column_integer(row, 0), last);
    block_load(&block, ranker->database, column_integer(row, 0));
    scan_block(ranker, grouping, &block, column_integer(row, 1));
  }
  progress_clear();
}

// Offers the rows of a query for id, module, time and runs.
static void read_totals(struct ranker *ranker, const struct id_set *ids, const char *query) {
  struct database *database = ranker->database;
  SQL_FOR_EACH(row, database, query)
    if (id_set_holds(ids, column_integer(row, 0)) &&
        id_set_holds(&ranker->selection->modules, column_integer(row, 1)))
      offer(ranker, (struct ranked){.id = column_integer(row, 0),
                                    .self_ns = column_integer(row, 2),
                                    .count = column_integer(row, 3)});
}

// Maps symbol ids to template ids. A template whose name has no "<>", or the "()" of D and Zig,
// counts only if at least two symbols share it: see names_template().
static struct map find_templates(struct database *database) {
  SCOPED(map) doubtful = {0};
  struct map templates = {0}; // `doubtful` maps a template to its count of symbols, plus 1
  SQL_FOR_EACH(row, database,
               "SELECT id FROM template WHERE NOT instr(text, '<>')"
               " AND (NOT instr(text, '()') OR instr(text, '::'))"
               " EXCEPT SELECT template_id FROM given_name"
               " CROSS JOIN symbol ON symbol.id = symbol_id")
    map_put(&doubtful, (uint64_t)column_integer(row, 0), 1);
  sqlite3_stmt *row = SQL_ROWS(database, "SELECT template_id FROM symbol WHERE template_id NOT NULL"
                                         " AND instr(text, '17h') AND NOT instr(text, '.llvm.')");
  while (doubtful.count && database_next(database, row)) {
    uint64_t template = (uint64_t)column_integer(row, 0), count = map_get(&doubtful, template);
    if (count)
      map_put(&doubtful, template, count + 1);
  }
  row = SQL_ROWS(database, "SELECT id, template_id FROM symbol WHERE template_id NOT NULL");
  while (database_next(database, row)) {
    uint64_t template = (uint64_t)column_integer(row, 1), count = map_get(&doubtful, template);
    if (!count || count > 2)
      map_put(&templates, (uint64_t)column_integer(row, 0), template);
  }
  return templates;
}

static void rank_templates(struct ranker *ranker) {
  struct database *database = ranker->database;
  const struct selection *selection = ranker->selection;
  SCOPED(map) templates = find_templates(database);
  struct ranker of_passes = {.database = database, .selection = selection};
  if (selection->passes.restricted)
    scan_pairs(&of_passes, BY_FUNCTION);
  SQL_FOR_EACH(row, database,
               "SELECT id, module_id, self_ns, iif(cycle_size = 0, symbol_id, NULL),"
               " instructions_before, code_bytes FROM function") {
    int64_t function = column_integer(row, 0), symbol = column_integer(row, 3);
    if (!id_set_holds(&selection->functions, function) ||
        !id_set_holds(&selection->modules, column_integer(row, 1)) ||
        (selection->passes.restricted && !map_get(&of_passes.groups, (uint64_t)function)))
      continue;
    struct ranked *sum = group(ranker, (int64_t)map_get(&templates, (uint64_t)symbol));
    add_wrapping(&sum->self_ns, selection->passes.restricted ? group(&of_passes, function)->self_ns
                                                             : column_integer(row, 2));
    add_wrapping(&sum->instructions, column_integer(row, 4));
    add_wrapping(&sum->code_bytes, column_integer(row, 5));
    sum->count += symbol != 0;
  }
  VECTOR_FREE(&of_passes.ranking.rows);
  map_free(&of_passes.groups);
}

struct ranking ranking_compute(struct database *database, enum grouping grouping,
                               const struct selection *selection, size_t limit) {
  struct ranker ranker = {.database = database, .selection = selection, .limit = limit};
  bool all_passes = !selection->passes.restricted;
  // Use the stored totals, unless a filter selects only a part of what they sum.
  if (grouping == BY_TEMPLATE)
    rank_templates(&ranker);
  else if (grouping == BY_FUNCTION && all_passes)
    read_totals(&ranker, &selection->functions, "SELECT id, module_id, self_ns, 0 FROM function");
  else if (grouping == BY_MODULE && all_passes && !selection->functions.restricted)
    read_totals(&ranker, &selection->modules,
                "SELECT id, id, optimizer_ns + codegen_ns, 0 FROM module");
  else if (grouping == BY_PASS && !selection->modules.restricted)
    read_totals(&ranker, &selection->passes,
                "SELECT id, 0, self_ns, runs FROM pass WHERE self_ns OR runs");
  else
    scan_pairs(&ranker, grouping);
  keep_largest(&ranker);
  ranker.ranking.omitted = ranker.offered;
  add_wrapping(&ranker.ranking.omitted, -(int64_t)ranker.ranking.rows.count);
  map_free(&ranker.groups);
  return ranker.ranking;
}

DEFINE_ORDER(by_whole_compile, struct ranked, DOWN(cpu_ns), UP(id))

struct ranking ranking_of_modules(struct database *database, const struct build_cost *cost,
                                  const struct selection *selection, size_t limit) {
  struct ranking ranking = ranking_compute(database, BY_MODULE, selection, 0);
  VECTOR_FOR_EACH(row, &ranking.rows) {
    row->cpu_ns = cost_of_module(cost, row->id)->cpu_ns;
    row->frontend_ns = cost_of_module(cost, row->id)->frontend_ns;
  }
  if (!selection_splits_modules(selection))
    VECTOR_SORT(&ranking.rows, by_whole_compile);
  if (limit && ranking.rows.count > limit) {
    ranking.omitted = (int64_t)(ranking.rows.count - limit);
    ranking.rows.count = limit;
  }
  return ranking;
}
