// optscope's folder in the user's cache.
#pragma once

#include "base/arena.h"

// Makes it if it is missing. NULL if there can be none.
const char *cache_folder(struct arena *arena);
