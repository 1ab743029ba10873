// The time of a compile outside LLVM's passes, which is mostly its front end; and the time of
// modules that are new or deleted.
//
// For a function, instruction and block counts tell whether its work changed (see times.c). A front
// end has no such counts: a header can become far slower and give the same IR. So all front end
// times are summed, and the sum must change by more than its noise.
#include "compare/steps.h"

#include <math.h>

// A compiler's startup time varies by this much, as when its libraries are not yet in memory.
#define START_NOISE_NS 100e6

// One compile is reported by itself if its time changes by this factor.
static const double single_band = 4;

struct front_end {
  const char *name;
  int64_t ns[SIDES];
  bool is_on[SIDES];
};

// A module's share of its process, or all of a process that has no module.
struct share {
  int64_t module, ns;
  const char *subject; // only without a module
  bool is_compiler;
};

struct front_ends {
  struct comparison *comparison;
  VECTOR(struct share) shares[SIDES];
  struct arena arenas[SIDES];
  VECTOR(struct front_end) all;
  struct map index; // from 1, by the hash of the name
};

static void add_time(struct front_ends *front_ends, const char *name, enum side side, int64_t ns) {
  struct front_end *front_end = VECTOR_FIND_OR_PUSH(
      &front_ends->all, &front_ends->index, map_hash_string(name, 0),
      (struct front_end){.name = arena_string(&front_ends->comparison->arena, name)});
  add_wrapping(&front_end->ns[side], ns);
  front_end->is_on[side] = true;
}

// A process's time is shared evenly among its modules. One with no module, such as the compile of a
// precompiled header, goes by the name of its source. An incremental rustc runs its whole front end
// every time, so only the last run that made a product counts.
static void read_shares(void *state, enum side side) {
  struct front_ends *front_ends = state;
  const struct comparison *comparison = front_ends->comparison;
  struct database *database = comparison->databases[side];
  SQL_FOR_EACH(
      row, database,
      "SELECT m.id, subject, host IN ('clang', 'rustc'),"
      " max(0, cpu_ns - total(optimizer_ns + codegen_ns + recorder_ns) OVER own) / count(*) OVER "
      "own"
      " * (run_id = max(run_id) OVER (PARTITION BY product, subject))"
      " FROM process p LEFT JOIN module m ON process_id = p.id WINDOW own AS (PARTITION BY p.id)") {
    bool has_module = units_any_module(comparison, side, column_integer(row, 0));
    VECTOR_PUSH(&front_ends->shares[side],
                (struct share){column_integer(row, 0), column_integer(row, 3),
                               has_module ? "" : column_copy(row, 1, &front_ends->arenas[side]),
                               column_integer(row, 2)});
  }
}

static void add_shares(struct front_ends *front_ends, enum side side) {
  struct comparison *comparison = front_ends->comparison;
  VECTOR_FOR_EACH(share, &front_ends->shares[side]) {
    const struct paired_module *module = units_any_module(comparison, side, share->module);
    int64_t ns = share->ns;
    if (!module) {
      const struct unit *unit = VECTOR_FIND(&comparison->units, &comparison->unit_index,
                                            map_hash_string(share->subject, 0));
      if (share->is_compiler && !(unit && unit->is_missing))
        add_time(front_ends, share->subject, side, ns);
    } else if (!module->is_counted || module->phase == PHASE_JIT) {
      continue; // the rest of a JIT's process is the user's program, running
    } else if (module->left_out) {
      add_wrapping(&comparison->unpaired.ns[side], ns);
    } else {
      add_time(front_ends, comparison->units.items[module->unit].name, side, ns);
    }
  }
  VECTOR_FREE(&front_ends->shares[side]);
  arena_free(&front_ends->arenas[side]);
}

// The machines' speeds were measured on LLVM's passes, not on front ends. So correcting for them
// may make a change smaller, but must never create one.
static double change_of(const struct comparison *comparison, const int64_t ns[SIDES]) {
  double raw = (double)ns[NEW] - (double)ns[OLD];
  double levelled = times_levelled(comparison, NEW, ns[NEW]) - (double)ns[OLD];
  return raw * levelled <= 0 ? 0 : fabs(raw) < fabs(levelled) ? raw : levelled;
}

static double smaller_side(const int64_t ns[SIDES]) {
  return fmax(fmin((double)ns[OLD], (double)ns[NEW]), 0);
}

static void report(struct comparison *comparison, const char *module, const int64_t ns[SIDES]) {
  VECTOR_PUSH(&comparison->changes,
              (struct change){CHANGE_FRONT_END, .function = NO_FUNCTION, .module = module,
                              .values = {ns[OLD], ns[NEW]},
                              .cause = "time outside LLVM's passes; `optscope record --collect "
                                       "+frontend` times headers and templates"});
}

void front_ends_compare(struct comparison *comparison) {
  if (!comparison->clock)
    return;
  struct front_ends front_ends = {.comparison = comparison};
  struct time_part *paired = &comparison->front_end, *unpaired = &comparison->unpaired;
  on_both_sides(read_shares, &front_ends);
  add_shares(&front_ends, OLD);
  add_shares(&front_ends, NEW);
  double sum = 0, squares = 0, reported = 0;
  VECTOR_FOR_EACH(front_end, &front_ends.all) {
    bool is_paired = front_end->is_on[OLD] && front_end->is_on[NEW];
    for (enum side side = OLD; side < SIDES; side++)
      add_wrapping(&(is_paired ? paired : unpaired)->ns[side], front_end->ns[side]);
    double smaller = smaller_side(front_end->ns);
    sum += smaller;
    squares += smaller * smaller;
    if (is_paired &&
        fabs(change_of(comparison, front_end->ns)) > START_NOISE_NS + (single_band - 1) * smaller) {
      report(comparison, front_end->name, front_end->ns);
      reported += change_of(comparison, front_end->ns);
    }
  }
  // As in times.c: each compile has its own noise, and the error in the speed applies to all.
  double scatter = comparison->time.band - 1;
  paired->change_ns = times_to_nanoseconds(change_of(comparison, paired->ns));
  paired->noise_ns =
      times_to_nanoseconds(START_NOISE_NS + scatter * hypot(sqrt(squares), UNKNOWN_SPEED * sum));
  // A slower header adds a little to many compiles, of which none stands out.
  if (time_change_beyond_noise(paired) &&
      fabs((double)paired->change_ns - reported) > (double)paired->noise_ns)
    report(comparison, "(all modules)", paired->ns);
  // Noise matters here only if both sides have unpaired modules, as after a file is renamed.
  unpaired->change_ns = times_to_nanoseconds(change_of(comparison, unpaired->ns));
  unpaired->noise_ns = times_to_nanoseconds(START_NOISE_NS + scatter * smaller_side(unpaired->ns));
  VECTOR_FREE(&front_ends.all);
  map_free(&front_ends.index);
}
