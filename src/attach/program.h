// Whether the preload library can be loaded into a program that is about to run.
#pragma once

#include <stdbool.h>

// False if the program needs another dynamic loader than the running one (it is 32-bit, for another
// processor, or linked to another libc), which would complain or fail, or if it needs the shared
// AddressSanitizer runtime. A script is judged by its interpreter. With `search_path`, a name
// without a slash is looked up as execvp() does.
//
// Allocates nothing, so it is safe after vfork().
bool program_accepts_preload(const char *file, bool search_path);
