// Finds the working directory of a process that posix_spawn() will start, to resolve its path.
#pragma once

#include <spawn.h>

// Opens the folder that the chdir and fchdir among `actions` lead to, for the caller to close.
// AT_FDCWD if there are none or `actions` is NULL, and -1 if one will fail. Keeps errno.
int spawn_folder_open(const posix_spawn_file_actions_t *actions);

void spawn_folder_close(int folder);
