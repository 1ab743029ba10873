// Swaps a loop with the one around it. Other statements of the outer loop get loops of their own:
//
//   for (j = 0; j < n; j++) {          for (j = 0; j < n; j++)
//     sum[j] = 0;                        sum[j] = 0;
//     for (k = 0; k < m; k++)          for (k = 0; k < m; k++)
//       sum[j] += a[k][j];               for (j = 0; j < n; j++)
//   }                                      sum[j] += a[k][j];
#include "advise/c/parts.h"
#include "advise/c/rewrites.h"
#include "advise/remedy.h"

#define SAY(...) DRAFT_TEXT(outer->draft, __VA_ARGS__)

enum { ROWS_TOGETHER = 8 };

// ---- Whether two loops may be swapped, and should be

struct swap {
  bool is_legal, reorders_sums;
  bool carries[2]; // whether an iteration of the outer, or inner, loop needs an earlier one
  int far[2];      // how many accesses stride far in each
};

static bool is_in(const struct c_loop *inner, const struct access *access) {
  return node_holds(inner->body, access->node);
}

static void judge_pair(struct swap *swap, struct nest nest, const struct access *a,
                       const struct access *b) {
  int64_t distances[2] = {0, ANY_DISTANCE}; // those of a variable that becomes an array
  if (c_is_variable(a) && !c_keys_meet(a, b))
    return;
  if (!c_is_private(nest.loops[0], a, false) && !c_may_meet(nest, a, b, distances))
    return;
  swap->carries[0] |= distances[0] && (!distances[1] || distances[1] == ANY_DISTANCE);
  swap->carries[1] |= distances[1] && (!distances[0] || distances[0] == ANY_DISTANCE);
  if (!distances[0] || !distances[1] ||
      (distances[0] != ANY_DISTANCE && distances[1] != ANY_DISTANCE &&
       (distances[0] > 0) == (distances[1] > 0)))
    return;
  swap->reorders_sums = true;
  swap->is_legal &= a->accumulates && b->accumulates;
}

// After the swap, an end of the inner loop is computed even if the outer loop is empty. So it may
// only follow a pointer that the outer loop's head follows too.
static bool can_be_read_first(const struct c_loop *outer, struct node end) {
  C_FOR_EACH_ACCESS(access, outer)
    if (node_holds(end, access->node) && (access->index_count || strstr(access->key, "->")) &&
        !node_exists(node_find_name(c_condition(outer->whole), c_quote(outer, access->root, NULL))))
      return false;
  return true;
}

// Whether an end of the inner loop is fixed, or is the outer counter plus `*offset`.
static bool is_simple_end(struct nest nest, struct node end, bool *moves, int64_t *offset) {
  const struct c_loop *outer = nest.loops[0], *inner = nest.loops[1];
  *moves = !c_is_invariant(outer, end);
  const char *type = c_known_type(outer->draft, outer->counter),
             *own = c_known_type(outer->draft, inner->counter);
  return (!*moves && can_be_read_first(outer, end)) ||
         (sum_is_number(sum_add(sum_of(nest, end), -1, sum_of(nest, outer->counter)), offset) &&
          node_exists(node_find_name(end, c_counter(outer))) && outer->step == 1 &&
          inner->step == 1 && type && own && strcmp(type, own) == 0 &&
          (strcmp(type, "int") == 0 || strcmp(type, "long") == 0));
}

static struct swap judge_swap(const struct parts *parts, const struct c_loop *inner) {
  const struct c_loop *outer = parts->loop;
  struct nest nest = {{outer, inner}};
  bool start_moves, bound_moves;
  int64_t offset;
  struct swap swap = {.is_legal = c_loop_is_plain(inner) &&
                                  !node_exists(node_find(inner->body, LOOP_TYPES)) &&
                                  !c_is_read_after(inner->draft, inner->counter, inner->whole) &&
                                  is_simple_end(nest, inner->start, &start_moves, &offset) &&
                                  is_simple_end(nest, inner->bound, &bound_moves, &offset)};
  C_FOR_EACH_ACCESS(a, outer) {
    if (!swap.is_legal || !is_in(inner, a) || parts_ignore(parts, a))
      continue;
    // After `if (...) found = i;`, the variable has the value of the last match in the old order.
    if (a->writes && !node_is_same(a->scope, inner->body) && c_is_private(outer, a, false) &&
        c_is_read_after(outer->draft, a->node, outer->whole))
      swap.is_legal = false;
    swap.far[0] += c_strides_far(nest, a, outer);
    swap.far[1] += c_strides_far(nest, a, inner);
    C_FOR_EACH_ACCESS(b, outer)
      if (b >= a && is_in(inner, b) && (a->writes || b->writes))
        judge_pair(&swap, nest, a, b);
  }
  return swap;
}

static bool pays(struct swap swap, bool in_blocks) {
  bool frees_inner = swap.carries[1] && !swap.carries[0];
  bool pays_anyway = swap.far[1] > swap.far[0] || (swap.far[1] == swap.far[0] && frees_inner);
  return swap.is_legal && (in_blocks ? (frees_inner || swap.far[1]) && !pays_anyway : pays_anyway);
}

// Whether no part needs what a later part does in an earlier iteration.
static bool can_run_in_turn(const struct parts *parts) {
  const struct c_loop *outer = parts->loop;
  C_FOR_EACH_ACCESS(b, outer) {
    if (parts_ignore(parts, b) || c_is_private(outer, b, false))
      continue;
    size_t part = 0;
    while (part < parts->count && !(parts->sets[part] >> b->statement & 1))
      part++;
    SCOPED(c_loop) inner = c_loop_of(outer->draft, node_around(b->node, LOOP_TYPES));
    bool has_inner = node_exists(inner.counter) && !node_is_same(inner.whole, outer->whole);
    C_FOR_EACH_ACCESS(a, outer) {
      int64_t distances[2];
      if (a < b && part < parts->count && !(parts->sets[part] >> a->statement & 1) &&
          (a->writes || b->writes) &&
          c_may_meet((struct nest){{outer, has_inner && inner.step == 1 ? &inner : NULL}}, a, b,
                     distances) &&
          (distances[0] < 0 || distances[0] == ANY_DISTANCE))
        return false;
    }
  }
  return true;
}

// ---- Writing it

static const char *plus(const struct c_loop *outer, const char *text, int64_t number) {
  return number ? SAY("%s %c %lld", text, number < 0 ? '-' : '+', (long long)llabs(number)) : text;
}

// If an end of the inner loop moves with the outer counter, it becomes an end of the outer loop.
static const char *write_swapped(const struct parts *parts, const struct c_loop *inner) {
  const struct c_loop *outer = parts->loop;
  struct nest nest = {{outer, inner}};
  SCOPED_LIST(splice_list) ends = {0};
  const char *first = NULL, *also = NULL;
  bool moves;
  int64_t offset;
  if (is_simple_end(nest, inner->start, &moves, &offset) && moves) {
    c_substitute(&ends, inner->start, plus(outer, parts->first, offset));
    also = SAY("%s <= %s", plus(outer, c_counter(outer), offset), c_counter(inner));
  }
  if (is_simple_end(nest, inner->bound, &moves, &offset) && moves) {
    c_substitute(&ends, inner->bound, plus(outer, parts->end, offset - 1));
    const char *lowest = plus(outer, c_counter(inner), !inner->includes_bound - offset);
    first = SAY("%s > %s ? %s : %s", lowest, parts->first, lowest, parts->first);
  }
  struct span head = {node_span(inner->whole).start, node_span(node_token(inner->whole, ")")).end};
  const char *body = c_lines(outer, parts_constants(parts, inner->body),
                             c_quote_body(outer, inner->body, &parts->substitutes));
  return c_block(outer, draft_quote(outer->draft, head, &ends),
                 c_block(outer, SAY(THE_LOOP "%s", parts_head(parts, first, also)), body));
}

static bool swap_heads(const struct c_loop *outer, const struct c_loop *inner) {
  const struct c_loop *loops[] = {outer, inner};
  for (size_t i = 0; i < 2; i++)
    draft_replace(outer->draft,
                  (struct span){node_span(loops[i]->whole).start,
                                node_span(node_token(loops[i]->whole, ")")).end},
                  SAY("%s%s", i ? THE_LOOP : "", c_head(loops[!i])));
  return true;
}

static bool interchange(struct draft *draft, bool in_blocks) {
  struct node around = node_parent(draft->loop);
  SCOPED(c_loop) own =
      c_loop_of(draft, node_is(around, "compound_statement") ? node_parent(around) : around);
  const struct c_loop *outer = &own;
  SCOPED(parts) parts = {0};
  if (!node_is(outer->whole, "for_statement") || !parts_start(&parts, &own) ||
      c_is_read_after(outer->draft, outer->counter, outer->whole))
    return false;
  uint64_t swapped = 0;
  for (unsigned i = 0; i < outer->statement_count; i++) {
    SCOPED(c_loop) inner = c_loop_of(draft, parts.statements[i]);
    struct swap swap = judge_swap(&parts, &inner);
    bool swaps = pays(swap, in_blocks);
    if (!swaps && node_is_same(inner.whole, draft->loop))
      return false;
    draft->changes_floats |= swaps && swap.reorders_sums;
    swapped |= (uint64_t)swaps << i;
    bool starts_part = swaps || !parts.count || parts.sets[parts.count - 1] & swapped;
    if (!(parts.repeated >> i & 1))
      parts.sets[starts_part ? parts.count++ : parts.count - 1] |= UINT64_C(1) << i;
  }
  draft->promise =
      draft->changes_floats ? "if its sums are of floating-point numbers, " ANY_ORDER : NULL;
  if (!can_run_in_turn(&parts) || !parts_expand(&parts, in_blocks ? ROWS_TOGETHER : 0) ||
      !c_promise_apart(outer))
    return false;
  const char *loops = "";
  for (size_t i = 0; i < parts.count; i++) {
    SCOPED(c_loop) inner = c_loop_of(draft, parts.statements[__builtin_ctzll(parts.sets[i])]);
    if (outer->statement_count == 1 && !parts.block && c_is_invariant(outer, inner.start) &&
        c_is_invariant(outer, inner.bound))
      return swap_heads(outer, &inner);
    loops = c_lines(outer, loops,
                    parts.sets[i] & swapped ? write_swapped(&parts, &inner)
                                            : c_block(outer, parts_head(&parts, NULL, NULL),
                                                      parts_statements(&parts, parts.sets[i])));
  }
  return parts_replace_loop(&parts, loops);
}

bool c_interchange(struct draft *draft) {
  return interchange(draft, false);
}

// If each iteration of the inner loop waits for the one before it, the processor then has other
// rows to work on meanwhile. If the loop walks one array by rows and another by columns, it then
// uses all of each cache line.
bool c_run_rows_together(struct draft *draft) {
  return interchange(draft, true);
}
