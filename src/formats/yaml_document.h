// One document of a remarks file, read by yaml_fast.c or else by libyaml. Whatever yaml_fast.c
// accepts, libyaml must read the same way; tests/unit/test_yaml.c checks that.
#pragma once

#include "base/arena.h"
#include "base/vector.h"
#include "wire/remark.h"

enum {
  YAML_PADDING = 64,             // zero bytes that must follow a text, for vector loads
  YAML_MAX_DOCUMENT = 16 << 20,  // bytes
  YAML_FAST_SCRATCH = 32 * 1024, // a document with half as much escaped text may go to libyaml
  YAML_KNOWN_BITS = 10,
};

// A line of the form "Key: value" that yaml_read_fast() has read before.
struct yaml_known_line {
  const char *start; // of the key
  unsigned length : 24, key_length : 8;
  uint32_t id; // counts the lines that were parsed
  struct slice value;
};

// All zeros is a valid start. The remark points into this and the texts, until the next read.
struct yaml_document {
  struct remark remark;
  // Only yaml_read_fast() sets these two.
  bool has_comments; // comments follow its tag
  size_t lines;
  VECTOR(struct remark_argument) arguments;
  VECTOR(uint32_t) argument_ids;
  struct arena arena;
  struct yaml_known_line known[1 << YAML_KNOWN_BITS]; // by a hash of their first bytes
  uint32_t lines_parsed;
  size_t scratch_used;
  char scratch[YAML_FAST_SCRATCH];
};

// Reads a document in just the form that LLVM writes, from its "---" through its "...", and returns
// what follows. NULL for any other text, right or wrong. The documents that it was given before
// must stay as they are until yaml_document_free(): a line that repeats one of theirs is not
// parsed, and the remark points to the earlier one.
const char *yaml_read_fast(struct yaml_document *document, const char *text);

struct yaml_problem {
  size_t line; // from 0
  char cause[160];
};

enum yaml_result { YAML_REMARK, YAML_EMPTY, YAML_DAMAGED };

enum yaml_result yaml_read_general(struct yaml_document *document, struct slice text,
                                   struct yaml_problem *problem);

// Leaves it ready for another text.
void yaml_document_free(struct yaml_document *document);
