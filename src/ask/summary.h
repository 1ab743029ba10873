// The build as a whole.
#pragma once

#include "model/cost.h"
#include "model/rows.h"

struct summary_host {
  const char *host, *llvm_version, *tier;
  int64_t processes, modules;
};

// Strings are in `notes.arena`. cpu_ns = frontend_ns + llvm_ns, and llvm_ns = optimizer_ns +
// codegen_ns.
struct summary {
  const char *command; // of the latest run; NULL if that was an import
  int64_t runs, wall_ns;
  int64_t modules, functions, probes, remarks;
  // After an incremental build: the names of the modules that it compiled, slowest first, and the
  // number of modules that are from earlier runs.
  string_list new_modules;
  int64_t kept_modules;
  int64_t sources, source_bytes; // the files whose text is stored
  int64_t inputs, histories;     // modules with stored bitcode; with IR from --collect +ir
  int64_t cpu_ns, frontend_ns, llvm_ns, optimizer_ns, codegen_ns;
  int64_t outside_ns;      // the part of frontend_ns in programs that are not recorded compilers
  int64_t unattributed_ns; // the part of LLVM's time that no pass accounts for
  bool on_wall_clock;      // all modules are imports that have only wall times
  // The modules whose front end was traced, its time, and two parts of that.
  int64_t traced_modules, traced_ns, header_ns, instantiation_ns;
  int64_t frontend_rest_ns; // frontend_ns without those two parts and outside_ns
  struct build_cost cost;
  int64_t peak_bytes;
  const char *peak_subject; // what the largest process worked on; NULL if there was none
  VECTOR(struct summary_host) hosts;
  struct row_notes notes;
};

// Free the summary even if this fails.
bool query_summary(struct database *database, struct summary *summary, struct error *error);
void summary_free(struct summary *summary);
