#include "testing.h"

#include "base/cursor.h"
#include "base/map.h"
#include "base/path.h"
#include "base/sorted.h"
#include "base/text.h"
#include "ingest/job.h"

#include <locale.h>
#include <wchar.h>

#define assert_appends(expected, append, ...)                                                      \
  do {                                                                                             \
    struct buffer out = {0};                                                                       \
    append(&out, __VA_ARGS__);                                                                     \
    assert_string_equal(buffer_string(&out), expected);                                            \
    buffer_free(&out);                                                                             \
  } while (0)

static void random_bytes(uint64_t *seed, char *text, size_t length, const char *alphabet) {
  for (size_t i = 0; i < length; i++)
    text[i] = alphabet ? alphabet[random_below(seed, strlen(alphabet))]
                       : (char)(1 + random_below(seed, 255));
  text[length] = '\0';
}

TEST(varints_round_trip_and_fail_when_cut) {
  uint64_t seed = 1;
  for (int i = 0; i < 20000; i++) {
    uint64_t value = random_of_any_width(&seed);
    int64_t number = (int64_t)(i % 2 ? value : 0 - value);
    unsigned char bytes[2 * VARINT_MAX_BYTES];
    size_t length = (size_t)(varint_write_signed(varint_write(bytes, value), number) - bytes);
    struct cursor whole = cursor_over(bytes, length), cut = cursor_over(bytes, length - 1);
    assert_int_equal(cursor_varint(&whole), value);
    assert_int_equal(cursor_signed(&whole), number);
    assert_true(!whole.failed && !cursor_left(&whole));
    cursor_varint(&cut);
    cursor_signed(&cut);
    assert_true(cut.failed);
  }
}

TEST(a_map_agrees_with_an_array) {
  static uint64_t expected[5000];
  uint64_t seed = 2;
  struct map map = {0};
  for (int i = 0; i < 20000; i++) {
    size_t key = random_below(&seed, COUNT_OF(expected));
    assert_int_equal(map_get(&map, key << 20), expected[key]);
    expected[key] = 1 + random_below(&seed, 1000);
    map_put(&map, key << 20, expected[key]);
  }
  map_free(&map);
}

struct ranked_number {
  size_t value;
};

DEFINE_ORDER(smallest_first, struct ranked_number, UP(value))

TEST(keeping_the_first_items_agrees_with_a_whole_sort) {
  for (uint64_t round = 1; round <= 500; round++) {
    uint64_t seed = round;
    SCOPED_VECTOR(struct ranked_number) kept = {0}, sorted = {0};
    for (size_t count = random_below(&seed, 60); count; count--)
      VECTOR_PUSH(&kept, (struct ranked_number){round % 5 ? random_below(&seed, 40) : count});
    VECTOR_APPEND(&sorted, &kept);
    VECTOR_SORT(&sorted, smallest_first);
    size_t limit = random_below(&seed, 12);
    VECTOR_KEEP_FIRST(&kept, limit, smallest_first);
    assert_int_equal(kept.count, limit ? MIN(limit, sorted.count) : sorted.count);
    for (size_t i = 0; i < kept.count && i < sorted.count; i++)
      assert_int_equal(kept.items[i].value, sorted.items[i].value);
  }
}

TEST(any_bytes_become_utf8_and_utf8_stays) {
  assert_non_null(setlocale(LC_CTYPE, "C.UTF-8"));
  uint64_t seed = 3;
  for (int i = 0; i < 20000; i++) {
    char text[8];
    random_bytes(&seed, text, random_below(&seed, sizeof text),
                 i % 2 ? NULL : "a\x80\xa9\xbf\xc3\xe2\xed\xf0\x9f");
    struct buffer out = {0};
    text_append_utf8(&out, text);
    assert_true(mbstowcs(NULL, buffer_string(&out), 0) != (size_t)-1);
    wchar_t wide[sizeof text];
    size_t count = mbstowcs(wide, text, sizeof text);
    bool valid = count != (size_t)-1;
    for (size_t at = 0; valid && at < count; at++)
      valid = wide[at] <= 0x10ffff; // glibc goes further than Unicode
    assert_int_equal(strcmp(buffer_string(&out), text) == 0, valid);
    buffer_free(&out);
  }
}

TEST(text_for_people) {
  const char right_to_left[] = {(char)0xe2, (char)0x80, (char)0xae, 0};
  assert_appends("caf\xc3\xa9\\x1b[0m\\x9b", text_append_printable, "caf\xe9\x1b[0m\x9b");
  assert_appends("\\u202e", text_append_printable, right_to_left);
  assert_string_equal(text_duration(999).text, "999 ns");
  assert_string_equal(text_duration(999600).text, "1.00 ms");
  assert_string_equal(text_duration(12345000000).text, "12.3 s");
  assert_string_equal(text_duration(7200000000000).text, "7200 s");
  assert_string_equal(text_count(-1234567).text, "-1,234,567");
  assert_string_equal(text_count(-123).text, "-123");
  assert_string_equal(text_bytes(2500000).text, "2.50 MB");

  struct buffer text = {0};
  buffer_append_string(&text, "> \xc3\xa9\xc3\xa9\xc3\xa9-middle-end");
  assert_int_equal(text_shorten(&text, 2, 9), 9);
  assert_string_equal(buffer_string(&text), "> \xc3\xa9\xc3\xa9\xc3\xa9...end");
  buffer_free(&text);
}

// The C library's wcswidth() is the oracle for widths.
TEST(shortened_text_fits_in_its_columns) {
  static const char *const pieces[] = {"a", "\u00e9", "e\u0301", "\u6f22", "\u304b\u3099"};
  assert_non_null(setlocale(LC_CTYPE, "C.UTF-8"));
  uint64_t seed = 9;
  for (int i = 0; i < 5000; i++) {
    struct buffer text = {0};
    for (size_t count = random_below(&seed, 14); count; count--)
      buffer_append_string(&text, pieces[random_below(&seed, COUNT_OF(pieces))]);
    wchar_t wide[64];
    size_t whole = (size_t)wcswidth(wide, mbstowcs(wide, buffer_string(&text), COUNT_OF(wide)));
    assert_int_equal(text_width(buffer_string(&text)), whole);

    size_t limit = 4 + random_below(&seed, 20), width = text_shorten(&text, 0, limit);
    assert_int_equal(wcswidth(wide, mbstowcs(wide, buffer_string(&text), COUNT_OF(wide))), width);
    if (whole <= limit)
      assert_int_equal(width, whole);
    else
      assert_in_range(width, limit - 1, limit);
    assert_null(strstr(buffer_string(&text), ".\u0301")); // no mark without its letter
    assert_null(strstr(buffer_string(&text), ".\u3099"));
    buffer_free(&text);
  }
}

TEST(quoted_commands_split_back_into_their_words) {
  uint64_t seed = 4;
  for (int i = 0; i < 5000; i++) {
    char storage[4][8];
    const char *words[4];
    for (size_t w = 0; w < COUNT_OF(words); w++) {
      // Inside single quotes a backslash is plain to a shell, but not in a response file.
      random_bytes(&seed, storage[w], random_below(&seed, sizeof storage[w]), "ab '\"\n\t$\xe9");
      words[w] = storage[w];
    }
    struct buffer command = {0};
    struct arena arena = {0};
    string_list split = {0};
    text_append_command(&command, words, COUNT_OF(words));
    job_split_command(&arena, buffer_string(&command), &split);
    assert_int_equal(split.count, COUNT_OF(words));
    for (size_t w = 0; w < split.count && w < COUNT_OF(words); w++)
      assert_string_equal(split.items[w], words[w]);
    VECTOR_FREE(&split);
    arena_free(&arena);
    buffer_free(&command);
  }
}

TEST(a_command_over_several_lines) {
  struct arena arena = {0};
  string_list words = {0};
  job_split_command(&arena, "-c\r\n\"a b.c\"\r\nc\\ d 'open", &words);
  assert_appends("-c 'a b.c' 'c d' open", text_append_command, words.items, words.count);
  VECTOR_FREE(&words);
  arena_free(&arena);
}

TEST(paths) {
  struct arena arena = {0};
  assert_string_equal(path_resolve(&arena, "/a/b", "../c/./d//e/"), "/a/c/d/e");
  assert_string_equal(path_resolve(&arena, "/a", "../../.."), "/");
  assert_string_equal(path_resolve(&arena, "/a", "/x/..y/.z"), "/x/..y/.z");
  assert_string_equal(path_from_root(&arena, "/p/build", "/p/build/a.c"), "a.c");
  assert_string_equal(path_from_root(&arena, "/p/build", "/p/build2/a.c"), "../build2/a.c");
  assert_string_equal(path_from_root(&arena, "/p/build", "/usr/a.c"), "/usr/a.c");
  assert_string_equal(path_from_root(&arena, "/p", "/usr/a.c"), "/usr/a.c");
  assert_true(path_has_suffix("src/a.c", "a.c") && !path_has_suffix("src/data.c", "a.c"));
  arena_free(&arena);
}

TEST(a_plain_span_ends_at_the_first_other_byte) {
  char text[50];
  for (size_t length = 1; length <= sizeof text; length++) {
    for (size_t at = 0; at < length; at++) {
      for (int byte = 0; byte < 256; byte++) {
        memset(text, 'a', sizeof text);
        text[at] = (char)byte;
        bool is_plain = byte >= ' ' && byte <= '~' && byte != '"' && byte != ',';
        assert_int_equal(text_span_plain(text, length, '"', ','), is_plain ? length : at);
      }
    }
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_plain_span_ends_at_the_first_other_byte),
      cmocka_unit_test(varints_round_trip_and_fail_when_cut),
      cmocka_unit_test(a_map_agrees_with_an_array),
      cmocka_unit_test(any_bytes_become_utf8_and_utf8_stays),
      cmocka_unit_test(text_for_people),
      cmocka_unit_test(shortened_text_fits_in_its_columns),
      cmocka_unit_test(quoted_commands_split_back_into_their_words),
      cmocka_unit_test(a_command_over_several_lines),
      cmocka_unit_test(paths),
      cmocka_unit_test(keeping_the_first_items_agrees_with_a_whole_sort),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
