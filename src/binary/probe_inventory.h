// What a profile and a build must agree on: the checksum of each function, and how flow-sensitive
// discriminators were numbered. It is taken from a binary, or from a probe-based sample profile.
#pragma once

#include "binary/discriminator.h"
#include "binary/probes.h"

struct inventory_function {
  uint64_t guid;
  const char *name; // NULL in a profile that has only GUIDs
  struct scheme_evidence evidence;
  uint64_t checksum; // the first that was seen
  bool has_checksum;
};

// All zeros is empty.
struct probe_inventory {
  const char *path;
  VECTOR(struct inventory_function) functions;
  struct scheme_evidence evidence; // of all of them
  bool is_flow_sensitive;          // the file says so, even if it has no discriminators
  bool is_profile;

  struct map by_guid, checksums;
  struct arena arena;
};

void probe_inventory_of_set(struct probe_inventory *inventory, const struct probe_set *set);

// Reads an ELF file, or a profile as text or in LLVM's extensible binary format. Free the
// inventory even if this fails.
bool probe_inventory_read(struct probe_inventory *inventory, const char *path, struct error *error);

void probe_inventory_free(struct probe_inventory *inventory);

// NULL if there is no such function.
const struct inventory_function *probe_inventory_find(const struct probe_inventory *inventory,
                                                      uint64_t guid);

// Functions with the same GUID may have different checksums; this finds any of them.
bool probe_inventory_has_checksum(const struct probe_inventory *inventory, uint64_t guid,
                                  uint64_t checksum);

// ---- For the readers of profiles, which name a function by its index in `functions`.

// Finds or adds it. The name, which may be NULL, is copied.
size_t probe_inventory_add(struct probe_inventory *inventory, uint64_t guid, const char *name);
void probe_inventory_add_checksum(struct probe_inventory *inventory, size_t function,
                                  uint64_t checksum);
void probe_inventory_add_discriminator(struct probe_inventory *inventory, size_t function,
                                       uint32_t discriminator);

bool probe_profile_read_text(struct probe_inventory *inventory, struct slice text,
                             struct error *error);

bool probe_profile_is_binary(struct slice bytes);
bool probe_profile_read_binary(struct probe_inventory *inventory, struct slice bytes,
                               struct error *error);
