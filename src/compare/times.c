// Changes in compile time that are more than noise, and the passes that account for them.
//
// On a shared machine the CPU time of the same work varies by up to a factor of two, in bursts that
// last for about a module. But a recording also holds figures that repeat exactly: instruction and
// block counts, code bytes and remarks. A function for which all of these are the same is *steady*.
// Steady functions tell how much slower one machine was, and how much times scatter; the others
// are then judged against that.
#include "compare/steps.h"

#include "base/reserve.h"
#include "base/sorted.h"
#include "base/text.h"
#include "model/cost.h"
#include "store/block.h"

#include <math.h>

#define MILLISECOND INT64_C(1000000)
#define SMALLEST_CHANGE_NS (20 * MILLISECOND)
#define SMALLEST_STEADY_CHANGE_NS (100 * MILLISECOND)
#define SPEED_SAMPLE_NS (50 * MILLISECOND)     // of steady work, to measure the speed
#define SCATTER_SAMPLE_NS (1000 * MILLISECOND) // of steady work, to measure the scatter

static const double default_band = 2, narrowest_band = 1.5, deviations = 3;

// A steady function can still become slower through a change that no count shows. It is reported
// only if its time changes by this factor.
static const double steady_band = 4;

static bool is_steady(const struct comparison *comparison, const struct paired_function *function) {
  const struct unit *unit = &comparison->units.items[function->unit];
  if (unit->difference || !function_is_on_both(function))
    return false;
  if (function->role == ROLE_MODULE)
    return !unit->has_changed_work;
  return function->on[OLD].work == function->on[NEW].work;
}

static bool is_sample(const struct comparison *comparison, const struct paired_function *function) {
  double old = (double)function->on[OLD].ns, new = (double)function->on[NEW].ns;
  return is_steady(comparison, function) && old > 0 && new > 0 && new < 16 * old && old < 16 * new;
}

struct sample {
  uint64_t order; // of `log_ratio`
  double log_ratio, weight;
};

// A number that sorts as a double does.
static uint64_t order_of(double value) {
  uint64_t bits, sign = UINT64_C(1) << 63;
  memcpy(&bits, &value, sizeof bits);
  return bits & sign ? ~bits : bits | sign;
}

// Estimates the ratio of the two machines' speeds from the steady functions. To keep outliers from
// distorting it, this finds the median ratio first, and then averages the ratios near that.
static void measure_noise(struct comparison *comparison) {
  SCOPED_VECTOR(struct sample) samples = {0};
  VECTOR_RESERVE(&samples, comparison->functions.count);
  double all = 0, below = 0, median = 0, weight = 0, sum = 0, squares = 0;
  VECTOR_FOR_EACH(function, &comparison->functions) {
    if (!is_sample(comparison, function))
      continue;
    double old = (double)function->on[OLD].ns, new = (double)function->on[NEW].ns;
    double log_ratio = log(new / old);
    VECTOR_PUSH(&samples, (struct sample){order_of(log_ratio), log_ratio, sqrt(old * new)});
    all += sqrt(old * new);
  }
  VECTOR_SORT_BY_KEY(&samples);
  for (size_t i = 0; i < samples.count && below < all / 2; i++) {
    below += samples.items[i].weight;
    median = samples.items[i].log_ratio;
  }
  VECTOR_FOR_EACH(sample, &samples) {
    if (fabs(sample->log_ratio - median) < log(steady_band)) {
      weight += sample->weight;
      sum += sample->weight * sample->log_ratio;
      squares += sample->weight * sample->log_ratio * sample->log_ratio;
    }
  }
  struct time_verdict *time = &comparison->time;
  double mean = weight ? sum / weight : 0;
  time->slowness = weight >= SPEED_SAMPLE_NS ? exp(mean) : 0;
  time->band = default_band;
  if (weight >= SCATTER_SAMPLE_NS && samples.count >= 100)
    time->band =
        fmax(narrowest_band, exp(deviations * sqrt(fmax(squares / weight - mean * mean, 0))));
}

double times_levelled(const struct comparison *comparison, enum side side, int64_t ns) {
  double slowness = comparison->time.slowness;
  return fmax(side == NEW && slowness ? (double)ns / slowness : (double)ns, 0);
}

static bool stands_out(const struct comparison *comparison,
                       const struct paired_function *function) {
  double old = times_levelled(comparison, OLD, function->on[OLD].ns);
  double new = times_levelled(comparison, NEW, function->on[NEW].ns);
  bool steady = is_steady(comparison, function);
  double band = fmax(comparison->time.band, steady ? steady_band : 0);
  // The measured times must differ too, so that correcting for speed never creates a change.
  double raw = ((double)function->on[NEW].ns + 1) / ((double)function->on[OLD].ns + 1);
  return fabs(new - old) >= (double)(steady ? SMALLEST_STEADY_CHANGE_NS : SMALLEST_CHANGE_NS) &&
         fmax(old, new) > band * fmin(old, new) && (new > old ? raw : 1 / raw) > sqrt(band);
}

static bool counts_in_total(const struct comparison *comparison,
                            const struct paired_function *function) {
  return !is_steady(comparison, function) || stands_out(comparison, function);
}

int64_t times_to_nanoseconds(double ns) {
  return (int64_t)fmax(fmin(ns, 1e18), -1e18);
}

// A unit's time in changed and in steady functions. A burst of load may have stretched both.
struct unit_time {
  double changed, steady;
};

// One burst of load hits all functions of a unit, so their errors add. The errors of different
// units are independent, and add in squares. So does the error in the estimate of the machine's
// speed, which applies to the time of all changed functions.
static double noise_of_total(const struct comparison *comparison, const struct unit_time *units) {
  struct unit_time sums = {0}, squares = {0};
  for (size_t i = 0; i < comparison->units.count; i++) {
    sums.changed += units[i].changed;
    sums.steady += units[i].steady;
    squares.changed += units[i].changed * units[i].changed;
    squares.steady += units[i].steady * units[i].steady;
  }
  double of_speed =
      sums.changed * (comparison->time.slowness && sums.steady ? sqrt(squares.steady) / sums.steady
                                                               : UNKNOWN_SPEED);
  return (comparison->time.band - 1) * hypot(sqrt(squares.changed), of_speed);
}

void times_compare(struct comparison *comparison) {
  if (!comparison->clock)
    return;
  VECTOR_FOR_EACH(function, &comparison->functions)
    if (function->role < ROLE_MODULE && !is_steady(comparison, function))
      comparison->units.items[function->unit].has_changed_work = true;
  measure_noise(comparison);
  SCOPED_MEMORY struct unit_time *exposed =
      memory_allocate(comparison->units.count + 1, sizeof *exposed);
  double change = 0;
  VECTOR_FOR_EACH(function, &comparison->functions) {
    const struct function_side *on = function->on;
    add_wrapping(&comparison->total_ns[OLD], on[OLD].ns);
    add_wrapping(&comparison->total_ns[NEW], on[NEW].ns);
    double old = times_levelled(comparison, OLD, on[OLD].ns),
           new = times_levelled(comparison, NEW, on[NEW].ns);
    if (!counts_in_total(comparison, function)) {
      exposed[function->unit].steady += old;
      continue;
    }
    change += new - old;
    exposed[function->unit].changed += fmin(old, new);
    if (stands_out(comparison, function) && function->role != ROLE_COPY)
      VECTOR_PUSH(
          &comparison->changes,
          (struct change){CHANGE_TIME, .function = function_number(comparison, function),
                          .values = {on[OLD].ns, on[NEW].ns},
                          .places = {{on[OLD].file, on[OLD].line}, {on[NEW].file, on[NEW].line}}});
  }

  struct time_verdict *time = &comparison->time;
  time->change_ns = times_to_nanoseconds(change);
  time->noise_ns =
      times_to_nanoseconds(fmax(noise_of_total(comparison, exposed), SMALLEST_CHANGE_NS));
}

// The WHOLE_BUILD row prints the two totals of the passes, where a change below 5% would not be
// visible. Nor does one matter that is lost in the time of the front ends.
void times_report_total(struct comparison *comparison) {
  double change = fabs((double)comparison->time.change_ns), old = (double)comparison->total_ns[OLD];
  if (time_is_beyond_noise(&comparison->time) && change >= 0.05 * old &&
      change >= LEAST_CAUSE_SHARE * (old + (double)comparison->front_end.ns[OLD]))
    VECTOR_PUSH(&comparison->changes,
                (struct change){CHANGE_TIME, .function = WHOLE_BUILD,
                                .values = {comparison->total_ns[OLD], comparison->total_ns[NEW]}});
}

// ---- Causes

enum { PASSES_NAMED = 3 };

struct share {
  uint32_t change, pass; // an index in `changes`, and a number for comparison_text()
  double ns;             // in the direction of the change
};

struct accounts {
  struct comparison *comparison;
  struct map changes; // from 1, by function
  struct map index;
  VECTOR(struct share) shares;
};

static double amount_of(const struct comparison *comparison, const struct change *change) {
  return change->function == WHOLE_BUILD ? (double)comparison->time.change_ns
                                         : times_levelled(comparison, NEW, change->values[NEW]) -
                                               times_levelled(comparison, OLD, change->values[OLD]);
}

static void charge(struct accounts *accounts, uint32_t function, uint32_t pass, double ns) {
  uint64_t number = map_get(&accounts->changes, function);
  if (!number)
    return;
  const struct comparison *comparison = accounts->comparison;
  const struct change *change = &comparison->changes.items[number - 1];
  double amount = amount_of(comparison, change);
  if (function != WHOLE_BUILD && fabs(ns) < fabs(amount) / 1000) // too small to be the cause
    return;
  struct share *share =
      VECTOR_FIND_OR_PUSH(&accounts->shares, &accounts->index, number << 32 | pass,
                          (struct share){(uint32_t)number - 1, pass, 0});
  share->ns += amount > 0 ? ns : -ns;
}

// Whether a block's range of functions has one whose pairs are charged.
static bool is_block_wanted(const struct accounts *accounts, enum side side, int64_t first,
                            int64_t last) {
  const struct comparison *comparison = accounts->comparison;
  bool wants_all = map_get(&accounts->changes, WHOLE_BUILD);
  if ((uint64_t)last - (uint64_t)first > BLOCK_MAX_ROWS)
    return true; // reading it is quicker
  for (uint64_t id = (uint64_t)first; id != (uint64_t)last + 1; id++) {
    const struct paired_function *function = functions_by_id(comparison, side, (int64_t)id);
    if (function && (map_get(&accounts->changes, function_number(comparison, function)) ||
                     (wants_all && counts_in_total(comparison, function))))
      return true;
  }
  return false;
}

static void read_pairs(struct accounts *accounts, enum side side) {
  struct comparison *comparison = accounts->comparison;
  struct database *database = comparison->databases[side];
  SCOPED(map) passes = {0};
  SCOPED(block) block = {.kind = BLOCK_PAIRS};
  SQL_FOR_EACH(row, database, "SELECT id, name FROM pass")
    map_put(&passes, (uint64_t)column_integer(row, 0),
            comparison_intern(comparison, column_text(row, 1)));
  SQL_FOR_EACH(row, database,
               "SELECT id, first_function, last_function FROM block WHERE +kind = ? ORDER BY +id",
               BLOCK_PAIRS) {
    if (!is_block_wanted(accounts, side, column_integer(row, 1), column_integer(row, 2)))
      continue;
    block_load(&block, database, column_integer(row, 0));
    const struct paired_function *function = NULL;
    bool counts = false;
    for (size_t i = 0; i < block.row_count; i++) {
      const int64_t *pair = block_row(&block, i);
      if (!i || pair[BLOCK_FUNCTION] != block_row(&block, i - 1)[BLOCK_FUNCTION]) {
        function = functions_by_id(comparison, side, pair[BLOCK_FUNCTION]);
        counts = function && counts_in_total(comparison, function);
      }
      uint32_t pass = counts ? (uint32_t)map_get(&passes, (uint64_t)pair[BLOCK_PASS]) : 0;
      if (!pass)
        continue;
      double ns = (side == NEW ? 1 : -1) * times_levelled(comparison, side, pair[BLOCK_NS]);
      charge(accounts, function_number(comparison, function), pass, ns);
      charge(accounts, WHOLE_BUILD, pass, ns);
    }
  }
}

DEFINE_ORDER(largest_first, struct share, UP(change), DOWN(ns))

static void name_passes(struct comparison *comparison, const struct share *first,
                        const struct share *end) {
  struct change *change = &comparison->changes.items[first->change];
  double amount = amount_of(comparison, change), rest = fabs(amount);
  SCOPED(buffer) text = {0};
  for (const struct share *share = first; share < end && share < first + PASSES_NAMED; share++) {
    if (share > first && share->ns < fabs(amount) / 20)
      break;
    buffer_format(&text, "%s%s %c%s", share > first ? ", " : "",
                  comparison_text(comparison, share->pass), amount > 0 ? '+' : '-',
                  text_duration(times_to_nanoseconds(fabs(share->ns))).text);
    rest -= share->ns;
  }
  buffer_format(&text, ", other passes %c%s", (amount > 0) == (rest > 0) ? '+' : '-',
                text_duration(times_to_nanoseconds(fabs(rest))).text);
  const char *difference =
      change->function == WHOLE_BUILD
          ? NULL
          : comparison->units.items[comparison->functions.items[change->function].unit].difference;
  if (difference)
    buffer_format(&text, " (%s)", difference);
  change->pass = comparison_text(comparison, first->pass);
  change->cause = arena_string(&comparison->arena, buffer_string(&text));
}

void times_explain(struct comparison *comparison, size_t count) {
  struct accounts accounts = {.comparison = comparison};
  for (size_t i = 0; i < count; i++)
    if (comparison->changes.items[i].kind == CHANGE_TIME)
      map_put(&accounts.changes, comparison->changes.items[i].function, i + 1);
  for (enum side side = OLD; side < SIDES && accounts.changes.count; side++)
    read_pairs(&accounts, side);
  VECTOR_SORT(&accounts.shares, largest_first);
  const struct share *shares = accounts.shares.items;
  for (size_t first = 0, end = 0; first < accounts.shares.count; first = end) {
    while (end < accounts.shares.count && shares[end].change == shares[first].change)
      end++;
    name_passes(comparison, shares + first, shares + end);
  }
  VECTOR_FREE(&accounts.shares);
  map_free(&accounts.changes);
  map_free(&accounts.index);
}
