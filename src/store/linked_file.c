#include "store/linked_file.h"

#include "base/cursor.h"
#include "store/outputs.h"
#include "store/state.h"

enum { MAX_BYTES = 1 << 30 };
#define MOST_IN_ALL (INT64_C(1) << 50)

const struct byte_kind_words byte_kind_words[] = {
    {"code", "(code without a symbol)"},
    {"read-only data", "(read-only data without a symbol)"},
    {"data", "(data without a symbol)"},
    {"bss", "(bss without a symbol)"},
    {"unwind tables", "(unwind tables)"},
    {"dynamic linking", "(dynamic linking)"},
    {"debug information", "(debug information)"},
    {"symbol table", "(symbol table)"},
    {"other", "(other)"},
    {"headers", "(headers)"},
    {"padding", "(padding)"},
};

static void append_text(struct buffer *out, const char *text) {
  buffer_append(out, text, strlen(text) + 1);
}

#define APPEND_NUMBERS(out, ...)                                                                   \
  do {                                                                                             \
    const int64_t numbers[] = {__VA_ARGS__};                                                       \
    for (size_t i = 0; i < COUNT_OF(numbers); i++)                                                 \
      buffer_append_varint(out, (uint64_t)numbers[i]);                                             \
  } while (0)

void linked_file_encode(struct packer *packer, const struct linked_file *file, struct buffer *out) {
  SCOPED(buffer) plain = {0};
  APPEND_NUMBERS(&plain, (int64_t)file->sections.count, (int64_t)file->sources.count,
                 (int64_t)file->symbols.count, file->is_stripped);
  VECTOR_FOR_EACH(section, &file->sections) {
    append_text(&plain, section->name);
    APPEND_NUMBERS(&plain, section->kind, section->file_bytes, section->memory_bytes,
                   section->symbol_bytes, section->entry_bytes);
  }
  VECTOR_FOR_EACH(source, &file->sources) {
    append_text(&plain, source->name);
    append_text(&plain, source->object);
    append_text(&plain, source->archive);
  }
  uint64_t address = 0;
  VECTOR_FOR_EACH(symbol, &file->symbols) {
    append_text(&plain, symbol->name);
    APPEND_NUMBERS(&plain, (int64_t)(symbol->address - address), symbol->section, symbol->source,
                   symbol->same_as, symbol->is_static, symbol->bytes, symbol->unwind_bytes,
                   symbol->relocation_bytes);
    address = symbol->address;
  }
  packer_pack(packer, buffer_slice(&plain), out);
}

struct reader {
  struct cursor in;
  int64_t sum; // of all sizes so far
};

static uint32_t read_below(struct reader *reader, uint64_t bound) {
  uint64_t number = cursor_varint(&reader->in);
  reader->in.failed |= number >= bound;
  return number < bound ? (uint32_t)number : 0;
}

static int64_t read_size(struct reader *reader) {
  uint64_t size = cursor_varint(&reader->in);
  reader->in.failed |= size > (uint64_t)(MOST_IN_ALL - reader->sum);
  size = reader->in.failed ? 0 : size;
  reader->sum += (int64_t)size;
  return (int64_t)size;
}

static void read_section(struct reader *reader, struct linked_file *file) {
  struct linked_section section = {.name = cursor_string(&reader->in)};
  section.kind = (enum byte_kind)read_below(reader, BYTE_KINDS);
  section.file_bytes = read_size(reader);
  section.memory_bytes = read_size(reader);
  section.symbol_bytes = read_size(reader);
  section.entry_bytes = read_size(reader);
  VECTOR_PUSH(&file->sections, section);
}

static void read_symbol(struct reader *reader, struct linked_file *file, size_t program_sections) {
  struct linked_symbol symbol = {.name = cursor_string(&reader->in)};
  symbol.address =
      cursor_varint(&reader->in) + (file->symbols.count ? VECTOR_LAST(&file->symbols)->address : 0);
  symbol.section = read_below(reader, program_sections);
  symbol.source = read_below(reader, file->sources.count + 1);
  symbol.same_as = read_below(reader, file->symbols.count + 1);
  symbol.is_static = read_below(reader, 2);
  symbol.bytes = read_size(reader);
  symbol.unwind_bytes = read_size(reader);
  symbol.relocation_bytes = read_size(reader);
  VECTOR_PUSH(&file->symbols, symbol);
}

bool linked_file_decode(struct packer *packer, struct slice packed, struct linked_file *file) {
  if (!packer_unpack(packer, packed, MAX_BYTES, &file->bytes))
    return false;
  struct reader reader = {cursor_over(buffer_string(&file->bytes), file->bytes.length), 0};
  size_t sections = read_below(&reader, MAX_BYTES), sources = read_below(&reader, MAX_BYTES);
  size_t symbols = read_below(&reader, MAX_BYTES), program_sections = 0;
  file->is_stripped = read_below(&reader, 2);
  while (file->sections.count < sections && !reader.in.failed) {
    read_section(&reader, file);
    if (VECTOR_LAST(&file->sections)->kind < PROGRAM_KINDS)
      reader.in.failed |= ++program_sections != file->sections.count;
  }
  while (file->sources.count < sources && !reader.in.failed) {
    struct linked_source source = {.name = cursor_string(&reader.in)};
    source.object = cursor_string(&reader.in);
    source.archive = cursor_string(&reader.in);
    VECTOR_PUSH(&file->sources, source);
  }
  while (file->symbols.count < symbols && !reader.in.failed)
    read_symbol(&reader, file, program_sections);
  return !reader.in.failed && !cursor_left(&reader.in);
}

void linked_file_free(struct linked_file *file) {
  VECTOR_FREE(&file->sections);
  VECTOR_FREE(&file->sources);
  VECTOR_FREE(&file->symbols);
  buffer_free(&file->bytes);
  arena_free(&file->arena);
}

void linked_file_add_kinds(const struct linked_file *file, int64_t bytes[PROGRAM_KINDS]) {
  VECTOR_FOR_EACH(section, &file->sections)
    if (section->kind < PROGRAM_KINDS)
      add_wrapping(&bytes[section->kind], section->memory_bytes);
}

void store_add_link(struct store *store, const struct link_record *link,
                    const struct linked_file *file) {
  linked_file_encode(&store->packer, file, &store->text);
  SQL_RUN(&store->database, "INSERT INTO linked_file VALUES(?, ?, ?, ?, ?, ?)", link->path,
          link->output, link->is_tool, link->modified_ns, link->hash, value_bytes(&store->text));
}

void store_drop_old_links(struct database *database, const char *root) {
  SCOPED(arena) arena = {0};
  SCOPED(map) paths = {0};
  SCOPED_VECTOR(int64_t) dropped = {0};
  SQL_FOR_EACH(row, database,
               "SELECT rowid, path FROM linked_file ORDER BY modified_ns DESC, rowid DESC")
    if (!map_add(&paths, column_hash(row, 1)) ||
        (root && !outputs_exist(&arena, root, column_text(row, 1))))
      VECTOR_PUSH(&dropped, column_integer(row, 0));
  VECTOR_FOR_EACH(id, &dropped)
    SQL_RUN(database, "DELETE FROM linked_file WHERE rowid = ?", *id);
}
