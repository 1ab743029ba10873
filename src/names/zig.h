// Zig's symbols are its source names, as in "array_list.Aligned(u8,null).append".
//
// An instance of a generic function, and a type without a name, get a number:
// "mem.sort__anon_2111", "main.run__struct_2934". That is an index in one of the compiler's tables,
// so nearly any edit of the program changes it, and the names made here leave it out. Nothing else
// tells the instances of a generic function apart, so they share a name, as those of Rust's legacy
// symbols do.
#pragma once

#include "base/buffer.h"

#include <stdbool.h>

// Appends the symbol without its numbers: "mem.sort", "main.run__struct". False, with nothing
// appended, if it has none.
bool zig_name(struct buffer *out, const char *symbol);

// Appends "mem.sort()" or "array_list.Aligned().append". False, with nothing appended, if the
// symbol is not that of an instance of a generic function, or of a function in a generic type.
bool zig_template(struct buffer *out, const char *symbol);
