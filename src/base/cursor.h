// Bounds-checked reading of binary data. A read past the end sets `failed` and yields zeros, so a
// decoder can read a whole record and check once.
#pragma once

#include "base/slice.h"

#include <stdint.h>

struct cursor {
  const unsigned char *at, *end;
  bool failed;
};

static inline struct cursor cursor_over(const void *bytes, size_t length) {
  return (struct cursor){bytes, (const unsigned char *)bytes + length, false};
}

static inline size_t cursor_left(const struct cursor *cursor) {
  return (size_t)(cursor->end - cursor->at);
}

static inline struct slice cursor_slice(const struct cursor *cursor) {
  return (struct slice){(const char *)cursor->at, cursor_left(cursor)};
}

// Splits off the next `length` bytes.
static inline struct cursor cursor_take(struct cursor *cursor, uint64_t length) {
  if (length > cursor_left(cursor)) {
    cursor->failed = true;
    return (struct cursor){cursor->end, cursor->end, true};
  }
  struct cursor part = cursor_over(cursor->at, length);
  cursor->at += length;
  return part;
}

static inline void cursor_read(struct cursor *cursor, void *out, size_t length) {
  struct cursor part = cursor_take(cursor, length);
  if (part.failed)
    memset(out, 0, length);
  else
    memcpy(out, part.at, length);
}

#define CURSOR_READ(cursor, type)                                                                  \
  __extension__({                                                                                  \
    type read_;                                                                                    \
    cursor_read(cursor, &read_, sizeof read_);                                                     \
    read_;                                                                                         \
  })

// A little-endian number of at most 8 bytes.
static inline uint64_t cursor_fixed(struct cursor *cursor, size_t bytes) {
  uint64_t value = 0;
  cursor_read(cursor, &value, bytes);
  return value;
}

// LEB128.
static inline uint64_t cursor_varint(struct cursor *cursor) {
  if (cursor->at < cursor->end && *cursor->at < 0x80)
    return *cursor->at++;
  if (cursor_left(cursor) >= 2 && cursor->at[1] < 0x80) { // as for most lines, and numbers of texts
    cursor->at += 2;
    return (cursor->at[-2] & 0x7fU) | (unsigned)cursor->at[-1] << 7;
  }
  uint64_t value = 0;
  for (unsigned shift = 0; shift < 64 && cursor->at < cursor->end; shift += 7) {
    unsigned char byte = *cursor->at++;
    value |= (uint64_t)(byte & 0x7f) << shift;
    if (byte < 0x80)
      return value;
  }
  cursor->failed = true;
  return 0;
}

// Signed LEB128, as DWARF has it. The result is in two's complement.
static inline uint64_t cursor_sleb128(struct cursor *cursor) {
  const unsigned char *start = cursor->at;
  uint64_t value = cursor_varint(cursor), bits = 7 * (uint64_t)(cursor->at - start);
  return bits && bits < 64 && value >> (bits - 1) ? value | UINT64_MAX << bits : value;
}

// Zigzag, so that small negative numbers stay short, then LEB128.
static inline int64_t cursor_signed(struct cursor *cursor) {
  uint64_t value = cursor_varint(cursor);
  return (int64_t)((value >> 1) ^ (0 - (value & 1)));
}

enum { VARINT_MAX_BYTES = 10 };

// These write what cursor_varint() and cursor_signed() read, and return the end.
static inline unsigned char *varint_write(unsigned char *out, uint64_t value) {
  for (; value >= 0x80; value >>= 7)
    *out++ = (unsigned char)(value | 0x80);
  *out++ = (unsigned char)value;
  return out;
}

static inline unsigned char *varint_write_signed(unsigned char *out, int64_t number) {
  return varint_write(out, ((uint64_t)number << 1) ^ (number < 0 ? UINT64_MAX : 0));
}

// A NUL-terminated string, pointing into the data.
static inline const char *cursor_string(struct cursor *cursor) {
  const unsigned char *start = cursor->at, *nul = memchr(start, 0, cursor_left(cursor));
  if (!nul) {
    cursor->failed = true;
    return "";
  }
  cursor->at = nul + 1;
  return (const char *)start;
}
