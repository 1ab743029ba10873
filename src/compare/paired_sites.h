// Pairs the loops and calls of the old recording with those of the new. Their outcomes come from
// model/sites.h. Optimizations outside enum outcome, such as partial unrolling, are counted here.
//
// A paired site is one kind of optimization on one line of one function and, for a call, its
// callee. The column is left out, since indenting changes it. Where lines cannot be mapped from old
// to new, a paired site is all such lines of the function, and only its counts tell what happened.
#pragma once

#include "compare/lines.h"
#include "compare/steps.h"
#include "model/sites.h"

// Notes are numbers for comparison_text(). The place is that of a missed copy, if there is one.
struct site_side {
  uint32_t passed, missed; // copies
  enum outcome missed_outcome;
  uint32_t passed_note, missed_note;
  uint32_t file, line;
};

struct paired_site {
  uint64_t place; // a hash of its file and line; 0 if they cannot be mapped
  uint32_t function;
  uint32_t callee; // an index in `callees`
  uint32_t order;  // the position of its last passed remark among NEW's remarks
  uint8_t optimization;
  bool is_one_sided; // the line that it is shown at was only added, or only deleted
  struct site_side on[SIDES];
};

struct callee {
  uint64_t key;
  uint32_t symbol;     // a number for comparison_text()
  uint64_t text_place; // for equal_groups_read_text(), if it is known from a digest
};

struct paired_sites {
  struct comparison *comparison;
  struct file_pairs files;
  VECTOR(struct paired_site) all;
  struct sites models[SIDES];
  VECTOR(struct finding) findings[SIDES]; // one for each copy in the model
  VECTOR(struct callee) callees;          // index 0 means no callee
  struct map index, old_misses;
  struct map callee_index[SIDES], notes;
  struct map clued_keys; // of the functions that can give a caller a clue: see clues_start()
  uint32_t remark_count;
  struct buffer text, reasons;
};

void paired_sites_start(struct paired_sites *sites, struct comparison *comparison);

// Adds a module's remarks to the sites, and to the figures of its functions. Read OLD before NEW.
void paired_sites_read(struct paired_sites *sites, const struct paired_module *module);

// What paired_sites_read() takes from a module's remarks, apart from its sites.
struct module_summary {
  VECTOR(struct summarized_function) functions;
  VECTOR(struct summarized_callee) callees; // in the order in which they are first named
  VECTOR(struct summarized_call) calls;     // likewise
  struct map function_numbers, callee_numbers, call_numbers;
  VECTOR(struct site_remark) site_remarks; // of the latest block
  uint32_t position;                       // counts the remarks
  int64_t latest_function;
  bool has_function_changed; // since the latest site remark
  bool has_repeats;          // a function has a figure twice, so it matters how they are added
};

// A remark that the sites are made from.
struct site_remark {
  struct stored_remark row;
  uint32_t function;           // an index
  bool follows_other_function; // so the vectorizer's earlier reasons are not for it
};

struct summarized_function {
  int64_t id;
  struct function_side figures;
  uint32_t stack_order; // the position of its last remark on the stack
};

struct summarized_callee {
  uint64_t symbol, lasting, key; // hashes: see paired_sites_lasting_length() and function_key()
  int64_t block;
  size_t offset; // of the symbol in that block's bytes, plus one; 0 if the remark names none
};

// All the remarks on calls from one function to another.
struct summarized_call {
  uint32_t function, callee; // indexes
  uint32_t inlined, order;   // a count, and the position of the last of those remarks
};

// Adds the reader's current block to `summary`.
void paired_sites_summarize(struct remark_reader *reader, struct module_summary *summary);

// The symbol's length without the counter that Julia, or full LTO on a name clash, appends.
size_t paired_sites_lasting_length(const char *symbol, enum phase phase);

// Pairs the copies in the two models. Call it once all modules of a group are read.
void paired_sites_finish(struct paired_sites *sites);

// Forgets the sites, for the next group of units.
void paired_sites_clear(struct paired_sites *sites);
void paired_sites_free(struct paired_sites *sites);

// Whether `winner` has the optimization where the other side tried and failed.
bool site_is_won_by(const struct paired_site *site, enum side winner);

// clues.c: the first fills `clued_keys`. The second finds the inlining that explains each
// function's change of size, among the sites of a group.
void clues_start(struct paired_sites *sites);
void clues_find(struct paired_sites *sites);

// Sets the function's `loop_clue`, if this change to a loop could explain its change in size.
void clues_add_loop(struct comparison *comparison, const struct change *change);
