// A mirror of the file system in a job's folder, for a compiler that cannot be told to read one
// file in place of another. An overlay (struct overlay) is such a replacement file. The mirror has
// real folders down to each overlay and to each working folder, and symbolic links for all else in
// those. A job without overlays has no mirror, and then these functions give back the path that
// they were given.
#pragma once

#include "rerun/replay.h"

// Writes the overlays, and makes the compile's working folder the mirrored one.
bool mirror_make(struct replay *replay, struct error *error);

// Makes another working folder. Returns its path in the mirror, or NULL on failure.
const char *mirror_add_folder(struct replay *replay, const char *folder, struct error *error);

// An absolute path as it is in the mirror. A relative path is right as it is.
const char *mirror_path(struct replay *replay, const char *path);
