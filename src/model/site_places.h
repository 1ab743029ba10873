// The line on which a remark is shown. LLVM's own place for it may be inside a library's iterator,
// or on any line of a loop, so every command asks here.
#pragma once

#include "model/outcome.h"
#include "model/selection.h"
#include "model/source.h"

// All zeros but `reader` is a valid start. Rows are those of the reader's current block.
struct site_places {
  struct remark_reader *reader;
  const struct id_set *own_files; // may be NULL; these count as the user's, wherever they are
  struct source_cache sources;

  bool is_jit;                      // whether the current block's module is a JIT's
  VECTOR(unsigned char) file_flags; // by a file's number in the current block
  struct map loop_starts;           // a cache
};

// Call it after each remark_reader_load().
void site_places_enter_block(struct site_places *places);
void site_places_free(struct site_places *places);

enum { SITE_FILE_FOREIGN = 1, SITE_FILE_OF_CLANG = 2 };

// Whether a file of the current block belongs to the system, the compiler or a dependency.
static inline bool site_file_is_foreign(const struct site_places *places, uint32_t file) {
  return places->file_flags.items[file] & SITE_FILE_FOREIGN;
}

enum place_rule {
  PLACE_AS_GIVEN,
  PLACE_IN_OWN_CODE, // if it is in a library, at the user's call that it was inlined through
  PLACE_AT_LOOP,     // likewise, and then at the keyword of the loop that it is about
};

// The rule for remarks of this kind in the current block.
enum place_rule site_place_rule(const struct site_places *places, enum outcome outcome,
                                const char *pass, const char *name);

struct shown_place {
  struct stored_place place;
  // The remark's frames from this index on are the calls that `place` was inlined through. It is 0
  // for a library's own loop, since one call of a library may bring several loops.
  size_t first_outer_frame;
  bool is_at_keyword; // `place` was moved to a loop's keyword
};

struct shown_place site_place(struct site_places *places, const struct stored_remark *row,
                              enum place_rule rule);

// A cursor into the row's details, past the arguments: at the count of inlining frames.
static inline struct cursor site_frames(const struct remark_block *block,
                                        const struct stored_remark *row) {
  struct cursor details = row->details;
  for (size_t left = remark_block_count(&details); left; left--)
    remark_block_detail(block, &details, true);
  return details;
}
