#include "testing.h"

#include "base/arena.h"
#include "base/memory.h"
#include "names/julia.h"
#include "names/names.h"

#include <string.h>

TEST(signatures_become_calls) {
  static const char *const cases[][4] = {
      {"julia_work_76", "Tuple{typeof(Main.work), Int64}", "Main.work(Int64)", "Main.work"},
      {"julia_f_1", "Tuple{typeof(Base.:(+)), Tuple{A, B}, C}", "Base.:(+)(Tuple{A, B}, C)",
       "Base.:(+)"},
      {"julia_Dict_2", "Tuple{Type{Dict{K, V}}}", "Dict{K, V}()", "Dict{K, V}"},
      {"julia_#3_4", "Tuple{Main.var\"#a,}\", Int8}", "(::Main.var\"#a,}\")(Int8)",
       "(::Main.var\"#a,}\")"},
      {"julia_g_5", "Tuple{typeof(g), Array{T, 1} where T}", "g(Array{T, 1} where T)", "g"},
      {"julia_g_6", "Tuple{typeof(g), T} where T<:Ref{Int8}", "g(T) where T<:Ref{Int8}", "g"},
      {"japi1_top-level scope_18", "Tuple{}", "top-level scope", NULL},
      {"jfptr_work_77", NULL, "work", NULL},
  };
  struct arena arena = {0};
  struct given_name name;
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    assert_true(julia_name(&arena, cases[i][0], cases[i][1], 1, &name));
    assert_string_equal(name.name, cases[i][2]);
    assert_string_equal(name.template ? name.template : "", cases[i][3] ? cases[i][3] : "");
    assert_int_equal(name.wrapper != NULL, cases[i][1] == NULL);
  }
  assert_false(julia_name(&arena, "memcpy", NULL, 1, &name));
  arena_free(&arena);
}

TEST(any_signature_gives_a_name) {
  static const char *const pieces[] = {"Tuple{", "typeof(", "Type{", "}",  ")",       ", ",
                                       "\"",     "\\",      "x",     "{(", "} where "};
  for (uint64_t round = 0, seed = 5; round < 20000; round++) {
    struct arena arena = {0};
    const char *signature = "Tuple{";
    for (size_t left = random_below(&seed, 9); left; left--)
      signature =
          arena_format(&arena, "%s%s", signature, pieces[random_below(&seed, COUNT_OF(pieces))]);
    struct given_name name;
    assert_true(julia_name(&arena, "julia_f_1", signature, 1, &name));
    assert_in_range(strlen(name.name), 1, strlen(signature) + 8);
    arena_free(&arena);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(signatures_become_calls),
      cmocka_unit_test(any_signature_gives_a_name),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
