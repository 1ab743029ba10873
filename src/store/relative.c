// A number becomes a tag and a signed varint: how far it is from the last number with that tag, or
// for a USE, from the last DEFINITION. A byte that looks like a tag follows an ESCAPE.
#include "store/relative.h"

#include "base/cursor.h"
#include "base/simd.h"
#include "wire/log_format.h"

enum tag { PLAIN, DEFINITION, USE, LOCATION, BLOCK, ESCAPE };

// A use of a value that was defined more than NEAR numbers earlier is probably of an argument or a
// variable. Its own number changes less than its distance does, so it is left as it is.
enum { NEAR = 64, MOST_DIGITS = 9 };

static bool is_digit(char byte) {
  return byte >= '0' && byte <= '9';
}

static bool follows(const char *start, const char *at, const char *word) {
  size_t length = strlen(word);
  return (size_t)(at - start) >= length && memcmp(at - length, word, length) == 0;
}

// The tag for the number at `at`, which must not be the start of the text.
static enum tag tag_of(const char *start, const char *at, bool is_mir) {
  switch (at[-1]) {
  case '\n':
    return DEFINITION;
  case '%':
    return is_mir ? PLAIN : follows(start, at, "\n  %") ? DEFINITION : USE;
  case '!':
    return follows(start, at, "dbg !") || follows(start, at, "ion !") || follows(start, at, "oop !")
               ? LOCATION
               : PLAIN;
  case '.':
    return follows(start, at, "bb.") ? BLOCK : PLAIN;
  default:
    return PLAIN;
  }
}

// Copies bytes until one may need encoding: a byte with the value of a tag, or a digit after "\n"
// or after one of "!" to ".". It leaves the last 15 bytes of the text to the caller.
static const char *copy_plain(const char *at, const char *end, unsigned char **to) {
  while (end - at >= SIMD_BYTES) {
    simd_bytes bytes = simd_load(at), before = simd_load(at - 1);
    simd_bytes after_sign = simd_between(before, '!', '.') | (before == '\n');
    size_t length =
        simd_first((simd_between(bytes, '0', '9') & after_sign) | simd_between(bytes, 1, ESCAPE));
    memcpy(*to, &bytes, sizeof bytes);
    *to += length;
    at += length;
    if (length < SIMD_BYTES)
      break;
  }
  return at;
}

void relative_encode(struct slice text, bool is_mir, struct buffer *out) {
  // At worst, two bytes such as "%0" become seven.
  unsigned char *to = (unsigned char *)buffer_reserve(out, 4 * text.length + VARINT_MAX_BYTES);
  int64_t last[ESCAPE] = {0};
  for (const char *at = text.bytes, *end = at + text.length; at < end;) {
    if (at > text.bytes && (at = copy_plain(at, end, &to)) == end)
      break;
    if (!is_digit(*at)) {
      if ((unsigned char)(*at - 1) < ESCAPE)
        *to++ = ESCAPE;
      *to++ = (unsigned char)*at++;
      continue;
    }
    const char *first = at;
    int64_t number = 0;
    for (; at < end && is_digit(*at) && at - first < MOST_DIGITS; at++)
      number = 10 * number + (*to++ = (unsigned char)*at) - '0';
    bool is_plain = first == text.bytes || (*first == '0' && at - first > 1);
    enum tag tag = is_plain ? PLAIN : tag_of(text.bytes, first, is_mir);
    int64_t difference = number - last[tag == USE ? DEFINITION : tag];
    if (!tag || (tag == USE && (llabs(difference) > NEAR || 4 * number < -difference)))
      continue;
    last[tag] = number;
    to -= at - first;
    *to++ = (unsigned char)tag;
    to = varint_write_signed(to, difference);
  }
  out->length = (size_t)(to - (unsigned char *)out->bytes);
}

static char *write_number(char *to, uint32_t number) {
  char digits[16], *first = digits + sizeof digits;
  do
    *--first = (char)('0' + number % 10);
  while (number /= 10);
  return mempcpy(to, first, (size_t)(digits + sizeof digits - first));
}

bool relative_decode(struct slice coded, size_t limit, struct buffer *out) {
  struct cursor rest = cursor_over(coded.bytes, coded.length);
  uint32_t last[ESCAPE] = {0};
  out->length = 0;
  while (cursor_left(&rest) && !rest.failed && out->length <= limit) {
    const unsigned char *plain = rest.at;
    while (rest.at < rest.end && (unsigned char)(*rest.at - 1) >= ESCAPE)
      rest.at++;
    size_t length = (size_t)(rest.at - plain);
    char *to = mempcpy(buffer_reserve(out, length + 16), plain, length);
    unsigned tag = cursor_left(&rest) ? *rest.at++ : PLAIN;
    if (tag == ESCAPE) {
      cursor_read(&rest, to++, 1);
    } else if (tag) {
      last[tag] = last[tag == USE ? DEFINITION : tag] + (uint32_t)cursor_signed(&rest);
      to = write_number(to, last[tag]);
    }
    out->length = (size_t)(to - out->bytes);
  }
  return !rest.failed && out->length <= limit;
}

static void add_marks(struct buffer *marks, size_t start, bool subtracts) {
  enum { FIELDS = sizeof(struct log_mark) / sizeof(uint32_t) };
  uint32_t last[FIELDS] = {0}, mark[FIELDS];
  for (size_t at = start; at + sizeof mark <= marks->length; at += sizeof mark) {
    memcpy(mark, marks->bytes + at, sizeof mark);
    for (size_t i = 0; i < FIELDS; i++) {
      mark[i] += subtracts ? -last[i] : last[i];
      last[i] = subtracts ? last[i] + mark[i] : mark[i];
    }
    memcpy(marks->bytes + at, mark, sizeof mark);
  }
}

void relative_encode_marks(struct slice marks, struct buffer *out) {
  buffer_append(out, marks.bytes, marks.length);
  add_marks(out, out->length - marks.length, true);
}

void relative_decode_marks(struct buffer *marks) {
  add_marks(marks, 0, false);
}
