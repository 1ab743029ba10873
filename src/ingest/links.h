// Stores the programs and shared libraries that a build has linked.
#pragma once

#include "store/writer.h"

// Reads the notes that linkers have left in the log folder, and the files that those name. Call it
// when the build has ended. An output that is gone by then, or is not ELF, is left out. The notes
// are also passed on to `outer_folder`, unless that is NULL.
void links_ingest(struct store *store, const char *folder, const char *outer_folder,
                  bool keep_probes);
