// What the importers of other tools' text files share: reading lines, and a process to hold what
// the file gives.
#pragma once

#include "base/buffer.h"
#include "base/stream.h"
#include "store/writer.h"

enum { TEXT_LINE_MAX_BYTES = 16 << 20 };

// All zeros but the first two members is a valid start.
struct text_file {
  struct stream *stream;
  const char *name; // as messages call it
  size_t line;      // the number of the latest, from 1
  bool is_unended;  // the latest has no line break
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

// Adds a process that stands for the file, and that a later import of the same file replaces.
int64_t text_file_add_process(struct store *store, const char *host, const char *subject,
                              int64_t cpu_ns);
