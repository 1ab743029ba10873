// The three things that LLVM keeps in a 32-bit discriminator.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// With -mllvm -enable-fs-discriminator: a base, and six bits from each of four late passes.
enum { DISCRIMINATOR_FS_PASSES = 4 };

struct fs_discriminator {
  uint32_t base, passes[DISCRIMINATOR_FS_PASSES];
};

// In the line table of a build with probes, on a call: that call's probe.
struct call_discriminator {
  uint32_t index, type, attributes;
  uint32_t percent; // this copy's share of the original call's count
  bool has_base;    // LLVM 14 leaves no room for one
  uint32_t base;
};

// In any other line table: three numbers in a prefix code.
struct plain_discriminator {
  uint32_t base, duplication, copy;
};

struct fs_discriminator discriminator_as_fs(uint32_t value);
struct plain_discriminator discriminator_as_plain(uint32_t value);

// False if it cannot be a call's.
bool discriminator_as_call(uint32_t value, struct call_discriminator *call);

// How flow-sensitive discriminators were numbered. A profile fits only builds of its own scheme.
enum discriminator_scheme {
  SCHEME_NONE,
  SCHEME_UNKNOWN,  // flow-sensitive, with too few values to tell more
  SCHEME_DEFAULT,  // a count plus a hash, without the lowest bit of each pass
  SCHEME_IMPROVED, // -mllvm -improved-fs-discriminator: a count from 1
};

// What a set of discriminators shows of its scheme. All zeros is an empty set.
struct scheme_evidence {
  uint64_t fields, odd_fields; // the passes' non-zero fields
};

void discriminator_observe(struct scheme_evidence *evidence, uint32_t value);
enum discriminator_scheme discriminator_scheme(const struct scheme_evidence *evidence);
