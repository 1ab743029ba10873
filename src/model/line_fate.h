// What one pass did to the instructions of one source line.
#pragma once

#include "formats/ir_text.h"

enum line_event { LINE_INLINED, LINE_REMOVED, LINE_MOVED, LINE_COPIED, LINE_CHANGED, LINE_EVENTS };

// A function at one step, and which of its instructions are the line's.
struct line_state {
  struct ir_text text;
  VECTOR(const struct ir_line *) own;
  struct map by_number; // `own`, by mark.instruction
  struct map blocks;    // the numbers of all blocks
  enum log_ir_form form;
};

// Fills in `state` from `state->text`. `files` holds the numbers of the line's file. Code that was
// inlined at the line belongs to it. So does an instruction that has lost its debug location, if it
// did in `before`.
void line_state_mark(struct line_state *state, const struct line_state *before,
                     const struct map *files, uint32_t line);
void line_state_free(struct line_state *state);

// For each event, the number of instructions that it happened to, and the lines of a diff that show
// it.
struct line_fate {
  int64_t counts[LINE_EVENTS];
  struct buffer diffs[LINE_EVENTS];
};

// `inlines` tells that the pass inlined calls into this function. Empties `fate` first.
void line_fate_find(struct line_fate *fate, const struct line_state *before,
                    const struct line_state *after, bool inlines);
void line_fate_free(struct line_fate *fate);
