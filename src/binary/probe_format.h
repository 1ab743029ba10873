// What the files that read and write .pseudo_probe share. Others use binary/probes.h.
#pragma once

#include "binary/probes.h"

#define PROBE_SECTION ".pseudo_probe"
#define PROBE_DESCRIPTOR_SECTION ".pseudo_probe_desc"

// The byte after a probe's index.
enum {
  PROBE_TYPE_MASK = 0x0f,
  PROBE_RESERVED = 0x10,
  PROBE_SENTINEL = 0x20,
  PROBE_HAS_DISCRIMINATOR = 0x40,
  PROBE_IS_DELTA = 0x80,
};

// Appends the records of one section, with their frames and probes. A record that starts with an
// address is marked absolute. Any other is marked relative until probe_records_place() decides, and
// its probes' addresses are offsets from its start. `relocated` maps offsets in the section to the
// addresses that an object file's relocations put there.
bool probe_records_parse(struct probe_set *set, struct slice section, const struct map *relocated,
                         struct error *error);

// Settles each record's encoding and start, gives the probes their addresses and symbols, and
// removes those that have no place. The probes must still be in the order of the records.
bool probe_records_place(struct probe_set *set, struct error *error);
