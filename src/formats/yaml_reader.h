// A remarks file of any size: cut into pieces of whole documents, which any thread can then read.
#pragma once

#include "base/buffer.h"
#include "base/stream.h"
#include "formats/yaml_document.h"

struct yaml_piece {
  struct buffer text;    // followed by YAML_PADDING zeros
  bool is_last;          // of its file
  bool after_terminator; // a document before it ended in "..."
};

// All zeros but `stream` is a valid start. Free `rest` afterwards.
struct yaml_cutter {
  struct stream *stream;
  struct buffer rest; // read, and not yet given out
  bool after_terminator;
};

// Takes the next `bytes` or so. The stream's error, if there is one, ends the file there.
void yaml_cut_piece(struct yaml_cutter *cutter, size_t bytes, struct yaml_piece *piece);

// Whether a file that starts with `head` holds remarks. Its first document must be one, unless
// remarks are `expected`.
bool yaml_looks_like_remarks(struct slice head, bool expected);

// The arguments of these callbacks are valid until they return. Lines count from 0 in the piece.
struct yaml_sink {
  void (*remark)(struct yaml_sink *sink, const struct remark *remark);
  void (*module)(struct yaml_sink *sink, const char *name, const char *phase);
  void (*problem)(struct yaml_sink *sink, size_t line, const char *cause, bool lost);
};

// A damaged document is reported and skipped. Returns the number of line breaks in the piece. It
// may change the piece's text.
size_t yaml_read_piece(struct yaml_piece *piece, struct yaml_sink *sink);
