#include "advise/build/pch_choice.h"

#include "base/text.h"

// Against the time to parse a header: the time to precompile it, and to load what a user needs.
#define MAKING 1.6
#define LOADING 0.1

// Of one file, over a set of compiles.
struct usage {
  uint32_t compiles, timed; // that include it, and that have a time for it
  int64_t ns;
  double left_ns; // the part of that which no other change has saved

  // If a user's own file includes it outside any #if: the first place where one does.
  const struct include_line *line;
  const struct translation_unit *unit;
  uint32_t node;
};

struct chooser {
  struct build_survey *survey;
  const struct map *banned;
  struct usage *usages;   // by file
  number_list candidates; // files with a `line`, as the first compiles meet them
};

void pch_choice_free(struct pch_choice *choice) {
  VECTOR_FREE(&choice->entries);
  VECTOR_FREE(&choice->users);
  map_free(&choice->files);
}

int64_t pch_saving(const struct pch_choice *choice, const struct compile *user) {
  int64_t ns = 0;
  VECTOR_FOR_EACH(node, &user->unit->nodes)
    ns += node->ns && map_get(&choice->files, node->file) ? node->ns : 0;
  return (int64_t)((1 - LOADING) * (double)ns);
}

static const struct graph_file *file_at(const struct chooser *chooser, uint32_t file) {
  return chooser->survey->graph.files.items[file];
}

static void note_lines(struct chooser *chooser, const struct translation_unit *unit,
                       uint32_t includer) {
  const struct unit_node *from = &unit->nodes.items[includer];
  const struct graph_file *file = file_at(chooser, from->file);
  for (uint32_t i = from->first_edge; !file->is_foreign && i < from->end_edge; i++) {
    struct unit_edge edge = unit->edges.items[i];
    uint32_t header = unit->nodes.items[edge.to].file;
    struct usage *usage = &chooser->usages[header];
    if (usage->line || edge.line == NO_LINE ||
        file->outline.includes.items[edge.line].is_conditional ||
        !file_at(chooser, header)->outline.has_guard || map_get(chooser->banned, header))
      continue;
    usage->line = &file->outline.includes.items[edge.line];
    usage->unit = unit;
    usage->node = edge.to;
  }
}

static void count_usages(struct chooser *chooser, const compile_list *compiles) {
  SCOPED_LIST(number_list) order = {0};
  SCOPED(map) listed = {0};
  memset(chooser->usages, 0, chooser->survey->graph.files.count * sizeof *chooser->usages);
  chooser->candidates.count = 0;
  VECTOR_FOR_EACH(compile, compiles) {
    const struct translation_unit *unit = (*compile)->unit;
    double left = survey_left(chooser->survey, unit->process, COST_HEADERS);
    bool has_news = false;
    VECTOR_FOR_EACH(node, &unit->nodes) {
      struct usage *usage = &chooser->usages[node->file];
      if (!usage->compiles++)
        note_lines(chooser, unit, (uint32_t)(node - unit->nodes.items));
      usage->timed += node->ns > 0;
      usage->ns += node->ns;
      usage->left_ns += left * (double)node->ns;
    }
    VECTOR_FOR_EACH(node, &unit->nodes)
      has_news |= chooser->usages[node->file].unit == unit;
    if (has_news)
      unit_walk(unit, 0, NO_SITE, &order);
    for (size_t i = 0; has_news && i < order.count; i++) {
      uint32_t file = unit->nodes.items[order.items[i]].file;
      if (chooser->usages[file].line && map_add(&listed, file))
        VECTOR_PUSH(&chooser->candidates, file);
    }
  }
}

static bool is_standard(const struct chooser *chooser, uint32_t file) {
  const char *name = chooser->usages[file].line->name;
  return file_at(chooser, file)->is_foreign &&
         ((strstr(file_at(chooser, file)->path, "/c++/") && !strchr(name, '/')) ||
          text_is_listed(" math.h stdio.h stdlib.h string.h ", name, strlen(name)));
}

static double making_time(const struct usage *usage) {
  return MAKING * (double)usage->ns / MAX(usage->timed, 1);
}

// Sets `files` to those that the candidate leads to and the choice lacks. Returns their gain.
static double gain_of_adding(const struct chooser *chooser, const struct pch_choice *choice,
                             uint32_t candidate, number_list *files) {
  const struct usage *usage = &chooser->usages[candidate];
  double gain = 0;
  size_t count = 0;
  unit_walk(usage->unit, usage->node, NO_SITE, files);
  VECTOR_FOR_EACH(node, files) {
    uint32_t file = usage->unit->nodes.items[*node].file;
    if (map_get(&choice->files, file))
      continue;
    files->items[count++] = file;
    gain += (1 - LOADING) * chooser->usages[file].left_ns - making_time(&chooser->usages[file]);
  }
  files->count = count;
  return gain;
}

static bool defines_any(const struct graph_file *file, const struct map *macros) {
  VECTOR_FOR_EACH(name, &file->outline.declared)
    if (name->is_macro && map_get(macros, name->name))
      return true;
  return false;
}

static void add_tested_macros(const struct graph_file *file, struct map *macros) {
  MAP_FOR_EACH(mention, &file->outline.mentions)
    if (mention->value & MENTION_TESTED)
      map_add(macros, mention->key);
}

// A header such as config.h must come before those that test its macros, so it is taken even if it
// gains nothing.
static bool configures_system(const struct chooser *chooser, uint32_t file) {
  const struct usage *usage = &chooser->usages[file];
  if (file_at(chooser, file)->is_foreign)
    return false;
  VECTOR_FOR_EACH(name, &file_at(chooser, file)->outline.declared)
    for (size_t i = 0; name->is_macro && i < usage->unit->nodes.count; i++) {
      uint32_t other = usage->unit->nodes.items[i].file;
      if (other != file &&
          map_get(&file_at(chooser, other)->outline.mentions, name->name) & MENTION_TESTED)
        return true;
    }
  return false;
}

static void pick_entries(const struct chooser *chooser, struct pch_choice *choice) {
  enum { LEAST_GAIN_NS = 2000000 };
  SCOPED_LIST(number_list) files = {0};
  double gain = 0, making = 0;
  VECTOR_FOR_EACH(candidate, &chooser->candidates) {
    const struct usage *usage = &chooser->usages[*candidate];
    bool is_common =
        usage->compiles == choice->users.count ||
        (is_standard(chooser, *candidate) && 4 * usage->compiles >= choice->users.count);
    if (!is_common || map_get(&choice->files, *candidate))
      continue;
    double added = gain_of_adding(chooser, choice, *candidate, &files);
    if (added < LEAST_GAIN_NS && !configures_system(chooser, *candidate))
      continue;
    gain += added;
    VECTOR_PUSH(&choice->entries, (struct pch_entry){*candidate, usage->line});
    VECTOR_FOR_EACH(file, &files) {
      map_add(&choice->files, *file);
      making += making_time(&chooser->usages[*file]);
    }
  }
  choice->gain_ns = (int64_t)gain;
  choice->making_ns = (int64_t)making;
}

// Whether the unit meets a chosen file that tests a macro of `definer` only after that.
static bool defines_in_time(const struct chooser *chooser, const struct pch_choice *choice,
                            const struct translation_unit *unit, uint32_t definer) {
  SCOPED_LIST(number_list) order = {0};
  unit_walk(unit, 0, NO_SITE, &order);
  bool is_after = false;
  VECTOR_FOR_EACH(node, &order) {
    uint32_t file = unit->nodes.items[*node].file;
    is_after |= file == definer;
    if (!is_after || !map_get(&choice->files, file))
      continue;
    VECTOR_FOR_EACH(name, &file_at(chooser, definer)->outline.declared)
      if (name->is_macro &&
          map_get(&file_at(chooser, file)->outline.mentions, name->name) & MENTION_TESTED)
        return true;
  }
  return false;
}

// Removes the users that define a macro which the chosen files test. False if there are none.
static bool remove_configuring(const struct chooser *chooser, struct pch_choice *choice) {
  SCOPED(map) tested = {0}, verdicts = {0};
  MAP_FOR_EACH(file, &choice->files)
    add_tested_macros(file_at(chooser, (uint32_t)file->key), &tested);
  size_t kept = 0, count = choice->users.count;
  VECTOR_FOR_EACH(user, &choice->users) {
    bool configures = false;
    VECTOR_FOR_EACH(node, &(*user)->unit->nodes) {
      const struct graph_file *file = file_at(chooser, node->file);
      configures |= !file->is_foreign && !map_get(&choice->files, node->file) &&
                    MAP_CACHED(&verdicts, node->file, 1 + defines_any(file, &tested)) > 1 &&
                    defines_in_time(chooser, choice, (*user)->unit, node->file);
    }
    if (!configures)
      choice->users.items[kept++] = *user;
  }
  choice->users.count = kept;
  return kept < count;
}

// Takes over `users`, and leaves the chooser's counts at those that remain.
static struct pch_choice choose_for(struct chooser *chooser, compile_list users) {
  struct pch_choice choice = {.users = users};
  do {
    choice.entries.count = 0;
    map_free(&choice.files);
    count_usages(chooser, &choice.users);
    pick_entries(chooser, &choice);
  } while (remove_configuring(chooser, &choice));
  return choice;
}

struct prospect {
  uint32_t file;
  double gain;
};

DEFINE_ORDER(most_first, struct prospect, DOWN(gain), UP(file))

// A large header that only some compiles include may be worth losing the others for.
static bool narrow(struct chooser *chooser, struct pch_choice *best) {
  enum { MOST_TRIED = 3 };
  SCOPED_VECTOR(struct prospect) prospects = {0};
  SCOPED_LIST(number_list) files = {0};
  count_usages(chooser, &best->users);
  VECTOR_FOR_EACH(candidate, &chooser->candidates) {
    uint32_t count = chooser->usages[*candidate].compiles;
    if (count > 1 && count < best->users.count && 5 * count >= best->users.count)
      VECTOR_PUSH(
          &prospects,
          (struct prospect){*candidate, gain_of_adding(chooser, best, *candidate, &files) -
                                            (double)best->gain_ns *
                                                (1 - (double)count / (double)best->users.count)});
  }
  VECTOR_SORT(&prospects, most_first);
  for (size_t i = 0; i < MIN(prospects.count, MOST_TRIED); i++) {
    compile_list users = {0};
    VECTOR_FOR_EACH(user, &best->users)
      if (unit_find((*user)->unit, prospects.items[i].file) >= 0)
        VECTOR_PUSH(&users, *user);
    struct pch_choice choice = choose_for(chooser, users);
    bool is_better = choice.gain_ns > MAX(best->gain_ns + best->gain_ns / 20, 0);
    pch_choice_free(is_better ? best : &choice);
    if (is_better) {
      *best = choice;
      return true;
    }
  }
  return false;
}

struct pch_choice pch_choose(struct build_survey *survey, const compile_list *compiles,
                             const struct map *banned) {
  enum { MOST_NARROWINGS = 4 };
  const struct build_system *system = survey->system;
  struct chooser chooser = {
      survey, banned, .usages = memory_allocate(survey->graph.files.count, sizeof *chooser.usages)};
  compile_list users = {0};
  VECTOR_FOR_EACH(compile, compiles)
    if (!(*compile)->is_fixed && !map_get(banned, (*compile)->unit->nodes.items[0].file))
      VECTOR_PUSH(&users, *compile);
  struct pch_choice best = choose_for(&chooser, users);
  for (int i = 0; !(system && system->treats_files_alike) && i < MOST_NARROWINGS; i++)
    if (!narrow(&chooser, &best))
      break;
  free(chooser.usages);
  VECTOR_FREE(&chooser.candidates);
  return best;
}
