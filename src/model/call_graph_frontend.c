// Shares out a compiler's front end among the functions that it compiled.
//
// clang's trace has the time of each instantiation, which goes to the functions of that template.
// No compiler says what else a function cost it: to infer or substitute its types, and to write its
// IR. That is estimated from the number of instructions. Parsing, and all else, stays unassigned.
#include "model/call_graph.h"

#include "base/text.h"
#include "store/block.h"

// In nanoseconds for each instruction: by how much the time outside LLVM's passes falls when uses
// of library code are deleted, divided by the instructions that go.
static const struct {
  const char *host;
  int64_t ns;
} rates[] = {{"clang", 2000}, {"rustc", 5000}, {"zig", 3000}, {"julia", 45000}, {"numba", 170000}};

enum {
  UNTRACED_INSTANTIATION_NS = 40000, // more for each instruction of a C++ template
  DEEPEST_INSTANTIATION = 100,
};

// ---- clang's trace

// The trace has "std::basic_regex<>::assign<>" for the symbol's
// "std::__cxx11::basic_regex<>::assign[abi:v1]". Both give the same key.
static uint64_t key_of_name(const char *name) {
  static const char *const skipped[] = {"<>", "__cxx11::", "__1::", "_V2::", " "};
  SCOPED(buffer) plain = {0};
  while (name && *name) {
    const char *rest = text_after(name, "[abi:") ? name + strcspn(name, "]") : NULL;
    rest = rest && *rest ? rest + 1 : rest;
    for (size_t i = 0; !rest && i < COUNT_OF(skipped); i++)
      rest = text_after(name, skipped[i]);
    if (!rest)
      buffer_append_byte(&plain, *name);
    name = rest ? rest : name + 1;
  }
  return map_hash_string(buffer_string(&plain), 0) | 1;
}

static uint64_t key_by_id(struct database *database, struct map *keys, const char *query,
                          int64_t id) {
  SCOPED(arena) arena = {0};
  return MAP_CACHED(keys, (uint64_t)id, key_of_name(SQL_TEXT(&arena, database, query, id)));
}

// The functions of one template.
struct instances {
  int64_t count, traced_ns;
};

// A template's instantiations within those of another.
struct traced_row {
  int64_t name, parent, self_ns, total_ns;
};

struct trace_match {
  struct call_graph_reader *reader;
  VECTOR(struct instances) templates;
  struct map template_numbers; // from 1, by key_of_name()
  VECTOR(struct traced_row) rows;
  struct map longest_rows; // the number of each name's longest row
};

static uint64_t key_of_template(struct call_graph_reader *reader, int64_t id) {
  return key_by_id(reader->database, &reader->template_keys,
                   "SELECT text FROM template WHERE id = ?", id);
}

static void read_trace(struct trace_match *match, int64_t process) {
  struct database *database = match->reader->database;
  SCOPED(block) block = {.kind = BLOCK_TEMPLATE_SETS};
  SQL_FOR_EACH(row, database,
               "SELECT b.id FROM module m JOIN block b ON module_id = m.id"
               " WHERE process_id = ? AND kind = ?",
               process, BLOCK_TEMPLATE_SETS) {
    block_load(&block, database, column_integer(row, 0));
    for (size_t i = 0; i < block.row_count; i++) {
      const int64_t *cells = block_row(&block, i);
      struct traced_row traced = {cells[FRONTEND_NAME], cells[FRONTEND_PARENT],
                                  MAX(0, MIN(cells[FRONTEND_SELF_NS], INT64_C(1) << 46)),
                                  cells[BLOCK_NS]};
      const struct traced_row *longest =
          VECTOR_FIND(&match->rows, &match->longest_rows, (uint64_t)traced.name);
      if (!longest || longest->total_ns < traced.total_ns)
        map_put(&match->longest_rows, (uint64_t)traced.name, match->rows.count + 1);
      VECTOR_PUSH(&match->rows, traced);
    }
  }
}

// A class, or a function that was not emitted, counts for the function that instantiated it.
static struct instances *instances_for(struct trace_match *match, const struct traced_row *row) {
  struct call_graph_reader *reader = match->reader;
  for (int depth = 0; row && depth < DEEPEST_INSTANTIATION; depth++) {
    uint64_t key = key_by_id(reader->database, &reader->traced_keys,
                             "SELECT text FROM frontend_name WHERE id = ?", row->name);
    struct instances *found = VECTOR_FIND(&match->templates, &match->template_numbers, key);
    if (found)
      return found;
    row = VECTOR_FIND(&match->rows, &match->longest_rows, (uint64_t)row->parent);
  }
  return NULL;
}

static void add_traced_times(struct call_graph_reader *reader, struct call_graph *graph) {
  const struct compile_cost *compile = cost_of_process(reader->cost, graph->process);
  struct trace_match match = {.reader = reader};
  VECTOR_FOR_EACH(node, &graph->nodes)
    if (node->template)
      VECTOR_FIND_OR_PUSH(&match.templates, &match.template_numbers,
                          key_of_template(reader, node->template), (struct instances){0})
          ->count++;
  read_trace(&match, graph->process);
  VECTOR_FOR_EACH(row, &match.rows) {
    struct instances *instances = instances_for(&match, row);
    if (instances)
      add_wrapping(&instances->traced_ns, cost_of_traced(compile, row->self_ns));
  }
  VECTOR_FOR_EACH(node, &graph->nodes) {
    const struct instances *instances = node->template
                                            ? VECTOR_FIND(&match.templates, &match.template_numbers,
                                                          key_of_template(reader, node->template))
                                            : NULL;
    if (instances)
      node->cost.frontend_ns += instances->traced_ns / instances->count;
  }
  VECTOR_FREE(&match.templates);
  VECTOR_FREE(&match.rows);
  map_free(&match.template_numbers);
  map_free(&match.longest_rows);
}

// ---- All hosts

void call_graph_add_frontend(struct call_graph_reader *reader, struct call_graph *graph) {
  bool is_traced = SQL_RUN(reader->database,
                           "SELECT 1 FROM module JOIN frontend ON module_id = id"
                           " WHERE process_id = ?",
                           graph->process);
  int64_t rate = 0;
  for (size_t i = 0; i < COUNT_OF(rates); i++)
    rate = strcmp(graph->host, rates[i].host) == 0 ? rates[i].ns : rate;
  graph->frontend_is_estimated = rate && !is_traced;
  bool instantiates = !is_traced && strcmp(graph->host, "clang") == 0;
  VECTOR_FOR_EACH(node, &graph->nodes)
    node->cost.frontend_ns =
        MIN(node->instructions, INT32_MAX) *
        (rate + (instantiates && node->template ? UNTRACED_INSTANTIATION_NS : 0));
  if (is_traced)
    add_traced_times(reader, graph);

  // The functions cannot have taken more than the whole front end did.
  double sum = 0, most = (double)cost_of_process(reader->cost, graph->process)->frontend_ns;
  VECTOR_FOR_EACH(node, &graph->nodes)
    sum += (double)node->cost.frontend_ns;
  VECTOR_FOR_EACH(node, &graph->nodes)
    if (sum > most)
      node->cost.frontend_ns = (int64_t)((double)node->cost.frontend_ns * most / sum);
}
