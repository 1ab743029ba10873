// The parts of `profile` that need no running program.
#include "testing.h"

#include "base/buffer.h"
#include "base/cursor.h"
#include "binary/address_map.h"
#include "binary/dwarf_lines.h"
#include "binary/sampler.h"
#include "import/perf_script.h"
#include "model/syntax.h"

#include <dwarf.h>
#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

// A copy in a block of its exact size, for ASan to guard, with a few bytes changed and perhaps cut.
static struct slice damaged(uint64_t *seed, const struct buffer *whole) {
  size_t length = random_below(seed, 2) ? whole->length : 1 + random_below(seed, whole->length);
  char *bytes = memcpy(memory_allocate(length, 1), whole->bytes, length);
  for (size_t left = random_below(seed, 4); left; left--)
    bytes[random_below(seed, length)] = (char)random_next(seed);
  return (struct slice){bytes, length};
}

TEST(address_maps_of_every_version) {
  uint64_t seed = 1;
  for (unsigned round = 0; round < 3000; round++) {
    unsigned version = round % 6;
    uint16_t features = version >= 3 ? 32 : 0; // the ends of calls
    uint64_t address = 0x1000 + random_below(&seed, 1 << 30), end = address;
    struct machine_block blocks[5];
    struct buffer bytes = {0};
    buffer_append(&bytes, &version, version != 0);
    buffer_append(&bytes, &features, (version != 0) + (version >= 5));
    buffer_append(&bytes, &address, sizeof address);
    buffer_append_varint(&bytes, COUNT_OF(blocks));
    for (size_t i = 0; i < COUNT_OF(blocks); i++) {
      uint64_t gap = random_below(&seed, 16), call = features ? random_below(&seed, 300) : 0;
      uint64_t rest = 1 + random_below(&seed, 300);
      uint64_t fields[] = {i, version ? gap : end + gap - address, 1, call, rest, 8};
      for (size_t field = version < 2; field < COUNT_OF(fields); field++)
        if (features || field / 2 != 1)
          buffer_append_varint(&bytes, fields[field]);
      blocks[i] = (struct machine_block){end + gap, end + gap + call + rest};
      end = blocks[i].end;
    }
    struct address_map map = {0};
    assert_null(address_map_decode(&map, (struct slice){bytes.bytes, bytes.length}, !version));
    assert_int_equal(map.blocks.count, COUNT_OF(blocks));
    assert_memory_equal(map.blocks.items, blocks, sizeof blocks);
    assert_int_equal(address_map_first_from(&map, blocks[2].end - 1), 2);
    assert_non_null(
        address_map_decode(&map, (struct slice){bytes.bytes, bytes.length - 1}, !version));
    struct slice bad = damaged(&seed, &bytes);
    address_map_decode(&map, bad, !version);
    free((void *)bad.bytes);
    VECTOR_FREE(&map.blocks);
    buffer_free(&bytes);
  }
}

static void append_sequence(struct buffer *out, uint64_t address, uint32_t discriminator) {
  unsigned char number[VARINT_MAX_BYTES];
  size_t length = (size_t)(varint_write(number, discriminator) - number);
  buffer_append(out, (char[]){0, 9, DW_LNE_set_address}, 3);
  buffer_append(out, &address, sizeof address);
  // Line 41 for 2 bytes; then line 39, with the discriminator, for 70.
  buffer_append(out, (char[]){DW_LNS_advance_line, 40, DW_LNS_copy}, 3);
  buffer_append(out, (char[]){0, (char)(length + 1), DW_LNE_set_discriminator}, 3);
  buffer_append(out, number, length);
  buffer_append(out, (char[]){13 + 2 * 14 + 3, DW_LNS_advance_pc, 70, 0, 1, DW_LNE_end_sequence},
                6);
}

static struct buffer make_line_table(uint32_t discriminator) {
  static const char header[] = "\1\1\1\xfb\16\15"
                               "\0\1\1\1\1\0\0\0\1\0\0\1"
                               "../src\0\0"
                               "a.c\0\1\0\0";
  struct buffer out = {0};
  buffer_append(&out, "....\4", 6);
  buffer_append(&out, &(uint32_t){sizeof header}, 4);
  buffer_append(&out, header, sizeof header);
  append_sequence(&out, 0, 1); // of a function that the linker dropped
  append_sequence(&out, 32, discriminator);
  memcpy(out.bytes, &(uint32_t){(uint32_t)out.length - 4}, 4);
  return out;
}

TEST(line_tables) {
  uint64_t seed = 2;
  for (int round = 0; round < 5000; round++) {
    uint32_t discriminator = (uint32_t)random_next(&seed);
    struct buffer bytes = make_line_table(discriminator);
    struct line_sections sections = {.lines = {bytes.bytes, bytes.length}};
    struct line_table table = {0};
    struct arena arena = {0};
    assert_true(line_table_read(&table, &sections, 0, "/app/build", &arena));
    struct line_row rows[] = {{32, 34, 1, 41, 0, 0}, {34, 104, 1, 39, 0, discriminator}};
    assert_int_equal(table.rows.count, COUNT_OF(rows));
    assert_memory_equal(table.rows.items, rows, sizeof rows);
    assert_string_equal(line_table_file(&table, 1), "/app/src/a.c");
    assert_ptr_equal(line_table_first_from(&table, 34), &table.rows.items[1]);
    assert_null(line_table_first_from(&table, 104));
    line_table_free(&table);
    bytes.bytes[4] = (char)(4 + round % 2); // read as version 5, it is all the more damaged
    sections.lines = damaged(&seed, &bytes);
    line_table_read(&table, &sections, 0, NULL, &arena);
    VECTOR_FOR_EACH(row, &table.rows)
      assert_true(row->start < row->end);
    free((void *)sections.lines.bytes);
    line_table_free(&table);
    arena_free(&arena);
    buffer_free(&bytes);
  }
}

static void read_script(struct perf_script *script, struct slice text) {
  int descriptor = memfd_create("script", 0);
  assert_int_equal(write(descriptor, text.bytes, text.length), text.length);
  struct error error;
  struct text_file file = {
      stream_open(arena_format(&script->set.arena, "/proc/self/fd/%d", descriptor), &error),
      .name = "script"};
  perf_script_read(script, &file, &(string_list){0});
  text_file_end(&file, NULL);
  stream_close(file.stream);
  close(descriptor);
}

TEST(perf_scripts) {
  struct buffer text = {0};
  buffer_append_string(
      &text, "a b: 1 2.5: PERF_RECORD_MMAP2 1/1: [0x5000(0x1000) @ 0x2000 fe:00 1 2]: r-xp /x (y)\n"
             "  a b: 1 [003] 2.6: 9 cycles:  5010 f(int (*)(), a: b)+0x10 (/x (y))\n"
             "a b: 1 2.7: 9 cycles: \n\t  5010 g+0x10 (inlined)\n"
             "\t  5010 f(int (*)(), a: b)+0x10 (/x (y))\n\t  5500 main+0x1 (/x (y))\n\n");
  struct perf_script script = {0};
  assert_true(perf_script_recognize((struct slice){text.bytes, text.length}));
  assert_false(perf_script_recognize(slice_of("12 errors (see above)\n")));
  read_script(&script, (struct slice){text.bytes, text.length});
  const struct sampled_file *file = script.set.files.items[0];
  assert_string_equal(file->path, "/x (y)");
  assert_int_equal(script.set.count, 2);
  assert_int_equal(file->hits.count, 1);
  assert_int_equal(file->hits.items[0].offset, 0x2010);
  assert_string_equal(file->hits.items[0].symbol, "f(int (*)(), a: b)");
  perf_script_free(&script);
  for (uint64_t seed = 3, round = 0; round < 2000; round++) {
    struct slice bad = damaged(&seed, &text);
    script = (struct perf_script){0};
    perf_script_recognize(bad);
    read_script(&script, bad);
    assert_in_range(script.set.count, 0, 4);
    perf_script_free(&script);
    free((void *)bad.bytes);
  }
  buffer_free(&text);
}

TEST(the_lines_of_loops) {
  static const struct {
    const char *text;
    uint32_t first, last;
  } lines[] = {
      {"void f(void) { // for all", 1, 7},
      {"  for (i = 0; i < n;", 2, 13},
      {"       i++)", 2, 13},
      {"  {", 2, 13},
      {"#if 1", 2, 13},
      {"    while (a)", 6, 7},
      {"      a--;", 6, 7},
      {"again:", 2, 13},
      {"    if (b) {", 2, 13},
      {"    } else {", 2, 13},
      {"      puts(\"while x\");", 2, 13},
      {"    }", 2, 13},
      {"  }", 2, 13},
      {"  do {", 14, 16},
      {"\tx->loop (format);", 14, 16},
      {"  } while (x);", 14, 16},
      {"  items.for_each(|item| {", 17, 18},
      {"    use(item);", 18, 18},
      {"  });", 19, 19},
      {"}", 20, 20},
  };
  struct source source = {NULL, LANGUAGE_C, .code = NULL};
  for (size_t i = 0; i < COUNT_OF(lines); i++)
    buffer_format(&source.text, "%s\n", lines[i].text);
  source_index(&source);
  for (uint32_t i = 0; i < COUNT_OF(lines); i++) {
    struct line_range range = syntax_lines_of_loop(&source, i + 1);
    assert_int_equal(range.first, lines[i].first);
    assert_int_equal(range.last, lines[i].last);
  }
  source_free(&source);
}

TEST(why_sampling_is_forbidden) {
  struct error error;
  sampler_explain(EACCES, 3, true, &error);
  assert_non_null(strstr(error.message, "kernel.perf_event_paranoid is 3. Allow it"));
  sampler_explain(EPERM, 4, true, &error);
  assert_non_null(strstr(error.message, "seccomp"));
  sampler_explain(EACCES, 2, false, &error);
  assert_non_null(strstr(error.message, "SELinux"));
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(address_maps_of_every_version),
                                     cmocka_unit_test(line_tables), cmocka_unit_test(perf_scripts),
                                     cmocka_unit_test(the_lines_of_loops),
                                     cmocka_unit_test(why_sampling_is_forbidden)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
