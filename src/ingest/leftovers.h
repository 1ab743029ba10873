// Lists leftovers: the sources and build outputs under the root that no recorded compiler read or
// wrote. When one recording has a module and another lacks it, they tell `diff` whether the file
// was deleted, or was only up to date.
#pragma once

#include "store/writer.h"

// The only row of the table `leftover`, if the root could not be searched to its end.
enum { LEFTOVERS_UNKNOWN = 0 };

// Searches the store's root. Call it after the build, when its logs have been added.
void leftovers_note(struct store *store);
