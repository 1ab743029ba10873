// The modules that a source line is likely to have gone through.
#pragma once

#include "model/places.h"
#include "model/subject.h"

struct line_modules {
  const char *path;                         // of the file, as fully as it is known
  VECTOR(struct function_instance) modules; // `function` and `symbol` are not set
};

// `filters` narrow the choice. The strings are in the notes' arena. Free the vector either way.
bool line_modules_find(struct line_modules *found, struct database *database,
                       const struct place_filter *place, const struct subject_request *filters,
                       struct row_notes *notes, struct error *error);
