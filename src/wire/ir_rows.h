// How the adapter logs the successive texts of one function, and how a recording stores them.
//
// A pass leaves most lines as they were, but renumbers them: deleting %5 turns %6 into %5. So a
// text is a list of *rows*, such as an instruction or a block's label, which refer to values by
// lasting ids. The reader gives the values their numbers. Each text is written as changes to the
// one before: runs of rows to keep, and new rows. Strings that recur are *pieces*, which are
// written once.
//
// All numbers are varints. Signed ones are in zigzag form.
#pragma once

// A text is a list of commands. Each starts with `count << IR_COMMAND_BITS | command`.
enum ir_command {
  IR_COMMAND_END,   // the text is complete
  IR_COMMAND_PIECE, // `count` bytes follow. Pieces are numbered from 1
  IR_COMMAND_ROW,   // `count` bytes follow: the next row
  // The next `count` rows are from the previous text. A signed number follows: how far the first is
  // from the end of the run that was kept before, or from the start of that text.
  IR_COMMAND_KEEP,
};

// A row is, in this order:
//
//   `id << IR_ROW_BITS | flags`;
//   if it defines the value `id`, the length and the bytes of its name: "%sum", or "" for none;
//   for a block or an instruction, its number in struct log_mark, minus `id`, signed;
//   for an instruction, its file, its line, and the piece that has its inlined calls, or 0;
//   the piece that is its pattern, or 0;
//   items, up to the row's end.
//
// Its text, which is whole lines, is the pattern with an item in place of each IR_HOLE, and then
// the remaining items.
enum ir_row_flag {
  IR_ROW_DEFINES = 1 << 0,
  IR_ROW_BLOCK = 1 << 1,       // it starts a block that has instructions
  IR_ROW_INSTRUCTION = 1 << 2, // it has a struct log_mark
};

// An item is `argument << IR_ITEM_BITS | kind`.
enum ir_item {
  IR_ITEM_PIECE,
  IR_ITEM_TEXT,   // so many bytes follow
  IR_ITEM_NUMBER, // signed
  IR_ITEM_VALUE,  // "%5" or "%sum", for the value whose id is the row's plus the signed argument
  IR_ITEM_LABEL,  // the same without "%"
  IR_ITEM_PAD,    // at least one space, up to this column
};

enum { IR_COMMAND_BITS = 2, IR_ROW_BITS = 3, IR_ITEM_BITS = 3, IR_HOLE = 1 };
