// What each compiler and each module cost as a whole: all its CPU time, and not only LLVM's passes.
//
// The processes and `outside_ns` add up to the build. The modules of a process add up to it.
#pragma once

#include "base/vector.h"
#include "store/database.h"

// A smaller share of the build is not offered as a cause, or as a reason for a bug report.
#define LEAST_CAUSE_SHARE 0.01

// Of a process or a module. cpu_ns = frontend_ns + llvm_ns.
struct compile_cost {
  int64_t id;      // of the process or the module
  int64_t process; // for a process, the same as `id`
  int64_t cpu_ns, llvm_ns;
  // All that is outside LLVM's passes. A process with several modules, such as rustc, has one such
  // time, which its modules share in proportion to their `llvm_ns`.
  int64_t frontend_ns;
  // clang's trace has wall times, which grow when a compiler waits for a core. This factor, at most
  // 1, makes CPU times of them: see cost_of_traced().
  double trace_scale;
  // Only for a process: the CPU time of some parts of `frontend_ns`, if it `is_traced`.
  int64_t header_ns, instantiation_ns;
  int64_t traced_ns; // all that the trace calls the front end: without the start of the process
  bool is_traced;
};

// All zeros is empty.
struct build_cost {
  int64_t cpu_ns;     // the whole build, which every share is of
  int64_t outside_ns; // in programs that are not recorded compilers, such as make and GNU ld
  int64_t llvm_ns;
  const char *clock; // "cpu", or "wall" if all modules are imports that have no CPU times

  VECTOR(struct compile_cost) processes, modules;
  struct map process_numbers, module_numbers;
};

// It reads one row for each process and module. Failures are left in the database.
void build_cost_read(struct build_cost *cost, struct database *database);
void build_cost_free(struct build_cost *cost);

// An unknown id gives all zeros.
const struct compile_cost *cost_of_process(const struct build_cost *cost, int64_t process);
const struct compile_cost *cost_of_module(const struct build_cost *cost, int64_t module);

// The CPU time of a header, an instantiation or any other time in that compile's trace.
static inline int64_t cost_of_traced(const struct compile_cost *compile, int64_t wall_ns) {
  return compile->trace_scale < 1 ? (int64_t)((double)wall_ns * compile->trace_scale) : wall_ns;
}

static inline double cost_share(const struct build_cost *cost, int64_t ns) {
  return cost->cpu_ns > 0 ? (double)ns / (double)cost->cpu_ns : 0;
}

// ---- package.c

// A package is a crate, a Julia or Python package, or a link target. If a C compile's object does
// not name a target, as under plain make, it is the folder of the source, with a "/" at its end.
// Never NULL.
const char *package_of_process(struct arena *arena, struct database *database, int64_t process);

// The same as that of its process, except in a JIT or an LTO link, which compile many packages.
const char *package_of_module(struct arena *arena, struct database *database, int64_t module);
