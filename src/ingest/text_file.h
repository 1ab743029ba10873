// Helpers for importing other tools' text files: reading lines, and adding the row of the table
// `process` that the imported data belongs to.
#pragma once

#include "base/stream.h"
#include "store/writer.h"

enum { TEXT_LINE_MAX_BYTES = 16 << 20 };

// Set the first two members, and zero the rest.
struct text_file {
  struct stream *stream;
  const char *name; // as messages call it
  size_t line;      // the number of the last line read, from 1
  bool is_unended;  // the last line read had no line break
  const char *failure;
  struct buffer pending;
  size_t start;
};

// The next line without its LF or CRLF, or the file's BOM; valid until the next call. NULL at the
// end, or with `failure` set.
char *text_file_next(struct text_file *file);

// Warns if the file ended early, and frees it. The stream stays open.
void text_file_end(struct text_file *file, struct store *store);

// `head` without a BOM and leading blank lines.
struct slice text_file_opening(struct slice head);

// Adds the `process` row for an imported file. Importing the same file again replaces it.
int64_t text_file_add_process(struct store *store, const char *host, const char *subject,
                              int64_t cpu_ns);
