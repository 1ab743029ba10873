// Finds the file on disk that a path in the debug information stands for, and tells whether the
// compiler really read it.
//
// Neither follows from the path. -ffile-prefix-map makes a compiler write another path than it
// read, and `#line 1 "notes.env"` makes it name a file that it never opened. So a file counts as
// read only if it has the checksum that the debug information gives or, where there is none, if a
// recorded clang was seen to read it.
#pragma once

#include "ingest/job.h"

// A compiler that ran in `directory` was told to write `written` in place of the prefix `real`.
struct prefix_map {
  const char *directory, *real, *written;
};

// What the logs have told so far. A link has no prefix maps and reads no sources, so it relies on
// the compiles before it. All zeros is a valid start.
struct log_paths {
  struct map seen_read; // by the hash of a struct log_file_identity
  VECTOR(struct prefix_map) maps;
  struct map map_numbers;  // from 1, by the hash of a map's three strings
  uint64_t process;        // of the latest stage
  VECTOR(size_t) own_maps; // the indexes of that process's maps, the last given first
  struct map checksums;    // whether a path has a checksum, by the hash of both
  struct map searches;     // results of earlier searches outside the job
  struct arena arena;
};

struct located_file {
  const char *path; // absolute; as it was written if no such file was found
  enum { FILE_NOT_KNOWN_READ, FILE_SEEN_READ, FILE_HAS_CHECKSUM } proof;
};

// Call it for every stage, whether or not it has remarks, before locating that stage's files.
void log_paths_note_stage(struct log_paths *paths, const struct log_reader *reader,
                          const struct job *job);

struct located_file log_paths_locate(struct log_paths *paths, struct arena *arena,
                                     const struct job *job, const struct logged_file *file);

void log_paths_free(struct log_paths *paths);
