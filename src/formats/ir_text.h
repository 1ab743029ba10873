// A function as LLVM prints it, in IR or MIR.
#pragma once

#include "base/buffer.h"
#include "base/map.h"
#include "base/vector.h"
#include "wire/log_format.h"

// Appends `printed`, which ends in a NUL, in its plain form: without debug records and locations,
// and without the numbers of metadata and attribute groups, which shift when nothing has changed.
void ir_append_plain(struct buffer *out, const char *printed);

// The same for some whole lines of a function.
void ir_append_plain_lines(struct buffer *out, const char *printed, bool is_machine);

// Whether the line only tells a debugger about a variable or a label.
bool ir_is_debug_record(const char *line);

// Whether an instruction starts on this line, other than one for debug information.
bool ir_starts_instruction(const char *line);

// A line of the source. Files are numbered as in struct log_mark.
struct ir_place {
  uint32_t file, line;
};

struct ir_line {
  struct slice text;
  struct log_mark mark; // all zeros unless an instruction starts here
  uint64_t identity;    // the same for a line that says the same in another text of the function
  // The inlined calls that the instruction came through, the innermost first: a part of `calls`.
  uint32_t first_call, call_count;
};

// All zeros is an empty text.
struct ir_text {
  struct buffer bytes;
  VECTOR(struct ir_line) lines;
  VECTOR(struct ir_place) calls;
};

enum ir_style {
  IR_WITH_DEBUG = 1 << 0,
  IR_LITERAL = 1 << 1, // lines differ even if a value was only renumbered
};

// `marks` need not be aligned. `style` is of enum ir_style.
void ir_text_parse(struct ir_text *text, const char *printed, struct slice marks, unsigned style);
void ir_text_free(struct ir_text *text);

// Tells a parsed text which calls its instructions were inlined through. `calls` has a line for
// each instruction, with " FILE LINE" for each call, or "=" for the same calls as on the line
// before.
void ir_text_add_calls(struct ir_text *text, const char *calls);

// Whether the instruction is from this line of one of `files`, a set of file numbers, or was
// inlined through a call on that line.
bool ir_line_is_from(const struct ir_text *text, const struct ir_line *line,
                     const struct map *files, uint32_t number);

// What the identities of lines make of an unnamed value or block, such as %7.
enum ir_numbers {
  IR_NUMBERS_PRINTED, // its number in the text
  IR_NUMBERS_MARKED,  // the number in its mark, which lasts while other values come and go
  IR_NUMBERS_IGNORED,
};

// Computes the identities again, leaving out each block's list of predecessors. Its order changes
// when a module is written as bitcode and read back.
void ir_text_identify(struct ir_text *text, enum ir_numbers numbers);

// A hash that is equal for instructions that differ only in which values they name.
uint64_t ir_line_shape(const struct ir_line *line);
