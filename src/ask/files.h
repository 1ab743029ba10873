// The source files that a recording knows, and their stored texts.
#pragma once

#include "model/rows.h"
#include "store/remark_reader.h"

// Those whose path holds `part`, which may be NULL; the user's own first. A `limit` of 0 gives all.
bool query_files(struct database *database, const char *part, size_t limit, struct row_sink *sink,
                 struct row_notes *notes, struct error *error);

enum { FILES_LOCATION, FILES_BYTES, FILES_IS_OWN, FILES_COLUMNS };

// Replaces `text` with that of the one file that `path` names. It never reads the file system.
bool query_file_text(struct database *database, const char *path, struct buffer *text,
                     struct error *error);

// For each of a compiler's `names` of files, the one that the recording shows, or NULL. A compiler
// may have written another folder, so it is the file of that name whose path ends most alike. The
// result is in the arena.
const char **files_as_shown(struct database *database, const string_list *names,
                            struct arena *arena);
