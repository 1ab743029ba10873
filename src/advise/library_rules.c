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
  unsigned dimensions = 0;
  for (unsigned i = 0; i < target.count; i++)
    dimensions += node_is(target.indices[i], "slice");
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

// MergeSort is stable, as the default is, so the result is the same.
static void name_sorting_algorithm(struct arena *arena, struct node first, splice_list *splices) {
  (void)arena;
  const struct source *source = first.source;
  struct span line = source_line(source, source_line_at(source, node_span(first).start));
  struct node function = jit_function_around(first);
  NODE_FOR_EACH(call, function) {
    struct node arguments = jit_arguments(call);
    size_t start = node_span(call).start;
    if (start < line.start || start >= line.end || !node_is(call, "call_expression") ||
        !node_text_is(jit_callee(call), "sort sort! sortperm sortperm!") ||
        !node_count(arguments) || node_exists(node_find_name(arguments, "alg")) ||
        node_exists(node_find(arguments, "splat_expression")))
      continue;
    struct node last = node_child(arguments, node_count(arguments) - 1);
    if (!node_is(last, "generator"))
      VECTOR_PUSH(splices, splice_insertion(source, node_span(last).end, ", alg=MergeSort"));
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
     "sorting is not where the program spends its time: the default is faster on long arrays", 0.2},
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
