// The one reader of stored source files: whole, or line by line. The second unpacks a file only as
// far as it is read, since it may be large.
#pragma once

#include "store/packing.h"

// All zeros is an empty file. To read a text that is not from a recording, put it in `text`.
struct source_lines {
  uint32_t count; // of the lines returned so far
  struct buffer text;
  size_t given; // the bytes of `text` that were in those lines

  struct database *database;
  int64_t packed_away; // bytes not yet unpacked
  struct buffer packed, piece;
  struct packer packer;
};

// False if the recording has no text for the file. Damage fails the database, now or later.
bool source_lines_open(struct source_lines *lines, struct database *database, int64_t file_id);

// Without its line break, and valid until the next call. It has no bytes at the end.
struct slice source_lines_next(struct source_lines *lines);

void source_lines_free(struct source_lines *lines);

// Replaces `text` with the whole file. False if the recording has no text for it, or it is damaged,
// which also fails the database.
bool source_text_read(struct database *database, int64_t file_id, struct buffer *text);
