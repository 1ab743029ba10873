#include "rerun/timing.h"

#include "base/vector.h"

#include <math.h>

static const size_t looks[] = {TIMING_FEWEST_PAIRS, 11, 16, 24, 36, 54, TIMING_MOST_PAIRS};

// The first look errs once in 2^7. The others share what that leaves of 2.5%.
#define ERROR_OF_A_LOOK ((0.025 - 1.0 / 128) / 6)

// A gain that seems smaller than this would take too many pairs to prove.
#define HOPELESS_GAIN (TIMING_LEAST_GAIN + 0.01)

enum { MOST_AVERAGES = TIMING_MOST_PAIRS * (TIMING_MOST_PAIRS + 1) / 2 };

// The largest k for which the signed-rank statistic of `count` pairs is at most k with a chance of
// no more than ERROR_OF_A_LOOK; or else 0.
static size_t critical_rank_sum(size_t count) {
  double chance[MOST_AVERAGES + 1] = {1};
  for (size_t rank = 1; rank <= count; rank++)
    for (size_t sum = rank * (rank + 1) / 2 + 1; sum-- > 0;)
      chance[sum] = (chance[sum] + (sum >= rank ? chance[sum - rank] : 0)) / 2;
  size_t k = 0;
  for (double tail = chance[0]; (tail += chance[k + 1]) <= ERROR_OF_A_LOOK;)
    k++;
  return k;
}

DEFINE_ORDER(ascending, double, ASCENDING(*a, *b))

// Hodges and Lehmann: the estimate is the median of the averages of all two values, and the
// interval is those averages without the k smallest and the k largest.
static void estimate(struct timing *timing) {
  double averages[MOST_AVERAGES];
  size_t count = 0, k = critical_rank_sum(timing->count);
  for (size_t i = 0; i < timing->count; i++)
    for (size_t j = 0; j <= i; j++)
      averages[count++] = (timing->log_ratios[i] + timing->log_ratios[j]) / 2;
  qsort(averages, count, sizeof *averages, ascending);
  timing->speedup = exp((averages[count / 2] + averages[(count - 1) / 2]) / 2);
  timing->low = exp(averages[k]);
  timing->high = exp(averages[count - 1 - k]);
}

// Giving up early can lose a gain, but never invents one, so it may be done after any pair.
static bool is_hopeless(const struct timing *timing) {
  double count = (double)timing->count, middle = log(timing->speedup), squares = 0;
  for (size_t i = 0; i < timing->count; i++)
    squares += (timing->log_ratios[i] - middle) * (timing->log_ratios[i] - middle);
  if (timing->count < 2)
    return false;
  double standard_error = sqrt(squares / (count - 1) / count);
  // Few pairs tell little of the noise, so they get a wider allowance.
  double allowance = (1 + 12 / (count * count) + 4 / count) * standard_error;
  return exp(middle + allowance) < (timing->count < 3 ? 0.9 : HOPELESS_GAIN) ||
         (timing->count >= 24 && timing->speedup < HOPELESS_GAIN);
}

void timing_add(struct timing *timing, double old_time, double new_time) {
  timing->log_ratios[timing->count++] = log(fmax(old_time, 1) / fmax(new_time, 1));
  estimate(timing);
  bool is_look = false;
  for (size_t i = 0; i < COUNT_OF(looks); i++)
    is_look |= timing->count == looks[i] && looks[i] >= timing->fewest_pairs;
  timing->verdict = is_look && timing->low > TIMING_LEAST_GAIN                  ? TIMING_FASTER
                    : is_hopeless(timing) || timing->count == TIMING_MOST_PAIRS ? TIMING_NOT_FASTER
                                                                                : TIMING_UNDECIDED;
}
