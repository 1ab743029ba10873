// Flags that may make a whole program faster, and that belong to no loop.
#pragma once

#include "rerun/build.h"
#include "store/database.h"

struct build_flag {
  enum compiler compiler;
  const char *flags; // with spaces between
  const char *advice, *promise;
  // A guess of the share of the time that it saves, which only decides what is tried first.
  double prospect;
  // A query that gives 1 unless the flag is already set, or can do nothing for this build.
  const char *applies;
  // For PGO: the flag that builds a program which writes profiles to a folder. The caller appends
  // that folder to it, and the merged profile's path to `flags`.
  const char *training_flag;
};

typedef VECTOR(const struct build_flag *) build_flag_list;

// Appends those that are worth a try for the recorded build.
void build_flags_propose(struct database *recording, build_flag_list *flags);

// Whether the flag lets clang fuse a multiplication and an addition where it could not before,
// which changes the rounding. KEEP_ROUNDING_FLAG prevents that.
bool build_flag_adds_fma(struct database *recording, const char *flag);
#define KEEP_ROUNDING_FLAG "-ffp-contract=off"

// Whether the build already lets clang reorder floating-point operations, so that any change to it
// may change their results.
bool build_flags_have_fast_math(struct database *recording);

// Whether clang needs the flag when it compiles, and when it links.
bool build_flag_is_for_compile(const char *flag);
bool build_flag_is_for_link(const char *flag);
