// Julia's names: a method instance is known by the type of its call, as jl_static_show prints it.
#pragma once

#include "base/slice.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct arena;
struct given_name;

// In place of a signature, for a symbol that may be any of several methods. Julia numbers symbols
// within each module in builds after 1.13, and its table of names does not say which module a row
// is for. So "julia_work_0" may have a row for work(Int64) and another for work(Float64).
#define JULIA_UNSURE_SIGNATURE "?"
#define JULIA_UNSURE_WARNING                                                                       \
  "Julia gave one symbol to several methods, and does not say which module has which. Those are "  \
  "kept apart, and named as in `work(?) #12`, with the number of their module"

// From "Tuple{typeof(Main.work), Int64}", the name "Main.work(Int64)" and the template "Main.work".
// `signature` may be NULL for a wrapper, which Julia does not name. False if the symbol is none of
// Julia's. The strings are in the arena, or are `signature`. The number of the function's module
// goes only into an unsure name, to keep it apart from those of the other methods.
bool julia_name(struct arena *arena, const char *symbol, const char *signature, int64_t module,
                struct given_name *name);

// The type of an argument in such a signature, counted from 0. It is empty after the last.
struct slice julia_argument_type(const char *signature, unsigned position);

// Whether the text starts as the symbol of a method instance does, and not as that of a wrapper.
bool julia_is_method(const char *symbol);

// Whether a file, as Julia's debug information names it, is neither Julia's own nor an installed
// package's. The files of Base have relative names, and a cell has a name such as "REPL[1]".
static inline bool julia_is_users_file(const char *name) {
  size_t length = strlen(name);
  if (name[0] != '/')
    return length && strcmp(name, "none") != 0 &&
           (length < 3 || strcmp(name + length - 3, ".jl") != 0);
  return !strstr(name, "/stdlib/v") && !strstr(name, "/share/julia/") &&
         !strstr(name, "/.julia/packages/");
}
