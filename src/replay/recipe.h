// A stored recipe (llvm/recipe.h) may have been written by anyone. Only what is on a list here
// reaches LLVM.
#pragma once

#include <stdbool.h>

// For a word of the form "key=value". Those that name a stored file are not among them.
bool recipe_allows(const char *word);
