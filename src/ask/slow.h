// Why the costliest pairs of a pass and a function took so long, and which templates add up.
#pragma once

// Each of the five findings is a clause, or null where it does not hold.
enum slow_column {
  SLOW_NS,
  SLOW_SHARE,
  SLOW_PASS,
  SLOW_FUNCTION,
  SLOW_MODULE,
  SLOW_CAUSE,
  SLOW_ADVICE,
  SLOW_BY_SIZE,
  SLOW_BY_INLINING,
  SLOW_BY_UNROLLING,
  SLOW_BY_COPIES,
  SLOW_BY_PASS,
  SLOW_TEMPLATE,
  SLOW_COPIES,
  SLOW_INSTRUCTIONS,
  SLOW_SIZE_RATIO,
  SLOW_COST_RATIO,
  SLOW_SYMBOL,
  SLOW_KEY,
  SLOW_MODULE_ID,
  SLOW_PHASE,
  SLOW_CLOCK,
  SLOW_COLUMNS,
};
