// Changes to source files, as a unified diff that `patch -p1` and `git apply` take.
#pragma once

#include "model/source.h"

// Puts `text` in place of a span, which may be empty.
struct splice {
  const struct source *source;
  struct span span;
  const char *text;
};

typedef VECTOR(struct splice) splice_list;

static inline struct splice splice_insertion(const struct source *source, size_t at,
                                             const char *text) {
  return (struct splice){source, {at, at}, text};
}

// Inserts `line` above the line that holds `at`, with the same indentation and line ending.
struct splice splice_line_before(struct arena *arena, const struct source *source, size_t at,
                                 const char *line);

// For qsort(): by file, and then by place.
int splice_compare(const void *first, const void *second);

// Whether they cannot both be applied.
bool splices_conflict(const splice_list *a, const splice_list *b);

// Appends those of `added` that `splices` does not have yet.
void splices_merge(splice_list *splices, const splice_list *added);

// Sets `text` to that of a file with those of the sorted splices that are in it.
void splices_apply(const struct source *source, const splice_list *splices, struct buffer *text);

// Appends `text` to `lines`, made printable and wrapped for a comment.
void patch_wrap_comment(struct arena *arena, const char *text, string_list *lines);

// Appends the diff to `out`, and sorts `splices` in place. They must not overlap.
void patch_append(struct buffer *out, struct splice *splices, size_t count);

// The same with the files named from `folder`, and not by their `shown`.
void patch_append_in(struct buffer *out, const char *folder, struct splice *splices, size_t count);

// Returns the folder in which a patch of these splices is to be applied: `root`, or the nearest one
// above it that holds all their files. Neither patch nor git takes a name that has "..".
const char *patch_find_folder(struct arena *arena, const char *root, const splice_list *splices);

// The shell command that applies the patch in the file at `path`, from the current folder.
const char *patch_command(struct arena *arena, const char *folder, const char *path);
