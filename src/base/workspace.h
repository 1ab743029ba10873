// A private temporary folder, for logs and for the recording while it is being written. It is kept
// out of the build's own folders, which a build may clean, glob or ask git about.
#pragma once

#include "base/arena.h"

// Returns the absolute path of a new folder under TMPDIR or, failing that, /tmp or /var/tmp.
const char *workspace_create(struct arena *arena, struct error *error);
const char *workspace_create_under(struct arena *arena, const char *parent, struct error *error);

// Removes the folder and all in it. Links are not followed.
void workspace_remove(const char *folder);

// Has a signal that ends this process remove the folder first, until it is removed or kept.
void workspace_remove_on_signal(const char *folder);
void workspace_keep_on_signal(const char *folder);
