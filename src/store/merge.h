// Joining recordings into a new store. What two of them share is taken from the first.
#pragma once

#include "store/database.h"
#include "store/writer.h"

struct merger;

// The store must be empty, and get nothing else. `total_bytes` is the size of all that will be
// added, to show progress by.
struct merger *merge_start(struct store *store, int64_t total_bytes);

// `source` is from store_read(). After a failure the store must not be published.
bool merge_add(struct merger *merger, struct database *source, struct error *error);

// Like merge_add(), for the recording that the merge will replace. What the other
// recordings have built again since is left out of it.
bool merge_add_earlier_output(struct merger *merger, struct database *source, struct error *error);

// Frees the merger, and leaves the store ready for store_finish(). Returns the number of modules
// that were left out, since an earlier recording had them.
int64_t merge_finish(struct merger *merger);

// Adds all of a recording that has only the one `run` to the store's current run. The store must
// have none of its processes.
bool merge_run(struct store *store, struct database *source, int64_t run, struct error *error);
