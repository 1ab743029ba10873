// What the parts of verdict_explain() share. All texts are in the verdict's arena.
#pragma once

#include "advise/verdict.h"

#define SAY(...) arena_format(&verdict->arena, __VA_ARGS__)

// ---- cause.c: pointing at the source

// The notes on the verdict's function, and where one of them is shown.
const struct function_notes *cause_notes(const struct verdict *verdict);
struct spot cause_place(const struct verdict *verdict, const struct note *note);

// Without the source, a place is in the loop if one of the vectorizer's reasons is on its line.
bool cause_is_in_loop(const struct verdict *verdict, struct spot place);

// The source text of the access or call at a place, such as "a[i]". NULL if none is found.
const char *cause_operand_at(struct verdict *verdict, struct spot place);

// Adds it to `blamed_places`, and returns " on line 4", or "" for the loop itself.
const char *cause_point_at(struct verdict *verdict, struct spot place, const char *role);

// The same, after the operand or else `otherwise`: "`a[i]` on line 4".
const char *cause_mention(struct verdict *verdict, struct spot place, const char *otherwise,
                          const char *role);

// ---- Each gives a cause and may set its kind, or gives NULL if it finds none.

// cause_calls.c. The first is for a call, and the others for a loop.
const char *cause_of_call(struct verdict *verdict);
const char *cause_in_calls(struct verdict *verdict, const struct note *first);
const char *cause_in_check(struct verdict *verdict);

// cause_memory.c. `has_address` tells that the vectorizer could not bound some access.
const char *cause_in_aliasing(struct verdict *verdict, bool has_address);
const char *cause_in_address(struct verdict *verdict, const struct note *reason);
const char *cause_in_dependence(struct verdict *verdict, const struct note *reason);
