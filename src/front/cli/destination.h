// Opens the store for a command that makes a recording from files. An existing recording at the
// path stays intact until the new one is published, however the command ends.
#pragma once

#include "front/cli/command.h"
#include "store/writer.h"

// Sets `where->scratch_folder`. NULL, with the error set, on failure. `inputs` are files that must
// not be replaced, up to a NULL; or NULL for none.
struct store *destination_open(struct invocation *invocation, struct store_options *where,
                               char *const *inputs);

// Call it after a failure too.
void destination_close(struct store *store, const struct store_options *where);
