// Mapping lines between two versions of a source, rules of gates, and text in Markdown.
#include "testing.h"

#include "compare/gates.h"
#include "compare/lines.h"
#include "compare/steps.h"
#include "front/export/markdown.h"

enum { LINES = 120 };

static struct line_map map_of(const char *old, const char *new) {
  struct source_lines lines[SIDES] = {0};
  struct line_map map = {0};
  buffer_append_string(&lines[OLD].text, old);
  buffer_append_string(&lines[NEW].text, new);
  buffer_string(&lines[OLD].text);
  buffer_string(&lines[NEW].text);
  line_map_make(&map, &lines[OLD], &lines[NEW]);
  source_lines_free(&lines[OLD]);
  source_lines_free(&lines[NEW]);
  return map;
}

static bool are_partners(const struct line_map *map, uint32_t old, uint32_t new) {
  struct line_anchor a = line_map_find(map, OLD, old), b = line_map_find(map, NEW, new);
  return a.is_on_both && b.is_on_both && a.line == b.line;
}

// Edits lie apart, so that what became of each line is beyond doubt.
TEST(each_line_is_found_after_random_edits) {
  enum { KEEP, INSERT, DELETE, REPLACE };
  for (uint64_t seed = 1, round = 0; round < 200; round++) {
    struct buffer old = {0}, new = {0};
    uint32_t went_to[LINES + 1] = {0}, count = 0;
    for (uint32_t line = 1; line <= LINES; line++) {
      size_t edit = line % 3 == 1 ? random_below(&seed, 4) : KEEP;
      const char *text = line % 3 ? "line %u\n" : "}\n";
      buffer_format(&old, text, line);
      if (edit == INSERT || edit == REPLACE)
        buffer_format(&new, "new %u\n", ++count);
      if (edit == INSERT || edit == KEEP) {
        buffer_format(&new, "%*s", (int)random_below(&seed, 3), "");
        buffer_format(&new, text, line);
        count++;
      }
      went_to[line] = edit == DELETE ? 0 : count;
    }
    struct line_map map = map_of(buffer_string(&old), buffer_string(&new));
    for (uint32_t line = 1; line <= LINES; line++)
      for (uint32_t other = 1; other <= count; other++)
        assert_int_equal(are_partners(&map, line, other), went_to[line] == other);
    line_map_free(&map);
    buffer_free(&old);
    buffer_free(&new);
  }
}

TEST(a_moved_block_takes_its_common_lines_along) {
  struct line_map map = map_of("f\nfor\n}\ng\nfor\nx\n}\nh\n", "g\nfor\nx\n}\nh\nf\nfor\n}\n");
  assert_true(are_partners(&map, 2, 7) && are_partners(&map, 5, 2) && are_partners(&map, 3, 8));
  assert_null(line_map_edit(&map, 1, 8));
  line_map_free(&map);
}

TEST(texts_of_few_different_lines_give_anchors_in_range) {
  for (uint64_t seed = 2, round = 0; round < 3000; round++) {
    struct buffer texts[SIDES] = {0};
    uint32_t counts[SIDES];
    for (enum side side = OLD; side < SIDES; side++) {
      counts[side] = (uint32_t)random_below(&seed, 12);
      for (uint32_t i = 0; i < counts[side]; i++)
        buffer_format(&texts[side], "%.*s\n", (int)random_below(&seed, 7), "abcdef");
    }
    struct line_map map = map_of(buffer_string(&texts[OLD]), buffer_string(&texts[NEW]));
    for (uint32_t line = 1; line <= counts[OLD]; line++) {
      struct line_anchor anchor = line_map_find(&map, OLD, line);
      assert_int_equal(anchor.is_on_both, anchor.line <= counts[NEW]);
      assert_true(!anchor.is_on_both || are_partners(&map, line, anchor.line));
    }
    line_map_free(&map);
    buffer_free(&texts[OLD]);
    buffer_free(&texts[NEW]);
  }
}

TEST(rules_are_read_strictly) {
  struct gate gate;
  struct error error;
  assert_true(gate_parse(&gate, "size:+2.5%", &error));
  assert_true(gate.kind == GATE_SIZE && gate.percent == 2.5);
  assert_true(gate_parse(&gate, "function-size:0%", &error) && gate.kind == GATE_FUNCTION_SIZE);
  const char *const wrong[] = {"",          "size:",     "size:%",
                               "size:5",    "size:1e9%", "size:1.2.3%",
                               "size:++5%", "time:+5%%", "lost-inlining:+5%"};
  for (size_t i = 0; i < COUNT_OF(wrong); i++)
    assert_false(gate_parse(&gate, wrong[i], &error));
}

TEST(only_flags_that_change_code_are_a_difference) {
  struct arena arena = {0};
  struct build_settings old = {"22", "O2", "x86", NULL, NULL}, new = old;
  old.flags = settings_flags(&arena, "cc -DA=1 -fPIC -ffile-prefix-map=/a=. -C metadata=1 -c a.c");
  new.flags = settings_flags(&arena, "cc -C metadata=2 -ffile-prefix-map=/b=. -DA=2 -fPIC -C");
  assert_string_equal(old.flags, " -fPIC");
  assert_string_equal(settings_difference(&arena, &old, &new), "now with -C");
  new.flags = settings_flags(&arena, "cc -mllvm -inline-threshold=9 -C target-cpu=native");
  assert_string_equal(settings_difference(&arena, &old, &new),
                      "now with -mllvm=-inline-threshold=9 -Ctarget-cpu=native, now without -fPIC");
  assert_null(settings_difference(&arena, &old, &old));
  arena_free(&arena);
}

// Reads a table's cell as CommonMark does, and fails on anything in it that would be markup.
static void read_cell(const char *at, struct buffer *text) {
  for (size_t fence = 0; *at;) {
    size_t ticks = strspn(at + (fence != 0), "`");
    if (!fence && ticks) {
      at += (fence = ticks) + 1;
    } else if (fence && *at == ' ' && ticks == fence) {
      at += fence + 1;
      fence = 0;
    } else if (*at == '\\' && (!fence || at[1] == '|')) {
      buffer_append_byte(text, at[1]);
      at += 2;
    } else {
      assert_null(strchr(fence ? "|" : "|*_[]<&~$@#", *at));
      buffer_append_byte(text, *at++);
    }
  }
}

TEST(markdown_reads_back_as_the_text) {
  static const char alphabet[] = "ab `|*_[]<>&~$@#-\\";
  for (uint64_t seed = 3, round = 0; round < 5000; round++) {
    char text[16] = "";
    for (size_t i = 0, length = random_below(&seed, sizeof text); i < length; i++)
      text[i] = alphabet[random_below(&seed, sizeof alphabet - 1)];
    struct buffer cell = {0}, read = {0};
    markdown_append_text(&cell, text);
    read_cell(buffer_string(&cell), &read);
    assert_string_equal(buffer_string(&read), text);
    buffer_free(&cell);
    buffer_free(&read);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(each_line_is_found_after_random_edits),
      cmocka_unit_test(a_moved_block_takes_its_common_lines_along),
      cmocka_unit_test(texts_of_few_different_lines_give_anchors_in_range),
      cmocka_unit_test(rules_are_read_strictly),
      cmocka_unit_test(only_flags_that_change_code_are_a_difference),
      cmocka_unit_test(markdown_reads_back_as_the_text),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
