// Where the time went.
#pragma once

#include "model/ranking.h"

struct top_request {
  enum grouping grouping;
  struct filters filters;
  size_t limit;     // 0 for all
  const char *name; // keep only headers or templates whose name contains this; or NULL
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

// top_packages.c
void query_packages(const struct top_query *query);
size_t package_columns(struct column *out);

// frontend.c: BY_HEADER and the later groupings.
void query_frontend(const struct top_query *query);
size_t frontend_columns(enum grouping grouping, struct column *out);
