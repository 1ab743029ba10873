// The names of the functions in a binary, each worked out once, and the filter that selects them.
#pragma once

#include "binary/probes.h"
#include "model/rows.h"

struct probe_function {
  const char *guid;            // in hexadecimal
  const char *symbol, *source; // NULL if nothing in the file names it
  const char *key;             // NULL also for a static function: the file does not tell its path
  const char *label;           // printable: its source name without parameters, or its GUID
  bool is_selected;
};

struct probe_functions {
  const struct probe_set *set;
  bool is_filtered;
  struct map by_guid;
  struct arena arena;
};

// `filter`, which may be NULL, selects the functions that it names (by symbol, source name or
// GUID) or, if there are none, those whose names it is a part of. It warns if there are none.
void probe_functions_start(struct probe_functions *functions, const struct probe_set *set,
                           const char *filter, struct row_notes *notes);

// The GUID may also be the hash of an ELF symbol.
struct probe_function *probe_functions_get(struct probe_functions *functions, uint64_t guid);

void probe_functions_free(struct probe_functions *functions);
