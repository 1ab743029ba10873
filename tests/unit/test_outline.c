// What model/outline.h reads from C and C++.
#include "model/outline.h"
#include "testing.h"

#include "base/text.h"

static const char header[] = "\xef\xbb\xbf// #include <comment>\n"
                             "#ifndef GUARD\n"
                             "#define GUARD\n"
                             "  #  include <vector> /* a\n comment */\n"
                             "#if WIDE && defined(FAST)\r\n"
                             "#include \"wide one.h\"\r\n"
                             "#endif\n"
                             "const char *text = R\"x(\n#include <raw>\n)x\";\n"
                             "#define KEPT 1'000\n"
                             "#define UNDONE\n"
                             "#undef UNDONE\n"
                             "class Forward;\n"
                             "namespace a::b { class API Widget final : Base { int member; }; }\n"
                             "namespace { int hidden(int parameter) { int variable; } }\n"
                             "template <class T, int N = 2> struct Box { };\n"
                             "template <> struct Box<int> { };\n"
                             "enum class Colour : int { RED = OTHER, GREEN };\n"
                             "typedef struct { int field; } Record;\n"
                             "extern \"C\" { int exported(Pointee *p, std::string s); }\n"
                             "static std::map<int, Value> table = {};\n"
                             "void Widget::method() {\n"
                             "#if A\n if (x) {\n#else\n if (y) {\n#endif\n object.part; } }\n"
                             "Widget::~Widget() { }\n"
                             "TEST(Suite, Name) { }\n"
                             "using Alias = int;\n"
                             "#endif";

static uint64_t name_of(const char *name) {
  return map_hash(name, strlen(name), 0);
}

TEST(includes_have_their_lines) {
  SCOPED(arena) arena = {0};
  SCOPED(outline) outline = {0};
  outline_read(&outline, header, true, &arena);
  const struct include_line *lines = outline.includes.items;
  assert_true(outline.has_guard);
  assert_int_equal(outline.includes.count, 2);
  assert_string_equal(lines[0].name, "vector");
  assert_true(lines[0].is_angled && !lines[0].is_conditional && lines[0].line == 4);
  assert_string_equal(
      arena_copy(&arena, header + lines[0].span.start, lines[0].span.end - lines[0].span.start),
      "  #  include <vector> /* a\n comment */\n");
  assert_string_equal(lines[1].name, "wide one.h");
  assert_true(!lines[1].is_angled && lines[1].is_conditional && lines[1].line == 7);
}

TEST(a_default_for_a_macro_is_no_include_guard) {
  SCOPED(arena) arena = {0};
  SCOPED(outline) outline = {0};
  outline_read(&outline, "#ifndef A\n#define A\n#endif\n#if B\n#include <b>\n#endif\n", true,
               &arena);
  assert_false(outline.has_guard);
  assert_true(outline.includes.items[0].is_conditional);
  assert_int_equal(outline.declared.items[0].name, name_of("A"));
}

TEST(names_at_the_level_of_a_namespace_are_declared) {
  static const struct {
    const char *name;
    bool is_local;
  } expected[] = {{"GUARD", true},  {"text", true},      {"KEPT", true},  {"UNDONE", false},
                  {"Widget", true}, {"hidden", true},    {"Box", true},   {"Colour", true},
                  {"Record", true}, {"exported", false}, {"table", true}, {"Alias", true}};
  SCOPED(arena) arena = {0};
  SCOPED(outline) outline = {0};
  outline_read(&outline, header, true, &arena);
  for (size_t i = 0; i < COUNT_OF(expected); i++)
    if (i >= outline.declared.count ||
        outline.declared.items[i].name != name_of(expected[i].name) ||
        outline.declared.items[i].is_local != expected[i].is_local)
      fail_msg("%s", expected[i].name);
  assert_int_equal(outline.declared.count, COUNT_OF(expected));
  assert_string_equal(outline.declared.items[4].forward_declaration,
                      "namespace a::b { class Widget; }");
  assert_null(outline.declared.items[6].forward_declaration);
}

TEST(mentions_tell_how_a_name_is_used) {
  SCOPED(arena) arena = {0};
  SCOPED(outline) outline = {0};
  outline_read(&outline, header, true, &arena);
  assert_int_equal(map_get(&outline.mentions, name_of("Pointee")), MENTION_PLAIN);
  assert_int_equal(map_get(&outline.mentions, name_of("string")),
                   MENTION_QUALIFIED | MENTION_BY_VALUE);
  assert_int_equal(map_get(&outline.mentions, name_of("FAST")), MENTION_TESTED);
  assert_int_equal(map_get(&outline.mentions, name_of("part")), 0);
  assert_int_equal(map_get(&outline.mentions, name_of("comment")), 0);
}

// The copy is on the heap, where the sanitizer sees any read beyond its end.
TEST(any_mix_of_pieces_gives_spans_within_the_text) {
  uint64_t seed = 18;
  for (int round = 0; round < 3000; round++) {
    SCOPED(buffer) text = {0};
    for (size_t pieces = random_below(&seed, 12); pieces > 0; pieces--) {
      size_t start = random_below(&seed, sizeof header - 1);
      buffer_append(&text, header + start, random_below(&seed, MIN(sizeof header - start, 90)));
    }
    SCOPED_MEMORY char *copy = strdup(buffer_string(&text));
    SCOPED(arena) arena = {0};
    SCOPED(outline) outline = {0};
    outline_read(&outline, copy, round % 2, &arena);
    VECTOR_FOR_EACH(line, &outline.includes) {
      assert_true(line->span.start < line->span.end && line->span.end <= text.length);
      assert_non_null(strstr(copy + line->span.start, line->name));
    }
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(includes_have_their_lines),
      cmocka_unit_test(a_default_for_a_macro_is_no_include_guard),
      cmocka_unit_test(names_at_the_level_of_a_namespace_are_declared),
      cmocka_unit_test(mentions_tell_how_a_name_is_used),
      cmocka_unit_test(any_mix_of_pieces_gives_spans_within_the_text),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
