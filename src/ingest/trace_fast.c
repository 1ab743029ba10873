// This must never accept text that a JSON parser would refuse, or would read differently.
#include "ingest/trace_fast.h"

#include "base/simd.h"
#include "base/text.h"

// The closing quote of a string with nothing unusual in it, or else NULL.
static inline const char *find_plain_end(const char *at, const char *end) {
  for (; end - at >= SIMD_BYTES; at += SIMD_BYTES) {
    simd_bytes bytes = simd_load(at);
    unsigned mask = simd_bits((bytes < ' ') | (bytes == '"') | (bytes == '\\'));
    if (mask)
      return at[__builtin_ctz(mask)] == '"' ? at + __builtin_ctz(mask) : NULL;
  }
  return NULL;
}

// `at` is after the opening quote. Windows paths have escapes, and are then copied to `scratch`.
static const char *read_any_string(const char *at, const char *end, struct slice *text,
                                   struct buffer *scratch) {
  for (bool copied = false;; copied = true) {
    const char *start = at;
    for (;; at++) { // past each byte that is not ASCII
      at += text_span_plain(at, (size_t)(end - at), '"', '\\');
      if ((unsigned char)*at < 0x7f)
        break;
    }
    *text = (struct slice){start, (size_t)(at - start)};
    if (*at == '"' && !copied)
      return at + 1;
    if (!scratch || (*at != '"' && (*at != '\\' || (at[1] != '\\' && at[1] != '"'))))
      return NULL;
    scratch->length = copied ? scratch->length : 0;
    buffer_append(scratch, text->bytes, text->length);
    if (*at == '"') {
      *text = (struct slice){scratch->bytes, scratch->length};
      return at + 1;
    }
    buffer_append_byte(scratch, at[1]);
    at += 2;
  }
}

static inline const char *read_string(const char *at, const char *end, struct slice *text,
                                      struct buffer *scratch) {
  const char *quote = find_plain_end(at, end);
  if (!quote)
    return read_any_string(at, end, text, scratch);
  *text = (struct slice){at, (size_t)(quote - at)};
  return quote + 1;
}

static inline const char *read_number(const char *at, int64_t *number) {
  enum { MOST_DIGITS = 15 };
  const char *start = at;
  uint64_t value = 0;
  for (unsigned digit; (digit = (unsigned char)*at - (unsigned)'0') < 10; at++)
    value = 10 * value + digit;
  *number = (int64_t)value;
  return at == start || at - start > MOST_DIGITS || (*start == '0' && at - start > 1) ? NULL : at;
}

// What follows `literal`, or NULL.
#define AFTER(at, end, literal)                                                                    \
  ((end) - (at) >= (long)sizeof(literal) - 1 && !memcmp(at, literal, sizeof(literal) - 1)          \
       ? (at) + sizeof(literal) - 1                                                                \
       : NULL)

// -ftime-trace-verbose adds a file and a line.
static const char *read_arguments(const char *at, const char *end, struct trace_fields *fields,
                                  struct buffer *scratch) {
  struct slice file;
  int64_t line;
  const char *next;
  at = read_string(at, end, &fields->detail, scratch);
  if (at && (next = AFTER(at, end, ",\"file\":\"")))
    at = read_string(next, end, &file, NULL);
  if (at && (next = AFTER(at, end, ",\"line\":")))
    at = read_number(next, &line);
  return at && *at == '}' ? at + 1 : NULL;
}

const char *trace_fast_event(const char *at, const char *end, struct trace_fields *fields,
                             struct buffer *scratch) {
  *fields = (struct trace_fields){0};
  if (*at != '{')
    return NULL;
  do {
    const char *value;
    int64_t number;
    struct slice text;
    at++;
    if ((value = AFTER(at, end, "\"pid\":"))) {
      at = read_number(value, &fields->pid);
    } else if ((value = AFTER(at, end, "\"tid\":")) || (value = AFTER(at, end, "\"id\":"))) {
      at = read_number(value, &number);
    } else if ((value = AFTER(at, end, "\"ts\":"))) {
      at = read_number(value, &fields->start_us);
    } else if ((value = AFTER(at, end, "\"dur\":"))) {
      at = read_number(value, &fields->wall_us);
    } else if ((value = AFTER(at, end, "\"ph\":\""))) {
      fields->phase = *value;
      at = (*value | 0x20) >= 'a' && (*value | 0x20) <= 'z' && value[1] == '"' ? value + 2 : NULL;
    } else if ((value = AFTER(at, end, "\"name\":\""))) {
      at = read_string(value, end, &fields->name, NULL);
    } else if ((value = AFTER(at, end, "\"args\":{\"detail\":\""))) {
      at = read_arguments(value, end, fields, scratch);
    } else if ((value = AFTER(at, end, "\"cat\":\""))) {
      at = read_string(value, end, &text, NULL);
    } else {
      return NULL;
    }
  } while (at && *at == ',');
  return at && *at == '}' ? at + 1 : NULL;
}
