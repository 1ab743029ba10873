// The functions that one compiler process compiled, what each cost, and which uses which.
//
// A node is one symbol, with all its copies in the process: those in rustc's codegen units, those
// that ThinLTO imports, and those that Numba links into each caller's module. The edges are those
// that LLVM was given, before it inlined anything. A variable that holds addresses of functions,
// such as a vtable, is a node without a symbol or a cost.
#pragma once

#include "model/cost.h"

// CPU time. That of passes on a whole module is shared out among its functions.
struct stage_costs {
  int64_t frontend_ns, optimizer_ns, codegen_ns;
};

static inline int64_t stage_costs_total(struct stage_costs costs) {
  return costs.frontend_ns + costs.optimizer_ns + costs.codegen_ns;
}

static inline void stage_costs_add(struct stage_costs *sum, struct stage_costs more) {
  add_wrapping(&sum->frontend_ns, more.frontend_ns);
  add_wrapping(&sum->optimizer_ns, more.optimizer_ns);
  add_wrapping(&sum->codegen_ns, more.codegen_ns);
}

struct call_node {
  int64_t symbol, template; // ids; each may be 0
  struct stage_costs cost;
  int64_t instructions; // as LLVM was given them
  const char *file;     // where it is defined, as the recording has the path; NULL if unknown
  uint32_t line;
  bool is_users;   // the user wrote it, and not a library or the compiler
  bool is_wrapper; // a JIT made it to call another function, which it counts as used by
  uint32_t first_edge, edge_count;
};

struct call_edge {
  uint32_t from, to; // indexes of nodes
  uint32_t line;     // in the file of `from`, or 0
};

struct call_graph {
  int64_t process;
  const char *host;
  bool is_jit;
  bool has_references;        // if not, it has no nodes either
  bool frontend_is_estimated; // from the functions' sizes, since no trace has its times
  VECTOR(struct call_node) nodes;
  VECTOR(struct call_edge) edges; // in the order of `from`
};

#define CALL_EDGES_FROM(edge, graph, node)                                                         \
  for (const struct call_edge *(edge) = (graph)->edges.items + (node)->first_edge,                 \
                              *end_ = (edge) + (node)->edge_count;                                 \
       (edge) < end_; (edge)++)

// What the graphs of one recording share. Set the first members, and zero the rest.
struct call_graph_reader {
  struct database *database;
  const struct build_cost *cost;
  struct arena *arena; // takes the paths and names
  bool splits_stages;  // if not, which is quicker, `optimizer_ns` has the code generator's time too

  struct map symbols, files, users_symbols, template_keys, traced_keys; // what has been worked out
  string_list crates; // of the user's Rust workspace, each with "::" after it
  bool has_crates;
};

// Failures are left in the database.
void call_graph_read(struct call_graph_reader *reader, int64_t process, struct call_graph *graph);
void call_graph_free(struct call_graph *graph);
void call_graph_reader_free(struct call_graph_reader *reader);

// Its template if it has one, and else its source name. It is in the reader's arena.
const char *call_node_name(struct call_graph_reader *reader, const struct call_node *node);

// ---- For call_graph.c

// call_graph_frontend.c. Sets the `frontend_ns` of the nodes.
void call_graph_add_frontend(struct call_graph_reader *reader, struct call_graph *graph);

// call_graph_jits.c. Appends the edges that a JIT's IR does not show. `dispatching` has the indexes
// of the nodes that make a dynamic call in Julia.
void call_graph_add_jit_edges(struct call_graph_reader *reader, struct call_graph *graph,
                              const struct map *dispatching);

// call_graph_owner.c. Whether the user wrote a function that has no source location.
bool call_node_is_named_as_users(struct call_graph_reader *reader, const struct call_graph *graph,
                                 const struct call_node *node);
