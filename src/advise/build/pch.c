// Precompiled headers for the whole build. Targets with the same flags can share one, and each
// target has at most one.
#include "advise/build/pch_choice.h"

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"

#define TEXT(...) arena_format(survey->arena, __VA_ARGS__)

enum { MOST_BANNED = 256, MOST_FOR_SAME_FLAGS = 6 };

struct plan {
  size_t count;
  struct compile **compiles;
  bool shares_between_targets;
  size_t banned_count;
  uint32_t banned[MOST_BANNED]; // files that a trial has failed in
};

struct planner {
  struct build_survey *survey;
  struct build_change *change;
  const struct build_system *system; // may be NULL
  const struct plan *plan;
  struct map banned, served; // `served` has the targets that have a header
  compile_list users;
  unsigned header_count;
  const char *examples; // of the entries of the first header
};

// Under make, a rule can give each object its own header.
static uint64_t key_of_target(const struct planner *planner, const struct compile *compile) {
  return planner->system == &lines_for_make ? (uintptr_t)compile
                                            : map_hash_string(compile->target, compile->is_cxx);
}

static const char *spell(struct build_survey *survey, const struct pch_entry *entry,
                         const char *folder) {
  const struct graph_file *file = survey->graph.files.items[entry->file];
  bool is_system = file->shown[0] == '/' && file->is_foreign;
  return is_system && entry->line->is_angled ? TEXT("<%s>", entry->line->name)
         : is_system ? TEXT("\"%s\"", entry->line->name)
                     : TEXT("\"%s\"", lines_relative(survey->arena, folder, file->path));
}

static bool write_header(struct planner *planner, const struct pch_choice *choice,
                         struct precompiled_header *header) {
  struct build_survey *survey = planner->survey;
  splice_list *splices = &planner->change->splices;
  const char *folder = planner->system->folder_for(survey, choice->users.items[0]);
  const char *number = planner->header_count ? TEXT("_%u", planner->header_count + 1) : "";
  for (const char *mark = ""; !header->path || file_is_regular(header->path);
       mark = TEXT("%s_", mark))
    header->path = TEXT("%s/precompiled%s%s.h", folder, mark, number);
  const char *text =
      TEXT("// Precompiled for %s.\n", compiles_name_targets(survey, &choice->users));
  VECTOR_FOR_EACH(entry, &choice->entries)
    text = TEXT("%s#include %s\n", text, spell(survey, entry, folder));
  if (!planner->system->precompile(survey, header, splices))
    return false;
  lines_append(survey, header->path, text, splices);
  return true;
}

static void adopt(struct planner *planner, const struct pch_choice *choice) {
  struct build_survey *survey = planner->survey;
  const struct plan *plan = planner->plan;
  SCOPED(map) users = {0}, targets = {0};
  SCOPED_LIST(compile_list) skipped = {0};
  VECTOR_FOR_EACH(user, &choice->users) {
    map_add(&users, (uintptr_t)*user);
    map_add(&targets, key_of_target(planner, *user));
    map_add(&planner->served, key_of_target(planner, *user));
  }
  for (size_t i = 0; i < plan->count; i++)
    if (!map_get(&users, (uintptr_t)plan->compiles[i]) &&
        map_get(&targets, key_of_target(planner, plan->compiles[i])))
      VECTOR_PUSH(&skipped, plan->compiles[i]);
  struct precompiled_header header = {NULL, choice->users, skipped};
  if (planner->system && ((planner->system->treats_files_alike && skipped.count) ||
                          !write_header(planner, choice, &header)))
    return;
  for (size_t i = 0; !planner->header_count && i < MIN(choice->entries.count, 3); i++)
    planner->examples = TEXT("%s%s%s", planner->examples, i ? ", " : "",
                             spell(survey, &choice->entries.items[i], survey->root));
  planner->header_count++;
  planner->change->added_ns += choice->making_ns;
  VECTOR_APPEND(&planner->users, &choice->users);
  VECTOR_FOR_EACH(user, &choice->users)
    VECTOR_PUSH(&planner->change->claims,
                (struct claim){(*user)->unit->process, COST_HEADERS, pch_saving(choice, *user)});
}

static void plan_for_same_flags(struct planner *planner, struct compile **compiles, size_t count) {
  for (int round = 0; round < MOST_FOR_SAME_FLAGS; round++) {
    SCOPED_LIST(compile_list) open = {0};
    for (size_t i = 0; i < count; i++)
      if (!map_get(&planner->served, key_of_target(planner, compiles[i])))
        VECTOR_PUSH(&open, compiles[i]);
    if (open.count < 2)
      return;
    SCOPED(pch_choice) choice = pch_choose(planner->survey, &open, &planner->banned);
    // A header that saves under a quarter of the least share is not worth another file.
    if (choice.gain_ns <= 0 || !survey_is_worth(planner->survey, 4 * choice.gain_ns))
      return;
    adopt(planner, &choice);
  }
}

static void revise(struct build_survey *survey, struct build_change *change) {
  const struct plan *plan = change->data;
  struct planner planner = {survey, change, survey->system, plan, .examples = ""};
  for (size_t i = 0; i < plan->banned_count; i++)
    map_add(&planner.banned, plan->banned[i]);
  change->splices.count = change->claims.count = 0;
  change->added_ns = 0;
  for (size_t first = 0, end = 0; first < plan->count; first = end) {
    while (end < plan->count && plan->compiles[end]->flags == plan->compiles[first]->flags &&
           (plan->shares_between_targets ||
            compiles_share_target(plan->compiles[first], plan->compiles[end])))
      end++;
    plan_for_same_flags(&planner, plan->compiles + first, end - first);
  }
  change->cause =
      TEXT("%zu sources of %s each parse the same headers, such as %s", planner.users.count,
           compiles_name_targets(survey, &planner.users), planner.examples);
  change->advice = TEXT("give %zu sources %lld precompiled header%s", planner.users.count,
                        COUNTED(planner.header_count));
  map_free(&planner.banned);
  map_free(&planner.served);
  VECTOR_FREE(&planner.users);
}

// An error is in a source that cannot use the header, or in a header that cannot come first.
static bool repair(struct build_survey *survey, struct build_change *change, const char *output) {
  struct plan *plan = change->data;
  SCOPED_LIST(number_list) failed = {0};
  SCOPED(map) sources = {0};
  survey_failed_files(survey, output, &failed);
  VECTOR_FOR_EACH(unit, &survey->graph.units)
    map_add(&sources, unit->nodes.items[0].file);
  bool has_source = false;
  VECTOR_FOR_EACH(file, &failed)
    has_source |= map_get(&sources, *file) != 0;
  size_t before = plan->banned_count;
  VECTOR_FOR_EACH(file, &failed)
    if (plan->banned_count < MOST_BANNED && has_source == (map_get(&sources, *file) != 0))
      plan->banned[plan->banned_count++] = *file;
  bool has_cycle = plan->shares_between_targets && strstr(output, "dependency graph");
  plan->shares_between_targets &= !has_cycle;
  revise(survey, change);
  return (has_cycle || plan->banned_count > before) && change->splices.count;
}

void propose_precompiled_headers(struct build_survey *survey) {
  SCOPED_LIST(compile_list) compiles = {0};
  compiles_list(survey, &compiles);
  if (!compiles.count)
    return;
  const struct build_system *system = survey->system;
  size_t bytes = compiles.count * sizeof(struct compile *);
  struct plan plan = {compiles.count,
                      memcpy(arena_allocate(survey->arena, bytes), compiles.items, bytes),
                      .shares_between_targets = !system || !system->treats_files_alike};
  struct build_change change = {
      "pch",
      .promise = "these headers mean the same when they come first in a "
                 "source. A missing #include of one is no longer an error",
      .repair = repair, .revise = revise, .data = ARENA_NEW(survey->arena, plan)};
  revise(survey, &change);
  survey_add(survey, change);
}
