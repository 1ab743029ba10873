// Unity groups: sources that are compiled as one file, so that what they share is parsed,
// instantiated and optimized once.
#include "advise/build/unity_clashes.h"

#include "base/text.h"
#include "store/block.h"
#include "wire/log_format.h"

// A larger group saves little more, and makes each edit slower to compile.
enum { MOST_MEMBERS = 16 };

struct plan {
  size_t count;
  struct compile **compiles;
};

// ---- Forming the groups

struct group {
  unsigned number;
  size_t count;
  struct compile *members[MOST_MEMBERS];
  int64_t own_ns, headers_ns; // the sum of what is not in headers, and the most that is
};

static int64_t own_time(const struct build_survey *survey, const struct compile *compile) {
  return cost_of_process(&survey->cost, compile->unit->process)->cpu_ns - compile->unit->headers_ns;
}

struct grouper {
  struct build_survey *survey;
  struct clashes clashes;
  int64_t longest_ns;
  unsigned group_count;
  struct map by_source; // CMake gives a source one group, for all the targets that have it
};

// A group that takes longer than `longest_ns` could make the wait longer, on many cores.
static bool fits(struct grouper *grouper, const struct group *group, const struct compile *compile,
                 size_t size) {
  const struct build_survey *survey = grouper->survey;
  bool does_fit =
      group->count < size && group->own_ns + own_time(survey, compile) +
                                     MAX(group->headers_ns, compile->unit->headers_ns) <=
                                 grouper->longest_ns;
  for (size_t i = 0; does_fit && i < group->count; i++)
    does_fit = !clashes_between(&grouper->clashes, group->members[i], compile);
  return does_fit;
}

static void group_freely(struct grouper *grouper, struct compile **compiles, size_t count) {
  struct build_survey *survey = grouper->survey;
  size_t wanted = (count + MOST_MEMBERS - 1) / MOST_MEMBERS, size = (count + wanted - 1) / wanted;
  SCOPED_VECTOR(struct group) groups = {0};
  for (size_t i = 0; i < count; i++) {
    struct compile *compile = compiles[i];
    if (!clashes_allow_group(&grouper->clashes, compile) ||
        (compile->group = (unsigned)map_get(&grouper->by_source, (uintptr_t)compile->source)))
      continue;
    size_t at = 0;
    while (at < groups.count && !fits(grouper, &groups.items[at], compile, size))
      at++;
    if (at == groups.count)
      VECTOR_PUSH(&groups, (struct group){.number = ++grouper->group_count});
    struct group *group = &groups.items[at];
    group->members[group->count++] = compile;
    group->own_ns += own_time(survey, compile);
    group->headers_ns = MAX(group->headers_ns, compile->unit->headers_ns);
    compile->group = group->number;
    if (survey->system == &lines_for_cmake)
      map_put(&grouper->by_source, (uintptr_t)compile->source, group->number);
  }
}

// Meson takes the sources in the order of its own list, so any two may meet.
static void group_all_or_none(struct grouper *grouper, struct compile **compiles, size_t count) {
  int64_t own_ns = 0;
  for (size_t i = 0; i < count; i++) {
    own_ns += own_time(grouper->survey, compiles[i]);
    if (!clashes_allow_group(&grouper->clashes, compiles[i]))
      return;
    for (size_t j = 0; j < i; j++)
      if (clashes_between(&grouper->clashes, compiles[i], compiles[j]))
        return;
  }
  size_t wanted = MAX((count + MOST_MEMBERS - 1) / MOST_MEMBERS,
                      (size_t)(1 + MAX(own_ns, 0) / grouper->longest_ns));
  size_t size = (count + wanted - 1) / wanted;
  for (size_t i = 0; i < count; i++)
    compiles[i]->group = grouper->group_count += i % size == 0;
}

// ---- What a group saves: all that an earlier member has too

static int64_t repeated_instantiations(struct build_survey *survey, const struct compile *compile,
                                       struct map *seen) {
  SCOPED(block) block = {.kind = BLOCK_INSTANTIATIONS};
  int64_t ns = 0;
  SQL_FOR_EACH(id, survey->recording, "SELECT id FROM block WHERE module_id = ? AND kind = ?",
               compile->unit->module, block.kind) {
    block_load(&block, survey->recording, column_integer(id, 0));
    // One with a parent is in the time of that header or instantiation.
    for (size_t i = 0; i < block.row_count; i++) {
      const int64_t *row = block_row(&block, i);
      if (!map_add(seen, (uint64_t)row[FRONTEND_NAME]) && !row[FRONTEND_PARENT])
        add_wrapping(&ns, row[BLOCK_NS]);
    }
  }
  return cost_of_traced(cost_of_process(&survey->cost, compile->unit->process), ns);
}

static int64_t repeated_functions(struct build_survey *survey, const struct compile *compile,
                                  struct map *seen) {
  int64_t ns = 0;
  SQL_FOR_EACH(row, survey->recording,
               "SELECT symbol_id, self_ns FROM function WHERE module_id = ? AND linkage IN (?, ?)",
               compile->unit->module, LOG_SHARED, LOG_IMPORTED)
    if (!map_add(seen, (uint64_t)column_integer(row, 0)))
      add_wrapping(&ns, column_integer(row, 1));
  return ns;
}

static void add_claims(struct build_survey *survey, struct build_change *change,
                       struct compile *const *members, size_t count) {
  SCOPED(map) headers = {0}, instantiations = {0}, functions = {0};
  for (size_t i = 0; i < count; i++) {
    int64_t process = members[i]->unit->process, headers_ns = 0;
    VECTOR_FOR_EACH(node, &members[i]->unit->nodes)
      headers_ns += map_add(&headers, node->file) ? 0 : node->ns;
    VECTOR_PUSH(&change->claims, (struct claim){process, COST_HEADERS, headers_ns});
    VECTOR_PUSH(&change->claims,
                (struct claim){process, COST_FRONT_END,
                               repeated_instantiations(survey, members[i], &instantiations)});
    VECTOR_PUSH(
        &change->claims,
        (struct claim){process, COST_LLVM, repeated_functions(survey, members[i], &functions)});
  }
}

// ---- The change

DEFINE_ORDER(by_group, struct compile *, strcmp((*a)->target, (*b)->target),
             ASCENDING((*a)->group, (*b)->group), strcmp((*a)->source->path, (*b)->source->path))

static size_t end_of_group(struct compile *const *compiles, size_t first, size_t count) {
  size_t end = first;
  while (end < count && compiles[end]->group == compiles[first]->group &&
         compiles_share_target(compiles[first], compiles[end]))
    end++;
  return end;
}

// Makes the splices and the wording from the groups, and the claims if there are none yet.
static void write_change(struct build_survey *survey, struct build_change *change) {
  const struct plan *plan = change->data;
  const struct build_system *system = survey->system;
  SCOPED_LIST(compile_list) all = {0}, members = {0};
  bool needs_claims = !change->claims.count;
  size_t groups = 0;
  change->splices.count = 0;
  for (size_t first = 0, end = 0; first < plan->count; first = end) {
    end = end_of_group(plan->compiles, first, plan->count);
    for (size_t i = first; plan->compiles[first]->group && end - first > 1 && i < end; i++)
      VECTOR_PUSH(&members, plan->compiles[i]);
    if (!members.count ||
        (end < plan->count && compiles_share_target(plan->compiles[first], plan->compiles[end])))
      continue;
    bool is_written = !system || system->unite(survey, &members, &change->splices);
    for (size_t at = 0, next; is_written && at < members.count; at = next, groups++) {
      next = end_of_group(members.items, at, members.count);
      if (needs_claims)
        add_claims(survey, change, members.items + at, next - at);
    }
    if (is_written)
      VECTOR_APPEND(&all, &members);
    members.count = 0;
  }
  change->cause = arena_format(survey->arena,
                               "%zu sources of %s each parse the same headers, and instantiate and "
                               "optimize the same templates and inline functions",
                               all.count, compiles_name_targets(survey, &all));
  change->advice = arena_format(survey->arena, "compile %zu sources as %lld unity group%s",
                                all.count, COUNTED(groups));
}

// The other groups stay as they are, so that they need not be compiled again.
static bool repair(struct build_survey *survey, struct build_change *change, const char *output) {
  const struct plan *plan = change->data;
  const struct build_system *system = survey->system;
  SCOPED_LIST(number_list) failed = {0};
  bool is_changed = false;
  survey_failed_files(survey, output, &failed);
  VECTOR_FOR_EACH(file, &failed)
    for (size_t i = 0; i < plan->count; i++) {
      if (!plan->compiles[i]->group || plan->compiles[i]->unit->nodes.items[0].file != *file)
        continue;
      is_changed = true;
      for (size_t j = 0; j < plan->count; j++)
        if (j == i || (system->treats_files_alike &&
                       compiles_share_target(plan->compiles[i], plan->compiles[j])))
          plan->compiles[j]->group = 0;
    }
  // A linker's error names the object of a group.
  for (size_t i = 0; !failed.count && i < plan->count; i++) {
    const char *name = arena_format(survey->arena, "(unity_group_%u_", plan->compiles[i]->group);
    is_changed |= strstr(output, name) != NULL;
    plan->compiles[i]->group = strstr(output, name) ? 0 : plan->compiles[i]->group;
  }
  qsort(plan->compiles, plan->count, sizeof(struct compile *), by_group);
  write_change(survey, change);
  return is_changed && change->splices.count;
}

void propose_unity_groups(struct build_survey *survey) {
  SCOPED_LIST(compile_list) compiles = {0};
  compiles_list(survey, &compiles);
  if (!compiles.count)
    return;
  bool takes_whole_targets = survey->system && survey->system->treats_files_alike;
  int64_t wall_ns = SQL_RUN(survey->recording, "SELECT total(wall_ns) FROM run");
  struct grouper grouper = {survey, .longest_ns = MAX(wall_ns > 0 ? wall_ns / 2 : INT64_MAX, 1)};
  VECTOR_FOR_EACH(compile, &compiles)
    grouper.longest_ns = MAX(grouper.longest_ns,
                             2 * cost_of_process(&survey->cost, (*compile)->unit->process)->cpu_ns);
  clashes_find(&grouper.clashes, survey, &compiles);
  if (takes_whole_targets)
    VECTOR_SORT(&compiles, by_group);
  for (size_t first = 0, end = 0; first < compiles.count; first = end) {
    while (end < compiles.count &&
           (takes_whole_targets || compiles.items[end]->flags == compiles.items[first]->flags) &&
           compiles_share_target(compiles.items[first], compiles.items[end]))
      end++;
    (takes_whole_targets ? group_all_or_none : group_freely)(&grouper, compiles.items + first,
                                                             end - first);
  }
  clashes_free(&grouper.clashes);
  map_free(&grouper.by_source);
  VECTOR_SORT(&compiles, by_group);
  size_t bytes = compiles.count * sizeof(struct compile *);
  struct plan plan = {compiles.count,
                      memcpy(arena_allocate(survey->arena, bytes), compiles.items, bytes)};
  struct build_change change = {
      "unity",
      .promise = arena_format(
          survey->arena,
          "no source changes its meaning through the `using namespace` lines or the declarations "
          "that others in its group include, or through the order of static initializers%s. An "
          "edit of one source compiles its whole group again",
          survey->system == &lines_for_make
              ? "; and the objects of a group are always linked together, in every configuration"
              : ""),
      .repair = repair, .data = ARENA_NEW(survey->arena, plan)};
  write_change(survey, &change);
  survey_add(survey, change);
}
