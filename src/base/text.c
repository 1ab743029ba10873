#include "base/text.h"

#include "base/simd.h"

#include <ctype.h>
#include <inttypes.h>
#include <utf8proc.h>

uint32_t text_next_character(const char **text) {
  const unsigned char *bytes = (const unsigned char *)*text;
  int32_t character;
  ptrdiff_t length = bytes[0] < 0x80 ? 0 : utf8proc_iterate(bytes, -1, &character);
  *text += length > 0 ? length : 1;
  return length > 0 ? (uint32_t)character : bytes[0];
}

void text_append_character(struct buffer *out, uint32_t character) {
  unsigned char *end = (unsigned char *)buffer_reserve(out, 4);
  out->length += (size_t)utf8proc_encode_char((int32_t)character, end);
}

size_t text_character_width(uint32_t character) {
  return character < 0xa0 ? 1 : (size_t)utf8proc_charwidth((int32_t)character);
}

static inline size_t first_not_plain(simd_bytes bytes, char first, char second) {
  return simd_first((bytes < ' ') | (bytes == 0x7f) | (bytes == (signed char)first) |
                    (bytes == (signed char)second));
}

size_t text_span_plain(const char *text, size_t length, char first, char second) {
  enum { HALF = SIMD_BYTES / 2 };
  size_t at = 0;
  if (length < HALF) {
    while (at < length && text[at] >= ' ' && text[at] <= '~' && text[at] != first &&
           text[at] != second)
      at++;
    return at;
  }
  if (length < SIMD_BYTES) { // test the first 8 bytes and the last 8, which overlap
    uint64_t start, end, halves __attribute__((vector_size(16)));
    memcpy(&start, text, HALF);
    memcpy(&end, text + length - HALF, HALF);
    halves = (__typeof__(halves)){start, end};
    at = first_not_plain((simd_bytes)halves, first, second);
    return at < HALF ? at : at - (SIMD_BYTES - length);
  }
  size_t last = length - SIMD_BYTES; // the last 16 bytes may overlap the 16 before them
  for (; at < last; at += SIMD_BYTES) {
    size_t stop = first_not_plain(simd_load(text + at), first, second);
    if (stop < SIMD_BYTES)
      return at + stop;
  }
  return last + first_not_plain(simd_load(text + last), first, second);
}

size_t text_width(const char *text) {
  size_t width = text_span_plain(text, strlen(text), 0, 0);
  for (text += width; *text;)
    width += text_character_width(text_next_character(&text));
  return width;
}

void text_append_doubling(struct buffer *out, const char *text, char quote) {
  for (const char *end = text + strlen(text); text < end;) {
    size_t plain = text_span_plain(text, (size_t)(end - text), quote, quote);
    buffer_append(out, text, plain);
    if ((text += plain) == end)
      break;
    if (*text == quote)
      buffer_append_byte(out, quote);
    text_append_character(out, text_next_character(&text));
  }
}

void text_append_utf8(struct buffer *out, const char *text) {
  text_append_doubling(out, text, '\0');
}

bool text_is_utf8(const char *text) {
  while (*text) {
    const char *start = text;
    if (text_next_character(&text) >= 0x80 && text == start + 1)
      return false;
  }
  return true;
}

void text_append_printable(struct buffer *out, const char *text) {
  for (const char *end = text + strlen(text); text < end;) {
    size_t plain = text_span_plain(text, (size_t)(end - text), 0, 0);
    buffer_append(out, text, plain);
    if ((text += plain) == end)
      break;
    uint32_t character = text_next_character(&text);
    if (character < 0x20 || (character >= 0x7f && character < 0xa0))
      buffer_format(out, "\\x%02x", character);
    else if ((character >= 0x2028 && character <= 0x202e) ||
             (character >= 0x2066 && character <= 0x2069))
      buffer_format(out, "\\u%04x", character);
    else
      text_append_character(out, character);
  }
}

void text_append_shell_word(struct buffer *out, const char *word) {
  static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
                              "_-+=.,/:@%";
  if (*word && !word[strspn(word, plain)]) {
    buffer_append_string(out, word);
    return;
  }
  buffer_append_byte(out, '\'');
  for (; *word; word++) {
    if (*word == '\'')
      buffer_append_string(out, "'\\'");
    buffer_append_byte(out, *word);
  }
  buffer_append_byte(out, '\'');
}

void text_append_command(struct buffer *out, const char *const *words, size_t count) {
  for (size_t i = 0; i < count && words[i]; i++) {
    if (i)
      buffer_append_byte(out, ' ');
    text_append_shell_word(out, words[i]);
  }
}

// Advances `*text` past as many characters as fit in `columns`, and returns their width. A
// combining mark has no width, so it stays with the character before it.
static size_t skip_columns(const char **text, size_t columns) {
  size_t used = 0;
  for (const char *next = *text; *next; *text = next) {
    size_t width = text_character_width(text_next_character(&next));
    if (used + width > columns)
      break;
    used += width;
  }
  return used;
}

size_t text_shorten(struct buffer *out, size_t start, size_t width) {
  enum { DOTS = 3 };
  const char *head_end = buffer_string(out) + start;
  size_t whole = text_width(head_end);
  if (whole <= width || width <= DOTS)
    return whole;
  skip_columns(&head_end, width - DOTS - (width - DOTS) / 2);
  const char *tail = head_end;
  size_t dropped = skip_columns(&tail, whole - width + DOTS);
  if (whole - dropped + DOTS > width) // the cut would go through a wide character
    dropped += skip_columns(&tail, 2);
  size_t cut = (size_t)(head_end - out->bytes), tail_length = strlen(tail);
  memmove(out->bytes + cut + DOTS, tail, tail_length);
  memset(out->bytes + cut, '.', DOTS);
  out->length = cut + DOTS + tail_length;
  return whole - dropped + DOTS;
}

// Three significant digits, in the largest of four units that are 1,000 apart.
static struct figure scaled(int64_t amount, const char *const units[4]) {
  double value = (double)amount;
  int unit = 0;
  for (; unit < 3 && value >= 999.5; unit++)
    value /= 1000;
  int decimals = unit ? (value < 99.95) + (value < 9.995) : 0;
  struct figure figure;
  snprintf(figure.text, sizeof figure.text, "%.*f %s", decimals, value, units[unit]);
  return figure;
}

struct figure text_duration(int64_t nanoseconds) {
  return scaled(nanoseconds, (const char *const[]){"ns", "us", "ms", "s"});
}

struct figure text_bytes(int64_t bytes) {
  return scaled(bytes, (const char *const[]){"B", "kB", "MB", "GB"});
}

struct figure text_count(int64_t count) {
  struct figure figure = {""};
  char digits[24], *out = figure.text;
  int length = snprintf(digits, sizeof digits, "%" PRId64, count);
  for (int i = 0; i < length; i++) {
    if (i > (count < 0) && (length - i) % 3 == 0)
      *out++ = ',';
    *out++ = digits[i];
  }
  return figure;
}

void text_append_base64(struct buffer *out, const void *data, size_t length) {
  static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  const unsigned char *bytes = data;
  char *at = buffer_reserve(out, (length + 2) / 3 * 4);
  for (size_t i = 0; i < length; i += 3) {
    uint32_t group = (uint32_t)bytes[i] << 16 | (i + 1 < length ? (uint32_t)bytes[i + 1] << 8 : 0) |
                     (i + 2 < length ? bytes[i + 2] : 0);
    for (size_t j = 0; j < 4; j++)
      *at++ = j <= length - i ? digits[group >> (18 - 6 * j) & 63] : '=';
  }
  out->length = (size_t)(at - out->bytes);
}

bool text_ends_with(const char *text, const char *suffix) {
  size_t length = strlen(text), suffix_length = strlen(suffix);
  return length >= suffix_length && strcmp(text + length - suffix_length, suffix) == 0;
}

size_t text_trim_end(char *text) {
  size_t length = strlen(text);
  while (length && isspace((unsigned char)text[length - 1]))
    text[--length] = '\0';
  return length;
}

struct slice text_next_line(struct slice *rest) {
  const char *newline = rest->length ? memchr(rest->bytes, '\n', rest->length) : NULL;
  struct slice line = {rest->bytes, newline ? (size_t)(newline - rest->bytes) : rest->length};
  size_t used = line.length + (newline != NULL);
  if (used)
    *rest = (struct slice){rest->bytes + used, rest->length - used};
  return line;
}

struct slice text_skip_byte_order_mark(struct slice text) {
  return text_starts_with(text, "\xef\xbb\xbf") ? (struct slice){text.bytes + 3, text.length - 3}
                                                : text;
}
