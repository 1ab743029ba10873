// LLVM's demangler for D knows no function types, so this uses the one in GCC's libiberty.
#include "names/dlang.h"

#include "base/text.h"

#include <ctype.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

// Distributions disagree on where its header goes. The result is from malloc(), or NULL.
char *dlang_demangle(const char *symbol, int options);

// libiberty bounds neither its recursion nor its output.
enum { MAX_SYMBOL_BYTES = 4096, MAX_EXPANDED_BYTES = 1 << 24 };

// The distance that a back reference gives, in base 26: capitals, and then one small letter.
static size_t distance_back(const char *digits) {
  size_t distance = 0;
  for (; isupper((unsigned char)*digits) && distance < MAX_SYMBOL_BYTES; digits++)
    distance = distance * 26 + (size_t)(*digits - 'A');
  return islower((unsigned char)*digits) ? distance * 26 + (size_t)(*digits - 'a') : 0;
}

// A "Q" repeats an earlier identifier or type, and that type may hold more of them, so a short
// symbol can stand for gigabytes. This assumes the worst: that the type reaches up to the "Q".
static bool expands_modestly(const char *symbol, size_t length) {
  uint32_t expanded[MAX_SYMBOL_BYTES + 1]; // the length so far, before each byte
  expanded[0] = 0;
  for (size_t at = 0; at < length; at++) {
    size_t back = symbol[at] == 'Q' ? distance_back(symbol + at + 1) : 0;
    bool repeats_type = back && back <= at && !isdigit((unsigned char)symbol[at - back]);
    expanded[at + 1] = expanded[at] + 1 + (repeats_type ? expanded[at] - expanded[at - back] : 0);
    if (expanded[at + 1] > MAX_EXPANDED_BYTES)
      return false;
  }
  return true;
}

bool dlang_name(struct buffer *out, const char *symbol, const char **rest) {
  size_t length = text_after(symbol, "_D") ? strcspn(symbol, ".") : 0;
  if (!length || length > MAX_SYMBOL_BYTES || !expands_modestly(symbol, length))
    return false;
  char mangled[MAX_SYMBOL_BYTES + 1];
  *(char *)mempcpy(mangled, symbol, length) = '\0';
  char *name = dlang_demangle(mangled, 0);
  if (!name)
    return false;
  buffer_append_string(out, name);
  free(name);
  *rest = symbol + length;
  return true;
}

bool dlang_template(struct buffer *out, const char *name) {
  if (!strstr(name, "!("))
    return false;
  for (int depth = 0; *name; name++) {
    // After the last list of parameters come only attributes, such as " const".
    if (!depth && *name == ' ')
      break;
    if (!depth && *name != '(')
      buffer_append(out, *name == '!' ? "!()" : name, *name == '!' ? 3 : 1);
    depth += (*name == '(') - (*name == ')');
  }
  return true;
}
