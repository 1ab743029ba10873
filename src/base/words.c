#include "base/words.h"

#include <stdbool.h>
#include <string.h>

#define SPACES " \t\r\n"

// The next three functions each unquote the word at `*text` into `out`, leave `*text` at the byte
// that ends the word, and return the end of what they wrote.

static char *unquote_gnu(char **text, char *out) {
  char *at = *text;
  for (char quote = 0; *at && (quote || !strchr(SPACES, *at)); at++) {
    if (*at == '\\' && at[1])
      *out++ = *++at;
    else if (quote ? *at == quote : *at == '"' || *at == '\'')
      quote = quote ? 0 : *at;
    else
      *out++ = *at;
  }
  *text = at;
  return out;
}

static char *unquote_windows(char **text, char *out) {
  char *at = *text;
  for (bool quoted = false; *at && (quoted || !strchr(SPACES, *at));) {
    size_t backslashes = strspn(at, "\\");
    if (backslashes) {
      // Before a quote, each pair is one backslash, and one that is left over escapes the quote.
      at += backslashes;
      size_t kept = *at == '"' ? backslashes / 2 : backslashes;
      out = (char *)memset(out, '\\', kept) + kept;
      if (*at == '"' && backslashes % 2)
        *out++ = *at++;
    } else if (*at != '"') {
      *out++ = *at++;
    } else if (quoted && at[1] == '"') {
      *out++ = '"';
      at += 2;
    } else {
      quoted = !quoted;
      at++;
    }
  }
  *text = at;
  return out;
}

static char *take_line(char **text, char *out) {
  size_t length = strcspn(out, "\n");
  *text = out + length;
  return out + length - (length && **text && out[length - 1] == '\r');
}

char *words_next(char **text, enum word_quoting quoting) {
  if (quoting != WORDS_LINES)
    *text += strspn(*text, SPACES);
  char *word = *text;
  if (!*word)
    return NULL;
  char *end = quoting == WORDS_GNU       ? unquote_gnu(text, word)
              : quoting == WORDS_WINDOWS ? unquote_windows(text, word)
                                         : take_line(text, word);
  *text += **text != '\0';
  *end = '\0';
  return word;
}
