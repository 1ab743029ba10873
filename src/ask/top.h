// Where the time went.
#pragma once

#include "ask/arrange.h"
#include "model/ranking.h"

// The sorting and filtering of pairs. A large build has a hundred million, and describing each one
// for the arranger would take many minutes.
struct pair_order {
  const char *sort; // a key that pairs_can_be_sorted_by(), or NULL
  enum sort_direction direction;
  const char *filter; // or NULL
  bool is_for_page;   // the filter looks at the columns of ask/short_columns.h
};

struct top_request {
  enum grouping grouping;
  struct filters filters;
  size_t limit;     // 0 for all
  const char *name; // keep only headers or templates whose name contains this; or NULL
  const struct pair_order *order; // only for BY_PAIR; NULL for all pairs, the slowest first
  bool skips_warnings;
};

// Adds to `notes` only the warnings that are about the filters or the front end.
bool query_top(struct database *database, const struct build_cost *cost,
               const struct top_request *request, struct row_sink *sink, struct row_notes *notes,
               struct error *error);

#define SHARE_OF_BUILD_COLUMN {"share", "of build", COLUMN_SHARE, NEVER_NULL}

// ---- For the files that rank one grouping each

struct top_query {
  struct database *database;
  const struct top_request *request;
  const struct selection *selection;
  const struct build_cost *cost;
  struct row_sink *sink;
  struct row_notes *notes;
};

// top_pairs.c: the first `limit` pairs in the request's `order`. Free the rows with VECTOR_FREE.
struct ranking rank_pairs_in_order(const struct top_query *query);
bool pairs_can_be_sorted_by(const char *key, bool is_for_page);

// top_packages.c
void query_packages(const struct top_query *query);
size_t package_columns(struct column *out);

// frontend.c: BY_HEADER and the later groupings.
void query_frontend(const struct top_query *query);
size_t frontend_columns(enum grouping grouping, struct column *out);
