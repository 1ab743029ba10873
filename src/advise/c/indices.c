// Rewrites that let LLVM tell a loop's addresses apart.
#include "advise/c/dependence.h"
#include "advise/c/rewrites.h"
#include "base/text.h"

#define SAY(...) DRAFT_TEXT(loop->draft, __VA_ARGS__)

// ---- A counter that may wrap around, as LLVM must assume of `unsigned`, becomes a `long`

static bool may_wrap(const char *type) {
  static const char *const types[] = {"unsigned", "unsigned int", "uint32_t", "unsigned short",
                                      "short",    "uint16_t",     "int16_t",  "unsigned char",
                                      "uint8_t",  "uint",         "u32"};
  for (size_t i = 0; type && i < COUNT_OF(types); i++)
    if (strcmp(type, types[i]) == 0)
      return true;
  return false;
}

// Whether a use of the counter is only added and multiplied on its way into an index.
static bool is_in_index(struct node use) {
  struct node parent = node_parent(use);
  return node_is(parent, "subscript_expression subscript_argument_list") ||
         ((node_is(parent, "parenthesized_expression") ||
           (node_is(parent, "binary_expression") && c_has_operator(parent, "+ - *"))) &&
          is_in_index(parent));
}

bool c_widen_counter(struct draft *draft) {
  SCOPED(c_loop) own = c_loop_of(draft, draft->loop);
  const struct c_loop *loop = &own;
  if (!node_exists(loop->counter) || loop->step < 0 ||
      !may_wrap(c_known_type(draft, loop->counter)) ||
      c_is_read_after(loop->draft, loop->counter, loop->whole))
    return false;
  bool may_overflow = loop->includes_bound || loop->step > 1;
  C_FOR_EACH_ACCESS(access, loop) {
    if (node_equals(access->node, loop->counter) && !is_in_index(access->node))
      return false;
    may_overflow |= node_equals(access->node, loop->counter) &&
                    node_is(node_parent(access->node), "binary_expression");
  }
  if (!may_overflow)
    return false;
  struct node first = node_field(loop->whole, "initializer");
  draft->subject = c_counter(loop);
  if (loop->declares_counter)
    draft_replace(draft, node_span(node_field(first, "type")), "long");
  else
    draft_insert(draft, node_span(first).start, "long ");
  return true;
}

// ---- An element that a later iteration overwrites is read at the top of the body
//
//   a[i] = b[i];                  float ahead = a[i + 1];
//   c[i] = a[i] + a[i + 1];       a[i] = b[i];
//                                 c[i] = a[i] + ahead;

static bool is_overwritten_later(const struct c_loop *loop, const struct access *read) {
  struct nest nest = {{loop}};
  bool is_behind_write = false;
  for (unsigned i = 0; i < read->index_count; i++)
    if (sum_of(nest, read->indices[i]).is_unknown)
      return false;
  C_FOR_EACH_ACCESS(other, loop) {
    int64_t distances[2];
    // Its index must not need a variable that the body sets.
    if (other->writes && c_is_variable(other) &&
        node_exists(node_find_name(read->node, other->key)))
      return false;
    if (!other->writes || other > read || !c_may_meet(nest, read, other, distances))
      continue;
    if (distances[0] == ANY_DISTANCE || distances[0] == 0)
      return false;
    is_behind_write |= distances[0] > 0;
  }
  return is_behind_write;
}

bool c_read_ahead(struct draft *draft) {
  SCOPED(c_loop) own = c_loop_of(draft, draft->loop);
  const struct c_loop *loop = &own;
  SCOPED_LIST(splice_list) substitutes = {0};
  const char *loads = "";
  C_FOR_EACH_ACCESS(read, loop) {
    if (!c_loop_is_plain(loop) || read->writes || read->is_path || !read->index_count ||
        !node_is_same(read->scope, loop->body) || !is_overwritten_later(loop, read))
      continue;
    const char *name = draft_new_name(draft, "ahead");
    draft->subject = c_quote(loop, read->node, NULL);
    loads =
        c_lines(loop, loads, SAY("%s %s = %s;", c_type(draft, read->node), name, draft->subject));
    c_substitute(&substitutes, read->node, name);
  }
  if (!substitutes.count || !c_promise_apart(loop))
    return false;
  draft_replace(draft, node_span(loop->whole),
                c_block(loop, SAY(THE_LOOP "%s", c_head(loop)),
                        c_lines(loop, loads, c_quote_body(loop, loop->body, &substitutes))));
  return true;
}

// ---- A loop that reads one element of the array that it writes is split after that element
//
//   for (i = 0; i < n; i++)       float element = a[k];
//     a[i] = a[k] + b[i];         for (i = 0; i < n && i <= k; i++) a[i] = element + b[i];
//                                 element = a[k];
//                                 for (; i < n; i++) a[i] = element + b[i];

// The only write that may change what `read` reads, if it has the counter as its last index and
// comes after every such read.
static const struct access *write_over(const struct c_loop *loop, const struct access *read) {
  const struct access *write = NULL;
  C_FOR_EACH_ACCESS(other, loop) {
    int64_t distances[2];
    if (write && node_equals(other->node, read->node))
      return NULL;
    if (node_holds(read->node, other->node) && other != read && !c_is_invariant(loop, other->node))
      return NULL;
    if (!other->writes || !c_may_meet((struct nest){{loop}}, read, other, distances))
      continue;
    if (write || strcmp(other->key, read->key) != 0 ||
        !node_equals(c_bare(other->indices[other->index_count - 1]), loop->counter))
      return NULL;
    write = other;
  }
  return write && write > read ? write : NULL;
}

bool c_split_at_element(struct draft *draft) {
  SCOPED(c_loop) own = c_loop_of(draft, draft->loop);
  const struct c_loop *loop = &own;
  const struct access *element = NULL;
  C_FOR_EACH_ACCESS(read, loop)
    if (c_loop_is_plain(loop) && loop->step == 1 && !read->writes && !read->is_path &&
        node_is(read->node, "subscript_expression") && node_is_same(read->scope, loop->body) &&
        write_over(loop, read))
      element = read;
  if (!element || !c_promise_apart(loop))
    return false;
  SCOPED_LIST(splice_list) substitutes = {0};
  const char *name = draft_new_name(draft, "element"),
             *test = c_quote(loop, c_condition(loop->whole), NULL);
  C_FOR_EACH_ACCESS(read, loop)
    if (node_equals(read->node, element->node))
      c_substitute(&substitutes, read->node, name);
  draft->subject = c_quote(loop, element->node, NULL);
  const char *body = c_quote_body(loop, loop->body, &substitutes);
  const char *up_to_it = SAY("%s <= %s", c_counter(loop), c_operand(loop, c_index(element->node)));
  const char *lines =
      SAY("%s %s = %s;\n" THE_LOOP "%s\n%s = %s;\n" THE_LOOP "%s", c_type(draft, element->node),
          name, draft->subject, c_block(loop, c_head_going_on(loop, up_to_it), body), name,
          draft->subject, c_block(loop, c_head_going_on(loop, NULL), body));
  return c_replace_loop(
      loop, SAY("%s\n%s", c_start_statement(loop), c_block(loop, SAY("if (%s)", test), lines)));
}
