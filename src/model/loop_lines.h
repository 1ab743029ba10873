// Which lines a loop covers. A remark has only the line that its loop starts on, or one inside it,
// and DWARF knows no loops. So it goes by the source's keywords and indentation.
#pragma once

#include "base/slice.h"
#include "base/vector.h"

#include <stdint.h>

// All zeros has no lines.
struct loop_lines {
  VECTOR(struct line_shape) shapes;
};

// Give it each line of the file in turn.
void loop_lines_add(struct loop_lines *loops, struct slice line);

struct line_range {
  uint32_t first, last;
};

// The innermost loop that starts on the line or holds it; or else the line, with those that are
// indented below it.
struct line_range loop_lines_around(const struct loop_lines *loops, uint32_t line);

bool loop_lines_starts_on(const struct loop_lines *loops, uint32_t line);
