#include "compare/gates.h"

#include "base/text.h"
#include "names/names.h"

#include <math.h>

static const char *const names[GATE_KINDS] = {"lost-vectorization", "lost-inlining", "size", "time",
                                              "function-size",      "stack"};

bool gate_parse(struct gate *gate, const char *rule, struct error *error) {
  *gate = (struct gate){.rule = rule};
  struct slice name = {rule, strcspn(rule, ":")};
  while (gate->kind < GATE_KINDS && !slice_is(name, names[gate->kind]))
    gate->kind++;
  if (gate->kind == GATE_KINDS || (gate->kind < GATE_SIZE && rule[name.length]))
    return error_set(error,
                     "--fail-on takes lost-vectorization, lost-inlining, size:+N%%, time:+N%%, "
                     "function-size:+N%% or stack:+N%%, not '%.200s'",
                     rule);
  if (gate->kind < GATE_SIZE)
    return true;
  const char *number = rule + name.length + (rule[name.length] == ':');
  number += *number == '+';
  char *end;
  gate->percent = strtod(number, &end);
  return (end > number && end == number + strspn(number, "0123456789.") && strcmp(end, "%") == 0) ||
         error_set(error, "--fail-on %s needs a growth in percent, as in %s:+5%%, not '%.200s'",
                   names[gate->kind], names[gate->kind], rule);
}

static bool exceeds(const struct gate *gate, double growth, int64_t old) {
  return 100 * growth > gate->percent * (double)old;
}

static enum optimization optimization_of(const struct gate *gate) {
  return gate->kind == GATE_LOST_INLINING ? OPTIMIZATION_INLINING : OPTIMIZATION_VECTORIZATION;
}

static bool offends(const struct gate *gate, const struct change *change) {
  int64_t old = change->values[OLD], new = change->values[NEW];
  if (gate->kind >= GATE_FUNCTION_SIZE)
    return change->kind == (gate->kind == GATE_STACK ? CHANGE_STACK : CHANGE_SIZE) &&
           (old || gate->kind == GATE_STACK) && exceeds(gate, (double)(new - old), old);
  return change->kind == CHANGE_OPTIMIZATION && new < old &&
         change->optimization == optimization_of(gate);
}

static void judge_changes(struct gate *gate, struct comparison *comparison, struct buffer *out) {
  const struct change *first = NULL;
  int64_t count = 0;
  VECTOR_FOR_EACH(change, &comparison->changes)
    if (offends(gate, change) && !count++)
      first = change;
  const char *thing = gate->kind == GATE_LOST_VECTORIZATION ? "loop"
                      : gate->kind == GATE_LOST_INLINING    ? "call"
                                                            : "function";
  if (!first) {
    buffer_format(out, "no %s", thing);
    return;
  }
  gate->has_failed = true;
  text_append_count(out, count);
  const struct paired_function *function = &comparison->functions.items[first->function];
  enum side side = function->on[NEW].id ? NEW : OLD;
  const char *name =
      remark_reader_function(&comparison->readers[side], function->on[side].id)->name;
  name = name ? name : "";
  buffer_format(out, " %s%s, %s%s%.*s", thing, text_plural(count), count > 1 ? "the first " : "",
                gate->kind < GATE_SIZE ? "in " : "", (int)names_length_before_parameters(name),
                name);
  if (first->places[NEW].file)
    buffer_format(out, " at %s:%u",
                  remark_reader_file(&comparison->readers[NEW], first->places[NEW].file)->shown,
                  first->places[NEW].line);
}

static const char *what_is_missing(const struct gate *gate, const struct comparison *comparison) {
  if (!comparison->compared_modules)
    return "the recordings have no module in common";
  if (gate->kind == GATE_TIME)
    return comparison->clock ? NULL : "it needs times, by the same clock, in both recordings";
  if (gate->kind == GATE_SIZE || gate->kind == GATE_FUNCTION_SIZE)
    return comparison->measure ? NULL : "it needs machine code in both recordings";
  if (!comparison->has_remarks)
    return "it needs remarks in both recordings";
  if (gate->kind == GATE_STACK)
    return comparison->has_stacks ? NULL
                                  : "it needs the remarks of prologepilog in both recordings";
  unsigned wanted = 1U << optimization_of(gate);
  return comparison->is_filtered && !(comparison->seen[OLD] & comparison->seen[NEW] & wanted)
             ? "a filter left out the remarks that it needs"
             : NULL;
}

bool gate_judge(struct gate *gate, struct comparison *comparison, struct error *error) {
  const char *missing = what_is_missing(gate, comparison);
  if (missing)
    return error_set(error, "--fail-on %s cannot be checked: %s", gate->rule, missing);
  struct buffer text = {0};
  if (gate->kind == GATE_SIZE) {
    int64_t old = comparison->total_size[OLD], growth = comparison->total_size[NEW] - old;
    gate->has_failed = exceeds(gate, (double)growth, old);
    buffer_format(&text, "%+.2f%%, or %+lld %s", 100 * (double)growth / fmax((double)old, 1),
                  (long long)growth, size_measure_name(comparison->measure));
  } else if (gate->kind == GATE_TIME) {
    const struct time_verdict *time = &comparison->time;
    double old = fmax((double)comparison->total_ns[OLD], 1);
    gate->has_failed = time_is_beyond_noise(time) &&
                       exceeds(gate, (double)time->change_ns, comparison->total_ns[OLD]);
    buffer_format(&text, "%+.1f%% from changed work, where noise may give %.1f%%",
                  100 * (double)time->change_ns / old, 100 * (double)time->noise_ns / old);
  } else {
    judge_changes(gate, comparison, &text);
  }
  gate->finding = arena_string(&comparison->arena, buffer_string(&text));
  buffer_free(&text);
  return true;
}
