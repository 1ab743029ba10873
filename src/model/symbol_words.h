// Finding the symbols that may contain some words, without reading all that a large recording has.
#pragma once

#include "store/digests.h"

// What a word is made of. It has no digits, which a demangler may add, as in "lambda0".
#define SYMBOL_WORD_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"

struct symbol_range {
  int64_t first, last; // ids
};

typedef VECTOR(struct symbol_range) symbol_ranges;

// Outside the result, no symbol contains all the words. Nor does the source name of any symbol that
// does not start with "_Z". Free it with VECTOR_FREE.
symbol_ranges symbol_words_find(struct database *database, const string_list *words);

void symbol_words_make(struct digest_update *update);
