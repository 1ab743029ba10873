// Creates a log folder's notice board (see wire/notices.h), and turns its notices into warnings.
#pragma once

#include "store/writer.h"

// Makes an empty board in `folder`, unless there is one.
bool notices_create(const char *folder, struct error *error);

// Turns the board's notices into warnings that say what was missed and what to do about it. Returns
// how many configure probes were left out.
int64_t notices_ingest(struct store *store, const char *folder);

// Posts all the notices of one folder's board on another's too.
void notices_forward(const char *from_folder, const char *to_folder);
