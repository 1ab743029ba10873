// Removes bounds checks in safe Rust. The elements that a loop visits are cut out before it, which
// is checked once, and the loop walks those cuts with iterators:
//
//   for x in 0..w {                       let count = (0..w).len();
//       o[y * w + x] = a[x + 1];          if count > 0 {
//   }                                         let a_cut = &a[1..][..count];
//                                             let o_cut = &mut o[y * w..][..count];
//                                             for (o_x, a_x) in o_cut.iter_mut().zip(a_cut.iter())
//
// An index such as `3 * x + 1` becomes `chunks_exact(3)`. A slice that is written, and also used at
// another index, cannot be borrowed twice. It is viewed as a slice of `Cell`s, which can.
#include "advise/rust/rewrites.h"

enum { MOST_STRIDE = 64 };

struct access {
  struct node node, base;
  struct rust_linear index;
  bool is_sure; // it is made in every iteration
};

// Elements of one slice, of which each iteration takes the next `width`.
struct cut {
  const struct access *example;
  int64_t width, start; // `start` is in the terms of rust_linear's `offset`
  bool is_partly_used;  // the loop leaves out the first or the last of each `width` elements
  enum { SHARED, EXCLUSIVE, CELLS, IMPOSSIBLE } borrow;
  const char *name, *item, *cells; // the variables for the cut, its items and all of the slice
};

struct plan {
  struct draft *draft;
  struct rust_range range;
  struct node body;
  VECTOR(struct access) accesses;
  VECTOR(struct cut) cuts;
  splice_list substitutes;
  splice_list gone; // the parts of the body whose variables are used no more
};

static void plan_free(struct plan *plan) {
  VECTOR_FREE(&plan->accesses);
  VECTOR_FREE(&plan->cuts);
  VECTOR_FREE(&plan->substitutes);
  VECTOR_FREE(&plan->gone);
}

// ---- Choosing the cuts

static void find_accesses(struct plan *plan) {
  struct node loop = plan->range.loop;
  NODE_FOR_EACH(node, plan->body) {
    if (!node_is(node, "index_expression") || !rust_is_fixed_place(loop, node_child(node, 0)))
      continue;
    struct rust_linear index = rust_linear_of(loop, node_child(node, 1));
    if (index.is_linear && index.stride && index.stride >= -MOST_STRIDE &&
        index.stride <= MOST_STRIDE && !(index.has_other_counter && plan->range.is_reversed))
      VECTOR_PUSH(&plan->accesses, (struct access){node, node_child(node, 0), index,
                                                   rust_always_runs(node, plan->body)});
  }
}

// How far `access` is behind `start`, an offset of `other`. It is a hash if they are unrelated.
static int64_t distance(const struct access *access, const struct access *other, int64_t start) {
  return node_equals(access->base, other->base) && access->index.stride == other->index.stride
             ? (int64_t)((uint64_t)access->index.offset - (uint64_t)start)
             : INT64_MAX;
}

static struct cut *cut_of(const struct plan *plan, struct node node) {
  VECTOR_FOR_EACH(access, &plan->accesses)
    VECTOR_FOR_EACH(cut, &plan->cuts)
      if (node_is_same(access->node, node) && cut->borrow != IMPOSSIBLE &&
          (uint64_t)distance(access, cut->example, cut->start) < (uint64_t)cut->width)
        return cut;
  return NULL;
}

static bool has_sure_access(const struct plan *plan, const struct cut *cut, int64_t place) {
  VECTOR_FOR_EACH(access, &plan->accesses)
    if (access->is_sure && distance(access, cut->example, cut->start) == place)
      return true;
  return false;
}

// A cut must not reach past the elements that the loop uses, or it could panic where the loop did
// not. The one exception is for groups that start at a multiple of their width, such as pixels.
static void add_cut(struct plan *plan, const struct access *access) {
  struct rust_linear index = access->index;
  struct cut cut = {access, .width = llabs(index.stride)};
  for (int64_t place = 0; place < cut.width; place++) {
    cut.start = (int64_t)((uint64_t)index.offset - (uint64_t)place);
    if (has_sure_access(plan, &cut, 0) && has_sure_access(plan, &cut, cut.width - 1)) {
      VECTOR_PUSH(&plan->cuts, cut);
      return;
    }
  }
  if (index.offset != index.constant || index.offset < 0)
    return;
  cut.start = index.offset - index.offset % cut.width;
  cut.is_partly_used = true;
  VECTOR_PUSH(&plan->cuts, cut);
}

// The part of `place` that is an element of `base`, or none.
static struct node element_of(struct node place, struct node base) {
  while (node_exists(place) &&
         !(node_is(place, "index_expression") && node_equals(node_child(place, 0), base)))
    place = node_child(place, 0);
  return place;
}

static bool is_in_cut_index(const struct plan *plan, struct node node) {
  VECTOR_FOR_EACH(access, &plan->accesses)
    if (node_holds(node_child(access->node, 1), node) && cut_of(plan, access->node))
      return true;
  return false;
}

static void choose_borrow(const struct plan *plan, struct cut *cut) {
  struct node base = cut->example->base;
  bool is_only_use = true, fits_cells = true;
  if (!rust_changes(plan->body, base, true))
    return;
  RUST_FOR_EACH_MENTION(place, plan->body, base) {
    struct node element = element_of(place, base), parent = node_parent(place);
    if (is_in_cut_index(plan, place))
      continue;
    is_only_use &= cut_of(plan, element) == cut;
    // A Cell is only read whole, or assigned to.
    fits_cells &= node_is_same(element, place) &&
                  !node_is(node_child(element, 1), "range_expression") &&
                  !node_is(parent, "reference_expression") &&
                  (!rust_is_written(place) ||
                   node_is(parent, "assignment_expression compound_assignment_expr"));
  }
  cut->borrow = is_only_use ? EXCLUSIVE : fits_cells ? CELLS : IMPOSSIBLE;
}

// `a` and `A` give one name, and so does one slice that has several cuts.
static void name_cut(struct plan *plan, struct cut *cut) {
  struct draft *draft = plan->draft;
  struct node base = cut->example->base, counter = plan->range.counter;
  const char *item = node_exists(counter) ? rust_quote(draft, counter, NULL) : "item";
  const char *stem = rust_name_after(draft, base, "cells"), *number = "";
  unsigned alike = 0;
  for (const struct cut *earlier = plan->cuts.items; earlier < cut; earlier++) {
    if (node_equals(earlier->example->base, base))
      cut->cells = earlier->cells;
    if (strcmp(rust_name_after(draft, earlier->example->base, "cells"), stem) == 0)
      number = TEXT("_%u", ++alike + 1);
  }
  cut->name = rust_name_after(draft, base, TEXT("cut%s", number));
  cut->item = rust_name_after(draft, base, TEXT("%s%s", item, number));
  cut->cells = cut->cells ? cut->cells : rust_name_after(draft, base, TEXT("cells%s", number));
}

// ---- The body

// What stands for an element of a slice that is cut; for a Cell, without `.get()`. Or NULL.
static const char *new_element(struct plan *plan, struct node node, bool *is_cell) {
  struct draft *draft = plan->draft;
  const struct cut *cut = cut_of(plan, node);
  if (!node_is(node, "index_expression"))
    return NULL;
  if (cut) {
    *is_cell = cut->borrow == CELLS;
    uint64_t offset = (uint64_t)rust_linear_of(plan->range.loop, node_child(node, 1)).offset;
    return cut->width > 1 ? TEXT("%s[%d]", cut->item, (int)(offset - (uint64_t)cut->start))
           : *is_cell     ? cut->item
                          : rust_dereference(draft, node, cut->item);
  }
  VECTOR_FOR_EACH(other, &plan->cuts)
    if (other->borrow == CELLS && node_equals(other->example->base, node_child(node, 0))) {
      *is_cell = true;
      return TEXT("%s[%s]", other->cells,
                  rust_quote(draft, node_child(node, 1), &plan->substitutes));
    }
  return NULL;
}

static void rewrite_accesses(struct plan *plan, struct node node) {
  struct draft *draft = plan->draft;
  NODE_FOR_EACH_CHILD(child, node)
    rewrite_accesses(plan, child);
  bool is_cell = false;
  bool assigns = node_is(node, "assignment_expression compound_assignment_expr");
  const char *element = new_element(plan, assigns ? node_field(node, "left") : node, &is_cell);
  if (element && !assigns) {
    rust_substitute(&plan->substitutes, node, is_cell ? TEXT("%s.get()", element) : element);
    if (cut_of(plan, node))
      rust_substitute(&plan->gone, node, "");
  } else if (element && is_cell) {
    struct node right = node_field(node, "right");
    const char *sign = node_text(&draft->verdict->arena, node_field(node, "operator"));
    const char *value = sign[0] ? TEXT("%s.get() %.*s %s", element, (int)strlen(sign) - 1, sign,
                                       rust_operand(draft, right, &plan->substitutes))
                                : rust_quote(draft, right, &plan->substitutes);
    rust_substitute(&plan->substitutes, node, TEXT("%s.set(%s)", element, value));
  }
}

// Takes out each `let at = y * w + x;` that only the old indices used, the last first.
static void drop_unused_indices(struct plan *plan, struct node let) {
  struct node next = node_next(let);
  if (!node_exists(next))
    return;
  drop_unused_indices(plan, next);
  if (node_is(let, "let_declaration") && node_is(node_child(let, 0), "identifier") &&
      rust_linear_of(plan->range.loop, node_field(let, "value")).is_linear &&
      !rust_still_uses(plan->body, node_child(let, 0), &plan->gone)) {
    struct splice removal = {let.source, {node_span(let).start, node_span(next).start}, ""};
    VECTOR_PUSH(&plan->gone, removal);
    VECTOR_PUSH(&plan->substitutes, removal);
  }
}

// ---- The header

static const char *declare_cut(struct plan *plan, const struct cut *cut, const char *count) {
  struct draft *draft = plan->draft;
  const struct access *example = cut->example;
  int64_t number;
  const char *counter = rust_integer(plan->range.start, &number)
                            ? TEXT("%lld", (long long)number)
                            : rust_operand(draft, plan->range.start, NULL);
  bool goes_down = example->index.stride < 0;
  int64_t shift = -distance(example, example, cut->start) + (goes_down ? cut->width : 0);
  const char *first =
      rust_plus(draft,
                example->index.offset == example->index.constant && example->index.offset >= 0
                    ? TEXT("%lld", (long long)example->index.offset)
                    : rust_index_outside(draft, node_child(example->node, 1), counter),
                shift);
  const char *length = cut->width > 1 ? TEXT("%d * %s", (int)cut->width, count) : count;
  first = goes_down ? TEXT("%s - %s", first, length) : first;
  return TEXT("let %s = &%s%s%s[..%s];", cut->name, cut->borrow == EXCLUSIVE ? "mut " : "",
              cut->borrow == CELLS ? cut->cells : rust_index_outside(draft, example->base, ""),
              strcmp(first, "0") == 0 ? "" : TEXT("[%s..]", first), length);
}

static const char *walk_cut(const struct plan *plan, const struct cut *cut) {
  struct draft *draft = plan->draft;
  const char *mark = cut->borrow == EXCLUSIVE ? "_mut" : "";
  return TEXT("%s.%s%s", cut->name,
              cut->width > 1 ? TEXT("chunks_exact%s(%d)", mark, (int)cut->width)
                             : TEXT("iter%s()", mark),
              (cut->example->index.stride < 0) != plan->range.is_reversed ? ".rev()" : "");
}

static bool write_loop(struct plan *plan) {
  struct draft *draft = plan->draft;
  const char *count = draft_new_name(draft, "count"), *lets = "", *pattern = NULL, *items = NULL;
  const char *numbers = rust_operand(draft, node_field(plan->range.loop, "value"), NULL);
  const char *counting = TEXT("let %s = %s.len();", count, numbers);
  if (rust_still_uses(plan->body, plan->range.counter, &plan->gone)) {
    pattern = rust_quote(draft, plan->range.counter, NULL);
    items = numbers;
    // The range may ask for the length of a slice that is borrowed by then.
    VECTOR_FOR_EACH(cut, &plan->cuts)
      if (cut->borrow != SHARED && items == numbers &&
          node_exists(rust_next_mention(plan->range.range, cut->example->base, (struct node){0}))) {
        items = draft_new_name(draft, "indices");
        counting = TEXT("let %s = %s;\nlet %s = %s.len();", items, numbers, count, items);
      }
  }
  VECTOR_FOR_EACH(cut, &plan->cuts) {
    if (cut->borrow == IMPOSSIBLE)
      continue;
    const char *cells =
        TEXT("let %s = core::cell::Cell::from_mut(&mut %s[..]).as_slice_of_cells();", cut->cells,
             rust_index_outside(draft, cut->example->base, ""));
    lets = rust_lines(draft, lets, cut->borrow == CELLS && !strstr(lets, cells) ? cells : "");
    lets = rust_lines(draft, lets, declare_cut(plan, cut, count));
    pattern = pattern ? TEXT("(%s, %s)", pattern, cut->item) : cut->item;
    items = items ? TEXT("%s.zip(%s)", items, walk_cut(plan, cut)) : walk_cut(plan, cut);
    if (cut->is_partly_used)
      rust_promise(draft, TEXT("the length of `%s` is a multiple of %d",
                               rust_quote(draft, cut->example->base, NULL), (int)cut->width));
  }
  if (!lets[0])
    return false;
  const char *loop = TEXT(THE_LOOP "for %s in %s %s", pattern, items,
                          rust_quote(draft, plan->body, &plan->substitutes));
  return rust_replace_loop(
      draft, plan->range.loop,
      rust_lines(draft, counting,
                 rust_block(draft, TEXT("if %s > 0", count), rust_lines(draft, lets, loop))));
}

bool rust_cut_slices(struct draft *draft) {
  SCOPED(plan) plan = {draft, rust_range_of(draft->loop), .body = rust_body(draft->loop)};
  if (!draft->verdict->checks.counts[CHECK_BOUNDS] || !node_exists(plan.range.range) ||
      plan.range.is_inclusive || !rust_is_plain_for(draft->loop) ||
      !rust_is_invariant((struct node){0}, plan.range.range))
    return false;
  find_accesses(&plan);
  VECTOR_FOR_EACH(access, &plan.accesses)
    if (access->is_sure && !cut_of(&plan, access->node))
      add_cut(&plan, access);
  VECTOR_FOR_EACH(cut, &plan.cuts) {
    choose_borrow(&plan, cut);
    name_cut(&plan, cut);
  }
  rewrite_accesses(&plan, plan.body);
  drop_unused_indices(&plan, node_child(plan.body, 0));
  return write_loop(&plan);
}
