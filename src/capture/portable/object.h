// Reads the sizes of functions and sections from an object file that a compiler has just written.
#pragma once

#include "capture/recorder/recorder.h"

// Logs the sizes of the stage's functions, and sets `found` to how many of them have a symbol.
// False unless `object` is a whole little-endian ELF object with a symbol table.
bool object_log_sizes(struct slice object, struct recorder *log, size_t *found);
