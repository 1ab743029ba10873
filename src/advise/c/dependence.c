#include "advise/c/dependence.h"

#define TEXT(node) node_text(&nest.loops[0]->draft->verdict->arena, node)

// A number this large in an index is taken for the length of a row.
enum { SHORTEST_ROW = 16, LARGEST_NUMBER = 1 << 28, DEEPEST_EXPRESSION = 30 };

static const struct sum unknown = {.is_unknown = true};

// ---- Sums

static bool have_same_factors(const struct term *a, const struct term *b) {
  bool are_same = a->factor_count == b->factor_count;
  for (unsigned i = 0; are_same && i < a->factor_count; i++)
    are_same = strcmp(a->factors[i], b->factors[i]) == 0;
  return are_same;
}

static void add_term(struct sum *sum, struct term term) {
  for (unsigned i = 0; i < sum->count; i++)
    if (have_same_factors(&sum->terms[i], &term)) {
      term.number += sum->terms[i].number;
      sum->terms[i] = sum->terms[--sum->count];
      break;
    }
  sum->is_unknown |= sum->count == MOST_TERMS || llabs(term.number) > LARGEST_NUMBER;
  if (term.number && !sum->is_unknown)
    sum->terms[sum->count++] = term;
}

struct sum sum_add(struct sum a, int64_t times, struct sum b) {
  a.is_unknown |= b.is_unknown;
  for (unsigned i = 0; i < b.count; i++) {
    b.terms[i].number *= times;
    add_term(&a, b.terms[i]);
  }
  return a;
}

static int by_text(const void *first, const void *second) {
  return strcmp(*(const char *const *)first, *(const char *const *)second);
}

static struct sum multiply(struct sum a, struct sum b) {
  struct sum product = {.is_unknown = a.is_unknown || b.is_unknown};
  for (unsigned i = 0; i < a.count * b.count; i++) {
    struct term term = a.terms[i / b.count], other = b.terms[i % b.count];
    if (term.factor_count + other.factor_count > MOST_FACTORS)
      return unknown;
    term.number *= other.number;
    for (unsigned j = 0; j < other.factor_count; j++)
      term.factors[term.factor_count++] = other.factors[j];
    qsort((void *)term.factors, term.factor_count, sizeof *term.factors, by_text);
    add_term(&product, term);
  }
  return product;
}

static bool is_counter(struct nest nest, struct node node) {
  return node_equals(node, nest.loops[0]->counter) ||
         (nest.loops[1] && node_equals(node, nest.loops[1]->counter));
}

static struct sum read_sum(struct nest nest, struct node node, unsigned depth) {
  struct sum sum = {0};
  node = c_bare(node);
  if (!node_exists(node) || depth++ == DEEPEST_EXPRESSION)
    return node_exists(node) ? unknown : sum;
  struct node left = node_field(node, "left"), right = node_field(node, "right");
  int64_t number;
  if (c_integer(node, &number)) {
    add_term(&sum, (struct term){.number = number});
    return sum;
  }
  if (node_is(node, "binary_expression") && c_has_operator(node, "+ -"))
    return sum_add(read_sum(nest, left, depth), c_has_operator(node, "+") ? 1 : -1,
                   read_sum(nest, right, depth));
  if (node_is(node, "binary_expression") && c_has_operator(node, "*"))
    return multiply(read_sum(nest, left, depth), read_sum(nest, right, depth));
  if (node_is(node, "unary_expression") && c_has_operator(node, "-"))
    return sum_add(sum, -1, read_sum(nest, node_child(node, 0), depth));
  // After `(long)(i * 0.25)` or `int bin = i * 0.25;`, several iterations have the same value.
  struct draft *draft = nest.loops[0]->draft;
  if (node_is(node, "cast_expression") && !c_is_fraction(draft, node_field(node, "value")) &&
      node_text_is(node_field(node, "type"), "size_t ptrdiff_t long int64_t uint64_t"))
    return read_sum(nest, node_field(node, "value"), depth);
  if (is_counter(nest, node) || c_is_invariant(nest.loops[0], node)) {
    add_term(&sum, (struct term){1, {TEXT(node)}, 1});
    return sum;
  }
  struct node value = c_constant_value(nest.loops[0], node);
  return node_exists(value) && !c_is_fraction(draft, value) ? read_sum(nest, value, depth)
                                                            : unknown;
}

struct sum sum_of(struct nest nest, struct node expression) {
  return read_sum(nest, expression, 0);
}

bool sum_is_number(struct sum sum, int64_t *number) {
  *number = sum.count ? sum.terms[0].number : 0;
  return !sum.is_unknown && (!sum.count || (sum.count == 1 && !sum.terms[0].factor_count));
}

struct sum sum_slope(struct sum sum, const struct c_loop *loop) {
  struct sum slope = {.is_unknown = sum.is_unknown};
  for (unsigned i = 0; loop && i < sum.count; i++) {
    struct term rest = {.number = sum.terms[i].number};
    for (unsigned j = 0; j < sum.terms[i].factor_count; j++)
      if (!node_text_is(loop->counter, sum.terms[i].factors[j]))
        rest.factors[rest.factor_count++] = sum.terms[i].factors[j];
    slope.is_unknown |= rest.factor_count + 1 < sum.terms[i].factor_count;
    if (rest.factor_count < sum.terms[i].factor_count)
      add_term(&slope, rest);
  }
  return slope;
}

// ---- Distances

// Whether `difference`, which is a loop's counter plus something fixed, is 0 in no iteration.
static bool stays_apart(struct nest nest, const struct c_loop *loop, struct sum difference) {
  struct sum rest = sum_add(difference, -1, sum_of(nest, loop->counter));
  int64_t sign = loop->step > 0 ? 1 : -1, at_start, at_bound;
  return (sum_is_number(sum_add(rest, 1, sum_of(nest, loop->start)), &at_start) &&
          sign * at_start > 0) ||
         (sum_is_number(sum_add(rest, 1, sum_of(nest, loop->bound)), &at_bound) &&
          sign * at_bound + loop->includes_bound <= 0);
}

// Takes from `difference` the term that a counter with this slope can make up for.
static int64_t take_term(struct sum *difference, const struct term *slope) {
  for (unsigned i = 0; i < difference->count; i++)
    if (have_same_factors(&difference->terms[i], slope)) {
      int64_t number = difference->terms[i].number;
      difference->terms[i] = difference->terms[--difference->count];
      return number;
    }
  return 0;
}

struct meeting {
  int64_t *distances;
  struct sum
      only_at[2]; // the one value of the outer counter at which each access can meet the other
};

// One of two indices is the outer counter plus something fixed, and the other is fixed.
static bool compare_with_fixed(struct nest nest, struct sum difference, size_t side,
                               struct meeting *meeting) {
  const struct c_loop *loop = nest.loops[0];
  int64_t gap;
  meeting->only_at[side] = sum_add(sum_of(nest, loop->counter), -1, difference);
  if (sum_is_number(sum_add(meeting->only_at[1], -1, meeting->only_at[0]), &gap) &&
      llabs(loop->step) == 1)
    meeting->distances[0] = gap * loop->step;
  return !stays_apart(nest, loop, difference);
}

// Narrows the distances by what one pair of indices tells. False if they are never equal.
static bool compare_indices(struct nest nest, struct sum a, struct sum b, struct meeting *meeting) {
  struct sum difference = sum_add(a, -1, b), slopes[2];
  int64_t *distances = meeting->distances, number;
  bool is_inner_fixed = !sum_slope(a, nest.loops[1]).count && !sum_slope(b, nest.loops[1]).count;
  for (size_t i = 0; i < 2; i++) {
    slopes[i] = sum_slope(a, nest.loops[i]);
    struct sum other = sum_slope(b, nest.loops[i]), gap = sum_add(slopes[i], -1, other);
    if (is_inner_fixed && (!slopes[i].count || !other.count) && sum_is_number(gap, &number) &&
        llabs(number) == 1)
      return compare_with_fixed(nest, sum_add((struct sum){0}, number, difference),
                                !slopes[i].count, meeting);
    if (gap.is_unknown || gap.count || slopes[i].count > 1)
      return true;
  }
  const struct term *first = slopes[0].terms, *second = slopes[1].terms;
  if (slopes[0].count && slopes[1].count && have_same_factors(first, second) &&
      (difference.count || MAX(llabs(first->number), llabs(second->number)) <
                               SHORTEST_ROW * MIN(llabs(first->number), llabs(second->number))))
    return true;
  int64_t taken[2];
  for (size_t i = 0; i < 2; i++)
    taken[i] = slopes[i].count ? take_term(&difference, slopes[i].terms) : 0;
  if (difference.is_unknown || difference.count)
    return slopes[0].count || slopes[1].count || !sum_is_number(difference, &number);
  for (size_t i = 0; i < 2; i++) {
    if (!slopes[i].count)
      continue;
    int64_t stride = slopes[i].terms[0].number * nest.loops[i]->step;
    if (taken[i] % stride || (distances[i] != ANY_DISTANCE && distances[i] != taken[i] / stride))
      return false;
    distances[i] = taken[i] / stride;
  }
  return true;
}

// Whether the loop changes a pointer on the way to it.
static bool moves(const struct c_loop *loop, const struct access *access) {
  C_FOR_EACH_ACCESS(path, loop)
    if (path->is_path && node_holds(access->node, path->node) &&
        node_is_same(path->root, access->root))
      VECTOR_FOR_EACH(other, &loop->accesses)
        if (other->writes && strcmp(other->key, path->key) == 0)
          return true;
  return false;
}

bool c_may_meet(struct nest nest, const struct access *a, const struct access *b,
                int64_t distances[2]) {
  distances[0] = distances[1] = ANY_DISTANCE;
  if (!c_keys_meet(a, b))
    return a->index_count && b->index_count && !a->is_path && !b->is_path &&
           !node_equals(a->root, b->root) && node_equals(a->origin, b->origin);
  if (moves(nest.loops[0], a) || moves(nest.loops[0], b))
    return true;
  struct meeting meeting = {distances, {unknown, unknown}};
  for (unsigned i = 0; i < MIN(a->index_count, b->index_count); i++)
    if (!compare_indices(nest, sum_of(nest, a->indices[i]), sum_of(nest, b->indices[i]), &meeting))
      return false;
  return true;
}

bool c_strides_far(struct nest nest, const struct access *access, const struct c_loop *loop) {
  for (unsigned i = 0; !access->is_path && i < access->index_count; i++) {
    struct sum slope = sum_slope(sum_of(nest, access->indices[i]), loop);
    int64_t number;
    if (slope.count && (i + 1 < access->index_count || !sum_is_number(slope, &number) ||
                        llabs(number) >= SHORTEST_ROW))
      return true;
  }
  return false;
}
