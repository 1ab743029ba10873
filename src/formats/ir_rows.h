// Turns the rows of wire/ir_rows.h back into the text that LLVM would have printed.
#pragma once

#include "base/buffer.h"
#include "base/vector.h"

// One text of the function.
struct ir_version {
  VECTOR(uint32_t) rows;          // indexes into ir_rows.rows
  VECTOR(struct ir_value) values; // by id; empty until the text is printed or compared
};

// All zeros is the state before a function's first text.
struct ir_rows {
  struct buffer bytes; // all the changes so far
  VECTOR(struct ir_piece) pieces;
  VECTOR(struct ir_row) rows;
  uint32_t last_id;
  struct ir_version latest, previous;
};

// Goes forward by as many texts as `changes` has. False if they are damaged, or if all changes come
// to more than 4 GB. Only ir_rows_free() may follow a failure.
bool ir_rows_apply(struct ir_rows *rows, struct slice changes);

// Replaces the contents of `text` and `marks` with the latest text, in the form that
// store/history.h describes. False if a row is damaged, or the text has more than `limit` bytes.
bool ir_rows_print(struct ir_rows *rows, size_t limit, struct buffer *text, struct buffer *marks);

// Whether the last two texts differ in their plain form (ir_text.h). They must both be IR, or both
// MIR. It usually prints only a few rows. True also where ir_rows_print() would fail.
bool ir_rows_differ(struct ir_rows *rows, bool is_machine, size_t limit);

void ir_rows_free(struct ir_rows *rows);
