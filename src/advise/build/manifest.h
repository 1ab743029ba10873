// Reads and edits Cargo.toml, one line at a time. It knows tables and `key = value`, which is how
// nearly all manifests are written, and declines to edit any other form.
#pragma once

#include "advise/patch.h"

struct manifest_line {
  struct span span;  // with its line break
  const char *table; // the one that it is in or starts, such as "profile.dev"; "" before the first
  const char *key;   // with its table before it: "profile.dev.debug". NULL if it has none
  const char *value; // the rest of the line
  bool is_header;
};

// Names have neither quotes nor spaces: `[profile.dev.package."*"]` is "profile.dev.package.*".
struct manifest {
  const struct source *source;
  struct arena *arena;
  VECTOR(struct manifest_line) lines;
};

// `source` may be NULL, which gives a manifest without lines.
struct manifest manifest_read(const struct source *source, struct arena *arena);
void manifest_free(struct manifest *manifest);

// The line that sets `key`, or NULL.
const struct manifest_line *manifest_find(const struct manifest *manifest, const char *key);

// Appends the splices that set a key of a profile, such as "debug" or "package.*.debug". If several
// changes each add the profile's header, they do so with identical splices. False if it cannot.
bool manifest_set(const struct manifest *manifest, const char *profile, const char *key,
                  const char *value, splice_list *splices);
