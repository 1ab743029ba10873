// The recording's tables, and the views that queries and users read them through.
#pragma once

#include "store/database.h"

enum {
  SCHEMA_APPLICATION_ID = 0x6f707473, // "opts"
  SCHEMA_OLDEST_VERSION = 3,
  SCHEMA_VERSION = 7,
};

// Makes an empty recording, whose paths will be relative to `root`.
void schema_create(struct database *database, const char *root);

// While a recording is being written it has one more table, with the log that it took last.
void schema_mark_unfinished(struct database *database);
bool schema_is_unfinished(struct database *database);

// Fails the database unless it is a recording that this version can read, with no table that
// would make SQLite compute anything. Call it before any other query.
void schema_check(struct database *database);

// Adds the tables that an older format lacks: in the file if `for_good`, and else as empty
// temporary tables.
void schema_upgrade(struct database *database, bool for_good);

// These add the temporary views that docs/sql.md describes: those that optscope's own queries use,
// with their SQL functions; and the rest.
void schema_add_views(struct database *database);
void schema_add_user_views(struct database *database);

// Makes blocks readable from SQL, as tables such as pair_block and remark_row. The views use them.
void schema_add_virtual_tables(struct database *database);

// tables.c. The statements that create the tables and indexes which a format added to the one
// before it, up to a NULL. The first format is SCHEMA_OLDEST_VERSION.
const char *const *tables_added_in(int format);
