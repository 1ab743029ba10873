// A digest is a Bloom filter for a range of symbols: it has a bit set for every four letters in a
// row that any of them has.
#include "model/symbol_words.h"

#include "base/text.h"
#include "names/names.h"

enum { SYMBOLS = 128, FILTER_BITS = 13, FILTER_BYTES = (1 << FILTER_BITS) / 8, LETTERS = 4 };

static uint32_t bit_of(const char *letters) {
  uint32_t number;
  memcpy(&number, letters, LETTERS);
  return number * 0x9e3779b1U >> (32 - FILTER_BITS);
}

symbol_ranges symbol_words_find(struct database *database, const string_list *words) {
  symbol_ranges ranges = {0};
  SCOPED_VECTOR(uint32_t) bits = {0};
  VECTOR_FOR_EACH(word, words)
    for (const char *at = *word; *at; at++)
      if (strspn(at, SYMBOL_WORD_LETTERS) >= LETTERS)
        VECTOR_PUSH(&bits, bit_of(at));
  if (!bits.count || !digests_exist(database)) {
    VECTOR_PUSH(&ranges, (struct symbol_range){INT64_MIN, INT64_MAX});
    return ranges;
  }
  for (struct digest digest = {database, .kind = DIGEST_SYMBOL_WORDS}; digest_next(&digest);) {
    digest.data.failed =
        cursor_left(&digest.data) != FILTER_BYTES || (uint64_t)digest.number >= INT64_MAX / SYMBOLS;
    bool has_all = !digest.data.failed;
    for (size_t i = 0; has_all && i < bits.count; i++)
      has_all = digest.data.at[bits.items[i] / 8] >> bits.items[i] % 8 & 1;
    if (has_all)
      VECTOR_PUSH(&ranges, (struct symbol_range){digest.number * SYMBOLS,
                                                 digest.number * SYMBOLS + SYMBOLS - 1});
  }
  return ranges;
}

static void add_text(unsigned char *filter, const bool *is_letter, const char *text) {
  for (size_t in_a_row = 0; *text; text++) {
    in_a_row = is_letter[(unsigned char)*text] ? in_a_row + 1 : 0;
    if (in_a_row >= LETTERS)
      filter[bit_of(text + 1 - LETTERS) / 8] |= 1U << bit_of(text + 1 - LETTERS) % 8;
  }
}

// Every symbol came with a function, so the new ones are among those of the new modules.
void symbol_words_make(struct digest_update *update) {
  bool is_letter[256] = {0};
  for (const char *letter = SYMBOL_WORD_LETTERS; *letter; letter++)
    is_letter[(unsigned char)*letter] = true;
  SCOPED(buffer) name = {0};
  SCOPED(map) made = {0};
  VECTOR_FOR_EACH(module, &update->plan->modules)
    SQL_FOR_EACH(range, update->database,
                 "SELECT symbol_id / ?1 FROM function WHERE module_id = ?2 AND symbol_id > 0",
                 SYMBOLS, *module) {
      if (!map_add(&made, (uint64_t)column_integer(range, 0)))
        continue;
      unsigned char filter[FILTER_BYTES] = {0};
      SQL_FOR_EACH(row, update->database,
                   "SELECT text FROM symbol WHERE id BETWEEN ?1 * ?2 AND ?1 * ?2 + ?2 - 1",
                   column_integer(range, 0), SYMBOLS) {
        const char *symbol = column_text(row, 0);
        name.length = 0;
        if (!text_after(symbol, "_Z"))
          names_source(&name, symbol);
        add_text(filter, is_letter, symbol);
        add_text(filter, is_letter, buffer_string(&name));
      }
      buffer_append(&update->data, filter, sizeof filter);
      digest_store(update, DIGEST_SYMBOL_WORDS, column_integer(range, 0), 0);
    }
}
