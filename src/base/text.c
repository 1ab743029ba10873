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

void text_append_utf8(struct buffer *out, const char *text) {
  while (*text)
    text_append_character(out, text_next_character(&text));
}

void text_append_printable(struct buffer *out, const char *text) {
  while (*text) {
    const char *start = text;
    while (*text >= ' ' && *text <= '~')
      text++;
    buffer_append(out, start, (size_t)(text - start));
    if (!*text)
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

bool text_ends_with(const char *text, const char *suffix) {
  size_t length = strlen(text), suffix_length = strlen(suffix);
  return length >= suffix_length && strcmp(text + length - suffix_length, suffix) == 0;
}
