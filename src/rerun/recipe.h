// A stored recipe (wire/recipe.h) may have been written by anyone. A key, an option or a pass in it
// reaches LLVM only if its whole name is on one of our lists.
#pragma once

#include "base/arena.h"
#include "base/vector.h"

// Appends a copy of `word`, which has the form "key=value", to one of the two lists. Of a
// "hook.NAME" word, only the passes that are not allowed are dropped.
void recipe_check_word(struct arena *arena, const char *word, string_list *allowed,
                       string_list *dropped);

// In allowed_*.c. Each name has a space before and after it.
extern const char recipe_option_names[], recipe_target_option_names[], recipe_pass_names[];
