// The history of one function in one stage: the passes that ran on it, and its text after each that
// changed it.
//
// It is two packed blobs, so that the list can be read without the texts. The list is a count of
// file names, those as strings, and the entries. An entry is its pass and its flags; if it has a
// text, also the form, the numbers of blocks and instructions, the text's length and the hash of
// its plain form, as varints, and what was inlined, as a string. The other blob has each text's
// marks (struct log_mark, with files numbered from 1 in the list), and the text with a NUL. If
// code was inlined, the text has a second part after a NUL, which ir_text_add_calls() reads.
//
// A text that the adapter logged is instead stored as its changes to the text before
// (wire/ir_rows.h).
#pragma once

#include "base/vector.h"
#include "store/packing.h"
#include "wire/log_format.h"

enum { HISTORY_MAX_TEXT = 512 << 20 };

struct history_entry {
  int64_t pass;  // 0 at the start of the stage
  bool is_run;   // false if it changed while the pass ran on another function
  bool has_text; // the rest is set only then
  enum log_ir_form form;
  uint32_t blocks, instructions;
  // Of the plain form, for the first and last IR of a stage, which are compared with other stages'.
  // For others it may be any number that differs from that of the text before.
  uint64_t hash;
  const char *inlined;      // symbols, each followed by a line break
  struct slice marks, text; // only their lengths, when they are read
  bool is_relative;         // whether those two are stored as relative.h says
  bool is_rows;             // `text` has changes to the rows of the text before; there are no marks
};

struct history_list {
  string_list files;
  VECTOR(struct history_entry) entries;
};

void history_encode(struct packer *packer, const struct history_list *list, struct buffer *steps,
                    struct buffer *texts);

// The first of those two blobs alone.
void history_encode_steps(struct packer *packer, const struct history_list *list,
                          struct buffer *steps);

// The strings point into `bytes`, which is filled. False if the blob is damaged.
bool history_decode(struct packer *packer, struct slice steps, struct buffer *bytes,
                    struct history_list *list);

void history_list_free(struct history_list *list);
