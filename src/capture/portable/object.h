// Reads the sizes of functions and sections from an object file that a compiler has just written.
#pragma once

#include "capture/recorder/recorder.h"

// Logs the sizes of the stage's functions, and sets `found` to how many of them have a symbol.
// False unless `object` is a whole little-endian ELF object with a symbol table.
bool object_log_sizes(struct slice object, struct recorder *log, size_t *found);

typedef void object_visitor(void *context, struct slice name, enum log_linkage linkage,
                            uint32_t bytes);

// Calls `visit` for each function in the symbol table of such an object, or of a linked program.
void object_list_functions(struct slice bytes, object_visitor *visit, void *context);
