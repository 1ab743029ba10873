// The worker's last line of defence against a module or recipe that was made to do harm.
#pragma once

#include "base/error.h"

// From here on, the process can run no program and touch no file outside its working folder. On a
// kernel without Landlock (before Linux 5.13, or turned off), only the first holds.
bool sandbox_enter(struct error *error);
