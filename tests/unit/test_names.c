#include "testing.h"

#include "base/memory.h"
#include "names/names.h"
#include "names/short.h"

#include <string.h>

static const struct {
  const char *symbol, *name;
  const char *template; // NULL for none
  const char *key;      // as a local function of "a.c"
} cases[] = {
    {"main", "main", NULL, "a.c:main"},
    {"helper.llvm.123", "helper", NULL, "a.c:helper"},
    {"f.cold.1", "f.cold.1", NULL, "a.c:f.cold.1"},
    {"f.llvm.x", "f.llvm.x", NULL, "a.c:f.llvm.x"},
    {"_ZL6helperi.__uniq.99.llvm.7", "helper(int)", NULL, "a.c:_ZL6helperi"},
    {"_Z1fi.llvm.7.resume", "f(int) (.resume)", NULL, "a.c:_Z1fi.resume"},
    {"_Z9broken", "_Z9broken", NULL, "a.c:_Z9broken"},
    {"_Z3maxIiET_S0_S0_", "int max<int>(int, int)", "max<>", "a.c:_Z3maxIiET_S0_S0_"},
    {"_Z4InitSt6vectorIiSaIiEE", "Init(std::vector<int, std::allocator<int>>)", NULL,
     "a.c:_Z4InitSt6vectorIiSaIiEE"},
    {"_ZNSt6vectorIiSaIiEED2Ev", "std::vector<int, std::allocator<int>>::~vector()",
     "std::vector<>::~vector", "a.c:_ZNSt6vectorIiSaIiEED2Ev"},
    {"_ZZ1fIiEvT_ENKUliE_clEi", "void f<int>(int)::'lambda'(int)::operator()(int) const",
     "f<>::'lambda'()::operator()", "a.c:_ZZ1fIiEvT_ENKUliE_clEi"},
    {"?at@?$vector@H@std@@QEBAHI@Z", "std::vector<int>::at(unsigned int) const",
     "std::vector<>::at", "a.c:?at@?$vector@H@std@@QEBAHI@Z"},
    {"_ZN4core3mem4swap17h0123456789abcdefE.llvm.5", "core::mem::swap", "core::mem::swap",
     "core::mem::swap"},
    {"_ZN4core3ptr42drop_in_place$LT$alloc..string..String$GT$17h0123456789abcdefE",
     "core::ptr::drop_in_place<alloc::string::String>", "core::ptr::drop_in_place<>",
     "core::ptr::drop_in_place<alloc::string::String>"},
    {"_ZN38_$LT$a..B$LT$T$GT$$u20$as$u20$c..D$GT$1f28_$u7b$$u7b$closure$u7d$$u7d$"
     "17h0123456789abcdefE",
     "<a::B<T> as c::D>::f::{{closure}}", "<a::B<> as c::D>::f::{{closure}}",
     "<a::B<T> as c::D>::f::{{closure}}"},
    {"_RNvCs1234_6shapes4area", "shapes::area", NULL, "shapes::area"},
    {"_RINvCs1234_6shapes7largestFEdEB2_.cold.1", "shapes::largest::<fn() -> f64> (.cold.1)",
     "shapes::largest::<>", "shapes::largest::<fn() -> f64>.cold.1"},
    {"_QMsumsFscalePtwice", "sums::scale::twice", NULL, "a.c:_QMsumsFscalePtwice"},
    {"_QMsumsSimplPhidden", "sums::impl::hidden", NULL, "a.c:_QMsumsSimplPhidden"},
    {"_QMsumsPscale..omp_par", "sums::scale (..omp_par)", NULL, "a.c:_QMsumsPscale..omp_par"},
    {"_QFPshow", "show", NULL, "a.c:_QFPshow"},
    {"_QQmain", "main program", NULL, "a.c:_QQmain"},
    {"_QMsumsEtable", "_QMsumsEtable", NULL, "a.c:_QMsumsEtable"},
    {"_D4sums5totalFAxfZf.cold.1", "sums.total(const(float)[]) (.cold.1)", NULL,
     "a.c:_D4sums5totalFAxfZf.cold.1"},
    {"_D4sums__T7largestTiZQlFNaNbNiNfAiZi", "sums.largest!(int).largest(int[])",
     "sums.largest!().largest", "a.c:_D4sums__T7largestTiZQlFNaNbNiNfAiZi"},
    {"_Do_not", "_Do_not", NULL, "a.c:_Do_not"},
};

TEST(known_symbols) {
  struct buffer out = {0};
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    out.length = 0;
    names_source(&out, cases[i].symbol);
    assert_string_equal(buffer_string(&out), cases[i].name);
    out.length = 0;
    assert_int_equal(names_template(&out, cases[i].symbol), cases[i].template != NULL);
    assert_string_equal(buffer_string(&out), cases[i].template ? cases[i].template : "");
    out.length = 0;
    names_stable_key(&out, cases[i].symbol, "a.c");
    assert_string_equal(buffer_string(&out), cases[i].key);
  }
  buffer_free(&out);
}

TEST(parameters_are_found) {
  static const char *const names[][2] = {
      {"f", "f"},
      {"a::f(int) const", "a::f"},
      {"(anonymous namespace)::f(int)", "(anonymous namespace)::f"},
      {"A<void (*)(int)>::operator()(int)", "A<void (*)(int)>::operator()"},
      {"A::operator<<(B<int>)", "A::operator<<"},
      {"A::operator int()", "A::operator int"},
      {"A::operator!()", "A::operator!"},
      {"a.f!(const(int)).f(int)", "a.f!(const(int)).f"},
  };
  for (size_t i = 0; i < COUNT_OF(names); i++)
    assert_int_equal(names_length_before_parameters(names[i][0]), strlen(names[i][1]));
}

// The first eight bytes of what md5sum prints for "top" and "a.c;top", backwards.
TEST(guids) {
  assert_int_equal(names_guid("top", NULL), 0xfa5b3743b55483b2);
  assert_int_equal(names_guid("top", "a.c"), 0x1f70c768c3621fb);
}

static void name_in_every_way(const char *symbol) {
  struct buffer name = {0}, other = {0};
  names_source(&name, symbol);
  names_template(&other, symbol);
  names_stable_key(&other, symbol, NULL);
  assert_null(strstr(buffer_string(&name), ".llvm.1"));
  assert_true(names_length_before_promotion(symbol) <= strlen(symbol));
  buffer_free(&name);
  buffer_free(&other);
}

TEST(mutated_symbols_do_no_harm) {
  static const char alphabet[] = "0123456789EINSTZ_$.?@hijlvBRCQFP";
  uint64_t seed = 1;
  for (int i = 0; i < 30000; i++) {
    char symbol[160];
    const char *original = cases[random_below(&seed, COUNT_OF(cases))].symbol;
    size_t length = strlen(original);
    memcpy(symbol, original, length + 1);
    for (size_t edits = 1 + random_below(&seed, 3); edits; edits--)
      symbol[random_below(&seed, length)] = alphabet[random_below(&seed, sizeof alphabet)];
    name_in_every_way(symbol);
  }
}

TEST(deep_nesting_is_refused) {
  static const char *const shapes[][3] = {
      {"_Z1f", "P", "i"},     {"_Z1f", "1aI", "i"},      {"_ZN", "1a", "Ev"},
      {"_Z", "Z", "1fvE1gv"}, {"_Z1fI", "J", "iEv"},     {"_Z1fIX", "ng", "fp_"},
      {"_Z1f", "U1a", "i"},   {"?f@@YAX", "PEA", "H@Z"}, {"_RINvC1a1f", "R", "lE"},
      {"_D1fF", "A", "iZv"},
  };
  for (size_t i = 0; i < COUNT_OF(shapes); i++) {
    struct buffer symbol = {0}, name = {0};
    buffer_append_string(&symbol, shapes[i][0]);
    for (int depth = 0; depth < 100000; depth++)
      buffer_append_string(&symbol, shapes[i][1]);
    buffer_append_string(&symbol, shapes[i][2]);
    name_in_every_way(buffer_string(&symbol));
    names_source(&name, buffer_string(&symbol));
    assert_true(strcmp(buffer_string(&name), buffer_string(&symbol)) == 0);
    buffer_free(&symbol);
    buffer_free(&name);
  }
}

// Each parameter is an associative array with the previous parameter as both its key and its value.
TEST(doubling_d_types_are_refused) {
  struct buffer symbol = {0}, name = {0};
  buffer_append_string(&symbol, "_D1fFHiiHQeQg");
  for (int count = 0; count < 60; count++) {
    size_t length = symbol.length;
    buffer_append_string(&symbol, "Zv");
    name.length = 0;
    names_source(&name, buffer_string(&symbol));
    assert_true(count > 5 || name.length > 16U << count);
    symbol.length = length;
    buffer_append_string(&symbol, "HQgQi");
  }
  assert_memory_equal(name.bytes, "_D1f", 4);
  buffer_free(&symbol);
  buffer_free(&name);
}

static const struct {
  const char *name, *shortened;
  const char *last; // NULL if it is the whole short name
} short_cases[] = {
    {"main", "main", NULL},
    {"<a><b>", "<a><b>", NULL},
    {"(module)", "(module)", NULL},
    {"(cycle of 2, with int ns::a::f<int>(int))", "(cycle of 2, with ns::a::f<…>)", NULL},
    {"ns::(anonymous namespace)::A::f[abi:cxx11](int) const & (.cold.1)", "ns::A::f (.cold.1)",
     "A::f (.cold.1)"},
    {"unsigned long* std::vector<int>::at<int>(int)", "std::vector<…>::at<…>", "vector<…>::at<…>"},
    {"operator<(A const&, A const&)", "operator<", NULL},
    {"bool operator<<int>(A<int>, A<int>)", "operator< <…>", NULL},
    {"std::ostream& ns::operator<<<char>(std::ostream&, A)", "ns::operator<< <…>", NULL},
    {"A::operator<<=(int)", "A::operator<<=", NULL},
    {"A::operator<=>(A const&) const", "A::operator<=>", NULL},
    {"bool A::operator><int>(int)", "A::operator><…>", NULL},
    {"A<int>::operator->() const", "A<…>::operator->", NULL},
    {"A::operator new[](unsigned long)", "A::operator new[]", NULL},
    {"A::operator unsigned int() const", "A::operator unsigned int", NULL},
    {"A::operator std::vector<int>() const", "A::operator std::vector<…>", NULL},
    {"A::cooperator(int)", "A::cooperator", NULL},
    {"main::$_0::operator()(int) const", "main::$_0::operator()", NULL},
    {"auto A::f(int) const::'lambda0'(auto)::operator()<int>(auto) const",
     "A::f::'lambda0'::operator()<…>", "f::'lambda0'::operator()<…>"},
    {"void sort<A::operator<(A)::'lambda'(int)>(int)", "sort<…>", NULL},
    {"std::enable_if<N < 3, void>::type f<2>(int)", "f<…>", NULL},
    {"std::enable_if<(N > 3), void>::type f<4>(int)", "f<…>", NULL},
    {"decltype(fp + fp) twice<int>(int)", "twice<…>", NULL},
    {"void (*pick<int>(int))(char)", "pick<…>", NULL},
    {"non-virtual thunk to A::f(int)", "non-virtual thunk to A::f", NULL},
    {"-[View(Layout) draw:in:]", "-[View(Layout) draw:in:]", NULL},
    {"<alloc::vec::Vec<T,A> as core::ops::drop::Drop>::drop", "<Vec<…> as Drop>::drop", NULL},
    {"<T as core::convert::From<fn(u8) .> u8>>::from", "<T as From<…>>::from", NULL},
    {"<&mut [a::B] as a::T>::f::{{closure}}", "<&mut [B] as T>::f::{{closure}}", NULL},
    {"core::fmt::num::<impl core::fmt::Debug for u8>::fmt",
     "core::fmt::num::<impl Debug for u8>::fmt", "<impl Debug for u8>::fmt"},
    {"core::ptr::drop_in_place::<(u8, a::B)>", "core::ptr::drop_in_place<…>",
     "ptr::drop_in_place<…>"},
    {"app::core::run::{closure#0}", "app::core::run::{closure#0}", NULL},
    {"Base.<(Int64, Int64) [jfptr wrapper]", "Base.< [jfptr wrapper]", NULL},
    {"Base.push!(Vector{Int64}, Int64)", "Base.push!", NULL},
    {"array_list.List(u8,null).append", "array_list.List(…).append", NULL},
};

static void short_names(void **state) {
  (void)state;
  for (size_t i = 0; i < COUNT_OF(short_cases); i++) {
    SCOPED(buffer) out = {0};
    size_t last = names_short(&out, short_cases[i].name);
    assert_string_equal(buffer_string(&out), short_cases[i].shortened);
    assert_string_equal(out.bytes + last,
                        short_cases[i].last ? short_cases[i].last : short_cases[i].shortened);
  }
}

// A damaged recording can hold any text. The sanitizers check the reads.
static void names_that_are_cut_off_do_no_harm(void **state) {
  (void)state;
  for (size_t i = 0; i < COUNT_OF(short_cases); i++) {
    const char *name = short_cases[i].name;
    for (size_t first = 0; name[first]; first++) {
      for (size_t length = 0; length <= strlen(name + first); length++) {
        SCOPED_MEMORY char *part = strndup(name + first, length);
        SCOPED(buffer) out = {0};
        size_t last = names_short(&out, part);
        assert_true(last <= out.length);
        names_shorten_quoted(&out, part);
      }
    }
  }
}

static void quoted_names_are_shortened(void **state) {
  (void)state;
  SCOPED(buffer) out = {0};
  names_shorten_quoted(&out, "'ns::f()::'lambda'(int)::operator()(int) const' isn't inlined into "
                             "'ns::A::operator<(A)': try '#pragma f(x)'");
  assert_string_equal(buffer_string(&out), "'f::'lambda'::operator()' isn't inlined into "
                                           "'A::operator<': try '#pragma f(x)'");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(known_symbols),
      cmocka_unit_test(parameters_are_found),
      cmocka_unit_test(guids),
      cmocka_unit_test(short_names),
      cmocka_unit_test(names_that_are_cut_off_do_no_harm),
      cmocka_unit_test(quoted_names_are_shortened),
      cmocka_unit_test(mutated_symbols_do_no_harm),
      cmocka_unit_test(deep_nesting_is_refused),
      cmocka_unit_test(doubling_d_types_are_refused),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
