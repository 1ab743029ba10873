// Finds the functions and lines of the samples that fell in the code of Julia and Numba.
#pragma once

#include "binary/dwarf_frames.h"
#include "binary/sample_set.h"
#include "ingest/sample_match.h"

// What a sample_hit's `in_jit` points to. Its symbols and paths are the recording's.
struct jit_place {
  int64_t function; // the id of the recorded function that the sample is in, or 0
  // The sample's inline stack if it is in a JIT's code. If no line of the user's is in that, it
  // goes on with the stack of the call in the user's code that led there.
  const struct source_frame *frames;
  size_t frame_count;
};

// Turns the set's `jit_samples` into hits, with the files in `set->jit_folder`. Adds any warnings,
// which are in the set's arena.
void jit_samples_place(struct sample_set *set, struct sample_matcher *matcher,
                       string_list *warnings);
