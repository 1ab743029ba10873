// A quick scan of a source's text, to find a loop's extent or quote an expression where LLVM
// points. It serves commands that look at every file of a build. Edits use a parser: see
// model/tree.h.
#pragma once

#include "model/source.h"

// ---- Tokens

// Skip white space: forward to the next token's start, or back to the previous token's end.
size_t syntax_skip(const struct source *source, size_t at);
size_t syntax_skip_back(const struct source *source, size_t at);

// The identifier or number that starts at `at`, and the one that ends there. They may be empty.
struct span syntax_word(const struct source *source, size_t at);
struct span syntax_word_before(const struct source *source, size_t at);
bool syntax_word_is(const struct source *source, struct span span, const char *word);

// The first whole `word` in a span, or none.
struct span syntax_find(const struct source *source, struct span within, const char *word);

// The offset after the bracket that closes the one at `at`, or 0.
size_t syntax_close(const struct source *source, size_t at);

// The access or call that LLVM places at `at`: all of `im->px[i]`, from any part of it or from the
// assignment to it.
struct span syntax_operand(const struct source *source, size_t at);

// Whether `array[...]` is assigned to within a span.
bool syntax_stores_to(const struct source *source, struct span within, const char *array);

// ---- Loops

struct loop_syntax {
  struct span whole;
  size_t body; // where it starts
};

// The loop whose keyword is at `at`, the first that starts on a line, and the innermost around
// `at`.
struct loop_syntax syntax_loop(const struct source *source, size_t at);
struct loop_syntax syntax_loop_on_line(const struct source *source, uint32_t line);
struct loop_syntax syntax_loop_around(const struct source *source, size_t at);

struct line_range {
  uint32_t first, last;
};

// The lines of the innermost loop that starts on `line` or holds it. Where no loop is seen, as for
// one that a macro makes, they are the line and those that are indented below it.
struct line_range syntax_lines_of_loop(const struct source *source, uint32_t line);
