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

// Also adds each module's times to those of its process, as they were measured.
static void read_modules(struct build_cost *cost, struct database *database) {
  SQL_FOR_EACH(row, database,
               "SELECT id, process_id, optimizer_ns + codegen_ns, module_id, total_ns, header_ns,"
               " instantiation_ns FROM module LEFT JOIN frontend ON module_id = id ORDER BY 2") {
    struct compile_cost module = {column_integer(row, 0), column_integer(row, 1),
                                  .llvm_ns = sane(column_integer(row, 2))};
    VECTOR_INTERN(&cost->modules, &cost->module_numbers, (uint64_t)module.id, module);
    struct compile_cost *process =
        VECTOR_FIND(&cost->processes, &cost->process_numbers, (uint64_t)module.process);
    if (!process)
      continue;
    process->llvm_ns = sane(process->llvm_ns + module.llvm_ns);
    if (sqlite3_column_type(row, 3) == SQLITE_NULL)
      continue;
    process->is_traced = true;
    int64_t *sums[] = {&process->traced_ns, &process->header_ns, &process->instantiation_ns};
    for (int i = 0; i < (int)COUNT_OF(sums); i++)
      *sums[i] = sane(*sums[i] + sane(column_integer(row, 4 + i)));
  }
}

static void finish_process(struct compile_cost *process, int64_t wall_ns) {
  // The last total that a killed process logged can be less than the sum of its passes.
  process->cpu_ns = MAX(process->cpu_ns, process->llvm_ns);
  process->frontend_ns = process->cpu_ns - process->llvm_ns;
  if (!process->trace_scale)
    process->trace_scale = trace_scale(process, wall_ns, process->traced_ns);
  process->traced_ns = cost_of_traced(process, process->traced_ns);
  process->header_ns = cost_of_traced(process, process->header_ns);
  process->instantiation_ns = cost_of_traced(process, process->instantiation_ns);
}

static void share_front_ends(struct build_cost *cost) {
  struct compile_cost left = {0}; // what the process's earlier modules have not taken
  VECTOR_FOR_EACH(module, &cost->modules) {
    if (left.id != module->process)
      left = *cost_of_process(cost, module->process);
    module->trace_scale = left.trace_scale;
    module->frontend_ns =
        module->llvm_ns < left.llvm_ns
            ? (int64_t)((double)left.frontend_ns * (double)module->llvm_ns / (double)left.llvm_ns)
            : left.frontend_ns;
    module->cpu_ns = module->frontend_ns + module->llvm_ns;
    left.frontend_ns -= module->frontend_ns;
    left.llvm_ns -= MIN(left.llvm_ns, module->llvm_ns);
  }
}

void build_cost_read(struct build_cost *cost, struct database *database) {
  *cost = (struct build_cost){0};
  cost->cpu_ns = cost->outside_ns = sane(SQL_RUN(database, "SELECT total(other_ns) FROM run"));
  int64_t on_wall_clock = SQL_RUN(database, "SELECT count(*) FROM wall_clock");
  SCOPED_VECTOR(int64_t) wall_times = {0};
  SQL_FOR_EACH(row, database,
               "SELECT id, cpu_ns, wall_ns, iif(?, (SELECT min(id) FROM module WHERE process_id ="
               " p.id) IN wall_clock, 0) FROM process p ORDER BY id",
               on_wall_clock) {
    // The scale of a process whose times are all wall times is 1. The others get theirs below.
    VECTOR_PUSH(&cost->processes,
                (struct compile_cost){column_integer(row, 0), column_integer(row, 0),
                                      sane(column_integer(row, 1)),
                                      .trace_scale = column_integer(row, 3) != 0});
    map_put(&cost->process_numbers, (uint64_t)column_integer(row, 0), cost->processes.count);
    VECTOR_PUSH(&wall_times, column_integer(row, 2));
  }
  read_modules(cost, database);
  for (size_t i = 0; i < wall_times.count; i++) {
    struct compile_cost *process = &cost->processes.items[i];
    finish_process(process, wall_times.items[i]);
    add_wrapping(&cost->llvm_ns, process->llvm_ns);
    add_wrapping(&cost->cpu_ns, process->cpu_ns);
  }
  share_front_ends(cost);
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
