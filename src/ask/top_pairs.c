// Sorting and filtering pairs of pass and function by their ids. Each name is looked at once, and
// not once for each of its pairs. The result is the same as the arranger's.
#include "ask/function_list.h"
#include "ask/top.h"
#include "base/progress.h"
#include "names/short.h"
#include "store/block.h"

// The keys that pairs can be sorted by. Those from SORT_PASS on are names.
enum pair_key {
  SORT_TIME,
  SORT_SHARE,
  SORT_RUNS,
  SORT_PASS,
  SORT_MODULE,
  SORT_FUNCTION,
  SORT_SHORT
};
static const char *const keys[] = {"self_ns", "share",    "runs",      "pass",
                                   "module",  "function", "short_name"};

static size_t find_key(const char *key) {
  size_t i = 0;
  while (i < COUNT_OF(keys) && strcmp(keys[i], key) != 0)
    i++;
  return i;
}

bool pairs_can_be_sorted_by(const char *key, bool is_for_page) {
  return find_key(key) < (is_for_page ? COUNT_OF(keys) : SORT_SHORT);
}

struct pair {
  int64_t key, self_ns, function, pass, runs;
};

DEFINE_ORDER(by_key, struct pair, UP(key), DOWN(self_ns), UP(function), UP(pass))

struct pair_sorter {
  const struct top_query *query;
  const char *filter;
  enum pair_key key;
  bool is_ascending;
  struct map ranks; // of the names of the passes, modules or functions that it sorts by
  struct map passes, modules, functions; // those whose names match the filter
  struct map modules_of_functions;

  VECTOR(struct pair) pairs;
  int64_t matched;
  bool is_full; // `last` is the last pair within the limit, so far
  struct pair last;
};

// ---- Names

static bool matches(const struct pair_sorter *sorter, const char *text) {
  return sorter->filter && text && strcasestr(text, sorter->filter);
}

static void read_passes_and_modules(struct pair_sorter *sorter, struct arena *arena,
                                    named_list *names) {
  struct database *database = sorter->query->database;
  SQL_FOR_EACH(row, database, "SELECT id, name FROM pass") {
    struct named pass = {arena_string(arena, column_text(row, 1)), column_integer(row, 0)};
    if (matches(sorter, pass.name))
      map_add(&sorter->passes, (uint64_t)pass.id);
    if (sorter->key == SORT_PASS)
      VECTOR_PUSH(names, pass);
  }
  // The command line shows the phase of every module if any has to do with LTO.
  bool shows_all_phases =
      !sorter->query->request->order->is_for_page &&
      SQL_RUN(database, "SELECT 1 FROM module WHERE phase NOT IN ('compile', 'jit') LIMIT 1");
  SQL_FOR_EACH(row, database, "SELECT id, name, phase FROM module") {
    struct named module = {arena_string(arena, column_text(row, 1)), column_integer(row, 0)};
    const char *phase = column_text(row, 2);
    if (matches(sorter, module.name) ||
        matches(sorter, shows_all_phases ? phase : lto_phase(phase)))
      map_add(&sorter->modules, (uint64_t)module.id);
    if (sorter->key == SORT_MODULE)
      VECTOR_PUSH(names, module);
  }
}

static void read_functions(struct pair_sorter *sorter, int64_t module, struct arena *arena,
                           named_list *names) {
  bool is_for_page = sorter->query->request->order->is_for_page;
  bool in_symbols = is_for_page && sorter->filter && sorter->filter[0] == '_';
  SCOPED(buffer) shortened = {0};
  SQL_FOR_EACH(row, sorter->query->database,
               "SELECT function_id, function, symbol FROM functions WHERE module_id = ?", module) {
    const char *name = column_text(row, 1);
    shortened.length = 0;
    if (is_for_page)
      names_short(&shortened, name);
    if (matches(sorter, name) || matches(sorter, buffer_string(&shortened)) ||
        (in_symbols && matches(sorter, column_text(row, 2)))) {
      map_add(&sorter->functions, (uint64_t)column_integer(row, 0));
      map_add(&sorter->modules_of_functions, (uint64_t)module);
    }
    name = sorter->key == SORT_SHORT ? buffer_string(&shortened) : name;
    if (sorter->key >= SORT_FUNCTION)
      VECTOR_PUSH(names, (struct named){arena_string(arena, name), column_integer(row, 0)});
  }
}

static void read_names(struct pair_sorter *sorter) {
  SCOPED(arena) arena = {0};
  named_list names = {0};
  read_passes_and_modules(sorter, &arena, &names);
  if (sorter->filter || sorter->key >= SORT_FUNCTION)
    SQL_FOR_EACH(row, sorter->query->database, "SELECT id FROM module")
      if (id_set_holds(&sorter->query->selection->modules, column_integer(row, 0)))
        read_functions(sorter, column_integer(row, 0), &arena, &names);
  rank_names(&names, &sorter->ranks);
}

// ---- Pairs

static void keep_first(struct pair_sorter *sorter) {
  size_t limit = sorter->query->request->limit;
  VECTOR_SORT(&sorter->pairs, by_key);
  if (limit && sorter->pairs.count >= limit) {
    sorter->pairs.count = limit;
    sorter->last = sorter->pairs.items[limit - 1];
    sorter->is_full = true;
  }
}

static void offer(struct pair_sorter *sorter, struct pair pair) {
  size_t limit = sorter->query->request->limit;
  sorter->matched++;
  pair.key = sorter->is_ascending ? pair.key : ~pair.key;
  if (sorter->is_full && by_key(&pair, &sorter->last) > 0)
    return;
  VECTOR_PUSH(&sorter->pairs, pair);
  if (limit && sorter->pairs.count / 2 > limit)
    keep_first(sorter);
}

// A block has the pairs of each function together.
static void scan_block(struct pair_sorter *sorter, const struct block *block, int64_t module) {
  const struct selection *selection = sorter->query->selection;
  bool module_matches = !sorter->filter || map_get(&sorter->modules, (uint64_t)module);
  for (size_t i = 0; i < block->row_count;) {
    int64_t function = block_row(block, i)[BLOCK_FUNCTION];
    bool is_selected = id_set_holds(&selection->functions, function);
    bool all_match = module_matches || map_get(&sorter->functions, (uint64_t)function);
    uint64_t rank =
        map_get(&sorter->ranks, (uint64_t)(sorter->key == SORT_MODULE ? module : function));
    for (const int64_t *row;
         i < block->row_count && (row = block_row(block, i))[BLOCK_FUNCTION] == function; i++) {
      int64_t pass = row[BLOCK_PASS];
      if (!is_selected || !id_set_holds(&selection->passes, pass) ||
          (!all_match && !map_get(&sorter->passes, (uint64_t)pass)))
        continue;
      int64_t key = sorter->key <= SORT_SHARE  ? row[BLOCK_NS]
                    : sorter->key == SORT_RUNS ? row[PAIR_RUNS]
                    : sorter->key == SORT_PASS ? (int64_t)map_get(&sorter->ranks, (uint64_t)pass)
                                               : (int64_t)rank;
      offer(sorter, (struct pair){key, row[BLOCK_NS], function, pass, row[PAIR_RUNS]});
    }
  }
}

static bool may_match(const struct pair_sorter *sorter, int64_t module) {
  return id_set_holds(&sorter->query->selection->modules, module) &&
         (!sorter->filter || sorter->passes.count || map_get(&sorter->modules, (uint64_t)module) ||
          map_get(&sorter->modules_of_functions, (uint64_t)module));
}

struct ranking rank_pairs_in_order(const struct top_query *query) {
  struct database *database = query->database;
  const struct pair_order *order = query->request->order;
  struct pair_sorter sorter = {
      query, order->filter, .key = order->sort ? (enum pair_key)find_key(order->sort) : SORT_TIME};
  sorter.is_ascending = order->direction == SORT_BY_TYPE ? sorter.key >= SORT_PASS
                                                         : order->direction == SORT_ASCENDING;
  read_names(&sorter);
  SCOPED(block) block = {.kind = BLOCK_PAIRS};
  int64_t last = SQL_RUN(database, "SELECT max(id) FROM block");
  SQL_FOR_EACH(row, database, "SELECT id, module_id FROM block WHERE kind = ?", BLOCK_PAIRS) {
    if (!may_match(&sorter, column_integer(row, 1)))
      continue;
    progress_show("reading times", column_integer(row, 0), last);
    block_load(&block, database, column_integer(row, 0));
    scan_block(&sorter, &block, column_integer(row, 1));
  }
  progress_clear();
  keep_first(&sorter);

  struct ranking ranking = {.omitted = sorter.matched - (int64_t)sorter.pairs.count};
  VECTOR_FOR_EACH(pair, &sorter.pairs)
    VECTOR_PUSH(&ranking.rows, (struct ranked){.id = pair->function,
                                               .pass = pair->pass,
                                               .self_ns = pair->self_ns,
                                               .count = pair->runs});
  VECTOR_FREE(&sorter.pairs);
  struct map *maps[] = {&sorter.ranks, &sorter.passes, &sorter.modules, &sorter.functions,
                        &sorter.modules_of_functions};
  for (size_t i = 0; i < COUNT_OF(maps); i++)
    map_free(maps[i]);
  return ranking;
}
