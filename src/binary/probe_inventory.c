#include "binary/probe_inventory.h"

#include "base/file.h"

size_t probe_inventory_add(struct probe_inventory *inventory, uint64_t guid, const char *name) {
  return VECTOR_INTERN(&inventory->functions, &inventory->by_guid, guid,
                       (struct inventory_function){.guid = guid,
                                                   .name = arena_string(&inventory->arena, name)}) -
         1;
}

static uint64_t pair_key(uint64_t guid, uint64_t checksum) {
  return map_hash(&checksum, sizeof checksum, guid);
}

void probe_inventory_add_checksum(struct probe_inventory *inventory, size_t function,
                                  uint64_t checksum) {
  struct inventory_function *entry = &inventory->functions.items[function];
  if (!entry->has_checksum)
    entry->checksum = checksum;
  entry->has_checksum = true;
  map_put(&inventory->checksums, pair_key(entry->guid, checksum), 1);
}

void probe_inventory_add_discriminator(struct probe_inventory *inventory, size_t function,
                                       uint32_t discriminator) {
  discriminator_observe(&inventory->functions.items[function].evidence, discriminator);
  discriminator_observe(&inventory->evidence, discriminator);
}

const struct inventory_function *probe_inventory_find(const struct probe_inventory *inventory,
                                                      uint64_t guid) {
  return VECTOR_FIND(&inventory->functions, &inventory->by_guid, guid);
}

bool probe_inventory_has_checksum(const struct probe_inventory *inventory, uint64_t guid,
                                  uint64_t checksum) {
  return map_get(&inventory->checksums, pair_key(guid, checksum));
}

void probe_inventory_of_set(struct probe_inventory *inventory, const struct probe_set *set) {
  *inventory = (struct probe_inventory){.is_flow_sensitive = set->file->has_fs_marker};
  inventory->path = arena_string(&inventory->arena, set->file->path);
  VECTOR_FOR_EACH(descriptor, &set->descriptors)
    probe_inventory_add_checksum(inventory,
                                 probe_inventory_add(inventory, descriptor->guid, descriptor->name),
                                 descriptor->checksum);
  VECTOR_FOR_EACH(probe, &set->probes) {
    uint64_t guid = probes_frame(set, probe)->guid;
    size_t function = probe_inventory_add(inventory, guid, probes_name(set, guid));
    probe_inventory_add_discriminator(inventory, function, probe->discriminator);
  }
}

static bool read_elf(struct probe_inventory *inventory, const char *path, struct error *error) {
  SCOPED_BY(elf_file_close) struct elf_file file;
  if (!elf_file_open(&file, path, error))
    return false;
  SCOPED_BY(probes_free) struct probe_set set;
  bool read = probes_read(&set, &file, error);
  if (read)
    probe_inventory_of_set(inventory, &set);
  return read;
}

bool probe_inventory_read(struct probe_inventory *inventory, const char *path,
                          struct error *error) {
  *inventory = (struct probe_inventory){0};
  if (elf_file_is_elf(path))
    return read_elf(inventory, path, error);
  inventory->path = arena_string(&inventory->arena, path);
  inventory->is_profile = true;
  SCOPED_MAPPING bytes = {0};
  bool read = file_map(path, &bytes, error) &&
              (probe_profile_is_binary(bytes) ? probe_profile_read_binary(inventory, bytes, error)
                                              : probe_profile_read_text(inventory, bytes, error));
  return read &&
         (inventory->checksums.count || error_set(error,
                                                  "%s: the profile has no checksums, so it is a "
                                                  "profile of source lines, not of pseudo probes",
                                                  path));
}

void probe_inventory_free(struct probe_inventory *inventory) {
  VECTOR_FREE(&inventory->functions);
  map_free(&inventory->by_guid);
  map_free(&inventory->checksums);
  arena_free(&inventory->arena);
}
