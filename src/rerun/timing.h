// Decides from pairs of runs whether a new program is faster than an old one.
//
// The two runs of a pair follow each other, in random order. So if the programs are equally fast,
// the logarithm of their ratio is as likely to be x as -x, whatever else the machine is doing.
// Wilcoxon's signed-rank test needs no more than that, and a stray slow run moves it little.
//
// The test is made after 7, 11, 16, 24, 36, 54 and 80 pairs. The chances of error of these seven
// tests add up to 2.5% on each side, so it is a 95% confidence interval whichever test ends the
// timing.
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum { TIMING_FEWEST_PAIRS = 7, TIMING_MOST_PAIRS = 80 };

// Moving code or data to other addresses can change a program's time by about this much, so a gain
// counts only if its whole interval is above it.
#define TIMING_LEAST_GAIN 1.02

enum timing_verdict { TIMING_UNDECIDED, TIMING_FASTER, TIMING_NOT_FASTER };

// All zeros is a timing without pairs.
struct timing {
  size_t fewest_pairs; // before it may say TIMING_FASTER; more give more exact figures
  size_t count;
  double log_ratios[TIMING_MOST_PAIRS];
  // The old time over the new. Under TIMING_FEWEST_PAIRS, the bounds are just the extremes.
  double speedup, low, high;
  enum timing_verdict verdict;
};

// Adds a pair, and brings the figures and the verdict up to date. After TIMING_MOST_PAIRS there is
// always a verdict, and no more may be added.
void timing_add(struct timing *timing, double old_time, double new_time);
