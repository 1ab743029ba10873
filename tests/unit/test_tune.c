// The statistics of `tune` on simulated timings, and its comparison of outputs.
#include "rerun/same_output.h"
#include "rerun/timing.h"
#include "testing.h"

#include <math.h>

static double uniform(uint64_t *seed) {
  return ((double)(random_next(seed) >> 11) + 0.5) / 0x1p53;
}

// A busy machine: its load drifts, every run is delayed a little, one in ten a lot, and the second
// run of a pair finds warmer caches.
struct machine {
  uint64_t seed;
  double noise, load;
};

static double run(struct machine *machine, double time, bool is_second) {
  uint64_t *seed = &machine->seed;
  machine->load = uniform(seed) < 0.1 ? uniform(seed) * 8 * machine->noise : machine->load;
  double delay = -log(uniform(seed)) * machine->noise * (uniform(seed) < 0.1 ? 10 : 1);
  return time * (1 + machine->load + delay) * (is_second ? 0.97 : 1);
}

static struct timing measure(struct machine *machine, double speedup) {
  struct timing timing = {0};
  while (timing.verdict == TIMING_UNDECIDED) {
    bool old_is_first = random_next(&machine->seed) & 1;
    double first = run(machine, old_is_first ? speedup : 1, false);
    double second = run(machine, old_is_first ? 1 : speedup, true);
    timing_add(&timing, 1e9 * (old_is_first ? first : second),
               1e9 * (old_is_first ? second : first));
  }
  return timing;
}

// Each session tries 20 useless candidates, and confirms afresh if any seemed faster.
TEST(without_a_real_change_nothing_is_kept) {
  enum { SESSIONS = 100, CANDIDATES = 20 };
  static const double noises[] = {0.01, 0.05, 0.3};
  for (size_t i = 0; i < COUNT_OF(noises); i++) {
    struct machine machine = {i, .noise = noises[i]};
    size_t lucky = 0, kept = 0, pairs = 0;
    for (int session = 0; session < SESSIONS; session++) {
      size_t before = lucky;
      for (int candidate = 0; candidate < CANDIDATES; candidate++) {
        struct timing timing = measure(&machine, 1);
        lucky += timing.verdict == TIMING_FASTER;
        pairs += timing.count;
      }
      kept += lucky > before && measure(&machine, 1).verdict == TIMING_FASTER;
    }
    assert_in_range(lucky, 0, SESSIONS * CANDIDATES / 40);
    assert_in_range(kept, 0, SESSIONS / 50);
    assert_in_range(pairs / SESSIONS / CANDIDATES, 2, 30);
  }
}

TEST(a_gain_at_the_margin_passes_in_under_one_of_forty) {
  struct machine machine = {7, .noise = 0.05};
  size_t passed = 0;
  for (int i = 0; i < 1000; i++)
    passed += measure(&machine, TIMING_LEAST_GAIN).verdict == TIMING_FASTER;
  assert_in_range(passed, 0, 25);
}

TEST(a_real_gain_is_found_and_its_interval_holds) {
  struct machine machine = {8, .noise = 0.03};
  size_t found = 0, covered = 0;
  for (int i = 0; i < 400; i++) {
    struct timing timing = measure(&machine, 1.15);
    found += timing.verdict == TIMING_FASTER;
    covered += timing.low <= 1.15 && 1.15 <= timing.high;
  }
  assert_in_range(found, 380, 400);
  assert_in_range(covered, 380, 400);
}

TEST(a_clear_winner_and_a_clear_loser_take_few_pairs) {
  struct machine machine = {9, .noise = 0.002};
  assert_int_equal(measure(&machine, 2).count, TIMING_FEWEST_PAIRS);
  assert_int_equal(measure(&machine, 0.5).count, 2);
}

// Of the 2^11 ways to give signs to the ranks 1 to 11, five have a sum of at most 3, and seven of
// at most 4. A look may err in 5.9 of them. So the interval leaves out three averages at each end.
TEST(the_interval_is_wilcoxons) {
  struct timing timing = {0};
  for (int i = 0; i < 11; i++)
    timing_add(&timing, 1e9 * exp(0x1p-10 * (1 << i)), 1e9);
  assert_true(fabs(log(timing.low) - 0x1p-10 * 2.5) < 1e-9); // after 1, 1.5 and 2
}

// ---- Outputs

static struct run_output output_of(const char *text) {
  struct run_output output = {0};
  run_output_add(&output, "standard output", slice_of(text));
  return output;
}

TEST(outputs) {
  static const struct {
    const char *first, *second, *trial;
    int kind;
    bool has_results;
  } cases[] = {
      {"sum 5\n", "sum 5\n", "sum 5\n", OUTPUT_IS_SAME, true},
      {"sum 5\n", "sum 5\n", "sum 6\n", OUTPUT_NUMBERS_DIFFER, true},
      {"sum 5\n", "sum 5\n", "sum nan\n", OUTPUT_DIFFERS, true},
      {"sum 5\n", "sum 5\n", "sum  5\n", OUTPUT_DIFFERS, true},
      {"sum 5\n", "sum 5\n", "sum 5\nmore\n", OUTPUT_DIFFERS, true},
      {"sum 5\n", "sum 5\n", "", OUTPUT_DIFFERS, true},
      {"9007199254740993\n", "9007199254740993\n", "9007199254740992\n", OUTPUT_NUMBERS_DIFFER,
       true},
      {"sum=5 in 1.2 s\n", "sum=5 in 1.2 s\n", "sum=5 in 800 ms\n", OUTPUT_IS_SAME, true},
      {"sum=5 in 1.2 s\n", "sum=5 in 1.3 s\n", "sum=6 in 0.1 s\n", OUTPUT_NUMBERS_DIFFER, true},
      {"5 sheep\n", "5 sheep\n", "6 sheep\n", OUTPUT_NUMBERS_DIFFER, true},
      {"7 0.123\n", "7 0.131\n", "7 0.05\n", OUTPUT_IS_SAME, true},
      {"7 0.123\n", "7 0.131\n", "8 0.05\n", OUTPUT_NUMBERS_DIFFER, true},
      {"0.123\n", "0.131\n", "0.05\n", OUTPUT_IS_SAME, false},
      {"Time: 3\n", "Time: 3\n", "Time: 1\n", OUTPUT_IS_SAME, false},
      {"  0.5 seconds (9 allocations: 1 KiB)\n7\n", "  0.6 seconds (9 allocations: 1 KiB)\n7\n",
       "  0.1 seconds\n7\n", OUTPUT_IS_SAME, true},
      {"a 1\nb 2\nc 3\n", "b 2\na 1\nc 3\n", "c 3\na 1\nb 2\n", OUTPUT_IS_SAME, true},
      {"a 1\nb 2\nc 3\n", "b 2\na 1\nc 3\n", "a 9\nb 2\nc 3\n", OUTPUT_DIFFERS, true},
      {"10%\n60%\nsum 5\n", "45%\nsum 5\n", "sum 5\n", OUTPUT_IS_SAME, true},
      {"10%\n60%\nsum 5\n", "45%\nsum 5\n", "sum 6\n", OUTPUT_DIFFERS, true},
  };
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    SCOPED(expected_output) expected = {0};
    SCOPED(arena) arena = {0};
    SCOPED(run_output) first = output_of(cases[i].first), second = output_of(cases[i].second),
                       trial = output_of(cases[i].trial);
    expected_output_learn(&expected, &first);
    expected_output_learn(&expected, &second);
    if ((int)expected_output_compare(&expected, &trial).kind != cases[i].kind ||
        expected_output_coverage(&expected, &arena).has_results != cases[i].has_results)
      fail_msg("case %zu", i);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(without_a_real_change_nothing_is_kept),
      cmocka_unit_test(a_gain_at_the_margin_passes_in_under_one_of_forty),
      cmocka_unit_test(a_real_gain_is_found_and_its_interval_holds),
      cmocka_unit_test(a_clear_winner_and_a_clear_loser_take_few_pairs),
      cmocka_unit_test(the_interval_is_wilcoxons),
      cmocka_unit_test(outputs),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
