#include "formats/ir_rows.h"

#include "base/cursor.h"
#include "formats/ir_text.h"
#include "wire/ir_rows.h"

// A part of ir_rows.bytes.
struct ir_piece {
  uint32_t start, length;
};

struct ir_row {
  uint32_t id, flags;
  struct ir_piece name, rest; // `rest` is all that follows the name
};

struct ir_value {
  uint32_t row;    // the row that defines it, counted from 1; 0 if this text has none
  uint32_t number; // if it has no name
};

static struct cursor cursor_of(const struct ir_rows *rows, struct ir_piece piece) {
  return cursor_over(rows->bytes.bytes + piece.start, piece.length);
}

static struct ir_piece piece_of(const struct ir_rows *rows, struct cursor part) {
  return (struct ir_piece){(uint32_t)((const char *)part.at - rows->bytes.bytes),
                           (uint32_t)cursor_left(&part)};
}

// ---- Applying changes

static bool add_row(struct ir_rows *rows, struct cursor bytes) {
  uint64_t head = cursor_varint(&bytes), id = head >> IR_ROW_BITS;
  struct ir_row row = {(uint32_t)id, .flags = head % (1 << IR_ROW_BITS)};
  if (row.flags & IR_ROW_DEFINES)
    row.name = piece_of(rows, cursor_take(&bytes, cursor_varint(&bytes)));
  row.rest = piece_of(rows, bytes);
  // Each id is first used in some byte. The limit keeps the table of values in proportion.
  if (bytes.failed || id > rows->bytes.length)
    return false;
  rows->last_id = MAX(rows->last_id, row.id);
  VECTOR_PUSH(&rows->latest.rows, (uint32_t)rows->rows.count);
  VECTOR_PUSH(&rows->rows, row);
  return true;
}

static bool keep_rows(struct ir_rows *rows, uint64_t first, uint64_t count) {
  __auto_type from = &rows->previous.rows;
  __auto_type to = &rows->latest.rows;
  // A text has no row twice, so it cannot have more than there are.
  if (!count || first > from->count || count > from->count - first ||
      to->count + count > rows->rows.count)
    return false;
  if (to->capacity < to->count + count) {
    to->capacity = 2 * (to->count + count);
    to->items = memory_resize(to->items, to->capacity, sizeof *to->items);
  }
  memcpy(to->items + to->count, from->items + first, count * sizeof *to->items);
  to->count += count;
  return true;
}

static bool apply_text(struct ir_rows *rows, struct cursor *rest) {
  struct ir_version unused = rows->previous;
  rows->previous = rows->latest;
  rows->latest = unused;
  rows->latest.rows.count = rows->latest.values.count = 0;
  for (uint64_t next_kept = 0; !rest->failed;) {
    uint64_t command = cursor_varint(rest), count = command >> IR_COMMAND_BITS;
    switch (command % (1 << IR_COMMAND_BITS)) {
    case IR_COMMAND_PIECE:
      VECTOR_PUSH(&rows->pieces, piece_of(rows, cursor_take(rest, count)));
      break;
    case IR_COMMAND_ROW:
      rest->failed |= !add_row(rows, cursor_take(rest, count));
      break;
    case IR_COMMAND_KEEP:
      next_kept += (uint64_t)cursor_signed(rest);
      rest->failed |= !keep_rows(rows, next_kept, count);
      next_kept += count;
      break;
    default:
      return !rest->failed;
    }
  }
  return false;
}

bool ir_rows_apply(struct ir_rows *rows, struct slice changes) {
  size_t start = rows->bytes.length;
  if (!changes.length || changes.length > UINT32_MAX - start)
    return false;
  buffer_append(&rows->bytes, changes.bytes, changes.length);
  for (struct cursor rest = cursor_over(rows->bytes.bytes + start, changes.length);
       cursor_left(&rest);)
    if (!apply_text(rows, &rest))
      return false;
  return true;
}

// ---- Printing

struct row_printer {
  const struct ir_rows *rows;
  const struct ir_version *version;
  struct buffer *out;
  size_t limit;
  bool failed;
  struct log_mark mark; // of the last instruction printed
  uint64_t calls;       // its piece
};

// LLVM numbers the arguments, blocks and instructions that have no name, in order, from 0.
static struct row_printer start_printing(const struct ir_rows *rows, struct ir_version *version,
                                         struct buffer *out, size_t limit) {
  __auto_type values = &version->values;
  if (!values->count) {
    values->count = (size_t)rows->last_id + 1;
    if (values->capacity < values->count) {
      values->capacity = 2 * values->count;
      values->items = memory_resize(values->items, values->capacity, sizeof *values->items);
    }
    memset(values->items, 0, values->count * sizeof *values->items);
    uint32_t number = 0;
    VECTOR_FOR_EACH(index, &version->rows) {
      const struct ir_row *row = &rows->rows.items[*index];
      if (row->flags & IR_ROW_DEFINES)
        values->items[row->id] = (struct ir_value){*index + 1, row->name.length ? 0 : number++};
    }
  }
  return (struct row_printer){rows, version, out, .limit = limit};
}

// Piece 0 is empty.
static struct cursor find_piece(struct row_printer *printer, uint64_t number) {
  const struct ir_rows *rows = printer->rows;
  printer->failed |= number > rows->pieces.count;
  return number && !printer->failed ? cursor_of(rows, rows->pieces.items[number - 1])
                                    : cursor_over("", 0);
}

static void append_part(struct buffer *out, struct cursor part) {
  buffer_append(out, part.at, cursor_left(&part));
}

static void print_value(struct row_printer *printer, uint64_t id, bool is_label) {
  const struct ir_version *version = printer->version;
  if (id >= version->values.count || !version->values.items[id].row) {
    buffer_append_string(printer->out, "<badref>");
    return;
  }
  struct ir_value value = version->values.items[id];
  struct cursor name = cursor_of(printer->rows, printer->rows->rows.items[value.row - 1].name);
  if (cursor_left(&name)) {
    name.at += is_label;
    append_part(printer->out, name);
    return;
  }
  buffer_append(printer->out, "%", !is_label);
  buffer_append_digits(printer->out, value.number, 10);
}

static void pad_line(struct buffer *out, size_t row_start, uint8_t column) {
  size_t width = 0;
  while (width < column && out->length - width > row_start &&
         out->bytes[out->length - width - 1] != '\n')
    width++;
  do
    buffer_append_byte(out, ' ');
  while (++width < column);
}

static void print_item(struct row_printer *printer, const struct ir_row *row, size_t row_start,
                       struct cursor *items) {
  uint64_t item = cursor_varint(items), argument = item >> IR_ITEM_BITS;
  uint64_t kind = item % (1 << IR_ITEM_BITS), is_negative = argument & 1;
  uint64_t magnitude = (argument >> 1) + is_negative;
  if (kind == IR_ITEM_PIECE) {
    append_part(printer->out, find_piece(printer, argument));
  } else if (kind == IR_ITEM_TEXT) {
    append_part(printer->out, cursor_take(items, argument));
  } else if (kind == IR_ITEM_NUMBER) {
    buffer_append(printer->out, "-", is_negative);
    buffer_append_digits(printer->out, magnitude, 10);
  } else if (kind == IR_ITEM_VALUE || kind == IR_ITEM_LABEL) {
    print_value(printer, is_negative ? row->id - magnitude : row->id + magnitude,
                kind == IR_ITEM_LABEL);
  } else if (kind == IR_ITEM_PAD) {
    pad_line(printer->out, row_start, (uint8_t)argument);
  } else {
    printer->failed = true;
  }
  printer->failed |= items->failed || printer->out->length > printer->limit;
}

static void print_row(struct row_printer *printer, const struct ir_row *row) {
  struct cursor rest = cursor_of(printer->rows, row->rest);
  if (row->flags & IR_ROW_BLOCK)
    printer->mark.block = row->id + (uint32_t)cursor_signed(&rest);
  if (row->flags & IR_ROW_INSTRUCTION) {
    printer->mark.instruction = row->id + (uint32_t)cursor_signed(&rest);
    printer->mark.file = (uint32_t)cursor_varint(&rest);
    printer->mark.line = (uint32_t)cursor_varint(&rest);
    printer->calls = cursor_varint(&rest);
  }
  size_t start = printer->out->length;
  struct cursor pattern = find_piece(printer, cursor_varint(&rest));
  for (const unsigned char *hole;
       !printer->failed && (hole = memchr(pattern.at, IR_HOLE, cursor_left(&pattern)));) {
    buffer_append(printer->out, pattern.at, (size_t)(hole - pattern.at));
    pattern.at = hole + 1;
    print_item(printer, row, start, &rest);
  }
  append_part(printer->out, pattern);
  while (cursor_left(&rest) && !printer->failed)
    print_item(printer, row, start, &rest);
  printer->failed |= rest.failed || printer->out->length > printer->limit;
}

bool ir_rows_print(struct ir_rows *rows, size_t limit, struct buffer *text, struct buffer *marks) {
  SCOPED(buffer) calls = {0};
  text->length = marks->length = 0;
  struct row_printer printer = start_printing(rows, &rows->latest, text, limit);
  for (size_t i = 0; i < rows->latest.rows.count && !printer.failed; i++) {
    const struct ir_row *row = &rows->rows.items[rows->latest.rows.items[i]];
    uint64_t calls_before = printer.calls;
    print_row(&printer, row);
    if (!(row->flags & IR_ROW_INSTRUCTION))
      continue;
    buffer_append(marks, &printer.mark, sizeof printer.mark);
    if (printer.calls && printer.calls == calls_before)
      buffer_append_byte(&calls, '=');
    else
      append_part(&calls, find_piece(&printer, printer.calls));
    buffer_append_byte(&calls, '\n');
    printer.failed |= calls.length > limit;
  }
  buffer_append_byte(text, '\0');
  buffer_append(text, calls.bytes, calls.length);
  return !printer.failed;
}

// ---- Comparing

// Prints the two texts side by side, each row in its plain form, and stops at the first difference.
// With `skips_kept`, it passes over a row that both have next. That can miss a difference, since
// the row's values may have other numbers, but it cannot find a false one.
static bool find_difference(struct ir_rows *rows, bool is_machine, size_t limit, bool skips_kept) {
  SCOPED(buffer) printed = {0}, old_plain = {0}, new_plain = {0};
  struct buffer *plain[] = {&old_plain, &new_plain};
  const struct ir_version *old = &rows->previous, *new = &rows->latest;
  struct row_printer printers[] = {start_printing(rows, &rows->previous, &printed, limit),
                                   start_printing(rows, &rows->latest, &printed, limit)};
  for (size_t next[] = {0, 0}, compared = 0;;) {
    bool is_level = old_plain.length == new_plain.length;
    while (skips_kept && is_level && next[0] < old->rows.count && next[1] < new->rows.count &&
           old->rows.items[next[0]] == new->rows.items[next[1]])
      next[0]++, next[1]++;
    bool side = is_level ? next[0] == old->rows.count : new_plain.length < old_plain.length;
    const struct ir_version *version = printers[side].version;
    if (next[side] == version->rows.count)
      return !is_level;
    printed.length = 0;
    print_row(&printers[side], &rows->rows.items[version->rows.items[next[side]++]]);
    ir_append_plain_lines(plain[side], buffer_string(&printed), is_machine);
    size_t common = MIN(old_plain.length, new_plain.length);
    if (printers[side].failed || plain[side]->length > limit ||
        (common > compared &&
         memcmp(old_plain.bytes + compared, new_plain.bytes + compared, common - compared) != 0))
      return true;
    compared = common;
  }
}

bool ir_rows_differ(struct ir_rows *rows, bool is_machine, size_t limit) {
  return find_difference(rows, is_machine, limit, true) ||
         find_difference(rows, is_machine, limit, false);
}

void ir_rows_free(struct ir_rows *rows) {
  buffer_free(&rows->bytes);
  VECTOR_FREE(&rows->pieces);
  VECTOR_FREE(&rows->rows);
  VECTOR_FREE(&rows->latest.rows);
  VECTOR_FREE(&rows->latest.values);
  VECTOR_FREE(&rows->previous.rows);
  VECTOR_FREE(&rows->previous.values);
  *rows = (struct ir_rows){0};
}
