// Appends records to a log, through a window that slides along the file so that memory stays small.
//
// Space is reserved on disk before it is mapped, so a full disk is an error here and not a SIGBUS
// later. After any failure the writer drops all further records, and the header says why.
// One thread at a time may use a writer.
#pragma once

#include "base/slice.h"
#include "wire/log_format.h"

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

struct log_writer {
  uint64_t *next, *end; // the free part of the window
  struct log_header *header;
  char *window;
  size_t window_bytes;
  off_t window_offset;
  size_t file_bytes; // the file ends where the window does
  // Holds the flock(), and is not used for I/O: the host may close it and reuse the number.
  int lock;
  dev_t device;
  ino_t inode;
  char path[PATH_MAX];
};

// Creates the file `writer->path`, with a copy of `header`. Returns 0 or an errno value. With an
// empty path, records are discarded.
int log_writer_open(struct log_writer *writer, const struct log_header *header);
void log_writer_close(struct log_writer *writer);

void log_writer_stop(struct log_writer *writer, int cause);

// Moves the window so that `bytes` fit. False if the log has stopped.
bool log_writer_slide(struct log_writer *writer, size_t bytes);

static inline void log_writer_word(struct log_writer *writer, uint64_t word) {
  if (writer->next < writer->end || log_writer_slide(writer, sizeof word))
    __atomic_store_n(writer->next++, word, __ATOMIC_RELEASE);
}

// Where to put a payload of up to `most` bytes, which are zero; NULL if the log has stopped. The
// record exists once it is committed.
void *log_writer_reserve(struct log_writer *writer, uint64_t most);

static inline void log_writer_commit(struct log_writer *writer, enum log_type type,
                                     uint64_t length) {
  __atomic_store_n(writer->next, log_record_word(type, length), __ATOMIC_RELEASE);
  writer->next += 1 + log_padded(length) / 8;
}

#define BYTES_OF(value) ((struct slice){(const char *)&(value), sizeof(value)})
#define NO_BYTES ((struct slice){0})

// Appends a record whose payload is `fixed`, then `bulk`, then each of `strings` with a NUL after
// it. A string with a NUL in it, which IR allows in a name, is cut there.
void log_writer_record(struct log_writer *writer, enum log_type type, struct slice fixed,
                       struct slice bulk, const struct slice *strings, size_t string_count);

static inline size_t log_writer_length(const struct log_writer *writer) {
  return (size_t)writer->window_offset + (size_t)((char *)writer->next - writer->window);
}
