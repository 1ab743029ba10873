// Whether a profile, or the binary that one was taken of, still fits a build.
#include "ask/probe_problems.h"
#include "base/text.h"
#include "names/names.h"

#include <inttypes.h>

static const char *const scheme_names[] = {
    [SCHEME_NONE] = "none",
    [SCHEME_UNKNOWN] = "flow-sensitive",
    [SCHEME_DEFAULT] = "flow-sensitive with hashes",
    [SCHEME_IMPROVED] = "flow-sensitive with -improved-fs-discriminator",
};

// A function with too few discriminators to show their scheme is given that of the whole file.
static enum discriminator_scheme scheme_of(const struct probe_inventory *inventory,
                                           const struct inventory_function *function) {
  enum discriminator_scheme own = discriminator_scheme(&function->evidence);
  enum discriminator_scheme file = discriminator_scheme(&inventory->evidence);
  // A profile has only the sampled discriminators, so SCHEME_IMPROVED can look like the default.
  if (own == SCHEME_DEFAULT && !inventory->is_profile)
    return own;
  return file == SCHEME_NONE && inventory->is_flow_sensitive ? SCHEME_UNKNOWN : file;
}

static bool are_compatible(enum discriminator_scheme a, enum discriminator_scheme b) {
  return a == b ||
         (a != SCHEME_NONE && b != SCHEME_NONE && (a == SCHEME_UNKNOWN || b == SCHEME_UNKNOWN));
}

static void add(struct probe_problems *problems, enum probe_problem_kind kind, uint64_t guid,
                const char *message) {
  VECTOR_PUSH(
      &problems->list,
      (struct probe_problem){kind, guid, map_get(&problems->probes_of, guid), message, false});
}

static void compare(const struct probe_inventory *ours, const struct inventory_function *now,
                    const struct probe_inventory *other, const struct inventory_function *then,
                    struct probe_problems *problems) {
  if (now->has_checksum && then->has_checksum &&
      !probe_inventory_has_checksum(ours, now->guid, then->checksum) &&
      !probe_inventory_has_checksum(other, now->guid, now->checksum))
    add(problems, PROBLEM_CHECKSUM, now->guid,
        arena_format(&problems->arena,
                     "0x%" PRIx64 " here, 0x%" PRIx64 " in %s: its control flow or the compiler "
                     "changed",
                     now->checksum, then->checksum, other->path));
  enum discriminator_scheme here = scheme_of(ours, now), there = scheme_of(other, then);
  if ((now->evidence.fields || then->evidence.fields) && !are_compatible(here, there))
    add(problems, PROBLEM_SCHEME, now->guid,
        arena_format(&problems->arena, "discriminators are %s here, %s in %s", scheme_names[here],
                     scheme_names[there], other->path));
}

static uint64_t hash_without_suffixes(const char *name) {
  SCOPED(buffer) key = {0};
  names_stable_key(&key, name, NULL);
  return map_hash_string(buffer_string(&key), 0);
}

void probe_match(const struct probe_set *set, const struct probe_inventory *other,
                 struct probe_problems *problems, struct row_notes *notes) {
  SCOPED(probe_inventory) ours;
  probe_inventory_of_set(&ours, set);
  SCOPED(map) unmatched = {0};
  VECTOR_FOR_EACH(now, &ours.functions)
    if (now->name && !probe_inventory_find(other, now->guid))
      map_put(&unmatched, hash_without_suffixes(now->name), (uintptr_t)now);
  size_t compared = 0, gone = 0;
  VECTOR_FOR_EACH(then, &other->functions) {
    const struct inventory_function *now = probe_inventory_find(&ours, then->guid);
    if (now) {
      compare(&ours, now, other, then, problems);
      compared++;
    } else if (then->name && (now = map_pointer(&unmatched, hash_without_suffixes(then->name)))) {
      add(problems, PROBLEM_RENAMED, now->guid,
          "its name has another hash in it, as when its source is compiled by another path, so "
          "no profile of the old name reaches it");
    } else {
      gone += then->has_checksum; // without a checksum it is only a call target in a profile
    }
  }
  if (!compared)
    VECTOR_PUSH(&problems->list,
                (struct probe_problem){PROBLEM_CHECKSUM, 0, set->probes.count,
                                       "the two files have no function in common", true});
  else if (gone)
    row_notes_warn(notes, "%s has %zu function%s that %s has not", other->path, gone,
                   text_plural((int64_t)gone), ours.path);
}
