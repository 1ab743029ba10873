// The source files that a recording knows, and their stored texts.
#pragma once

#include "model/rows.h"
#include "store/remark_reader.h"

// Lists files whose path contains `part` (NULL: all), the user's own first. `limit` 0 gives all.
// Returns how many it left out.
int64_t query_files(struct database *database, const char *part, size_t limit,
                    struct row_sink *sink);

enum { FILES_LOCATION, FILES_BYTES, FILES_IS_OWN, FILES_COLUMNS };

// Replaces `text` with that of the one file that `path` names. It never reads the file system.
bool query_file_text(struct database *database, const char *path, struct buffer *text,
                     struct error *error);

// Maps each path in `names`, as a compiler spelled it, to the recording's path for that file, or to
// NULL. The folders may differ, so it picks the file with the same basename and the longest common
// suffix, if that is more than the basename or is all of one path. The result is in the arena.
const char **files_as_shown(struct database *database, const string_list *names,
                            struct arena *arena);
