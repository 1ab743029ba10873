#include "model/function_syntax.h"

#include "model/syntax.h"
#include "names/names.h"

#define NAMES                                                                                      \
  "identifier field_identifier qualified_identifier operator_name destructor_name "                \
  "template_function"

// "std::vector<int>::size() const" gives "size", and any operator "operator".
static void copy_bare_name(char *out, size_t size, const char *name) {
  size_t end = names_length_before_parameters(name);
  const char *sign = memmem(name, end, "operator", strlen("operator"));
  if (sign && sign[strlen("operator")] && strchr(" ()[]<>=!+-*/%&|^~,", sign[strlen("operator")]))
    end = (size_t)(sign - name) + strlen("operator");
  for (size_t depth = 0; end && (depth || strchr(">]:", name[end - 1])); end--)
    depth += (size_t)(strchr(">]", name[end - 1]) ? 1 : strchr("<[", name[end - 1]) ? -1 : 0);
  size_t start = end;
  while (start && !strchr(" :.~*&", name[start - 1]))
    start--;
  snprintf(out, size, "%.*s", (int)(end - start), name + start);
}

static struct node inner_declarator(struct node declarator) {
  return node_is(declarator, "reference_declarator parenthesized_declarator attributed_declarator")
             ? node_child(declarator, 0)
             : node_field(declarator, "declarator");
}

struct node declarator_name(struct node declarator) {
  while (node_exists(declarator) && !node_is(declarator, NAMES))
    declarator = inner_declarator(declarator);
  return declarator;
}

struct node function_name(struct node function) {
  struct node name = node_field(function, "name");
  return node_exists(name) ? name : declarator_name(node_field(function, "declarator"));
}

struct node function_parameters(struct node function) {
  struct node name = function_name(function);
  if (node_is(function, "function_declaration")) // Zig's has no field for them
    return node_find(function, "parameters");
  return node_field(node_is(function, "function_item") ? function
                                                       : node_around(name, "function_declarator"),
                    "parameters");
}

static void copy_bare_name_of_symbol(char *out, size_t size, const char *symbol) {
  SCOPED(buffer) plain = {0}, name = {0};
  buffer_append(&plain, symbol, names_length_before_promotion(symbol));
  names_source(&name, buffer_string(&plain));
  copy_bare_name(out, size, buffer_string(&name));
}

struct node function_defined_at(const struct source *source, uint32_t line, const char *symbol) {
  if (!source)
    return (struct node){0};
  char bare[256];
  copy_bare_name_of_symbol(bare, sizeof bare, symbol);
  // LLVM may give the line of the body's brace, and the name is then above it.
  struct span rest = source_line(source, line), found = {source_offset(source, line, 0), 1};
  for (; found.end; found = syntax_find(source, rest, bare), rest.start = found.end) {
    struct node function = node_around(tree_node_at(source, found.start), FUNCTION_TYPES);
    struct node body = node_field(function, "body");
    if (node_exists(body) && found.start <= node_span(body).start &&
        syntax_find(source, node_span(function_name(function)), bare).end)
      return function;
  }
  return (struct node){0};
}

// Parsing a large C++ header takes a tenth of a second, and the text mostly tells enough. A
// function's head has no semicolon, so a name that is not between the two around `head` comes from
// a macro or the compiler. And if `head` opens a body, the name is the one word like it that starts
// a list of parameters just above. Returns the name's line, `line` if there is no name, or 0 if in
// doubt.
static uint32_t find_name_without_parsing(const struct source *source, uint32_t line,
                                          struct span head, const char *bare) {
  const char *code = source->code, *semicolon = memrchr(code, ';', head.start);
  size_t end = source_line(source, line).end;
  struct span rest = {semicolon ? (size_t)(semicolon - code) : 0, end + strcspn(code + end, ";")};
  if (!syntax_find(source, rest, bare).end)
    return line;
  for (rest.start = rest.end = head.start; rest.start && !strchr(";{}", code[rest.start - 1]);)
    rest.start--;
  size_t count = 0, start = 0;
  for (struct span word; (word = syntax_find(source, rest, bare)).end; rest.start = word.end)
    if (code[word.end] == '(' || strcmp(bare, "operator") == 0) {
      count++;
      start = word.start;
    }
  return count == 1 && code[head.end] == '{' ? source_line_at(source, start) : 0;
}

uint32_t function_name_line(const struct source *source, uint32_t line, const char *symbol) {
  if (!source)
    return line;
  char bare[256];
  copy_bare_name_of_symbol(bare, sizeof bare, symbol);
  struct span head = source_line(source, line);
  head.end = head.start + strcspn(source->code + head.start, "{\n");
  if (syntax_find(source, head, bare).end)
    return line;
  uint32_t found =
      source->language == LANGUAGE_CXX ? find_name_without_parsing(source, line, head, bare) : 0;
  if (found)
    return found;
  struct span name = node_span(function_name(function_defined_at(source, line, symbol)));
  return name.end ? source_line_at(source, name.start) : line;
}

static struct parameter_syntax read_declarator(struct node parameter) {
  struct parameter_syntax read = {parameter, declarator_name(node_field(parameter, "declarator")),
                                  .width = !node_text_is(parameter, "void")};
  struct node nearest = node_parent(read.name);
  bool is_function = node_exists(node_find(parameter, "function_declarator"));
  read.kind = is_function                                                   ? PARAMETER_OTHER
              : node_is(nearest, "array_declarator")                        ? PARAMETER_ARRAY
              : node_is(nearest, "pointer_declarator reference_declarator") ? PARAMETER_POINTER
                                                                            : PARAMETER_OTHER;
  return read;
}

// In Rust and Zig, a pointer to something without a size, such as a slice, is two arguments.
struct parameter_syntax function_parameter(struct node parameter) {
  if (parameter.source->language & LANGUAGES_OF_CLANG)
    return read_declarator(parameter);
  struct node type = node_field(parameter, "type");
  if (parameter.source->language == LANGUAGE_ZIG) {
    type = node_is(type, "nullable_type") ? node_child(type, 0) : type;
    return (struct parameter_syntax){parameter, node_field(parameter, "name"),
                                     node_is(type, "pointer_type slice_type") ? PARAMETER_POINTER
                                                                              : PARAMETER_OTHER,
                                     1U + node_is(type, "slice_type")};
  }
  struct node target =
      node_is(type, "pointer_type reference_type") ? node_field(type, "type") : (struct node){0};
  bool is_unsized = node_text_is(target, "str") || node_is(target, "dynamic_type") ||
                    (node_is(target, "array_type") && !node_exists(node_field(target, "length")));
  return (struct parameter_syntax){
      parameter, node_field(parameter, "pattern"),
      node_is(type, "pointer_type") ? PARAMETER_POINTER : PARAMETER_OTHER, 1U + is_unsized};
}
