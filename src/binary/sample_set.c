#include "binary/sample_set.h"

#include "base/text.h"

static const char *why_no_file(const char *path) {
  if (text_after(path, "[kernel") || text_after(path, "[guest.kernel") ||
      text_ends_with(path, ".ko"))
    return UNATTRIBUTED_KERNEL;
  // /tmp/perf-PID.map is the name that perf gives to a JIT's code.
  bool is_memory = path[0] == '[' || text_after(path, "//") || text_after(path, "/memfd:") ||
                   text_after(path, "/dev/zero") || text_after(path, "/tmp/perf-");
  return is_memory ? UNATTRIBUTED_NO_FILE : NULL;
}

struct sampled_file *sample_set_file(struct sample_set *set, const char *path, uint64_t version) {
  return *VECTOR_FIND_OR_PUSH(
      &set->files, &set->by_identity, map_hash_string(path, version),
      ARENA_NEW(&set->arena, (struct sampled_file){arena_string(&set->arena, path),
                                                   .unattributed = why_no_file(path)}));
}

// A process's mappings are a list that is never changed, so a fork shares its parent's.
static const struct sample_mapping *newest_of(const struct sample_set *set, uint32_t process) {
  return map_pointer(&set->processes, process);
}

static const struct sample_mapping no_mappings;

void sample_set_map(struct sample_set *set, uint32_t process, struct sample_mapping mapping) {
  mapping.older = newest_of(set, process);
  map_put(&set->processes, process, (uintptr_t)ARENA_NEW(&set->arena, mapping));
}

void sample_set_fork(struct sample_set *set, uint32_t parent, uint32_t child) {
  const struct sample_mapping *inherited = newest_of(set, parent);
  map_put(&set->processes, child, (uintptr_t)(inherited ? inherited : &no_mappings));
  if (child != parent && parent) // a new thread has its process's id
    map_put(&set->parents, child, parent);
}

void sample_set_exec(struct sample_set *set, uint32_t process) {
  map_put(&set->processes, process, (uintptr_t)&no_mappings);
  map_put(&set->parents, process, UINT32_MAX); // no process has that id
}

const struct sample_mapping *sample_set_find(const struct sample_set *set, uint32_t process,
                                             uint64_t pointer, const struct sampled_file *file) {
  const struct sample_mapping *mapping = newest_of(set, process);
  while (mapping &&
         (pointer - mapping->start >= mapping->length || (file && mapping->file != file)))
    mapping = mapping->older;
  return mapping;
}

void sample_set_add(struct sample_set *set, struct sampled_file *file, struct sample_hit hit) {
  if (file->unattributed)
    hit = (struct sample_hit){SAMPLE_UNKNOWN, SAMPLE_UNKNOWN, NULL, SAMPLE_UNKNOWN,
                              .count = hit.count};
  uint64_t place[] = {hit.offset, hit.offset == SAMPLE_UNKNOWN ? hit.pointer : 0, hit.symbol_offset,
                      (uintptr_t)hit.in_jit};
  uint64_t key = map_hash(place, sizeof place, hit.symbol ? map_hash_string(hit.symbol, 0) : 0);
  struct sample_hit *same = VECTOR_FIND_OR_PUSH(
      &file->hits, &file->numbers, key,
      (struct sample_hit){hit.offset, hit.pointer, arena_string(&set->arena, hit.symbol),
                          hit.symbol_offset, 0, hit.in_jit});
  same->count += hit.count;
  set->count += hit.count;
}

void sample_set_add_jit(struct sample_set *set, struct jit_sample sample) {
  uint64_t key = map_hash(sample.callers, sizeof sample.callers,
                          map_mix(map_mix(1, sample.process), sample.hit.pointer));
  int64_t count = sample.hit.count;
  sample.hit.count = 0;
  VECTOR_FIND_OR_PUSH(&set->jit_samples, &set->jit_numbers, key, sample)->hit.count += count;
  set->count += count;
}

void sample_set_drop_hits(struct sample_set *set) {
  VECTOR_FOR_EACH(file, &set->files) {
    VECTOR_FREE(&(*file)->hits);
    map_free(&(*file)->numbers);
  }
  set->count = 0;
}

void sample_set_free(struct sample_set *set) {
  sample_set_drop_hits(set);
  VECTOR_FREE(&set->files);
  map_free(&set->by_identity);
  map_free(&set->processes);
  VECTOR_FREE(&set->jit_samples);
  map_free(&set->jit_numbers);
  map_free(&set->parents);
  arena_free(&set->arena);
}
