// Turns the branches of a loop into selects. LLVM may not do that by itself, since it would then
// read and write elements that the source leaves alone:
//
//   if (b[i] > 0)          const int taken = b[i] > 0;
//     a[i] += c[i];        const float next = a[i] + c[i], kept = a[i];
//                          a[i] = taken ? next : kept;
#include "advise/c/dependence.h"
#include "advise/c/rewrites.h"

#define SAY(...) DRAFT_TEXT(loop->draft, __VA_ARGS__)

struct selecting {
  const struct c_loop *loop;
  const char *lines;
  bool has_branch;
};

// ---- Whether a branch is harmless where its test fails

static bool may_trap(const struct c_loop *loop, struct node node) {
  if (!c_has_operator(node, "/ % /= %= << >> <<= >>=") ||
      node_is(c_bare(node_field(node, "right")), "number_literal"))
    return false;
  const char *type = c_known_type(loop->draft, node_field(node, "right"));
  return !type || (strcmp(type, "float") != 0 && strcmp(type, "double") != 0);
}

// Whether the test looks at a pointer or an index of this access, as `i < n` and `p != NULL` do.
static bool is_guarded_by(const struct c_loop *loop, const struct access *access,
                          struct node test) {
  C_FOR_EACH_ACCESS(tested, loop) {
    if (!node_holds(test, tested->node) || tested->is_path ||
        node_holds(test, node_around(node_parent(tested->node), "subscript_expression")))
      continue;
    NODE_FOR_EACH(part, access->node)
      if (!node_is_same(part, access->node) && node_equals(part, tested->node))
        return true;
  }
  return false;
}

// Whether an expression computes with the counter, other than in an index. It may do so through
// variables that the loop declares, as `inside` does after `int inside = i > 0;`.
static bool computes_with_counter(const struct c_loop *loop, struct node expression) {
  C_FOR_EACH_ACCESS(use, loop) {
    if (!node_holds(expression, use->node) || !c_is_variable(use) || use->is_path ||
        node_holds(expression, node_around(use->node, "subscript_expression")))
      continue;
    struct node value = c_constant_value(loop, use->node);
    if (node_equals(use->node, loop->counter) ||
        (node_exists(value) && node_span(value).end <= node_span(use->node).start &&
         computes_with_counter(loop, value)))
      return true;
  }
  return false;
}

// Whether an index is `n` or `n++`, for a variable that the loop only ever raises by 1.
static bool is_next_place(const struct c_loop *loop, struct node index) {
  struct node name = node_is(index, "update_expression") ? c_target(index) : index;
  C_FOR_EACH_ACCESS(access, loop)
    if (access->writes && node_equals(access->node, name) &&
        !c_has_operator(node_parent(access->node), "++"))
      return false;
  if (!c_is_local(name) || node_span(name).start != node_span(index).start)
    return false;
  loop->draft->promise = DRAFT_TEXT(loop->draft, "so does the element at `%s` after its last step",
                                    c_quote(loop, name, NULL));
  return true;
}

static bool is_harmless(const struct c_loop *loop, struct node branch) {
  struct node test = c_condition(branch);
  NODE_FOR_EACH(node, branch)
    if (node_holds(test, node) ? node_exists(c_target(node)) : may_trap(loop, node))
      return false;
  C_FOR_EACH_ACCESS(access, loop) {
    if (!node_holds(branch, access->node) || node_holds(test, access->node) ||
        c_is_variable(access))
      continue;
    for (unsigned i = 0; i < access->index_count; i++)
      if (sum_of((struct nest){{loop}}, access->indices[i]).is_unknown &&
          !is_next_place(loop, access->indices[i]))
        return false;
    for (unsigned i = 0; i < access->index_count; i++)
      if (!c_is_invariant(loop, access->indices[i]) && computes_with_counter(loop, test))
        return false;
    // In `if (used[i]) sum += nodes[i]->weight;`, the pointers of unused elements may be null.
    if (c_has_operator(access->node, "->") &&
        !c_is_invariant(loop, node_field(access->node, "argument")))
      return false;
    if (!c_is_invariant(loop, access->root) || is_guarded_by(loop, access, test))
      return false;
  }
  return true;
}

// ---- Writing it

static bool add_assignment(struct selecting *selecting, struct node change, const char *taken) {
  const struct c_loop *loop = selecting->loop;
  struct node target = c_target(change), right = node_field(change, "right");
  if (!node_exists(target) ||
      node_exists(node_find(right, "assignment_expression update_expression")))
    return false;
  struct node step = node_find(target, "update_expression"); // as in `out[n++] = x`
  SCOPED_LIST(splice_list) without_step = {0};
  if (node_exists(step))
    c_substitute(&without_step, step, c_quote(loop, c_target(step), NULL));
  const char *place = c_quote(loop, target, &without_step),
             *sign = c_quote(loop, node_field(change, "operator"), NULL);
  const char *value = strcmp(sign, "=") == 0
                          ? c_quote(loop, right, NULL)
                          : SAY("%s %.*s %s", place, (int)strlen(sign) - 1, sign,
                                node_exists(right) ? c_operand(loop, right) : "1");
  // A variable that only this branch uses has no old value to keep.
  bool is_own = c_is_local(target) && !c_is_read_after(loop->draft, target, loop->whole);
  struct node arm = node_parent(node_parent(change));
  VECTOR_FOR_EACH(access, &loop->accesses)
    if (node_equals(access->node, target))
      is_own &= node_is(arm, "compound_statement") && node_holds(arm, access->node) &&
                c_is_private(loop, access, false);
  const char *next = draft_new_name(loop->draft, "next"),
             *kept = draft_new_name(loop->draft, "kept"), *type = c_type(loop->draft, target);
  selecting->lines =
      c_lines(loop, selecting->lines,
              is_own ? SAY("%s = %s;", place, value)
                     : SAY("%s %s = %s;\n%s %s = %s;\n%s = %s ? %s : %s;", type, next, value, type,
                           kept, place, place, taken, next, kept));
  return !node_exists(step) ||
         (node_is_same(step, c_index(target)) && add_assignment(selecting, step, taken));
}

// Whether the loop has another variable with a name that a branch declares. The branch's braces go,
// so its declaration would hide that variable.
static bool hides_variable(const struct c_loop *loop, struct node declaration) {
  C_FOR_EACH_ACCESS(declared, loop)
    if (declared->writes && node_holds(declaration, declared->node))
      C_FOR_EACH_ACCESS(other, loop)
        if (node_equals(other->node, declared->node) &&
            !node_holds(node_parent(declaration), other->node))
          return true;
  return false;
}

// `taken` is NULL outside all branches.
static bool add_statement(struct selecting *selecting, struct node statement, const char *taken) {
  const struct c_loop *loop = selecting->loop;
  if (node_is(statement, "if_statement")) {
    selecting->has_branch = true;
    const char *name = draft_new_name(loop->draft, "taken"),
               *outer = taken ? SAY("%s && ", taken) : "";
    struct node test = c_condition(statement), other = c_alternative(statement);
    selecting->lines = c_lines(loop, selecting->lines,
                               c_has_operator(test, "< <= > >= == != && || !")
                                   ? SAY("const int %s = %s;", name, c_quote(loop, test, NULL))
                                   : SAY("const int %s = %s != 0;", name, c_operand(loop, test)));
    return is_harmless(loop, statement) &&
           add_statement(selecting, node_field(statement, "consequence"),
                         SAY("%s%s", outer, name)) &&
           (!node_exists(other) || add_statement(selecting, other, SAY("%s!%s", outer, name)));
  }
  if (!taken || node_is(statement, "declaration")) {
    selecting->lines = c_lines(loop, selecting->lines, c_quote_statement(loop, statement, NULL));
    return !taken ||
           (!node_exists(node_find(statement, "assignment_expression update_expression")) &&
            !hides_variable(loop, statement));
  }
  if (!node_is(statement, "compound_statement"))
    return add_assignment(selecting, c_only_expression(statement), taken);
  NODE_FOR_EACH_CHILD(child, statement)
    if (!add_statement(selecting, child, taken))
      return false;
  return true;
}

bool c_make_selects(struct draft *draft) {
  SCOPED(c_loop) own = c_loop_of(draft, draft->loop);
  const struct c_loop *loop = &own;
  bool has_memory_in_branch = false; // else LLVM needs no help
  C_FOR_EACH_ACCESS(access, loop)
    has_memory_in_branch |=
        !c_is_variable(access) &&
        node_is(access->scope, "compound_statement expression_statement if_statement") &&
        !node_is_same(access->scope, loop->body);
  if (loop->is_opaque || loop->leaves || loop->continues || node_is(loop->whole, "do_statement") ||
      !has_memory_in_branch)
    return false;
  struct selecting selecting = {loop, .lines = ""};
  C_FOR_EACH_STATEMENT(statement, loop->body)
    if (!add_statement(&selecting, statement, NULL))
      return false;
  c_promise_calls(loop);
  draft_replace(draft, node_span(loop->whole),
                c_block(loop, SAY(THE_LOOP "%s", c_head(loop)), selecting.lines));
  return selecting.has_branch;
}
