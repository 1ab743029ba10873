// Opening a recording to read it.
#pragma once

#include "store/database.h"

#define NO_SUCH_RECORDING "no such recording; make one with `optscope record -- COMMAND`"

// Opens it read-only, with its views. On success, close it with database_close(); the struct must
// not move until then.
bool store_read(struct database *database, const char *path, struct error *error);

// The absolute folder that the recording's paths are relative to.
const char *store_read_root(struct database *database, struct arena *arena);
