#include "names/names.h"

#include "base/text.h"
#include "names/dlang.h"
#include "names/fortran.h"
#include "names/llvm/demangle.h"
#include "names/rust.h"
#include "names/zig.h"

#include <md5.h>
#include <stdlib.h>
#include <string.h>

static const char digits[] = "0123456789";

// The length of the ".llvm.N" or ".__uniq.N" at `at`, or 0. N differs from one checkout to the
// next.
static size_t unstable_suffix(const char *at) {
  const char *number = text_after(at, ".llvm.");
  number = number ? number : text_after(at, ".__uniq.");
  size_t length = number ? strspn(number, digits) : 0;
  return length ? (size_t)(number - at) + length : 0;
}

static void append_stable(struct buffer *out, const char *symbol) {
  SCOPED(buffer) of_zig = {0};
  if (zig_name(&of_zig, symbol))
    symbol = buffer_string(&of_zig);
  while (*symbol) {
    size_t plain = 1 + strcspn(symbol + 1, "."), unstable = unstable_suffix(symbol);
    if (!unstable)
      buffer_append(out, symbol, plain);
    symbol += unstable ? unstable : plain;
  }
}

// Takes ownership of `name`.
static bool append_owned(struct buffer *out, char *name) {
  if (!name)
    return false;
  buffer_append_string(out, name);
  free(name);
  return true;
}

static size_t itanium_length(const char *symbol) {
  return symbol[0] == '_' && symbol[1] == 'Z' ? strcspn(symbol, ".") : 0;
}

// What a pass added to the name of a function it made: "f(int) (.cold.1)".
static void append_clone_suffix(struct buffer *out, const char *rest) {
  size_t before = out->length;
  buffer_append_string(out, " (");
  append_stable(out, rest);
  if (out->length == before + 2)
    out->length = before;
  else
    buffer_append_byte(out, ')');
}

void names_source(struct buffer *out, const char *symbol) {
  const char *rest;
  size_t length = itanium_length(symbol);
  if (rust_demangle(out, symbol, &rest) || fortran_demangle(out, symbol, &rest) ||
      dlang_name(out, symbol, &rest))
    append_clone_suffix(out, rest);
  else if (length && append_owned(out, demangle_itanium(symbol, length)))
    append_clone_suffix(out, symbol + length);
  else if (symbol[0] != '?' || !append_owned(out, demangle_microsoft(symbol, strlen(symbol))))
    append_stable(out, symbol);
}

// "std::vector<int>::at(unsigned) const" becomes "std::vector<>::at".
static bool append_microsoft_template(struct buffer *out, const char *symbol) {
  char *name = strstr(symbol, "?$") ? demangle_microsoft(symbol, strlen(symbol)) : NULL;
  if (!name)
    return false;
  size_t start = out->length;
  rust_empty_generics(out, name);
  free(name);
  out->length = start + names_length_before_parameters(buffer_string(out) + start);
  return true;
}

bool names_template(struct buffer *out, const char *symbol) {
  struct buffer path = {0};
  const char *rest;
  enum rust_scheme scheme = rust_demangle(&path, symbol, &rest);
  if (scheme) {
    size_t start = out->length;
    bool generic = rust_empty_generics(out, buffer_string(&path)) || scheme == RUST_LEGACY;
    buffer_free(&path);
    if (!generic)
      out->length = start;
    return generic;
  }
  if (dlang_name(&path, symbol, &rest)) {
    bool is_template = dlang_template(out, buffer_string(&path));
    buffer_free(&path);
    return is_template;
  }
  size_t length = itanium_length(symbol);
  if (length)
    return append_owned(out, demangle_itanium_template(symbol, length));
  if (symbol[0] == '?')
    return append_microsoft_template(out, symbol);
  SCOPED(buffer) plain = {0};
  buffer_append(&plain, symbol, names_length_before_promotion(symbol));
  return zig_template(out, buffer_string(&plain));
}

void names_stable_key(struct buffer *out, const char *symbol, const char *file) {
  // A Rust path starts with its crate, and rustc moves functions between its modules freely.
  const char *rest = symbol;
  if (!rust_demangle(out, symbol, &rest) && file)
    buffer_format(out, "%s:", file);
  append_stable(out, rest);
}

uint64_t names_guid(const char *symbol, const char *source) {
  MD5_CTX state;
  MD5Init(&state);
  if (source) {
    source = source[0] ? source : "<unknown>";
    MD5Update(&state, (const uint8_t *)source, strlen(source));
    MD5Update(&state, (const uint8_t *)";", 1);
  }
  MD5Update(&state, (const uint8_t *)symbol, strlen(symbol));
  uint8_t digest[MD5_DIGEST_LENGTH];
  MD5Final(digest, &state);
  uint64_t guid = 0;
  for (int i = 7; i >= 0; i--)
    guid = guid << 8 | digest[i];
  return guid;
}

size_t names_length_before_promotion(const char *symbol) {
  const char *suffix = strstr(symbol, ".llvm.");
  return suffix && !suffix[unstable_suffix(suffix)] ? (size_t)(suffix - symbol) : strlen(symbol);
}

size_t names_length_before_renaming(const char *symbol) {
  const char *dot = strrchr(symbol, '.');
  bool numbered = dot && dot != symbol && dot[1] && !dot[1 + strspn(dot + 1, digits)];
  return numbered ? (size_t)(dot - symbol) : strlen(symbol);
}

size_t names_length_before_parameters(const char *name) {
  // Not "(anonymous namespace)", the name of "operator()", or a type inside "<>" or D's "!()".
  int depth = 0, d_depth = 0;
  for (const char *at = name; *at; at++) {
    const char *operator_end = text_after(at, "operator");
    if (d_depth || (*at == '(' && at > name && at[-1] == '!' && !strstr(name, "operator!")))
      d_depth += (*at == '(') - (*at == ')');
    else if (operator_end && *operator_end)
      at = operator_end + (text_after(operator_end, "()") ? 2 : strspn(operator_end, "<>-=")) - 1;
    else if (*at == '(' && depth <= 0 && at > name && at[-1] != ':' && at[-1] != ' ')
      return (size_t)(at - name);
    else
      depth += (*at == '<') - (*at == '>');
  }
  return strlen(name);
}
