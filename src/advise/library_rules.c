// The kinds of library code that are known to be slow to compile, and the edits that avoid them.
#include "advise/library_uses.h"

#include "advise/jit/syntax.h"
#include "base/text.h"

// ---- Numba: `table[0, :] = row`

static const char *quoted(struct arena *arena, struct node node) {
  struct span span = node_span(node);
  return arena_copy(arena, node.source->text.bytes + span.start, span.end - span.start);
}

// A name that the function does not use yet. Each line gets its own, since Numba gives a variable
// one type.
static const char *new_name(struct arena *arena, struct node place, const char *wanted) {
  const char *name =
      arena_format(arena, "%s%u", wanted, source_line_at(place.source, node_span(place).start));
  while (node_exists(node_find_name(jit_function_around(place), name)))
    name = arena_format(arena, "%s_", name);
  return name;
}

// Whether a Python expression is made only of integer literals and the counters of `range` loops.
static bool is_integer(struct node node) {
  node = jit_without_parentheses(node);
  struct jit_pair operation = jit_operation(node);
  if (node_text_is(operation.sign, "+ - * // %"))
    return is_integer(operation.left) && is_integer(operation.right);
  if (node_is(node, "unary_operator"))
    return is_integer(node_child(node, 0));
  if (!node_is(node, "identifier"))
    return node_is(node, "integer");
  struct jit_counter counter = jit_counter_named(node);
  struct node body = node_field(counter.loop, "body");
  NODE_FOR_EACH(each, body)
    if (node_equals(each, node) &&
        (jit_is_assigned(each) || node_is(node_parent(each), "named_expression")))
      return false;
  return node_exists(jit_bounds(counter).last) && node_holds(body, node);
}

// The number of slices among the indices, or 0 if any other index may be an array or a mask. With
// such an index, reading the subscript gives a copy, and what is stored in that is lost.
static unsigned slices_of_view(struct node subscript) {
  unsigned slices = 0;
  for (struct node index = node_child(subscript, 1); node_exists(index); index = node_next(index))
    if (node_is(index, "slice"))
      slices++;
    else if (!is_integer(index))
      return 0;
  return slices;
}

// Python evaluates the value before the target, and so do the new lines. A wrong shape still raises
// ValueError, but with a constant message.
static void copy_in_loop(struct arena *arena, struct node first, splice_list *splices) {
  struct node statement = node_around(first, "expression_statement");
  struct jit_pair assignment = jit_assignment(statement);
  struct jit_access target = jit_access(assignment.left);
  struct node array = node_find(target.array, "identifier");
  if (!node_is(node_child(statement, 0), "assignment") || node_is(assignment.right, "assignment") ||
      !target.count || jit_mentions(assignment.right, array))
    return;
  unsigned dimensions = slices_of_view(assignment.left);
  const struct source *source = first.source;
  struct span span = node_span(statement);
  struct span line = source_line(source, source_line_at(source, span.start));
  const char *text = source->text.bytes;
  size_t indent = strspn(text + line.start, " \t");
  if (!dimensions || line.start + indent != span.start || // as in `if x: a[:] = b`
      source->code[span.end + strspn(source->code + span.end, " \t")] == ';')
    return;

  const char *step = text[line.start] == '\t' ? "\t" : "    ";
  const char *next = arena_format(arena, "%s%.*s", text[line.end] == '\r' ? "\r\n" : "\n",
                                  (int)indent, text + line.start);
  const char *from = new_name(arena, statement, "source"),
             *to = new_name(arena, statement, "target");
  SCOPED(buffer) out = {0};
  buffer_format(&out, "%s = %s%s%s = %s", from, quoted(arena, assignment.right), next, to,
                quoted(arena, assignment.left));
  buffer_format(&out, "%sif %s.shape != %s.shape:%s%sraise ValueError(\"the shapes differ\")", next,
                from, to, next, step);
  const char *indices = NULL;
  for (unsigned i = 0; i < dimensions; i++) {
    const char *index = new_name(arena, statement, arena_format(arena, "%c", 'i' + i));
    buffer_format(&out, "%sfor %s in range(%s.shape[%u]):", next, index, to, i);
    next = arena_format(arena, "%s%s", next, step);
    indices = indices ? arena_format(arena, "%s, %s", indices, index) : index;
  }
  buffer_format(&out, "%s%s[%s] = %s[%s]", next, to, indices, from, indices);
  VECTOR_PUSH(splices, (struct splice){source, span, arena_string(arena, buffer_string(&out))});
}

// ---- Julia: `sort(v)`

#define SORTING_FUNCTIONS "sort sort! sortperm sortperm!"

// Whether a call is the `f(x)` with which a method's definition starts.
static bool is_head_of_definition(struct node call) {
  while (node_is(node_parent(call), "where_expression typed_expression signature"))
    call = node_parent(call);
  return node_is(node_parent(call), "function_definition assignment") &&
         node_is_same(node_child(node_parent(call), 0), call);
}

// Whether the file does more with these names than call them: it may define or import its own.
static bool may_have_own_sorting(const struct source *source) {
  struct node root = tree_root(source);
  NODE_FOR_EACH(name, root) {
    if (!node_is(name, "identifier") || !node_text_is(name, SORTING_FUNCTIONS))
      continue;
    struct node call = node_around(name, "call_expression broadcast_call_expression");
    if (!node_is_same(jit_callee(call), name) || is_head_of_definition(call))
      return true;
  }
  return false;
}

// Whether it calls Base's function in a form that takes `alg`, and does not give that yet.
static bool takes_algorithm(struct node call, struct node function) {
  struct node callee = node_child(call, 0), arguments = jit_arguments(call);
  if (!node_is(call, "call_expression") || !node_text_is(jit_callee(call), SORTING_FUNCTIONS) ||
      (node_is(callee, "field_expression") && !node_text_is(node_child(callee, 0), "Base")) ||
      node_exists(node_find_name(arguments, "alg")) ||
      node_exists(node_find(arguments, "splat_expression")))
    return false;
  for (struct node outer = call; node_holds(function, outer); outer = node_parent(outer))
    if (node_is(outer, "macrocall_expression") &&
        !jit_is_macro(outer, "@inbounds @simd @views @time @elapsed @threads"))
      return false;
  struct node semicolon = node_token(arguments, ";");
  unsigned positional = 0;
  NODE_FOR_EACH_CHILD(argument, arguments)
    positional +=
        !node_is(argument, "named_argument assignment") &&
        (!node_exists(semicolon) || node_span(argument).start < node_span(semicolon).start);
  return positional == (node_text_is(jit_callee(call), "sortperm!") ? 2 : 1);
}

// MergeSort is stable, as the default is, so an Array gets the same result. Other types have
// methods that a keyword would bypass: `sort(1:5)` is a range, but with `alg` it is a Vector. So a
// variable is tested first. Julia decides that test when it compiles, and compiles only one of the
// calls.
static void name_sorting_algorithm(struct arena *arena, struct node first, splice_list *splices) {
  static const char option[] = ", alg=Base.Sort.MergeSort";
  const struct source *source = first.source;
  struct span line = source_line(source, source_line_at(source, node_span(first).start));
  struct node function = jit_function_around(first);
  if (may_have_own_sorting(source))
    return;
  NODE_FOR_EACH(call, function) {
    struct span span = node_span(call);
    if (span.start < line.start || span.start >= line.end || !takes_algorithm(call, function))
      continue;
    struct node arguments = jit_arguments(call);
    struct node sorted = node_child(arguments, node_text_is(jit_callee(call), "sortperm!"));
    size_t end = node_span(node_child(arguments, node_count(arguments) - 1)).end;
    if (node_is(sorted, "vector_expression comprehension_expression") ||
        (node_is(sorted, "call_expression") && node_text_is(jit_callee(sorted), "collect"))) {
      VECTOR_PUSH(splices, splice_insertion(source, end, option));
    } else if (node_is(sorted, "identifier")) {
      const char *test =
          arena_format(arena, "(%s isa Base.Array ? %.*s%s) : ", quoted(arena, sorted),
                       (int)(end - span.start), source->text.bytes + span.start, option);
      VECTOR_PUSH(splices, splice_insertion(source, span.start, test));
      VECTOR_PUSH(splices, splice_insertion(source, span.end, ")"));
    }
  }
}

// ---- The table

static const struct library_rule rules[] = {
    {"numba", "raise_with_shape_context",
     "the formatting of a shape error, which assigning an array to a slice may raise",
     "copy the elements in a loop", copy_in_loop,
     "the value is an array of exactly the slice's shape, and does not overlap it", 0},
    {"numba", "numba.cpython.unicode.", "Numba's string functions",
     "build the text in Python, outside the compiled function", .edit = NULL},
    {"numba", "numba.np.linalg.", "Numba's linear algebra, with its checks and messages",
     "call NumPy for this outside the compiled function", .edit = NULL},
    {"julia", "Base.Sort.", "every algorithm that the default of `sort` chooses among",
     "name one algorithm, with `alg=MergeSort`", name_sorting_algorithm,
     "sorting is not where the program spends its time: the default is faster on long arrays. "
     "No other file adds a sorting method for an Array of your own type",
     0.2},
    {"clang", "basic_regex<>", "the compiler of regular expressions",
     "use std::regex in only one source file, or use a library that is already compiled",
     .edit = NULL},
    {"clang", "std::regex_", "the matcher of regular expressions",
     "use std::regex in only one source file, or use a library that is already compiled",
     .edit = NULL},
    {"clang", "std::format<>", "the formatters of all standard types",
     "call std::vformat in one source file, and pass it std::make_format_args(...)", .edit = NULL},
    {"rustc", "slice::sort::", "a copy of the sorting algorithm for each type and closure",
     "sort in one function that is not generic, with a `&mut dyn FnMut` to compare", .edit = NULL},
};

const struct library_rule *library_rule_for(const char *host, const char *callee) {
  for (size_t i = 0; i < COUNT_OF(rules); i++)
    if (strcmp(host, rules[i].host) == 0 && strstr(callee, rules[i].callee))
      return &rules[i];
  return NULL;
}
