#include "ask/arrange.h"

#include "base/text.h"

#include <strings.h>

// A row kept for sorting. Its strings follow `values` in the same allocation.
struct held_row {
  size_t sequence;
  struct value values[];
};

static size_t find_column(const struct column *columns, size_t count, const char *key) {
  size_t i = 0;
  while (i < count && (!key || strcmp(columns[i].key, key) != 0))
    i++;
  return i;
}

static void begin(struct row_sink *sink, const struct column *columns, size_t count) {
  struct arranger *arranger = (struct arranger *)sink;
  arranger->has_begun = true;
  arranger->column_count = count;
  arranger->sort_column = find_column(columns, count, arranger->wanted.sort);
  arranger->first.column = find_column(columns, count, arranger->first.key);
  arranger->first.needed_column = find_column(columns, count, arranger->first.needed_key);
  if (arranger->wanted.sort && arranger->sort_column == count) {
    const char *keys = "";
    for (size_t i = 0; i < count; i++)
      keys = arena_format(&arranger->notes->arena, "%s%s%s", keys, i ? ", " : "", columns[i].key);
    arranger->known_keys = keys;
    return;
  }
  const struct column *sorted = arranger->wanted.sort ? &columns[arranger->sort_column] : NULL;
  bool sorts_figures = sorted && (sorted->type == COLUMN_ANY || sorted->type == COLUMN_CHANGE);
  arranger->unit_column = sorts_figures ? find_column(columns, count, "unit") : count;
  arranger->sorts_places = sorted && strcmp(sorted->key, "location") == 0;
  const char *listed = arranger->wanted.filtered_keys;
  bool has_headings = false;
  for (size_t i = 0; i < count; i++)
    has_headings |= columns[i].heading != NULL;
  for (size_t i = 0; i < count; i++)
    if (listed ? text_is_listed(listed, columns[i].key, strlen(columns[i].key))
               : columns[i].heading || !has_headings)
      VECTOR_PUSH(&arranger->searched_columns, i);
  arranger->next->begin(arranger->next, columns, count);
}

static bool matches_filter(const struct arranger *arranger, const struct value *values) {
  VECTOR_FOR_EACH(column, &arranger->searched_columns)
    if (values[*column].type == VALUE_TEXT &&
        strcasestr(values[*column].text, arranger->wanted.filter))
      return true;
  return false;
}

// `position` counts the rows that match the filter, in their final order, from 0.
static void pass_on(struct arranger *arranger, size_t position, const struct value *values) {
  const struct arrangement *wanted = &arranger->wanted;
  if (position < wanted->offset || (wanted->limit && arranger->passed_on == wanted->limit))
    return;
  size_t count = arranger->column_count;
  size_t column = arranger->first.column, needed = arranger->first.needed_column;
  if (!arranger->first.text && column < count && values[column].type == VALUE_TEXT &&
      values[column].text[0] != '(' && (needed == count || values[needed].type != VALUE_NULL))
    arranger->first.text = arena_string(&arranger->notes->arena, values[column].text);
  arranger->passed_on++;
  arranger->next->row(arranger->next, values);
}

// ---- Sorting

// The size of what a value points to. 0 for a number or a null.
static size_t size_of_text(const struct value *value) {
  return value->type == VALUE_TEXT || value->type == VALUE_JSON ? strlen(value->text) + 1
         : value->type == VALUE_BLOB                            ? value->length
                                                                : 0;
}

// A column of `optscope sql` can mix these types. They sort in this order.
enum sort_class { NUMBER, TEXT, BLOB, NOTHING };

static enum sort_class class_of(const struct value *value) {
  return value->type == VALUE_NULL                                ? NOTHING
         : value->type == VALUE_BLOB                              ? BLOB
         : value->type == VALUE_TEXT || value->type == VALUE_JSON ? TEXT
                                                                  : NUMBER;
}

static long double number_of(const struct value *value) {
  return value->type == VALUE_REAL ? (long double)value->real : (long double)value->integer;
}

// Where the ":LINE" or ":LINE:COLUMN" of a place starts, or else its end.
static size_t length_of_path(const char *place) {
  size_t length = strlen(place);
  for (size_t at = length; at && strchr("0123456789:", place[at - 1]); at--)
    length = place[at - 1] == ':' ? at - 1 : length;
  return length;
}

static int compare_places(const char *a, const char *b) {
  size_t a_length = length_of_path(a), b_length = length_of_path(b);
  int order = strncasecmp(a, b, MIN(a_length, b_length));
  order = order ? order : ASCENDING(a_length, b_length);
  return order ? order : strverscmp(a + a_length, b + b_length);
}

// Negative if `a` comes first.
static int compare_values(const struct value *a, const struct value *b,
                          enum sort_direction direction, bool are_places) {
  enum sort_class class = class_of(a);
  if (class != class_of(b) || class == NOTHING)
    return ASCENDING(class, class_of(b));
  if (direction == SORT_DESCENDING || (direction == SORT_BY_TYPE && class == NUMBER)) {
    const struct value *swapped = a;
    a = b;
    b = swapped;
  }
  if (class == NUMBER)
    return ASCENDING(number_of(a), number_of(b));
  if (class == TEXT)
    return (are_places ? compare_places : strcasecmp)(a->text, b->text);
  size_t shared = MIN(a->length, b->length);
  int order = shared ? memcmp(a->text, b->text, shared) : 0;
  return order ? order : ASCENDING(a->length, b->length);
}

static int compare_sorted(const struct arranger *arranger, const struct value *a,
                          const struct value *b) {
  size_t unit = arranger->unit_column, column = arranger->sort_column;
  int order =
      unit < arranger->column_count ? compare_values(&a[unit], &b[unit], SORT_ASCENDING, false) : 0;
  return order ? order
               : compare_values(&a[column], &b[column], arranger->wanted.direction,
                                arranger->sorts_places);
}

static int compare_rows(const void *first, const void *second, void *data) {
  const struct arranger *arranger = data;
  const struct held_row *a = *(struct held_row *const *)first;
  const struct held_row *b = *(struct held_row *const *)second;
  int order = compare_sorted(arranger, a->values, b->values);
  return order ? order : ASCENDING(a->sequence, b->sequence);
}

static void sort_and_keep(struct arranger *arranger, size_t most) {
  if (arranger->held.count > 1)
    qsort_r((void *)arranger->held.items, arranger->held.count, sizeof(struct held_row *),
            compare_rows, arranger);
  while (arranger->held.count > most)
    free(arranger->held.items[--arranger->held.count]);
}

static struct held_row *copy_row(const struct value *values, size_t count, size_t sequence) {
  size_t size = sizeof(struct held_row) + count * sizeof *values;
  for (size_t i = 0; i < count; i++)
    size += size_of_text(&values[i]);
  struct held_row *row = memory_resize(NULL, 1, size);
  row->sequence = sequence;
  char *texts = mempcpy(row->values, values, count * sizeof *values);
  for (size_t i = 0; i < count; i++) {
    size_t length = size_of_text(&values[i]);
    if (length) {
      row->values[i].text = texts;
      texts = mempcpy(texts, values[i].text, length);
    }
  }
  return row;
}

static void hold(struct arranger *arranger, size_t sequence, const struct value *values) {
  size_t needed = arranger->wanted.offset + arranger->wanted.limit;
  if (arranger->is_full &&
      compare_sorted(arranger, values, arranger->held.items[needed - 1]->values) >= 0)
    return;
  VECTOR_PUSH(&arranger->held, copy_row(values, arranger->column_count, sequence));
  if (arranger->wanted.limit && arranger->held.count / 2 >= needed) {
    sort_and_keep(arranger, needed);
    arranger->is_full = true;
  }
}

// ---- The sink

static void add_row(struct row_sink *sink, const struct value *values) {
  struct arranger *arranger = (struct arranger *)sink;
  if (!arranger->has_begun)
    begin(sink, arranger->columns, arranger->column_count);
  if (arranger->known_keys || (arranger->wanted.filter && !matches_filter(arranger, values)))
    return;
  (arranger->wanted.sort ? hold : pass_on)(arranger, arranger->matched++, values);
}

void arranger_start(struct arranger *arranger, struct arrangement wanted,
                    const struct column *columns, size_t column_count, struct row_sink *next,
                    struct row_notes *notes) {
  *arranger = (struct arranger){
      {begin, add_row}, next, wanted, notes, .columns = columns, .column_count = column_count};
}

void arranger_flush(struct arranger *arranger, bool is_complete) {
  if (is_complete && !arranger->has_begun && arranger->columns)
    begin(&arranger->sink, arranger->columns, arranger->column_count);
  sort_and_keep(arranger, is_complete ? SIZE_MAX : 0);
  for (size_t i = 0; i < arranger->held.count; i++) {
    pass_on(arranger, i, arranger->held.items[i]->values);
    free(arranger->held.items[i]);
  }
  VECTOR_FREE(&arranger->held);
}

void arranger_finish(struct arranger *arranger, bool is_complete) {
  arranger_flush(arranger, is_complete);
  add_wrapping(&arranger->notes->omitted, (int64_t)(arranger->matched - arranger->passed_on));
  VECTOR_FREE(&arranger->searched_columns);
}
