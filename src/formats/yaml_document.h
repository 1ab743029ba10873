// One document of a remarks file, read by yaml_fast.c or else by libyaml. Whatever yaml_fast.c
// accepts, libyaml must read the same way; tests/unit/test_yaml.c checks that.
#pragma once

#include "base/arena.h"
#include "base/vector.h"
#include "wire/remark.h"

enum {
  YAML_PADDING = 32,             // zero bytes that must follow a text, for vector loads
  YAML_MAX_DOCUMENT = 16 << 20,  // bytes
  YAML_FAST_SCRATCH = 32 * 1024, // a document with more escaped text goes to libyaml
};

// All zeros is a valid start. The remark points into this and the text, until the next read.
struct yaml_document {
  struct remark remark;
  bool has_comments; // comments follow its tag; only yaml_read_fast() sets this
  VECTOR(struct remark_argument) arguments;
  struct arena arena;
  char scratch[YAML_FAST_SCRATCH];
};

// Reads a document in just the form that LLVM writes, from its "---" through its "...", and returns
// what follows. NULL for any other text, right or wrong.
const char *yaml_read_fast(struct yaml_document *document, const char *text);

struct yaml_problem {
  size_t line; // from 0
  char cause[160];
};

enum yaml_result { YAML_REMARK, YAML_EMPTY, YAML_DAMAGED };

enum yaml_result yaml_read_general(struct yaml_document *document, struct slice text,
                                   struct yaml_problem *problem);

void yaml_document_free(struct yaml_document *document);
