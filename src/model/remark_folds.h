// Folding the duplicates among a scan's remarks. A fold stands for all of them by the hottest, or
// else the first.
#pragma once

#include "model/remark_scan.h"

struct fold {
  uint64_t hotness; // plus one, or 0 if it has none
  struct remark_samples samples;
  int64_t block, count;
  uint32_t offset, number, copy;
  enum outcome reported;
  struct stored_place place;
  unsigned weight;
  // A hot miss has samples and a line, and is no success. The register allocator repeats its note
  // for every loop of a nest, each time with all of that loop's samples, so its notes come later.
  enum { NO_HOT_MISS, HOT_SPILL, HOT_MISS } urgency;
  uint8_t settled; // the outcome, if `is_settled`; else it is to be found from `copy`
  bool is_settled;
};

// All zeros is a valid start.
struct folding {
  VECTOR(struct fold) folds;
  struct map numbers; // from 1, by key
  int64_t hashed_block;
  VECTOR(uint64_t) text_hashes; // of that block; 0 until one is needed
};

// Adds the scan's current remark. Returns its fold if the remark now stands for that, or NULL.
struct fold *folding_add(struct folding *folding, struct remark_scan *scan,
                         const struct scanned_remark *remark);
void folding_free(struct folding *folding);

// The hash of a text of the scan's current block.
uint64_t folding_hash(struct folding *folding, const struct remark_block *block, uint32_t text);

// Samples from `profile` count first, and then the hotness from the build's own PGO profile.
static inline int fold_by_heat(const struct fold *a, const struct fold *b) {
  return a->samples.count != b->samples.count ? ASCENDING(b->samples.count, a->samples.count)
                                              : ASCENDING(b->hotness, a->hotness);
}
