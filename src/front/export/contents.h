// The parts of a recording that an export may leave out, and the words that say what it holds.
#pragma once

#include "base/slice.h"
#include "store/database.h"

enum export_part {
  PART_SOURCES = 1 << 0,
  PART_INPUTS = 1 << 1, // bitcode, and the profiles that a replay needs
  PART_IR = 1 << 2,     // from --collect +ir
  PART_REMARKS = 1 << 3,
  PART_SAMPLES = 1 << 4,
  PART_COMMANDS = 1 << 5,
  PART_ALL = (1 << 6) - 1,
};

// All zeros is the default, in which command lines are redacted (redact.h).
struct export_parts {
  unsigned left_out, asked_for;
};

// The part with this name, or 0.
unsigned export_part(struct slice name);

// Bitcode and IR reveal a program as its source does. So leaving out the source also leaves them
// out, unless the user asked for them.
struct export_parts export_parts_complete(struct export_parts parts);

// Makes every later query on an open recording see its command lines redacted or missing, and its
// sources, bitcode and IR missing if they are left out. The file is not changed.
void export_hide(struct database *database, struct export_parts parts);

// Does the same to the command lines of a copy, for good.
void export_rewrite_commands(struct database *copy, struct export_parts parts);

// Descriptions for the user, to complete the sentence "FILE holds ...".
const char *export_describe_commands(struct export_parts parts);
const char *export_describe_ir(bool keeps_commands);
