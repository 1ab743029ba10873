// Finds and stores the source files that one stage of a log points to.
#pragma once

#include "ingest/log_paths.h"
#include "ingest/sources.h"

// What all logs share. All zeros is a valid start.
struct log_files {
  struct log_paths paths;
  // Files that exist and were stored without their text: no compiler was seen to read the first
  // kind, and the second does not have the checksum that the debug information gives.
  string_list unread, mismatched;
  struct arena arena;
};

struct stage_files {
  struct slice *paths; // by number in the stage; item 0 has no bytes
  size_t count;
  struct map ids; // by the hash of the path; the caller frees it
};

// Stores the text of a file only if a compiler read it: see ingest/log_paths.h.
struct stage_files log_files_store(struct log_files *all, struct sources *sources,
                                   struct store *store, struct arena *arena,
                                   const struct log_reader *reader, const struct job *job);

// The `path` and `standing` that log_files_store() would give a file. It stores nothing.
struct source_file log_files_name(struct log_files *all, struct arena *arena, const struct job *job,
                                  const struct logged_file *logged);

// Warns of the files whose text was left out.
void log_files_finish(const struct log_files *all, const struct sources *sources,
                      struct store *store);
void log_files_free(struct log_files *all);

// Where a file of Julia's own is on this machine, given the `julia` program. NULL for other files.
const char *log_files_find_in_julia(struct arena *arena, const char *program, const char *name);
