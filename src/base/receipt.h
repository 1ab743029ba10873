// A receipt says that optscope wrote a file, as which kind of output, and with which contents.
//
// Most outputs have another tool's format, or must equal the compiler's byte for byte, so the
// receipt cannot be inside them. It is the file's extended attribute `user.optscope`. Where the
// file system has no such attributes, it is a file in the user's cache, named after the path.
#pragma once

#include "base/output_file.h"

enum receipt_state {
  RECEIPT_NONE, // or one for another kind of output
  RECEIPT_CHANGED,
  RECEIPT_MATCHES,
};

// `target` is an absolute path without symbolic links.
enum receipt_state receipt_check(const char *target, const struct output_kind *kind);

// Gives an open file with these contents its receipt. False if receipt_write() must do that.
bool receipt_attach(int file, struct slice contents, const struct output_kind *kind);

// `draft` is about to be renamed to `target`. A failure is not reported: the only result is that
// the next run asks for --force.
void receipt_write(const char *draft, const char *target, const struct output_kind *kind);
