// A user's own SQL.
#pragma once

#include "model/rows.h"
#include "store/database.h"

// Runs one statement, which may only read. A `limit` of 0 sends all rows.
bool query_sql(struct database *database, const char *sql, size_t limit, struct row_sink *sink,
               struct row_notes *notes, struct error *error);
