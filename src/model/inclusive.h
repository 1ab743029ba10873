// Inclusive cost: what each line of the user's made the compilers compile, in every stage.
//
// A line that calls std::sort, Rust's BTreeMap::insert or Julia's sort is charged for that function
// and for all library code that it uses in turn. What several lines of one compile need is divided
// equally among them, so nothing counts twice. The user's own functions are charged to the lines
// that define them. All instances of a template or generic share its lines.
#pragma once

#include "model/call_graph.h"
#include "model/selection.h"

// What would go from one process. `ns.frontend_ns` is mostly an estimate: see
// call_graph_frontend.c.
struct process_saving {
  int64_t process;
  struct stage_costs ns;
};

// A function in the source, with all its instances in all processes. It is the user's, unless no
// code of the user's leads to it: then it is a dependency's, or was called dynamically in a JIT.
struct source_function {
  struct call_node node; // its first instance, which call_node_name() takes
  const char *host;
  int64_t instances;       // distinct symbols
  VECTOR(int64_t) symbols; // their ids
  int64_t compiles;        // the same, but a symbol counts once for each process that compiled it
  int64_t instructions;    // of all those
  int64_t own_ns;          // of the instances themselves

  // What would go with all its instances: they, and the library code and the instances of the
  // user's other generics that nothing else needs. Functions may overlap in this.
  int64_t inclusive_ns;
  // What would go if each process had only one instance of it. A process with one is not listed.
  VECTOR(struct process_saving) of_extra_instances;
};

// What one origin cost one process.
struct origin_part {
  int64_t process;
  struct stage_costs own, pulled_in;
  int64_t only_ns; // of `pulled_in`
};

// A line, or a whole function if the compiler gave no lines.
struct origin {
  size_t function; // an index of `functions`
  uint32_t line;   // in that function's file, or 0
  struct stage_costs cost;
  int64_t own_ns;  // the part of `cost` that is the function's own code, or a JIT's wrappers of it
  int64_t only_ns; // the part that no other origin needs, which goes if the line does
  VECTOR(struct origin_part) parts;
  int64_t pulled_in; // library functions, counted once for each process

  // Of the library functions that it uses directly, the one that leads to most cost; and the
  // costliest of all that it leads to. Each has `symbol` 0 if there is none.
  struct call_node callee, costliest;
  int64_t callee_ns;
};

static inline bool origin_has_costly_callee(const struct origin *origin) {
  return origin->callee.symbol && origin->callee_ns >= stage_costs_total(origin->cost) / 10;
}

// Whether each function gets its `inclusive_ns` and `of_extra_instances`, which takes two more
// walks of all that it leads to.
enum removal_costs { WITH_REMOVAL_COSTS, WITHOUT_REMOVAL_COSTS };

// Set the first members of `reader`, and zero the rest. Strings are in the reader's arena.
struct inclusive_costs {
  struct call_graph_reader reader;
  const struct id_set *processes; // NULL for all
  enum removal_costs removal;

  VECTOR(struct source_function) functions;
  VECTOR(struct origin) origins; // the costliest first

  // With the origins, these add up to the CPU time of the processes.
  int64_t other_frontend_ns; // parsing, checking and, in a JIT, running the program
  int64_t unexplained_ns;    // LLVM's passes in compiles that have no references
  int64_t unexplained_processes;
  bool frontend_is_estimated; // in any process
};

// Failures are left in the database.
void inclusive_costs_compute(struct inclusive_costs *costs);
void inclusive_costs_free(struct inclusive_costs *costs);
