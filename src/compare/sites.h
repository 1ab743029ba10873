// What the remarks of both sides say of each loop and call.
//
// A site is a kind of optimization on one line of one function and, for a call, its callee. The
// column is no part of it, since indenting changes that. Where lines cannot be mapped, a site is
// all such lines of the function, and only its counts tell what happened.
#pragma once

#include "compare/lines.h"
#include "compare/steps.h"

// Notes are numbers for comparison_text(). The place is a miss's, if there is one.
struct outcome {
  uint32_t passed, missed;
  uint32_t passed_note, missed_note;
  uint32_t file, line;
};

struct site {
  uint64_t place; // a hash of its file and line; 0 if they cannot be mapped
  uint32_t function;
  uint32_t callee; // an index in `callees`
  uint32_t order;  // of its last success on the new side, among all remarks
  uint8_t optimization;
  bool is_one_sided;  // the line that it is shown at was only added, or only deleted
  bool is_in_library; // its line is that of many loops
  struct outcome on[SIDES];
};

struct callee {
  uint64_t key;
  uint32_t symbol; // a text
};

// All zeros but `comparison` and `files.comparison` is a valid start.
struct sites {
  struct comparison *comparison;
  struct file_pairs files;
  VECTOR(struct site) all;
  VECTOR(struct callee) callees; // the first is none
  struct map index, old_misses;
  struct map callee_index[SIDES], notes;
  uint32_t remark_count;
  struct buffer text, reasons;
};

// Adds a module's remarks to the sites, and to the figures of its functions. Old modules come
// first.
void sites_read(struct sites *sites, const struct paired_module *module);

// Forgets the sites, for the next group of units.
void sites_clear(struct sites *sites);
void sites_free(struct sites *sites);

// Whether `winner` has the optimization where the other side tried and failed.
bool site_is_won_by(const struct sites *sites, const struct site *site, enum side winner);

// clues.c: finds the inlining that explains each function's change of size.
void clues_find(struct sites *sites);

// Notes a change to a loop, if it could explain that of its function's size.
void clues_add_loop(struct comparison *comparison, const struct change *change);
