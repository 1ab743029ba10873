// A sorted list of function ids, for callers that show one page at a time. Names are demangled only
// to search or sort by name, and for the rows on the page.
#pragma once

#include "ask/request.h"

typedef VECTOR(int64_t) id_list;

struct function_list_request {
  int64_t module;   // or 0 for all
  const char *text; // a part of the name or the symbol, in any case; or NULL
  // A column's key, or "match" for the closest to `text` and then the costliest.
  const char *order;
  bool ascending;
};

// Appends the matching functions' ids, sorted. Fails if `request->order` is not supported.
bool function_list_find(struct database *database, const struct function_list_request *request,
                        id_list *ids, struct error *error);

// Whether function_list_find() can order by this column.
bool function_list_can_order_by(const char *key);

enum { FUNCTION_LIST_COLUMNS = 11 };
extern const struct column function_list_columns[FUNCTION_LIST_COLUMNS];

void function_list_send(struct request *request, const int64_t *ids, size_t count,
                        struct row_sink *sink);

// The id of the function with `symbol` (as valid UTF-8) in `module`; else of its costliest copy in
// any module, so that a viewer URL still works after re-recording. 0 if there is none.
int64_t function_with_symbol(struct database *database, const char *symbol, int64_t module);

// A request that selects only function `id`, both before and after an LTO link if there is one.
struct subject_request function_as_subject(struct database *database, int64_t id,
                                           struct arena *arena);
