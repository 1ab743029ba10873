#include "front/mcp/page.h"

#include "base/text.h"

#include <math.h>

static bool is_wanted(const struct page *page, const char *key) {
  for (const char *const *wanted = page->wanted_keys; *wanted; wanted++)
    if (strcmp(*wanted, key) == 0)
      return true;
  return !page->wanted_keys[0] &&
         !(page->left_out && text_is_listed(page->left_out, key, strlen(key)));
}

static void begin_rows(struct row_sink *sink, const struct column *columns, size_t count) {
  struct page *page = (struct page *)sink;
  size_t size = count * sizeof *columns;
  page->columns = memcpy(arena_allocate(&page->arena, size), columns, size);
  page->column_count = count;
}

// The nearest place at or before `offset` that is not inside a character.
static size_t boundary(struct slice text, size_t offset) {
  if (offset >= text.length)
    return text.length;
  for (size_t back = 0; back < 4 && back <= offset; back++)
    if (((unsigned char)text.bytes[offset - back] & 0xc0) != 0x80)
      return offset - back;
  return offset;
}

// The whole value as text, if it is too long for one page.
static struct slice long_text(struct arena *arena, const struct value *value) {
  struct slice text = {0};
  if (value->type == VALUE_BLOB)
    text = slice_of(ARENA_TEXT(arena, json_append_bare, value));
  else if (value->type == VALUE_TEXT || value->type == VALUE_JSON)
    text = slice_of(value->text);
  return text.length > PAGE_CELL_BYTES ? text : (struct slice){0};
}

// Returns whether one of the row's texts goes on after the part that it has here.
static bool append_row(struct buffer *out, const struct page *page, const struct value *values,
                       size_t text_offset) {
  SCOPED(arena) arena = {0};
  SCOPED_LIST(string_list) cut_keys = {0};
  bool goes_on = false;
  buffer_append_byte(out, '{');
  for (size_t i = 0; i < page->column_count; i++) {
    const char *key = page->columns[i].key;
    struct value value = values[i];
    if (value.type == VALUE_NULL || !is_wanted(page, key))
      continue;
    struct slice text = page->is_unlimited ? (struct slice){0} : long_text(&arena, &value);
    if (text.length) {
      size_t start = boundary(text, text_offset),
             end = boundary(text, text_offset + PAGE_CELL_BYTES);
      value = value_text(arena_copy(&arena, text.bytes + start, end - start));
      goes_on |= end < text.length;
      VECTOR_PUSH(&cut_keys, key);
    }
    if (page->columns[i].type == COLUMN_SHARE && value.type == VALUE_REAL)
      value.real = round(value.real * 1e6) / 1e6;
    json_append_member(out, key, value);
  }
  if (cut_keys.count) {
    buffer_append_string(out, ", \"cut\": ");
    json_append_strings(out, &cut_keys);
  }
  buffer_append_byte(out, '}');
  return goes_on;
}

static void add_row(struct row_sink *sink, const struct value *values) {
  struct page *page = (struct page *)sink;
  if (page->dropped || page->ends_in_cut) {
    page->dropped++;
    return;
  }
  size_t before = page->rows.length;
  buffer_append_string(&page->rows, page->row_count ? ",\n" : "\n");
  bool goes_on = append_row(&page->rows, page, values, page->row_count ? 0 : page->text_offset);
  if (page->row_count && page->rows.length > PAGE_BYTES && !page->is_unlimited) {
    page->rows.length = before;
    page->dropped++;
    return;
  }
  page->row_count++;
  page->ends_in_cut = goes_on;
}

struct row_sink *page_start(struct page *page) {
  page->sink = (struct row_sink){begin_rows, add_row};
  return &page->sink;
}

void page_free(struct page *page) {
  buffer_free(&page->rows);
  arena_free(&page->arena);
}

bool page_check_keys(const struct page *page, struct request *request) {
  for (const char *const *wanted = page->wanted_keys; page->column_count && *wanted; wanted++) {
    SCOPED(buffer) keys = {0};
    bool is_known = false;
    for (size_t i = 0; i < page->column_count; i++) {
      is_known |= strcmp(page->columns[i].key, *wanted) == 0;
      buffer_format(&keys, "%s%s", i ? ", " : "", page->columns[i].key);
    }
    if (!is_known)
      return request_misuse(request, "there is no column '%s', only %s", *wanted,
                            buffer_string(&keys));
  }
  return true;
}

void page_append(struct buffer *out, struct page *page, const struct request *request) {
  size_t offset = request->arranger.wanted.offset;
  // The request's count also has the rows before the offset.
  int64_t following = request->notes.omitted + (int64_t)page->dropped -
                      (int64_t)MIN(offset, request->arranger.matched);
  buffer_format(out, "\"rows\": [%s\n]", buffer_string(&page->rows));
  json_append_member(out, "omitted", value_integer(following));
  size_t text_offset = (page->row_count == 1 ? page->text_offset : 0) + PAGE_CELL_BYTES;
  if (page->ends_in_cut)
    buffer_format(out, ", \"next\": {\"offset\": %zu, \"text-offset\": %zu}",
                  offset + page->row_count - 1, text_offset);
  else if (following > 0 && !page->is_unlimited)
    buffer_format(out, ", \"next\": {\"offset\": %zu%s}", offset + page->row_count,
                  page->text_offset ? ", \"text-offset\": 0" : "");
}
