#include "advise/slow/pass_costs.h"

#include "model/ranking.h"

enum {
  LEAST_SIZE = 20, // below which a pass's time is mostly its fixed cost
  LEAST_PEERS = 5,
};

typedef VECTOR(double) sample_list;

DEFINE_ORDER(ascending, double, ASCENDING(*a, *b))

// Frees the samples. 0 if they are too few.
static double median_of(sample_list *samples) {
  VECTOR_SORT(samples, ascending);
  double median = samples->count >= LEAST_PEERS ? samples->items[samples->count / 2] : 0;
  VECTOR_FREE(samples);
  return median;
}

static void measure_functions(struct pass_costs *costs) {
  sample_list sizes = {0};
  SQL_FOR_EACH(
      row, costs->database,
      "SELECT id, max(ifnull(instructions_before, 0), ifnull(instructions_after, 0)) AS size"
      " FROM function WHERE cycle_size = 0 AND size BETWEEN 1 AND 1e12") {
    map_put(&costs->sizes, (uint64_t)column_integer(row, 0), (uint64_t)column_integer(row, 1));
    VECTOR_PUSH(&sizes, (double)column_integer(row, 1));
  }
  costs->median_size = median_of(&sizes);
  SQL_FOR_EACH(
      row, costs->database,
      "SELECT id, (SELECT total(instructions_before) FROM function WHERE module_id = f.module_id"
      " AND cycle_size = 0) AS size FROM function f WHERE cycle_size IS NULL AND size BETWEEN 1 "
      "AND 1e12")
    map_put(&costs->sizes, (uint64_t)column_integer(row, 0), (uint64_t)column_integer(row, 1));
}

double pass_costs_median(struct pass_costs *costs, int64_t pass) {
  if (!map_get(&costs->medians, (uint64_t)pass)) {
    SCOPED(selection) selection = {.passes.restricted = true};
    map_add(&selection.passes.ids, (uint64_t)pass);
    struct ranking pairs = ranking_compute(costs->database, BY_PAIR, &selection, 0);
    sample_list samples = {0};
    VECTOR_FOR_EACH(pair, &pairs.rows) {
      uint64_t size = map_get(&costs->sizes, (uint64_t)pair->id);
      if (size >= LEAST_SIZE && pair->self_ns >= 0 && pair->self_ns < INT64_MAX / 1000)
        VECTOR_PUSH(&samples, (double)pair->self_ns / (double)size);
    }
    map_put(&costs->medians, (uint64_t)pass, (uint64_t)(1000 * median_of(&samples)) + 1);
    VECTOR_FREE(&pairs.rows);
  }
  return (double)(map_get(&costs->medians, (uint64_t)pass) - 1) / 1000;
}

struct pass_costs pass_costs_of(struct database *database) {
  struct pass_costs costs = {.database = database};
  measure_functions(&costs);
  return costs;
}

void pass_costs_free(struct pass_costs *costs) {
  map_free(&costs->sizes);
  map_free(&costs->medians);
}
