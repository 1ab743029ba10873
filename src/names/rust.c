// A legacy symbol looks like C++: _ZN4core3ptr22drop_in_place$LT$T$GT$17h0123456789abcdefE. LLVM's
// demangler would leave its escapes and its hash in, so it is read here.
#include "names/rust.h"

#include "base/memory.h"
#include "base/text.h"
#include "names/llvm/demangle.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static const char hex_digits[] = "0123456789abcdef";

// Appends what the escape at `at` stands for, and returns what follows it; NULL if it is none.
static const char *unescape(struct buffer *out, const char *at, const char *end) {
  static const char *const escapes[] = {"@$SP$", "*$BP$", "&$RF$", "<$LT$",
                                        ">$GT$", "($LP$", ")$RP$", ",$C$"};
  for (size_t i = 0; i < COUNT_OF(escapes); i++) {
    const char *rest = at[1] == escapes[i][2] ? text_after(at, escapes[i] + 1) : NULL;
    if (rest && rest <= end) {
      buffer_append_byte(out, escapes[i][0]);
      return rest;
    }
  }
  size_t digits = at[1] == 'u' ? strspn(at + 2, hex_digits) : 0;
  if (!digits || digits > 6 || at + 2 + digits >= end || at[2 + digits] != '$')
    return NULL;
  unsigned long character = strtoul(at + 2, NULL, 16);
  if (!character || character > 0x10ffff)
    return NULL;
  text_append_character(out, (uint32_t)character);
  return at + 3 + digits;
}

static void append_segment(struct buffer *out, const char *at, const char *end) {
  if (end - at > 1 && at[0] == '_' && at[1] == '$')
    at++;
  while (at < end) {
    const char *plain = at;
    while (at < end && *at != '$' && *at != '.')
      at++;
    buffer_append(out, plain, (size_t)(at - plain));
    const char *rest = at < end && *at == '$' ? unescape(out, at, end) : NULL;
    if (rest) {
      at = rest;
    } else if (at + 1 < end && at[0] == '.' && at[1] == '.') {
      buffer_append(out, "::", 2);
      at += 2;
    } else if (at < end) {
      buffer_append_byte(out, *at++);
    }
  }
}

// The start of the last segment if that is "17h", sixteen digits and the closing "E"; else NULL.
static const char *walk_legacy(struct buffer *out, const char *symbol) {
  const char *first = text_after(symbol, "_ZN"), *end = symbol + strlen(symbol);
  for (const char *at = first; at && isdigit((unsigned char)*at);) {
    if (at != first && text_after(at, "17h") && strspn(at + 3, hex_digits) == 16 && at[19] == 'E')
      return at;
    size_t length = 0;
    for (; isdigit((unsigned char)*at) && length < (size_t)(end - symbol); at++)
      length = 10 * length + (size_t)(*at - '0');
    if (length > (size_t)(end - at))
      return NULL;
    if (out) {
      append_segment(out, at, at + length);
      buffer_append(out, "::", 2);
    }
    at += length;
  }
  return NULL;
}

enum rust_scheme rust_demangle(struct buffer *out, const char *symbol, const char **rest) {
  const char *hash = walk_legacy(NULL, symbol);
  if (hash && (!hash[20] || hash[20] == '.')) {
    walk_legacy(out, symbol);
    out->length -= strlen("::");
    *rest = hash + 20;
    return RUST_LEGACY;
  }
  size_t length = text_after(symbol, "_R") ? strcspn(symbol, ".") : 0;
  char *path = length ? demangle_rust(symbol, length) : NULL;
  if (!path)
    return RUST_NONE;
  buffer_append_string(out, path);
  free(path);
  *rest = symbol + length;
  return RUST_V0;
}

// A "<" also opens "<T as Trait>" and "<impl Trait for T>", which are kept.
static bool opens_arguments(const char *path, const char *at) {
  if (*at != '<' || at == path)
    return false;
  return at[-1] == ':' ? !text_after(at, "<impl ")
                       : isalnum((unsigned char)at[-1]) || at[-1] == '_';
}

bool rust_empty_generics(struct buffer *out, const char *path) {
  bool emptied = false;
  size_t depth = 0;
  for (const char *at = path; *at; at++) {
    if (depth) {
      bool arrow = at[-1] == '-' || at[-1] == '.'; // "->" is ".>" in a legacy symbol
      depth += *at == '<';
      depth -= *at == '>' && !arrow;
    } else if (opens_arguments(path, at)) {
      buffer_append(out, "<>", 2);
      emptied = true;
      depth = 1;
    } else {
      buffer_append_byte(out, *at);
    }
  }
  return emptied;
}
