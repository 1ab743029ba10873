// Moves what a loop loads again and again into local variables before it, and a sum that it keeps
// in memory into one that is stored after it:
//
//   for (i = 0; i < im->n; i++)      int im_n = im->n;
//     im->px[i] += k;                char *im_px = im->px;
//                                    for (i = 0; i < im_n; i++)
//                                      im_px[i] += k;
#include "advise/c/dependence.h"
#include "advise/c/rewrites.h"
#include "base/text.h"
#include "model/function_syntax.h"

#include <ctype.h>

#define SAY(...) DRAFT_TEXT(loop->draft, __VA_ARGS__)

struct hoisting {
  const struct c_loop *loop;
  bool assumes_containers, has_guessed, needs_guard;
  VECTOR(const struct access *) hoisted;
  splice_list substitutes;
  const char *loads, *stores;
};

static void hoisting_free(struct hoisting *hoisting) {
  VECTOR_FREE(&hoisting->hoisted);
  VECTOR_FREE(&hoisting->substitutes);
}

// ---- What may be moved

// False for an object whose member is used, or whose length is asked for.
static bool is_used_as_value(const struct access *access) {
  struct node user = node_parent(access->node);
  return !access->is_path || node_is(user, "subscript_expression pointer_expression") ||
         c_has_operator(user, "->");
}

// Whether it is at one address throughout, and all that may change it is written just like it.
static bool stays_put(const struct c_loop *loop, const struct access *access, bool *is_written) {
  *is_written = false;
  VECTOR_FOR_EACH(part, &loop->accesses)
    if (part != access && node_holds(access->node, part->node) && !c_is_invariant(loop, part->node))
      return false;
  VECTOR_FOR_EACH(other, &loop->accesses)
    *is_written |= other->writes && node_equals(other->node, access->node);
  VECTOR_FOR_EACH(other, &loop->accesses) {
    int64_t distances[2];
    if (*is_written && node_equals(other->node, access->node) && !is_used_as_value(other))
      return false;
    if ((other->writes || *is_written) && !node_equals(other->node, access->node) &&
        c_may_meet((struct nest){{loop}}, access, other, distances))
      return false;
  }
  // An iteration that leaves the function would miss the store after the loop.
  return !*is_written || (!access->is_path &&
                          !node_exists(node_find(loop->body, "return_statement goto_statement")));
}

static bool is_in_condition(const struct c_loop *loop, const struct access *access) {
  return node_holds(node_field(loop->whole, "condition"), access->node) &&
         node_is_same(access->scope, loop->body);
}

// Whether reading `other` shows that `access` can be read too: they are members of one object.
static bool vouches_for(const struct access *other, const struct access *access) {
  return node_equals(other->node, access->node) ||
         (node_is(other->node, "field_expression") && node_is(access->node, "field_expression") &&
          node_equals(node_child(other->node, 0), node_child(access->node, 0)));
}

enum safety { NEVER_SAFE, SAFE_IF_LOOP_RUNS, ALWAYS_SAFE };

static enum safety safety_of_loading(const struct c_loop *loop, const struct access *access) {
  if (!access->index_count && !strstr(access->key, "->") && !strstr(access->key, "strlen()"))
    return ALWAYS_SAFE;
  enum safety safety = NEVER_SAFE;
  VECTOR_FOR_EACH(other, &loop->accesses) {
    bool is_sure = node_is_same(other->scope, loop->body) &&
                   (!(loop->leaves || loop->continues) || !other->statement);
    if (vouches_for(other, access) && is_in_condition(loop, other))
      return ALWAYS_SAFE;
    safety = vouches_for(other, access) && is_sure ? SAFE_IF_LOOP_RUNS : safety;
  }
  return safety;
}

static bool is_sure_to_run(const struct c_loop *loop) {
  struct nest nest = {{loop}};
  int64_t length;
  return node_is(loop->whole, "do_statement") ||
         (node_exists(loop->counter) &&
          sum_is_number(sum_add(sum_of(nest, loop->bound), -1, sum_of(nest, loop->start)),
                        &length) &&
          (loop->step > 0 ? length > 0 : length < 0));
}

static bool is_container(const char *type) {
  static const char *const names[] = {"vector<", "array<", "span<", "string"};
  for (size_t i = 0; type && i < COUNT_OF(names); i++)
    if (text_after(type + (text_after(type, "std::") ? strlen("std::") : 0), names[i]))
      return !strchr(type, '*');
  return false;
}

// Whether a name is worth a load: not a local variable, a constant, or an array.
static bool is_loaded(const struct c_loop *loop, const struct access *access) {
  struct node array = access->node, name = c_declaration_of(access->node);
  int levels = 1;
  for (; node_is(array, "subscript_expression"); levels++)
    array = c_bare(node_field(array, "argument"));
  for (array = node_parent(c_declaration_of(array)); node_is(array, "array_declarator");
       array = node_parent(array))
    levels--;
  if (node_is(access->node, "this qualified_identifier") || levels <= 0)
    return false;
  if (!c_is_variable(access))
    return true;
  if (node_exists(name))
    return is_container(c_known_type(loop->draft, access->node)) ||
           !(c_is_local(access->node) ||
             (node_exists(node_token(c_declaration_around(name), "const constexpr")) &&
              node_is(node_parent(name), "init_declarator")));
  // The parser may not have understood a parameter with a macro in it.
  if (node_exists(node_find_name(
          function_parameters(node_around(access->node, "function_definition")), access->key)))
    return false;
  // What a header declares: a name in capitals is a constant, and in C an indexed one is an array.
  return islower((unsigned char)access->key[strspn(access->key, "_")]) &&
         (!access->is_path || c_is_cxx(loop->draft));
}

// ---- Moving it

static const char *name_for(const struct c_loop *loop, const struct access *access) {
  SCOPED(buffer) name = {0};
  buffer_append_string(&name, c_is_variable(access) ? "local" : "");
  NODE_FOR_EACH(part, access->node)
    if (node_is(part, "identifier field_identifier number_literal"))
      buffer_format(&name, "%s%s", name.length ? "_" : "", c_quote(loop, part, NULL));
  buffer_append_string(&name, node_is(access->node, "pointer_expression") ? "_value" : "");
  return draft_new_name(loop->draft, SAY("%s", buffer_string(&name)));
}

// NULL if it is an object whose members are used, which would be copied.
static const char *declare(struct hoisting *hoisting, const struct access *access,
                           const char *name) {
  const struct c_loop *loop = hoisting->loop;
  const char *type = c_known_type(loop->draft, access->node),
             *text = c_quote(loop, access->node, NULL);
  struct node user = node_parent(access->node);
  bool is_cxx = c_is_cxx(loop->draft);
  if (!is_used_as_value(access))
    return NULL;
  if (type && (!access->is_path || strchr(type, '*')))
    return SAY("%s%s%s = %s;", type, text_ends_with(type, "*") ? "" : " ", name, text);
  if (!access->is_path)
    return SAY("%s %s = %s;", is_cxx ? "auto" : c_type(loop->draft, access->node), name, text);
  if (!is_cxx)
    return SAY("__typeof__(&%s[0]) %s = %s;", text, name, text);
  // If the guess is wrong, this does not compile.
  bool is_guess = !is_container(type) && node_is(user, "subscript_expression");
  hoisting->has_guessed |= is_guess;
  return SAY("auto *%s = %s%s;", name, text,
             is_container(type) || (is_guess && hoisting->assumes_containers) ? ".data()" : "");
}

static void consider(struct hoisting *hoisting, const struct access *access) {
  const struct c_loop *loop = hoisting->loop;
  VECTOR_FOR_EACH(substitute, &hoisting->substitutes)
    if (substitute->span.start <= node_span(access->node).start &&
        node_span(access->node).end <= substitute->span.end)
      return;
  bool is_written;
  enum safety safety = safety_of_loading(loop, access);
  if (node_holds(node_field(loop->whole, "initializer"), access->node) ||
      !is_loaded(loop, access) || !stays_put(loop, access, &is_written) || !safety ||
      (is_written && !node_is_same(access->scope, loop->body)))
    return;
  bool needs_guard = safety == SAFE_IF_LOOP_RUNS && !is_sure_to_run(loop);
  const char *name = name_for(loop, access), *load = declare(hoisting, access, name);
  if (!load || (needs_guard && !node_exists(loop->counter)))
    return;
  hoisting->needs_guard |= needs_guard;
  hoisting->loads = c_lines(loop, hoisting->loads, load);
  if (is_written)
    hoisting->stores =
        c_lines(loop, hoisting->stores, SAY("%s = %s;", c_quote(loop, access->node, NULL), name));
  VECTOR_PUSH(&hoisting->hoisted, access);
  VECTOR_FOR_EACH(other, &loop->accesses)
    if (node_equals(other->node, access->node) && is_used_as_value(other) &&
        (is_written || other->is_path == access->is_path))
      c_substitute(&hoisting->substitutes, other->node, name);
}

// The counter's first value. After `int i = x - r` with an unsigned `x`, it may be negative, though
// `x - r` is not.
static const char *first_value(const struct c_loop *loop) {
  const char *type = c_known_type(loop->draft, loop->counter),
             *start = c_operand(loop, loop->start);
  if (!type || !c_has_operator(c_bare(loop->start), "+ -"))
    return start;
  VECTOR_FOR_EACH(access, &loop->accesses)
    if (node_holds(loop->start, access->node) && !access->is_path) {
      const char *own = c_known_type(loop->draft, access->node);
      if (!own || strcmp(own, type) != 0)
        return SAY("(%s)%s", type, start);
    }
  return start;
}

static bool hoist(struct draft *draft, bool assumes_containers) {
  SCOPED(c_loop) own = c_loop_of(draft, draft->loop);
  const struct c_loop *loop = &own;
  SCOPED(hoisting) hoisting = {loop, assumes_containers, .loads = "", .stores = ""};
  bool stores = false; // else LLVM needs no help
  VECTOR_FOR_EACH(access, &loop->accesses)
    stores |= access->writes && !c_is_local(access->node);
  // An access comes after its parts, and the whole is the better to move.
  for (size_t i = loop->accesses.count; stores && !loop->is_opaque && i--;)
    consider(&hoisting, &loop->accesses.items[i]);
  if (!hoisting.hoisted.count || node_exists(c_pragma_above(loop->whole)) ||
      (assumes_containers && !hoisting.has_guessed) || !c_promise_apart(loop))
    return false;
  SCOPED_LIST(string_list) names = {0};
  VECTOR_FOR_EACH(access, &hoisting.hoisted)
    VECTOR_PUSH(&names, c_quote(loop, (*access)->node, NULL));
  const char *subject = verdict_join(draft->verdict, &names);
  draft->subject = arena_copy(&draft->verdict->arena, subject + 1, strlen(subject) - 2);
  const char *lines = c_lines(
      loop,
      SAY("%s\n" THE_LOOP "%s", hoisting.loads, c_quote(loop, loop->whole, &hoisting.substitutes)),
      hoisting.stores);
  if (!hoisting.needs_guard)
    return c_replace_loop(loop, lines);
  const char *runs = SAY("if (%s %s %s)", first_value(loop),
                         c_quote(loop, node_field(c_condition(loop->whole), "operator"), NULL),
                         c_quote(loop, loop->bound, NULL));
  return c_replace_loop(loop, c_lines(loop,
                                      c_is_read_after(loop->draft, loop->counter, loop->whole)
                                          ? c_start_statement(loop)
                                          : "",
                                      c_block(loop, runs, lines)));
}

bool c_hoist(struct draft *draft) {
  return hoist(draft, false);
}

bool c_hoist_containers(struct draft *draft) {
  return hoist(draft, true);
}
