// Running experiments in the worker (worker/llvm/experiment.h), and reading their reports.
#pragma once

#include "advise/verdict.h"

// All zeros but the first three members is a valid start. It keeps one module laid out at a time.
struct lab {
  struct database *database;
  const struct replay_options *options;
  bool uses_whole_modules; // however long they take

  struct replay replay;
  int64_t optimizer_ns;
  bool is_old_c;        // it has no `restrict`
  struct error refusal; // why the module cannot be replayed; empty if it can
};

// False if it cannot be replayed.
bool lab_enter(struct lab *lab, const struct stored_module *module);
void lab_free(struct lab *lab);

struct tally {
  unsigned missed, won, removed;
};

struct pointer_argument {
  unsigned index, position;
  uint32_t line, column; // of a use, or 0
  const char *name;      // or ""
};

// Its texts are in the verdict's arena.
struct report {
  const char *failure;            // NULL if LLVM came to its end
  struct tally in_root, anywhere; // at the place
  unsigned idioms;
  struct map loops; // the location of each that was judged, to LLVM's word if it is in the root and
                    // was vectorized, and else to ""
  string_list reasons;                // the names of the remarks on the misses in the root
  const char *won_word, *missed_word; // LLVM's
  uint64_t idle;                      // a bit for each edit

  const char *owner; // its symbol, or NULL
  uint32_t owner_line;
  unsigned argument_count;
  VECTOR(struct pointer_argument) pointers;
  uint64_t overlapping; // a bit for each argument
  const char *overlap_place;
};

#define LAB_EXTRACT "extract.bc"

// `words` are those that differ from one run on the verdict's site to the next.
void lab_run(struct lab *lab, struct verdict *verdict, const string_list *words,
             struct report *report);
void report_free(struct report *report);

// A spot as the worker takes it.
const char *lab_place(struct arena *arena, struct spot place);
