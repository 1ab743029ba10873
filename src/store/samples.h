// Samples of a running program, which `optscope profile` adds to a recording. They are resolved
// when they are taken, so that no query needs the program.
#pragma once

#include "store/database.h"

// One more reason, besides those in binary/sample_set.h, why samples have no function.
#define UNATTRIBUTED_REBUILT "rebuilt since"

// Deletes the profiles that were imported from `file` or, if that is NULL, all.
void samples_drop(struct database *database, const char *file);

// Deletes the samples, frames and texts of profiles that have been deleted.
void samples_sweep(struct database *database);

// The database of a store that is being written, to add samples to.
struct store;
struct database *samples_database_of(struct store *store);
