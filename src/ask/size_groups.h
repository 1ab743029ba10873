// Adding up the bytes of the selected functions by file, by line or by inlined callee.
#pragma once

#include "ask/size.h"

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
