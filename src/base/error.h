// The one error type. A function that can fail takes a `struct error *` last and returns false (or
// NULL) after filling it in. A message names the file, the place and the cause, and says what to
// do.
#pragma once

#include <stdbool.h>

struct error {
  char message[2048];
  char lines[2048]; // to show below it, each after a line break, and safe on a terminal
};

// For a caller that has no use for the message.
#define IGNORE_ERROR (&(struct error){0})

#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

// Always returns false, so that `return error_set(...)` reports a failure.
bool error_set(struct error *error, const char *format, ...) PRINTF_LIKE(2);

// Like error_set, followed by ": " and the text of errno.
bool error_from_errno(struct error *error, const char *format, ...) PRINTF_LIKE(2);

void error_add_lines(struct error *error, const char *lines);
