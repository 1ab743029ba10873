// Infers the inline stack of a remark of the portable tier from the code that the optimizer left.
#pragma once

#include "ingest/log_reader.h"
#include "wire/remark.h"

struct inlined_location {
  struct remark_frame frame;
  uint32_t inlined_at; // from 1; or 0
  uint64_t hash;       // of its place, and of those that it was inlined at
};

struct log_locations {
  VECTOR(struct inlined_location) all;
  struct map by_place; // numbers, by unit and place
  VECTOR(struct remark_frame) frames;
};

struct log_locations log_locations_read(const struct logged_stage *stage);

// Sets the remark's frames, which are valid until the next call. It gets none unless its function
// has just one inlined copy of its place.
void log_locations_add_frames(struct log_locations *locations, uint32_t unit,
                              struct remark *remark);

void log_locations_free(struct log_locations *locations);
