#include "binary/discriminator.h"

enum { BASE_BITS = 8, PASS_BITS = 6 };

static uint32_t bits(uint32_t value, int lowest, int count) {
  return (value >> lowest) & ((1U << count) - 1);
}

struct fs_discriminator discriminator_as_fs(uint32_t value) {
  struct fs_discriminator fields = {.base = bits(value, 0, BASE_BITS)};
  for (int pass = 0; pass < DISCRIMINATOR_FS_PASSES; pass++)
    fields.passes[pass] = bits(value, BASE_BITS + pass * PASS_BITS, PASS_BITS);
  return fields;
}

// A set lowest bit stands for 0. Otherwise five bits follow, and then a flag for seven more.
static uint32_t take_component(uint32_t *rest) {
  uint32_t value = *rest;
  bool is_zero = bits(value, 0, 1), is_long = bits(value, 6, 1);
  *rest >>= is_zero ? 1 : is_long ? 14 : 7;
  return is_zero ? 0 : bits(value, 1, 5) | (is_long ? bits(value, 7, 7) << 5 : 0);
}

struct plain_discriminator discriminator_as_plain(uint32_t value) {
  struct plain_discriminator fields;
  fields.base = take_component(&value);
  fields.duplication = take_component(&value);
  fields.copy = take_component(&value);
  fields.duplication += !fields.duplication;
  return fields;
}

bool discriminator_as_call(uint32_t value, struct call_discriminator *call) {
  bool has_base = bits(value, 28, 1);
  *call = (struct call_discriminator){
      .index = bits(value, 3, has_base ? 13 : 16),
      .type = bits(value, 26, 2),
      .attributes = bits(value, 29, 3),
      .percent = bits(value, 19, 7),
      .has_base = has_base,
      .base = has_base ? bits(value, 16, 3) : 0,
  };
  return bits(value, 0, 3) == 7 && call->index && (call->type == 1 || call->type == 2) &&
         call->percent <= 100;
}

void discriminator_observe(struct scheme_evidence *evidence, uint32_t value) {
  struct fs_discriminator fields = discriminator_as_fs(value);
  for (int pass = 0; pass < DISCRIMINATOR_FS_PASSES; pass++) {
    evidence->fields += fields.passes[pass] != 0;
    evidence->odd_fields += fields.passes[pass] & 1;
  }
}

// The improved scheme numbers copies from 1, so over half of its fields are odd. The default
// scheme's fields are never odd. If only a few fields were seen, and all are even, it could be
// either.
enum discriminator_scheme discriminator_scheme(const struct scheme_evidence *evidence) {
  enum { ENOUGH = 4 };
  return evidence->odd_fields         ? SCHEME_IMPROVED
         : evidence->fields >= ENOUGH ? SCHEME_DEFAULT
         : evidence->fields           ? SCHEME_UNKNOWN
                                      : SCHEME_NONE;
}
