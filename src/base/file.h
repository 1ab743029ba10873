// Whole files and folders.
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "base/vector.h"

#include <sys/types.h>

// Replaces the contents of `out` with those of a regular file of at most `limit` bytes.
bool file_read(const char *path, size_t limit, struct buffer *out, struct error *error);

// Maps a regular file for reading. file_unmap() takes a slice without bytes too.
bool file_map(const char *path, struct slice *bytes, struct error *error);
void file_unmap(struct slice bytes);

static inline void file_end_scope(const struct slice *bytes) {
  file_unmap(*bytes);
}
#define SCOPED_MAPPING SCOPED_BY(file_end_scope) struct slice

// Creates or overwrites it, but not through a link.
bool file_write(const char *path, struct slice bytes, mode_t mode, struct error *error);

// Makes the folder, and those above it, where they are missing.
bool file_make_folders(const char *path, mode_t mode, struct error *error);

bool file_is_regular(const char *path);
bool file_is_same(const char *first, const char *second);

// A hash of a file's path, size and modification time, for the key of a cache.
uint64_t file_stamp(const char *path, uint64_t seed);

// Creates or overwrites `to`, and removes it again on failure. A copy of a private file is private.
bool file_copy(const char *from, const char *to, struct error *error);

// Appends the paths of the entries of `folder` whose names end in `suffix`, sorted.
bool file_list(struct arena *arena, const char *folder, const char *suffix, string_list *paths,
               struct error *error);
