#include "advise/c/loop.h"

#include "advise/remedy.h"
#include "base/text.h"

#define SAY(...) DRAFT_TEXT(loop->draft, __VA_ARGS__)
#define TEXT(node) node_text(&loop->draft->verdict->arena, node)

#define SIZE_METHODS "size length rows cols width height data begin end"

// Each pair of them is compared.
enum { MOST_ACCESSES = 500 };

enum use { READ = 1, WRITE = 2, PATH = 4, ACCUMULATE = 8 };

struct reading {
  struct c_loop *loop;
  struct node scope;
  unsigned depth; // of loops and switches, whose `break` is their own
};

static void read_node(struct reading reading, struct node node);

// ---- Accesses

// Gives one without a key if the expression is not made of names, members and elements.
static struct access read_access(struct reading reading, struct node node, unsigned use) {
  struct c_loop *loop = reading.loop;
  node = c_bare(node);
  struct node object = c_bare(node_field(node, "argument")), index = c_index(node);
  bool is_element = node_is(node, "subscript_expression") ||
                    (node_is(node, "pointer_expression") && c_has_operator(node, "*"));
  if (node_is(node, "pointer_expression") && node_is(object, "binary_expression") &&
      c_has_operator(object, "+")) {
    index = node_field(object, "right");
    object = node_field(object, "left");
  }
  struct access access = {0};
  if (node_is(node, "identifier qualified_identifier this")) {
    access = (struct access){.root = node, .key = TEXT(node)};
  } else if (is_element || node_is(node, "field_expression")) {
    if (node_is(object, "update_expression")) { // *p++
      read_node(reading, object);
      object = c_target(object);
    }
    access = read_access(reading, object, READ | PATH);
    read_node(reading, index);
    loop->is_opaque |= !access.key || access.index_count == MOST_INDICES;
    if (loop->is_opaque)
      return (struct access){0};
    if (is_element)
      access.indices[access.index_count++] = index;
    access.key = is_element ? SAY("%s[]", access.key)
                 : node_is(object, "this")
                     ? TEXT(node_field(node, "field"))
                     : SAY("%s%s%s", access.key, TEXT(node_field(node, "operator")),
                           TEXT(node_field(node, "field")));
  } else {
    loop->is_opaque = true;
    return access;
  }
  access.node = node;
  access.reads = use & READ;
  access.writes = use & WRITE;
  access.is_path = use & PATH;
  access.accumulates = use & ACCUMULATE;
  access.scope = reading.scope;
  access.statement = loop->statement_count;
  VECTOR_FOR_EACH(other, &loop->accesses)
    if (node_exists(other->origin) && node_equals(other->root, access.root))
      access.origin = other->origin;
  if (access.index_count && !node_exists(access.origin))
    access.origin = remedy_origin_of(access.root);
  loop->is_opaque |= loop->accesses.count == MOST_ACCESSES;
  VECTOR_PUSH(&loop->accesses, access);
  return access;
}

static void read_assignment(struct reading reading, struct node node) {
  read_node(reading, node_field(node, "right"));
  bool adds =
      c_has_operator(node, "+= -= ++ --") && node_is(node_parent(node), "expression_statement");
  read_access(reading, c_target(node),
              WRITE | (c_has_operator(node, "=") ? 0 : READ) | (adds ? ACCUMULATE : 0));
}

static void read_declaration(struct reading reading, struct node node) {
  reading.loop->is_opaque |= node_exists(node_token(node, "static extern volatile"));
  NODE_FOR_EACH_CHILD(declarator, node) {
    struct node name = declarator_name(declarator);
    if (!node_is(name, "identifier") || node_is_same(declarator, node_field(node, "type")))
      continue;
    // What is written through a reference is another name's.
    reading.loop->is_opaque |= node_is(node_parent(name), "reference_declarator") &&
                               !node_exists(node_token(node, "const"));
    read_node(reading, node_field(declarator, "value"));
    read_access(reading, name, WRITE);
  }
}

// ---- Calls

// Whether it is a call without variables in the `n` of `for (...; i < n; i++)`.
static bool is_bound(const struct c_loop *loop, struct node call) {
  return node_holds(node_field(c_condition(loop->whole), "right"), call) &&
         node_equals(node_field(c_condition(loop->whole), "left"),
                     c_target(node_field(loop->whole, "update"))) &&
         !node_exists(node_find(node_field(call, "arguments"), "identifier this"));
}

static void read_call(struct reading reading, struct node call) {
  struct c_loop *loop = reading.loop;
  struct node callee = c_bare(node_field(call, "function")), name = callee;
  struct node arguments = node_field(call, "arguments");
  while (node_is(name, "qualified_identifier template_function"))
    name = node_field(name, "name");
  bool is_method =
      node_is(callee, "field_expression") &&
      ((node_text_is(node_field(callee, "field"), SIZE_METHODS) && !node_count(arguments)) ||
       is_bound(loop, call));
  if (is_method || node_text_is(callee, "strlen")) {
    struct access access =
        read_access(reading, node_child(is_method ? callee : arguments, 0), READ | PATH);
    if (!access.key)
      return;
    access.node = call;
    access.key =
        SAY("%s %s()", access.key, is_method ? TEXT(node_field(callee, "field")) : "strlen");
    access.is_path = false;
    VECTOR_PUSH(&loop->accesses, access);
    return;
  }
  // `(T)(x)` is read as a call, too.
  bool is_known = c_is_math(TEXT(name)) || node_is(name, "primitive_type") ||
                  !node_is_same(callee, node_field(call, "function"));
  loop->is_opaque |= !node_is(name, "identifier primitive_type") ||
                     node_is(node_parent(call), "expression_statement") || !node_count(arguments) ||
                     node_exists(node_around(c_declaration_of(name), FUNCTION_TYPES));
  NODE_FOR_EACH_CHILD(argument, arguments) {
    loop->is_opaque |= node_is(c_bare(argument), "this string_literal") ||
                       node_text_is(argument, "stdin stdout stderr");
    read_node(reading, argument);
  }
  VECTOR_FOR_EACH(other, &loop->calls)
    is_known |= node_text_is(name, *other);
  if (!is_known)
    VECTOR_PUSH(&loop->calls, TEXT(name));
}

// ---- Statements

static void read_branch(struct reading reading, struct node node) {
  reading.scope = node;
  read_node(reading, node);
}

static void read_node(struct reading reading, struct node node) {
  struct c_loop *loop = reading.loop;
  if (!node_exists(node) || loop->is_opaque ||
      node_is(node, "number_literal char_literal true false null nullptr type_descriptor "
                    "sizeof_expression"))
    return;
  if (node_is(node, "identifier qualified_identifier subscript_expression field_expression") ||
      (node_is(node, "pointer_expression") && c_has_operator(node, "*"))) {
    read_access(reading, node, READ);
  } else if (node_exists(c_target(node))) {
    read_assignment(reading, node);
  } else if (node_is(node, "declaration")) {
    read_declaration(reading, node);
  } else if (node_is(node, "call_expression")) {
    read_call(reading, node);
  } else if (node_is(node, "if_statement conditional_expression")) {
    read_node(reading, node_field(node, "condition"));
    read_branch(reading, node_field(node, "consequence"));
    read_branch(reading, c_alternative(node));
  } else if (node_is(node, "binary_expression") && c_has_operator(node, "&& ||")) {
    read_node(reading, node_field(node, "left"));
    read_branch(reading, node_field(node, "right"));
  } else if (node_is(node, "for_statement while_statement do_statement")) {
    reading.depth++;
    read_node(reading, node_field(node, "initializer"));
    read_node(reading, node_field(node, "condition"));
    read_branch(reading, node_field(node, "body"));
    read_branch(reading, node_field(node, "update"));
  } else if (node_is(node, "break_statement continue_statement")) {
    *(node_is(node, "break_statement") ? &loop->leaves : &loop->continues) |= !reading.depth;
  } else if (node_is(node, "return_statement goto_statement")) {
    loop->leaves = true;
    read_node(reading, node_is(node, "return_statement") ? node_child(node, 0) : (struct node){0});
  } else if (node_is(node, "compound_statement expression_statement binary_expression "
                           "unary_expression parenthesized_expression condition_clause "
                           "cast_expression comma_expression initializer_list")) {
    NODE_FOR_EACH_CHILD(child, node)
      read_node(reading, child);
  } else {
    loop->is_opaque = true;
  }
}

// ---- The counter

static int64_t step_of(struct node update) {
  struct node amount = c_bare(node_field(update, "right"));
  int64_t number, size = c_integer(amount, &number) ? number : 0;
  return c_has_operator(update, "++")   ? 1
         : c_has_operator(update, "--") ? -1
         : c_has_operator(update, "+=") ? size
         : c_has_operator(update, "-=") ? -size
                                        : 0;
}

// The rewrites compute with the bound as an integer: they take `i <= 2.5` for `i < 2.5 + 1`. Where
// a template's parameter is the type of both, it is taken for one.
static bool counts_whole_numbers(const struct c_loop *loop, struct node counter) {
  unsigned own = c_number_of(loop->draft, counter), bound = c_number_of(loop->draft, loop->bound);
  return own != C_FLOAT && (!(bound & C_FLOAT) || bound == own);
}

static void find_counter(struct c_loop *loop) {
  struct node first = node_field(loop->whole, "initializer"), test = c_condition(loop->whole);
  struct node update = node_field(loop->whole, "update"), counter = c_target(update);
  loop->declares_counter = node_is(first, "declaration");
  struct node declarator = node_field(first, "declarator");
  loop->start =
      loop->declares_counter ? node_field(declarator, "value") : node_field(first, "right");
  loop->bound = node_field(test, "right");
  loop->step = step_of(update);
  loop->includes_bound = c_has_operator(test, "<= >=");
  bool is_counted =
      node_is(counter, "identifier") && loop->step && node_exists(loop->start) &&
      node_equals(loop->declares_counter ? declarator_name(declarator) : c_target(first),
                  counter) &&
      (loop->declares_counter ? !node_exists(node_next(declarator)) : c_has_operator(first, "=")) &&
      node_equals(c_bare(node_field(test, "left")), counter) &&
      c_has_operator(test, loop->step == 1  ? "< <= !="
                           : loop->step > 0 ? "< <="
                                            : "> >=") &&
      c_is_invariant(loop, loop->bound) && c_is_invariant(loop, loop->start) &&
      counts_whole_numbers(loop, counter);
  C_FOR_EACH_ACCESS(access, loop)
    is_counted &= !(access->writes && node_equals(access->node, counter));
  loop->counter = is_counted ? counter : (struct node){0};
}

// Whether a `const T &r = a[i];` may see a store to `a`.
static bool refers_to_written(const struct c_loop *loop) {
  VECTOR_FOR_EACH(access, &loop->accesses)
    if (node_is(node_field(node_parent(access->node), "declarator"), "reference_declarator"))
      VECTOR_FOR_EACH(other, &loop->accesses)
        if (other->writes && c_keys_meet(access, other))
          return true;
  return false;
}

struct c_loop c_loop_of(struct draft *draft, struct node whole) {
  struct c_loop loop = {draft, whole, .body = node_field(whole, "body")};
  loop.is_opaque = !node_exists(loop.body) || node_has_error(whole);
  const struct note *site = draft->verdict->site;
  for (size_t i = 0; i < site->reason_count; i++)
    loop.is_opaque |=
        site->reasons[i]->entry && site->reasons[i]->entry->obstacle == OBSTACLE_VOLATILE;
  struct reading reading = {&loop, loop.body, 0};
  if (node_is(whole, "for_range_loop"))
    read_access(reading, declarator_name(node_field(whole, "declarator")), WRITE);
  read_node(reading, node_field(whole, "initializer"));
  read_node(reading, node_field(whole, "condition"));
  loop.body_start = loop.accesses.count;
  C_FOR_EACH_STATEMENT(statement, loop.body) {
    read_node(reading, statement);
    loop.statement_count++;
  }
  loop.body_end = loop.accesses.count;
  read_node(reading, node_field(whole, "update"));
  loop.is_opaque = loop.is_opaque || c_loop_hides_something(&loop);
  loop.is_opaque |= refers_to_written(&loop);
  if (!loop.is_opaque)
    find_counter(&loop);
  return loop;
}

void c_loop_free(struct c_loop *loop) {
  VECTOR_FREE(&loop->accesses);
  VECTOR_FREE(&loop->calls);
}

// ---- Questions

bool c_loop_is_plain(const struct c_loop *loop) {
  return node_exists(loop->counter) && !loop->leaves && !loop->continues &&
         !node_exists(c_pragma_above(loop->whole));
}

static bool is_part_of(const struct access *part, const struct access *whole) {
  const char *rest = text_after(part->key, whole->key);
  return rest && *rest == '.' && !whole->is_path;
}

bool c_keys_meet(const struct access *a, const struct access *b) {
  return strcmp(a->key, b->key) == 0 || is_part_of(a, b) || is_part_of(b, a);
}

bool c_is_invariant(const struct c_loop *loop, struct node expression) {
  VECTOR_FOR_EACH(access, &loop->accesses)
    if (node_holds(expression, access->node))
      VECTOR_FOR_EACH(other, &loop->accesses)
        if (other->writes && c_keys_meet(access, other))
          return false;
  return true;
}

bool c_is_private(const struct c_loop *loop, const struct access *variable, bool in_statement) {
  if (!c_is_variable(variable) || !c_is_local(variable->node))
    return false;
  if (!in_statement && node_holds(loop->body, c_declaration_of(variable->node)))
    return true;
  C_FOR_EACH_ACCESS(read, loop) {
    bool is_set = !read->reads || strcmp(read->key, variable->key) != 0;
    C_FOR_EACH_ACCESS(write, loop)
      is_set |= write < read && write->writes && strcmp(write->key, variable->key) == 0 &&
                node_holds(write->scope, read->node) &&
                (!in_statement || write->statement == read->statement);
    if (!is_set)
      return false;
  }
  return true;
}

struct node c_constant_value(const struct c_loop *loop, struct node use) {
  struct node value = {0};
  C_FOR_EACH_ACCESS(access, loop) {
    if (!access->writes || !node_equals(access->node, use))
      continue;
    if (node_exists(value) || !node_is(node_parent(access->node), "init_declarator"))
      return (struct node){0};
    value = node_field(node_parent(access->node), "value");
  }
  return value;
}
