// Adding up the bytes of the selected functions by file, by line or by inlined callee.
#pragma once

#include "model/places.h"
#include "model/selection.h"

// In the order of the choices of `size --by`.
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
};

struct size_group {
  int64_t bytes;
  int64_t id;        // of a function or a template
  const char *label; // an inlinee's symbol or name, or why the bytes have no place
  bool is_remainder;
  const char *file; // as it is stored
  uint32_t line;
  int64_t count;       // copies of a template, or places where a callee was inlined
  int64_t total_bytes; // of an inlinee, with all that was inlined into it
  size_t sequence;
};

typedef VECTOR(struct size_group) size_group_list;

// `total_bytes` is that of the selected functions; what no block accounts for becomes a group.
// Texts go into the arena of `notes`.
void size_groups_by_origin(struct database *database, const struct size_request *request,
                           const struct selection *selection, int64_t total_bytes,
                           size_group_list *groups, struct row_notes *notes);
