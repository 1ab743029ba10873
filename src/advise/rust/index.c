#include "advise/rust/index.h"

enum { MOST_LOOPS = 8, FAR_ITERATION = 1000003, MOST_STEPS = 2000 };

struct rust_range rust_range_of(struct node loop) {
  struct rust_range header = {loop, .step = 1};
  struct node range = rust_inner(node_field(loop, "value")), pattern = node_field(loop, "pattern");
  if ((header.is_reversed = node_exists(rust_receiver(range, "rev"))))
    range = rust_inner(rust_receiver(range, NULL));
  if (node_exists(rust_receiver(range, "step_by")) &&
      rust_integer(rust_argument(range, 0), &header.step))
    range = rust_inner(rust_receiver(range, NULL));
  if (!node_is(loop, "for_expression") || !node_is(range, "range_expression") ||
      node_count(range) != 2 || !(node_is(pattern, "identifier") || node_text_is(pattern, "_")))
    return header;
  header.range = range;
  header.counter = node_is(pattern, "identifier") ? pattern : (struct node){0};
  header.start = node_child(range, 0);
  header.end = node_child(range, 1);
  header.is_inclusive = node_exists(node_token(range, "..="));
  return header;
}

// ---- Variables that the loop declares or advances

struct node rust_local_value(struct node loop, struct node name) {
  struct node let = node_is(name, "identifier") ? rust_declaration(name) : (struct node){0};
  return node_holds(loop, let) && node_is(let, "let_declaration") &&
                 node_is(node_child(let, 0), "identifier") // and not `mut`
             ? node_field(let, "value")
             : (struct node){0};
}

// Whether the loop changes the variable only by statements of its body such as `k += 2`.
static bool find_advance(struct node loop, struct node name, int64_t *total, int64_t *before) {
  *total = *before = 0;
  NODE_FOR_EACH_CHILD(statement, node_field(loop, "body")) {
    struct node change = rust_inner(statement), sign = node_field(change, "operator");
    int64_t amount;
    if (node_text_is(sign, "+= -=") && node_equals(node_field(change, "left"), name) &&
        rust_integer(node_field(change, "right"), &amount) && rust_is_constant(amount)) {
      amount = node_text_is(sign, "+=") ? amount : -amount;
      *total += amount;
      *before += node_span(statement).end <= node_span(name).start ? amount : 0;
    } else if (rust_changes(statement, name, true)) {
      return false;
    }
  }
  return *total && !node_holds(loop, rust_declaration(name));
}

int64_t rust_advance_before(struct node loop, struct node name) {
  int64_t total, before;
  return find_advance(loop, name, &total, &before) ? before : 0;
}

// ---- Evaluating

// One moment in a run of the loop `scope`.
struct point {
  struct node scope;
  uint64_t iteration;      // all else that `scope` changes is hashed with it
  bool variables_are_zero; // to find an index's constant part
  struct {
    struct node loop;
    uint64_t value;
  } counters[MOST_LOOPS];
  size_t counter_count;

  bool saw_other_counter;
  unsigned steps; // `let`s that each use the one before twice would take exponential time
};

static uint64_t hash_text(struct node node, uint64_t seed) {
  struct span span = node_span(node);
  return node_exists(node)
             ? map_hash(node.source->text.bytes + span.start, span.end - span.start, seed)
             : seed;
}

static uint64_t unknown(const struct point *point, struct node node) {
  return hash_text(node, point->iteration + 1);
}

static uint64_t evaluate(struct point *point, struct node node);

static uint64_t evaluate_variable(struct point *point, struct node name) {
  struct node declaration = rust_declaration(name);
  for (size_t i = 0; i < point->counter_count; i++)
    if (node_is_same(point->counters[i].loop, declaration))
      return point->counters[i].value;
  if (node_exists(rust_local_value(point->scope, name)))
    return evaluate(point, rust_local_value(point->scope, name));
  uint64_t start = point->variables_are_zero ? 0 : hash_text(name, node_span(declaration).start);
  int64_t total, before;
  if (!node_holds(point->scope, declaration) && !rust_changes(point->scope, name, true))
    return start;
  if (!find_advance(point->scope, name, &total, &before))
    return unknown(point, name);
  point->saw_other_counter = true;
  return start + (uint64_t)total * point->iteration + (uint64_t)before;
}

// A hash of where a place is.
static uint64_t locate(struct point *point, struct node place) {
  place = rust_inner(place);
  if (node_is(place, "identifier self"))
    return node_holds(point->scope, rust_declaration(place)) ? unknown(point, place)
                                                             : hash_text(place, 0);
  uint64_t start = locate(point, node_child(place, 0));
  uint64_t part = node_is(place, "index_expression") ? evaluate(point, node_child(place, 1))
                                                     : hash_text(node_field(place, "field"), 0);
  return map_hash(&part, sizeof part, start);
}

static uint64_t evaluate_place(struct point *point, struct node place, bool with_parts) {
  if (!node_exists(rust_root(place)) || rust_changes(point->scope, place, with_parts))
    return unknown(point, place);
  return point->variables_are_zero ? 0 : locate(point, place);
}

// A function of its operands of which nothing else is known.
static uint64_t evaluate_opaque(struct point *point, struct node name, struct node first,
                                struct node second) {
  uint64_t hash = hash_text(name, 0);
  for (struct node each = first; node_exists(each);
       each = node_is_same(each, first) ? second : node_next(each)) {
    uint64_t value = evaluate(point, each);
    hash = map_hash(&value, sizeof value, hash);
  }
  return point->variables_are_zero ? 0 : hash;
}

static uint64_t evaluate_binary(struct point *point, struct node node) {
  struct node sign = node_field(node, "operator"), left = node_field(node, "left"),
              right = node_field(node, "right");
  int64_t shift;
  if (node_text_is(sign, "<<") && rust_integer(right, &shift) && (uint64_t)shift < 64)
    return evaluate(point, left) << shift;
  if (!node_text_is(sign, "+ - *"))
    return evaluate_opaque(point, sign, left, right);
  uint64_t a = evaluate(point, left), b = evaluate(point, right);
  return node_text_is(sign, "+") ? a + b : node_text_is(sign, "-") ? a - b : a * b;
}

static uint64_t evaluate(struct point *point, struct node node) {
  static const char wide_types[] = "usize isize u32 i32 u64 i64";
  node = rust_inner(node);
  struct node function = node_field(node, "function"), type = node_field(node, "type");
  int64_t value;
  if (point->steps++ > MOST_STEPS)
    return unknown(point, node);
  if (rust_integer(node, &value))
    return (uint64_t)value;
  if (node_is(node, "float_literal scoped_identifier"))
    return point->variables_are_zero ? 0 : hash_text(node, 0);
  if (node_is(node, "identifier"))
    return evaluate_variable(point, node);
  if (node_is(node, "binary_expression"))
    return evaluate_binary(point, node);
  if (node_is(node, "unary_expression") && node_exists(node_token(node, "-")))
    return -evaluate(point, node_child(node, 0));
  if (node_is(node, "type_cast_expression"))
    return node_text_is(type, wide_types) && rust_number_of(node_child(node, 0)) != RUST_FLOAT
               ? evaluate(point, node_child(node, 0))
               : evaluate_opaque(point, type, node_child(node, 0), (struct node){0});
  if (node_text_is(node_field(function, "path"), wide_types) &&
      node_text_is(node_field(function, "name"), "from"))
    return evaluate(point, rust_argument(node, 0));
  if (node_exists(rust_receiver(node, "len")))
    return ~evaluate_place(point, rust_receiver(node, NULL), false) + point->variables_are_zero;
  if (rust_is_pure_call(node))
    return evaluate_opaque(point, rust_method_name(node), rust_receiver(node, NULL),
                           rust_argument(node, 0));
  if (node_is(node, "range_expression") && node_count(node))
    return evaluate_opaque(point, (struct node){0}, node_child(node, 0), node_child(node, 1));
  return node_is(node, "range_expression") ? 0 : evaluate_place(point, node, true);
}

static void set_counter(struct point *point, struct node loop, uint64_t value) {
  if (point->counter_count < MOST_LOOPS)
    point->counters[point->counter_count++] = (__typeof__(*point->counters)){loop, value};
}

static struct point point_in(struct node loop, uint64_t iteration, bool variables_are_zero) {
  struct point point = {loop, iteration, .variables_are_zero = variables_are_zero};
  struct point before = {.variables_are_zero = variables_are_zero};
  struct rust_range range = rust_range_of(loop);
  if (node_exists(range.counter))
    set_counter(&point, loop, evaluate(&before, range.start) + (uint64_t)range.step * iteration);
  return point;
}

struct rust_linear rust_linear_of(struct node loop, struct node index) {
  struct point points[] = {point_in(loop, 0, false), point_in(loop, 1, false),
                           point_in(loop, FAR_ITERATION, false), point_in(loop, 0, true)};
  uint64_t first = evaluate(&points[0], index), stride = evaluate(&points[1], index) - first;
  bool is_linear = evaluate(&points[2], index) == first + stride * FAR_ITERATION;
  return (struct rust_linear){is_linear, points[0].saw_other_counter, (int64_t)stride,
                              (int64_t)first, (int64_t)evaluate(&points[3], index)};
}

bool rust_is_invariant(struct node loop, struct node expression) {
  struct point first = point_in(loop, 0, false), later = point_in(loop, FAR_ITERATION, false);
  return evaluate(&first, expression) == evaluate(&later, expression);
}

bool rust_is_fixed_place(struct node loop, struct node place) {
  struct point first = point_in(loop, 0, false), later = point_in(loop, FAR_ITERATION, false);
  return evaluate_place(&first, place, false) == evaluate_place(&later, place, false);
}

// ---- Whether two indices can meet

// Two indices, each in an iteration of its own of `loop` and of the loops inside that.
struct pair {
  struct node loop, sides[2];
  struct counter {
    struct rust_range range;
    bool is_of[2]; // a loop outside `loop` is of both sides
    enum { ANYWHERE, AT_START, AT_END } position;
    uint64_t shift;
  } counters[3 * MOST_LOOPS]; // outermost first
  size_t count;
};

static void add_counters(struct pair *pair, struct node inner, bool first, bool second) {
  struct node loop = node_around(node_parent(inner), "for_expression");
  if (!node_exists(loop) || (first != second && !node_holds(pair->loop, loop)))
    return;
  add_counters(pair, loop, first, second);
  struct rust_range range = rust_range_of(loop);
  if (node_exists(range.counter) && pair->count < COUNT_OF(pair->counters))
    pair->counters[pair->count++] = (struct counter){range, {first, second}, .shift = 0};
}

static struct pair pair_of(struct node loop, struct node first, struct node second) {
  struct pair pair = {loop, {first, second}, .count = 0};
  add_counters(&pair, loop, true, true);
  add_counters(&pair, first, true, false);
  add_counters(&pair, second, false, true);
  return pair;
}

// The second index minus the first.
static uint64_t difference(const struct pair *pair) {
  uint64_t values[2];
  for (size_t side = 0; side < 2; side++) {
    struct point point = {pair->loop, .iteration = hash_text(pair->loop, side)};
    for (size_t i = 0; i < pair->count; i++) {
      const struct counter *counter = &pair->counters[i];
      const struct rust_range *range = &counter->range;
      if (counter->is_of[side])
        set_counter(&point, range->loop,
                    counter->position == AT_START ? evaluate(&point, range->start)
                    : counter->position == AT_END
                        ? evaluate(&point, range->end) - !range->is_inclusive
                        : hash_text(range->counter, i) + counter->shift);
    }
    values[side] = evaluate(&point, pair->sides[side]);
  }
  return values[1] - values[0];
}

// By how much the difference grows for each step of a counter. False if it does not grow evenly.
static bool slope_of(struct pair *pair, struct counter *counter, int64_t *slope) {
  uint64_t before = difference(pair);
  counter->shift = 1;
  uint64_t step = difference(pair) - before;
  counter->shift = FAR_ITERATION;
  bool is_even = difference(pair) == before + step * FAR_ITERATION;
  counter->shift = 0;
  *slope = (int64_t)step;
  return is_even;
}

// Moves each counter, innermost first, to the end of its range that makes the difference smallest.
static bool is_always_less(struct node loop, struct node first, struct node second) {
  struct pair pair = pair_of(loop, first, second);
  for (size_t i = pair.count; i-- && !rust_is_constant((int64_t)difference(&pair));) {
    const struct rust_range *range = &pair.counters[i].range;
    int64_t slope;
    if (!slope_of(&pair, &pair.counters[i], &slope) || !rust_is_constant(slope))
      return false;
    struct node bound = slope > 0 ? range->start : range->end;
    if (slope && !rust_is_invariant(range->loop, bound))
      return false;
    pair.counters[i].position = !slope ? ANYWHERE : slope > 0 ? AT_START : AT_END;
  }
  int64_t least = (int64_t)difference(&pair);
  return least > 0 && rust_is_constant(least);
}

// Lists the indices of a place, first to last. Returns how many it has.
static size_t list_indices(struct node place, struct node indices[MOST_LOOPS]) {
  if (!node_exists(place) || node_is(place, "identifier self"))
    return 0;
  size_t count = list_indices(node_child(place, 0), indices);
  if (node_is(place, "index_expression") && count < MOST_LOOPS)
    indices[count++] = node_child(place, 1);
  return count;
}

// How many indices of two places in one array can be compared. After a range, as in `a[n..][i]`,
// the indices of the two count from different elements.
static size_t list_both(struct node first, struct node second, struct node a[MOST_LOOPS],
                        struct node b[MOST_LOOPS]) {
  size_t first_count = list_indices(first, a), second_count = list_indices(second, b), count = 0;
  while (count < first_count && count < second_count && !node_is(a[count], "range_expression") &&
         !node_is(b[count], "range_expression"))
    count++;
  return count;
}

bool rust_never_meet(struct node loop, struct node first, struct node second) {
  struct node a[MOST_LOOPS], b[MOST_LOOPS];
  for (size_t i = list_both(first, second, a, b); i--;)
    if (is_always_less(loop, a[i], b[i]) || is_always_less(loop, b[i], a[i]))
      return true;
  return false;
}

// An index's difference, and how it grows with the loop's counter on either side.
struct equation {
  uint64_t difference, apart; // `apart` is the second side's counter minus the first's
  int64_t slope;
  bool is_linear;
};

static struct equation equation_of(struct node loop, struct node first, struct node second) {
  struct pair pair = pair_of(loop, first, second);
  struct equation equation = {.difference = difference(&pair)};
  for (size_t i = 0; i < pair.count; i++) {
    struct counter *counter = &pair.counters[i];
    if (!node_is_same(counter->range.loop, loop))
      continue;
    uint64_t value = hash_text(counter->range.counter, i);
    equation.apart += counter->is_of[1] ? value : -value;
    if (counter->is_of[1])
      equation.is_linear = slope_of(&pair, counter, &equation.slope);
  }
  return equation;
}

int64_t rust_slope(struct node loop, struct node index) {
  return equation_of(loop, index, index).slope;
}

// They do if the difference of an index is a multiple of how far apart the iterations are. For
// `a[i][j]` and `a[j][i]`, only the sum of both differences is.
bool rust_meet_in_one_iteration(struct node loop, struct node first, struct node second) {
  struct node a[MOST_LOOPS], b[MOST_LOOPS];
  uint64_t sum = 0, sum_of_slopes = 0, apart = 0;
  for (size_t i = list_both(first, second, a, b); i--;) {
    struct equation each = equation_of(loop, a[i], b[i]);
    if (each.is_linear && each.slope && each.difference == (uint64_t)each.slope * each.apart)
      return true;
    sum += each.difference;
    sum_of_slopes += (uint64_t)each.slope;
    apart = each.apart;
  }
  return sum_of_slopes && sum == sum_of_slopes * apart;
}
