// Maps samples to functions and lines through the sampled binaries, and stores them.
#pragma once

#include "binary/sample_set.h"
#include "store/database.h"

struct profile_record {
  const char *command; // the sampled command; NULL for an import, which sets `file`
  const char *file;
  const char *event; // or NULL
  int64_t rate;      // or UNKNOWN
  string_list warnings;
};

// A problem with a sampled file is not an error: its samples are unattributed, with a warning.
void samples_ingest(struct database *database, struct sample_set *set,
                    const struct profile_record *profile);

// Adds samples to the recording at `path`, or creates one for `root`. Earlier profiles are dropped
// unless `adds` is set. The file is replaced atomically at the end.
bool samples_update_recording(const char *path, const char *root, bool adds, struct sample_set *set,
                              const struct profile_record *profile, struct error *error);
