#include "model/syntax.h"

#include "base/text.h"

#include <ctype.h>

enum { LONGEST_OPERAND = 80, DEEPEST_STATEMENT = 50, LONGEST_LOOP_LINES = 300 };

static bool is_word(char byte) {
  return isalnum((unsigned char)byte) || byte == '_' || byte == '$' || (unsigned char)byte > 127;
}

static bool is_any(char byte, const char *bytes) {
  return byte && strchr(bytes, byte);
}

size_t syntax_skip(const struct source *source, size_t at) {
  while (isspace((unsigned char)source->code[at]))
    at++;
  return at;
}

size_t syntax_skip_back(const struct source *source, size_t at) {
  while (at && isspace((unsigned char)source->code[at - 1]))
    at--;
  return at;
}

struct span syntax_word(const struct source *source, size_t at) {
  struct span word = {at, at};
  while (is_word(source->code[word.end]))
    word.end++;
  return word;
}

struct span syntax_word_before(const struct source *source, size_t at) {
  struct span word = {at, at};
  while (word.start && is_word(source->code[word.start - 1]))
    word.start--;
  return word;
}

bool syntax_word_is(const struct source *source, struct span span, const char *word) {
  return slice_is((struct slice){source->code + span.start, span.end - span.start}, word);
}

struct span syntax_find(const struct source *source, struct span within, const char *word) {
  const char *code = source->code, *found;
  size_t length = strlen(word);
  for (size_t at = within.start;
       length && at < within.end && (found = memmem(code + at, within.end - at, word, length));
       at++) {
    at = (size_t)(found - code);
    if (!(at && is_word(found[-1])) && !is_word(found[length]))
      return (struct span){at, at + length};
  }
  return (struct span){0};
}

size_t syntax_close(const struct source *source, size_t at) {
  const char *code = source->code;
  if (!is_any(code[at], "([{"))
    return 0;
  for (size_t depth = 0; code[at += strcspn(code + at, "()[]{}")];)
    if (!(is_any(code[at++], "([{") ? ++depth : --depth))
      return at;
  return 0;
}

// ---- Expressions

static size_t start_of_operand(const struct source *source, size_t at) {
  const char *code = source->code;
  for (size_t depth = 0, first = at; at && first - at < LONGEST_OPERAND; at--) {
    char byte = code[at - 1];
    if (is_any(byte, ")]"))
      depth++;
    else if (depth)
      depth -= is_any(byte, "([");
    else if (at > 1 && (text_after(code + at - 2, "->") || text_after(code + at - 2, "::")))
      at--;
    else if (!is_word(byte) && (byte != '.' || (at > 1 && code[at - 2] == '.')))
      break;
  }
  return at;
}

static size_t end_of_operand(const struct source *source, size_t at) {
  const char *code = source->code;
  at = syntax_word(source, at + strspn(code + at, "*")).end;
  while (text_after(code + at, "::"))
    at = syntax_word(source, at + 2).end;
  return at;
}

// LLVM locates both the load of `a[i]` and the load of `a` at `a`. This assumes `a[i]`.
struct span syntax_operand(const struct source *source, size_t at) {
  const char *code = source->code;
  size_t sign = strspn(code + at, "+-*/%&|^<>");
  bool is_assignment =
      code[at + sign] == '=' || text_after(code + at, "++") || text_after(code + at, "--");
  size_t end = is_assignment ? syntax_skip_back(source, at) : end_of_operand(source, at);
  bool is_member = at && (code[at - 1] == '.' || (at > 1 && text_after(code + at - 2, "->")));
  for (size_t close; !is_assignment && (code[end] == '(' || (code[end] == '[' && !is_member)) &&
                     (close = syntax_close(source, end));)
    end = close;
  size_t start = start_of_operand(source, is_assignment ? end : at);
  while (is_assignment && start && code[start - 1] == '*')
    start--;
  return start < end && end - start < LONGEST_OPERAND ? (struct span){start, end}
                                                      : (struct span){0};
}

bool syntax_stores_to(const struct source *source, struct span within, const char *array) {
  const char *code = source->code;
  for (struct span found; (found = syntax_find(source, within, array)).end;
       within.start = found.end) {
    size_t at = found.end;
    for (size_t close; code[at] == '[' && (close = syntax_close(source, at));)
      at = syntax_skip(source, close);
    const char *sign = code + at + strspn(code + at, "+-*/%&|^");
    if (at > found.end && start_of_operand(source, found.start) == found.start &&
        ((sign[0] == '=' && sign[1] != '=') || text_after(code + at, "++") ||
         text_after(code + at, "--")))
      return true;
  }
  return false;
}

// ---- Loops

// The offset of the first character of `stops` that is outside brackets, or 0.
static size_t find_outside_brackets(const struct source *source, size_t at, const char *stops) {
  const char *code = source->code;
  while (code[at] && !is_any(code[at], stops)) {
    at = is_any(code[at], "([{") ? syntax_close(source, at) : is_any(code[at], ")]}") ? 0 : at + 1;
    if (!at)
      return 0;
  }
  return code[at] ? at : 0;
}

static size_t end_of_c_statement(const struct source *source, size_t at, unsigned depth) {
  if (depth == DEEPEST_STATEMENT)
    return 0;
  struct span word = syntax_word(source, at = syntax_skip(source, at));
  bool is_if = syntax_word_is(source, word, "if");
  if (source->code[at] == '{')
    return syntax_close(source, at);
  if (is_if || syntax_word_is(source, word, "for") || syntax_word_is(source, word, "while") ||
      syntax_word_is(source, word, "switch")) {
    at = syntax_close(source, syntax_skip(source, word.end));
    at = at ? end_of_c_statement(source, at, depth + 1) : 0;
    word = syntax_word(source, syntax_skip(source, at));
    return at && is_if && syntax_word_is(source, word, "else")
               ? end_of_c_statement(source, word.end, depth + 1)
               : at;
  }
  if (syntax_word_is(source, word, "do") && !(at = end_of_c_statement(source, word.end, depth + 1)))
    return 0;
  at = find_outside_brackets(source, at, ";");
  return at + (at != 0);
}

static size_t end_by_indentation(const struct source *source, size_t at) {
  uint32_t first = source_line_at(source, at), last = first;
  uint32_t indent = source_column_at(source, source_offset(source, first, 0));
  for (uint32_t line = first + 1; line <= source->lines.count; line++) {
    size_t start = source_offset(source, line, 0);
    if (start == source_line(source, line).end)
      continue;
    bool is_inside = source_column_at(source, start) > indent;
    if (is_inside ||
        syntax_word_is(source, syntax_word(source, start), "end")) // closes a Julia loop
      last = line;
    if (!is_inside)
      break;
  }
  return source_line(source, last).end;
}

struct loop_syntax syntax_loop(const struct source *source, size_t at) {
  struct span word = syntax_word(source, at);
  bool is_c = source->language & LANGUAGES_OF_CLANG;
  bool is_bare = syntax_word_is(source, word, is_c ? "do" : "loop");
  if (!is_bare && !syntax_word_is(source, word, "for") && !syntax_word_is(source, word, "while"))
    return (struct loop_syntax){0};
  size_t body, end;
  if (is_c) {
    body = is_bare ? word.end : syntax_close(source, syntax_skip(source, word.end));
    body = syntax_skip(source, body);
    // `} while (x);` only ends a `do` loop.
    size_t before = syntax_skip_back(source, at);
    bool ends_do = source->code[body] == ';' && before && source->code[before - 1] == '}' &&
                   source_line_at(source, before - 1) == source_line_at(source, at);
    end = ends_do ? 0 : end_of_c_statement(source, at, 0);
  } else if (source->language & (LANGUAGE_RUST | LANGUAGE_ZIG)) {
    body = find_outside_brackets(source, at, "{;");
    end = body && source->code[body] == '{' ? syntax_close(source, body) : body;
  } else {
    body = source_line(source, source_line_at(source, at)).end;
    end = end_by_indentation(source, at);
  }
  return end > at ? (struct loop_syntax){{at, end}, body} : (struct loop_syntax){0};
}

// The first loop that starts within a span.
static struct loop_syntax first_loop(const struct source *source, struct span within) {
  for (size_t at = within.start; at < within.end; at = syntax_word(source, at).end + 1) {
    if (source->language == LANGUAGE_RUST &&
        syntax_word_is(source, syntax_word(source, at), "impl"))
      break; // `impl Trait for Type` is no loop
    struct loop_syntax loop = syntax_loop(source, at);
    if (loop.whole.end)
      return loop;
  }
  return (struct loop_syntax){0};
}

struct loop_syntax syntax_loop_on_line(const struct source *source, uint32_t line) {
  return first_loop(source, source_line(source, line));
}

struct loop_syntax syntax_loop_around(const struct source *source, size_t at) {
  uint32_t last = source_line_at(source, at);
  struct loop_syntax found = {0};
  for (uint32_t line = last; !found.whole.end && line && last - line < LONGEST_LOOP_LINES; line--) {
    struct span rest = source_line(source, line);
    for (struct loop_syntax loop; (loop = first_loop(source, rest)).whole.end;
         rest.start = syntax_word(source, loop.whole.start).end)
      // Also accept a loop that starts later on the line of `at`, as after Julia's `@inbounds`.
      if (loop.whole.end > at && (!found.whole.end || loop.whole.start <= at))
        found = loop;
  }
  return found;
}

struct line_range syntax_lines_of_loop(const struct source *source, uint32_t line) {
  if (!line || line > source->lines.count)
    return (struct line_range){line, line};
  size_t at = source_offset(source, line, 0);
  struct span loop = syntax_loop_around(source, at).whole;
  if (!loop.end)
    loop = (struct span){at, end_by_indentation(source, at)};
  return (struct line_range){source_line_at(source, loop.start),
                             source_line_at(source, loop.end - (loop.end > loop.start))};
}
