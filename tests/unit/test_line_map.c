// Following a recorded text through edits, as the language server does.
#include "front/lsp/lines.h"
#include "testing.h"

static struct lines lines_of(const char *text) {
  struct lines lines = {0};
  buffer_append_string(&lines.text, text);
  lines_index(&lines);
  return lines;
}

// `expected` has a character for each old line: the digit of its new line, or "-".
static void check_map(const char *old_text, const char *new_text, const char *expected) {
  SCOPED(lines) old = lines_of(old_text), new = lines_of(new_text);
  SCOPED_MEMORY uint32_t *map = lines_map(&old, &new);
  SCOPED(buffer) found = {0};
  for (size_t i = 0; i < old.starts.count; i++)
    buffer_append_byte(&found, (char)(map[i] == LINE_GONE ? '-' : '0' + map[i]));
  assert_string_equal(buffer_string(&found), expected);
}

TEST(lines_follow_plain_edits) {
  check_map("", "", "0");
  check_map("f\nfor\ng\nfor", "f\nfor\ng\nfor", "0123");
  check_map("f\nfor\ng\nfor", "f\nfor\ng\n// new\nfor", "0124");
  check_map("f\nfor\ng\nfor", "f\nfor2\ng\nfor", "0-23");
  check_map("f\nfor\nx", "f\n// new\nfor\n#pragma\nx", "024");
  check_map("a\nb\nc\nd", "c\nd\na\nb", "2301");
  check_map("\xef\xbb\xbf"
            "a\r\n// caf\xe9\r\nb",
            "a\n// caf\xc3\xa9\nb", "012");
}

TEST(doubtful_lines_are_dropped) {
  check_map("a\nfor\nb\nfor\nc", "a\nfor\nc", "0---2");          // either loop may be left
  check_map("a\nfor\nb\nfor\nc", "a\nfor\nC", "0----");          // likewise
  check_map("a\nf\nfor\nz", "a\nf\nfor\nf\nfor\nz", "0--5");     // either is the copy
  check_map("a\nf\n\nfor\nx\nz", "a\ng\n\nfor\ny\nz", "0----5"); // another function
}

// ---- Random edits. Each line has an identity, which tells where it really went.

enum { MOST_LINES = 400, COMMON_TEXTS = 12, TYPED = -1 };

struct line {
  int identity; // its place in the old text, or TYPED
  size_t text;  // the first few are as common as "}" or `for (int i = 0; i < n; i++)`
};

struct text {
  struct line lines[MOST_LINES];
  size_t count;
};

static struct lines render(const struct text *text) {
  struct lines lines = {0};
  for (size_t i = 0; i < text->count; i++) {
    size_t number = text->lines[i].text;
    buffer_append_string(&lines.text, i ? "\n" : "");
    if (number < 2)
      buffer_append_string(&lines.text, number ? "}" : "");
    else
      buffer_format(&lines.text, "line %zu", number);
  }
  lines_index(&lines);
  return lines;
}

static void splice(struct text *text, size_t at, size_t removed, const struct line *added,
                   size_t count) {
  memmove(text->lines + at + count, text->lines + at + removed,
          (text->count - at - removed) * sizeof *added);
  memcpy(text->lines + at, added, count * sizeof *added);
  text->count += count - removed;
}

// Deletes, retypes, inserts or pastes a few lines. If a text is deleted in one place and typed in
// another, that cannot be told from a move. So a session either `adds` old texts or deletes them.
static void edit(struct text *text, bool adds, size_t *next_text, uint64_t *seed) {
  struct line added[8];
  size_t at = random_below(seed, text->count), from = random_below(seed, text->count);
  size_t count = random_below(seed, COUNT_OF(added) + 1), removed = random_below(seed, 9);
  bool pastes = adds && random_below(seed, 2);
  count = MIN(count, text->count - from);
  for (size_t i = 0; i < count; i++)
    added[i] =
        (struct line){TYPED, pastes                          ? text->lines[from + i].text
                             : adds && random_below(seed, 2) ? random_below(seed, COMMON_TEXTS)
                                                             : (*next_text)++};
  splice(text, at, adds ? 0 : MIN(removed, text->count - at - 1), added, count);
}

TEST(no_line_is_mapped_to_another) {
  size_t kept = 0, mapped = 0;
  for (uint64_t round = 0; round < 3000; round++) {
    uint64_t seed = round;
    size_t next_text = COMMON_TEXTS;
    struct text before = {.count = 20 + random_below(&seed, 100)};
    for (size_t i = 0; i < before.count; i++)
      before.lines[i] = (struct line){
          (int)i, random_below(&seed, 2) ? random_below(&seed, COMMON_TEXTS) : next_text++};
    struct text after = before;
    for (size_t left = 1 + random_below(&seed, 5); left; left--)
      edit(&after, round % 2, &next_text, &seed);

    SCOPED(lines) old = render(&before), new = render(&after);
    SCOPED_MEMORY uint32_t *map = lines_map(&old, &new);
    for (size_t i = 0; i < before.count; i++) {
      if (map[i] != LINE_GONE && after.lines[map[i]].identity != (int)i)
        fail_msg("with seed %d, line %zu is mapped to line %u", (int)round, i, map[i]);
      mapped += map[i] != LINE_GONE;
    }
    for (size_t i = 0; i < after.count; i++)
      kept += after.lines[i].identity != TYPED;
  }
  assert_true(mapped > kept * 9 / 10);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(lines_follow_plain_edits),
      cmocka_unit_test(doubtful_lines_are_dropped),
      cmocka_unit_test(no_line_is_mapped_to_another),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
