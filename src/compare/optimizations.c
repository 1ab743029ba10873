// Optimizations gained and lost. Code that was added or deleted gains and loses nothing: the other
// side must have the same loop or call.
#include "compare/paired_sites.h"

#include "base/progress.h"
#include "compare/equal_groups.h"

// One line of source, in all the functions that it was inlined into.
struct place {
  uint32_t passed[SIDES], missed[SIDES];
  uint32_t missed_at[SIDES]; // the index of a site with more misses on this side
  bool is_reported;
};

struct judge {
  struct paired_sites sites;
  VECTOR(struct place) places;
  struct map place_index;
  struct map reported; // avoids one report for each module's copy of an inline function
  // Missed loops for which the other side has no site: their site's number from 1, by key_near().
  struct map unpaired_misses[SIDES];
  struct map changed_loops; // those whose vectorization changed
};

static struct place *place_of(struct judge *judge, const struct paired_site *site) {
  uint64_t key = hash_pair(site->place ? site->place : site->function, site->optimization);
  return VECTOR_FIND_OR_PUSH(&judge->places, &judge->place_index, key, (struct place){0});
}

static void sum_places(struct judge *judge) {
  VECTOR_FOR_EACH(site, &judge->sites.all) {
    struct place *place =
        site->optimization == OPTIMIZATION_INLINING ? NULL : place_of(judge, site);
    for (enum side side = OLD; place && side < SIDES; side++) {
      place->passed[side] += site->on[side].passed;
      place->missed[side] += site->on[side].missed;
      if (site->on[side].missed > site->on[!side].missed)
        place->missed_at[side] = (uint32_t)(site - judge->sites.all.items);
    }
  }
}

// A key for the source line `offset` lines from the site's; 0 if the file is not in both builds.
static uint64_t key_near(struct judge *judge, const struct paired_site *site, enum side side,
                         int offset) {
  const struct paired_file *file = file_pairs_find(&judge->sites.files, side, site->on[side].file);
  if (!file)
    return 0;
  uint32_t line = line_map_find(&file->lines, side, site->on[side].line).line + (uint32_t)offset;
  return hash_pair((uint64_t)site->function << 32 | line, file->name);
}

// The number of the other side's unpaired miss that is nearest to a site, from 1; or 0.
static uint64_t nearest_unpaired_miss(struct judge *judge, const struct paired_site *site,
                                      enum side side) {
  enum { REACH = 12 };
  uint64_t miss = 0;
  for (int step = 1; !miss && step <= 2 * REACH + 1; step++) {
    uint64_t key = key_near(judge, site, side, step % 2 ? step / 2 : -step / 2);
    miss = key ? map_get(&judge->unpaired_misses[!side], key) : 0;
  }
  return miss;
}

static void find_unpaired_misses(struct judge *judge) {
  VECTOR_FOR_EACH(site, &judge->sites.all) {
    if (site->optimization != OPTIMIZATION_VECTORIZATION || site->is_one_sided ||
        site->on[OLD].passed || site->on[NEW].passed ||
        (site->on[OLD].missed && site->on[NEW].missed))
      continue;
    enum side side = site->on[NEW].missed ? NEW : OLD;
    if (!place_of(judge, site)->missed[!side])
      map_put(&judge->unpaired_misses[side], key_near(judge, site, side, 0),
              (uint64_t)(site - judge->sites.all.items) + 1);
  }
}

// The vectorizer's reason is often only the symptom of what another pass could not do.
static void append_loop_evidence(struct judge *judge, const struct paired_site *site,
                                 struct buffer *out) {
  const struct paired_function *function =
      &judge->sites.comparison->functions.items[site->function];
  const struct function_side *new = &function->on[NEW];
  const struct site_side *loop = &site->on[NEW];
  if (function->on[OLD].id && new->pinned_loads > function->on[OLD].pinned_loads)
    buffer_append_string(out, "; a load is no longer hoisted, since a store may alias it");
  const struct paired_file *file = file_pairs_find(&judge->sites.files, NEW, loop->file);
  enum { LINES_OF_BODY = 3, LINES_OF_HEAD = 200 };
  bool is_in_own_body =
      new->file == loop->file && new->line <= loop->line && loop->line - new->line < LINES_OF_HEAD;
  const struct edit_of_source *edit =
      file ? line_map_edit(&file->lines, is_in_own_body ? new->line : loop->line,
                           loop->line + LINES_OF_BODY)
           : NULL;
  if (edit && edit->count[OLD] == 1 && edit->old_text[0])
    buffer_format(out, "; line %u was `%s`", edit->first[NEW], edit->old_text);
  else if (edit)
    buffer_format(out, "; the source changed at line %u", edit->first[NEW]);
}

static const char *describe(struct judge *judge, const struct paired_site *site,
                            const int64_t *done) {
  struct comparison *comparison = judge->sites.comparison;
  const char *notes[SIDES];
  for (enum side side = OLD; side < SIDES; side++)
    notes[side] = comparison_text(comparison, done[side] ? site->on[side].passed_note
                                                         : site->on[side].missed_note);
  const char *callee =
      comparison_short_name(comparison, judge->sites.callees.items[site->callee].symbol);
  bool is_lost_loop = site->optimization == OPTIMIZATION_VECTORIZATION && !done[NEW] && notes[NEW];
  struct buffer *text = &judge->sites.text;
  text->length = 0;
  if (callee)
    buffer_format(text, "%s: ", callee);
  buffer_append_string(text, notes[NEW] ? notes[NEW] : "");
  if (is_lost_loop)
    append_loop_evidence(judge, site, text);
  else if (notes[OLD])
    buffer_format(text, "%swas: %s", notes[NEW] ? "; " : "", notes[OLD]);
  const struct unit *unit =
      &comparison->units.items[comparison->functions.items[site->function].unit];
  if (unit->difference)
    buffer_format(text, " (%s)", unit->difference);
  return comparison_text(comparison, comparison_intern(comparison, buffer_string(text)));
}

// `winner` is SIDES if both have the optimization, in different ways.
static void report(struct judge *judge, const struct paired_site *site, enum side winner) {
  struct comparison *comparison = judge->sites.comparison;
  const struct callee *callee = &judge->sites.callees.items[site->callee];
  uint64_t parts[] = {site->place, site->function, callee->key, site->optimization};
  uint64_t key = map_hash(parts, sizeof parts, winner);
  if (!map_add(&judge->reported, key))
    return;
  struct change change = {CHANGE_OPTIMIZATION,
                          (enum optimization)site->optimization,
                          site->function,
                          callee->symbol,
                          .values = {winner != NEW, winner != OLD},
                          .pass = optimization_words[site->optimization].pass};
  for (enum side side = OLD; side < SIDES; side++) {
    change.places[side].file = site->on[side].file;
    change.places[side].line = site->on[side].line;
    // Where the SLP vectorizer packs the values that a loop carries, its remark has no place.
    if (site->optimization == OPTIMIZATION_SLP && !site->on[OLD].line && !site->on[NEW].line) {
      change.places[side].file = comparison->functions.items[site->function].on[side].file;
      change.places[side].line = comparison->functions.items[site->function].on[side].line;
    }
    change.outcomes[side] = !change.values[side] ? site->on[side].missed_outcome
                            : site->optimization == OPTIMIZATION_VECTORIZATION ? OUTCOME_VECTORIZED
                            : site->optimization == OPTIMIZATION_INLINING      ? OUTCOME_INLINED
                                                                               : OUTCOME_NONE;
  }
  // A pass that reports no miss leaves no place on the side that lacks the optimization.
  for (enum side side = OLD; site->place && side < SIDES; side++)
    if (!change.places[side].file)
      change.places[side] = file_pairs_follow(&judge->sites.files, !side, change.places[!side]);
  change.cause = describe(judge, site, change.values);
  VECTOR_PUSH(&comparison->changes, change);
  if (site->optimization == OPTIMIZATION_VECTORIZATION)
    map_add(&judge->changed_loops, hash_pair(site->place, site->function));
}

// At -O0 and -O1, the passes that would report a miss do not run.
static bool is_silenced(const struct comparison *comparison, const struct paired_site *site,
                        enum side side) {
  const struct unit *unit =
      &comparison->units.items[comparison->functions.items[site->function].unit];
  const char *level = unit->on[side].settings.opt_level;
  const char *other = unit->on[!side].settings.opt_level;
  return level && other && strcmp(level, other) != 0 &&
         (strcmp(level, "O0") == 0 ||
          (strcmp(level, "O1") == 0 && site->optimization == OPTIMIZATION_VECTORIZATION));
}

// Whether it stands for all of a function's SLP trees that have no line, of which some may be lost.
static bool is_counted_only(const struct paired_site *site) {
  return site->optimization == OPTIMIZATION_SLP && !site->place;
}

// For a site that only `winner` has remarks on: reports it if the other side has the same code.
static void judge_unpaired_site(struct judge *judge, const struct paired_site *site,
                                enum side winner) {
  struct comparison *comparison = judge->sites.comparison;
  const struct paired_function *function = &comparison->functions.items[site->function];
  enum side loser = !winner;
  if (comparison->filters_differ)
    return;
  bool is_still_there = function_is_on_both(function) && !site->is_one_sided;
  if (is_still_there && site->optimization <= OPTIMIZATION_INLINING &&
      is_silenced(comparison, site, loser)) {
    report(judge, site, winner);
    return;
  }
  struct place *place = site->optimization == OPTIMIZATION_INLINING ? NULL : place_of(judge, site);
  if (!place || place->is_reported || (place->passed[loser] && !is_counted_only(site)))
    return;
  if (site->optimization != OPTIMIZATION_VECTORIZATION) { // these passes never report a miss
    // Without a line, only the function's size tells whether the code was deleted. An edit or
    // another front end changes that a little.
    uint64_t won = function->on[winner].ir_before, lost = function->on[loser].ir_before;
    bool is_same_code =
        site->place || won == lost ||
        (site->optimization == OPTIMIZATION_SLP && 10 * lost >= 9 * won && 10 * won >= 5 * lost);
    if (is_still_there && is_same_code &&
        (function->on[loser].ir_after || function->on[loser].machine_instructions) &&
        !map_get(&judge->changed_loops, hash_pair(site->place, site->function)))
      report(judge, site, winner);
  } else if (site->place && place->missed[loser] > place->missed[winner]) {
    // The loop is now in another function, since the inlining changed.
    struct paired_site moved = judge->sites.all.items[place->missed_at[loser]];
    moved.on[winner] = site->on[winner];
    place->is_reported = true;
    report(judge, &moved, winner);
  } else if (is_still_there) {
    // Look for a miss on a nearby line: rewriting a loop, as with iterators, can change its line.
    uint64_t miss = nearest_unpaired_miss(judge, site, winner);
    if (!miss)
      return;
    struct paired_site rewritten = judge->sites.all.items[miss - 1];
    rewritten.on[winner] = site->on[winner];
    report(judge, &rewritten, winner);
  }
}

static void judge_site(struct judge *judge, const struct paired_site *site) {
  const struct site_side *old = &site->on[OLD], *new = &site->on[NEW];
  for (enum side side = OLD; side < SIDES; side++) {
    const struct site_side *other = &site->on[!side];
    if (site_is_won_by(site, side))
      report(judge, site, side);
    else if (site->on[side].passed > other->passed && !other->missed &&
             (!other->passed || is_counted_only(site)))
      judge_unpaired_site(judge, site, side);
  }
  if (site->optimization == OPTIMIZATION_VECTORIZATION && old->passed == 1 && new->passed == 1 &&
      old->passed_note != new->passed_note)
    report(judge, site, SIDES);
}

static void judge_group(struct judge *judge) {
  struct comparison *comparison = judge->sites.comparison;
  size_t first = comparison->changes.count;
  paired_sites_finish(&judge->sites);
  sum_places(judge);
  find_unpaired_misses(judge);
  // Judge vectorization first: a change in unrolling is not reported if vectorization caused it.
  for (int round = 0; round < 2; round++)
    VECTOR_FOR_EACH(site, &judge->sites.all)
      if ((site->optimization == OPTIMIZATION_VECTORIZATION) == (round == 0))
        judge_site(judge, site);
  clues_find(&judge->sites);
  for (size_t i = first; i < comparison->changes.count; i++)
    clues_add_loop(comparison, &comparison->changes.items[i]);
  judge->places.count = 0;
  map_free(&judge->place_index);
  map_free(&judge->changed_loops);
  map_free(&judge->unpaired_misses[OLD]);
  map_free(&judge->unpaired_misses[NEW]);
  paired_sites_clear(&judge->sites);
}

DEFINE_ORDER(by_group, struct grouped_module, UP(group), UP(module))

void optimizations_compare(struct comparison *comparison) {
  if (!comparison->has_remarks)
    return;
  SCOPED_LIST(grouped_modules) modules = {0};
  VECTOR_FOR_EACH(module, &comparison->modules)
    if (units_module(comparison, module->side, module->id))
      VECTOR_PUSH(&modules,
                  (struct grouped_module){unit_group(comparison, module->unit),
                                          (uint32_t)(module - comparison->modules.items)});
  VECTOR_SORT(&modules, by_group);
  struct judge judge = {0};
  paired_sites_start(&judge.sites, comparison);
  SCOPED(equal_groups) equal = equal_groups_find(&judge.sites, &modules);
  for (size_t first = 0, end; first < modules.count; first = end) {
    end = group_end(&modules, first);
    if (equal_groups_take(&equal, first, end))
      continue;
    for (size_t i = first; i < end; i++) {
      progress_show("comparing remarks", (int64_t)i, (int64_t)modules.count);
      paired_sites_read(&judge.sites, &comparison->modules.items[modules.items[i].module]);
    }
    judge_group(&judge);
  }
  paired_sites_free(&judge.sites);
  VECTOR_FREE(&judge.places);
  map_free(&judge.reported);
}
