// Seeded property tests of the readers behind `size`: a stored link, .eh_frame, and a .dwp's index.
#include "testing.h"

#include "binary/layout.h"

#include <dwarf.h>

static void append_fixed(struct buffer *out, uint64_t number, size_t bytes) {
  buffer_append(out, &number, bytes);
}

static void damage(struct buffer *bytes, uint64_t *seed) {
  for (size_t left = 1 + random_below(seed, 4); left; left--)
    bytes->bytes[random_below(seed, bytes->length)] = (char)random_of_any_width(seed);
  bytes->length -= random_below(seed, 4) ? 0 : random_below(seed, bytes->length);
}

// ---- A stored link

static int64_t random_size(uint64_t *seed) {
  return (int64_t)(random_of_any_width(seed) >> 24);
}

static void make_link(struct linked_file *file, uint64_t *seed) {
  size_t sections = 1 + random_below(seed, 5), sources = random_below(seed, 4);
  for (size_t i = 0; i <= sections; i++)
    VECTOR_PUSH(&file->sections,
                (struct linked_section){
                    arena_format(&file->arena, ".s%zu", i),
                    i < sections ? (enum byte_kind)random_below(seed, PROGRAM_KINDS) : BYTES_DEBUG,
                    random_size(seed), random_size(seed), random_size(seed), random_size(seed)});
  for (size_t i = 0; i < sources; i++)
    VECTOR_PUSH(&file->sources, (struct linked_source){"a.c", "a.o", i % 2 ? "liba.a" : ""});
  for (size_t i = 0, count = random_below(seed, 30); i < count; i++)
    VECTOR_PUSH(&file->symbols,
                (struct linked_symbol){arena_format(&file->arena, "f%zu", i),
                                       random_of_any_width(seed),
                                       (uint32_t)random_below(seed, sections),
                                       (uint32_t)random_below(seed, sources + 1),
                                       (uint32_t)random_below(seed, i + 1), random_below(seed, 2),
                                       random_size(seed), random_size(seed), random_size(seed)});
}

TEST(a_link_is_read_as_it_was_stored_or_is_refused) {
  SCOPED(packer) packer = {0};
  for (uint64_t round = 0, seed = 1; round < 2000; round++) {
    SCOPED(linked_file) made = {0}, read = {0}, damaged = {0};
    SCOPED(buffer) packed = {0}, again = {0};
    make_link(&made, &seed);
    linked_file_encode(&packer, &made, &packed);
    assert_true(linked_file_decode(&packer, buffer_slice(&packed), &read));
    assert_int_equal(read.symbols.count, made.symbols.count);
    for (size_t i = 0; i < made.symbols.count; i++) {
      assert_string_equal(read.symbols.items[i].name, made.symbols.items[i].name);
      assert_int_equal(read.symbols.items[i].address, made.symbols.items[i].address);
    }
    linked_file_encode(&packer, &read, &again);
    assert_int_equal(again.length, packed.length);
    assert_memory_equal(again.bytes, packed.bytes, packed.length);

    damage(&read.bytes, &seed);
    packer_pack(&packer, buffer_slice(&read.bytes), &packed);
    if (!linked_file_decode(&packer, buffer_slice(&packed), &damaged))
      continue;
    VECTOR_FOR_EACH(symbol, &damaged.symbols) {
      assert_true(damaged.sections.items[symbol->section].kind < PROGRAM_KINDS);
      assert_true(symbol->source <= damaged.sources.count);
      assert_true(symbol->same_as <= symbol - damaged.symbols.items);
    }
  }
}

// ---- .eh_frame

enum { FRAMES_ADDRESS = 0x4000 };

static void append_pointer(struct buffer *out, uint64_t address, unsigned encoding) {
  uint64_t place = encoding & DW_EH_PE_pcrel ? FRAMES_ADDRESS + out->length : 0;
  append_fixed(out, address - place, (encoding & 7) == DW_EH_PE_udata4 ? 4 : 8);
}

// Appends the bytes that a linker would, and fills in the length before them.
static uint64_t end_entry(struct buffer *out, size_t start, uint64_t *seed) {
  for (size_t left = random_below(seed, 9); left || out->length % 4; left -= left > 0)
    buffer_append_byte(out, DW_CFA_nop);
  memcpy(out->bytes + start, &(uint32_t){(uint32_t)(out->length - start - 4)}, 4);
  return out->length - start;
}

static void make_frames(struct buffer *out, unwind_list *expected, uint64_t *seed) {
  static const unsigned encodings[] = {DW_EH_PE_absptr, DW_EH_PE_udata4,
                                       DW_EH_PE_pcrel | DW_EH_PE_sdata4,
                                       DW_EH_PE_pcrel | DW_EH_PE_sdata8};
  for (size_t groups = 1 + random_below(seed, 3); groups; groups--) {
    unsigned encoding = encodings[random_below(seed, COUNT_OF(encodings))];
    size_t shared = out->length, bytes = (encoding & 7) == DW_EH_PE_udata4 ? 4 : 8;
    bool has_handlers = random_below(seed, 2);
    append_fixed(out, 0, 8);
    buffer_append(out, has_handlers ? "\1zPLR" : "\1zR", has_handlers ? 6 : 4);
    buffer_append(out, "\1\x78\x10", 3); // the alignments, and the register of the return address
    buffer_append_varint(out, has_handlers ? 3 + bytes : 1);
    if (has_handlers) {
      buffer_append_byte(out, (char)encoding);
      append_pointer(out, 0x999, encoding);
      buffer_append_byte(out, (char)encoding);
    }
    buffer_append_byte(out, (char)encoding);
    end_entry(out, shared, seed);
    for (size_t left = random_below(seed, 5); left; left--) {
      size_t start = out->length;
      struct unwind_entry entry = {has_handlers ? 0x8000 + random_below(seed, 999) : 0,
                                   .function = 1 + random_below(seed, 0x3000)};
      append_fixed(out, (uint64_t)(start + 4 - shared) << 32, 8);
      append_pointer(out, entry.function, encoding);
      append_fixed(out, 77, bytes);
      buffer_append_varint(out, has_handlers ? bytes : 0);
      if (has_handlers)
        append_pointer(out, entry.handlers, encoding);
      entry.bytes = end_entry(out, start, seed);
      VECTOR_PUSH(expected, entry);
    }
  }
}

TEST(unwind_entries_are_found_and_never_exceed_their_section) {
  const unsigned char ident[EI_NIDENT] = {[EI_CLASS] = ELFCLASS64, [EI_DATA] = ELFDATA2LSB};
  for (uint64_t round = 0, seed = 2; round < 3000; round++) {
    SCOPED(buffer) section = {0};
    SCOPED_LIST(unwind_list) expected = {0}, found = {0};
    make_frames(&section, &expected, &seed);
    layout_read_unwind(ident, buffer_slice(&section), FRAMES_ADDRESS, &found);
    assert_int_equal(found.count, expected.count);
    assert_memory_equal(found.items, expected.items, found.count * sizeof *found.items);

    damage(&section, &seed);
    found.count = 0;
    layout_read_unwind(ident, buffer_slice(&section), FRAMES_ADDRESS, &found);
    uint64_t bytes = 0;
    VECTOR_FOR_EACH(entry, &found)
      bytes += entry->bytes;
    assert_true(bytes <= section.length);
  }
}

// ---- The index of a package

enum { SLOTS = 16, MOST_UNITS = 10, PART_BYTES = 7 };

// Unit `i` has part `i` of .debug_info.dwo, and all of .debug_abbrev.dwo's first part.
static void make_index(struct buffer *out, const uint64_t *ids, size_t units) {
  uint64_t slot_ids[SLOTS] = {0};
  uint32_t rows[SLOTS] = {0};
  for (uint32_t i = 0; i < units; i++) {
    uint64_t slot = ids[i] % SLOTS;
    while (rows[slot])
      slot = (slot + ((ids[i] >> 32) % SLOTS | 1)) % SLOTS;
    slot_ids[slot] = ids[i];
    rows[slot] = i + 1;
  }
  buffer_append(out, (uint32_t[]){5, 2, (uint32_t)units, SLOTS}, 16);
  buffer_append(out, slot_ids, sizeof slot_ids);
  buffer_append(out, rows, sizeof rows);
  buffer_append(out, (uint32_t[]){SPLIT_ABBREV, SPLIT_INFO}, 8);
  for (uint32_t i = 0; i < units; i++)
    buffer_append(out, (uint32_t[]){0, i * PART_BYTES}, 8);
  for (uint32_t i = 0; i < units; i++)
    buffer_append(out, (uint32_t[]){PART_BYTES, PART_BYTES}, 8);
}

TEST(a_unit_gets_its_own_part_of_a_package) {
  static const char section[MOST_UNITS * PART_BYTES];
  const struct slice whole = {section, sizeof section};
  for (uint64_t round = 0, seed = 3; round < 3000; round++) {
    uint64_t ids[MOST_UNITS + 1];
    for (size_t i = 0; i < COUNT_OF(ids); i++)
      ids[i] = random_next(&seed);
    size_t units = 1 + random_below(&seed, MOST_UNITS), wanted = random_below(&seed, units + 1);
    SCOPED(buffer) index = {0};
    make_index(&index, ids, units);
    struct slice parts[SPLIT_PARTS] = {[SPLIT_INFO] = whole, [SPLIT_ABBREV] = whole};
    assert_int_equal(split_index_find(buffer_slice(&index), ids[wanted], parts), wanted < units);
    if (wanted < units) {
      assert_ptr_equal(parts[SPLIT_INFO].bytes, section + wanted * PART_BYTES);
      assert_int_equal(parts[SPLIT_ABBREV].length, PART_BYTES);
    }

    damage(&index, &seed);
    struct slice *info = &parts[SPLIT_INFO];
    *info = whole;
    split_index_find(buffer_slice(&index), ids[wanted], parts);
    assert_true(info->bytes >= section && info->bytes + info->length <= section + sizeof section);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_link_is_read_as_it_was_stored_or_is_refused),
      cmocka_unit_test(unwind_entries_are_found_and_never_exceed_their_section),
      cmocka_unit_test(a_unit_gets_its_own_part_of_a_package),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
