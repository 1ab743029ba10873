// What became of each loop and call of the source. Every command takes its outcomes from here.
//
// LLVM reports on copies: a loop is inlined into several callers, cloned by unswitching, compiled
// in each module that includes it, and optimized again at the link. It may report on one copy
// several times, too. This model gives each copy that is still in the code one outcome, and groups
// the copies into sites. A loop or call is one site, unless its copies really fared differently, as
// when a template's loop is vectorized for `int` and not for `float`. Then each outcome has a site.
//
// Add the remarks in the order in which LLVM made them, call sites_finish(), and then read.
#pragma once

#include "model/site_places.h"

// Copies and sites are numbered from 1, so that 0 means none.
struct site_copy {
  uint64_t place_key;    // the same for all copies of one loop or call
  uint32_t llvm_place;   // a hash of LLVM's own place for a loop
  uint32_t block, row;   // of the remark that reports its outcome: an id, and the row's offset
  uint32_t function;     // the id of the function that it was in when LLVM reported it
  uint32_t file;         // an id, or 0
  uint32_t line, column; // where it is shown
  uint32_t site;         // read it only if sites_copy_counts()
  uint32_t next;         // the next copy of the same site
  uint8_t outcome;
  bool is_before_link, is_at_link;
};

struct site {
  uint32_t first_copy;
  enum outcome outcome;
};

// All zeros but `places.reader` is a valid start.
struct sites {
  struct site_places places;
  VECTOR(struct site_copy) copies;
  VECTOR(struct site) all;

  bool is_before_link, is_at_link, is_full_lto; // the current block's phase
  VECTOR(uint64_t) callee_hashes;        // by a text's number in the current block; 0 until needed
  struct map latest_copies;              // copy numbers; sites.c describes the keys
  struct map site_numbers;               // by place key plus outcome
  VECTOR(struct loop_place) loop_places; // where there is still a loop
};

// Call it after each remark_reader_load().
void sites_enter_block(struct sites *sites);

// Adds a row of the current block, which reports `outcome` according to outcome_of(). Returns the
// number of the copy that it is about, or 0 if it says nothing new.
uint32_t sites_add(struct sites *sites, const struct stored_remark *row, enum outcome outcome);

void sites_finish(struct sites *sites);

// Forgets all remarks, and keeps the sources that were loaded.
void sites_clear(struct sites *sites);
void sites_free(struct sites *sites);

static inline const struct site_copy *sites_copy(const struct sites *sites, uint32_t number) {
  return &sites->copies.items[number - 1];
}

// False if the link or another copy overruled it.
bool sites_copy_counts(struct sites *sites, const struct site_copy *copy);

// The outcome to show beside a remark that was added as `copy` and itself reports `reported`. It is
// OUTCOME_NONE if the remark was only about a clone of an outer loop.
enum outcome sites_outcome(struct sites *sites, uint32_t copy, enum outcome reported);

// A site's copies in one function. Of the functions with one identity, only the first is listed.
struct copies_in_function {
  uint64_t identity;
  int64_t id, count; // the count is 0 in a JIT's wrapper, which does not count beside its function
};

typedef VECTOR(struct copies_in_function) copies_by_function;

// Replaces the contents of `list`.
void sites_list_copies(const struct sites *sites, const struct site *site,
                       copies_by_function *list);

// How often the site is in the code: the sum of that list, but at least 1. So a function counts
// once, however many modules compiled it.
int64_t sites_count_copies(const struct sites *sites, const struct site *site);

// Whether a JIT made the function only to adapt calls to another.
bool sites_function_is_wrapper(const struct sites *sites, int64_t function);
