// A fast parser for remarks in exactly the layout that LLVM writes. It mostly compares with
// constants, and looks for the end of a value 16 bytes at a time. Each function takes a position
// and returns the next one, or NULL to leave the document to libyaml. Given NULL, it returns NULL.
//
// Nine lines in ten repeat an earlier one, such as "Pass: inline". Those are only compared with it.
#include "formats/yaml_document.h"

#include "base/simd.h"
#include "base/text.h"

#define INLINE static inline __attribute__((always_inline))
#define LITERAL(at, text)                                                                          \
  ((at) && memcmp(at, text, sizeof(text) - 1) == 0 ? (at) + sizeof(text) - 1 : NULL)

// LLVM pads a key and its colon with spaces to VALUE_COLUMN bytes, unless the key is too long.
enum { LONGEST_KEY = 128, VALUE_COLUMN = 17 };

// Like LITERAL(), for a text that ends in its only line break.
#define LINE_END(at, text, lines) count_line(LITERAL(at, text), lines)

INLINE const char *count_line(const char *at, size_t *lines) {
  if (at)
    ++*lines;
  return at;
}

INLINE simd_bytes word_characters(simd_bytes bytes) {
  return simd_between(bytes | 0x20, 'a', 'z') | simd_between(bytes, '0', '9') | (bytes == '_');
}

// Moves `at` past the bytes that are set in `mask`, an expression of `bytes`. No mask here accepts
// a NUL, so the NULs that pad the text end every search.
#define SKIP_WHILE(at, mask)                                                                       \
  for (;; (at) += SIMD_BYTES) {                                                                    \
    simd_bytes bytes = simd_load(at);                                                              \
    unsigned others = simd_bits(mask) ^ 0xffffU;                                                   \
    if (others) {                                                                                  \
      (at) += __builtin_ctz(others);                                                               \
      break;                                                                                       \
    }                                                                                              \
  }

// Skips one or more spaces.
INLINE const char *spaces(const char *at) {
  if (!at || *at != ' ')
    return NULL;
  SKIP_WHILE(at, bytes == ' ')
  return at;
}

// Skips one non-ASCII character. NULL if YAML gives it a meaning: a control character, a line break
// or a byte order mark.
static const char *wide_character(const char *at) {
  const char *next = at;
  uint32_t character = text_next_character(&next);
  bool special = character < 0xa0 || character == 0x2028 || character == 0x2029 ||
                 character == 0xfeff || character == 0xfffe || character == 0xffff;
  return next - at > 1 && !special ? next : NULL;
}

// Finds `quote`, or in a double-quoted text a backslash, with only printable text before it.
INLINE const char *quoted_run(const char *at, char quote) {
  char escape = quote == '"' ? '\\' : quote;
  while (at) {
    SKIP_WHILE(at, ~((bytes == (signed char)quote) | (bytes == (signed char)escape)) &
                       simd_between(bytes, ' ', '~'))
    if (*at == quote || *at == escape)
      return at;
    at = wide_character(at);
  }
  return NULL;
}

// The byte that the two-byte escape at `at` stands for, or 0 if this parser does not know it.
static char unescaped(const char *at) {
  if (at[0] == '\'' || at[1] == '\\' || at[1] == '"')
    return at[1];
  return at[1] == 'n' ? '\n' : at[1] == 't' ? '\t' : '\0';
}

INLINE bool ends_quote(const char *at, char quote) {
  return *at == quote && (quote == '"' || at[1] != quote);
}

static const char *escaped(const char *at, const char *stop, char quote, struct slice *value,
                           struct yaml_document *document) {
  char *start = document->scratch + document->scratch_used, *out = start;
  const char *end = document->scratch + sizeof document->scratch;
  for (; stop && stop - at < end - out; stop = quoted_run(at = stop + 2, quote)) {
    out = mempcpy(out, at, (size_t)(stop - at));
    if (ends_quote(stop, quote)) {
      *value = (struct slice){start, (size_t)(out - start)};
      document->scratch_used += value->length;
      return stop + 1;
    }
    if (!(*out++ = unescaped(stop)))
      break;
  }
  return NULL;
}

INLINE const char *quoted(const char *at, char quote, struct slice *value,
                          struct yaml_document *document) {
  const char *stop = quoted_run(at, quote);
  if (!stop || !ends_quote(stop, quote))
    return escaped(at, stop, quote, value, document);
  *value = (struct slice){at, (size_t)(stop - at)};
  return stop + 1;
}

// Reads a value without quotes. In a flow map, `{ File: a.c, ... }`, a comma ends it.
INLINE const char *plain(const char *at, bool in_flow, struct slice *value) {
  const char *start = at;
  // "-", ".", "/" and "^" have no meaning to YAML here, except for a "-" at the start.
  SKIP_WHILE(at, word_characters(bytes) | simd_between(bytes, in_flow ? '-' : ',', '/') |
                     (bytes == ' ') | (bytes == '^'))
  if (at == start || at[-1] == ' ' || *start == '-' || *start == ',')
    return NULL;
  *value = (struct slice){start, (size_t)(at - start)};
  return at;
}

// `at` is not at a space.
INLINE const char *scalar(const char *at, bool in_flow, struct slice *value,
                          struct yaml_document *document) {
  if (!at)
    return NULL;
  if (*at == '\'')
    return quoted(at + 1, '\'', value, document);
  return *at == '"' ? quoted(at + 1, '"', value, document) : plain(at, in_flow, value);
}

// Parses a line from its key on, and makes it the `known` one.
static bool learn_line(const char *start, struct yaml_known_line *known,
                       struct yaml_document *document) {
  const char *at = start;
  SKIP_WHILE(at, word_characters(bytes))
  struct slice key = {start, (size_t)(at - start)}, value;
  if (key.length - 1 >= LONGEST_KEY || slice_is(key, "DebugLoc"))
    return false;
  at = scalar(spaces(LITERAL(at, ":")), false, &value, document);
  if (!(at = LITERAL(at, "\n")) || at - start >= 1 << 24)
    return false;
  *known = (struct yaml_known_line){start, (uint32_t)(at - start), (uint32_t)key.length,
                                    document->lines_parsed++, value};
  return true;
}

INLINE uint64_t word_at(const char *at) {
  uint64_t word;
  memcpy(&word, at, sizeof word);
  return word;
}

INLINE bool is_repeated(const char *at, const struct yaml_known_line *known) {
  size_t last = (size_t)known->length - SIMD_BYTES; // huge for a shorter line
  if (last > 2 * SIMD_BYTES)
    return known->length && strncmp(at, known->start, known->length) == 0;
  size_t middle = last / 2;
  return simd_bits((simd_load(at) == simd_load(known->start)) &
                   (simd_load(at + middle) == simd_load(known->start + middle)) &
                   (simd_load(at + last) == simd_load(known->start + last))) == 0xffffU;
}

// Reads a line of the form "Key: value". NULL if it is not one.
INLINE const struct yaml_known_line *find_line(const char *at, struct yaml_document *document) {
  // The end of the line is not known yet, so this may take in the start of the next. That is the
  // same, as a rule, each time that this line occurs.
  uint64_t hash = (word_at(at) ^ word_at(at + VALUE_COLUMN)) * 0x9e3779b97f4a7c15U +
                  word_at(at + VALUE_COLUMN + 8) * 0xc2b2ae3d27d4eb4fU;
  struct yaml_known_line *known = &document->known[hash >> (64 - YAML_KNOWN_BITS)];
  return is_repeated(at, known) || learn_line(at, known, document) ? known : NULL;
}

INLINE const char *member(const char *at, struct slice *value, struct yaml_document *document,
                          size_t *lines) {
  const struct yaml_known_line *line = find_line(at, document);
  if (!line)
    return NULL;
  *value = line->value;
  return count_line(at + line->length, lines);
}

// Reads a line that starts with a constant key and its colon.
#define MEMBER(at, key, ...) (LITERAL(at, key) ? member(at, __VA_ARGS__) : NULL)

INLINE const char *number(const char *at, int most_digits, uint64_t *value) {
  if (!at)
    return NULL;
  const char *start = at;
  for (*value = 0; *at >= '0' && *at <= '9'; at++)
    *value = *value * 10 + (uint64_t)(*at - '0');
  return at > start && at - start <= most_digits ? at : NULL;
}

// A line or a column. Their lengths vary at random, so a loop over the digits would mispredict its
// end. This converts up to 7 digits at once, in the bytes of one little-endian word.
INLINE const char *short_number(const char *at, uint32_t *value) {
  if (!at)
    return NULL;
  const uint64_t each_byte = 0x0101010101010101U;
  uint64_t word = word_at(at) ^ '0' * each_byte; // digits become 0 to 9
  uint64_t others = (word | (word + 0x76 * each_byte)) & 0x80 * each_byte;
  if (!others || others & 0x80) {
    at = number(at, 9, &word);
    *value = (uint32_t)word;
    return at;
  }
  unsigned digits = (unsigned)__builtin_ctzll(others) / 8;
  word <<= 64 - 8 * digits;
  word = (word * (1 + (10 << 8)) >> 8) & 0x00ff00ff00ff00ffU;    // pairs of digits
  word = (word * (1 + (100 << 16)) >> 16) & 0x0000ffff0000ffffU; // fours
  *value = (uint32_t)(word * (1 + (UINT64_C(10000) << 32)) >> 32);
  return at + digits;
}

// Between the members of a flow map, which wraps when it gets long.
INLINE const char *comma(const char *at, size_t *lines) {
  at = LITERAL(at, ", ");
  return at && *at == '\n' ? spaces(count_line(at + 1, lines)) : at;
}

// From the colon of "DebugLoc:" on.
INLINE const char *place(const char *at, struct remark_place *out, struct yaml_document *document,
                         size_t *lines) {
  const char *file = LITERAL(at, ":        { File: ");
  if (!file || *file == ' ') {
    at = spaces(LITERAL(at, ":"));
    file = spaces(LITERAL(at, "{ File:"));
  }
  at = comma(scalar(file, true, &out->file, document), lines);
  at = comma(short_number(LITERAL(at, "Line: "), &out->line), lines);
  at = short_number(LITERAL(at, "Column: "), &out->column);
  return LINE_END(at, " }\n", lines);
}

INLINE const char *arguments(const char *at, struct yaml_document *document, size_t *lines) {
  for (const char *item; (item = LITERAL(at, "  - "));) {
    const struct yaml_known_line *line = find_line(item, document);
    if (!line)
      return NULL;
    at = count_line(item + line->length, lines);
    VECTOR_PUSH(&document->argument_ids, line->id);
    VECTOR_PUSH(&document->arguments,
                (struct remark_argument){{line->start, line->key_length}, .value = line->value});
    if ((item = LITERAL(at, "    DebugLoc")))
      at = place(item, &VECTOR_LAST(&document->arguments)->place, document, lines);
  }
  return at;
}

INLINE const char *tag(const char *at, enum remark_type *type, size_t *lines) {
  if (!(at = LITERAL(at, "--- !")))
    return NULL;
  // With the loop unrolled, each tag is a constant.
#pragma GCC unroll 8
  for (int i = 0; i < REMARK_TYPES; i++) {
    const char *name = remark_type_tag(*type = (enum remark_type)i);
    if (memcmp(at, name, strlen(name)) == 0 && at[strlen(name)] == '\n')
      return count_line(at + strlen(name) + 1, lines);
  }
  return NULL;
}

INLINE const char *comments(const char *at, bool *found, size_t *lines) {
  for (*found = false; at && *at == '#'; at = LINE_END(at, "\n", lines)) {
    SKIP_WHILE(at, simd_between(bytes, ' ', '~'))
    *found = true;
  }
  return at;
}

const char *yaml_read_fast(struct yaml_document *document, const char *text) {
  if (document->scratch_used > sizeof document->scratch / 2) { // known lines point into it
    memset(document->known, 0, sizeof document->known);
    document->scratch_used = 0;
  }
  struct remark *remark = &document->remark;
  remark->place = (struct remark_place){0};
  remark->hotness = remark->frame_count = 0;
  document->arguments.count = document->argument_ids.count = 0;
  size_t lines = 0;
  const char *at = comments(tag(text, &remark->type, &lines), &document->has_comments, &lines);
  at = MEMBER(at, "Pass:", &remark->pass, document, &lines);
  at = MEMBER(at, "Name:", &remark->name, document, &lines);
  const char *value = LITERAL(at, "DebugLoc");
  if (value)
    at = place(value, &remark->place, document, &lines);
  at = MEMBER(at, "Function:", &remark->symbol, document, &lines);
  value = LITERAL(at, "Hotness:");
  remark->has_hotness = value != NULL;
  if (value) {
    at = number(spaces(value), 19, &remark->hotness);
    at = LINE_END(at, "\n", &lines);
  }
  if ((value = LINE_END(at, "Args:\n", &lines)))
    at = arguments(value, document, &lines);
  remark->arguments = document->arguments.items;
  remark->argument_ids = document->argument_ids.items;
  remark->argument_count = document->arguments.count;
  at = LINE_END(at, "...\n", &lines);
  document->lines = lines;
  return at;
}
