// What the question `probes` and its modes share. `probes --rewrite` is in front/cli/probes.c.
#pragma once

#include "ask/question.h"
#include "binary/probe_inventory.h"

#define BINARY_OPERAND                                                                             \
  {"binary", "BINARY", "an executable, library or object file", .is_operand = true,                \
   .is_required = true}
#define ONE_BINARY "give an executable, library or object file; only --check takes a second file"
#define PROBES_OF_FUNCTION                                                                         \
  {"function", "NAME", .help = "only this function, and what is inlined into it; or its GUID"}

enum { PROBES_TABLE_ROWS = 40 };

// On a terminal, `probes` has this many columns, and every cell is printable text or null. If the
// request's `text_form_data` is set, it points to a `size_t` that receives the total number of
// probes before the first row is sent.
enum { PROBES_PEOPLE_COLUMNS = 7 };

// Reads the probes of the request's "binary", and has `list` answer from them.
bool probes_answer(struct request *request,
                   bool (*list)(struct request *request, const struct probe_set *set));

// A `suggest` function (see struct question) that lists the probes of the first row's function.
void probes_suggest_function(struct request *request);

// NULL for an unknown one.
const char *probe_type_name(enum probe_type type);

// ---- probe_functions.c: the names of the functions in a binary, each worked out once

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

// The request's "function", if any, selects the functions that it names (by symbol, source name or
// GUID) or, if there are none, those whose names it is a part of. It warns if there are none.
void probe_functions_start(struct probe_functions *functions, const struct probe_set *set,
                           struct request *request);

// The GUID may also be the hash of an ELF symbol.
struct probe_function *probe_functions_get(struct probe_functions *functions, uint64_t guid);

void probe_functions_free(struct probe_functions *functions);
