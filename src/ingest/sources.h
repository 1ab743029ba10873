// The source files that remarks and stored IR point to: each is read and stored once.
#pragma once

#include "store/writer.h"

// All zeros is a valid start.
struct sources {
  bool skip_text;
  int64_t changed;    // files left out because they were newer than their compile
  struct map ids;     // by stored path
  struct map offered; // the stored paths that have come with a `local` file
};

struct source_file {
  const char *path;  // as the recording holds it
  const char *local; // where to read it; NULL to store no text
  enum source_standing standing;
  int64_t compiled_ns; // when its compiler started, by the calendar; 0 if that is unknown
  const char *text;    // if not NULL, this is stored, and no file is read
};

// Returns the file's id. A file that cannot be read, or is not text, is stored without its text.
// One that came without `local` gets its text from the first later call that has it.
int64_t sources_add(struct sources *sources, struct store *store, const struct source_file *file);

// False if sources_add() would only return the id that the file has already.
bool sources_would_store(const struct sources *sources, const struct source_file *file);

// Whether sources_add() has been told where to read the file that is stored as `path`.
bool sources_was_offered(const struct sources *sources, const char *path);

// Whether it has the extension of a programming language, or is a header such as include/vector.
bool sources_is_named_like_code(const char *path);

// `path` made absolute against `folder` as the file system would, where ".." follows a link.
const char *sources_locate(struct arena *arena, const char *folder, const char *path);

// `path` with the folder `from` at its start replaced by `to`, or NULL if it does not start so.
// If `from` is a Windows path, case does not matter, and either slash matches the other.
const char *sources_remap(struct arena *arena, const char *path, struct slice from, const char *to);

void sources_free(struct sources *sources);
