// After "_Q" come the scopes and then the procedure. Each is a capital letter for its kind, and its
// name in lower case: "_QMsumsFscalePtwice" is the procedure twice, inside the procedure scale, in
// the module sums. S is a submodule, and the main program is an F without a name.
#include "names/fortran.h"

#include "base/text.h"

#include <string.h>

bool fortran_demangle(struct buffer *out, const char *symbol, const char **rest) {
  if ((*rest = text_after(symbol, "_QQmain"))) { // the symbol does not keep the program's name
    buffer_append_string(out, "main program");
    return true;
  }
  size_t start = out->length;
  for (const char *at = text_after(symbol, "_Q"); at && *at && strchr("MSFP", *at);) {
    char kind = *at++;
    size_t length = strspn(at, "abcdefghijklmnopqrstuvwxyz0123456789_$");
    buffer_append(out, at, length);
    *rest = at += length;
    if (kind == 'P' && length && (!*at || *at == '.'))
      return true;
    buffer_append_string(out, length ? "::" : "");
  }
  out->length = start;
  return false;
}
