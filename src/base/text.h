// Names and paths are bytes. They are read as UTF-8, and a byte that is not valid there as Latin-1,
// so that every name has a printable form and different bytes stay different.
#pragma once

#include "base/arena.h"
#include "base/buffer.h"

// What a function appends to a buffer, as a string in an arena: ARENA_TEXT(arena, names_source, s).
#define ARENA_TEXT(arena, append, ...)                                                             \
  __extension__({                                                                                  \
    SCOPED(buffer) appended_ = {0};                                                                \
    append(&appended_, __VA_ARGS__);                                                               \
    arena_string(arena, buffer_string(&appended_));                                                \
  })

// Reads one character from non-empty text and advances past it.
uint32_t text_next_character(const char **text);

void text_append_character(struct buffer *out, uint32_t character);

// The columns that it takes on a terminal: 2 for a wide character such as 漢, and 0 for a combining
// mark. Control characters count as 1.
size_t text_character_width(uint32_t character);
size_t text_width(const char *text);

// The number of leading bytes that are printable ASCII, and neither `first` nor `second`.
size_t text_span_plain(const char *text, size_t length, char first, char second);

bool text_is_utf8(const char *text);

// Appends `text` as valid UTF-8.
void text_append_utf8(struct buffer *out, const char *text);

// The same, with each `quote` written twice, as CSV has it between quotes.
void text_append_doubling(struct buffer *out, const char *text, char quote);

// Appends `text` as valid UTF-8 that is safe on a terminal: control characters, and those that
// reorder text, become \xNN or \uNNNN.
void text_append_printable(struct buffer *out, const char *text);

// Appends one word of a command, quoted for a POSIX shell if it needs to be.
void text_append_shell_word(struct buffer *out, const char *word);
// At most `count` words, or up to a NULL.
void text_append_command(struct buffer *out, const char *const *words, size_t count);

// Shortens the valid UTF-8 from `start` to the end of `out` to at most `width` columns, by
// replacing its middle with "...". Returns the width of what is left.
size_t text_shorten(struct buffer *out, size_t start, size_t width);

// "412 ns", "3.20 ms", "41.0 s"; "12,345"; "3.4 MB". The text lasts to the end of the statement, as
// in printf("%s rows", text_count(rows).text).
struct figure {
  char text[32];
};
struct figure text_duration(int64_t nanoseconds);
struct figure text_count(int64_t count);
struct figure text_bytes(int64_t bytes);

void text_append_base64(struct buffer *out, const void *data, size_t length);

// What follows `prefix` in `text`, or NULL if it does not start so.
__attribute__((nonnull)) static inline const char *text_after(const char *text,
                                                              const char *prefix) {
  for (; *prefix; text++, prefix++)
    if (*text != *prefix)
      return NULL;
  return text;
}

static inline bool text_starts_with(struct slice text, const char *prefix) {
  return text.length >= strlen(prefix) && memcmp(text.bytes, prefix, strlen(prefix)) == 0;
}

// Whether `word` is in a list in which each word stands between spaces, as in " c h ".
static inline bool text_is_listed(const char *list, const char *word, size_t length) {
  for (const char *at = list + 1; *at; at += strcspn(at, " ") + 1)
    if (strcspn(at, " ") == length && memcmp(at, word, length) == 0)
      return true;
  return false;
}

bool text_ends_with(const char *text, const char *suffix);

// Cuts white space off the end, and returns the new length.
size_t text_trim_end(char *text);

// Takes the first line off `rest`, and returns it without its "\n".
struct slice text_next_line(struct slice *rest);

struct slice text_skip_byte_order_mark(struct slice text); // UTF-8's, if it starts with one

static inline const char *text_plural(int64_t count) {
  return count == 1 ? "" : "s";
}

// The two arguments of a format such as "%lld file%s".
#define COUNTED(count) (long long)(count), text_plural((int64_t)(count))
