// Names for GUIDs, from a file's symbols and debug information.
#pragma once

#include "binary/elf.h"

// Calls `found` with the name of every function that DWARF describes, inlined ones too, and with
// its GUID, until it returns false. Each name is hashed once, and lasts only for the call. Damaged
// debug information just ends the search.
void probe_names_from_dwarf(const struct elf_file *file,
                            bool (*found)(void *context, uint64_t guid, const char *name),
                            void *context);
