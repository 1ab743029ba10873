// Colour on a terminal.
#pragma once

#include "ask/request.h"

#define COLOUR_PARAMETER                                                                           \
  {"color", "WHEN", "always, never, or auto: on a terminal", .choices = "always never auto"}

enum colour { PLAIN, BOLD, FAINT, RED, GREEN, YELLOW, CYAN };

// Whether to colour standard output, given the request's COLOUR_PARAMETER.
bool colour_wanted(const struct request *request);

// "" if not `enabled`.
static inline const char *colour_code(bool enabled, enum colour colour) {
  static const char *const codes[] = {"\033[0m",  "\033[1m",  "\033[2m", "\033[31m",
                                      "\033[32m", "\033[33m", "\033[36m"};
  return enabled ? codes[colour] : "";
}

// Prints up to `most` lines of code, each after `indent` and safe on a terminal. With `is_enabled`,
// they are coloured as the lines of a diff.
void colour_print_lines(bool is_enabled, const char *indent, const char *text, size_t most);
