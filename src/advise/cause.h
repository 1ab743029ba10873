// What the parts of verdict_explain() share. All texts are in the verdict's arena.
#pragma once

#include "advise/verdict.h"
#include "model/tree.h"

#define SAY(...) arena_format(&verdict->arena, __VA_ARGS__)

// ---- cause.c: pointing at the source

// The notes on verdict->function, and note_place() of a note for the verdict's file.
const struct function_notes *cause_notes(const struct verdict *verdict);
struct spot cause_place(const struct verdict *verdict, const struct note *note);

struct spot cause_spot_of(struct node node);

// Whether one of the vectorizer's reasons has this name.
bool cause_has_reason(const struct verdict *verdict, const char *name);

// The place in the verdict's loop that a note was inlined through; else like cause_place().
struct spot cause_place_in_loop(const struct verdict *verdict, const struct note *note);

// Without the source, a place is in the loop if one of the vectorizer's reasons is on its line.
bool cause_is_in_loop(const struct verdict *verdict, struct spot place);

// The source text of the access or call at a place, such as "a[i]". NULL if none is found.
const char *cause_operand_at(struct verdict *verdict, struct spot place);

// Adds `place` to `blamed_places` and returns " on line 4". Returns "" for the loop's own place.
const char *cause_point_at(struct verdict *verdict, struct spot place, const char *role);

// Like cause_point_at(), with the operand (or `otherwise`) in front: "`a[i]` on line 4".
const char *cause_mention(struct verdict *verdict, struct spot place, const char *otherwise,
                          const char *role);

// cause_calls.c: sets the kind of a call that was not inlined, and adds it to verdict->calls.
void cause_classify_call(struct verdict *verdict);

// cause_calls.c: whether the definition of a note's callee has the attribute noinline.
bool cause_callee_is_marked(struct verdict *verdict, const struct note *call);

// cause_directives.c. The first makes a flag of the build the cause, and returns `cause`. The
// second finds one of the `names` before the body of a function of C or C++.
const char *cause_blame_flag(struct verdict *verdict, const char *undoing_flag, const char *cause);
struct node cause_attribute_of(struct node function, const char *names);

// ---- Each returns the text of a cause, or NULL if it finds none, and may set verdict->kind.

// cause_languages.c asks the others of this group, each for its own language.
const char *cause_in_language(struct verdict *verdict);
const char *cause_in_flags(struct verdict *verdict);
const char *cause_in_directives(struct verdict *verdict);
const char *cause_in_jit(struct verdict *verdict);

// cause_calls.c. The second gives a clause to follow "because".
const char *cause_of_call(struct verdict *verdict);
const char *cause_why_not_inlined(struct verdict *verdict, const struct note *call);

// cause_loop_calls.c
const char *cause_in_calls(struct verdict *verdict, const struct note *first);

// cause_checks.c. The first names a run-time check that leaves the loop.
const char *cause_in_check(struct verdict *verdict);
const char *cause_in_rust_or_zig(struct verdict *verdict);

// cause_memory.c. `has_address`: one of the vectorizer's reasons is an OBSTACLE_ADDRESS.
const char *cause_in_aliasing(struct verdict *verdict, bool has_address);
const char *cause_in_address(struct verdict *verdict, const struct note *reason);
const char *cause_in_dependence(struct verdict *verdict, const struct note *reason);

// cause_directives.c: a pragma or a flag that governs the floating-point operation of a reason.
const char *cause_in_float_pragma(struct verdict *verdict, const struct note *reason);
const char *cause_in_strict_floats(struct verdict *verdict, const struct note *reason);

// cause_syntax.c, for C and C++. `meaning` is what LLVM's reason means, which they add to.
const char *cause_in_carried(struct verdict *verdict, const struct note *reason);
const char *cause_in_exits(struct verdict *verdict, const char *meaning);
const char *cause_in_cost(struct verdict *verdict, const char *meaning);
