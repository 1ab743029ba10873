// The sampled process is not the recorded one, and a JIT numbers its symbols anew in each run. So a
// sampled function is matched with a recorded one by its name, which holds its argument types.
#include "ingest/jit_samples.h"

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "binary/jit_object.h"
#include "ingest/log_files.h"
#include "names/julia.h"
#include "names/names.h"
#include "store/source_lines.h"
#include "store/writer.h"
#include "wire/jit_code.h"

struct recorded_name {
  int64_t function; // or 0
  const char *symbol;
};

struct placer {
  struct sample_set *set;
  struct sample_matcher *matcher;
  string_list *warnings;
  const char *julia;    // the recorded program, or NULL
  struct map processes; // struct jit_process *, by pid
  struct map recorded;  // struct recorded_name *, by the hash of a name
  struct map paths, places;
  source_stack found, frames;
};

// ---- Names and paths

static void read_recorded_names(struct placer *placer) {
  struct arena *arena = &placer->set->arena;
  // Numba links a function into each module that calls it. The last row is the one in its own.
  SQL_FOR_EACH(row, placer->matcher->database,
               "SELECT g.name, f.id, text FROM function f JOIN symbol s ON s.id = f.symbol_id"
               " JOIN given_name g ON g.symbol_id = s.id WHERE cycle_size = 0"
               " ORDER BY ifnull(code_bytes, 0) > 0, f.id DESC")
    map_put(&placer->recorded, column_hash(row, 0),
            (uintptr_t)ARENA_NEW(
                arena, (struct recorded_name){column_integer(row, 1), column_copy(row, 2, arena)}));
  placer->julia = SQL_TEXT(arena, placer->matcher->database,
                           "SELECT program FROM process WHERE host = 'julia' ORDER BY id");
}

// A function that was not recorded gets its source name in place of a symbol.
static struct recorded_name
recorded_name_of(struct placer *placer, const struct jit_process *process, const char *symbol) {
  struct arena *arena = &placer->set->arena;
  const struct jit_name *given = jit_process_name(process, symbol);
  struct given_name name = {.name = given ? given->name : symbol,
                            .wrapper = given ? given->wrapper : NULL};
  if (process->is_julia)
    julia_name(arena, symbol, given ? given->name : NULL, 0, &name);
  const char *whole = name.wrapper ? arena_format(arena, "%s [%s wrapper]", name.name, name.wrapper)
                                   : arena_string(arena, name.name);
  const struct recorded_name *known = map_pointer(&placer->recorded, map_hash_string(whole, 0));
  return known ? *known : (struct recorded_name){0, whole};
}

static void warn_if_edited(struct placer *placer, const char *shown, const char *path) {
  struct database *database = placer->matcher->database;
  SCOPED(buffer) recorded = {0}, current = {0};
  int64_t file = SQL_RUN(database, "SELECT id FROM file WHERE text = ?", shown);
  if (file && source_text_read(database, file, &recorded) &&
      file_read(path, SOURCE_MAX_BYTES, &current, IGNORE_ERROR) &&
      strcmp(buffer_string(&recorded), buffer_string(&current)) != 0)
    VECTOR_PUSH(placer->warnings,
                arena_format(&placer->set->arena,
                             "%s has changed since it was recorded, so samples may be on the wrong "
                             "remarks. Record it again",
                             shown));
}

static const char *find_path(struct placer *placer, const struct jit_process *process,
                             const char *written) {
  struct arena *arena = &placer->set->arena;
  while (text_after(written, "./"))
    written += strlen("./");
  bool is_users = !process->is_julia || julia_is_users_file(written);
  const char *julias =
      !is_users && placer->julia ? log_files_find_in_julia(arena, placer->julia, written) : NULL;
  const char *shown = sample_matcher_path(placer->matcher, julias ? julias : written, is_users);
  if (is_users)
    warn_if_edited(placer, shown, written);
  return arena_string(arena, shown);
}

// ---- Addresses

static struct jit_process *process_of(struct placer *placer, uint32_t pid) {
  struct jit_process *process = map_pointer(&placer->processes, pid);
  if (!process) {
    process = memory_allocate(1, sizeof *process);
    map_put(&placer->processes, pid, (uintptr_t)process);
    jit_process_read(process, arena_format(&placer->set->arena, "%s/%u" JIT_CODE_SUFFIX,
                                           placer->set->jit_folder, pid));
  }
  return process;
}

struct found_code {
  const struct jit_process *process; // NULL if the address is in no JIT's function
  const char *symbol;
  bool has_users_line;
};

// Fills placer->found. A forked process also runs the code that its parent had generated.
static struct found_code find_code(struct placer *placer, uint32_t pid, uint64_t address) {
  enum { MOST_GENERATIONS = 16 }; // process ids are reused, so `parents` may have a cycle
  for (int i = 0; pid && i < MOST_GENERATIONS;
       i++, pid = (uint32_t)map_get(&placer->set->parents, pid)) {
    struct jit_process *process = process_of(placer, pid);
    const struct elf_symbol *symbol = jit_process_find(process, address, &placer->found);
    if (!symbol)
      continue;
    struct found_code code = {process, symbol->name, false};
    VECTOR_FOR_EACH(frame, &placer->found)
      code.has_users_line |= frame->file && frame->line && julia_is_users_file(frame->file);
    return code;
  }
  return (struct found_code){0};
}

// Appends placer->found to placer->frames, and returns the function that it is in.
static struct recorded_name take_frames(struct placer *placer, struct found_code code) {
  struct recorded_name function = recorded_name_of(placer, code.process, code.symbol);
  VECTOR_FOR_EACH(frame, &placer->found) {
    const char *name = frame->function ? frame->function : "";
    struct source_frame copy = {
        frame == VECTOR_LAST(&placer->found) ? function.symbol
        : jit_process_name(code.process, name)
            ? recorded_name_of(placer, code.process, name).symbol
            : arena_copy(&placer->set->arena, name, strcspn(name, ";")), // Julia writes "sum;"
        frame->file ? MAP_CACHED_POINTER(&placer->paths, map_hash_string(frame->file, 0),
                                         find_path(placer, code.process, frame->file))
                    : NULL,
        frame->line, .column = frame->column};
    VECTOR_PUSH(&placer->frames, copy);
  }
  return function;
}

// Equal places are one object, so that their samples are added up.
static const struct jit_place *intern_place(struct placer *placer, int64_t function) {
  uint64_t key = (uint64_t)function;
  VECTOR_FOR_EACH(frame, &placer->frames)
    key = map_hash_string(frame->function,
                          map_mix(map_mix(key, (uintptr_t)frame->file), frame->line));
  const struct jit_place *place = map_pointer(&placer->places, key);
  if (place)
    return place;
  struct arena *arena = &placer->set->arena;
  struct source_frame *frames = arena_allocate(arena, (placer->frames.count + 1) * sizeof *frames);
  for (size_t i = 0; i < placer->frames.count; i++)
    frames[i] = placer->frames.items[i];
  place = ARENA_NEW(arena, (struct jit_place){function, frames, placer->frames.count});
  map_put(&placer->places, key, (uintptr_t)place);
  return place;
}

static void place_sample(struct placer *placer, const struct jit_sample *sample) {
  struct sampled_file *file = sample->file;
  struct sample_hit hit = sample->hit;
  struct recorded_name function = {0};
  placer->frames.count = 0;
  struct found_code code =
      file->unattributed ? find_code(placer, sample->process, hit.pointer) : (struct found_code){0};
  if (code.process) {
    function = take_frames(placer, code);
    file =
        sample_set_file(placer->set, code.process->is_julia ? "(Julia's JIT)" : "(Numba's JIT)", 0);
    file->is_jit = true;
    hit = (struct sample_hit){SAMPLE_UNKNOWN, SAMPLE_UNKNOWN, function.symbol, SAMPLE_UNKNOWN,
                              .count = hit.count};
  }
  // Julia's code and runtime keep frame pointers. Numba's do not, so its callers are not known.
  for (size_t i = 0; !code.has_users_line && i < sample->caller_count; i++) {
    code = find_code(placer, sample->process, sample->callers[i] - 1); // inside the call
    if (code.has_users_line && code.process->is_julia)
      take_frames(placer, code);
  }
  if (function.symbol || placer->frames.count)
    hit.in_jit = intern_place(placer, function.function);
  placer->set->count -= hit.count; // it was counted when it was taken
  sample_set_add(placer->set, file, hit);
}

void jit_samples_place(struct sample_set *set, struct sample_matcher *matcher,
                       string_list *warnings) {
  struct placer placer = {set, matcher, .warnings = warnings};
  if (!set->jit_samples.count)
    return;
  read_recorded_names(&placer);
  VECTOR_FOR_EACH(sample, &set->jit_samples)
    place_sample(&placer, sample);
  set->jit_samples.count = 0;
  MAP_FOR_EACH(entry, &placer.processes) {
    struct jit_process *process = (struct jit_process *)(uintptr_t)entry->value;
    jit_process_free(process);
    free(process);
  }
  struct map *maps[] = {&placer.processes, &placer.recorded, &placer.paths, &placer.places};
  for (size_t i = 0; i < COUNT_OF(maps); i++)
    map_free(maps[i]);
  VECTOR_FREE(&placer.found);
  VECTOR_FREE(&placer.frames);
}
