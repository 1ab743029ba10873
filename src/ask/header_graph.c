// The include graph of the whole build, for the viewer: each file with its inclusive cost, and each
// #include between two of them.
#include "ask/includes.h"
#include "ask/question.h"

static const struct column columns[] = {{"id", NULL, COLUMN_INTEGER, NEVER_NULL},
                                        {"file", NULL, COLUMN_TEXT, NEVER_NULL},
                                        {"kind", NULL, COLUMN_TEXT, NEVER_NULL},
                                        {"total_ns", NULL, COLUMN_NANOSECONDS, NEVER_NULL},
                                        {"self_ns", NULL, COLUMN_NANOSECONDS, NEVER_NULL},
                                        {"compiles", NULL, COLUMN_COUNT, NEVER_NULL}};

// Each is summed over the compiles that read the file.
struct file_total {
  uint32_t file;
  bool is_source;
  int64_t total_ns, self_ns, compiles;
};

struct edge_total {
  struct include_site site;
  uint32_t header;
  int64_t total_ns; // the header's, in the compiles that have this edge
  size_t last_unit; // from 1. A file may include a header twice
};

struct totals {
  VECTOR(struct file_total) files;
  VECTOR(struct edge_total) edges;
  struct map file_numbers, edge_numbers;
};

DEFINE_ORDER(costliest_first, struct file_total, DOWN(total_ns), UP(file))

static uint64_t edge_key(uint32_t file, uint32_t header) {
  return (uint64_t)file << 32 | header;
}

static void add_unit(struct totals *totals, const struct translation_unit *unit, size_t number) {
  SCOPED_MEMORY int64_t *inclusive = memory_allocate(unit->nodes.count, sizeof *inclusive);
  unit_inclusive_costs(unit, inclusive);
  for (size_t i = 0; i < unit->nodes.count; i++) {
    const struct unit_node *node = &unit->nodes.items[i];
    struct file_total *file = VECTOR_FIND_OR_PUSH(&totals->files, &totals->file_numbers, node->file,
                                                  (struct file_total){.file = node->file});
    file->is_source |= i == 0;
    file->compiles++;
    add_wrapping(&file->total_ns, inclusive[i]);
    add_wrapping(&file->self_ns, node->ns);
    for (uint32_t at = node->first_edge; at < node->end_edge; at++) {
      const struct unit_edge *edge = &unit->edges.items[at];
      uint32_t header = unit->nodes.items[edge->to].file;
      if (!inclusive[edge->to] || edge->to == i)
        continue;
      struct edge_total *total =
          VECTOR_FIND_OR_PUSH(&totals->edges, &totals->edge_numbers, edge_key(node->file, header),
                              (struct edge_total){{node->file, edge->line}, .header = header});
      add_wrapping(&total->total_ns, total->last_unit == number ? 0 : inclusive[edge->to]);
      total->last_unit = number;
    }
  }
}

// Five numbers for each: the ids of the file and the header, the line, the header's inclusive time,
// and what `top --includes` says would go with the line. That is -1 for a library's line.
static void put_edges(struct request *request, const struct build_includes *includes,
                      const struct totals *totals) {
  const struct include_graph *graph = &includes->graph;
  SCOPED(map) would_go = {0};
  VECTOR_FOR_EACH(line, &includes->lines)
    if (line->ns)
      map_put(&would_go, edge_key(line->site.file, line->header), (uint64_t)line->ns);
  struct buffer *out = request_member(request, "edges");
  buffer_append_byte(out, '[');
  VECTOR_FOR_EACH(edge, &totals->edges) {
    uint32_t file = edge->site.file;
    int64_t numbers[] = {file, edge->header, include_site_line(graph, edge->site), edge->total_ns,
                         graph->files.items[file]->is_foreign
                             ? -1
                             : (int64_t)map_get(&would_go, edge_key(file, edge->header))};
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
      request_append_number(out, numbers[i]);
  }
  buffer_append_byte(out, ']');
}

static bool answer(struct request *request) {
  SCOPED(build_includes) includes = {0};
  if (!build_includes_read(&includes, request))
    return false;
  struct totals totals = {0};
  for (size_t i = 0; i < includes.graph.units.count; i++)
    add_unit(&totals, &includes.graph.units.items[i], i + 1);
  request_put(request, "build_ns", value_integer(includes.cost->cpu_ns));
  request_put(request, "compiles", value_unsigned(includes.graph.units.count));
  put_edges(request, &includes, &totals);
  VECTOR_SORT(&totals.files, costliest_first);
  VECTOR_FOR_EACH(total, &totals.files) {
    const struct graph_file *file = includes.graph.files.items[total->file];
    const char *kind = total->is_source ? "source" : file->is_foreign ? "library" : "yours";
    if (total->total_ns)
      request_send(request,
                   (struct value[]){VALUES_OF(total->file, file->shown, kind, total->total_ns,
                                              total->self_ns, total->compiles)});
  }
  VECTOR_FREE(&totals.files);
  VECTOR_FREE(&totals.edges);
  map_free(&totals.file_numbers);
  map_free(&totals.edge_numbers);
  return true;
}

const struct question question_header_graph = {
    .name = "header-graph",
    .purpose = "each file with the time of all that it includes, and the #include lines",
    QUESTION_COLUMNS(columns),
    .members = "build_ns: number; compiles: number; edges: number[]",
    QUESTION_IN_REPORT(""),
    .answer = answer,
};
