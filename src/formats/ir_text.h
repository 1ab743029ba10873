// A function as LLVM prints it, in IR or MIR.
#pragma once

#include "base/buffer.h"
#include "base/vector.h"
#include "wire/log_format.h"

// Appends `printed`, which ends in a NUL, in its plain form: without debug records and locations,
// and without the numbers of metadata and attribute groups, which shift when nothing has changed.
void ir_append_plain(struct buffer *out, const char *printed);

// Whether the line only tells a debugger about a variable or a label.
bool ir_is_debug_record(const char *line);

// Whether an instruction starts on this line, other than one for debug information.
bool ir_starts_instruction(const char *line);

struct ir_line {
  struct slice text;
  struct log_mark mark; // all zeros unless an instruction starts here
  uint64_t identity;    // the same for a line that says the same in another text of the function
};

// All zeros is an empty text.
struct ir_text {
  struct buffer bytes;
  VECTOR(struct ir_line) lines;
};

enum ir_style {
  IR_WITH_DEBUG = 1 << 0,
  IR_LITERAL = 1 << 1, // lines differ even if a value was only renumbered
};

// `marks` need not be aligned. `style` is of enum ir_style.
void ir_text_parse(struct ir_text *text, const char *printed, struct slice marks, unsigned style);
void ir_text_free(struct ir_text *text);

// A hash that is equal for instructions that differ only in which values they name.
uint64_t ir_line_shape(const struct ir_line *line);
