// The passes, functions and modules that a user's filters name.
//
// A filter selects its exact matches or, if there are none, all names that contain it.
#pragma once

#include "model/rows.h"
#include "store/database.h"

// Each may be NULL.
struct filters {
  const char *pass;     // LLVM's name or the pipeline name, in any case
  const char *function; // a symbol, a source name with or without parameters, or a stable key
  const char *module;   // a path or its last components, or "#" and a module_id
};

// A `filters.function` of "function_id#12" selects the function with id 12, whatever its name.
#define FUNCTION_BY_ID "function_id#"

struct id_set {
  bool restricted; // if not, it holds everything
  struct map ids;
};

struct selection {
  struct id_set passes, functions, modules;
};

static inline bool id_set_holds(const struct id_set *set, int64_t id) {
  return !set->restricted || map_get(&set->ids, (uint64_t)id);
}

// A filter that matches nothing adds a warning. `modules` also leaves out those that hold none of
// the selected functions.
void selection_load(struct selection *selection, struct database *database,
                    const struct filters *filters, struct row_notes *notes);
void selection_free(struct selection *selection);
