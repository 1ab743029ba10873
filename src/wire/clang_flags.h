// The allow list of `clang -cc1` arguments. If a compile uses only these ("harmless" ones), making
// clang track source locations changes nothing that it writes or prints.
#pragma once

#include <stddef.h>

// The first argument that is not known to be harmless, or NULL.
const char *clang_first_unknown_flag(const char *const *arguments, size_t count);
