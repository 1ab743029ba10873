// Joining recordings into a new store. What two of them share is taken from the first.
#pragma once

#include "store/writer.h"

struct merger;

// The store must be empty, and get nothing else. `total_bytes` is the size of all that will be
// added, to show progress by.
struct merger *merge_start(struct store *store, int64_t total_bytes);

// `source` is from store_read(). After a failure the store must not be published.
bool merge_add(struct merger *merger, struct database *source, struct error *error);

// Frees the merger, and leaves the store ready for store_finish(). Returns the number of modules
// that were left out, since an earlier recording had them.
int64_t merge_finish(struct merger *merger);
