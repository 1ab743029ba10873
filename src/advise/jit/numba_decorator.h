// Reading and editing the decorator that makes Numba compile a function.
#pragma once

#include "advise/patch.h"
#include "model/tree.h"

// The `njit` or `njit(...)` of the function that a node is in, or none.
struct node numba_decorator_around(struct node inside);

// The value of a keyword argument of such a decorator, or none.
struct node numba_option(struct node decorator, const char *name);

// Adds the option, or replaces its value. The decorator must exist.
struct splice numba_set_option(struct arena *arena, struct node decorator, const char *name,
                               const char *value);
