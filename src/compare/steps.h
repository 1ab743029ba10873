// The steps of a comparison, in their order, and what they share.
#pragma once

#include "compare/comparison.h"
#include "model/links.h"
#include "store/function_rows.h"

void units_pair(struct comparison *comparison);
void links_open(struct comparison *comparison);
void gaps_find(struct comparison *comparison);
void functions_pair(struct comparison *comparison);
void optimizations_compare(struct comparison *comparison);
void sizes_compare(struct comparison *comparison);
void same_size_compare(struct comparison *comparison);
void objects_compare(struct comparison *comparison);
void links_compare(struct comparison *comparison);
void times_compare(struct comparison *comparison);
void front_ends_compare(struct comparison *comparison);
void times_report_total(struct comparison *comparison);
void run_times_compare(struct comparison *comparison); // needs each change's `rank`

void sizes_explain(struct comparison *comparison, struct change *change);
void same_size_explain(const struct paired_function *function, struct buffer *out);
void times_explain(struct comparison *comparison, size_t count);

// ---- comparison.c

// Returns the text's number for comparison_text(), and stores a copy if it is new.
uint32_t comparison_intern(struct comparison *comparison, const char *text);

// The number of the text with this hash, which stays NULL until it is interned.
uint32_t comparison_reserve_text(struct comparison *comparison, uint64_t hash);

// Does the work for the two sides at once. Each may use only its own database and its own results.
void on_both_sides(void (*work)(void *state, enum side side), void *state);

// ---- units.c

// Units of one group share functions, so their remarks are read together.
uint32_t unit_group(struct comparison *comparison, uint32_t unit);
void units_join(struct comparison *comparison, uint32_t unit, uint32_t other);

// NULL unless the module's `is_read` is set.
const struct paired_module *units_module(const struct comparison *comparison, enum side side,
                                         int64_t id);

// Compared or not. NULL if the recording has no such module.
const struct paired_module *units_any_module(const struct comparison *comparison, enum side side,
                                             int64_t id);

// ---- links.c

void links_close(struct comparison *comparison);

// FATE_UNLINKED if the links cannot tell.
enum code_fate links_fate(const struct comparison *comparison, enum side side, int64_t function);
bool links_took(const struct comparison *comparison, enum side side, int64_t module);

// ---- objects.c

// For code whose functions have the same bytes in all on both sides.
void objects_note_padding(struct comparison *comparison, int64_t old_code, int64_t new_code);

// ---- size_causes.c

// Gives each added or removed instance of a template its cause.
void size_causes_find_instances(struct comparison *comparison);

// ---- sizes.c

void sizes_add_change(struct comparison *comparison, const struct paired_function *function,
                      enum change_kind kind, int64_t old, int64_t new);

// ---- times.c

// The relative change in a machine's speed between two builds that is assumed if it cannot be
// measured.
#define UNKNOWN_SPEED 0.3

// Scales a time to the speed of the machine that made OLD.
double times_levelled(const struct comparison *comparison, enum side side, int64_t ns);
int64_t times_to_nanoseconds(double ns);

// ---- settings.c

const char *settings_flags(struct arena *arena, const char *command);

// As "LLVM 19.1.7 -> 22.1.0, now with -fno-inline". NULL if they are the same.
const char *settings_difference(struct arena *arena, const struct build_settings *old,
                                const struct build_settings *new);

// ---- functions.c

// NULL unless it is compared.
struct paired_function *functions_by_id(const struct comparison *comparison, enum side side,
                                        int64_t id);

// The function that a call from `unit` to `key` refers to, or NULL.
struct paired_function *functions_callee(const struct comparison *comparison, uint32_t unit,
                                         uint64_t key);

static inline uint32_t function_number(const struct comparison *comparison,
                                       const struct paired_function *function) {
  return (uint32_t)(function - comparison->functions.items);
}

static inline bool function_is_on_both(const struct paired_function *function) {
  return function->on[OLD].id && function->on[NEW].id;
}

static inline int64_t function_size(const struct comparison *comparison,
                                    const struct paired_function *function, enum side side) {
  return comparison->measure == SIZE_BYTES ? function->on[side].bytes
                                           : function->on[side].machine_instructions;
}

static inline int64_t function_growth(const struct comparison *comparison,
                                      const struct paired_function *function) {
  return function_size(comparison, function, NEW) - function_size(comparison, function, OLD);
}

// With Rust's legacy symbols, all instances of a generic are one function here.
static inline bool function_has_more_instances(const struct paired_function *function) {
  const struct function_side *old = &function->on[OLD], *new = &function->on[NEW];
  return function->is_generic && function->role == ROLE_OWN && old->copies &&
         new->copies > old->copies &&new->bytes > old->bytes;
}

// Adds one copy's `amount` to `*figure`. For ROLE_SHARED, keeps the largest: only one is linked.
static inline void function_add_copy(const struct paired_function *function, uint32_t *figure,
                                     uint32_t amount) {
  if (function->role != ROLE_SHARED)
    *figure += amount;
  else if (amount > *figure)
    *figure = amount;
}

static inline uint64_t hash_pair(uint64_t first, uint64_t second) {
  return map_hash(&first, sizeof first, second);
}
