#include "ask/short_columns.h"

#include "names/short.h"

static void set_columns(struct short_columns *adder, const struct column *columns, size_t count) {
  adder->own_count = adder->name_column = adder->text_column = adder->phase_column = count;
  adder->columns.count = adder->values.count = 0;
  for (size_t i = 0; i < count; i++) {
    const char *key = columns[i].key, *heading = columns[i].heading;
    VECTOR_PUSH(&adder->columns, columns[i]);
    if (strcmp(key, "function") == 0 || strcmp(key, "inlinee") == 0)
      adder->name_column = i;
    if (heading && strcmp(heading, "remark") == 0)
      adder->text_column = i;
    if (strcmp(key, "phase") == 0)
      adder->phase_column = i;
  }
  if (adder->name_column < count) {
    VECTOR_PUSH(&adder->columns, (struct column){"short_name", NULL, COLUMN_TEXT, NEVER_NULL});
    VECTOR_PUSH(&adder->columns, (struct column){"last_name", NULL, COLUMN_TEXT, NEVER_NULL});
  }
  if (adder->text_column < count)
    VECTOR_PUSH(&adder->columns, (struct column){"short_text", NULL, COLUMN_TEXT, NEVER_NULL});
  if (adder->phase_column < count)
    VECTOR_PUSH(&adder->columns, (struct column){"lto_phase", NULL, COLUMN_TEXT, OR_NULL});
  while (adder->values.count < adder->columns.count)
    VECTOR_PUSH(&adder->values, (struct value){0});
}

static void begin(struct row_sink *sink, const struct column *columns, size_t count) {
  struct short_columns *adder = (struct short_columns *)sink;
  set_columns(adder, columns, count);
  adder->next->begin(adder->next, adder->columns.items, adder->columns.count);
}

static const char *text_or_nothing(struct value value) {
  return value.type == VALUE_TEXT ? value.text : "";
}

const char *lto_phase(const char *phase) {
  return strcmp(phase, "compile") == 0 || strcmp(phase, "jit") == 0 ? NULL : phase;
}

static void add_row(struct row_sink *sink, const struct value *values) {
  struct short_columns *adder = (struct short_columns *)sink;
  struct value *added = mempcpy(adder->values.items, values, adder->own_count * sizeof *values);
  adder->name.length = adder->text.length = 0;
  if (adder->name_column < adder->own_count) {
    size_t last = names_short(&adder->name, text_or_nothing(values[adder->name_column]));
    *added++ = value_text(buffer_string(&adder->name));
    *added++ = value_text(buffer_string(&adder->name) + last);
  }
  if (adder->text_column < adder->own_count) {
    names_shorten_quoted(&adder->text, text_or_nothing(values[adder->text_column]));
    *added++ = value_text(buffer_string(&adder->text));
  }
  if (adder->phase_column < adder->own_count)
    *added = value_text(lto_phase(text_or_nothing(values[adder->phase_column])));
  adder->next->row(adder->next, adder->values.items);
}

void short_columns_start(struct short_columns *adder, const struct column *columns, size_t count,
                         struct row_sink *next) {
  adder->sink = (struct row_sink){begin, add_row};
  adder->next = next;
  set_columns(adder, columns, columns ? count : 0);
}

void short_columns_free(struct short_columns *adder) {
  VECTOR_FREE(&adder->columns);
  VECTOR_FREE(&adder->values);
  buffer_free(&adder->name);
  buffer_free(&adder->text);
}
