#include "names/zig.h"

#include "base/text.h"

#include <ctype.h>

#define INSTANCE "__anon"

static bool is_in_identifier(char byte) {
  return isalnum((unsigned char)byte) || byte == '_';
}

// Every symbol but an exported one starts with the name of its file, and a dot.
static bool may_be_zigs(const char *symbol) {
  const char *at = symbol;
  while (is_in_identifier(*at) || *at == '-')
    at++;
  return at > symbol && *at == '.' && !(symbol[0] == '_' && isupper((unsigned char)symbol[1]));
}

// If a word such as "__struct" and its number are at `at`, gives that word and sets `*rest`.
static const char *numbered_word(const char *at, const char **rest) {
  static const char *const words[] = {INSTANCE, "__struct", "__enum", "__union", "__opaque"};
  for (size_t i = 0; at[0] == '_' && i < COUNT_OF(words); i++) {
    const char *end = text_after(at, words[i]);
    size_t digits = end && *end == '_' ? strspn(end + 1, "0123456789") : 0;
    if (digits && !is_in_identifier(end[1 + digits])) {
      *rest = end + 1 + digits;
      return words[i];
    }
  }
  return NULL;
}

// What follows the arguments that open at `at`. They may hold strings, with parentheses in them.
static const char *after_arguments(const char *at) {
  bool is_quoted = false;
  for (size_t depth = 0; *at; at++) {
    if (is_quoted && *at == '\\' && at[1])
      at++;
    else if (*at == '"')
      is_quoted = !is_quoted;
    else if (!is_quoted && *at == '(')
      depth++;
    else if (!is_quoted && *at == ')' && !--depth)
      return at + 1;
  }
  return at;
}

// Returns whether it left anything out that makes the result differ from the symbol, or with
// `as_template` that makes it a template.
static bool append_shortened(struct buffer *out, const char *symbol, bool as_template) {
  if (!may_be_zigs(symbol))
    return false;
  size_t start = out->length;
  bool is_shortened = false;
  for (const char *at = symbol; *at;) {
    const char *word = numbered_word(at, &at);
    if (word) {
      bool is_instance = strcmp(word, INSTANCE) == 0;
      buffer_append_string(out, !is_instance ? word : as_template ? "()" : "");
      is_shortened |= is_instance || !as_template;
    } else if (as_template && *at == '(' && is_in_identifier(at[-1])) {
      buffer_append_string(out, "()");
      at = after_arguments(at);
      is_shortened = true;
    } else {
      buffer_append_byte(out, *at++);
    }
  }
  if (!is_shortened)
    out->length = start;
  return is_shortened;
}

bool zig_name(struct buffer *out, const char *symbol) {
  return strstr(symbol, "__") && append_shortened(out, symbol, false);
}

bool zig_template(struct buffer *out, const char *symbol) {
  return append_shortened(out, symbol, true);
}
