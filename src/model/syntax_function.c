// A function's definition, and its parameters.
#include "base/text.h"
#include "model/syntax.h"
#include "names/names.h"

enum { LONGEST_HEAD_BYTES = 4000 };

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
  const char *instance = memmem(name + start, end - start, "__anon_", strlen("__anon_")); // Zig's
  snprintf(out, size, "%.*s", (int)(instance ? instance - name - (long)start : (long)(end - start)),
           name + start);
}

static size_t start_of_qualifiers(const struct source *source, size_t at) {
  const char *code = source->code;
  at -= at && code[at - 1] == '~';
  while (at > 2 && text_after(code + at - 2, "::")) {
    at -= 2;
    for (long depth = 0; at && (depth || code[at - 1] == '>'); at--)
      depth += (code[at - 1] == '>') - (code[at - 1] == '<');
    at = syntax_word_before(source, at).start;
  }
  return at;
}

// Finds the "(" of the parameters, past an operator's symbol or a generic's "<...>". 0 if none.
static size_t find_parameters(const struct source *source, struct span name) {
  const char *code = source->code;
  size_t at = syntax_skip(source, name.end);
  if (syntax_word_is(source, name, "operator")) {
    at += text_after(code + at, "()") ? 2 : 0;
    at += strcspn(code + at, "(;{");
  } else if (code[at] == '<') {
    for (long depth = 1; depth && code[++at];)
      depth += (code[at] == '<') - (code[at] == '>' && code[at - 1] != '-');
    at = syntax_skip(source, at + (code[at] != '\0'));
  }
  return code[at] == '(' ? at : 0;
}

// Skips braces that are not the body: a constructor's initializers, or a return type in Zig.
static struct span find_body(const struct source *source, size_t at) {
  const char *code = source->code;
  for (size_t first = at; at && code[at] && code[at] != ';' && at - first < LONGEST_HEAD_BYTES;) {
    size_t close = syntax_close(source, at);
    char next = code[syntax_skip(source, close)];
    if (code[at] == '{' && close && next != ',' && next != '{' && next != '!')
      return (struct span){at, close};
    at = close ? close : at + 1;
  }
  return (struct span){0};
}

struct function_syntax syntax_function(const struct source *source, uint32_t line,
                                       const char *symbol) {
  if (!source)
    return (struct function_syntax){0};
  char bare[256];
  SCOPED(buffer) plain = {0}, name = {0};
  buffer_append(&plain, symbol, names_length_before_promotion(symbol));
  names_source(&name, buffer_string(&plain));
  copy_bare_name(bare, sizeof bare, buffer_string(&name));
  struct span rest = source_line(source, line);
  // LLVM may give the line of the body's brace, and the head is then above it.
  size_t brace = source_offset(source, line, 0);
  bool is_at_body = source->code[brace] == '{';
  if (is_at_body)
    rest = (struct span){brace, brace};
  while (is_at_body && rest.start && brace - rest.start < LONGEST_HEAD_BYTES &&
         !strchr(";}", source->code[rest.start - 1]))
    rest.start--;
  for (struct span found; (found = syntax_find(source, rest, bare)).end; rest.start = found.end) {
    size_t open = find_parameters(source, found), close = open ? syntax_close(source, open) : 0;
    struct span body = find_body(source, close);
    if (!body.end || (is_at_body && body.start != brace))
      continue;
    found.start = start_of_qualifiers(source, found.start);
    size_t start = found.start;
    while (start && !strchr(";{}", source->code[start - 1]))
      start--;
    return (struct function_syntax){start, found, {open, close}, body};
  }
  return (struct function_syntax){0};
}

// ---- Parameters

static size_t end_of_parameter(const struct source *source, struct span list) {
  const char *code = source->code;
  size_t at = list.start;
  for (long depth = 0; at + 1 < list.end && (depth > 0 || code[at] != ',');) {
    depth += (code[at] == '<') - (code[at] == '>' && code[at - 1] != '-');
    size_t close = syntax_close(source, at);
    at = close && close < list.end ? close : at + 1;
  }
  return at;
}

// The name is the last word before any default value or array size.
static struct parameter_syntax read_declarator(const struct source *source, struct span text) {
  const char *code = source->code;
  size_t end = text.start;
  while (end < text.end && !strchr("=[)", code[end]))
    end++;
  struct span name = syntax_word_before(source, syntax_skip_back(source, end));
  size_t sign = syntax_skip_back(source, name.start);
  for (struct span word;
       word = syntax_word_before(source, sign),
       syntax_word_is(source, word, "const") || syntax_word_is(source, word, "volatile");)
    sign = syntax_skip_back(source, word.start);
  bool is_function =
      code[end] == ')' && end < text.end && code[syntax_skip(source, end + 1)] == '(';
  bool is_pointer = sign > text.start && strchr("*&", code[sign - 1]) && !is_function;
  return (struct parameter_syntax){name,
                                   name.start == name.end ? PARAMETER_OTHER
                                   : code[end] == '['     ? PARAMETER_ARRAY
                                   : is_pointer           ? PARAMETER_POINTER
                                                          : PARAMETER_OTHER,
                                   1};
}

// "name: type", as in Rust and Zig. A slice is two arguments.
static struct parameter_syntax read_typed_name(const struct source *source, struct span text) {
  const char *code = source->code, *colon = memchr(code + text.start, ':', text.end - text.start);
  if (!colon)
    return (struct parameter_syntax){.width = 1};
  size_t at = (size_t)(colon - code), type = syntax_skip(source, at + 1);
  struct parameter_syntax parameter = {syntax_word_before(source, syntax_skip_back(source, at)),
                                       .width = 1};
  size_t length = type < text.end ? text.end - type : 0;
  if (source->language == LANGUAGE_ZIG) {
    type += code[type] == '?';
    bool is_slice = text_after(code + type, "[]") || text_after(code + type, "[:");
    parameter.width += is_slice;
    if (is_slice || code[type] == '*' || text_after(code + type, "[*"))
      parameter.kind = PARAMETER_POINTER;
    return parameter;
  }
  bool is_unsized = (memchr(code + type, '[', length) && !memchr(code + type, ';', length)) ||
                    syntax_find(source, text, "str").end || syntax_find(source, text, "dyn").end;
  parameter.width += is_unsized && (code[type] == '&' || code[type] == '*');
  parameter.kind = code[type] == '*' ? PARAMETER_POINTER : PARAMETER_OTHER;
  return parameter;
}

bool syntax_next_parameter(const struct source *source, struct span *list,
                           struct parameter_syntax *parameter) {
  if (list->start + 1 >= list->end)
    return false;
  list->start = syntax_skip(source, list->start + 1); // past the bracket or the comma
  struct span text = {list->start, end_of_parameter(source, *list)};
  if (text.start == text.end || syntax_word_is(source, text, "void"))
    return false;
  list->start = text.end;
  *parameter = source->language & LANGUAGES_OF_CLANG ? read_declarator(source, text)
                                                     : read_typed_name(source, text);
  return true;
}
