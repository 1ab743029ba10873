// The symbols of flang, which spell out the scopes around a procedure.
#pragma once

#include "base/buffer.h"

#include <stdbool.h>

// Appends a name such as "module::procedure", and points `*rest` at what a pass added to the
// symbol, as in ".specialized.1". False, with nothing appended, if the symbol is not a procedure of
// flang's.
bool fortran_demangle(struct buffer *out, const char *symbol, const char **rest);
