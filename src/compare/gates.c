#include "compare/gates.h"

#include "base/text.h"
#include "compare/gaps.h"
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

static bool exceeds(const struct gate *gate, double growth, double old) {
  return 100 * growth > gate->percent * old;
}

static enum optimization optimization_of(const struct gate *gate) {
  return gate->kind == GATE_LOST_INLINING ? OPTIMIZATION_INLINING : OPTIMIZATION_VECTORIZATION;
}

static bool offends(const struct gate *gate, const struct change *change) {
  int64_t old = change->values[OLD], new = change->values[NEW];
  if (gate->kind >= GATE_FUNCTION_SIZE)
    return change->kind == (gate->kind == GATE_STACK ? CHANGE_STACK : CHANGE_SIZE) &&
           (old || gate->kind == GATE_STACK) && exceeds(gate, (double)(new - old), (double)old);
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
  gate->result = GATE_FAILED;
  const struct paired_function *function = &comparison->functions.items[first->function];
  enum side side = function->on[NEW].id ? NEW : OLD;
  const char *name =
      remark_reader_function(&comparison->readers[side], function->on[side].id)->name;
  name = name ? name : "";
  buffer_format(out, "%s %s%s, %s%s%.*s", text_count(count).text, thing, text_plural(count),
                count > 1 ? "the first " : "", gate->kind < GATE_SIZE ? "in " : "",
                (int)names_length_before_parameters(name), name);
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
  if (gate->kind == GATE_SIZE && comparison->has_links)
    return NULL;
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

// Appends the new and deleted units, as in "; new: a.c and 2 more".
static void append_unpaired(const struct comparison *comparison, struct buffer *out) {
  for (enum side side = OLD; side < SIDES; side++) {
    long long count = 0;
    VECTOR_FOR_EACH(unit, &comparison->units)
      if (!unit->on[!side].phases && !unit->is_missing && !count++)
        buffer_format(out, "; %s: %s", side == NEW ? "new" : "deleted", unit->name);
    if (count > 1)
      buffer_format(out, " and %lld more", count - 1);
  }
}

static void append_largest_growth(const struct comparison *comparison, struct buffer *out) {
  const char *name = NULL;
  double most = 0;
  VECTOR_FOR_EACH(unit, &comparison->units) {
    double growth = (double)sections_sum(unit->on[NEW].section_bytes, SECTION_CODE) -
                    (double)sections_sum(unit->on[OLD].section_bytes, SECTION_CODE);
    if (growth > most) {
      most = growth;
      name = unit->name;
    }
  }
  if (name)
    buffer_format(out, "; %s grew most", name);
}

static void append_linked_growth(const struct comparison *comparison, struct buffer *out) {
  const char *separator = ": ";
  for (size_t kind = 0; kind < PROGRAM_KINDS; kind++) {
    int64_t old = comparison->linked_bytes[OLD][kind], new = comparison->linked_bytes[NEW][kind];
    if (old != new) {
      buffer_format(out, "%s%s %s -> %s", separator, byte_kind_words[kind].name,
                    text_count(old).text, text_count(new).text);
      separator = ", ";
    }
  }
}

// Uses the sizes of the linked files, and of the object files that no link took. If neither was
// measured, uses the sizes of functions.
static void judge_size(struct gate *gate, struct comparison *comparison, struct buffer *out) {
  double sizes[SIDES];
  for (enum side side = OLD; side < SIDES; side++) {
    sizes[side] = (double)comparison->total_size[side];
    if (comparison->has_objects || comparison->has_links)
      sizes[side] = (double)sections_sum(comparison->section_bytes[side], SECTION_CODE) +
                    (double)linked_sum(comparison->linked_bytes[side]);
    else if (comparison->measure == SIZE_BYTES)
      sizes[side] += (double)comparison->unpaired_bytes[side];
  }
  double growth = sizes[NEW] - sizes[OLD] - (double)comparison->padding_growth;
  gate->result = exceeds(gate, growth, sizes[OLD]) ? GATE_FAILED : GATE_PASSED;
  buffer_format(out, "%+.2f%%, or %+.0f %s", 100 * growth / fmax(sizes[OLD], 1), growth,
                comparison->has_links ? "bytes" : size_measure_name(comparison->measure));
  const int64_t *old = comparison->section_bytes[OLD], *new = comparison->section_bytes[NEW];
  if (growth)
    append_linked_growth(comparison, out);
  if (growth && comparison->has_objects && memcmp(old, new, SECTIONS * sizeof *old) != 0) {
    buffer_append_string(out, comparison->has_links ? "; in objects that no link took: " : ": ");
    sections_append_growth(out, old, new, SECTION_CODE);
    append_largest_growth(comparison, out);
  }
  if (growth > 0)
    size_causes_append(comparison, out);
  append_unpaired(comparison, out);
}

// Each part of the time counts if it has changed by more than its own noise.
static void judge_time(struct gate *gate, const struct comparison *comparison, struct buffer *out) {
  const struct time_part passes = comparison_time_of_passes(comparison);
  const struct time_part *front_end = &comparison->front_end, *unpaired = &comparison->unpaired;
  const struct time_part *parts[] = {&passes, front_end, unpaired};
  double old = 0, change = 0;
  for (size_t i = 0; i < COUNT_OF(parts); i++) {
    old += (double)parts[i]->ns[OLD];
    change += (double)time_change_beyond_noise(parts[i]);
  }
  gate->result = exceeds(gate, change, old) ? GATE_FAILED : GATE_PASSED;
  double passes_percent = 100 / fmax((double)passes.ns[OLD], 1);
  double front_end_percent = 100 / fmax((double)front_end->ns[OLD], 1);
  buffer_format(out,
                "%+.1f%% of the whole compile; passes %+.1f%% from changed work, where noise may "
                "give %.1f%%; front end %+.1f%%, where noise may give %.1f%%",
                100 * change / fmax(old, 1), passes_percent * (double)passes.change_ns,
                passes_percent * (double)passes.noise_ns,
                front_end_percent * (double)front_end->change_ns,
                front_end_percent * (double)front_end->noise_ns);
  if (unpaired->change_ns)
    buffer_format(out, "; compiles on one side only %c%s", unpaired->change_ns > 0 ? '+' : '-',
                  text_duration(llabs(unpaired->change_ns)).text);
  append_unpaired(comparison, out);
}

static void append_kinds(struct buffer *out, unsigned kinds) {
  for (int kind = 0; kind < ALL_GAP_KINDS; kind++)
    if (kinds >> kind & 1)
      buffer_format(out, "%s%s", gap_name(kind), kinds >> kind > 1 ? "," : "");
}

void gate_judge(struct gate *gate, struct comparison *comparison) {
  gate->finding = what_is_missing(gate, comparison);
  if (gate->finding) {
    gate->result = GATE_UNCHECKED;
    return;
  }
  unsigned kinds = 0;
  VECTOR_FOR_EACH(gap, &comparison->gaps)
    kinds |= (gap->gates >> gate->kind & 1) << gap->kind;
  unsigned blocking = kinds & ~gate->allowed_gaps;
  SCOPED(buffer) text = {0};
  if (blocking) {
    buffer_append_string(&text, "part of the build is missing (");
    append_kinds(&text, blocking);
    buffer_append_string(&text, "). In the rest: ");
  }
  if (gate->kind == GATE_SIZE)
    judge_size(gate, comparison, &text);
  else if (gate->kind == GATE_TIME)
    judge_time(gate, comparison, &text);
  else
    judge_changes(gate, comparison, &text);
  if (blocking) {
    gate->result = GATE_FAILED;
  } else if (kinds) {
    buffer_append_string(&text, "; allowed to be missing: ");
    append_kinds(&text, kinds);
  }
  gate->finding = arena_string(&comparison->arena, buffer_string(&text));
}
