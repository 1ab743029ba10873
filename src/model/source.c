#include "model/source.h"

#include "base/path.h"
#include "base/sorted.h"
#include "base/text.h"
#include "store/source_lines.h"

#include <ctype.h>
#include <tree_sitter/api.h>

enum language language_of_path(const char *path) {
  static const struct {
    const char *endings;
    enum language language;
  } known[] = {
      {".c.cl.", LANGUAGE_C},
      {".h.cc.cp.cpp.cxx.c++.C.hh.hpp.hxx.h++.H.inc.inl.ipp.tcc.tpp.def.cppm.m.mm.cu.cuh.hip.",
       LANGUAGE_CXX},
      {".rs.", LANGUAGE_RUST},
      {".zig.", LANGUAGE_ZIG},
      {".jl.", LANGUAGE_JULIA},
      {".py.", LANGUAGE_PYTHON},
  };
  // The cells of Julia's REPL and of IJulia; and those of IPython and of Python's own prompt.
  const char *name = path_basename(path), *ending = strrchr(name, '.');
  if (text_after(name, "REPL[") || text_after(name, "In["))
    return LANGUAGE_JULIA;
  if (text_after(name, "<ipython-input-") || text_after(name, "<python-input-"))
    return LANGUAGE_PYTHON;
  for (size_t i = 0; ending && i < COUNT_OF(known); i++)
    for (const char *at = known[i].endings; (at = strstr(at, ending)); at++)
      if (at[strlen(ending)] == '.')
        return known[i].language;
  return LANGUAGE_OTHER;
}

// ---- Blanking what is not code. Each end_of_ function takes a pointer to the start of a comment,
// a directive or a literal, and returns one to its end.

static char *end_of_line(char *at, bool is_continued) {
  for (; *at && *at != '\n'; at++)
    if (is_continued && *at == '\\' && at[1 + (at[1] == '\r')] == '\n')
      at += 1 + (at[1] == '\r');
  return at;
}

static char *past(char *at, const char *closer) {
  char *found = strstr(at, closer);
  return found ? found + strlen(closer) : at + strlen(at);
}

// A directive goes on through a comment that it opens.
static char *end_of_directive(char *at) {
  for (;;) {
    char *end = end_of_line(at, true), *comment = memmem(at, (size_t)(end - at), "/*", 2);
    if (!comment || memchr(at, '"', (size_t)(comment - at)))
      return end;
    at = past(comment + 2, "*/");
  }
}

static char *end_of_string(char *at, const char *start, enum language language) {
  char closer[24];
  if (at > start && at[-1] == 'R' && language == LANGUAGE_CXX &&
      at[1 + strcspn(at + 1, "( \n")] == '(') {
    snprintf(closer, sizeof closer, ")%.*s\"", (int)strcspn(at + 1, "("), at + 1);
    return past(at + 1, closer);
  }
  int hashes = 0;
  while (language == LANGUAGE_RUST && at - hashes > start && at[-hashes - 1] == '#')
    hashes++;
  if (language == LANGUAGE_RUST && at - hashes > start && at[-hashes - 1] == 'r') {
    snprintf(closer, sizeof closer, "\"%.*s", hashes, at - hashes);
    return past(at + 1, closer);
  }
  bool ends_with_line = language & (LANGUAGES_OF_CLANG | LANGUAGE_ZIG);
  for (at++; *at && *at != '"' && !(ends_with_line && *at == '\n'); at++)
    at += *at == '\\' && at[1];
  return at + (*at == '"');
}

// An apostrophe may also start a lifetime, or separate digits.
static char *end_of_character(char *at) {
  size_t length = at[1] == '\\' && at[2] ? 3 + strcspn(at + 3, "'\n") : at[1] ? 2 : 1;
  return at[length] == '\'' ? at + length + 1 : at;
}

static char *end_of_comment(char *at, enum language language, bool starts_line) {
  if (language & (LANGUAGE_JULIA | LANGUAGE_PYTHON))
    return *at == '#' ? end_of_line(at, false) : at;
  if (*at == '#' && starts_line && (language & LANGUAGES_OF_CLANG))
    return end_of_directive(at);
  if (text_after(at, "//") || (language == LANGUAGE_ZIG && text_after(at, "\\\\")))
    return end_of_line(at, language & LANGUAGES_OF_CLANG);
  return text_after(at, "/*") && language != LANGUAGE_ZIG ? past(at + 2, "*/") : at;
}

static void blank(char *at, const char *end) {
  for (; at < end; at++)
    *at = *at == '\n' ? '\n' : ' ';
}

static void blank_all_but_code(char *code, enum language language) {
  if (text_after(code, "\xef\xbb\xbf"))
    blank(code, code + 3);
  for (char *at = code; *(at += strcspn(at, "#/\\\"'"));) {
    const char *before = at;
    while (*at == '#' && before > code && (before[-1] == ' ' || before[-1] == '\t'))
      before--;
    bool is_literal = *at == '"' || *at == '\'';
    char *end = *at == '"'    ? end_of_string(at, code, language)
                : *at == '\'' ? end_of_character(at)
                              : end_of_comment(at, language, before == code || before[-1] == '\n');
    blank(at + is_literal, end - is_literal);
    at = end > at ? end : at + 1;
  }
}

void source_index(struct source *source) {
  const char *text = buffer_string(&source->text);
  size_t length = source->text.length;
  source->code = memory_resize(NULL, length + 1, 1);
  memcpy(source->code, text, length + 1);
  for (char *at = source->code; (at += strlen(at)) < source->code + length;)
    *at = ' ';
  blank_all_but_code(source->code, source->language);
  for (const char *at = text; at < text + length; at++) {
    VECTOR_PUSH(&source->lines, (size_t)(at - text));
    at = memchr(at, '\n', length - (size_t)(at - text));
    if (!at)
      break;
  }
}

void source_free(struct source *source) {
  buffer_free(&source->text);
  free(source->code);
  ts_tree_delete(source->tree);
  free(source->tree_steps);
  VECTOR_FOR_EACH(piece, &source->tree_pieces)
    ts_tree_delete(piece->tree);
  VECTOR_FREE(&source->tree_pieces);
  VECTOR_FREE(&source->lines);
}

// ---- Places

struct span source_line(const struct source *source, uint32_t line) {
  size_t length = source->text.length;
  if (!line || line > source->lines.count)
    return (struct span){length, length};
  struct span span = {source->lines.items[line - 1],
                      line < source->lines.count ? source->lines.items[line] : length};
  span.end -= span.end > span.start && source->text.bytes[span.end - 1] == '\n';
  span.end -= span.end > span.start && source->text.bytes[span.end - 1] == '\r';
  return span;
}

size_t source_offset(const struct source *source, uint32_t line, uint32_t column) {
  struct span span = source_line(source, line);
  if (column && column <= span.end - span.start)
    return span.start + column - 1;
  while (span.start < span.end && isspace((unsigned char)source->code[span.start]))
    span.start++;
  return span.start;
}

uint32_t source_line_at(const struct source *source, size_t offset) {
  return (uint32_t)COUNT_LEADING(i, source->lines.count, source->lines.items[i] <= offset);
}

uint32_t source_column_at(const struct source *source, size_t offset) {
  return (uint32_t)(offset - source_line(source, source_line_at(source, offset)).start + 1);
}

const char *source_quote(struct arena *arena, const struct source *source, struct span span) {
  char *quote = arena_allocate(arena, span.end - span.start + 1), *out = quote;
  for (size_t i = span.start; i < span.end; i++) {
    if (!isspace((unsigned char)source->text.bytes[i]))
      *out++ = source->text.bytes[i];
    else if (out > quote && out[-1] != ' ')
      *out++ = ' ';
  }
  out[-(out > quote && out[-1] == ' ')] = '\0';
  return quote;
}

// ---- The cache

static struct source *load(struct database *database, const struct stored_file *file) {
  struct source *source = memory_allocate(1, sizeof *source);
  *source = (struct source){file, language_of_path(file->path), .code = NULL};
  if (source_text_read(database, file->id, &source->text))
    source_index(source);
  return source;
}

const struct source *source_cache_get(struct source_cache *cache, const struct stored_file *file) {
  if (!file)
    return NULL;
  const struct source *source = *VECTOR_FIND_OR_PUSH(&cache->all, &cache->by_id, (uint64_t)file->id,
                                                     load(cache->database, file));
  return source->code ? source : NULL;
}

void source_cache_free(struct source_cache *cache) {
  VECTOR_FOR_EACH(source, &cache->all) {
    source_free(*source);
    free(*source);
  }
  VECTOR_FREE(&cache->all);
  map_free(&cache->by_id);
}
