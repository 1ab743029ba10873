// Julia's names: a method instance is known by the type of its call, as jl_static_show prints it.
#pragma once

#include "base/arena.h"
#include "names/names.h"

// From "Tuple{typeof(Main.work), Int64}", the name "Main.work(Int64)" and the template "Main.work".
// `signature` may be NULL for a wrapper, which Julia does not name. False if the symbol is none of
// Julia's. The strings are in the arena, or are `signature`.
bool julia_name(struct arena *arena, const char *symbol, const char *signature,
                struct given_name *name);
