#include "model/cost.h"

// Limits a time, so that those of a damaged recording cannot overflow when they are added.
static int64_t sane(int64_t ns) {
  return MAX(0, MIN(ns, INT64_MAX / 4));
}

// A compiler that had a core for a third of its life is taken to have had it for a third of each
// event in its trace. If it waited mostly in the front end, that gives the front end more than the
// CPU time which it is known to have had, and then the known time decides.
static double trace_scale(const struct compile_cost *process, int64_t wall_ns, int64_t traced_ns) {
  double scale = wall_ns > process->cpu_ns ? (double)process->cpu_ns / (double)wall_ns : 1;
  return (double)traced_ns * scale > (double)process->frontend_ns
             ? (double)process->frontend_ns / (double)traced_ns
             : scale;
}

static void read_processes(struct build_cost *cost, struct database *database) {
  SQL_FOR_EACH(
      row, database,
      "SELECT p.id, cpu_ns, total(optimizer_ns + codegen_ns), wall_ns, total(total_ns),"
      " total(header_ns), total(instantiation_ns), count(module_id), min(m.id) IN wall_clock"
      " FROM process p LEFT JOIN module m ON process_id = p.id"
      " LEFT JOIN frontend ON module_id = m.id GROUP BY p.id") {
    struct compile_cost process = {column_integer(row, 0), column_integer(row, 0),
                                   .llvm_ns = sane(column_integer(row, 2))};
    // The last total that a killed process logged can be less than the sum of its passes.
    process.cpu_ns = MAX(sane(column_integer(row, 1)), process.llvm_ns);
    process.frontend_ns = process.cpu_ns - process.llvm_ns;
    int64_t traced_ns = sane(column_integer(row, 4));
    process.trace_scale =
        column_integer(row, 8) ? 1 : trace_scale(&process, column_integer(row, 3), traced_ns);
    process.traced_ns = cost_of_traced(&process, traced_ns);
    process.header_ns = cost_of_traced(&process, sane(column_integer(row, 5)));
    process.instantiation_ns = cost_of_traced(&process, sane(column_integer(row, 6)));
    process.is_traced = column_integer(row, 7) != 0;
    add_wrapping(&cost->llvm_ns, process.llvm_ns);
    VECTOR_INTERN(&cost->processes, &cost->process_numbers, (uint64_t)process.id, process);
    add_wrapping(&cost->cpu_ns, process.cpu_ns);
  }
}

static void read_modules(struct build_cost *cost, struct database *database) {
  struct compile_cost left = {0}; // what the process's earlier modules have not taken
  SQL_FOR_EACH(row, database,
               "SELECT id, process_id, optimizer_ns + codegen_ns FROM module ORDER BY 2") {
    if (left.id != column_integer(row, 1))
      left = *cost_of_process(cost, column_integer(row, 1));
    struct compile_cost module = {column_integer(row, 0), column_integer(row, 1),
                                  .llvm_ns = sane(column_integer(row, 2)),
                                  .frontend_ns = left.frontend_ns, .trace_scale = left.trace_scale};
    if (module.llvm_ns < left.llvm_ns)
      module.frontend_ns =
          (int64_t)((double)left.frontend_ns * (double)module.llvm_ns / (double)left.llvm_ns);
    module.cpu_ns = module.frontend_ns + module.llvm_ns;
    left.frontend_ns -= module.frontend_ns;
    left.llvm_ns -= MIN(left.llvm_ns, module.llvm_ns);
    VECTOR_INTERN(&cost->modules, &cost->module_numbers, (uint64_t)module.id, module);
  }
}

void build_cost_read(struct build_cost *cost, struct database *database) {
  *cost = (struct build_cost){0};
  cost->cpu_ns = cost->outside_ns = sane(SQL_RUN(database, "SELECT total(other_ns) FROM run"));
  read_processes(cost, database);
  read_modules(cost, database);
  int64_t on_wall_clock = SQL_RUN(database, "SELECT count(*) FROM wall_clock");
  cost->clock = on_wall_clock && on_wall_clock == (int64_t)cost->modules.count ? "wall" : "cpu";
}

void build_cost_free(struct build_cost *cost) {
  VECTOR_FREE(&cost->processes);
  VECTOR_FREE(&cost->modules);
  map_free(&cost->process_numbers);
  map_free(&cost->module_numbers);
}

static const struct compile_cost unknown;

const struct compile_cost *cost_of_process(const struct build_cost *cost, int64_t process) {
  const struct compile_cost *found =
      VECTOR_FIND(&cost->processes, &cost->process_numbers, (uint64_t)process);
  return found ? found : &unknown;
}

const struct compile_cost *cost_of_module(const struct build_cost *cost, int64_t module) {
  const struct compile_cost *found =
      VECTOR_FIND(&cost->modules, &cost->module_numbers, (uint64_t)module);
  return found ? found : &unknown;
}
