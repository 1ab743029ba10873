#include "binary/dwarf_lines.h"

#include "base/cursor.h"
#include "base/path.h"
#include "base/sorted.h"

#include <dwarf.h>

struct decoder {
  struct line_table *table;
  const struct line_sections *sections;
  struct arena *arena;
  const char *folder;
  string_list folders;
  size_t offset_bytes;
  uint64_t version, instruction_bytes, line_range, opcode_base;
  int8_t line_base;
  struct cursor operand_counts;

  struct line_row state; // `start` is the address
  size_t sequence;       // the index of its first row
  bool is_dropped;
};

// ---- The header

static const char *string_at(struct slice section, uint64_t offset) {
  return offset < section.length && memchr(section.bytes + offset, 0, section.length - offset)
             ? section.bytes + offset
             : NULL;
}

// Reads one field of a file or folder entry. Returns it if its DW_FORM is a string; else returns
// NULL, and sets `*number` if it is a number.
static const char *read_field(struct decoder *decoder, struct cursor *header, uint64_t form,
                              uint64_t *number) {
  switch (form) {
  case DW_FORM_string:
    return cursor_string(header);
  case DW_FORM_line_strp:
    return string_at(decoder->sections->line_strings, cursor_fixed(header, decoder->offset_bytes));
  case DW_FORM_strp:
    return string_at(decoder->sections->strings, cursor_fixed(header, decoder->offset_bytes));
  case DW_FORM_udata:
    *number = cursor_varint(header);
    return NULL;
  case DW_FORM_data1:
  case DW_FORM_data2:
    *number = cursor_fixed(header, form == DW_FORM_data1 ? 1 : 2);
    return NULL;
  case DW_FORM_data4:
  case DW_FORM_data8:
    *number = cursor_fixed(header, form == DW_FORM_data4 ? 4 : 8);
    return NULL;
  case DW_FORM_data16:
  case DW_FORM_block:
    cursor_take(header, form == DW_FORM_data16 ? 16 : cursor_varint(header));
    return NULL;
  default:
    header->failed = true;
    return NULL;
  }
}

static const char *join(struct arena *arena, const char *folder, const char *path) {
  if (!path || (path[0] != '/' && !folder))
    return path;
  if (path[0] == '/' || folder[0] == '/')
    return path_resolve(arena, path[0] == '/' ? "/" : folder, path);
  return arena_format(arena, "%s/%s", folder, path);
}

static void add_entry(struct decoder *decoder, bool is_file, const char *path, uint64_t folder) {
  if (!is_file)
    VECTOR_PUSH(&decoder->folders, join(decoder->arena, decoder->folder, path));
  else
    VECTOR_PUSH(&decoder->table->files,
                join(decoder->arena,
                     folder < decoder->folders.count ? decoder->folders.items[folder] : NULL,
                     path));
}

// From version 5, a list says first which fields its entries have.
static void read_described_list(struct decoder *decoder, struct cursor *header, bool is_file) {
  uint64_t field_count = cursor_fixed(header, 1);
  struct cursor fields = *header;
  for (uint64_t i = 0; i < 2 * field_count; i++)
    cursor_varint(header);
  for (uint64_t left = cursor_varint(header); left && field_count && !header->failed; left--) {
    struct cursor field = fields;
    const char *path = NULL;
    uint64_t folder = 0;
    for (uint64_t i = 0; i < field_count; i++) {
      uint64_t content = cursor_varint(&field), number = 0;
      const char *text = read_field(decoder, header, cursor_varint(&field), &number);
      path = content == DW_LNCT_path ? text : path;
      folder = content == DW_LNCT_directory_index ? number : folder;
    }
    add_entry(decoder, is_file, path, folder);
  }
}

static void read_plain_lists(struct decoder *decoder, struct cursor *header) {
  VECTOR_PUSH(&decoder->folders, decoder->folder);
  VECTOR_PUSH(&decoder->table->files, NULL);
  for (const char *path; *(path = cursor_string(header));)
    add_entry(decoder, false, path, 0);
  for (const char *path; *(path = cursor_string(header));) {
    add_entry(decoder, true, path, cursor_varint(header));
    cursor_varint(header); // its time
    cursor_varint(header); // and size
  }
}

static bool read_header(struct decoder *decoder, struct cursor *unit) {
  decoder->version = cursor_fixed(unit, 2);
  cursor_take(unit, decoder->version >= 5 ? 2 : 0); // the sizes of addresses and segments
  struct cursor header = cursor_take(unit, cursor_fixed(unit, decoder->offset_bytes));
  decoder->instruction_bytes = cursor_fixed(&header, 1);
  cursor_take(&header, decoder->version >= 4 ? 2 : 1); // for VLIW, and for debuggers
  cursor_read(&header, &decoder->line_base, 1);
  decoder->line_range = cursor_fixed(&header, 1);
  decoder->opcode_base = cursor_fixed(&header, 1);
  decoder->operand_counts = cursor_take(&header, decoder->opcode_base - 1);
  if (header.failed || !decoder->line_range || decoder->version < 2 || decoder->version > 5)
    return false;
  if (decoder->version < 5) {
    read_plain_lists(decoder, &header);
  } else {
    read_described_list(decoder, &header, false);
    read_described_list(decoder, &header, true);
  }
  return !header.failed;
}

// ---- The program

// Ends the latest row at the current address, and removes it if it then covers no bytes.
static void close_row(struct decoder *decoder) {
  struct line_table *table = decoder->table;
  if (table->rows.count <= decoder->sequence)
    return;
  struct line_row *last = VECTOR_LAST(&table->rows);
  last->end = decoder->state.start;
  table->rows.count -= last->end <= last->start;
}

static void add_row(struct decoder *decoder) {
  close_row(decoder);
  VECTOR_PUSH(&decoder->table->rows, decoder->state);
  decoder->state.discriminator = 0;
}

static void start_sequence(struct decoder *decoder) {
  decoder->state = (struct line_row){.file = 1, .line = 1};
  decoder->sequence = decoder->table->rows.count;
  decoder->is_dropped = false;
}

static void run_extended(struct decoder *decoder, struct cursor operation) {
  uint64_t opcode = cursor_fixed(&operation, 1);
  if (opcode == DW_LNE_end_sequence) {
    close_row(decoder);
    if (decoder->is_dropped)
      decoder->table->rows.count = decoder->sequence;
    start_sequence(decoder);
  } else if (opcode == DW_LNE_set_address && cursor_left(&operation) <= sizeof(uint64_t)) {
    decoder->state.start = cursor_fixed(&operation, cursor_left(&operation));
    decoder->is_dropped |= decoder->state.start + 2 <= 3; // discarded code is at 0, 1, -1 or -2
  } else if (opcode == DW_LNE_set_discriminator) {
    decoder->state.discriminator = (uint32_t)cursor_varint(&operation);
  }
}

static void run_standard(struct decoder *decoder, struct cursor *program, uint64_t opcode) {
  struct line_row *state = &decoder->state;
  switch (opcode) {
  case DW_LNS_copy:
    add_row(decoder);
    break;
  case DW_LNS_advance_pc:
    state->start += decoder->instruction_bytes * cursor_varint(program);
    break;
  case DW_LNS_advance_line:
    state->line += (uint32_t)cursor_sleb128(program);
    break;
  case DW_LNS_set_file:
    state->file = (uint32_t)cursor_varint(program);
    break;
  case DW_LNS_set_column:
    state->column = (uint32_t)cursor_varint(program);
    break;
  case DW_LNS_const_add_pc:
    state->start +=
        decoder->instruction_bytes * ((255 - decoder->opcode_base) / decoder->line_range);
    break;
  case DW_LNS_fixed_advance_pc:
    state->start += cursor_fixed(program, 2);
    break;
  default:
    for (unsigned left = decoder->operand_counts.at[opcode - 1]; left; left--)
      cursor_varint(program);
  }
}

static void run_program(struct decoder *decoder, struct cursor *program) {
  start_sequence(decoder);
  while (cursor_left(program) && !program->failed) {
    uint64_t opcode = cursor_fixed(program, 1), special = opcode - decoder->opcode_base;
    if (opcode >= decoder->opcode_base) {
      decoder->state.start += decoder->instruction_bytes * (special / decoder->line_range);
      decoder->state.line += (uint32_t)(decoder->line_base + (int)(special % decoder->line_range));
      add_row(decoder);
    } else if (opcode) {
      run_standard(decoder, program, opcode);
    } else {
      run_extended(decoder, cursor_take(program, cursor_varint(program)));
    }
  }
  decoder->table->rows.count = decoder->sequence; // drop a sequence that has no end
}

DEFINE_ORDER(by_address, struct line_row, UP(start))

bool line_table_read(struct line_table *table, const struct line_sections *sections,
                     uint64_t offset, const char *folder, struct arena *arena) {
  if (offset >= sections->lines.length)
    return false;
  struct decoder decoder = {table, sections, arena, .folder = folder};
  struct cursor rest = cursor_over(sections->lines.bytes + offset, sections->lines.length - offset);
  uint64_t length = cursor_fixed(&rest, 4);
  decoder.offset_bytes = length == UINT32_MAX ? 8 : 4;
  struct cursor unit = cursor_take(&rest, length == UINT32_MAX ? cursor_fixed(&rest, 8) : length);
  bool has_header = read_header(&decoder, &unit);
  if (has_header)
    run_program(&decoder, &unit);
  VECTOR_SORT(&table->rows, by_address);
  VECTOR_FREE(&decoder.folders);
  return has_header && !unit.failed;
}

const struct line_row *line_table_first_from(const struct line_table *table, uint64_t address) {
  size_t low = COUNT_LEADING(i, table->rows.count, table->rows.items[i].start <= address);
  low -= low && table->rows.items[low - 1].end > address;
  return low < table->rows.count ? &table->rows.items[low] : NULL;
}

void line_table_free(struct line_table *table) {
  VECTOR_FREE(&table->files);
  VECTOR_FREE(&table->rows);
}
