// The values that redact.h hides in command lines can also be in the program's IR and bitcode:
// -grecord-command-line and its like store the whole command there, and -DKEY='"abc"' or Rust's
// env!("TOKEN") make a string constant. This finds them in bitcode, and removes them from IR.
//
// A number, or a value that is also the name of a function or file, is a part of the program like
// any other, and is not looked for.
#pragma once

#include "base/buffer.h"
#include "model/rows.h"
#include "store/database.h"

struct hidden_value;
struct bit_pattern;

// All zeros hides nothing.
struct hidden_values {
  struct database *database;
  VECTOR(struct hidden_value *) values;
  struct map patterns; // lists of struct bit_pattern, by their first bits
  bool has_macros;     // some command defines one with a value
  bool has_masked;     // a string constant has been overwritten
  struct arena arena;
};

// Reads the values from the recording's commands, and from rustc's dependency files.
void hidden_values_load(struct hidden_values *hidden, struct database *database);
void hidden_values_free(struct hidden_values *hidden);

// `command` is that of the compiler that made the bitcode.
bool hidden_values_are_in_bitcode(struct hidden_values *hidden, struct slice bitcode,
                                  const char *command);

// Appends printed IR without the command lines in it. In a string constant, each byte of a hidden
// value becomes an "x". The result is valid IR.
void hidden_values_append_ir(struct hidden_values *hidden, struct buffer *out, struct slice ir);

// Adds a warning if hidden_values_append_ir() has changed a string constant.
void hidden_values_warn(const struct hidden_values *hidden, struct row_notes *notes);

// ---- For hidden_values_ir.c

// Shorter values occur in other words by chance, so they count only where they are a whole string.
enum { HIDDEN_SHORTEST = 3, HIDDEN_SHORTEST_PART = 6 };

struct hidden_value {
  const char *text;
  size_t length;
  const char *printed; // as LLVM prints it in a string constant
  enum { VALUE_UNCHECKED, VALUE_IS_NAME, VALUE_IS_SECRET } standing;
};

// False if the recording has the value in a name or a path anyway.
bool hidden_value_is_secret(struct hidden_values *hidden, struct hidden_value *value);
