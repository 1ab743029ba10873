// Splitting a command line, or a response file, into its words.
#pragma once

enum word_quoting {
  WORDS_GNU,     // 'a b', "a b" and a\ b are each one word
  WORDS_WINDOWS, // only "a b" is; a backslash is special only before a double quote
  WORDS_LINES,   // each line is a word, and nothing is quoted
};

// Cuts the next word out of `*text`, overwriting it with its unquoted form, and advances `*text`.
// NULL at the end. Allocates nothing.
char *words_next(char **text, enum word_quoting quoting);
