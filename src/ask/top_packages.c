// `top --by package`. Without a filter, the rows add up to the whole build.
#include "ask/top.h"

struct package {
  const char *name;
  int64_t cpu_ns, frontend_ns, self_ns, modules;
  int64_t ranked_ns;
};

struct packages {
  VECTOR(struct package) all;
  struct map numbers;
  struct arena arena;
  bool by_passes;
};

static void add(struct packages *packages, const char *name, const struct ranked *part,
                int64_t modules) {
  struct package *package =
      VECTOR_FIND_OR_PUSH(&packages->all, &packages->numbers, map_hash_string(name, 0),
                          (struct package){.name = arena_string(&packages->arena, name)});
  add_wrapping(&package->cpu_ns, part->cpu_ns);
  add_wrapping(&package->frontend_ns, part->frontend_ns);
  add_wrapping(&package->self_ns, part->self_ns);
  package->modules += modules;
  package->ranked_ns = packages->by_passes ? package->self_ns : package->cpu_ns;
}

// Some compilers make no module: those that precompile a header, or only check a crate.
static void add_the_rest(struct packages *packages, struct database *database,
                         const struct build_cost *cost) {
  SCOPED(map) with_module = {0};
  VECTOR_FOR_EACH(module, &cost->modules)
    map_add(&with_module, (uint64_t)module->process);
  VECTOR_FOR_EACH(process, &cost->processes)
    if (!map_get(&with_module, (uint64_t)process->id))
      add(packages, package_of_process(&packages->arena, database, process->id),
          &(struct ranked){.cpu_ns = process->cpu_ns, .frontend_ns = process->cpu_ns}, 0);
  if (cost->outside_ns)
    add(packages, "(other programs)",
        &(struct ranked){.cpu_ns = cost->outside_ns, .frontend_ns = cost->outside_ns}, 0);
}

DEFINE_ORDER(costliest_first, struct package, DOWN(ranked_ns), strcmp(a->name, b->name))

static const struct column columns[] = {
    {"cpu_ns", "CPU", COLUMN_NANOSECONDS, NEVER_NULL},
    SHARE_OF_BUILD_COLUMN,
    {"frontend_ns", "front end", COLUMN_NANOSECONDS, NEVER_NULL},
    {"self_ns", "LLVM", COLUMN_NANOSECONDS, NEVER_NULL},
    {"modules", "modules", COLUMN_COUNT, NEVER_NULL},
    {"package", "package", COLUMN_TEXT, NEVER_NULL},
    {"clock", NULL, COLUMN_TEXT, NEVER_NULL},
};

size_t package_columns(struct column *out) {
  memcpy(out, columns, sizeof columns);
  return COUNT_OF(columns);
}

void query_packages(const struct top_query *query) {
  struct database *database = query->database;
  struct packages packages = {.by_passes = selection_splits_modules(query->selection)};
  struct ranking modules = ranking_of_modules(database, query->cost, query->selection, 0);
  VECTOR_FOR_EACH(module, &modules.rows) {
    SCOPED(arena) arena = {0};
    add(&packages, package_of_module(&arena, database, module->id), module, 1);
  }
  if (!packages.by_passes && !query->selection->modules.restricted)
    add_the_rest(&packages, database, query->cost);
  VECTOR_SORT(&packages.all, costliest_first);
  size_t limit = query->request->limit;
  if (limit && packages.all.count > limit) {
    query->notes->omitted = (int64_t)(packages.all.count - limit);
    packages.all.count = limit;
  }
  query->sink->begin(query->sink, columns, COUNT_OF(columns));
  VECTOR_FOR_EACH(package, &packages.all)
    query->sink->row(query->sink,
                     (struct value[]){value_integer(package->cpu_ns),
                                      value_real(cost_share(query->cost, package->ranked_ns)),
                                      value_integer(package->frontend_ns),
                                      value_integer(package->self_ns),
                                      value_integer(package->modules), value_text(package->name),
                                      value_text(query->cost->clock)});
  VECTOR_FREE(&modules.rows);
  VECTOR_FREE(&packages.all);
  map_free(&packages.numbers);
  arena_free(&packages.arena);
}
