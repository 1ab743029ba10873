// Rust's symbols, in both of its schemes.
#pragma once

#include "base/buffer.h"

#include <stdbool.h>

enum rust_scheme { RUST_NONE, RUST_LEGACY, RUST_V0 };

// Appends the path that a symbol stands for, without hashes, and sets `*rest` to what follows the
// mangled part (".cold.1", or nothing). Appends nothing if the symbol is not Rust's.
enum rust_scheme rust_demangle(struct buffer *out, const char *symbol, const char **rest);

// Appends `path` with every list of generic arguments emptied. False if it had none.
bool rust_empty_generics(struct buffer *out, const char *path);
