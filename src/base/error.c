#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

bool error_set(struct error *error, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(error->message, sizeof error->message, format, arguments);
  va_end(arguments);
  return false;
}

bool error_from_errno(struct error *error, const char *format, ...) {
  const char *cause = strerror(errno);
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(error->message, sizeof error->message, format, arguments);
  va_end(arguments);
  size_t used = strlen(error->message);
  snprintf(error->message + used, sizeof error->message - used, ": %s", cause);
  return false;
}

void error_add_lines(struct error *error, const char *lines) {
  // Whole lines only, so that no character is cut.
  const char *end = strlen(lines) < sizeof error->lines ? lines + strlen(lines)
                                                        : memrchr(lines, '\n', sizeof error->lines);
  snprintf(error->lines, sizeof error->lines, "%.*s", end ? (int)(end - lines) : 0, lines);
}
