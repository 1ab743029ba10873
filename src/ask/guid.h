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

struct guid_request {
  char *const *words; // names and GUIDs, up to a NULL
  const char *local;  // the source file of local functions, or NULL
  bool uses_colon;    // after that file's name, as LLVM did before 18
  const char *input;  // a recording or an ELF file; it is read only if there is a GUID to look up
  size_t limit;       // 0 for all
};

// One row for each word.
bool query_guid(const struct guid_request *request, struct row_sink *sink, struct row_notes *notes,
                struct error *error);
