// Remarks as LLVM's YAML.
//
// That format has no place for a remark's module, phase and inline stack, and LLVM refuses keys
// that it does not know. So they go in comments after the remark's tag, with spaces, "%" and all
// that is not printable ASCII written as %XX:
//
//   #optscope module PHASE NAME              for all remarks from here on
//   #optscope inlined-at LINE COLUMN FUNCTION FILE
#pragma once

#include "base/buffer.h"
#include "wire/remark.h"

#define YAML_MODULE_COMMENT "#optscope module "
#define YAML_FRAME_COMMENT "#optscope inlined-at "

// `module` is NULL where it is that of the remark before.
void yaml_write_comments(struct buffer *out, const struct remark *remark, const char *module,
                         const char *phase);

// `comments` are whole lines.
void yaml_write_remark(struct buffer *out, const struct remark *remark, struct slice comments);
