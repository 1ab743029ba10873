// Reorders a nest of Julia or Python loops, so that the innermost one visits adjacent elements.
//
// One outer counter is moved to the inside. Where other statements stand beside the inner loop,
// they get a loop of their own over that counter:
//
//   for i = 1:n, j = 1:m                   for j = 1:m
//       C[i, j] = 0                            for i = 1:n; C[i, j] = 0; end
//       for k = 1:p                  =>        for k = 1:p
//           C[i, j] += A[i, k] * B[k, j]           for i = 1:n; C[i, j] += A[i, k] * B[k, j]; end
//       end                                    end
//   end                                    end
#include "advise/jit/syntax.h"

// ---- Choosing the counter

// Numba's name for a function has the layouts of its arguments, as in "array(float64, 2d, F)".
static bool is_reversed(const struct verdict *verdict) {
  const char *name = verdict->function->name;
  return verdict->language == LANGUAGE_PYTHON && name && strstr(name, "d, F)") &&
         !strstr(name, "2d, C)") && !strstr(name, "3d, C)");
}

static bool is_strided(const struct verdict *verdict, const struct jit_access *access,
                       struct node counter) {
  for (unsigned i = 0; i < access->count; i++)
    if (i != (is_reversed(verdict) ? access->count - 1 : 0) &&
        jit_mentions(access->indices[i], counter))
      return true;
  return false;
}

// What the loop's accesses would cost with this counter innermost: a store that is strided counts
// twice. It is the most possible if no access moves with the counter.
static unsigned cost_of(const struct verdict *verdict, struct node loop, struct node counter) {
  unsigned cost = 0;
  bool moves = false;
  JIT_FOR_EACH(each, loop) {
    struct jit_access access = jit_access(each);
    cost += is_strided(verdict, &access, counter) ? 1 + access.is_written : 0;
    moves |= access.count && jit_mentions(each, counter);
  }
  return moves ? cost : UINT32_MAX;
}

struct node jit_strided_access(const struct verdict *verdict, struct node loop) {
  JIT_FOR_EACH(each, loop) {
    struct jit_access access = jit_access(each);
    if (is_strided(verdict, &access, jit_last_counter(loop).name))
      return each;
  }
  return (struct node){0};
}

static struct node loop_around(struct node loop) {
  struct node parent = node_parent(jit_with_macros(loop));
  parent = node_is(parent, "block") ? node_parent(parent) : parent;
  return node_is(parent, "for_statement") ? parent : (struct node){0};
}

struct jit_counter jit_best_inner_counter(const struct verdict *verdict, struct node loop) {
  struct jit_counter best = {0};
  unsigned least = cost_of(verdict, loop, jit_last_counter(loop).name);
  for (struct node outer = loop;
       least != UINT32_MAX && node_exists(outer) && !jit_is_special_loop(outer);
       outer = loop_around(outer))
    for (unsigned i = 0; node_exists(jit_counter(outer, i).loop); i++) {
      unsigned cost = cost_of(verdict, loop, jit_counter(outer, i).name);
      if (cost < least) {
        least = cost;
        best = jit_counter(outer, i);
      }
    }
  return best;
}

// ---- Moving it

// The statements of one new loop over the moved counter.
struct group {
  struct span span;
  unsigned passed_count; // how many counters it has been moved past
  struct node passed;    // the last of those
};

struct move {
  struct draft *draft;
  struct jit_counter counter;
  struct jit_body body;     // of the counter's loop
  splice_list substitutes;  // see find_sum_for_element()
  struct node dropped, sum; // likewise
  VECTOR(struct group) groups;
  bool is_impossible;
};

// The bounds of the moved counter change as it passes a loop whose own bounds depend on it.
struct bounds {
  const char *first, *last; // NULL until then
  unsigned passed_count;
  struct node passed; // as in struct group
};

static const char *text_of(struct move *move, struct node node) {
  return node_exists(node) ? draft_quote(move->draft, node_span(node), NULL) : "0";
}

// `node` plus a number, in a form that can be a bound of a range.
static const char *plus(struct move *move, struct node node, long number) {
  long own = 0;
  node = jit_without_parentheses(node);
  if (!node_exists(node) || jit_number(node, &own))
    return DRAFT_TEXT(move->draft, "%ld", own + number);
  struct node base = jit_operation(node).left;
  if (node_exists(base) && jit_offset(node, base, &own))
    return plus(move, base, own + number);
  return number ? DRAFT_TEXT(move->draft, "%s %c %ld", text_of(move, node), number < 0 ? '-' : '+',
                             labs(number))
                : text_of(move, node);
}

static const char *binding(struct move *move, struct jit_counter counter, struct bounds bounds) {
  const char *name = text_of(move, counter.name);
  const char *sign =
      jit_is_julia(counter.loop) ? text_of(move, node_child(counter.binding, 1)) : "in";
  return !bounds.first
             ? DRAFT_TEXT(move->draft, "%s %s %s", name, sign, text_of(move, counter.range))
         : jit_is_julia(counter.loop)
             ? DRAFT_TEXT(move->draft, "%s %s %s:%s", name, sign, bounds.first, bounds.last)
             : DRAFT_TEXT(move->draft, "%s in range(%s, %s)", name, bounds.first, bounds.last);
}

// The binding of a counter that the moved one passes. `for i = 1:n, j = 1:i` becomes
// `for j = 1:n, i = j:n`.
static const char *pass(struct move *move, struct jit_counter inner, struct bounds *moved) {
  struct node name = move->counter.name;
  moved->passed = inner.name;
  moved->passed_count++;
  move->is_impossible |= !node_is(inner.name, "identifier");
  VECTOR_FOR_EACH(assigned, &move->body.assigned)
    move->is_impossible |=
        jit_mentions(inner.range, *assigned) && !node_exists(jit_counter_named(*assigned).loop);
  if (!jit_mentions(inner.range, name))
    return binding(move, inner, (struct bounds){0});
  struct jit_bounds own = jit_bounds(move->counter), its = jit_bounds(inner);
  long offset = 0, past_end = !jit_is_julia(name);
  bool ends_there = jit_offset(its.last, name, &offset) && !jit_mentions(its.first, name);
  if (moved->first || !node_exists(own.last) || node_exists(own.step) || node_exists(its.step) ||
      !(ends_there || (jit_offset(its.first, name, &offset) && !jit_mentions(its.last, name)))) {
    move->is_impossible = true;
    return "";
  }
  const char *first = plus(move, own.first, 0), *last = plus(move, own.last, 0);
  if (ends_there) {
    const char *from = plus(move, inner.name, past_end - offset);
    bool needs_max = offset > past_end || strcmp(first, plus(move, its.first, 0)) != 0;
    moved->first = needs_max ? DRAFT_TEXT(move->draft, "max(%s, %s)", first, from) : from;
    moved->last = last;
    return binding(
        move, inner,
        (struct bounds){plus(move, its.first, 0), .last = plus(move, own.last, offset - past_end)});
  }
  const char *to = plus(move, inner.name, past_end - offset);
  bool needs_min = offset < 0 || strcmp(last, plus(move, its.last, 0)) != 0;
  moved->first = first;
  moved->last = needs_min ? DRAFT_TEXT(move->draft, "min(%s, %s)", last, to) : to;
  return binding(move, inner,
                 (struct bounds){plus(move, own.first, offset), .last = plus(move, its.last, 0)});
}

static const char *make_loop(struct move *move, const char *macros, const char *bindings,
                             const char *body) {
  return DRAFT_TEXT(move->draft,
                    jit_is_julia(move->counter.loop) ? "%sfor %s\n%s\nend" : "%sfor %s:\n%s",
                    macros, bindings, draft_indent(move->draft, body));
}

static const char *join(struct move *move, const char *first, const char *joint,
                        const char *second) {
  return first ? DRAFT_TEXT(move->draft, "%s%s%s", first, joint, second) : second;
}

// The loop that a statement is, if the counter is to be moved into it.
static struct node loop_to_enter(struct move *move, struct node statement) {
  struct node loop = node_find(statement, "for_statement");
  if (!node_is_same(jit_with_macros(loop), statement) || !node_exists(loop) ||
      jit_is_special_loop(loop))
    return (struct node){0};
  const struct verdict *verdict = move->draft->verdict;
  return node_holds(loop, move->draft->loop) ||
                 (!jit_mentions(jit_last_counter(loop).range, move->counter.name) &&
                  cost_of(verdict, loop, move->counter.name) <
                      cost_of(verdict, loop, jit_last_counter(loop).name))
             ? loop
             : (struct node){0};
}

static const char *move_into(struct move *move, struct node loop, struct bounds bounds) {
  const char *bindings = NULL, *body = NULL;
  bool is_past = !node_is_same(loop, move->counter.loop);
  for (unsigned i = 0; node_exists(jit_counter(loop, i).loop); i++) {
    struct jit_counter counter = jit_counter(loop, i);
    if (node_is_same(counter.name, move->counter.name))
      is_past = true;
    else
      bindings =
          join(move, bindings, ", ",
               is_past ? pass(move, counter, &bounds) : binding(move, counter, (struct bounds){0}));
  }
  bool is_ours = node_is_same(loop, move->draft->loop);
  for (struct node first = jit_first_statement(loop), last; node_exists(first);
       first = node_next(last)) {
    struct node inner = loop_to_enter(move, last = first);
    if (node_is_same(first, move->dropped))
      continue;
    while (!node_exists(inner) && node_exists(node_next(last)) &&
           !node_is_same(node_next(last), move->dropped) &&
           !node_exists(loop_to_enter(move, node_next(last))))
      last = node_next(last);
    if (!node_exists(inner))
      VECTOR_PUSH(&move->groups, (struct group){{node_span(first).start, node_span(last).end},
                                                bounds.passed_count,
                                                bounds.passed});
    const char *macros = !is_ours                       ? ""
                         : jit_has_macro(loop, "@simd") ? "@simd " THE_LOOP
                                                        : THE_LOOP;
    body =
        join(move, body, "\n",
             node_exists(inner)
                 ? move_into(move, inner, bounds)
                 : make_loop(move, macros, binding(move, move->counter, bounds),
                             jit_quote_statements(move->draft, first, last, &move->substitutes)));
  }
  const char *macros =
      DRAFT_TEXT(move->draft, "%s%s%s", jit_has_macro(loop, "@inbounds") ? "@inbounds " : "",
                 jit_has_macro(loop, "@fastmath") ? "@fastmath " : "",
                 jit_has_macro(loop, "@views") ? "@views " : "");
  body = body ? body : "";
  if (bindings)
    return make_loop(move, macros, bindings, body);
  return !macros[0] ? body
         : node_exists(node_next(jit_first_statement(loop)))
             ? DRAFT_TEXT(move->draft, "%sbegin\n%s\nend", macros, draft_indent(move->draft, body))
             : join(move, macros, "", body);
}

// `s = 0; for k ...; s += ...; end; C[i, j] = s` sums in a variable that each value of the moved
// counter would need its own of. The element takes its place.
static void find_sum_for_element(struct move *move) {
  struct node store = node_next(jit_with_macros(move->draft->loop));
  struct jit_pair copy = jit_assignment(store);
  struct jit_access element = jit_access(copy.left);
  struct node outer = loop_around(move->draft->loop);
  // An array of integers would cut off the fraction of each term. Julia at least throws.
  struct jit_array array = jit_array_of(move->draft->verdict, element.array);
  if ((array.is_known || !jit_is_julia(store)) && !array.holds_floats)
    return;
  if (!node_text_is(copy.sign, "=") || !element.count || !jit_is_variable(copy.right) ||
      node_exists(node_next(store)) || !node_holds(move->counter.loop, outer) ||
      !jit_mentions(move->draft->loop, copy.right) ||
      jit_role_of(&move->body, copy.right) != JIT_PRIVATE ||
      jit_is_used_outside(move->counter.loop, copy.right))
    return;
  NODE_FOR_EACH(each, move->counter.loop) {
    bool is_sum = node_equals(each, copy.right) && jit_is_variable(each);
    if ((is_sum && !node_holds(outer, each)) ||
        (jit_is_assigned(each) && node_holds(outer, each) && jit_mentions(copy.left, each) &&
         !node_is_same(jit_counter_named(each).loop, outer)) ||
        (node_equals(jit_access(each).array, element.array) && jit_access(each).count &&
         !node_holds(store, each)))
      return;
  }
  NODE_FOR_EACH(each, outer)
    if (node_equals(each, copy.right) && jit_is_variable(each))
      VECTOR_PUSH(&move->substitutes,
                  (struct splice){each.source, node_span(each), text_of(move, copy.left)});
  move->dropped = store;
  move->sum = copy.right;
}

static const struct group *group_of(const struct move *move, struct node node) {
  VECTOR_FOR_EACH(group, &move->groups)
    if (node_span(node).start >= group->span.start && node_span(node).start < group->span.end)
      return group;
  return NULL;
}

// Whether a variable would be set in one of the new loops, and used in another.
static bool splits_variable(const struct move *move, struct node variable) {
  const struct group *found = NULL;
  JIT_FOR_EACH(each, move->counter.loop) {
    const struct group *group =
        node_equals(each, variable) && !node_exists(jit_counter_named(each).loop)
            ? group_of(move, each)
            : NULL;
    if (group && found && group != found)
      return true;
    found = group ? group : found;
  }
  return false;
}

// Within one new loop, the counter has changed places with those that it has passed. Between two,
// all iterations of the first now come before any of the second.
static bool keeps_dependences(const struct move *move) {
  VECTOR_FOR_EACH(a, &move->body.accesses)
    VECTOR_FOR_EACH(b, &move->body.accesses) {
      const struct group *group = group_of(move, a->whole);
      bool are_together = group && group == group_of(move, b->whole);
      struct node inner =
          are_together && group->passed_count == 1 ? group->passed : (struct node){0};
      if (!(are_together && !group->passed_count) &&
          !jit_keep_order(&move->body, a, b, move->counter.name, inner))
        return false;
    }
  return true;
}

// A variable that is read after the nest has the value of the last iteration that set it. That is
// another one in the new order, unless every iteration of a rectangular nest sets it.
static bool keeps_last_value(const struct move *move, struct node variable) {
  const struct jit_body *body = &move->body;
  JIT_FOR_EACH(each, body->loop) {
    if (!node_equals(each, variable) || !jit_is_assigned(each) ||
        node_exists(jit_counter_named(each).loop))
      continue;
    for (struct node part = each; node_holds(body->loop, part); part = node_parent(part))
      if (node_is(part, "if_statement ternary_expression") ||
          node_text_is(jit_operation(part).sign, "&& ||") ||
          jit_mentions(jit_last_counter(part).range, move->counter.name))
        return jit_role_of(body, variable) == JIT_PRIVATE &&
               jit_is_used_outside(body->loop, variable);
  }
  return false;
}

static bool is_allowed(const struct move *move) {
  const struct jit_body *body = &move->body;
  struct node name = move->counter.name;
  enum jit_role role = jit_highest_role(body);
  if (move->is_impossible || body->has_jump || body->has_effects || role == JIT_CARRIED)
    return false;
  VECTOR_FOR_EACH(variable, &body->assigned) {
    if (!node_equals(*variable, move->sum) && jit_role_of(body, *variable) == JIT_PRIVATE &&
        splits_variable(move, *variable))
      return false;
    if (keeps_last_value(move, *variable))
      return false;
    // Python's counters outlive their loops.
    if (!jit_is_julia(name) && node_exists(jit_counter_named(*variable).loop) &&
        jit_is_used_outside(body->loop, *variable))
      return false;
    if (jit_mentions(move->counter.range, *variable) &&
        !node_exists(jit_counter_named(*variable).loop))
      return false;
  }
  VECTOR_FOR_EACH(access, &body->accesses) // a bound must not be read from what the nest changes
    if (jit_body_writes(body, access->array) &&
        node_holds(jit_last_counter(node_around(access->whole, "for_statement")).range,
                   access->whole))
      return false;
  return keeps_dependences(move);
}

bool jit_interchange(struct draft *draft) {
  struct jit_counter counter = jit_best_inner_counter(draft->verdict, draft->loop);
  SCOPED(jit_body) own = jit_body_of(draft->verdict, draft->loop);
  if (!node_is(counter.name, "identifier") || own.has_inner_loop || draft->is_rewritten)
    return false;
  struct move move = {draft, counter, .body = jit_body_of(draft->verdict, counter.loop)};
  find_sum_for_element(&move);
  const char *text = move_into(&move, counter.loop, (struct bounds){0});
  bool allowed = is_allowed(&move);
  if (allowed) {
    draft_replace(draft, node_span(jit_with_macros(counter.loop)), text);
    draft->subject = text_of(&move, counter.name);
    draft->changes_floats |=
        move.substitutes.count || jit_highest_role(&move.body) == JIT_REDUCTION;
    draft->promise = move.substitutes.count ? "the sum may be kept in the array's own type"
                     : draft->changes_floats
                         ? "a sum may be rounded differently, as its order changes"
                         : NULL;
  }
  jit_body_free(&move.body);
  VECTOR_FREE(&move.substitutes);
  VECTOR_FREE(&move.groups);
  return allowed;
}
