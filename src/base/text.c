#include "base/text.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static bool is_continuation(char byte) {
  return ((unsigned char)byte & 0xc0) == 0x80;
}

uint32_t text_next_character(const char **text) {
  static const uint32_t smallest[] = {0, 0x80, 0x800, 0x10000};
  const char *bytes = (*text)++;
  uint32_t first = (unsigned char)bytes[0];
  if (first < 0xc0 || first > 0xf4)
    return first;
  unsigned more = 1U + (first >= 0xe0) + (first >= 0xf0);
  uint32_t character = first & (0x3fU >> more);
  for (unsigned i = 1; i <= more; i++) {
    if (!is_continuation(bytes[i]))
      return first;
    character = character << 6 | ((unsigned char)bytes[i] & 0x3fU);
  }
  bool surrogate = character >= 0xd800 && character <= 0xdfff;
  if (character < smallest[more] || character > 0x10ffff || surrogate)
    return first;
  *text += more;
  return character;
}

void text_append_character(struct buffer *out, uint32_t character) {
  static const unsigned char lead[] = {0, 0xc0, 0xe0, 0xf0};
  unsigned more = 0U + (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);
  buffer_append_byte(out, (char)(lead[more] | character >> (6 * more)));
  while (more--)
    buffer_append_byte(out, (char)(0x80 | (character >> (6 * more) & 0x3f)));
}

typedef signed char block __attribute__((vector_size(16)));
typedef uint64_t block_halves __attribute__((vector_size(16)));

static inline block block_at(const char *text) {
  block bytes;
  memcpy(&bytes, text, sizeof bytes);
  return bytes;
}

// The index of the first byte that is not plain, or the size of a block.
static inline size_t find_stop(block bytes, char first, char second) {
  block stops = (bytes < ' ') | (bytes == 0x7f) | (bytes == (signed char)first) |
                (bytes == (signed char)second);
  uint64_t halves[2];
  memcpy(halves, &stops, sizeof halves);
  if (!(halves[0] | halves[1]))
    return sizeof bytes;
  return halves[0] ? (size_t)__builtin_ctzll(halves[0]) / 8
                   : 8 + (size_t)__builtin_ctzll(halves[1]) / 8;
}

size_t text_span_plain(const char *text, size_t length, char first, char second) {
  enum { HALF = sizeof(block) / 2 };
  size_t at = 0;
  if (length >= HALF && length < sizeof(block)) { // its two ends, which overlap, make a block
    uint64_t start, end;
    memcpy(&start, text, HALF);
    memcpy(&end, text + length - HALF, HALF);
    at = find_stop((block)(block_halves){start, end}, first, second);
    return at < HALF ? at : at - (sizeof(block) - length);
  }
  if (length < HALF) {
    while (at < length && text[at] >= ' ' && text[at] <= '~' && text[at] != first &&
           text[at] != second)
      at++;
    return at;
  }
  size_t last = length - sizeof(block); // which may overlap the block before it
  for (; at < last; at += sizeof(block)) {
    size_t stop = find_stop(block_at(text + at), first, second);
    if (stop < sizeof(block))
      return at + stop;
  }
  return last + find_stop(block_at(text + last), first, second);
}

void text_append_utf8(struct buffer *out, const char *text) {
  while (*text)
    text_append_character(out, text_next_character(&text));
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
  for (size_t i = 0; i < count; i++) {
    if (i)
      buffer_append_byte(out, ' ');
    text_append_shell_word(out, words[i]);
  }
}

// The offset of the character that comes `count` characters after offset `from`.
static size_t skip_characters(const struct buffer *text, size_t from, size_t count) {
  while (count--)
    for (from++; from < text->length && is_continuation(text->bytes[from]);)
      from++;
  return from;
}

size_t text_shorten(struct buffer *out, size_t start, size_t width) {
  size_t characters = 0;
  for (size_t i = start; i < out->length; i++)
    characters += !is_continuation(out->bytes[i]);
  if (characters <= width || width < 4)
    return characters;
  size_t tail = (width - 3) / 2, head = width - 3 - tail;
  size_t cut = skip_characters(out, start, head);
  size_t resume = skip_characters(out, cut, characters - head - tail);
  memset(out->bytes + cut, '.', 3);
  memmove(out->bytes + cut + 3, out->bytes + resume, out->length - resume);
  out->length -= resume - cut - 3;
  return width;
}

// Three significant digits, in the largest of four units that are 1,000 apart.
static void append_scaled(struct buffer *out, int64_t amount, const char *const units[4]) {
  double value = (double)amount;
  int unit = 0;
  for (; unit < 3 && value >= 999.5; unit++)
    value /= 1000;
  int decimals = unit ? (value < 99.95) + (value < 9.995) : 0;
  buffer_format(out, "%.*f %s", decimals, value, units[unit]);
}

void text_append_duration(struct buffer *out, int64_t nanoseconds) {
  append_scaled(out, nanoseconds, (const char *const[]){"ns", "us", "ms", "s"});
}

void text_append_bytes(struct buffer *out, int64_t bytes) {
  append_scaled(out, bytes, (const char *const[]){"B", "kB", "MB", "GB"});
}

void text_append_count(struct buffer *out, int64_t count) {
  char digits[24];
  int length = snprintf(digits, sizeof digits, "%" PRId64, count);
  for (int i = 0; i < length; i++) {
    if (i > (count < 0) && (length - i) % 3 == 0)
      buffer_append_byte(out, ',');
    buffer_append_byte(out, digits[i]);
  }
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
