// The plain form of IR, diffs, and stored histories.
#include "testing.h"

#include "formats/ir_diff.h"
#include "formats/ir_rows.h"
#include "store/history.h"
#include "store/relative.h"
#include "wire/ir_rows.h"

#include <stdio.h>

static void assert_plain(const char *printed, const char *expected) {
  struct buffer plain = {0};
  ir_append_plain(&plain, printed);
  assert_string_equal(buffer_string(&plain), expected);
  buffer_free(&plain);
}

TEST(the_plain_form) {
  assert_plain("define void @f() #0 !dbg !7 !prof !8 {\n"
               "    #dbg_value(i32 %0, !1, !DIExpression(), !2)\n"
               "  tail call void @llvm.dbg.value(metadata i32 0, metadata !3), !dbg !4\n"
               "  call void asm \"!dbg !1 #2\", \"\"() #-1, !dbg !9, !srcloc !10\n"
               "  call void @g(metadata !12)\n"
               "}",
               "define void @f() !prof {\n"
               "  call void asm \"!dbg !1 #2\", \"\"(), !srcloc\n"
               "  call void @g(metadata !)\n"
               "}\n");
  assert_plain(
      "# Machine code for function f: IsSSA\n"
      "  DBG_VALUE $edi, $noreg, !\"x\"\n"
      "  $eax = LD $rdi, debug-instr-number 3, debug-location !5 :: (load, !tbaa !6); a.c:1\n"
      "  RET debug-location !DILocation(line: 0, scope: !4); a.c:0 @[ b.c:1 ]\n",
      "# Machine code for function f: IsSSA\n"
      "  $eax = LD $rdi :: (load, !tbaa)\n"
      "  RET\n");
}

TEST(any_text_can_be_parsed) {
  static const char *const parts[] = {"!",     "!dbg ", "!1", " #",  "-", "\"",
                                      "\n",    "  ",    "%",  "1",   ":", "debug-location ",
                                      "debug", ",",     "(",  "<0x", ";", "a"};
  uint64_t seed = 1;
  struct ir_text text = {0};
  const struct log_mark marks[] = {{1, 2, 0, 0}, {3, 2, 0, 0}};
  for (int round = 0; round < 30000; round++) {
    struct buffer printed = {0};
    buffer_append_string(&printed, round % 2 ? "# Machine code\n" : "");
    for (size_t count = random_below(&seed, 12); count; count--)
      buffer_append_string(&printed, parts[random_below(&seed, COUNT_OF(parts))]);
    char *exact = strdup(buffer_string(&printed)); // so that ASan sees an overrun
    ir_text_parse(&text, exact, (struct slice){(const char *)marks, sizeof marks}, 0);
    assert_true(text.bytes.length <= printed.length + 1);
    VECTOR_FOR_EACH(line, &text.lines)
      ir_line_shape(line);
    free(exact);
    buffer_free(&printed);
  }
  ir_text_free(&text);
}

static void random_lines(uint64_t *seed, struct ir_text *text, size_t kinds) {
  struct buffer lines = {0};
  for (size_t count = random_below(seed, 40); count; count--)
    buffer_format(&lines, "line %zu\n", random_below(seed, kinds));
  ir_text_parse(text, buffer_string(&lines), (struct slice){0}, IR_LITERAL);
  buffer_free(&lines);
}

static void copy_lines(struct buffer *out, const struct ir_text *text, size_t *next, size_t end) {
  for (; *next < end; ++*next)
    buffer_append(out, text->lines.items[*next].text.bytes,
                  text->lines.items[*next].text.length + 1);
}

static void apply(struct buffer *out, const struct ir_text *before, const char *diff) {
  size_t next = 0;
  for (; *diff; diff = strchr(diff, '\n') + 1) {
    size_t length = strcspn(diff, "\n");
    if (*diff == '@') {
      char *comma;
      size_t first = strtoul(diff + strlen("@@ -"), &comma, 10);
      copy_lines(out, before, &next, first - (comma[1] != '0'));
      continue;
    }
    if (*diff != '+')
      assert_memory_equal(before->lines.items[next++].text.bytes, diff + 1, length);
    if (*diff != '-')
      buffer_append(out, diff + 1, length);
  }
  copy_lines(out, before, &next, before->lines.count);
}

TEST(a_diff_turns_one_text_into_the_other) {
  uint64_t seed = 2;
  struct ir_text before = {0}, after = {0};
  for (int round = 0; round < 5000; round++) {
    struct buffer diff = {0}, patched = {0};
    size_t kinds = 1 + random_below(&seed, 60);
    random_lines(&seed, &before, kinds);
    random_lines(&seed, &after, kinds);
    ir_append_diff(&diff, &before, &before, 3);
    assert_int_equal(diff.length, 0);
    ir_append_diff(&diff, &before, &after, random_below(&seed, 4));
    apply(&patched, &before, buffer_string(&diff));
    assert_string_equal(buffer_string(&patched), buffer_string(&after.bytes));
    buffer_free(&diff);
    buffer_free(&patched);
  }
  ir_text_free(&before);
  ir_text_free(&after);
}

static void check_history(struct packer *packer, const struct history_list *list, uint64_t *seed) {
  struct buffer steps = {0}, texts = {0}, bytes = {0}, piece = {0};
  struct history_list read = {0};
  history_encode(packer, list, &steps, &texts);
  assert_true(history_decode(packer, (struct slice){steps.bytes, steps.length}, &bytes, &read));
  assert_int_equal(read.entries.count, list->entries.count);
  packer_start_reading(packer, (struct slice){texts.bytes, texts.length});
  for (size_t i = 0; i < read.entries.count; i++) {
    const struct history_entry *ours = &read.entries.items[i], *given = &list->entries.items[i];
    assert_true(ours->pass == given->pass && ours->is_run == given->is_run &&
                ours->has_text == given->has_text);
    if (!given->has_text)
      continue;
    assert_true(ours->hash == given->hash && packer_read(packer, ours->marks.length, &piece));
    relative_decode_marks(&piece);
    assert_memory_equal(piece.bytes, given->marks.bytes, given->marks.length);
    assert_true(packer_read(packer, ours->text.length + 1, &piece));
    assert_true(ours->is_relative &&
                relative_decode((struct slice){piece.bytes, piece.length}, SIZE_MAX, &steps));
    assert_string_equal(steps.bytes, given->text.bytes);
  }
  assert_false(packer_read(packer, 1, &piece));
  bytes.bytes[random_below(seed, bytes.length)] = (char)random_next(seed);
  packer_pack(packer, (struct slice){bytes.bytes, random_below(seed, bytes.length)}, &steps);
  history_decode(packer, (struct slice){steps.bytes, steps.length}, &bytes, &read);
  history_list_free(&read);
  struct buffer *buffers[] = {&steps, &texts, &bytes, &piece};
  for (size_t i = 0; i < COUNT_OF(buffers); i++)
    buffer_free(buffers[i]);
}

TEST(histories_round_trip) {
  static char filler[300000];
  uint64_t seed = 3;
  struct packer packer = {0};
  for (size_t i = 0; i + 1 < sizeof filler; i++)
    filler[i] = (char)('a' + random_below(&seed, 26));
  for (int round = 0; round < 100; round++) {
    struct history_list list = {0};
    VECTOR_PUSH(&list.files, "a.c");
    for (size_t count = random_below(&seed, 9); count; count--) {
      size_t length = random_of_any_width(&seed) % (round % 10 ? 500 : sizeof filler);
      VECTOR_PUSH(&list.entries,
                  (struct history_entry){(int64_t)count,
                                         count % 2,
                                         count % 3,
                                         LOG_FORM_IR,
                                         1,
                                         2,
                                         random_next(&seed),
                                         "g\n",
                                         {filler, 2 * sizeof(struct log_mark)},
                                         {filler + sizeof filler - 1 - length, length},
                                         .is_rows = false});
    }
    check_history(&packer, &list, &seed);
    history_list_free(&list);
  }
  packer_free(&packer);
}

static struct slice made_relative(const char *text, struct buffer *out) {
  out->length = 0;
  relative_encode(slice_of(text), false, out);
  return (struct slice){buffer_string(out), out->length};
}

TEST(renumbering_leaves_relative_text_alone) {
  struct buffer one = {0}, other = {0};
  struct slice a = made_relative("\n  %30 = x, !dbg !7\n  %31 = add %30, %1, !dbg !9", &one);
  struct slice b = made_relative("\n  %41 = x, !dbg !8\n  %42 = add %41, %1, !dbg !10", &other);
  size_t first_line = strlen("\n  %Tn = x, !dbg !Tn");
  assert_int_equal(a.length, b.length);
  assert_memory_equal(a.bytes + first_line, b.bytes + first_line, a.length - first_line);
  buffer_free(&one);
  buffer_free(&other);
}

TEST(any_text_comes_back_from_its_relative_form) {
  static const char *const words[] = {"\n", "\n  %",     "%",  "dbg !", "bb.", "0",   "7",
                                      "63", "999999999", "\1", "\5",    "\6",  "\xff"};
  uint64_t seed = 4;
  struct buffer text = {0}, coded = {0}, decoded = {0};
  for (int round = 0; round < 3000; round++) {
    text.length = coded.length = 0;
    for (size_t count = 1 + random_below(&seed, 30); count; count--)
      buffer_append_string(&text, words[random_below(&seed, COUNT_OF(words))]);
    relative_encode((struct slice){text.bytes, text.length}, round % 2, &coded);
    struct slice stored = {coded.bytes, coded.length};
    assert_false(relative_decode(stored, text.length - 1, &decoded));
    assert_true(relative_decode(stored, text.length, &decoded));
    assert_string_equal(buffer_string(&decoded), buffer_string(&text));
    relative_decode((struct slice){text.bytes, text.length}, SIZE_MAX, &decoded); // as if damaged
  }
  buffer_free(&text);
  buffer_free(&coded);
  buffer_free(&decoded);
}

// ---- Rows, written out by hand from wire/ir_rows.h

#define PIECE(length) ((length) << IR_COMMAND_BITS | IR_COMMAND_PIECE)
#define ROW(length) ((length) << IR_COMMAND_BITS | IR_COMMAND_ROW)
#define KEEP(count, skipped) ((count) << IR_COMMAND_BITS | IR_COMMAND_KEEP), 2 * (skipped)
#define VALUE(zigzag) ((zigzag) << IR_ITEM_BITS | IR_ITEM_VALUE)
#define NUMBER(number) (2 * (number) << IR_ITEM_BITS | IR_ITEM_NUMBER)
// "  %ID = f %OPERAND !dbg !LOCATION", as the instruction with the number ID, from line 7 of
// file 1.
#define CALL(id, zigzag, location)                                                                 \
  ROW(10), (id) << IR_ROW_BITS | IR_ROW_DEFINES | IR_ROW_INSTRUCTION, 0, 0, 1, 7, 0, 1, VALUE(0),  \
      VALUE(zigzag), NUMBER(location)

static const char first_rows[] = {
    PIECE(18), ' ',     ' ',  IR_HOLE,       ' ',           '=',           ' ',           'f',
    ' ',       IR_HOLE, ' ',  '!',           'd',           'b',           'g',           ' ',
    '!',       IR_HOLE, '\n', CALL(1, 0, 1), CALL(2, 0, 2), CALL(3, 1, 3), IR_COMMAND_END};
static const char without_first[] = {KEEP(2, 1), IR_COMMAND_END};
static const char other_location[] = {KEEP(1, 0), CALL(3, 1, 4), IR_COMMAND_END};
static const char other_operand[] = {KEEP(1, 0), CALL(3, 0, 4), IR_COMMAND_END};

TEST(rows_are_numbered_as_they_are_read) {
  static const struct {
    struct slice changes;
    const char *text;
    bool differs;
  } steps[] = {
      {{first_rows, sizeof first_rows},
       "  %0 = f %0 !dbg !1\n  %1 = f %1 !dbg !2\n  %2 = f %1 !dbg !3\n",
       true},
      {{without_first, sizeof without_first}, "  %0 = f %0 !dbg !2\n  %1 = f %0 !dbg !3\n", true},
      {{other_location, sizeof other_location},
       "  %0 = f %0 !dbg !2\n  %1 = f %0 !dbg !4\n",
       false},
      {{other_operand, sizeof other_operand}, "  %0 = f %0 !dbg !2\n  %1 = f %1 !dbg !4\n", true}};
  struct ir_rows rows = {0};
  struct buffer text = {0}, marks = {0};
  for (size_t i = 0; i < COUNT_OF(steps); i++) {
    assert_true(ir_rows_apply(&rows, steps[i].changes));
    assert_true(ir_rows_differ(&rows, false, SIZE_MAX) == steps[i].differs);
    assert_false(ir_rows_print(&rows, strlen(steps[i].text) - 1, &text, &marks));
    assert_true(ir_rows_print(&rows, strlen(steps[i].text), &text, &marks));
    assert_string_equal(buffer_string(&text), steps[i].text);
  }
  struct log_mark expected[] = {{2, 0, 1, 7}, {3, 0, 1, 7}};
  assert_int_equal(marks.length, sizeof expected);
  assert_memory_equal(marks.bytes, expected, sizeof expected);
  assert_false(ir_rows_apply(&rows, steps[1].changes)); // there is no third row to keep
  ir_rows_free(&rows);
  buffer_free(&text);
  buffer_free(&marks);
}

TEST(damaged_rows_are_read_safely) {
  uint64_t seed = 5;
  struct buffer changes = {0}, text = {0}, marks = {0};
  size_t refused = 0, rounds = 5000;
  for (size_t round = 0; round < rounds; round++) {
    changes.length = 0;
    buffer_append(&changes, first_rows, sizeof first_rows);
    buffer_append(&changes, other_location, sizeof other_location);
    for (size_t count = 1 + round % 3; count; count--)
      changes.bytes[random_below(&seed, changes.length)] = (char)random_next(&seed);
    struct ir_rows rows = {0};
    bool is_applied = ir_rows_apply(&rows, buffer_slice(&changes));
    if (is_applied)
      ir_rows_differ(&rows, round % 2, 1000);
    refused += !is_applied || !ir_rows_print(&rows, 1000, &text, &marks);
    ir_rows_free(&rows);
  }
  assert_true(refused > 0 && refused < rounds);
  buffer_free(&changes);
  buffer_free(&text);
  buffer_free(&marks);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(the_plain_form),
                                     cmocka_unit_test(any_text_can_be_parsed),
                                     cmocka_unit_test(a_diff_turns_one_text_into_the_other),
                                     cmocka_unit_test(histories_round_trip),
                                     cmocka_unit_test(rows_are_numbered_as_they_are_read),
                                     cmocka_unit_test(damaged_rows_are_read_safely),
                                     cmocka_unit_test(renumbering_leaves_relative_text_alone),
                                     cmocka_unit_test(any_text_comes_back_from_its_relative_form)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
