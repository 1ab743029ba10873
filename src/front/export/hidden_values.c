// Searches bitcode for redacted values. Bitcode is a stream of bits, in which a string may start at
// any bit and has one of four encodings. So each value is encoded in all four ways, and compared at
// every bit.
#include "front/export/hidden_values.h"

#include "base/text.h"
#include "front/export/redact.h"
#include "rerun/rustc_command.h"
#include "store/trust.h"

enum { KEY_BITS = 24 }; // no pattern is shorter

struct bit_pattern {
  struct hidden_value *value;
  unsigned char *bytes;
  size_t bits;
  struct bit_pattern *next; // with the same first KEY_BITS
};

static void put_bits(struct bit_pattern *pattern, uint64_t bits, unsigned count) {
  for (unsigned i = 0; i < count; i++, pattern->bits++)
    pattern->bytes[pattern->bits / 8] |= (unsigned char)((bits >> i & 1) << pattern->bits % 8);
}

// Up to 32 bits from bit `at`, with zeros beyond the end.
static inline uint64_t get_bits(const void *bytes, size_t length, size_t at, size_t count) {
  uint64_t window = 0;
  if (at / 8 + sizeof window <= length)
    memcpy(&window, (const char *)bytes + at / 8, sizeof window);
  else if (at / 8 < length)
    memcpy(&window, (const char *)bytes + at / 8, length - at / 8);
  return window >> at % 8 & ((UINT64_C(1) << count) - 1);
}

// The abbreviation ids that LLVM's bitcode writer uses for string constants. A C string with a byte
// over 127 has no abbreviation, and each of its characters is written as a VBR6 number.
enum packing { UNABBREVIATED = 3, EIGHT_BITS = 9, SEVEN_BITS = 10, SIX_BITS = 11 };

static const char char6[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._";

static void put_character(struct bit_pattern *pattern, unsigned char character,
                          enum packing packing) {
  if (packing == SIX_BITS)
    put_bits(pattern, (uint64_t)(strchr(char6, character) - char6), 6);
  else if (packing != UNABBREVIATED)
    put_bits(pattern, character, packing == EIGHT_BITS ? 8 : 7);
  else // five bits, a bit that says that more follow, and the rest
    put_bits(pattern, character < 32 ? character : (character & 31U) | 32U | (character >> 5U) << 6,
             character < 32 ? 6 : 12);
}

static void add_pattern(struct hidden_values *hidden, struct hidden_value *value,
                        enum packing packing) {
  enum { C_STRING_RECORD = 9 };
  if (packing == SIX_BITS && strspn(value->text, char6) < value->length)
    return;
  size_t size = 2 * value->length + 2;
  struct bit_pattern *pattern = ARENA_NEW(
      &hidden->arena,
      (struct bit_pattern){value, .bytes = memset(arena_allocate(&hidden->arena, size), 0, size)});
  if (value->length < HIDDEN_SHORTEST_PART) { // it must be the whole of a string constant's record
    put_bits(pattern, packing, 4);
    put_bits(pattern, C_STRING_RECORD, packing == UNABBREVIATED ? 6 : 0);
    put_bits(pattern, value->length, 6);
  }
  for (const char *at = value->text; *at; at++)
    put_character(pattern, (unsigned char)*at, packing);
  uint64_t key = get_bits(pattern->bytes, size, 0, KEY_BITS);
  pattern->next = map_pointer(&hidden->patterns, key);
  map_put(&hidden->patterns, key, (uintptr_t)pattern);
}

static const char *as_printed(struct arena *arena, const char *text) {
  SCOPED(buffer) out = {0};
  for (const unsigned char *at = (const unsigned char *)text; *at; at++)
    buffer_format(&out,
                  *at == '\\'                            ? "\\%c"
                  : *at < ' ' || *at > '~' || *at == '"' ? "\\%02X"
                                                         : "%c",
                  *at);
  return arena_string(arena, buffer_string(&out));
}

static void add_value(struct hidden_values *hidden, struct map *seen, const char *text) {
  size_t length = strlen(text);
  const char *quote = strchr(text, '"');
  // For -DKEY='"abc"', the program holds abc without the quotes.
  if (quote && quote < text + length - 1 && text[length - 1] == '"') {
    length -= (size_t)(quote - text) + 2;
    text = quote + 1;
  }
  uint64_t key = map_hash(text, length, 0);
  bool is_number = !quote && strspn(text, "0123456789.") == length;
  if (length < HIDDEN_SHORTEST || is_number || !map_add(seen, key))
    return;
  struct hidden_value *value =
      ARENA_NEW(&hidden->arena,
                (struct hidden_value){arena_copy(&hidden->arena, text, length), .length = length});
  value->printed = as_printed(&hidden->arena, value->text);
  VECTOR_PUSH(&hidden->values, value);
  static const enum packing packings[] = {UNABBREVIATED, EIGHT_BITS, SEVEN_BITS, SIX_BITS};
  for (size_t i = 0; i < COUNT_OF(packings); i++)
    add_pattern(hidden, value, packings[i]);
}

static bool describes_the_package(const char *variable) {
  static const char *const starts[] = {"CARGO_PKG_", "CARGO_CRATE_", "CARGO_BIN_",
                                       "CARGO_MANIFEST_", "OUT_DIR="};
  for (size_t i = 0; i < COUNT_OF(starts); i++)
    if (text_after(variable, starts[i]))
      return true;
  return false;
}

// A variable that the build inherited is in no command. But rustc's dependency file, which cargo
// always asks for, has the value of each that env!() read.
static void add_values_that_rustc_read(struct hidden_values *hidden, struct map *seen) {
  SQL_FOR_EACH(row, hidden->database,
               "SELECT id, directory, command FROM process WHERE host = 'rustc'") {
    if (!trust_process(hidden->database, column_integer(row, 0)))
      continue;
    struct rerun job = {.folder = "."}; // only for the strings of the command, which is not run
    SCOPED(rustc_command) command;
    SCOPED_LIST(string_list) variables = {0};
    rustc_command_read(&command, &job, column_text(row, 1), column_text(row, 2));
    rustc_command_variables(&command, &job.arena, &variables);
    VECTOR_FOR_EACH(variable, &variables)
      if (!describes_the_package(*variable))
        add_value(hidden, seen, strchr(*variable, '=') + 1);
    arena_free(&job.arena);
  }
}

void hidden_values_load(struct hidden_values *hidden, struct database *database) {
  *hidden = (struct hidden_values){.database = database};
  SCOPED(map) seen = {0};
  SQL_FOR_EACH(row, database,
               "SELECT command FROM run UNION ALL SELECT command FROM process"
               " UNION ALL SELECT frontend_command FROM process") {
    SCOPED(arena) arena = {0};
    SCOPED_LIST(string_list) values = {0};
    redact_command(&arena, column_text(row, 0), &values);
    hidden->has_macros |= values.count > 0;
    VECTOR_FOR_EACH(value, &values)
      add_value(hidden, &seen, *value);
  }
  add_values_that_rustc_read(hidden, &seen);
}

void hidden_values_free(struct hidden_values *hidden) {
  VECTOR_FREE(&hidden->values);
  map_free(&hidden->patterns);
  arena_free(&hidden->arena);
}

bool hidden_value_is_secret(struct hidden_values *hidden, struct hidden_value *value) {
  if (value->standing == VALUE_UNCHECKED)
    value->standing =
        SQL_RUN(hidden->database,
                "SELECT 1 FROM module WHERE instr(name, ?1) OR instr(target, ?1) UNION ALL"
                " SELECT 1 FROM process WHERE instr(directory, ?1) OR instr(program, ?1) UNION ALL"
                " SELECT 1 FROM file WHERE instr(text, ?1) UNION ALL"
                " SELECT 1 FROM symbol WHERE instr(text, ?1) LIMIT 1",
                value->text)
            ? VALUE_IS_NAME
            : VALUE_IS_SECRET;
  return value->standing == VALUE_IS_SECRET;
}

static bool matches_at(const struct bit_pattern *pattern, struct slice bitcode, size_t at) {
  for (size_t done = 0; done < pattern->bits; done += 32) {
    size_t count = MIN(pattern->bits - done, 32);
    if (get_bits(pattern->bytes, (pattern->bits + 7) / 8, done, count) !=
        get_bits(bitcode.bytes, bitcode.length, at + done, count))
      return false;
  }
  return true;
}

// A command that clang has stored is in a block of plain bytes, with "-D KEY=abc" for each macro.
// It is found even in a link whose compiles were not recorded.
static bool stores_definition(struct slice bitcode) {
  const char *end = bitcode.bytes + bitcode.length;
  for (const char *at = bitcode.bytes; (at = memmem(at, (size_t)(end - at), " -D ", 4));) {
    for (at += 4; at < end && *at > ' ' && *at != '=';)
      at++;
    if (at < end && *at == '=')
      return true;
  }
  return false;
}

bool hidden_values_are_in_bitcode(struct hidden_values *hidden, struct slice bitcode,
                                  const char *command) {
  // With these, clang stores every macro or every argument, in other ways than the above.
  static const char *const flags[] = {"-fembed-bitcode", "-fdebug-macro", "-debug-info-macro",
                                      "-gmodules", "-dwarf-ext-refs"};
  for (size_t i = 0; hidden->has_macros && i < COUNT_OF(flags); i++)
    if (strstr(command, flags[i]))
      return true;
  if (stores_definition(bitcode))
    return true;
  for (size_t at = 0; hidden->patterns.count && at < 8 * bitcode.length; at++) {
    uint64_t first =
        map_get(&hidden->patterns, get_bits(bitcode.bytes, bitcode.length, at, KEY_BITS));
    for (const struct bit_pattern *pattern = (void *)(uintptr_t)first; pattern;
         pattern = pattern->next)
      if (matches_at(pattern, bitcode, at) && hidden_value_is_secret(hidden, pattern->value))
        return true;
  }
  return false;
}
