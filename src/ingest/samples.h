// Resolving samples through the files that they fell in, and storing them.
#pragma once

#include "binary/sample_set.h"
#include "store/database.h"

struct profile_record {
  const char *command; // that was sampled; or NULL, and then `file` is what was imported
  const char *file;
  const char *event; // or NULL
  int64_t rate;      // or UNKNOWN
  string_list warnings;
};

// What is wrong with a sampled file makes its samples unattributed, and is stored as a warning.
void samples_ingest(struct database *database, const struct sample_set *set,
                    const struct profile_record *profile);

// Does that to the recording at `path`, or makes one for `root` if there is none. Unless it `adds`,
// the earlier profiles are dropped. The file is replaced at the end, in one step.
bool samples_update_recording(const char *path, const char *root, bool adds,
                              const struct sample_set *set, const struct profile_record *profile,
                              struct error *error);
