// The one routine that decides whether a command may write a file, and the safe way to write it.
//
// An output may take the place of nothing, of an empty file, or of an earlier output of the same
// kind that no one has changed. Any other file is refused, unless the user gives --force. An input
// of the same command is always refused. A symbolic link stays, and its target is written.
// Devices, pipes and /dev/stdout are written directly.
#pragma once

#include "base/arena.h"
#include "base/slice.h"
#include "base/vector.h"

#include <stdio.h>
#include <sys/types.h>

// optscope knows its earlier outputs by their receipts (receipt.h), or by their contents.
struct output_kind {
  const char *name; // as in "... is not a recording"; it is also stored in receipts

  // Optional: whether a file without a receipt that has these contents is of this kind.
  bool (*recognizes)(struct slice contents);

  // Optional, for a file that other tools go on to change, as `strip` does: the hash of the part
  // that they leave alone. By default a receipt covers the whole file.
  uint64_t (*fingerprint)(const char *path);

  bool is_updated; // optscope changes such a file later, so it gets no receipt
};

// A file with optscope's SQLite application id, even if it is damaged or of a newer format.
extern const struct output_kind output_recording;

// What optscope's worker has compiled.
extern const struct output_kind output_object;

// All zeros is the default: no --force, and no inputs.
struct output_rules {
  bool force;
  const char *const *inputs; // the files that the command reads, up to a NULL; or NULL for none
};

// Whether a file of this kind may be written at `path`. Call it before the work starts.
bool output_file_check(const char *path, const struct output_kind *kind, struct output_rules rules,
                       struct error *error);

// The absolute path that `path` leads to through symbolic links; the file need not exist yet. NULL
// for a device, a pipe, /dev/stdout and the like, which cannot be replaced.
const char *output_file_target(struct arena *arena, const char *path);

// ---- Writing the files of one command: add all, write each, and commit.

struct output_file {
  const struct output_kind *kind;
  const char *path;   // as the user gave it
  const char *target; // see output_file_target()
  const char *draft;  // where to write: a new file beside the target, or else `path` itself
  bool is_written;    // if not, committing removes the earlier output at `path`
};

// All zeros, but for the rules, is an empty set.
struct output_files {
  struct output_rules rules;
  VECTOR(struct output_file *) all;
  struct arena arena;
};

// Checks the path, and writes nothing yet. NULL, with the error set, if it is refused.
struct output_file *output_files_add(struct output_files *files, const char *path,
                                     const struct output_kind *kind, struct error *error);

// Creates the draft. `mode` is for a new file: one that replaces another keeps that one's mode.
FILE *output_file_open(struct output_file *file, mode_t mode, struct error *error);

// Closes the stream, and returns `succeeded` unless something could not be written.
bool output_file_close(struct output_file *file, FILE *stream, bool succeeded, struct error *error);

// Opens, writes and closes.
bool output_file_write(struct output_file *file, struct slice bytes, mode_t mode,
                       struct error *error);

// Writes the contents of the file `from`.
bool output_file_copy(struct output_file *file, const char *from, struct error *error);

// A shortcut for thousands of files, which saves the check and the rename: if nothing is at `path`,
// it adds the file and writes it there at once. output_files_free() removes it unless it has been
// committed. If this returns false, use output_files_add(), which also reports any error.
bool output_files_create(struct output_files *files, const char *path,
                         const struct output_kind *kind, struct slice bytes);

// Renames the drafts into place, in the order in which they were added.
bool output_files_commit(struct output_files *files, struct error *error);

// Removes the drafts that were not committed, which leaves the earlier outputs as they were.
void output_files_discard(struct output_files *files);

// Discards, and frees the set.
void output_files_free(struct output_files *files);
