// Where the bytes of machine code came from.
#pragma once

#include "model/places.h"
#include "model/selection.h"

enum size_grouping {
  SIZE_BY_FUNCTION,
  SIZE_BY_TEMPLATE,
  SIZE_BY_FILE,
  SIZE_BY_LINE,
  SIZE_BY_INLINEE
};

struct size_request {
  enum size_grouping grouping;
  struct filters filters;
  struct place_filter place; // only for files, lines and inlinees
  size_t limit;              // 0 for all
};

// False if `name` is not "function", "template", "file", "line" or "inlinee".
bool size_parse_grouping(const char *name, enum size_grouping *grouping);

// Without a `place`, the bytes of all rows add up to those of the selected functions.
bool query_size(struct database *database, const struct size_request *request,
                struct row_sink *sink, struct row_notes *notes, struct error *error);
