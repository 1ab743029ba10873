#include "model/include_graph.h"

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "base/words.h"
#include "model/remark_rank.h"
#include "store/block.h"

#define NOT_FOUND UINT64_MAX

// ---- Files

static uint32_t add_file(struct include_graph *graph, const char *path) {
  struct arena *arena = &graph->arena;
  struct graph_file *file =
      ARENA_NEW(arena, (struct graph_file){.path = arena_string(arena, path)});
  file->shown = path_from_root(arena, graph->root, file->path);
  file->is_foreign =
      remark_file_is_foreign(&(struct stored_file){.path = file->path, .shown = file->shown});
  VECTOR_PUSH(&graph->files, file);
  return (uint32_t)graph->files.count;
}

// Only for a file that a trusted command names, or one that such a file includes.
static void read_file(struct include_graph *graph, uint32_t number) {
  struct graph_file *file = graph->files.items[number];
  SCOPED(buffer) text = {0};
  if (graph->reads_files && !file->was_read && file_read(file->path, 64 << 20, &text, IGNORE_ERROR))
    outline_read(&file->outline, buffer_string(&text), !file->is_foreign, &graph->arena);
  file->was_read = true;
}

// The number of the file at an absolute path.
static uint64_t number_of(struct include_graph *graph, const char *path) {
  char real[PATH_MAX];
  path = graph->reads_files && realpath(path, real) ? real : path;
  return MAP_CACHED(&graph->by_path, map_hash_string(path, 0), add_file(graph, path));
}

static uint64_t look_in(struct include_graph *graph, const char *folder, const char *name) {
  char path[PATH_MAX];
  return MAP_CACHED(&graph->by_folder, map_hash_string(name, map_hash_string(folder, 0)),
                    snprintf(path, sizeof path, "%s/%s", name[0] == '/' ? "" : folder, name) <
                                (int)sizeof path &&
                            file_is_regular(path)
                        ? number_of(graph, path)
                        : NOT_FOUND);
}

static uint64_t search(struct include_graph *graph, const struct translation_unit *unit,
                       uint32_t from, const struct include_line *line) {
  uint64_t found = NOT_FOUND;
  if (!line->is_angled && !line->is_next) {
    SCOPED(arena) arena = {0};
    found = look_in(graph, path_folder(&arena, graph->files.items[from]->path), line->name);
    VECTOR_FOR_EACH(folder, &unit->quote_path)
      found = found == NOT_FOUND ? look_in(graph, *folder, line->name) : found;
  }
  bool skips = line->is_next;
  VECTOR_FOR_EACH(folder, &unit->search_path) {
    if (found != NOT_FOUND)
      break;
    uint64_t here = look_in(graph, *folder, line->name);
    found = skips || here == from + 1 ? NOT_FOUND : here;
    skips &= here != from + 1;
  }
  return found;
}

int64_t include_graph_resolve(struct include_graph *graph, const struct translation_unit *unit,
                              uint32_t from, const struct include_line *line) {
  uint64_t key =
      map_hash_string(line->name, map_mix(unit->search_hash, 2 * from + line->is_angled));
  uint64_t number = MAP_CACHED(&graph->by_search, key, search(graph, unit, from, line));
  return number == NOT_FOUND ? -1 : (int64_t)number - 1;
}

// ---- Units

// clang's driver lists the folders of -I before those of the system.
static void read_arguments(struct include_graph *graph, struct translation_unit *unit,
                           const char *command) {
  char *rest = arena_string(&graph->arena, command);
  const char *previous = "";
  for (const char *word; (word = words_next(&rest, WORDS_GNU)); previous = word) {
    VECTOR_PUSH(&unit->arguments, word);
    bool is_for_quotes = strcmp(previous, "-iquote") == 0;
    const char *folder = is_for_quotes || strcmp(previous, "-I") == 0 ||
                                 strcmp(previous, "-idirafter") == 0 ||
                                 (previous[0] == '-' && text_ends_with(previous, "-isystem"))
                             ? word
                             : text_after(word, "-I");
    if (!folder || !folder[0])
      continue;
    // The kernel has to resolve "..", which may follow a symbolic link.
    folder =
        folder[0] == '/' ? folder : arena_format(&graph->arena, "%s/%s", unit->directory, folder);
    VECTOR_PUSH(is_for_quotes ? &unit->quote_path : &unit->search_path, folder);
    unit->search_hash = map_hash_string(folder, unit->search_hash + is_for_quotes);
  }
}

static bool is_input(struct include_graph *graph, const struct translation_unit *unit,
                     const char *path) {
  VECTOR_FOR_EACH(word, &unit->arguments)
    if (graph->reads_files && strcmp(path_basename(*word), path_basename(path)) == 0 &&
        file_is_same(path_resolve(&graph->arena, unit->directory, *word), path))
      return true;
  return false;
}

// A header in the trace, within the file that first included it.
struct traced {
  uint32_t parent, file;
};

struct unit_reader {
  struct include_graph *graph;
  struct database *recording;
  struct map by_name; // the numbers of files, by their ids in frontend_name
  struct block block;

  // Of the current unit.
  VECTOR(struct traced) traced; // sorted by parent
  struct map first_child;       // by file, its first entry in `traced`, from 1
  struct map node_numbers;      // by file, from 1
  struct map is_traced;
};

static uint32_t file_of_name(struct unit_reader *reader, int64_t name) {
  struct arena *arena = &reader->graph->arena;
  return (uint32_t)MAP_CACHED(
             &reader->by_name, (uint64_t)name,
             number_of(reader->graph,
                       path_resolve(arena, reader->graph->root,
                                    SQL_TEXT(arena, reader->recording,
                                             "SELECT text FROM frontend_name WHERE id = ?", name)
                                        ?: "?"))) -
         1;
}

static uint32_t node_of(struct unit_reader *reader, struct translation_unit *unit, uint32_t file) {
  return (uint32_t)VECTOR_INTERN(&unit->nodes, &reader->node_numbers, file,
                                 (struct unit_node){.file = file}) -
         1;
}

DEFINE_ORDER(by_parent, struct traced, UP(parent), UP(file))

static void read_trace(struct unit_reader *reader, struct translation_unit *unit,
                       const struct compile_cost *compile) {
  SQL_FOR_EACH(id, reader->recording, "SELECT id FROM block WHERE module_id = ? AND kind = ?",
               unit->module, BLOCK_HEADERS) {
    block_load(&reader->block, reader->recording, column_integer(id, 0));
    for (size_t i = 0; i < reader->block.row_count; i++) {
      const int64_t *row = block_row(&reader->block, i);
      struct traced traced = {row[FRONTEND_PARENT] ? file_of_name(reader, row[FRONTEND_PARENT])
                                                   : unit->nodes.items[0].file,
                              file_of_name(reader, row[FRONTEND_NAME])};
      uint32_t parent = node_of(reader, unit, traced.parent);
      uint32_t node = node_of(reader, unit, traced.file);
      int64_t ns = cost_of_traced(compile, MAX(0, MIN(row[BLOCK_NS], INT64_C(1) << 46)));
      unit->nodes.items[node].ns += ns;
      unit->nodes.items[parent].ns -= ns;
      VECTOR_PUSH(&reader->traced, traced);
      map_add(&reader->is_traced, traced.file);
    }
  }
  VECTOR_FOR_EACH(node, &unit->nodes) {
    node->ns = node == unit->nodes.items ? 0 : MAX(node->ns, 0);
    unit->headers_ns += node->ns;
  }
  VECTOR_SORT(&reader->traced, by_parent);
  for (size_t i = reader->traced.count; i > 0; i--)
    map_put(&reader->first_child, reader->traced.items[i - 1].parent, i);
}

static void add_edges(struct unit_reader *reader, struct translation_unit *unit, uint32_t node) {
  uint32_t file = unit->nodes.items[node].file, first_edge = (uint32_t)unit->edges.count;
  const struct outline *outline = &reader->graph->files.items[file]->outline;
  VECTOR_FOR_EACH(line, &outline->includes) {
    int64_t header = include_graph_resolve(reader->graph, unit, file, line);
    if (header < 0 || (line->is_conditional && !map_get(&reader->is_traced, (uint64_t)header)))
      continue;
    read_file(reader->graph, (uint32_t)header);
    VECTOR_PUSH(&unit->edges, (struct unit_edge){node_of(reader, unit, (uint32_t)header),
                                                 (int32_t)(line - outline->includes.items)});
  }
  // -include and `#include MACRO` are only in the trace.
  size_t end_of_lines = unit->edges.count;
  for (size_t i = map_get(&reader->first_child, file);
       i && i <= reader->traced.count && reader->traced.items[i - 1].parent == file; i++) {
    uint32_t child = node_of(reader, unit, reader->traced.items[i - 1].file);
    size_t edge = first_edge;
    while (edge < end_of_lines && unit->edges.items[edge].to != child)
      edge++;
    if (edge == end_of_lines)
      VECTOR_PUSH(&unit->edges, (struct unit_edge){child, NO_LINE});
  }
  unit->nodes.items[node].first_edge = first_edge;
  unit->nodes.items[node].end_edge = (uint32_t)unit->edges.count;
}

void include_graph_read(struct include_graph *graph, struct database *recording,
                        const struct build_cost *cost, bool reads_files) {
  enum { PROCESS, MODULE, DIRECTORY, PRODUCT, SUBJECT, COMMAND };
  struct arena *arena = &graph->arena;
  struct unit_reader reader = {graph, recording, .block.kind = BLOCK_HEADERS};
  graph->root = SQL_TEXT(arena, recording, "SELECT root FROM recording") ?: "/";
  graph->reads_files = reads_files;
  // The rows of processes are long, so it pays to leave out most of them in SQL.
  int64_t first_module = 0, last_module = INT64_MAX;
  if (graph->modules && graph->modules->restricted) {
    first_module = INT64_MAX;
    last_module = 0;
    MAP_FOR_EACH(module, &graph->modules->ids) {
      first_module = MIN(first_module, (int64_t)module->key);
      last_module = MAX(last_module, (int64_t)module->key);
    }
  }
  SQL_FOR_EACH(row, recording,
               "SELECT p.id, m.id, directory, product, coalesce(subject, m.name),"
               " coalesce(nullif(frontend_command, ''), command) FROM frontend"
               " JOIN module m ON m.id = module_id JOIN process p ON p.id = process_id"
               " WHERE module_id BETWEEN ? AND ? ORDER BY 5, 1",
               first_module, last_module) {
    if (graph->modules && !id_set_holds(graph->modules, column_integer(row, MODULE)))
      continue;
    struct translation_unit unit = {
        column_integer(row, PROCESS), column_integer(row, MODULE),
        column_copy(row, DIRECTORY, arena),
        .object = path_resolve(arena, graph->root, column_text(row, PRODUCT))};
    read_arguments(graph, &unit, column_text(row, COMMAND));
    const char *source = path_resolve(arena, graph->root, column_text(row, SUBJECT));
    node_of(&reader, &unit, (uint32_t)number_of(graph, source) - 1);
    if (is_input(graph, &unit, source))
      read_file(graph, unit.nodes.items[0].file);
    read_trace(&reader, &unit, cost_of_process(cost, unit.process));
    for (uint32_t node = 0; node < unit.nodes.count; node++)
      add_edges(&reader, &unit, node);
    VECTOR_PUSH(&graph->units, unit);
    reader.traced.count = 0;
    map_free(&reader.first_child);
    map_free(&reader.node_numbers);
    map_free(&reader.is_traced);
  }
  VECTOR_FREE(&reader.traced);
  map_free(&reader.by_name);
  block_free(&reader.block);
}

void include_graph_free(struct include_graph *graph) {
  VECTOR_FOR_EACH(file, &graph->files)
    outline_free(&(*file)->outline);
  VECTOR_FOR_EACH(unit, &graph->units) {
    VECTOR_FREE(&unit->arguments);
    VECTOR_FREE(&unit->search_path);
    VECTOR_FREE(&unit->quote_path);
    VECTOR_FREE(&unit->nodes);
    VECTOR_FREE(&unit->edges);
  }
  VECTOR_FREE(&graph->files);
  VECTOR_FREE(&graph->units);
  map_free(&graph->by_path);
  map_free(&graph->by_folder);
  map_free(&graph->by_search);
  arena_free(&graph->arena);
}

// ---- Walking

int64_t unit_find(const struct translation_unit *unit, uint32_t file) {
  VECTOR_FOR_EACH(node, &unit->nodes)
    if (node->file == file)
      return node - unit->nodes.items;
  return -1;
}

void unit_walk(const struct translation_unit *unit, uint32_t node, struct include_site without,
               number_list *reached) {
  SCOPED_MEMORY bool *is_seen = memory_allocate(unit->nodes.count, sizeof *is_seen);
  SCOPED_LIST(number_list) stack = {0};
  VECTOR_PUSH(&stack, node);
  reached->count = 0;
  while (stack.count) {
    node = stack.items[--stack.count];
    if (is_seen[node])
      continue;
    is_seen[node] = true;
    VECTOR_PUSH(reached, node);
    const struct unit_node *from = &unit->nodes.items[node];
    bool loses_line = without.line != NO_LINE && from->file == without.file;
    for (uint32_t i = from->end_edge; i-- > from->first_edge;) {
      const struct unit_edge *edge = &unit->edges.items[i];
      if (!is_seen[edge->to] && !(loses_line && edge->line == without.line))
        VECTOR_PUSH(&stack, edge->to);
    }
  }
}
