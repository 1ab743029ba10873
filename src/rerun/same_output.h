// Whether two runs of a benchmark gave the same results.
//
// Benchmarks print their own timings, process ids and the like. So several runs of the unchanged
// program first show what varies by itself, and that is left out of the comparison. Text that looks
// like a timing, such as "0.25 s", is always left out, since a rounded time may by chance be the
// same in all those runs.
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "base/vector.h"

// Standard output, standard error, or a file that the run wrote.
struct output_part {
  const char *name;
  uint64_t hash;
  const char *text; // NULL if it is binary or huge
};

struct run_output {
  int status; // as from wait()
  VECTOR(struct output_part) parts;
  struct arena arena;
};

void run_output_add(struct run_output *output, const char *name, struct slice contents);
void run_output_free(struct run_output *output);

// What the runs of the unchanged program gave. Start with all zeros.
struct expected_output {
  size_t runs;
  struct run_output first;
  bool status_varies, names_vary;
  struct map varying; // of parts, lines and words: see the keys in same_output.c
};

// Takes over `output`, which is of the unchanged program.
void expected_output_learn(struct expected_output *expected, struct run_output *output);
void expected_output_free(struct expected_output *expected);

struct output_difference {
  enum { OUTPUT_IS_SAME, OUTPUT_NUMBERS_DIFFER, OUTPUT_DIFFERS } kind;
  double error;   // if only numbers differ, the largest relative difference
  char text[400]; // where and how, for a person
};

struct output_difference expected_output_compare(struct expected_output *expected,
                                                 const struct run_output *output);

struct output_coverage {
  bool has_results;                // something besides the exit status is compared
  const char *compared, *left_out; // lists for a person; `left_out` is NULL if nothing is
};

struct output_coverage expected_output_coverage(struct expected_output *expected,
                                                struct arena *arena);
