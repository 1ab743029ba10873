// Sends an SQL statement's rows unchanged to a sink whose begin() has already been called.
#pragma once

#include "model/rows.h"
#include "store/database.h"

static inline void rows_send_all(struct database *database, sqlite3_stmt *row,
                                 struct row_sink *sink) {
  struct value values[16];
  while (database_next(database, row)) {
    for (int i = 0; i < sqlite3_column_count(row) && i < (int)COUNT_OF(values); i++)
      values[i] = column_value(row, i, NULL);
    sink->row(sink, values);
  }
}
