// The one function that a user means, in each module that it passed through.
#pragma once

#include "model/selection.h"

struct subject_request {
  const char *function, *module, *phase; // the last two may be NULL
};

// A function as it is in one module. Its strings are in the notes' arena.
struct function_instance {
  int64_t function, module;
  const char *symbol, *module_name, *phase;
};

struct subject {
  const char *name, *key;
  struct function_instance parts[2]; // under LTO, before the link and in it
  size_t part_count;
};

// Fails, and lists them, if several functions match. Of the copies of one, it takes the costliest.
bool subject_find(struct subject *subject, struct database *database,
                  const struct subject_request *request, struct row_notes *notes,
                  struct error *error);

// A pass as users name it, with a run: "gvn", "GVNPass:2".
struct pass_choice {
  const char *name;
  int64_t run; // 0 if none is given
};

struct pass_choice subject_parse_pass(struct arena *arena, const char *text);

// The passes that `name` selects. Fails if it is only a part of several names. Free the set's map.
bool subject_select_pass(struct database *database, const char *name, struct id_set *passes,
                         struct error *error);
