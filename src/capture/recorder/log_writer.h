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
#include <sys/uio.h>

struct log_writer {
  uint64_t *next, *end; // the free part of the window
  struct log_header *header;
  char *window;
  size_t window_bytes;
  off_t window_offset;
  int lock; // a descriptor that only holds the lock: the host may close it and reuse its number
  dev_t device;
  ino_t inode;
  char path[PATH_MAX];
};

// Creates the file `writer->path`, with a copy of `header`. Returns 0 or an errno value. With
// an empty path, what is written goes nowhere.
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
  __atomic_store_n(writer->next, length << 32 | type, __ATOMIC_RELEASE);
  writer->next += 1 + log_padded(length) / 8;
}

// A name with a NUL in it, which IR allows, is cut there.
static inline struct iovec log_string(struct slice text) {
  return (struct iovec){(void *)text.bytes, text.length ? strnlen(text.bytes, text.length) : 0};
}

// Appends a record whose payload is `fixed`, then each of `strings` with a NUL after it.
void log_writer_record(struct log_writer *writer, enum log_type type, const void *fixed,
                       size_t fixed_bytes, const struct iovec *strings, size_t string_count);

static inline size_t log_writer_length(const struct log_writer *writer) {
  return (size_t)writer->window_offset + (size_t)((char *)writer->next - writer->window);
}
