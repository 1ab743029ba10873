#include "model/ranking.h"

#include "base/progress.h"
#include "base/sorted.h"
#include "store/block.h"
#include "store/module_totals.h"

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

// The order of compare_rows(), by a stable radix sort on each of its members from the last to the
// first. On the half million pairs of a large module, it takes a tenth of the time of qsort().
static void sort_many_rows(struct ranking *ranking) {
  struct sorted_row {
    uint64_t key;
    const struct ranked *row;
  };
  SCOPED_VECTOR(struct sorted_row) order = {0};
  VECTOR_FOR_EACH(row, &ranking->rows)
    VECTOR_PUSH(&order, (struct sorted_row){.row = row});
  for (int member = 0; member < 3; member++) {
    VECTOR_FOR_EACH(item, &order) {
      int64_t key = member == 0   ? item->row->pass
                    : member == 1 ? item->row->id
                                  : ~item->row->self_ns;
      item->key = (uint64_t)key ^ UINT64_C(1) << 63;
    }
    VECTOR_SORT_BY_KEY(&order);
  }
  struct ranked *rows = memory_resize(NULL, order.count, sizeof *rows);
  for (size_t i = 0; i < order.count; i++)
    rows[i] = *order.items[i].row;
  free(ranking->rows.items);
  ranking->rows.items = rows;
  ranking->rows.capacity = order.count;
}

static void keep_largest(struct ranker *ranker) {
  enum { MANY_ROWS = 2000 };
  size_t count = ranker->ranking.rows.count;
  if (count >= MANY_ROWS && (!ranker->limit || count <= ranker->limit))
    sort_many_rows(&ranker->ranking);
  else
    VECTOR_KEEP_FIRST(&ranker->ranking.rows, ranker->limit, compare_rows);
  if (ranker->limit && ranker->ranking.rows.count == ranker->limit)
    ranker->threshold = ranker->ranking.rows.items[ranker->limit - 1].self_ns;
}

// Adds a row whose figures are final. Rows beyond the limit are dropped on the way, to save memory.
static inline void offer(struct ranker *ranker, struct ranked row) {
  add_wrapping(&ranker->offered, 1);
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

// Has `block` decode only the selected passes. Release the result with free().
static bool *want_selected_passes(struct ranker *ranker, struct block *block) {
  // The ids of passes have no gaps.
  block->wanted_count = 1 + (size_t)SQL_RUN(ranker->database, "SELECT count(*) FROM pass");
  bool *wanted = memory_allocate(block->wanted_count, sizeof *wanted);
  for (size_t pass = 0; pass < block->wanted_count; pass++)
    wanted[pass] = id_set_holds(&ranker->selection->passes, (int64_t)pass);
  block->wanted_passes = ranker->selection->passes.restricted ? wanted : NULL;
  return wanted;
}

// Without filters, blocks are read in the order of their slowest pair. A short ranking can then
// stop early.
static void scan_slowest_pairs(struct ranker *ranker) {
  struct database *database = ranker->database;
  SCOPED(block) block = {.kind = BLOCK_PAIRS};
  sqlite3_stmt *row = SQL_ROWS(
      database, "SELECT id, largest_ns FROM block WHERE kind = ? ORDER BY 2 DESC", BLOCK_PAIRS);
  while (database_next(database, row) && column_integer(row, 1) >= ranker->threshold) {
    block_load(&block, database, column_integer(row, 0));
    scan_block(ranker, BY_PAIR, &block, 0);
  }
  ranker->offered =
      SQL_RUN(database, "SELECT total(row_count) FROM block WHERE kind = ?", BLOCK_PAIRS);
}

static void scan_pairs(struct ranker *ranker, enum grouping grouping) {
  const struct selection *selection = ranker->selection;
  bool whole_blocks = !selection->passes.restricted && !selection->functions.restricted;
  if (whole_blocks && grouping == BY_PAIR && !selection->modules.restricted) {
    scan_slowest_pairs(ranker);
    return;
  }
  SCOPED(block) block = {.kind = BLOCK_PAIRS};
  SCOPED_MEMORY bool *wanted = want_selected_passes(ranker, &block);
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

DEFINE_ORDER(by_slowest_pair, struct module_total, DOWN(largest_ns), UP(id))

// The total of the selected passes in one module. If it has several of them, `functions` is
// UNKNOWN.
static struct module_total add_up_module(struct digest *digest, const struct block *block,
                                         enum grouping grouping) {
  struct module_total sum = {.id = digest->module}, total;
  while (module_totals_next(digest, block->wanted_passes, block->wanted_count, &total)) {
    sum.functions = sum.count ? UNKNOWN : total.functions;
    add_wrapping(&sum.count, total.count);
    add_wrapping(&sum.self_ns, total.self_ns);
    add_wrapping(&sum.runs, total.runs);
    sum.largest_ns = MAX(sum.largest_ns, total.largest_ns);
  }
  if (grouping == BY_FUNCTION && sum.functions != sum.count) // a row may be the sum of some pairs
    sum.largest_ns = sum.self_ns;
  return sum;
}

static void offer_module(struct ranker *ranker, enum grouping grouping, struct block *block,
                         int64_t module) {
  struct ranker functions = {.selection = ranker->selection};
  SQL_FOR_EACH(row, ranker->database, "SELECT id FROM block WHERE module_id = ? AND kind = ?",
               module, BLOCK_PAIRS) {
    block_load(block, ranker->database, column_integer(row, 0));
    scan_block(grouping == BY_PAIR ? ranker : &functions, grouping, block, module);
  }
  VECTOR_FOR_EACH(function, &functions.ranking.rows)
    offer(ranker, *function);
  VECTOR_FREE(&functions.ranking.rows);
  map_free(&functions.groups);
}

// Like scan_pairs(), for some passes and all functions of a large recording. It reads the blocks of
// only those modules that could have one of the kept rows, or whose rows it cannot else count.
static void scan_totals_of_passes(struct ranker *ranker, enum grouping grouping) {
  SCOPED(block) block = {.kind = BLOCK_PAIRS};
  SCOPED_MEMORY bool *wanted = want_selected_passes(ranker, &block);
  SCOPED_VECTOR(struct module_total) modules = {0};
  for (struct digest digest = {ranker->database, .kind = DIGEST_PASS_TOTALS};
       digest_next(&digest);) {
    struct module_total sum = add_up_module(&digest, &block, grouping);
    if (sum.count && id_set_holds(&ranker->selection->modules, digest.module))
      VECTOR_PUSH(&modules, sum);
  }
  VECTOR_SORT(&modules, by_slowest_pair);
  VECTOR_FOR_EACH(module, &modules) {
    int64_t rows = grouping == BY_PAIR ? module->count : module->functions;
    if (grouping == BY_MODULE)
      offer(ranker, (struct ranked){module->id, .self_ns = module->self_ns, .count = module->runs});
    else if (module->largest_ns < ranker->threshold && rows != UNKNOWN)
      add_wrapping(&ranker->offered, rows);
    else
      offer_module(ranker, grouping, &block, module->id);
  }
}

// Offers the rows of a query for id, module, time and runs.
static void offer_rows(struct ranker *ranker, const struct id_set *ids, sqlite3_stmt *row) {
  while (database_next(ranker->database, row))
    if (id_set_holds(ids, column_integer(row, 0)) &&
        id_set_holds(&ranker->selection->modules, column_integer(row, 1)))
      offer(ranker, (struct ranked){.id = column_integer(row, 0),
                                    .self_ns = column_integer(row, 2),
                                    .count = column_integer(row, 3)});
}

// The ids of the templates that are none. One whose name has no "<>", or the "()" of D and Zig,
// counts only if at least two symbols share it: see names_template().
static struct map find_false_templates(struct database *database) {
  SCOPED(map) doubtful = {0}, named = {0}; // `doubtful` has a template's count of symbols, plus 1
  SQL_FOR_EACH(row, database,
               "SELECT template_id FROM given_name CROSS JOIN symbol ON symbol.id = symbol_id")
    map_add(&named, (uint64_t)column_integer(row, 0));
  SQL_FOR_EACH(row, database, "SELECT id, text FROM template") {
    const char *name = column_text(row, 1);
    if (!strstr(name, "<>") && (!strstr(name, "()") || strstr(name, "::")) &&
        !map_get(&named, (uint64_t)column_integer(row, 0)))
      map_put(&doubtful, (uint64_t)column_integer(row, 0), 1);
  }
  sqlite3_stmt *row = SQL_ROWS(database, "SELECT template_id FROM symbol WHERE template_id NOT NULL"
                                         " AND instr(text, '17h') AND NOT instr(text, '.llvm.')");
  while (doubtful.count && database_next(database, row))
    if (map_get(&doubtful, (uint64_t)column_integer(row, 0)))
      map_count(&doubtful, (uint64_t)column_integer(row, 0));
  struct map false_templates = {0};
  MAP_FOR_EACH(template, &doubtful)
    if (template->value <= 2)
      map_add(&false_templates, template->key);
  return false_templates;
}

static void add_to_template(struct ranker *ranker, const struct map *false_templates,
                            struct module_total total) {
  struct ranked *sum = group(ranker, map_get(false_templates, (uint64_t)total.id) ? 0 : total.id);
  add_wrapping(&sum->count, total.count);
  add_wrapping(&sum->self_ns, total.self_ns);
  add_wrapping(&sum->instructions, total.instructions);
  add_wrapping(&sum->code_bytes, total.code_bytes);
}

static void rank_templates_by_totals(struct ranker *ranker) {
  SCOPED(map) false_templates = find_false_templates(ranker->database);
  for (struct digest digest = {ranker->database, .kind = DIGEST_TEMPLATE_TOTALS};
       digest_next(&digest);)
    if (id_set_holds(&ranker->selection->modules, digest.module))
      for (struct module_total total; module_totals_next(&digest, NULL, 0, &total);)
        add_to_template(ranker, &false_templates, total);
}

static void rank_templates(struct ranker *ranker) {
  struct database *database = ranker->database;
  const struct selection *selection = ranker->selection;
  SCOPED(map) false_templates = find_false_templates(database);
  struct ranker of_passes = {.database = database, .selection = selection};
  if (selection->passes.restricted)
    scan_pairs(&of_passes, BY_FUNCTION);
  struct id_range functions = range_of(&selection->functions);
  SQL_FOR_EACH(row, database,
               "SELECT f.id, module_id, template_id, s.id NOT NULL, self_ns, instructions_before,"
               " code_bytes FROM function f LEFT JOIN symbol s ON s.id = symbol_id"
               " AND cycle_size = 0 WHERE f.id BETWEEN ? AND ?",
               functions.first, functions.last) {
    int64_t function = column_integer(row, 0);
    if (!id_set_holds(&selection->functions, function) ||
        !id_set_holds(&selection->modules, column_integer(row, 1)) ||
        (selection->passes.restricted && !map_get(&of_passes.groups, (uint64_t)function)))
      continue;
    add_to_template(ranker, &false_templates,
                    (struct module_total){column_integer(row, 2), column_integer(row, 3),
                                          selection->passes.restricted
                                              ? group(&of_passes, function)->self_ns
                                              : column_integer(row, 4),
                                          .instructions = column_integer(row, 5),
                                          .code_bytes = column_integer(row, 6)});
  }
  VECTOR_FREE(&of_passes.ranking.rows);
  map_free(&of_passes.groups);
}

// Reads only the functions that can be among the kept ones, which an index then finds at once.
static void rank_functions(struct ranker *ranker) {
  struct database *database = ranker->database;
  const struct selection *selection = ranker->selection;
  if (selection->modules.restricted) { // as they are by a filter of functions too
    MAP_FOR_EACH(module, &selection->modules.ids)
      offer_rows(ranker, &selection->functions,
                 SQL_ROWS(database,
                          "SELECT id, module_id, self_ns, 0 FROM function WHERE module_id = ?",
                          module->key));
    return;
  }
  int64_t least =
      ranker->limit
          ? SQL_RUN(database, "SELECT self_ns FROM function ORDER BY 1 DESC LIMIT 1 OFFSET ?",
                    ranker->limit - 1)
          : 0;
  offer_rows(ranker, &selection->functions,
             least > 0
                 ? SQL_ROWS(database,
                            "SELECT id, module_id, self_ns, 0 FROM function WHERE self_ns >= ?",
                            least)
                 : SQL_ROWS(database, "SELECT id, module_id, self_ns, 0 FROM function"));
  ranker->offered = SQL_RUN(database, "SELECT count(*) FROM function");
}

struct ranking ranking_compute(struct database *database, enum grouping grouping,
                               const struct selection *selection, size_t limit) {
  struct ranker ranker = {.database = database, .selection = selection, .limit = limit};
  bool all_passes = !selection->passes.restricted;
  // Use the stored totals, unless a filter selects only a part of what they sum.
  bool has_totals = !selection->functions.restricted && digests_exist(database);
  if (grouping == BY_TEMPLATE && all_passes && has_totals)
    rank_templates_by_totals(&ranker);
  else if (grouping == BY_TEMPLATE)
    rank_templates(&ranker);
  else if (grouping == BY_FUNCTION && all_passes)
    rank_functions(&ranker);
  else if (grouping == BY_MODULE && all_passes && !selection->functions.restricted)
    offer_rows(&ranker, &selection->modules,
               SQL_ROWS(database, "SELECT id, id, optimizer_ns + codegen_ns, 0 FROM module"));
  else if (grouping == BY_PASS && !selection->modules.restricted)
    offer_rows(&ranker, &selection->passes,
               SQL_ROWS(database, "SELECT id, 0, self_ns, runs FROM pass WHERE self_ns OR runs"));
  else if (grouping != BY_PASS && !all_passes && has_totals)
    scan_totals_of_passes(&ranker, grouping);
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
