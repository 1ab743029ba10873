#include "model/call_graph.h"

#include "base/text.h"
#include "model/remark_rank.h"
#include "names/names.h"
#include "store/block.h"
#include "store/reference_block.h"
#include "wire/log_variables.h"

// What is known of a symbol in every process.
struct known_symbol {
  uint64_t key, key_before_lto; // as struct log_reference has them
  int64_t template;
  bool is_wrapper;
};

// One copy of a function, in the module that is being read.
struct function_copy {
  uint32_t node;
  int64_t self_ns, codegen_ns;
};

struct builder {
  struct call_graph_reader *reader;
  struct call_graph *graph;
  struct map node_numbers; // from 1, by key
  struct map first_blocks; // by key: the number of the block whose references of it count
};

static const struct known_symbol *know_symbol(struct call_graph_reader *reader, int64_t id) {
  struct known_symbol *symbol = map_pointer(&reader->symbols, (uint64_t)id);
  if (symbol)
    return symbol;
  symbol = ARENA_NEW(reader->arena, (struct known_symbol){0});
  SQL_FOR_EACH(row, reader->database,
               "SELECT text, template_id, wrapper NOT NULL FROM symbol"
               " LEFT JOIN given_name ON symbol_id = id WHERE id = ?",
               id) {
    const char *text = column_text(row, 0);
    *symbol = (struct known_symbol){column_hash(row, 0),
                                    map_hash(text, names_length_before_promotion(text), 0),
                                    column_integer(row, 1), column_integer(row, 2) != 0};
  }
  map_put(&reader->symbols, (uint64_t)id, (uintptr_t)symbol);
  return symbol;
}

static uint32_t node_of_symbol(struct builder *builder, int64_t id) {
  const struct known_symbol *symbol = know_symbol(builder->reader, id);
  uint64_t number =
      VECTOR_INTERN(&builder->graph->nodes, &builder->node_numbers, symbol->key_before_lto,
                    (struct call_node){id, symbol->template, .is_wrapper = symbol->is_wrapper});
  map_put(&builder->node_numbers, symbol->key, number);
  return (uint32_t)number - 1;
}

// ---- Costs

// Limits a figure, so that those of a damaged recording cannot overflow when they are added.
static int64_t sane(int64_t figure) {
  return MAX(0, MIN(figure, INT64_C(1) << 46));
}

typedef VECTOR(struct function_copy) copy_list;

static void read_codegen_times(struct database *database, int64_t module, copy_list *copies,
                               const struct map *copy_numbers) {
  SCOPED_VECTOR(bool) wanted = {0};
  SQL_FOR_EACH(row, database,
               "SELECT id FROM pass WHERE stage = 'codegen' AND id < 1e6 ORDER BY 1") {
    while ((int64_t)wanted.count < column_integer(row, 0))
      VECTOR_PUSH(&wanted, false);
    VECTOR_PUSH(&wanted, true);
  }
  if (!wanted.count)
    return;
  SCOPED(block)
  block = {.kind = BLOCK_PAIRS, .wanted_passes = wanted.items, .wanted_count = wanted.count};
  SQL_FOR_EACH(row, database, "SELECT id FROM block WHERE module_id = ? AND kind = ?", module,
               BLOCK_PAIRS) {
    block_load(&block, database, column_integer(row, 0));
    for (size_t i = 0; i < block.row_count; i++) {
      const int64_t *pair = block_row(&block, i);
      struct function_copy *copy =
          VECTOR_FIND(copies, copy_numbers, (uint64_t)pair[BLOCK_FUNCTION]);
      if (copy)
        copy->codegen_ns = MIN(copy->self_ns, copy->codegen_ns + sane(pair[BLOCK_NS]));
    }
  }
}

// A part of `*left_ns`, in the proportion of `weight` to `*left_weight`. Both are then reduced, so
// that the parts add up exactly.
static int64_t take_part(int64_t *left_ns, int64_t *left_weight, int64_t weight) {
  int64_t part = weight >= *left_weight
                     ? *left_ns
                     : (int64_t)((double)*left_ns * (double)weight / (double)*left_weight);
  *left_ns -= part;
  *left_weight -= weight;
  return part;
}

// The module's totals are shared out by the functions' own times, which gives each its own time
// and a part of that of the passes on the whole module.
static void read_module(struct builder *builder, int64_t module, struct stage_costs left) {
  struct database *database = builder->reader->database;
  SCOPED_LIST(copy_list) copies = {0};
  SCOPED(map) copy_numbers = {0};
  SQL_FOR_EACH(row, database,
               "SELECT id, symbol_id, self_ns, instructions_before FROM function"
               " WHERE module_id = ? AND symbol_id NOT NULL",
               module) {
    uint32_t index = node_of_symbol(builder, column_integer(row, 1));
    struct call_node *node = &builder->graph->nodes.items[index];
    if (!node->instructions)
      node->instructions = sane(column_integer(row, 3));
    VECTOR_INTERN(&copies, &copy_numbers, (uint64_t)column_integer(row, 0),
                  (struct function_copy){index, sane(column_integer(row, 2)), 0});
  }
  if (!builder->graph->nodes.items) // no module so far has a function
    return;
  if (builder->reader->splits_stages)
    read_codegen_times(database, module, &copies, &copy_numbers);
  else
    left = (struct stage_costs){0, left.optimizer_ns + left.codegen_ns, 0};

  struct stage_costs weights = {0};
  VECTOR_FOR_EACH(copy, &copies)
    stage_costs_add(&weights, (struct stage_costs){0, copy->self_ns - copy->codegen_ns + 1,
                                                   copy->codegen_ns + 1});
  VECTOR_FOR_EACH(copy, &copies)
    stage_costs_add(&builder->graph->nodes.items[copy->node].cost,
                    (struct stage_costs){
                        0,
                        take_part(&left.optimizer_ns, &weights.optimizer_ns,
                                  copy->self_ns - copy->codegen_ns + 1),
                        take_part(&left.codegen_ns, &weights.codegen_ns, copy->codegen_ns + 1)});
}

// ---- Edges

static void place_node(struct call_graph_reader *reader, struct call_node *node,
                       const struct referring_file *file, uint32_t line) {
  struct stored_file *known = MAP_CACHED_POINTER(
      &reader->files, map_hash_string(file->path, file->standing),
      (uintptr_t)ARENA_NEW(reader->arena,
                           (struct stored_file){.shown = arena_string(reader->arena, file->path),
                                                .standing = file->standing}));
  if (!known->id) // `id` caches remark_file_is_foreign(): -1 if foreign, 1 if the user's
    known->id = remark_file_is_foreign(known) ? -1 : 1;
  node->file = known->shown;
  node->line = line;
  node->is_users = known->id > 0;
}

// A later stage, or a later module, sees a function after its callees have been inlined. So only
// the first block that mentions a function counts. A key that is no function's is a variable's.
static void read_block(struct builder *builder, struct reference_block *block, uint64_t number,
                       struct buffer *uses) {
  struct call_graph *graph = builder->graph;
  for (struct log_reference reference; reference_block_next(block, &reference);) {
    if (reference.to == LOG_DEFINES_VARIABLE)
      continue;
    uint64_t from =
        VECTOR_INTERN(&graph->nodes, &builder->node_numbers, reference.from, (struct call_node){0});
    if (MAP_CACHED(&builder->first_blocks, from, number) != number)
      continue;
    reference.from = from - 1;
    if (reference.to)
      buffer_append(uses, &reference, sizeof reference);
    else if (reference.file && reference.line)
      place_node(builder->reader, &graph->nodes.items[from - 1],
                 &block->files.items[reference.file - 1], reference.line);
  }
}

// Reverses the edge from a JIT's wrapper to its function, so that the function is charged for it.
static void add_edge(struct call_graph *graph, struct call_edge edge) {
  const struct call_node *from = &graph->nodes.items[edge.from], *to = &graph->nodes.items[edge.to];
  if (from->is_wrapper && to->symbol && !to->is_wrapper && from->template == to->template)
    edge = (struct call_edge){edge.to, edge.from, 0};
  if (edge.from != edge.to)
    VECTOR_PUSH(&graph->edges, edge);
}

DEFINE_ORDER(by_user, struct call_edge, UP(from), UP(line), UP(to))

static void read_edges(struct builder *builder) {
  struct database *database = builder->reader->database;
  struct call_graph *graph = builder->graph;
  SCOPED(packer) packer = {0};
  SCOPED(reference_block) block = {0};
  SCOPED(buffer) uses = {0}; // struct log_reference, with the index of a node as `from`
  uint64_t number = 0;
  SQL_FOR_EACH(row, database,
               "SELECT data FROM reference_block WHERE rowid IN (SELECT r.rowid FROM module m"
               " JOIN reference_block r ON module_id = m.id WHERE process_id = ?) ORDER BY"
               " (SELECT phase GLOB '*-lto' FROM module WHERE id = module_id), rowid",
               graph->process) {
    if (reference_block_decode(&packer, column_bytes(row, 0), &block))
      read_block(builder, &block, ++number, &uses);
    else
      database_fail(database, "a block of references is damaged; record the build again");
  }
  SCOPED(map) dispatching = {0};
  uint64_t julias_dispatch = map_hash_string("ijl_apply_generic", 0);
  for (struct cursor rest = cursor_over(buffer_string(&uses), uses.length); cursor_left(&rest);) {
    struct log_reference use = CURSOR_READ(&rest, struct log_reference);
    uint64_t to = map_get(&builder->node_numbers, use.to);
    if (to) // or else it was only declared
      add_edge(graph, (struct call_edge){(uint32_t)use.from, (uint32_t)to - 1, use.line});
    else if (use.to == julias_dispatch)
      map_add(&dispatching, use.from);
  }
  if (graph->is_jit)
    call_graph_add_jit_edges(builder->reader, graph, &dispatching);
  VECTOR_SORT(&graph->edges, by_user);
  for (size_t i = graph->edges.count; i-- > 0;) {
    struct call_node *from = &graph->nodes.items[graph->edges.items[i].from];
    from->first_edge = (uint32_t)i;
    from->edge_count++;
  }
  if (!graph->edges.count) // CALL_EDGES_FROM adds to this pointer
    graph->edges.items = memory_allocate(1, sizeof *graph->edges.items);
}

// ---- For callers

void call_graph_read(struct call_graph_reader *reader, int64_t process, struct call_graph *graph) {
  struct database *database = reader->database;
  *graph = (struct call_graph){process, .host = ""};
  SQL_FOR_EACH(row, database,
               "SELECT host, phase = 'jit' FROM module m JOIN process p ON p.id = process_id"
               " JOIN reference_block ON module_id = m.id WHERE process_id = ? LIMIT 1",
               process) {
    graph->host = column_copy(row, 0, reader->arena);
    graph->is_jit = column_integer(row, 1) != 0;
    graph->has_references = true;
  }
  if (!graph->has_references)
    return;
  struct builder builder = {reader, .graph = graph};
  SQL_FOR_EACH(row, database,
               "SELECT id, optimizer_ns, codegen_ns FROM module WHERE process_id = ?"
               " ORDER BY phase GLOB '*-lto', id",
               process)
    read_module(
        &builder, column_integer(row, 0),
        (struct stage_costs){0, sane(column_integer(row, 1)), sane(column_integer(row, 2))});
  read_edges(&builder);
  VECTOR_FOR_EACH(node, &graph->nodes)
    node->is_users =
        node->symbol && !node->is_wrapper &&
        (node->file ? node->is_users : call_node_is_named_as_users(reader, graph, node));
  call_graph_add_frontend(reader, graph);
  map_free(&builder.node_numbers);
  map_free(&builder.first_blocks);
}

const char *call_node_name(struct call_graph_reader *reader, const struct call_node *node) {
  const char *name =
      SQL_TEXT(reader->arena, reader->database,
               "SELECT coalesce(t.text, name, source_name(s.text)) FROM symbol s LEFT JOIN template"
               " t ON t.id = template_id LEFT JOIN given_name ON symbol_id = s.id WHERE s.id = ?",
               node->symbol);
  return name ? name : "(a table of functions)";
}

void call_graph_free(struct call_graph *graph) {
  VECTOR_FREE(&graph->nodes);
  VECTOR_FREE(&graph->edges);
}

void call_graph_reader_free(struct call_graph_reader *reader) {
  map_free(&reader->symbols);
  map_free(&reader->files);
  map_free(&reader->users_symbols);
  map_free(&reader->template_keys);
  map_free(&reader->traced_keys);
  VECTOR_FREE(&reader->crates);
}
