// The table of proposers, and the accounts that keep two changes from counting one saving.
#include "advise/build/change.h"

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "model/remark_rank.h"

static const struct {
  const char *kinds; // with spaces between
  void (*propose)(struct build_survey *survey);
} proposers[] = {
    {"include", propose_includes},
    {"pch", propose_precompiled_headers},
    {"unity", propose_unity_groups},
    {"template inline", propose_shared_code},
    // Rust
    {"template", propose_inner_functions},
    {"inline", propose_less_inlining},
    {"setting", propose_cargo_settings},
    {"setting", propose_unused_crates},
    {"library", propose_less_library_code},
    {"template", propose_nospecialize},
    {"cache", propose_precompile_statements},
    {"cache", propose_numba_cache},
    // Any language
    {"constant", propose_constants},
    {"function", propose_functions},
    {"schedule", propose_schedule},
};

// ---- Files

// CMake, Meson and cargo each mark their build folder. One that is also the sources' does not
// count.
static bool is_in_build_folder(struct arena *arena, const char *path) {
  for (const char *folder = path_folder(arena, path); folder[0] == '/' && folder[1];
       folder = path_folder(arena, folder))
    if (file_is_regular(arena_format(arena, "%s/CMakeCache.txt", folder)))
      return !file_is_regular(arena_format(arena, "%s/CMakeLists.txt", folder));
    else if (file_is_regular(arena_format(arena, "%s/meson-info/meson-info.json", folder)) ||
             file_is_regular(arena_format(arena, "%s/.rustc_info.json", folder)))
      return true;
  return false;
}

const char *survey_owns(struct build_survey *survey, const char *path) {
  SCOPED(arena) arena = {0};
  char real[PATH_MAX];
  if (!survey->is_local || !path || !realpath(path_resolve(&arena, survey->root, path), real))
    return NULL;
  const struct build_files *files = &survey->build_files;
  const char *top = files->cmake_lists ?: files->meson_build ?: files->cargo_manifest;
  const char *shown = path_inside(top ? path_folder(&arena, top) : survey->root, real)
                          ?: path_from_root(&arena, survey->root, real);
  if (shown[0] == '/' ||
      remark_file_is_foreign(&(struct stored_file){.path = real, .shown = shown}) ||
      !file_is_regular(real) || is_in_build_folder(&arena, real))
    return NULL;
  return arena_string(survey->arena, real);
}

const struct source *survey_source(struct build_survey *survey, const char *path) {
  const char *real = survey_owns(survey, path);
  return real ? editable_files_get(&survey->files, real) : NULL;
}

// A compiler names a file from its own folder, so the end of the path has to do.
static void add_failed_file(struct build_survey *survey, struct slice line, struct map *seen,
                            number_list *files) {
  SCOPED(arena) arena = {0};
  const char *text = arena_copy(&arena, line.bytes, line.length);
  text = text_after(text, "In file included from ") ?: text;
  const char *path = path_resolve(&arena, "/", arena_copy(&arena, text, strcspn(text, ":")));
  if (!map_add(seen, map_hash_string(path, 0)))
    return;
  VECTOR_FOR_EACH(file, &survey->graph.files)
    if (!(*file)->is_foreign && path[1] && text_ends_with((*file)->path, path))
      VECTOR_PUSH(files, (uint32_t)(file - survey->graph.files.items));
}

static bool holds(struct slice line, const char *text) {
  return memmem(line.bytes, line.length, text, strlen(text));
}

void survey_failed_files(struct build_survey *survey, const char *output, number_list *files) {
  SCOPED(buffer) plain = {0}; // without colours
  for (const char *at = output; *at; at++)
    if (text_after(at, "\033[") && strpbrk(at, "mK"))
      at = strpbrk(at, "mK");
    else
      buffer_append_byte(&plain, *at);
  SCOPED_VECTOR(struct slice) includers = {0};
  SCOPED(map) seen = {0};
  bool is_in_error = false;
  files->count = 0;
  for (struct slice rest = buffer_slice(&plain); rest.length;) {
    struct slice line = text_next_line(&rest);
    if (text_starts_with(line, "In file included from ")) {
      VECTOR_PUSH(&includers, line);
      continue;
    }
    bool is_error = holds(line, " error: ");
    is_in_error = is_error || (is_in_error && !holds(line, " warning: "));
    if (is_error || (is_in_error && holds(line, " requested here")))
      add_failed_file(survey, line, &seen, files);
    while (is_error && includers.count)
      add_failed_file(survey, includers.items[--includers.count], &seen, files);
    includers.count = 0;
  }
}

// ---- The accounts

static struct part_costs *parts_of(const struct build_survey *survey, int64_t process) {
  return VECTOR_FIND(&survey->parts, &survey->part_numbers, (uint64_t)process);
}

static void open_accounts(struct build_survey *survey) {
  VECTOR_FOR_EACH(process, &survey->cost.processes)
    VECTOR_INTERN(
        &survey->parts, &survey->part_numbers, (uint64_t)process->id,
        (struct part_costs){{0, process->frontend_ns, process->llvm_ns}, .left = {1, 1, 1}});
  VECTOR_FOR_EACH(unit, &survey->graph.units) {
    struct part_costs *parts = parts_of(survey, unit->process);
    int64_t ns = parts ? MIN(unit->headers_ns, parts->ns[COST_FRONT_END]) : 0;
    if (ns) {
      parts->ns[COST_HEADERS] += ns;
      parts->ns[COST_FRONT_END] -= ns;
    }
  }
}

double survey_left(const struct build_survey *survey, int64_t process, enum cost_part part) {
  const struct part_costs *parts = parts_of(survey, process);
  return parts ? parts->left[part] : 0;
}

// Returns the time that the change claims of each part, but no more than the part has. It has an
// entry for each of `survey->parts`. The caller frees it.
static struct part_costs *add_up_claims(const struct build_survey *survey,
                                        const struct build_change *change) {
  struct part_costs *sums = memory_allocate(survey->parts.count + 1, sizeof *sums);
  VECTOR_FOR_EACH(claim, &change->claims) {
    const struct part_costs *parts = parts_of(survey, claim->process);
    struct part_costs *sum = parts ? &sums[parts - survey->parts.items] : NULL;
    if (!sum)
      continue;
    int64_t most = parts->ns[claim->part];
    sum->ns[claim->part] = MIN(sum->ns[claim->part] + MIN(MAX(claim->ns, 0), most), most);
    sum->is_claimed = true;
  }
  return sums;
}

// Of what is left of the claimed parts, or else of all of the claimed processes.
static int64_t sum_left(const struct build_survey *survey, const struct build_change *change,
                        bool takes_whole_processes) {
  SCOPED_MEMORY struct part_costs *sums = add_up_claims(survey, change);
  double total = 0;
  for (size_t i = 0; i < survey->parts.count; i++)
    for (enum cost_part part = 0; part < COST_PARTS && sums[i].is_claimed; part++)
      total += survey->parts.items[i].left[part] *
               (double)(takes_whole_processes ? survey->parts.items : sums)[i].ns[part];
  return (int64_t)total;
}

int64_t survey_estimate(const struct build_survey *survey, const struct build_change *change) {
  return sum_left(survey, change, false) - change->added_ns;
}

int64_t survey_cost_of_trial(const struct build_survey *survey, const struct build_change *change) {
  return sum_left(survey, change, true) - survey_estimate(survey, change);
}

// Two changes that claim one part are taken to overlap as if by chance: after one that saves half
// of it, another saves half of what it claims.
void survey_take(struct build_survey *survey, const struct build_change *change,
                 int64_t saving_ns) {
  SCOPED_MEMORY struct part_costs *sums = add_up_claims(survey, change);
  double scale =
      (double)(saving_ns + change->added_ns) / (double)MAX(sum_left(survey, change, false), 1);
  for (size_t i = 0; i < survey->parts.count; i++)
    for (enum cost_part part = 0; part < COST_PARTS; part++) {
      struct part_costs *parts = &survey->parts.items[i];
      double share = scale * (double)sums[i].ns[part] / (double)MAX(parts->ns[part], 1);
      parts->left[part] *= 1 - MIN(share, 1);
    }
}

// ---- Proposing

void survey_add(struct build_survey *survey, struct build_change change) {
  VECTOR_PUSH(&survey->changes, change);
}

void survey_propose(struct build_survey *survey, const char *kinds) {
  build_cost_read(&survey->cost, survey->recording);
  survey->build_ns = survey->cost.cpu_ns;
  include_graph_read(&survey->graph, survey->recording, &survey->cost, survey->is_local);
  open_accounts(survey);
  for (size_t i = 0; i < COUNT_OF(proposers); i++) {
    bool is_wanted = false;
    for (const char *kind = proposers[i].kinds; *kind; kind += *kind == ' ') {
      is_wanted |= text_is_listed(kinds, kind, strcspn(kind, " "));
      kind += strcspn(kind, " ");
    }
    if (is_wanted)
      proposers[i].propose(survey);
  }
}

void build_survey_free(struct build_survey *survey) {
  VECTOR_FOR_EACH(change, &survey->changes) {
    VECTOR_FREE(&change->splices);
    VECTOR_FREE(&change->claims);
  }
  VECTOR_FREE(&survey->changes);
  VECTOR_FREE(&survey->parts);
  map_free(&survey->part_numbers);
  include_graph_free(&survey->graph);
  build_cost_free(&survey->cost);
  editable_files_free(&survey->files);
}
