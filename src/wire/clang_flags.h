// The arguments of clang's front end that are known to be harmless: with them, tracking source
// locations changes nothing that clang writes or prints.
#pragma once

#include <stddef.h>

// The first argument that is not known to be harmless, or NULL.
const char *clang_first_unknown_flag(const char *const *arguments, size_t count);
