#include "front/export/markdown.h"

#include "base/text.h"

enum { WIDEST_CELL = 400 };

static size_t longest_run_of_backticks(const char *text) {
  size_t longest = 0;
  for (size_t length; (text = strchr(text, '`')); text += length) {
    length = strspn(text, "`");
    longest = MAX(longest, length);
  }
  return longest;
}

static void append_backticks(struct buffer *out, size_t count) {
  memset(buffer_reserve(out, count), '`', count);
  out->length += count;
}

// GitHub turns "@name", "#12" and URLs into links even after a backslash, so such a word is written
// as code. A "|" ends a table cell even in code, unless it follows a backslash.
static void append_word(struct buffer *out, const char *word) {
  bool is_code = strpbrk(word, "@#") || strstr(word, "://") || strcasestr(word, "www.");
  size_t fence = is_code ? longest_run_of_backticks(word) + 1 : 0;
  append_backticks(out, fence);
  buffer_append_string(out, is_code ? " " : "");
  for (const char *at = word; *at; at++) {
    bool is_arrow = *at == '>' && at > word && at[-1] == '-';
    if (strchr(is_code ? "|" : "\\`*_[]<>|~&$", *at) && !is_arrow)
      buffer_append_byte(out, '\\');
    buffer_append_byte(out, *at);
  }
  buffer_append_string(out, is_code ? " " : "");
  append_backticks(out, fence);
}

void markdown_append_text(struct buffer *out, const char *text) {
  SCOPED(buffer) safe = {0};
  text_append_printable(&safe, text);
  text_shorten(&safe, 0, WIDEST_CELL);
  buffer_string(&safe);
  for (char *rest = safe.bytes; rest;) {
    append_word(out, strsep(&rest, " "));
    buffer_append_string(out, rest ? " " : "");
  }
}

void markdown_append_block(struct buffer *out, const char *language, const char *lines) {
  size_t fence = longest_run_of_backticks(lines) + 3;
  SCOPED(buffer) line = {0};
  append_backticks(out, fence);
  buffer_format(out, "%s\n", language);
  for (struct slice rest = slice_of(lines); rest.length;) {
    struct slice next = text_next_line(&rest);
    line.length = 0;
    next.length -= next.length && next.bytes[next.length - 1] == '\r';
    buffer_append(&line, next.bytes, next.length);
    buffer_string(&line);
    for (char *part = line.bytes; part;) { // code keeps its tabs
      text_append_printable(out, strsep(&part, "\t"));
      buffer_append_byte(out, part ? '\t' : '\n');
    }
  }
  append_backticks(out, fence);
  buffer_append_byte(out, '\n');
}

static void begin(struct row_sink *sink, const struct column *columns, size_t count) {
  struct markdown_table *table = (struct markdown_table *)sink;
  table->columns = columns;
  table->column_count = count;
}

static void append_head(struct markdown_table *table) {
  for (int line = 0; line < 2; line++) {
    for (size_t i = 0; i < table->column_count; i++) {
      const struct column *column = &table->columns[i];
      bool is_number = column_is_number(column);
      if (column->heading)
        buffer_format(&table->text, "| %s ", !line ? column->heading : is_number ? "--:" : "---");
    }
    buffer_append_string(&table->text, "|\n");
  }
}

static void add_row(struct row_sink *sink, const struct value *values) {
  struct markdown_table *table = (struct markdown_table *)sink;
  struct buffer *out = &table->text;
  if (!out->length)
    append_head(table);
  size_t start = out->length;
  for (size_t i = 0; i < table->column_count && !table->omitted; i++) {
    if (!table->columns[i].heading)
      continue;
    buffer_append_string(out, "| ");
    if (values[i].type == VALUE_TEXT) {
      markdown_append_text(out, values[i].text);
    } else if (values[i].type == VALUE_INTEGER) {
      bool is_signed = table->columns[i].type == COLUMN_CHANGE;
      buffer_format(out, is_signed ? "%+lld" : "%lld", (long long)values[i].integer);
    }
    buffer_append_byte(out, ' ');
  }
  buffer_append_string(out, "|\n");
  if (table->omitted || out->length > table->most_bytes) {
    out->length = start;
    table->omitted++;
  }
}

void markdown_table_start(struct markdown_table *table, size_t most_bytes) {
  *table = (struct markdown_table){{begin, add_row}, .most_bytes = most_bytes};
}
