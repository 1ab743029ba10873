// Which passes removed, moved, copied or inlined the instructions of a source line.
#pragma once

// The rows are by function, and then in the order of the passes. They start with these columns.
enum {
  BLAME_STEP,
  BLAME_EVENT,
  BLAME_INSTRUCTIONS,
  BLAME_LEFT,
  BLAME_PASS,
  BLAME_RUN,
  BLAME_DIFF,
  BLAME_FUNCTION,
  BLAME_MODULE,
  BLAME_PHASE,
  BLAME_SYMBOL
};
