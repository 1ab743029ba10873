// This works on source names and not on symbols, because JITs give their functions names that no
// symbol shows, and remarks quote names within their text.
#include "names/short.h"

#include "base/text.h"

#include <ctype.h>

static bool is_in_word(char byte) {
  return isalnum((unsigned char)byte) || byte == '_' || byte & 0x80;
}

// ---- Skipping

// If the name of a C++ operator starts at `at`, its end. Else NULL. For "operator new" and for a
// conversion such as "operator bool", that is the end of the word "operator".
static const char *skip_operator(const char *name, const char *at) {
  const char *sign = at == name || !is_in_word(at[-1]) ? text_after(at, "operator") : NULL;
  if (!sign || is_in_word(*sign))
    return NULL;
  if (text_after(sign, "()") || text_after(sign, "[]"))
    return sign + 2;
  if (*sign != '<')
    return sign + strspn(sign, "+-*/%^&|~!=>,");
  // The demangler puts no space before template arguments: "operator<<int>" is "operator<".
  if (sign[1] == '<' && strchr("(<=[ ", sign[2]))
    return sign + 2 + (sign[2] == '=');
  return sign + (text_after(sign, "<=>") ? 3 : sign[1] == '=' ? 2 : 1);
}

// The end of the brackets that open at `start`, or NULL if they do not close.
static const char *skip_brackets(const char *start) {
  int angles = 0, others = 0;
  for (const char *at = start, *operator_end; *at; at++) {
    if (*at == 'o' && (operator_end = skip_operator(start, at))) {
      at = operator_end - 1;
    } else if (*at == '(' || *at == '[' || *at == '{') {
      others++;
    } else if (*at == ')' || *at == ']' || *at == '}') {
      others--;
    } else if (!others && *at == '<') {
      // A comparison or a shift, as in "enable_if<N < 3>", has spaces around it.
      size_t length = strspn(at, "<=");
      if (at != start && at[-1] == ' ' && at[length] == ' ')
        at += length;
      else
        angles++;
    } else if (!others && *at == '>') {
      // "->" is ".>" in Rust's legacy symbols. "Ts...>" does close.
      angles -= at[-1] != '-' && !(at[-1] == '.' && at[-2] == ' ') && at[1] != '=';
    }
    if (angles <= 0 && others <= 0)
      return at + 1;
  }
  return NULL;
}

static const char *skip_any(const char *at, const char *const texts[]) {
  for (const char *const *text = texts; *text;) {
    const char *rest = text_after(at, *text);
    at = rest ? rest : at;
    text = rest ? texts : text + 1;
  }
  return at;
}

#define SKIP_ANY(at, ...) skip_any(at, (const char *const[]){__VA_ARGS__, NULL})

// ---- A name

enum { KEPT_PARTS = 3 };

struct shortener {
  struct buffer *out;
  const char *name, *at;
  size_t start;             // of the short name in `out`
  size_t parts[KEPT_PARTS]; // where its last named parts start in `out`, the last one first
  bool is_in_operator;      // such as "operator unsigned int", whose spaces are part of the name
};

static void start_over(struct shortener *shortener) {
  shortener->out->length = shortener->start;
  for (size_t i = 0; i < KEPT_PARTS; i++)
    shortener->parts[i] = shortener->start;
}

static void copy_to(struct shortener *shortener, const char *end) {
  buffer_append(shortener->out, shortener->at, (size_t)(end - shortener->at));
  shortener->at = end;
}

// Rust's "<a::Type<T> as b::Trait>" and "<impl b::Trait for a::Type>" lose their paths.
static void copy_qualifier(struct shortener *shortener, const char *end) {
  struct buffer *out = shortener->out;
  size_t word = out->length;
  for (const char *at = shortener->at, *rest; at < end; at++) {
    bool is_turbofish = text_after(at, "::<") && !text_after(at, "::<impl ");
    at += is_turbofish ? 2 : 0;
    if (*at == '<' && at != shortener->at && (is_turbofish || is_in_word(at[-1])) &&
        (rest = skip_brackets(at))) {
      buffer_append_string(out, "<…>");
      at = rest - 1;
    } else if (text_after(at, "::") && is_in_word(at[2]) && word < out->length) {
      out->length = word;
      at++;
    } else {
      buffer_append_byte(out, *at);
      word = is_in_word(*at) ? word : out->length;
    }
  }
  shortener->at = end;
}

static bool starts_qualifier(const char *at) {
  return text_after(at, "<impl ") || text_after(at, "<lambda"); // the second is Microsoft's
}

static void take_separator(struct shortener *shortener) {
  const char *next = shortener->at + 2;
  const char *end = *next == '<' && !starts_qualifier(next) ? skip_brackets(next) : NULL;
  if (end) { // Rust's "function::<T>"
    buffer_append_string(shortener->out, "<…>");
    shortener->at = end;
    return;
  }
  copy_to(shortener, next);
  // A lambda or a closure is known by the function around it, so it does not count as a part.
  if (shortener->is_in_operator || *next == '\'' || *next == '$' || *next == '{')
    return;
  memmove(shortener->parts + 1, shortener->parts, sizeof(size_t) * (KEPT_PARTS - 1));
  shortener->parts[0] = shortener->out->length;
}

static void take_angles(struct shortener *shortener, const char *end) {
  const char *at = shortener->at;
  if (at == shortener->name || at[-1] == ':') {
    copy_qualifier(shortener, end);
  } else {
    // Without the space, "operator<" with its arguments would read as "operator<<".
    buffer_append_string(shortener->out, at[-1] == '<' ? " <…>" : "<…>");
    shortener->at = end;
  }
}

// Of all that follows the parameters, only what tells the function from another is kept: the
// " (.cold.1)" of a clone, and the " [jfptr wrapper]" of a JIT.
static void take_ending(struct shortener *shortener, const char *after) {
  const char *clone = strstr(after, " (.");
  shortener->at = clone ? clone : text_ends_with(after, " wrapper]") ? after : "";
  copy_to(shortener, shortener->at + strlen(shortener->at));
}

static void take_parentheses(struct shortener *shortener, const char *end) {
  const char *at = shortener->at;
  const char *after = SKIP_ANY(end, " const", " volatile", " restrict", " &&", " &");
  int before = at == shortener->name ? 0 : at[-1];
  if (before == ' ' && (at[1] == '*' || at[1] == '&')) {
    shortener->at += 1 + strspn(at + 1, "*&"); // "void (*name(int))(char)" returns a pointer
  } else if (!before || before == ' ' || before == ':') {
    copy_to(shortener, end); // Julia's "Base.:(==)"
  } else if (text_after(after, "::")) {
    shortener->at = after; // the parameters of the function around a lambda, or of the lambda
    shortener->is_in_operator = false;
  } else if (*end == '.' || (before == '!' && *end == '(') ||
             text_ends_with(buffer_string(shortener->out), "decltype")) {
    buffer_append_string(shortener->out, "(…)"); // Zig's "List(u8).append", D's "to!(int)(char)"
    shortener->at = end;
  } else {
    take_ending(shortener, end);
  }
}

static void take_next(struct shortener *shortener) {
  const char *at = shortener->at, *end;
  if ((end = SKIP_ANY(at, "(anonymous namespace)::", "`anonymous namespace'::")) != at ||
      (text_after(at, "[abi:") && (end = skip_brackets(at)))) {
    shortener->at = end;
  } else if ((end = skip_operator(shortener->name, at))) {
    shortener->is_in_operator = true;
    copy_to(shortener, end);
  } else if (text_after(at, "::")) {
    take_separator(shortener);
  } else if (text_after(at, " (.")) {
    take_ending(shortener, at);
  } else if (*at == ' ' && !shortener->is_in_operator && strchr(at, '(')) {
    start_over(shortener); // all before it was the return type
    shortener->at++;
  } else if (!strchr("<([{", *at) || !(end = skip_brackets(at))) {
    copy_to(shortener, at + 1);
  } else if (*at == '<') {
    take_angles(shortener, end);
  } else if (*at == '(') {
    take_parentheses(shortener, end);
  } else {
    copy_to(shortener, end);
  }
}

static size_t shorten(struct buffer *out, const char *name) {
  struct shortener shortener = {out, name, name, .start = out->length};
  start_over(&shortener);
  while (*shortener.at)
    take_next(&shortener);
  // The end of "app::core::run" would pass for a function of the standard library.
  const char *last_two = buffer_string(out) + shortener.parts[1];
  return shortener.parts[SKIP_ANY(last_two, "std::", "core::", "alloc::") != last_two ? 2 : 1];
}

size_t names_short(struct buffer *out, const char *name) {
  size_t start = out->length;
  // An asm label can make any text a symbol. In Rust, a name that starts with "<" has a path.
  if (!name[strcspn(name, "<([:")] || (name[0] == '<' && !strstr(name, ">::"))) {
    buffer_append_string(out, name);
    return start;
  }
  // These say something of another function: "(cycle of 3, with f(int))", "virtual thunk to f()".
  bool is_cycle = text_after(name, "(cycle of ") && text_ends_with(name, ")");
  const char *link = is_cycle ? ", with " : " thunk to ", *found = strstr(name, link);
  if (!found)
    return shorten(out, name);
  const char *other = found + strlen(link);
  SCOPED(buffer) inner = {0};
  buffer_append(&inner, other, strlen(other) - is_cycle);
  buffer_append(out, name, (size_t)(other - name));
  shorten(out, buffer_string(&inner));
  buffer_append_string(out, is_cycle ? ")" : "");
  return start;
}

// ---- Names in a remark

// The quote that closes the one at `start`, or NULL. Names have quotes too: "f()::'lambda'(int)".
static const char *find_closing_quote(const char *start) {
  for (const char *at = start + 1, *end; *at; at++) {
    if ((end = skip_operator(start, at)) || (strchr("<(", *at) && (end = skip_brackets(at))))
      at = end - 1;
    else if (*at == '\'' && !is_in_word(at[1]) && at[1] != '(' && at[1] != '<' &&
             !text_after(at + 1, "::"))
      return at;
  }
  return NULL;
}

void names_shorten_quoted(struct buffer *out, const char *text) {
  SCOPED(buffer) name = {0}, shortened = {0};
  const char *rest = text;
  for (const char *at = text; (at = strchr(at, '\'')); at++) {
    const char *end = at == text || at[-1] == ' ' ? find_closing_quote(at) : NULL;
    if (!end)
      continue;
    name.length = shortened.length = 0;
    buffer_append(&name, at + 1, (size_t)(end - at - 1));
    // Remarks also quote pragmas and code, which have no scope.
    if (strstr(buffer_string(&name), "::")) {
      size_t last = names_short(&shortened, name.bytes);
      buffer_append(out, rest, (size_t)(at + 1 - rest));
      buffer_append_string(out, buffer_string(&shortened) + last);
      rest = end;
    }
    at = end;
  }
  buffer_append_string(out, rest);
}
