#include "ingest/perf_places.h"

#include "base/path.h"
#include "base/text.h"

void perf_places_map(struct perf_places *places, struct sample_mapping mapping) {
  VECTOR_PUSH(&places->mappings, mapping);
  map_free(&places->candidates);
}

// The dynamic loader and the vDSO are in every process, with code at the same offsets as any small
// program. If they competed for an offset, every sample of such a program would be ambiguous.
static bool is_loader_or_vdso(const struct sampled_file *file) {
  const char *name = path_basename(file->path);
  return file->unattributed || (text_after(name, "ld-") && strstr(name, ".so"));
}

// A sample names its thread and not its process, so all mappings count, the newest first.
static struct perf_candidates find_candidates(const struct perf_places *places, uint64_t number,
                                              const struct sampled_file *file) {
  struct perf_candidates found = {0};
  for (size_t i = places->mappings.count; i-- > 0;) {
    const struct sample_mapping *mapping = &places->mappings.items[i];
    if (file && mapping->file != file)
      continue;
    if (!found.as_address && number - mapping->start < mapping->length)
      found.as_address = mapping;
    if (number - mapping->offset >= mapping->length || mapping->offset == mapping->start)
      continue; // offset == start marks anonymous memory, where perf prints the address
    if (!found.as_offset || is_loader_or_vdso(found.as_offset->file))
      found.as_offset = mapping;
    else if (mapping->file != found.as_offset->file && !is_loader_or_vdso(mapping->file))
      found.offset_fits_several = true;
  }
  return found;
}

static struct perf_candidates candidates_of(struct perf_places *places, uint64_t number,
                                            const struct sampled_file *file) {
  uint64_t key = map_hash(&number, sizeof number, (uintptr_t)file);
  const struct perf_candidates *known =
      MAP_CACHED_POINTER(&places->candidates, key,
                         ARENA_NEW(&places->set->arena, find_candidates(places, number, file)));
  return *known;
}

// Counts whether this perf prints offsets. Kernel and JIT frames are always addresses: no vote.
static void vote(struct perf_places *places, struct perf_candidates candidates) {
  if (candidates.as_offset && !candidates.as_address)
    places->offset_votes++;
  else if (!candidates.as_offset && candidates.as_address &&
           !candidates.as_address->file->unattributed)
    places->offset_votes--;
}

static void add_hit(struct perf_places *places, struct sample_hit hit, struct sampled_file *file,
                    bool is_offset) {
  struct perf_candidates candidates = candidates_of(places, hit.pointer, file);
  if (hit.pointer >> 63) {
    file = sample_set_file(places->set, "[kernel]", 0);
  } else if (is_offset && candidates.offset_fits_several) {
    file = sample_set_file(places->set, "[one of several files]", 0);
    file->unattributed = UNATTRIBUTED_AMBIGUOUS;
    places->ambiguous++;
  } else if (is_offset) {
    places->matched += !file;
    file = candidates.as_offset->file;
    hit.offset = hit.pointer;
  } else if (candidates.as_address) {
    file = candidates.as_address->file;
    hit.offset = hit.pointer - candidates.as_address->start + candidates.as_address->offset;
  }
  sample_set_add(places->set, file ? file : sample_set_file(places->set, "[unknown]", 0), hit);
}

void perf_places_add(struct perf_places *places, struct sample_hit hit, struct sampled_file *file,
                     bool is_frame) {
  struct perf_candidates candidates = candidates_of(places, hit.pointer, file);
  // Both fit only in a program of some megabytes that is not position-independent.
  if (is_frame && candidates.as_address && candidates.as_offset) {
    hit.symbol = arena_string(&places->set->arena, hit.symbol);
    places->leaf.is_waiting = true;
    places->leaf.hit = hit;
    places->leaf.file = file;
    return;
  }
  if (is_frame)
    vote(places, candidates);
  add_hit(places, hit, file, is_frame && candidates.as_offset);
}

void perf_places_add_caller(struct perf_places *places, uint64_t number) {
  if (places->leaf.is_waiting)
    vote(places, candidates_of(places, number, NULL));
}

void perf_places_end_chain(struct perf_places *places) {
  if (places->leaf.is_waiting)
    add_hit(places, places->leaf.hit, places->leaf.file, places->offset_votes > 0);
  places->leaf.is_waiting = false;
}

const char *perf_places_warning(struct perf_places *places, const char *script_name) {
  if (!places->matched && !places->ambiguous)
    return NULL;
  return arena_format(
      &places->set->arena,
      "%s: in call chains this perf prints offsets, without their files. %lld "
      "samples went to the one program or library with code at their offset, though "
      "some may be the dynamic loader's or the vDSO's; %lld fit several, and are "
      "unattributed. For exact places, give `perf script` -G, or the field dso",
      script_name, (long long)places->matched, (long long)places->ambiguous);
}

void perf_places_free(struct perf_places *places) {
  VECTOR_FREE(&places->mappings);
  map_free(&places->candidates);
}
