// The checksums and discriminators of a sample profile in LLVM's extensible binary format, which
// llvm-profgen writes by default: a table of sections, in which all numbers are LEB128.
#include "base/buffer.h"
#include "base/cursor.h"
#include "binary/probe_inventory.h"
#include "names/names.h"

#include <zlib.h>

static const uint64_t magic = 0x5350524f46343200; // "SPROF42", and then the format
enum { FORMAT_EXTENSIBLE = 4, VERSION = 103, MOST_COMPRESSION = 1100 }; // deflate's is 1,032

enum { SUMMARY = 1, NAMES = 2, METADATA = 5, CONTEXTS = 6, SAMPLES = 32 };

// The low half of a section's flags is common to all, and the high half its own.
enum { COMPRESSED = 1 };
enum { SUMMARY_CONTEXTS = 2, SUMMARY_FLOW_SENSITIVE = 4, SUMMARY_VTABLES = 32 };
enum { NAMES_GUIDS = 1, NAMES_FIXED_LENGTH = 2 };
enum { METADATA_CHECKSUMS = 1, METADATA_ATTRIBUTES = 2 };

struct section_header {
  uint64_t type;
  uint32_t common_flags, flags;
  uint64_t offset, size;
};

typedef VECTOR(size_t) function_list;

struct reader {
  struct probe_inventory *inventory;
  struct cursor cursor;
  uint32_t summary_flags, flags;
  function_list names, contexts; // a context stands for its innermost function
};

static void skip(struct reader *reader, int numbers) {
  for (; numbers; numbers--)
    cursor_varint(&reader->cursor);
}

// Reads an index into the list. After a failure the result must not be used.
static size_t read_function(struct reader *reader, const function_list *list) {
  uint64_t index = cursor_varint(&reader->cursor);
  reader->cursor.failed |= index >= list->count;
  return reader->cursor.failed ? 0 : list->items[index];
}

static size_t read_context(struct reader *reader) {
  return read_function(reader, reader->summary_flags & SUMMARY_CONTEXTS ? &reader->contexts
                                                                        : &reader->names);
}

// Declares `left`, and repeats as often as the next number says, or until a failure.
#define FOR_EACH_ITEM(reader, left)                                                                \
  for (uint64_t left = cursor_varint(&(reader)->cursor); (left) && !(reader)->cursor.failed;       \
       (left)--)

static void read_names(struct reader *reader) {
  FOR_EACH_ITEM(reader, names) {
    const char *name = NULL;
    uint64_t guid;
    if (reader->flags & NAMES_FIXED_LENGTH)
      cursor_read(&reader->cursor, &guid, sizeof guid);
    else if (reader->flags & NAMES_GUIDS)
      guid = cursor_varint(&reader->cursor);
    else
      guid = names_guid(name = cursor_string(&reader->cursor), NULL);
    size_t function = probe_inventory_add(reader->inventory, guid, name);
    VECTOR_PUSH(&reader->names, function);
  }
}

static void read_contexts(struct reader *reader) {
  FOR_EACH_ITEM(reader, contexts) {
    size_t function = SIZE_MAX;
    FOR_EACH_ITEM(reader, frames) {
      function = read_function(reader, &reader->names);
      skip(reader, 2); // the call's place
    }
    reader->cursor.failed |= function == SIZE_MAX;
    VECTOR_PUSH(&reader->contexts, function);
  }
}

static void read_samples(struct reader *reader, size_t function, int depth) {
  reader->cursor.failed |= depth > PROBES_DEEPEST_INLINING;
  skip(reader, 1); // the total
  FOR_EACH_ITEM(reader, probes) {
    skip(reader, 1); // the index
    uint32_t discriminator = (uint32_t)cursor_varint(&reader->cursor);
    probe_inventory_add_discriminator(reader->inventory, function, discriminator);
    skip(reader, 1); // the count
    FOR_EACH_ITEM(reader, targets)
    skip(reader, 2);
  }
  FOR_EACH_ITEM(reader, calls) {
    skip(reader, 2);
    read_samples(reader, read_function(reader, &reader->names), depth + 1);
  }
}

static void read_metadata(struct reader *reader, int depth) {
  reader->cursor.failed |= depth > PROBES_DEEPEST_INLINING;
  size_t function = read_context(reader);
  if (reader->flags & METADATA_CHECKSUMS && !reader->cursor.failed)
    probe_inventory_add_checksum(reader->inventory, function, cursor_varint(&reader->cursor));
  if (reader->flags & METADATA_ATTRIBUTES)
    skip(reader, 1);
  if (reader->summary_flags & SUMMARY_CONTEXTS)
    return;
  FOR_EACH_ITEM(reader, calls) {
    skip(reader, 2);
    read_metadata(reader, depth + 1);
  }
}

// A compressed section is its two sizes and a zlib stream. Decompresses it into `plain`, and points
// the cursor there.
static void decompress(struct cursor *cursor, struct buffer *plain) {
  uLongf size = cursor_varint(cursor);
  struct cursor packed = cursor_take(cursor, cursor_varint(cursor));
  if (cursor->failed || size / MOST_COMPRESSION > cursor_left(&packed) ||
      uncompress((Bytef *)buffer_reserve(plain, size), &size, packed.at, cursor_left(&packed)))
    cursor->failed = true;
  else
    *cursor = cursor_over(plain->bytes, size);
}

static bool read_section(struct reader *reader, struct slice file,
                         const struct section_header *header) {
  struct cursor whole = cursor_over(file.bytes, file.length), *cursor = &reader->cursor;
  cursor_take(&whole, header->offset);
  *cursor = cursor_take(&whole, header->size);
  if (whole.failed || !header->size)
    return !whole.failed;
  SCOPED(buffer) plain = {0};
  if (header->common_flags & COMPRESSED)
    decompress(cursor, &plain);
  reader->flags = header->flags;
  if (header->type == SUMMARY)
    reader->summary_flags = header->flags;
  else if (header->type == NAMES)
    read_names(reader);
  else if (header->type == CONTEXTS)
    read_contexts(reader);
  while (header->type == METADATA && cursor_left(cursor) && !cursor->failed)
    read_metadata(reader, 0);
  while (header->type == SAMPLES && cursor_left(cursor) && !cursor->failed) {
    skip(reader, 1); // the count at the entry
    read_samples(reader, read_context(reader), 0);
  }
  return !cursor->failed;
}

bool probe_profile_is_binary(struct slice bytes) {
  struct cursor cursor = cursor_over(bytes.bytes, bytes.length);
  return cursor_varint(&cursor) >> 8 == magic >> 8;
}

bool probe_profile_read_binary(struct probe_inventory *inventory, struct slice bytes,
                               struct error *error) {
  struct cursor table = cursor_over(bytes.bytes, bytes.length);
  bool is_known = cursor_varint(&table) == (magic | FORMAT_EXTENSIBLE);
  is_known &= cursor_varint(&table) == VERSION;
  struct reader reader = {.inventory = inventory};
  struct section_header header = {0};
  uint64_t count = cursor_fixed(&table, 8);
  bool read = true;
  for (; is_known && read && count && !table.failed; count--) {
    cursor_read(&table, &header, sizeof header);
    read = read_section(&reader, bytes, &header);
    is_known = !(reader.summary_flags & SUMMARY_VTABLES);
  }
  inventory->is_flow_sensitive = reader.summary_flags & SUMMARY_FLOW_SENSITIVE;
  VECTOR_FREE(&reader.names);
  VECTOR_FREE(&reader.contexts);
  if (table.failed)
    return error_set(error, "%s: the profile's table of sections is cut short", inventory->path);
  if (!is_known)
    return error_set(error,
                     "%s: this kind of binary profile cannot be read; convert it with "
                     "`llvm-profdata merge --sample --text`",
                     inventory->path);
  return read ||
         error_set(error, "%s: the profile's section at offset 0x%llx is damaged or cut short",
                   inventory->path, (unsigned long long)header.offset);
}
