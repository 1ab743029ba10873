// Which file includes which in each of clang's traced compiles, and what each file cost there.
//
// clang's trace has a header only where it was first included, and only if it took half a
// millisecond. The other edges come from the #include lines of the files on this machine. A line in
// an #if counts only if the trace has its header.
#pragma once

#include "model/cost.h"
#include "model/outline.h"
#include "model/selection.h"

struct graph_file {
  const char *path, *shown;
  bool is_foreign; // of the system, the compiler or a dependency
  bool was_read;
  struct outline outline;
};

enum { NO_LINE = -1 };

struct unit_edge {
  uint32_t to;  // a node
  int32_t line; // in the `includes` of the file that it comes from, or NO_LINE
};

struct unit_node {
  uint32_t file;
  uint32_t first_edge, end_edge;
  int64_t ns; // CPU time, with the templates that it instantiated, but not the headers in it
};

// One compile. Its first node is the source file, which has no time.
struct translation_unit {
  int64_t process, module;
  const char *directory, *object; // absolute
  string_list arguments;          // of the front end
  string_list search_path;        // the folders of #include <...>, in order
  string_list quote_path;         // those that #include "..." looks in first
  uint64_t search_hash;
  int64_t headers_ns; // the sum of its nodes
  VECTOR(struct unit_node) nodes;
  VECTOR(struct unit_edge) edges;
};

// All zeros is empty.
struct include_graph {
  const struct id_set *modules; // may be set before it is read, to read only those
  VECTOR(struct graph_file *) files;
  VECTOR(struct translation_unit) units;

  const char *root;
  bool reads_files;
  struct map by_path, by_folder, by_search; // each gives the number of a file, from 1
  struct arena arena;
};

// `reads_files` needs trust_recording(). Failures are left in the database.
void include_graph_read(struct include_graph *graph, struct database *recording,
                        const struct build_cost *cost, bool reads_files);
void include_graph_free(struct include_graph *graph);

static inline const struct graph_file *graph_file_of(const struct include_graph *graph,
                                                     const struct translation_unit *unit,
                                                     uint32_t node) {
  return graph->files.items[unit->nodes.items[node].file];
}

// The file that `line` would include if it stood in `from`; -1 if there is none.
int64_t include_graph_resolve(struct include_graph *graph, const struct translation_unit *unit,
                              uint32_t from, const struct include_line *line);

// -1 if the unit does not include the file.
int64_t unit_find(const struct translation_unit *unit, uint32_t file);

// One #include line.
struct include_site {
  uint32_t file;
  int32_t line; // in its `includes`
};

#define NO_SITE ((struct include_site){0, NO_LINE})

typedef VECTOR(uint32_t) number_list;

// Sets `reached` to `node` and all that it includes, as a compiler would meet them, if the line
// `without` were gone.
void unit_walk(const struct translation_unit *unit, uint32_t node, struct include_site without,
               number_list *reached);

// ---- include_costs.c

// Sets `ns`, which has a zero for each node, to the time of that node and of all that it includes,
// directly or not. That is what the file would cost if it were included first.
void unit_inclusive_costs(const struct translation_unit *unit, int64_t *ns);

// What would no longer be parsed if one line went: its header, and all that only this leads to.
struct include_cost {
  struct include_site site;
  uint32_t header;
  int64_t ns;
  int64_t units; // in which that is anything
};

typedef VECTOR(struct include_cost) include_cost_list;

// Appends those of the lines in the user's own files, the largest first.
void include_costs_find(const struct include_graph *graph, include_cost_list *costs);
