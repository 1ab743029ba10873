#include "front/cli/table.h"

#include "base/json.h"
#include "base/text.h"

#include <sys/ioctl.h>

enum {
  GAP = 2,
  NARROWEST = 12,
  WIDEST_PADDED = 60, // off a terminal, longer text is kept whole and pushes its row out of line
};

static void add_cell(struct table *table, struct table_column *column, struct buffer *text) {
  size_t width = text_shorten(text, 0, SIZE_MAX);
  column->width = MAX(column->width, width);
  VECTOR_PUSH(&table->cells, arena_string(&table->arena, buffer_string(text)));
  text->length = 0;
}

static void begin(struct row_sink *sink, const struct column *columns, size_t count) {
  struct table *table = (struct table *)sink;
  SCOPED(buffer) text = {0};
  for (size_t i = 0; i < count; i++) {
    if (!columns[i].heading)
      continue;
    struct table_column column = {i, columns[i].type, column_is_number(&columns[i]), 0};
    text_append_printable(&text, columns[i].heading);
    add_cell(table, &column, &text);
    VECTOR_PUSH(&table->columns, column);
  }
}

static void format_cell(struct buffer *text, enum column_type type, const struct value *value) {
  if (value->type == VALUE_NULL)
    buffer_append_string(text, type == COLUMN_PROSE ? "" : "-");
  else if (value->type == VALUE_INTEGER && type == COLUMN_CHANGE) // "%.0" prints no digits for 0
    buffer_format(text, "%s%.0lld", value->integer > 0 ? "+" : "", (long long)value->integer);
  else if (value->type == VALUE_BOOLEAN)
    buffer_append_string(text, value->integer ? "yes" : "no");
  else if (value->type == VALUE_TEXT)
    text_append_printable(text, value->text);
  else if (value->type == VALUE_REAL && type == COLUMN_SHARE)
    buffer_format(text, "%.1f%%", 100 * value->real);
  else if (value->type == VALUE_INTEGER && type == COLUMN_NANOSECONDS)
    buffer_append_string(text, text_duration(value->integer).text);
  else if (value->type == VALUE_INTEGER && type == COLUMN_COUNT)
    buffer_append_string(text, text_count(value->integer).text);
  else
    json_append_bare(text, value);
}

static void add_row(struct row_sink *sink, const struct value *values) {
  struct table *table = (struct table *)sink;
  SCOPED(buffer) text = {0};
  VECTOR_FOR_EACH(column, &table->columns) {
    const struct value *value = &values[column->index];
    column->numeric |= value->type == VALUE_INTEGER || value->type == VALUE_REAL;
    format_cell(&text, column->type, value);
    add_cell(table, column, &text);
  }
}

void table_start(struct table *table) {
  *table = (struct table){.sink = {begin, add_row}};
}

// Narrows the widest column of text, again and again, until the table fits or all are at NARROWEST.
static void fit(struct table *table, size_t available) {
  size_t total = 0;
  VECTOR_FOR_EACH(column, &table->columns) {
    column->width = MIN(column->width, available);
    total += column->width + GAP;
  }
  for (; total > available + GAP; total--) {
    struct table_column *widest = NULL;
    VECTOR_FOR_EACH(column, &table->columns)
      if (!column->numeric && column->width > (widest ? widest->width : NARROWEST))
        widest = column;
    if (!widest)
      return;
    widest->width--;
  }
}

static void print_row(const struct table *table, const char *const *cells, bool shorten,
                      FILE *stream) {
  SCOPED(buffer) text = {0};
  for (size_t i = 0; i < table->columns.count; i++) {
    const struct table_column *column = &table->columns.items[i];
    size_t width = shorten || column->width < WIDEST_PADDED ? column->width : WIDEST_PADDED;
    text.length = 0;
    buffer_append_string(&text, cells[i]);
    size_t used = text_shorten(&text, 0, shorten ? width : SIZE_MAX);
    int padding = used < width ? (int)(width - used) : 0;
    bool last =
        i + 1 == table->columns.count || (i + 2 == table->columns.count && !cells[i + 1][0]);
    fprintf(stream, "%*s%s%*s", column->numeric ? padding : 0, "", buffer_string(&text),
            last ? 0 : (column->numeric ? 0 : padding) + GAP, "");
  }
  fputc('\n', stream);
}

void table_print(struct table *table, FILE *stream, const char *indent) {
  struct winsize size = {0};
  bool on_terminal = ioctl(fileno(stream), TIOCGWINSZ, &size) == 0 && size.ws_col > 2 * NARROWEST;
  if (on_terminal)
    fit(table, size.ws_col - strlen(indent));
  size_t count = table->columns.count;
  for (size_t first = 0; table->cells.count > count && first < table->cells.count; first += count) {
    fputs(indent, stream);
    print_row(table, table->cells.items + first, on_terminal, stream);
  }
}

void table_free(struct table *table) {
  VECTOR_FREE(&table->columns);
  VECTOR_FREE(&table->cells);
  arena_free(&table->arena);
}
