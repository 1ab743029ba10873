// The symbols of the D language.
#pragma once

#include "base/buffer.h"

#include <stdbool.h>

// Appends a name such as "shapes.largest!(int).largest(int[])", and points `*rest` at what a pass
// added to the symbol. False, with nothing appended, if the symbol is not D's or is too large.
bool dlang_name(struct buffer *out, const char *symbol, const char **rest);

// Appends such a name without its parameters and template arguments: "shapes.largest!().largest".
// False, with nothing appended, if it has no template arguments.
bool dlang_template(struct buffer *out, const char *name);
