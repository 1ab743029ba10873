// All functions in an order, for those who show a few at a time. Ordering a million takes no names,
// unless it is by name, and only the rows that are shown are described.
#pragma once

#include "model/subject.h"

typedef VECTOR(int64_t) id_list;

struct function_list_request {
  int64_t module;   // or 0 for all
  const char *text; // a part of the name or the symbol, in any case; or NULL
  // A column's key, or "match" for the closest to `text` and then the costliest.
  const char *order;
  bool ascending;
};

// Appends their ids. Fails if they cannot be put in that order.
bool function_list_find(struct database *database, const struct function_list_request *request,
                        id_list *ids, struct error *error);

// Whether function_list_find() can order by this column.
bool function_list_can_order_by(const char *key);

enum { FUNCTION_LIST_COLUMNS = 11 };
extern const struct column function_list_columns[FUNCTION_LIST_COLUMNS];

void function_list_send(struct database *database, const int64_t *ids, size_t count,
                        struct row_sink *sink);

// The function with this symbol, as it is shown, in that module; failing that, its costliest copy
// in any, so that a link outlives a new recording. 0 if there is none.
int64_t function_with_symbol(struct database *database, const char *symbol, int64_t module);

// How to ask for the history of just this function, on both sides of an LTO link if there is one.
struct subject_request function_as_subject(struct database *database, int64_t id,
                                           struct arena *arena);
