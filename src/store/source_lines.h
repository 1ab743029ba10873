// A stored source file, line by line. It is unpacked as it is read, since it may be large.
#pragma once

#include "store/packing.h"

// All zeros has no lines. One whose `text` has been filled has the lines of that.
struct source_lines {
  uint32_t count; // given out so far
  struct buffer text;
  size_t given; // of `text`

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
