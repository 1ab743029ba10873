// Growable bytes, for building text and binary blocks. All zeros is an empty buffer.
#pragma once

#include "base/error.h"
#include "base/memory.h"
#include "base/slice.h"

#include <stdint.h>
#include <stdio.h>

struct buffer {
  char *bytes;
  size_t length, capacity;
};

void buffer_grow(struct buffer *buffer, size_t extra);

// Makes room for `extra` more bytes and a NUL, and returns where they go. The length is unchanged.
static inline char *buffer_reserve(struct buffer *buffer, size_t extra) {
  if (!buffer->bytes || buffer->capacity - buffer->length <= extra)
    buffer_grow(buffer, extra);
  return buffer->bytes + buffer->length;
}

static inline void buffer_append_byte(struct buffer *buffer, char byte) {
  *buffer_reserve(buffer, 1) = byte;
  buffer->length++;
}

static inline void buffer_append(struct buffer *buffer, const void *bytes, size_t length) {
  if (length)
    memcpy(buffer_reserve(buffer, length), bytes, length);
  buffer->length += length;
}

static inline void buffer_append_string(struct buffer *buffer, const char *text) {
  buffer_append(buffer, text, strlen(text));
}

// In base 10 or 16. It is much faster than printf.
static inline void buffer_append_digits(struct buffer *buffer, uint64_t number, unsigned base) {
  char digits[20], *at = digits + sizeof digits;
  do
    *--at = "0123456789abcdef"[number % base];
  while (number /= base);
  buffer_append(buffer, at, (size_t)(digits + sizeof digits - at));
}

void buffer_append_varint(struct buffer *buffer, uint64_t value); // as cursor_varint() reads it
void buffer_format(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2);

// The contents as a C string, valid until the buffer next changes.
const char *buffer_string(struct buffer *buffer) __attribute__((returns_nonnull));

static inline struct slice buffer_slice(const struct buffer *buffer) {
  return (struct slice){buffer->bytes, buffer->length};
}

void buffer_flush(struct buffer *buffer, FILE *stream); // and empties it
void buffer_free(struct buffer *buffer);
