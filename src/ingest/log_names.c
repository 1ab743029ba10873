#include "ingest/log_stage.h"

#include "base/text.h"
#include "names/julia.h"

// Hashes the part that "jfptr_work_77" and "julia_work_76" have in common: "_work".
static uint64_t stem_of(const char *symbol) {
  const char *start = strchr(symbol, '_'), *end = strrchr(symbol, '_');
  return start ? map_hash(start, (size_t)(end - start), 0) : 0;
}

// Julia names only the function. Its jfptr_ wrapper comes right after it, and takes that name.
static void name_for_julia(struct arena *arena, const struct logged_stage *stage,
                           struct given_name *names) {
  SCOPED(map) latest = {0}; // stem_of() a symbol -> its latest signature
  for (size_t i = 1; i < stage->units.count; i++) {
    const struct logged_unit *unit = &stage->units.items[i];
    const char *signature = unit->name;
    if (signature)
      map_put(&latest, stem_of(unit->symbol), (uintptr_t)signature);
    else if (text_after(unit->symbol, "jfptr_"))
      signature = map_pointer(&latest, stem_of(unit->symbol));
    julia_name(arena, unit->symbol, signature, stage->begin.module, &names[i]);
  }
}

struct given_name *log_names_of(struct arena *arena, const struct logged_stage *stage,
                                const struct job *job) {
  struct given_name *names = arena_allocate(arena, stage->units.count * sizeof *names);
  memset(names, 0, stage->units.count * sizeof *names);
  if (strcmp(job->host, "julia") == 0) {
    name_for_julia(arena, stage, names);
    return names;
  }
  for (size_t i = 1; i < stage->units.count; i++) {
    const struct logged_unit *unit = &stage->units.items[i];
    if (!unit->name)
      continue;
    size_t length = names_length_before_parameters(unit->name);
    names[i] = (struct given_name){
        .name = unit->name,
        .template = unit->name[length] ? arena_copy(arena, unit->name, length) : NULL,
        .wrapper = unit->wrapper[0] ? unit->wrapper : NULL};
  }
  return names;
}
