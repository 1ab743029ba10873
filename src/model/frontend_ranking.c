// The blocks are read twice: for the time of each name, and then for the other figures of the names
// that are kept. So memory grows only with the names, of which a large build has millions.
//
// A digest has the first rows for the whole recording: the count of the others, and then the first
// six numbers of each struct frontend_total.
#include "model/frontend_ranking.h"

#include "base/id_table.h"
#include "base/progress.h"
#include "base/sorted.h"
#include "store/block.h"

enum { ROWS_IN_DIGEST = 1000 };

struct name_time {
  int64_t name, ns;
};

struct module_block {
  int64_t id, module;
};

struct ranker {
  const struct frontend_request *request;
  struct block block;
  VECTOR(struct module_block) blocks; // those that have a selected name
  struct frontend_ranking ranking;
};

DEFINE_ORDER(largest_first, struct name_time, DOWN(ns), UP(name))

static void choose_names(struct ranker *ranker) {
  const struct frontend_request *request = ranker->request;
  struct database *database = request->database;
  SCOPED_VECTOR(struct name_time) times = {0};
  SCOPED(id_table) numbers = {0};
  int64_t last = SQL_RUN(database, "SELECT max(module_id) FROM frontend");
  SQL_FOR_EACH(row, database,
               "SELECT id, module_id FROM block WHERE kind = ? AND module_id IN"
               " (SELECT module_id FROM frontend) ORDER BY module_id",
               ranker->block.kind) {
    struct module_block found = {column_integer(row, 0), column_integer(row, 1)};
    if (!id_set_holds(&request->modules, found.module))
      continue;
    progress_show("reading the front end's times", found.module, last);
    block_load(&ranker->block, database, found.id);
    const struct compile_cost *module = cost_of_module(request->cost, found.module);
    bool has_name = false;
    for (size_t i = 0; i < ranker->block.row_count; i++) {
      const int64_t *cells = block_row(&ranker->block, i);
      if (!id_set_holds(&request->names, cells[FRONTEND_NAME]))
        continue;
      uint32_t *number = id_table_slot(&numbers, cells[FRONTEND_NAME]);
      if (!*number) {
        VECTOR_PUSH(&times, (struct name_time){cells[FRONTEND_NAME], 0});
        *number = (uint32_t)times.count;
      }
      add_wrapping(&times.items[*number - 1].ns, cost_of_traced(module, cells[BLOCK_NS]));
      has_name = true;
    }
    if (has_name)
      VECTOR_PUSH(&ranker->blocks, found);
  }
  progress_clear();
  size_t count = times.count;
  ranker->ranking.omitted =
      (int64_t)(count - VECTOR_KEEP_FIRST(&times, request->limit, largest_first));
  VECTOR_FOR_EACH(time, &times)
    VECTOR_PUSH(&ranker->ranking.rows, (struct frontend_total){time->name, .total_ns = time->ns});
}

// `parent_times` has the time so far of each name under each parent, plus one.
static void add_row(struct frontend_total *total, const int64_t *cells,
                    const struct compile_cost *module, struct map *parent_times) {
  add_wrapping(&total->self_ns, cost_of_traced(module, cells[FRONTEND_SELF_NS]));
  add_wrapping(&total->count, cells[FRONTEND_COUNT]);
  total->modules += total->last_module != module->id;
  total->last_module = module->id;
  uint64_t key = (uint64_t)cells[FRONTEND_PARENT] << 32 | (uint32_t)total->name;
  uint64_t ns = MAX(map_get(parent_times, key), 1) - 1 +
                (uint64_t)MAX(cost_of_traced(module, cells[BLOCK_NS]), 0);
  map_put(parent_times, key, ns % INT64_MAX + 1);
  if ((int64_t)ns > total->parent_ns) {
    total->parent = cells[FRONTEND_PARENT];
    total->parent_ns = (int64_t)ns;
  }
}

static struct frontend_ranking rank_blocks(const struct frontend_request *request) {
  struct ranker ranker = {request, .block.kind = block_kind_of(request->kind)};
  choose_names(&ranker);
  SCOPED(map) kept = {0}, parent_times = {0};
  VECTOR_FOR_EACH(total, &ranker.ranking.rows)
    map_put(&kept, (uint64_t)total->name, (uintptr_t)total);
  VECTOR_FOR_EACH(found, &ranker.blocks) {
    block_load(&ranker.block, request->database, found->id);
    const struct compile_cost *module = cost_of_module(request->cost, found->module);
    for (size_t i = 0; i < ranker.block.row_count; i++) {
      const int64_t *cells = block_row(&ranker.block, i);
      struct frontend_total *total = map_pointer(&kept, (uint64_t)cells[FRONTEND_NAME]);
      if (total)
        add_row(total, cells, module, &parent_times);
    }
  }
  block_free(&ranker.block);
  VECTOR_FREE(&ranker.blocks);
  return ranker.ranking;
}

struct frontend_ranking frontend_ranking_compute(const struct frontend_request *request) {
  struct digest digest = {request->database, .kind = DIGEST_FRONTEND};
  if (request->modules.restricted || request->names.restricted || !request->limit ||
      request->limit > ROWS_IN_DIGEST || !digests_exist(request->database) ||
      !digest_get(&digest, request->kind))
    return rank_blocks(request);
  struct frontend_ranking ranking = {.omitted = (int64_t)digest_number(&digest)};
  while (digest_has_more(&digest)) {
    struct frontend_total total = {0};
    int64_t *numbers[] = {&total.name,  &total.total_ns, &total.self_ns,
                          &total.count, &total.modules,  &total.parent};
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
      *numbers[i] = (int64_t)digest_number(&digest);
    if (ranking.rows.count < request->limit)
      VECTOR_PUSH(&ranking.rows, total);
    else
      add_wrapping(&ranking.omitted, 1);
  }
  digest_check(&digest);
  return ranking;
}

void frontend_ranking_make(struct digest_update *update) {
  SCOPED(build_cost) cost;
  build_cost_read(&cost, update->database);
  for (enum frontend_kind kind = 0; kind <= FRONTEND_TEMPLATE_SETS; kind++) {
    struct frontend_ranking ranking = rank_blocks(
        &(struct frontend_request){update->database, &cost, kind, .limit = ROWS_IN_DIGEST});
    digest_add_number(update, (uint64_t)ranking.omitted);
    VECTOR_FOR_EACH(total, &ranking.rows)
      DIGEST_ADD_NUMBERS(update, total->name, total->total_ns, total->self_ns, total->count,
                         total->modules, total->parent);
    digest_store(update, DIGEST_FRONTEND, kind, 0);
    VECTOR_FREE(&ranking.rows);
  }
}
