// The probe decoder and encoder, on ELF files that are made up here.
#include "binary/probe_inventory.h"
#include "binary/probe_writer.h"
#include "names/names.h"
#include "testing.h"

enum { FUNCTIONS = 6, FUNCTION_BYTES = 0x10000, TEXT = 0x400000 };

// Two of them are alike, as static functions can be.
static const char function_names[] = "\0f0\0f1\0f2\0f3\0f1\0f5";

static const char *name_of(size_t function) {
  return function_names + 1 + 3 * function;
}

static uint64_t start_of(size_t function) {
  return TEXT + 2 * function * FUNCTION_BYTES;
}

static void append_u64(struct buffer *out, uint64_t value) {
  buffer_append(out, &value, sizeof value);
}

static Elf64_Shdr add_section(struct buffer *image, uint32_t name, uint32_t type, const void *bytes,
                              size_t length) {
  Elf64_Shdr header = {
      .sh_name = name, .sh_type = type, .sh_offset = image->length, .sh_size = length};
  buffer_append(image, bytes, length);
  while (image->length % 8)
    buffer_append_byte(image, 0);
  return header;
}

static struct buffer make_image(const struct buffer *probes) {
  static const char section_names[] = "\0.pseudo_probe\0.pseudo_probe_desc";
  Elf64_Sym symbols[FUNCTIONS + 1] = {0};
  for (size_t i = 0; i < FUNCTIONS; i++)
    symbols[i + 1] = (Elf64_Sym){
        (uint32_t)(name_of(i) - function_names), STT_FUNC, 0, 1, start_of(i), FUNCTION_BYTES};
  struct buffer image = {0}, descriptor = {0};
  append_u64(&descriptor, names_guid("f0", NULL));
  append_u64(&descriptor, 7);
  buffer_append(&descriptor, "\2f0", 3);
  Elf64_Ehdr header = {.e_ident = {0x7f, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
                       .e_type = ET_EXEC,
                       .e_version = EV_CURRENT,
                       .e_shentsize = sizeof(Elf64_Shdr),
                       .e_shnum = 7,
                       .e_shstrndx = 2};
  buffer_append(&image, &header, sizeof header);
  Elf64_Shdr sections[7] = {[1] = {.sh_type = SHT_NOBITS}};
  sections[2] = add_section(&image, 0, SHT_STRTAB, section_names, sizeof section_names);
  sections[3] = add_section(&image, 0, SHT_STRTAB, function_names, sizeof function_names);
  sections[4] = add_section(&image, 0, SHT_SYMTAB, symbols, sizeof symbols);
  sections[4].sh_link = 3;
  sections[5] = add_section(&image, 15, SHT_PROGBITS, descriptor.bytes, descriptor.length);
  sections[6] = add_section(&image, 1, SHT_PROGBITS, probes->bytes, probes->length);
  header.e_shoff = image.length;
  memcpy(image.bytes, &header, sizeof header);
  buffer_append(&image, sections, sizeof sections);
  buffer_free(&descriptor);
  return image;
}

struct decoding {
  struct buffer image;
  struct elf_file file;
  struct probe_set set;
  struct error error;
};

static bool decode_image(struct decoding *decoding, struct buffer image) {
  *decoding = (struct decoding){.image = image};
  bool read = elf_file_open_bytes(&decoding->file, "made-up", image.bytes, image.length,
                                  &decoding->error) &&
              probes_read(&decoding->set, &decoding->file, &decoding->error);
  assert_true(read || strncmp(decoding->error.message, "made-up: ", 9) == 0);
  return read;
}

static bool decode(struct decoding *decoding, const struct buffer *section) {
  return decode_image(decoding, make_image(section));
}

static void release(struct decoding *decoding) {
  probes_free(&decoding->set);
  elf_file_close(&decoding->file);
  buffer_free(&decoding->image);
}

// Sums of these compare two sets of probes, whatever their order.
static uint64_t fingerprint(uint64_t stack, uint64_t address, uint32_t index, unsigned flags,
                            uint32_t discriminator) {
  const uint64_t parts[] = {address, index, flags, discriminator};
  return map_hash(parts, sizeof parts, stack);
}

static uint64_t push_frame(uint64_t stack, uint32_t call_site, uint64_t guid) {
  const uint64_t parts[] = {call_site, guid};
  return map_hash(parts, sizeof parts, stack);
}

static uint64_t stack_of(const struct probe_set *set, const struct probe_frame *frame) {
  return frame ? push_frame(stack_of(set, probes_caller(set, frame)), frame->call_site, frame->guid)
               : 0;
}

static uint64_t sum_of(const struct probe_set *set) {
  uint64_t sum = 0;
  VECTOR_FOR_EACH(probe, &set->probes) {
    assert_true(probe == set->probes.items || probe[-1].address <= probe->address);
    sum += fingerprint(stack_of(set, probes_frame(set, probe)), probe->address, probe->index,
                       probe->type | probe->is_reserved << 4, probe->discriminator);
  }
  return sum;
}

// Writes random records as LLVM would, without the encoder that is under test.
struct generator {
  uint64_t *seed;
  struct buffer out;
  bool needs_address;
  size_t function;
  uint64_t address, sum;
};

static void generate_probe(struct generator *made, uint64_t stack) {
  uint32_t index = (uint32_t)random_of_any_width(made->seed);
  uint32_t discriminator = random_below(made->seed, 3) ? 0 : (uint32_t)random_next(made->seed) | 1;
  unsigned flags = (unsigned)random_below(made->seed, 3) | (random_below(made->seed, 9) ? 0 : 0x10);
  uint64_t address =
      start_of(made->function) + random_of_any_width(made->seed) % (FUNCTION_BYTES + 1);
  buffer_append_varint(&made->out, index);
  buffer_append_byte(&made->out,
                     (char)(flags | (discriminator ? 0x40 : 0) | (made->needs_address ? 0 : 0x80)));
  if (made->needs_address)
    append_u64(&made->out, address);
  // Padded to four bytes, as an assembler may leave a delta.
  for (int i = 0; i < 4 && !made->needs_address; i++)
    buffer_append_byte(&made->out,
                       (char)(((address - made->address) >> 7 * i & 0x7f) | (i < 3 ? 0x80 : 0)));
  if (discriminator)
    buffer_append_varint(&made->out, discriminator);
  made->needs_address = false;
  made->address = address;
  made->sum += fingerprint(stack, address, index, flags, discriminator);
}

static void generate_node(struct generator *made, uint64_t stack, uint64_t guid, bool has_sentinel,
                          int depth) {
  size_t probes = random_below(made->seed, 4),
         children = depth < 4 ? random_below(made->seed, 3) : 0;
  probes += !children && !probes;
  append_u64(&made->out, guid);
  buffer_append_varint(&made->out, probes + has_sentinel);
  buffer_append_varint(&made->out, children);
  if (has_sentinel) {
    buffer_append(&made->out, "\0\x20", 2);
    append_u64(&made->out, names_guid(name_of(made->function), NULL));
  }
  for (; probes; probes--)
    generate_probe(made, stack);
  for (; children; children--) {
    uint32_t call_site = (uint32_t)random_below(made->seed, 300);
    uint64_t callee = random_next(made->seed);
    buffer_append_varint(&made->out, call_site);
    generate_node(made, push_frame(stack, call_site, callee), callee, false, depth + 1);
  }
}

// A function may have a second record, of an inlinee that lost its caller.
static struct generator generate(uint64_t *seed, enum probe_encoding encoding) {
  struct generator made = {.seed = seed};
  for (; made.function < FUNCTIONS; made.function++) {
    uint64_t own = names_guid(name_of(made.function), NULL);
    for (uint64_t guid = own, end = own + 1 + random_below(seed, 2); guid < end; guid++) {
      made.needs_address =
          encoding == PROBES_ABSOLUTE && (!made.out.length || random_below(seed, 2));
      if (encoding == PROBES_RELATIVE)
        made.address = start_of(made.function);
      generate_node(&made, push_frame(0, 0, guid), guid, encoding == PROBES_RELATIVE && guid != own,
                    0);
    }
  }
  return made;
}

TEST(records_survive_decoding_and_any_chain_of_rewrites) {
  uint64_t seed = 1;
  for (int round = 0; round < 400; round++) {
    enum probe_encoding encoding = random_below(&seed, 2) ? PROBES_ABSOLUTE : PROBES_RELATIVE;
    struct generator made = generate(&seed, encoding);
    for (int step = 0; step < 4; step++) {
      struct decoding decoding;
      assert_true(decode(&decoding, &made.out));
      assert_int_equal(sum_of(&decoding.set), made.sum);
      VECTOR_FOR_EACH(record, &decoding.set.records)
        assert_true(record->encoding == encoding && record->state == RECORD_PLACED);
      encoding = random_below(&seed, 2) ? PROBES_ABSOLUTE : PROBES_RELATIVE;
      struct probe_rewrite rewrite = {.encoding = encoding};
      made.out.length = 0;
      probe_writer_encode(&decoding.set, &rewrite, &made.out);
      assert_true(rewrite.written == decoding.set.probes.count && !rewrite.left_out);
      release(&decoding);
    }
    buffer_free(&made.out);
  }
}

TEST(a_section_is_read_only_if_it_is_cut_between_records) {
  uint64_t seed = 2;
  for (int round = 0; round < 4; round++) {
    struct generator made = generate(&seed, round % 2 ? PROBES_ABSOLUTE : PROBES_RELATIVE);
    struct decoding whole, part;
    assert_true(decode(&whole, &made.out));
    for (size_t next = whole.set.records.count - 1; --made.out.length;) {
      bool is_between = made.out.length == whole.set.records.items[next].offset;
      next -= is_between;
      assert_int_equal(decode(&part, &made.out), is_between);
      assert_true(is_between || strstr(part.error.message, "cut short"));
      release(&part);
    }
    release(&whole);
    buffer_free(&made.out);
  }
}

static void damage(uint64_t *seed, struct buffer *bytes) {
  static const unsigned char telling[] = {0, 1, 0x20, 0x40, 0x7f, 0x80, 0xff};
  for (size_t count = 1 + random_below(seed, 4); count; count--) {
    size_t at = random_below(seed, bytes->length), run = random_below(seed, 8) ? 1 : 12;
    int byte = random_below(seed, 2) ? telling[random_below(seed, sizeof telling)]
                                     : (int)random_below(seed, 256);
    memset(bytes->bytes + at, byte, run < bytes->length - at ? run : bytes->length - at);
  }
}

TEST(damage_anywhere_gives_an_error_or_a_set_that_can_be_used) {
  uint64_t seed = 3;
  int accepted = 0, rounds = 12000;
  for (int round = 0; round < rounds; round++) {
    struct generator made = generate(&seed, round % 2 ? PROBES_ABSOLUTE : PROBES_RELATIVE);
    if (round % 4 < 2)
      damage(&seed, &made.out);
    struct buffer image = make_image(&made.out);
    if (round % 4 >= 2)
      damage(&seed, &image);
    struct decoding decoding, again;
    if (decode_image(&decoding, image)) {
      accepted++;
      sum_of(&decoding.set);
      struct probe_rewrite rewrite = {.encoding = random_below(&seed, 2) ? PROBES_ABSOLUTE
                                                                         : PROBES_RELATIVE};
      made.out.length = 0;
      probe_writer_encode(&decoding.set, &rewrite, &made.out);
      assert_int_equal(decode(&again, &made.out), rewrite.written > 0);
      release(&again);
    }
    release(&decoding);
    buffer_free(&made.out);
  }
  assert_in_range(accepted, rounds / 10, rounds - rounds / 10);
}

TEST(nesting_has_a_limit) {
  const size_t depths[] = {PROBES_DEEPEST_INLINING, PROBES_DEEPEST_INLINING + 1, 1000000};
  for (size_t i = 0; i < COUNT_OF(depths); i++) {
    struct buffer section = {0}, again = {0};
    uint64_t guid = names_guid("f0", NULL);
    for (size_t depth = 0; depth <= depths[i]; depth++) {
      append_u64(&section, guid);
      buffer_append(&section, depth < depths[i] ? "\0\1\5" : "\1\0\1\x80\0",
                    depth < depths[i] ? 3 : 5);
    }
    struct decoding decoding;
    assert_int_equal(decode(&decoding, &section), i == 0);
    if (i == 0) {
      probe_writer_encode(&decoding.set, &(struct probe_rewrite){.encoding = PROBES_RELATIVE},
                          &again);
      assert_int_equal(again.length, section.length);
      assert_memory_equal(again.bytes, section.bytes, section.length);
    } else {
      assert_non_null(strstr(decoding.error.message, "over 2,000 deep"));
    }
    release(&decoding);
    buffer_free(&section);
    buffer_free(&again);
  }
}

TEST(a_damaged_text_profile_gives_an_error_or_an_inventory) {
  static const char profile[] = "main:900:10\n 2.256: 40 callee:40\n 3: leaf:500\n  1.512: 7\n"
                                "  !CFGChecksum: 5\n !CFGChecksum: 6\n[main:3 @ leaf]:9:1\n 1: 9\n";
  uint64_t seed = 4;
  for (int round = 0; round < 5000; round++) {
    struct buffer text = {0};
    buffer_append_string(&text, profile);
    for (int i = 0; round && i < 2; i++)
      text.bytes[random_below(&seed, text.length)] = " \n:.[]@!#9a"[random_below(&seed, 12)];
    struct probe_inventory inventory = {.path = "made-up"};
    struct error error;
    bool read =
        probe_profile_read_text(&inventory, (struct slice){text.bytes, text.length}, &error);
    assert_true(read || strncmp(error.message, "made-up:", 8) == 0);
    if (!round) {
      assert_true(read && probe_inventory_has_checksum(&inventory, names_guid("leaf", NULL), 5));
      assert_true(probe_inventory_has_checksum(&inventory, names_guid("main", NULL), 6));
      assert_true(inventory.evidence.fields == 2 && inventory.evidence.odd_fields == 1);
    }
    probe_inventory_free(&inventory);
    buffer_free(&text);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(records_survive_decoding_and_any_chain_of_rewrites),
      cmocka_unit_test(a_section_is_read_only_if_it_is_cut_between_records),
      cmocka_unit_test(damage_anywhere_gives_an_error_or_a_set_that_can_be_used),
      cmocka_unit_test(nesting_has_a_limit),
      cmocka_unit_test(a_damaged_text_profile_gives_an_error_or_an_inventory),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
