// A fast parser for remarks in exactly the layout that LLVM writes. It mostly compares with
// constants, and looks for the end of a value 16 bytes at a time. Each function takes a position
// and returns the next one, or NULL to leave the document to libyaml. Given NULL, it returns NULL.
#include "formats/yaml_document.h"

#include "base/simd.h"
#include "base/text.h"

#define INLINE static inline __attribute__((always_inline))
#define LITERAL(at, text)                                                                          \
  ((at) && memcmp(at, text, sizeof(text) - 1) == 0 ? (at) + sizeof(text) - 1 : NULL)

enum { LONGEST_KEY = 128 };

struct scratch {
  char *next, *end;
};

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
                           struct scratch *scratch) {
  char *out = scratch->next;
  for (; stop && stop - at < scratch->end - out; stop = quoted_run(at = stop + 2, quote)) {
    out = mempcpy(out, at, (size_t)(stop - at));
    if (ends_quote(stop, quote)) {
      *value = (struct slice){scratch->next, (size_t)(out - scratch->next)};
      scratch->next = out;
      return stop + 1;
    }
    if (!(*out++ = unescaped(stop)))
      break;
  }
  return NULL;
}

INLINE const char *quoted(const char *at, char quote, struct slice *value,
                          struct scratch *scratch) {
  const char *stop = quoted_run(at, quote);
  if (!stop || !ends_quote(stop, quote))
    return escaped(at, stop, quote, value, scratch);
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

INLINE const char *scalar(const char *at, bool in_flow, struct slice *value,
                          struct scratch *scratch) {
  if (!(at = spaces(at)))
    return NULL;
  if (*at == '\'')
    return quoted(at + 1, '\'', value, scratch);
  return *at == '"' ? quoted(at + 1, '"', value, scratch) : plain(at, in_flow, value);
}

// The rest of a line, after the colon of its key.
INLINE const char *line_value(const char *at, struct slice *value, struct scratch *scratch) {
  at = scalar(at, false, value, scratch);
  return LITERAL(at, "\n");
}

INLINE const char *number(const char *at, int most_digits, uint64_t *value) {
  if (!at)
    return NULL;
  const char *start = at;
  for (*value = 0; *at >= '0' && *at <= '9'; at++)
    *value = *value * 10 + (uint64_t)(*at - '0');
  return at > start && at - start <= most_digits ? at : NULL;
}

// Between the members of a flow map, which wraps when it gets long.
INLINE const char *comma(const char *at) {
  at = LITERAL(at, ", ");
  return at && *at == '\n' ? spaces(at + 1) : at;
}

static const char *place(const char *at, struct remark_place *out, struct scratch *scratch) {
  uint64_t line = 0, column = 0;
  at = spaces(at);
  at = comma(scalar(LITERAL(at, "{ File:"), true, &out->file, scratch));
  at = comma(number(LITERAL(at, "Line: "), 9, &line));
  at = number(LITERAL(at, "Column: "), 9, &column);
  out->line = (uint32_t)line;
  out->column = (uint32_t)column;
  return LITERAL(at, " }\n");
}

INLINE const char *argument(const char *at, struct remark_argument *out, struct scratch *scratch) {
  const char *start = at;
  SKIP_WHILE(at, word_characters(bytes))
  *out = (struct remark_argument){.key = {start, (size_t)(at - start)}};
  if (out->key.length - 1 >= LONGEST_KEY || slice_is(out->key, "DebugLoc"))
    return NULL;
  at = line_value(LITERAL(at, ":"), &out->value, scratch);
  const char *located = LITERAL(at, "    DebugLoc:");
  return located ? place(located, &out->place, scratch) : at;
}

INLINE const char *arguments(const char *at, struct yaml_document *document,
                             struct scratch *scratch) {
  for (const char *item; (item = LITERAL(at, "  - "));) {
    struct remark_argument next;
    at = argument(item, &next, scratch);
    VECTOR_PUSH(&document->arguments, next);
  }
  return at;
}

INLINE const char *tag(const char *at, enum remark_type *type) {
  if (!(at = LITERAL(at, "--- !")))
    return NULL;
  const char *start = at;
  SKIP_WHILE(at, word_characters(bytes))
  *type = remark_type_of_tag((struct slice){start, (size_t)(at - start)});
  return *type == REMARK_TYPES ? NULL : LITERAL(at, "\n");
}

INLINE const char *comments(const char *at, bool *found) {
  for (*found = false; at && *at == '#'; at = LITERAL(at, "\n")) {
    SKIP_WHILE(at, simd_between(bytes, ' ', '~'))
    *found = true;
  }
  return at;
}

const char *yaml_read_fast(struct yaml_document *document, const char *text) {
  struct remark *remark = &document->remark;
  struct scratch scratch = {document->scratch, document->scratch + sizeof document->scratch};
  *remark = (struct remark){0};
  document->arguments.count = 0;
  const char *at = comments(tag(text, &remark->type), &document->has_comments), *value;
  at = line_value(LITERAL(at, "Pass:"), &remark->pass, &scratch);
  at = line_value(LITERAL(at, "Name:"), &remark->name, &scratch);
  if ((value = LITERAL(at, "DebugLoc:")))
    at = place(value, &remark->place, &scratch);
  at = line_value(LITERAL(at, "Function:"), &remark->symbol, &scratch);
  if ((value = LITERAL(at, "Hotness:"))) {
    remark->has_hotness = true;
    at = number(spaces(value), 19, &remark->hotness);
    at = LITERAL(at, "\n");
  }
  if ((value = LITERAL(at, "Args:\n")))
    at = arguments(value, document, &scratch);
  remark->arguments = document->arguments.items;
  remark->argument_count = document->arguments.count;
  return LITERAL(at, "...\n");
}
