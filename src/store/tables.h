// The statements that create a recording's tables and indexes.
#pragma once

// Those that a format added to the one before it, up to a NULL. The first format is
// SCHEMA_OLDEST_VERSION.
const char *const *tables_added_in(int format);
