// Writes the text of a rewritten loop of C or C++.
#include "advise/c/loop.h"
#include "advise/remedy.h"

#define SAY(...) DRAFT_TEXT(loop->draft, __VA_ARGS__)

const char *c_quote(const struct c_loop *loop, struct node node, const splice_list *substitutes) {
  return draft_quote(loop->draft, node_span(node), substitutes);
}

const char *c_operand(const struct c_loop *loop, struct node expression) {
  const char *text = c_quote(loop, expression, NULL);
  return node_is(expression, "binary_expression conditional_expression assignment_expression "
                             "comma_expression")
             ? SAY("(%s)", text)
             : text;
}

// A comment belongs to the statement that ends on its line, or else to the next.
static struct span span_with_comments(struct node statement) {
  const struct source *source = statement.source;
  struct span span = node_span(statement);
  if (!node_is(node_parent(statement), "compound_statement"))
    return span;
  for (struct node above = node_previous(statement); node_is(above, "comment");
       above = node_previous(above)) {
    size_t start = node_span(above).start;
    if (source_line_at(source, syntax_skip_back(source, start) - 1) < source_line_at(source, start))
      span.start = start;
  }
  struct node comment =
      tree_node_at(source, span.end + strspn(source->text.bytes + span.end, " \t"));
  span.end = node_is(comment, "comment") ? node_span(comment).end : span.end;
  span.end -= source->text.bytes[span.end - 1] == '\r';
  return span;
}

const char *c_quote_statement(const struct c_loop *loop, struct node statement,
                              const splice_list *substitutes) {
  return draft_quote(loop->draft, span_with_comments(statement), substitutes);
}

const char *c_quote_body(const struct c_loop *loop, struct node body,
                         const splice_list *substitutes) {
  struct span span = {0};
  C_FOR_EACH_STATEMENT(statement, body)
    span = (struct span){span.end ? span.start : span_with_comments(statement).start,
                         span_with_comments(statement).end};
  const char *lines = draft_quote(loop->draft, span, substitutes);
  // Comments after the loop's head, or after the brace that opens its body.
  for (struct node above = node_previous(c_first_statement(body)); node_is(above, "comment");
       above = node_previous(above))
    if (node_span(above).start < span.start)
      lines = c_lines(loop, node_text(&loop->draft->verdict->arena, above), lines);
  return lines;
}

void c_substitute(splice_list *substitutes, struct node node, const char *text) {
  VECTOR_PUSH(substitutes, (struct splice){node.source, node_span(node), text});
}

const char *c_block(const struct c_loop *loop, const char *head, const char *lines) {
  return lines[0] ? SAY("%s%s{\n%s\n}", head, head[0] ? " " : "", draft_indent(loop->draft, lines))
                  : SAY("%s {\n}", head);
}

const char *c_lines(const struct c_loop *loop, const char *first, const char *second) {
  return SAY("%s%s%s", first, first[0] && second[0] ? "\n" : "", second);
}

const char *c_head(const struct c_loop *loop) {
  return draft_quote(
      loop->draft,
      (struct span){node_span(loop->whole).start,
                    syntax_skip_back(loop->whole.source, node_span(loop->body).start)},
      NULL);
}

const char *c_counter(const struct c_loop *loop) {
  return c_quote(loop, loop->counter, NULL);
}

const char *c_start_statement(const struct c_loop *loop) {
  return SAY("%s%s", c_quote(loop, node_field(loop->whole, "initializer"), NULL),
             loop->declares_counter ? "" : ";");
}

const char *c_limit(const struct c_loop *loop) {
  return loop->includes_bound ? SAY("(%s + 1)", c_operand(loop, loop->bound))
                              : c_operand(loop, loop->bound);
}

const char *c_head_going_on(const struct c_loop *loop, const char *also) {
  return SAY("for (; %s%s%s; %s)", c_quote(loop, c_condition(loop->whole), NULL),
             also ? " && " : "", also ? also : "",
             c_quote(loop, node_field(loop->whole, "update"), NULL));
}

// New variables may clash with those of a fix for another loop, be jumped over, or in C89 come
// after a statement.
static bool needs_braces(const struct c_loop *loop) {
  struct node block = node_parent(loop->whole);
  bool needs = !node_is(block, "compound_statement") ||
               verdict_has_flag(loop->draft->verdict,
                                "-std=[cg]*[89][09] -ansi -W*declaration-after-statement");
  NODE_FOR_EACH_CHILD(other, block)
    needs |= !node_is_same(other, loop->whole) &&
             (node_is(other, LOOP_TYPES " labeled_statement case_statement") ||
              node_exists(node_find_name(other, c_counter(loop))));
  return needs ||
         (loop->declares_counter &&
          node_exists(node_find_name(function_parameters(node_parent(block)), c_counter(loop))));
}

bool c_replace_loop(const struct c_loop *loop, const char *lines) {
  draft_replace(loop->draft, node_span(loop->whole),
                needs_braces(loop) ? c_block(loop, "", lines) : lines);
  return true;
}

static void add_promise(const struct c_loop *loop, const char *promise) {
  const char *before = loop->draft->promise;
  loop->draft->promise = !before                   ? promise
                         : strstr(before, promise) ? before
                                                   : SAY("%s; %s", before, promise);
}

void c_promise_calls(const struct c_loop *loop) {
  if (loop->calls.count)
    add_promise(loop, SAY("%s %s nothing but compute a value from %s arguments",
                          verdict_join(loop->draft->verdict, &loop->calls),
                          loop->calls.count > 1 ? "do" : "does",
                          loop->calls.count > 1 ? "their" : "its"));
}

// Whether it is an element of an array that this file defines, which overlaps no other such array.
static bool is_in_own_array(const struct access *access) {
  struct node name = c_declaration_of(access->root);
  return !strstr(access->key, "->") && node_is(node_parent(name), "array_declarator") &&
         node_is(c_declaration_around(name), "declaration") &&
         !node_exists(node_around(name, "pointer_declarator"));
}

bool c_promise_apart(const struct c_loop *loop) {
  struct verdict *verdict = loop->draft->verdict;
  SCOPED_LIST(string_list) written = {0};
  SCOPED(map) seen = {0};
  bool has_pointer = false;
  VECTOR_FOR_EACH(access, &loop->accesses) {
    if (c_is_variable(access) || access->is_path)
      continue;
    has_pointer |= !is_in_own_array(access);
    const char *name = arena_copy(&verdict->arena, access->key, strcspn(access->key, "["));
    if (access->writes && map_add(&seen, map_hash_string(name, 0)))
      VECTOR_PUSH(&written, name);
  }
  c_promise_calls(loop);
  if (!written.count || !has_pointer)
    return true;
  add_promise(loop, SAY("what the loop writes through %s, it reaches through no other name or row",
                        verdict_join(verdict, &written)));
  // Remarks give places in the recorded text.
  size_t at = source_offset(verdict->source, verdict->shown.line, verdict->shown.column);
  const char *overlap = remedy_find_overlap(
      verdict, node_around(tree_node_at(verdict->source, at), FUNCTION_TYPES), NULL);
  verdict->overlap_place = overlap ? overlap : verdict->overlap_place;
  return !overlap;
}
