// Compares the profiles of two recordings: where the program gained and lost time, and what each
// changed optimization has to do with that.
#include "compare/steps.h"

#include "base/clock.h"
#include "base/text.h"
#include "model/hotness.h"
#include "model/syntax.h"

#include <math.h>

// So many of a function's changed optimizations are ranked with its run time.
enum { MOST_BESIDE_COST = 3 };

// A function with samples. Inlining moves samples from a callee to its callers, so where that has
// changed, they are counted together, under a caller.
struct sampled {
  uint32_t function;
  uint32_t leader; // the index of one that it is counted with; its own if it leads
  int64_t own[SIDES], all[SIDES];
  uint32_t partner; // the symbol of a callee that is counted with it, for comparison_text()
  const struct change *optimization, *size; // the weightiest of each kind
  double growth_in_loops;                   // of the time of its loops whose optimization changed
  unsigned ranked_optimizations;
  bool has_other_work;
  double rank;
};

struct profiles {
  struct comparison *comparison;
  VECTOR(struct sampled) sampled;
  struct map by_function, by_key; // index + 1
  struct source_cache sources[SIDES];
  struct hotness hotness[SIDES];
  double amount[SIDES]; // of one sample, in the comparison's `run_unit`
};

// ---- Samples and time

static int64_t amount_of(const struct profiles *profiles, enum side side, int64_t samples) {
  return times_to_nanoseconds((double)samples * profiles->amount[side]);
}

static struct run_cost cost_of(const struct profiles *profiles, const char *of,
                               const int64_t samples[SIDES]) {
  return (struct run_cost){
      of, {amount_of(profiles, OLD, samples[OLD]), amount_of(profiles, NEW, samples[NEW])}};
}

// 0 if the change is within noise. A count of samples scatters by its square root, and a machine's
// speed by `share`. A gain counts half, as in the rest of the ranking.
static double weigh(const struct profiles *profiles, struct run_cost cost, double share) {
  const int64_t *total = profiles->comparison->run_total;
  double old = (double)cost.values[OLD], new = (double)cost.values[NEW];
  double noise =
      fmax(3 * sqrt(old * profiles->amount[OLD] + new * profiles->amount[NEW]),
           fmax(share * fmin(old, new), 0.005 * fmax((double)total[OLD], (double)total[NEW])));
  return fabs(new - old) <= noise ? 0 : new > old ? new - old : (old - new) / 2;
}

static const double share_if_changed = 0.1, share_if_unchanged = 0.5;

// perf's text does not say how often it sampled. Such samples are compared as they are.
static void choose_unit(struct profiles *profiles) {
  struct comparison *comparison = profiles->comparison;
  int64_t rates[SIDES];
  for (enum side side = OLD; side < SIDES; side++)
    rates[side] = SQL_RUN(comparison->databases[side],
                          "SELECT iif(count(rate) = count(*) AND min(rate) = max(rate), rate, 0)"
                          " FROM profile");
  bool has_times = rates[OLD] > 0 && rates[NEW] > 0;
  comparison->run_unit = has_times ? "ns" : "samples";
  for (enum side side = OLD; side < SIDES; side++) {
    profiles->amount[side] = has_times ? (double)SECOND / (double)rates[side] : 1;
    comparison->run_total[side] = amount_of(profiles, side, profiles->hotness[side].total);
  }
  comparison->is_run_beyond_noise =
      weigh(profiles,
            (struct run_cost){.values = {comparison->run_total[OLD], comparison->run_total[NEW]}},
            share_if_changed) > 0;
}

// ---- Functions

static struct sampled *sampled_of(const struct profiles *profiles, uint32_t function) {
  return VECTOR_FIND(&profiles->sampled, &profiles->by_function, (uint64_t)function + 1);
}

static struct sampled *leader_of(const struct profiles *profiles, struct sampled *sampled) {
  while (sampled && sampled != &profiles->sampled.items[sampled->leader])
    sampled = &profiles->sampled.items[sampled->leader];
  return sampled;
}

static int64_t both(const int64_t samples[SIDES]) {
  return (int64_t)((uint64_t)samples[OLD] + (uint64_t)samples[NEW]);
}

// Code outside the compared modules, such as libc's, is known only by its name.
struct outside {
  const char *name;
  int64_t samples[SIDES];
};

static void add_outside_changes(struct profiles *profiles, const struct outside *outside) {
  struct run_cost cost = cost_of(profiles, "function", outside->samples);
  double rank = weigh(profiles, cost, share_if_unchanged);
  if (rank)
    VECTOR_PUSH(&profiles->comparison->changes,
                (struct change){CHANGE_RUN_TIME, .function = NO_FUNCTION,
                                .values = {cost.values[OLD], cost.values[NEW]},
                                .cause = "it is not in the compared modules", .module = "",
                                .name = outside->name, .run = cost, .run_rank = rank});
}

static void read_samples(struct profiles *profiles) {
  struct comparison *comparison = profiles->comparison;
  SCOPED_VECTOR(struct outside) outside = {0};
  SCOPED(map) by_name = {0};
  for (enum side side = OLD; side < SIDES; side++)
    SQL_FOR_EACH(row, comparison->databases[side],
                 "SELECT function_id, total(count), coalesce(source_name(text), '(unattributed)')"
                 " FROM sample LEFT JOIN sample_text t ON t.id = symbol_id"
                 " GROUP BY function_id, symbol_id") {
      struct paired_function *function = functions_by_id(comparison, side, column_integer(row, 0));
      int64_t count = MAX(column_integer(row, 1), 0);
      if (!function) {
        add_wrapping(
            &VECTOR_FIND_OR_PUSH(&outside, &by_name, column_hash(row, 2),
                                 (struct outside){.name = column_copy(row, 2, &comparison->arena)})
                 ->samples[side],
            count);
        continue;
      }
      uint32_t number = function_number(comparison, function);
      struct sampled *sampled = VECTOR_FIND_OR_PUSH(
          &profiles->sampled, &profiles->by_function, (uint64_t)number + 1,
          (struct sampled){number, .leader = (uint32_t)profiles->sampled.count});
      add_wrapping(&sampled->own[side], count);
      map_put(&profiles->by_key, function->key, (uint64_t)(sampled - profiles->sampled.items) + 1);
    }
  VECTOR_FOR_EACH(each, &outside)
    add_outside_changes(profiles, each);
}

// The callee of a changed inlining, if it runs enough to matter to the caller.
static struct sampled *callee_of(const struct profiles *profiles, const struct change *change) {
  const struct comparison *comparison = profiles->comparison;
  const struct sampled *caller = sampled_of(profiles, change->function);
  if (change->kind != CHANGE_OPTIMIZATION || !change->callee || !caller)
    return NULL;
  SCOPED(buffer) scratch = {0};
  uint64_t key = function_key(&scratch, comparison_text(comparison, change->callee));
  const struct paired_function *near =
      functions_callee(comparison, comparison->functions.items[change->function].unit, key);
  struct sampled *callee = near ? sampled_of(profiles, function_number(comparison, near)) : NULL;
  callee = callee ? callee : VECTOR_FIND(&profiles->sampled, &profiles->by_key, key);
  enum side inlined = change->values[NEW] ? NEW : OLD;
  return callee && callee->own[!inlined] > both(caller->own) / 20 &&
                 caller->own[inlined] > callee->own[!inlined] / 20
             ? callee
             : NULL;
}

static void join_by_inlining(struct profiles *profiles) {
  const struct comparison *comparison = profiles->comparison;
  VECTOR_FOR_EACH(change, &comparison->changes) {
    struct sampled *callee = leader_of(profiles, callee_of(profiles, change));
    struct sampled *caller = leader_of(profiles, sampled_of(profiles, change->function));
    if (!callee || callee == caller)
      continue;
    callee->leader = caller->leader;
    caller->partner = caller->partner ? caller->partner : change->callee;
  }
  VECTOR_FOR_EACH(sampled, &profiles->sampled) {
    const struct paired_function *function = &comparison->functions.items[sampled->function];
    struct sampled *leader = leader_of(profiles, sampled);
    for (enum side side = OLD; side < SIDES; side++)
      add_wrapping(&leader->all[side], sampled->own[side]);
    leader->has_other_work |= function->on[OLD].work != function->on[NEW].work ||
                              comparison->units.items[function->unit].difference;
  }
}

// ---- Optimizations

// The samples of the loop around the change's line, or UNKNOWN.
static int64_t samples_of_loop(struct profiles *profiles, const struct change *change,
                               enum side side) {
  struct comparison *comparison = profiles->comparison;
  uint32_t file = change->places[side].file, line = change->places[side].line;
  int64_t function = comparison->functions.items[change->function].on[side].id;
  if (!file || !line || !function)
    return UNKNOWN;
  const struct source *source = source_cache_get(
      &profiles->sources[side], remark_reader_file(&comparison->readers[side], file));
  // The other optimizations are of a loop, even if a macro hides it.
  bool may_be_outside = change->optimization == OPTIMIZATION_SLP ||
                        change->optimization == OPTIMIZATION_TAIL_RECURSION;
  if (!source || (may_be_outside && !syntax_loop_on_line(source, line).whole.end &&
                  !syntax_loop_around(source, source_offset(source, line, 0)).whole.end))
    return UNKNOWN;
  struct remark_samples samples =
      hotness_of_remark(&profiles->hotness[side], file, line, ABOUT_LOOP, function);
  return samples.of && strcmp(samples.of, "loop") == 0 ? samples.count : UNKNOWN;
}

static void find_cost(struct profiles *profiles, struct change *change,
                      const struct sampled *leader) {
  if (change->optimization == OPTIMIZATION_INLINING && !callee_of(profiles, change))
    return; // the callee hardly runs
  int64_t in_loop[SIDES] = {UNKNOWN, UNKNOWN};
  for (enum side side = OLD; change->optimization != OPTIMIZATION_INLINING && side < SIDES; side++)
    in_loop[side] = samples_of_loop(profiles, change, side);
  change->run = in_loop[OLD] != UNKNOWN && in_loop[NEW] != UNKNOWN
                    ? cost_of(profiles, "loop", in_loop)
                    : cost_of(profiles, "function", leader->all);
  change->run_rank = weigh(profiles, change->run, share_if_changed);
  // A lost optimization is likely to cost time. If its loop got faster and its function did not,
  // the samples have only moved to other lines.
  bool is_slower = change->run.values[NEW] > change->run.values[OLD];
  if (is_slower == (change->values[NEW] > change->values[OLD]))
    change->run_rank *= is_slower == (leader->all[NEW] > leader->all[OLD]) ? 0.5 : 0;
}

static const char *describe(struct comparison *comparison, const struct sampled *leader) {
  const struct change *change = leader->optimization;
  SCOPED(buffer) text = {0};
  if (change) {
    buffer_format(&text, "%s %s", optimization_direction(change),
                  optimization_words[change->optimization].name);
    uint32_t line = change->places[change->places[NEW].line ? NEW : OLD].line;
    if (line)
      buffer_format(&text, " at line %u", line);
  } else if (leader->size) {
    struct change size = *leader->size;
    sizes_explain(comparison, &size);
    buffer_append_string(&text, size.cause                  ? size.cause
                                : size.kind == CHANGE_ADDED ? "it is new"
                                                            : "it is gone");
  } else {
    buffer_append_string(&text, "no change was found in its code: it runs a different number of "
                                "times, or waits longer for memory or the machine");
  }
  if (leader->partner)
    buffer_format(&text, "; counted together with %s",
                  comparison_short_name(comparison, leader->partner));
  return arena_string(&comparison->arena, buffer_string(&text));
}

static int costliest_first(const void *first, const void *second) {
  const struct change *a = *(const struct change *const *)first,
                      *b = *(const struct change *const *)second;
  return a->run_rank != b->run_rank ? ASCENDING(b->run_rank, a->run_rank)
         : a->rank != b->rank       ? ASCENDING(b->rank, a->rank)
                                    : ASCENDING(a, b);
}

static bool is_of_loop(const struct change *change) {
  return change->kind == CHANGE_OPTIMIZATION && change->run.of &&
         strcmp(change->run.of, "loop") == 0;
}

static double growth_of(struct run_cost cost) {
  return (double)cost.values[NEW] - (double)cost.values[OLD];
}

// A function's time is known better than that of its parts, since it has more samples. If it has
// changed, a loop that has a fair part of that change counts even within its own noise. And if its
// loops have most of the change, an optimization that has no time of its own is not the cause.
static void weigh_within_function(const struct profiles *profiles, struct change *change,
                                  const struct sampled *leader) {
  double growth = growth_of(cost_of(profiles, "function", leader->all));
  if (!leader->rank || !change->run.of || change->optimization == OPTIMIZATION_INLINING)
    return;
  if (!is_of_loop(change) && leader->growth_in_loops / growth > 0.75)
    change->run_rank = 0;
  else if (is_of_loop(change) && !change->run_rank && growth_of(change->run) / growth > 0.2)
    change->run_rank = leader->rank * fmin(growth_of(change->run) / growth, 1);
}

// Gives the costliest optimizations of a function its rank, so that they come right before its row.
static void rank_optimizations(struct profiles *profiles) {
  SCOPED_VECTOR(struct change *) costly = {0};
  SCOPED(map) loops = {0};
  VECTOR_FOR_EACH(change, &profiles->comparison->changes) {
    struct sampled *leader = leader_of(profiles, sampled_of(profiles, change->function));
    if (leader && change->kind == CHANGE_OPTIMIZATION)
      find_cost(profiles, change, leader);
    // Several optimizations on different lines of one loop all have the same cost.
    uint64_t loop = map_hash(change->run.values, sizeof change->run.values, change->function);
    if (leader && is_of_loop(change) && map_add(&loops, loop))
      leader->growth_in_loops += growth_of(change->run);
    bool is_of_code = change->kind == CHANGE_SIZE || change->kind == CHANGE_CODE ||
                      change->kind == CHANGE_ADDED || change->kind == CHANGE_REMOVED;
    if (leader && is_of_code && (!leader->size || change->rank > leader->size->rank))
      leader->size = change;
  }
  VECTOR_FOR_EACH(sampled, &profiles->sampled)
    sampled->rank =
        weigh(profiles, cost_of(profiles, "function", sampled->all),
              sampled->has_other_work || sampled->size ? share_if_changed : share_if_unchanged);
  VECTOR_FOR_EACH(change, &profiles->comparison->changes) {
    struct sampled *leader = leader_of(profiles, sampled_of(profiles, change->function));
    if (!leader || change->kind != CHANGE_OPTIMIZATION)
      continue;
    weigh_within_function(profiles, change, leader);
    if (change->run_rank)
      VECTOR_PUSH(&costly, change);
  }
  VECTOR_SORT(&costly, costliest_first);
  VECTOR_FOR_EACH(each, &costly) {
    struct change *change = *each;
    struct sampled *leader = leader_of(profiles, sampled_of(profiles, change->function));
    leader->optimization = leader->optimization ? leader->optimization : change;
    if (leader->ranked_optimizations++ >= MOST_BESIDE_COST && !is_of_loop(change)) {
      change->run_rank = 0;
      continue;
    }
    change->rank = change->run_rank - leader->ranked_optimizations * 1e-3;
    change->run_rank = fmax(change->run_rank, leader->rank);
  }
}

void run_times_compare(struct comparison *comparison) {
  struct profiles profiles = {.comparison = comparison};
  for (enum side side = OLD; side < SIDES; side++) {
    profiles.sources[side].database = comparison->databases[side];
    hotness_start(&profiles.hotness[side], &comparison->readers[side], &profiles.sources[side]);
  }
  if (profiles.hotness[OLD].total && profiles.hotness[NEW].total) {
    choose_unit(&profiles);
    read_samples(&profiles);
    join_by_inlining(&profiles);
    rank_optimizations(&profiles);
  }
  // `sampled` points into the list of changes, which must not grow yet.
  SCOPED_VECTOR(struct change) added = {0};
  VECTOR_FOR_EACH(sampled, &profiles.sampled) {
    if (!sampled->rank)
      continue;
    struct run_cost cost = cost_of(&profiles, "function", sampled->all);
    const struct function_side *on = comparison->functions.items[sampled->function].on;
    VECTOR_PUSH(&added, (struct change){
                            CHANGE_RUN_TIME, .function = sampled->function,
                            .values = {cost.values[OLD], cost.values[NEW]},
                            .places = {{on[OLD].file, on[OLD].line}, {on[NEW].file, on[NEW].line}},
                            .cause = describe(comparison, sampled), .run = cost,
                            .run_rank = sampled->rank});
  }
  VECTOR_APPEND(&comparison->changes, &added);
  for (enum side side = OLD; side < SIDES; side++) {
    hotness_free(&profiles.hotness[side]);
    source_cache_free(&profiles.sources[side]);
  }
  VECTOR_FREE(&profiles.sampled);
  map_free(&profiles.by_function);
  map_free(&profiles.by_key);
}
