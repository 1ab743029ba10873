// The text of a source file, as the recording holds it.
#pragma once

#include "store/remark_reader.h"

// Bits, so that a rule can name several.
enum language {
  LANGUAGE_C = 1 << 0,
  LANGUAGE_CXX = 1 << 1, // also any header
  LANGUAGE_RUST = 1 << 2,
  LANGUAGE_ZIG = 1 << 3,
  LANGUAGE_JULIA = 1 << 4,
  LANGUAGE_PYTHON = 1 << 5,
  LANGUAGE_OTHER = 1 << 6,
  LANGUAGES_OF_CLANG = LANGUAGE_C | LANGUAGE_CXX,
};

enum language language_of_path(const char *path);

// A place in the source. It has no file if LLVM gave none.
struct spot {
  const struct stored_file *file;
  uint32_t line, column;
};

static inline bool spot_equals(struct spot a, struct spot b) {
  return a.file == b.file && a.line == b.line && a.column == b.column;
}

// Offsets in a source. One that ends at 0 stands for none.
struct span {
  size_t start, end;
};

struct source {
  const struct stored_file *file; // NULL if the text is not from a recording
  enum language language;
  struct buffer text;
  // A copy of the text in which comments, the contents of literals, preprocessor lines and NUL
  // bytes are replaced by spaces.
  char *code;
  VECTOR(size_t) lines;         // where each starts
  struct TSTree *tree;          // NULL until model/tree.h is asked for it
  struct tree_step *tree_steps; // likewise
  VECTOR(struct tree_piece {    // likewise, for a large C file
    size_t end;
    struct TSTree *tree;
  })
  tree_pieces;
};

// Fills in `code` and `lines`, once `language` and `text` are set.
void source_index(struct source *source);
void source_free(struct source *source);

// Lines and columns count from 1. A column outside the line gives the line's first word, and a line
// outside the file gives the end of the file.
size_t source_offset(const struct source *source, uint32_t line, uint32_t column);
uint32_t source_line_at(const struct source *source, size_t offset);
uint32_t source_column_at(const struct source *source, size_t offset);

// Without its line break.
struct span source_line(const struct source *source, uint32_t line);

// The text of `span` on one line, with each run of white space as one space.
const char *source_quote(struct arena *arena, const struct source *source, struct span span);

// The files that have been asked for. All zeros but `database` is a valid start.
struct source_cache {
  struct database *database;
  struct map by_id;
  VECTOR(struct source *) all;
};

// NULL if `file` is NULL or the recording lacks its text. Valid as long as the cache.
const struct source *source_cache_get(struct source_cache *cache, const struct stored_file *file);
void source_cache_free(struct source_cache *cache);
