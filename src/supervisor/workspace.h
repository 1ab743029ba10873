// A private temporary folder, for logs and for the recording while it is being written. It is kept
// out of the build's own folders, which a build may clean, glob or ask git about.
#pragma once

#include "supervisor/install.h"

// Returns the absolute path of a new folder under TMPDIR or, failing that, /tmp or /var/tmp.
const char *workspace_create(struct arena *arena, struct error *error);

// Removes the folder and the files in it.
void workspace_remove(const char *folder);

// A copy of this process's environment, under which compilers write their logs to `folder`.
char **workspace_environment(struct arena *arena, const char *folder, const struct install *install,
                             struct error *error);
