// A sorted list of function ids, for callers that show one page at a time. Names are demangled only
// to search or sort by name, and for the rows on the page.
#pragma once

#include "ask/request.h"

typedef VECTOR(int64_t) id_list;

struct function_list_request {
  int64_t module; // or 0 for all
  // A part of the name or the short name, in any case; or NULL. It may also be a part of the symbol
  // if the order is "match", and else of the module's name or its lto_phase().
  const char *text;
  const char *template; // only its instances; or NULL
  bool has_other_work;  // also the rows for whole modules, and for cycles of the call graph
  // A column's key, or "match" for the closest to `text` and then the costliest.
  const char *order;
  bool ascending;
};

// Appends the matching functions' ids, sorted. Fails if `request->order` is not supported.
bool function_list_find(struct database *database, const struct function_list_request *request,
                        id_list *ids, struct error *error);

// Whether function_list_find() can order by this column.
bool function_list_can_order_by(const char *key);

struct named {
  const char *name;
  int64_t id;
};

typedef VECTOR(struct named) named_list;

// Maps each id to the alphabetical rank of its name, from 1, and frees the list. Names that differ
// only in case have the same rank.
void rank_names(named_list *names, struct map *ranks);

enum { FUNCTION_LIST_COLUMNS = 15 };
extern const struct column function_list_columns[FUNCTION_LIST_COLUMNS];

void function_list_send(struct request *request, const int64_t *ids, size_t count,
                        struct row_sink *sink);

enum { ANY_MODULE = -1 };

// The id of the function that an address in the viewer names, or 0 if it is gone. The address may
// be from an earlier recording, so the symbol may have another hash or number by now, and a
// function that is not static may be in another module. `symbol` is valid UTF-8, and for a JIT's
// function it is the name. `module` is 0 if the address names a module that is gone.
int64_t function_with_symbol(struct database *database, const char *symbol, int64_t module);

// A request that selects only function `id`, both before and after an LTO link if there is one.
struct subject_request function_as_subject(struct database *database, int64_t id,
                                           struct arena *arena);
