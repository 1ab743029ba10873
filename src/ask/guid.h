// From a function's name to LLVM's GUID, and back.
#pragma once

#include "binary/elf.h"
#include "model/rows.h"

// "0x" and hexadecimal digits, or a decimal number, which may be negative as an i64 is in IR.
bool guid_parse(const char *text, uint64_t *guid);
const char *guid_format(struct arena *arena, uint64_t guid);

// The stable key of a function of a binary, given the plain GUID of its name. NULL if it is static,
// since the key would hold the path of its source.
const char *guid_key_in_binary(struct arena *arena, struct elf_file *file, const char *name,
                               uint64_t guid);
