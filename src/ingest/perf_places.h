// Turns the number that `perf script` prints for a sample into a file and an offset in it.
//
// That number is the address in the process, with one exception: in a call chain, some versions of
// perf (such as 6.1) print the offset in the file. Nothing in the text says which it is, and
// without the field `dso` nothing names the file. So the number is tried both ways against the
// mappings.
#pragma once

#include "binary/sample_set.h"

// The mappings that contain a number, if it is read as an address and as a file offset.
struct perf_candidates {
  const struct sample_mapping *as_address, *as_offset; // NULL if no mapping fits
  bool offset_fits_several; // the offset is inside more than one mapped file
};

// Set `set`, and zero the rest.
struct perf_places {
  struct sample_set *set;
  int64_t matched, ambiguous; // offsets without a file: how many fitted one file, and several

  VECTOR(struct sample_mapping) mappings;
  struct map candidates; // (number, file) -> struct perf_candidates *; cleared by a new mapping
  int64_t offset_votes;  // frames that can only be offsets, minus addresses
  struct {
    bool is_waiting; // ambiguous: its callers' frames will decide
    struct sample_hit hit;
    struct sampled_file *file;
  } leaf;
};

// Adds a mapping of code.
void perf_places_map(struct perf_places *places, struct sample_mapping mapping);

// Adds a sample to the set. `file` is NULL if perf did not name it. If it is the first frame of a
// call chain, give the other frames to perf_places_add_caller(), and then end the chain.
void perf_places_add(struct perf_places *places, struct sample_hit hit, struct sampled_file *file,
                     bool is_frame);
void perf_places_add_caller(struct perf_places *places, uint64_t number);
void perf_places_end_chain(struct perf_places *places);

// What to tell the user of the offsets that had no file, or NULL. It is in the set's arena.
const char *perf_places_warning(struct perf_places *places, const char *script_name);

void perf_places_free(struct perf_places *places);
