#include "ask/guid.h"
#include "ask/probes.h"
#include "base/text.h"
#include "names/names.h"

struct probe_function *probe_functions_get(struct probe_functions *functions, uint64_t guid) {
  struct probe_function *function = map_pointer(&functions->by_guid, guid);
  if (function)
    return function;
  struct arena *arena = &functions->arena;
  function = arena_allocate(arena, sizeof *function);
  map_put(&functions->by_guid, guid, (uintptr_t)function);
  const char *text = guid_format(arena, guid), *symbol = probes_name(functions->set, guid);
  *function =
      (struct probe_function){text, symbol, .label = text, .is_selected = !functions->is_filtered};
  if (!symbol)
    return function;
  function->source = ARENA_TEXT(arena, names_source, symbol);
  // Cutting the parameters off the name also cuts a suffix such as ".resume", so add that back.
  int length = (int)names_length_before_parameters(function->source);
  const char *suffix = function->source[length]
                           ? strchr(ARENA_TEXT(arena, names_stable_key, symbol, NULL), '.')
                           : NULL;
  const char *label = arena_format(arena, "%.*s%s", length, function->source, suffix ? suffix : "");
  function->label = ARENA_TEXT(arena, text_append_printable, label);
  function->key = guid_key_in_binary(arena, functions->set->file, symbol, guid);
  return function;
}

enum match { MATCH_NONE, MATCH_PART, MATCH_WHOLE };

static enum match match_of(const struct probe_function *function, const char *filter) {
  if (!function->symbol)
    return MATCH_NONE;
  if (strcmp(function->symbol, filter) == 0 || strcmp(function->source, filter) == 0 ||
      strcmp(function->label, filter) == 0 || (function->key && !strcmp(function->key, filter)))
    return MATCH_WHOLE;
  // Do not match the digits of ".__uniq.N": all static functions of a file have them, and they are
  // no part of a source name.
  return strstr(function->source, filter) || strstr(function->symbol, filter) == function->symbol
             ? MATCH_PART
             : MATCH_NONE;
}

void probe_functions_start(struct probe_functions *functions, const struct probe_set *set,
                           struct request *request) {
  const char *filter = request_text(request, "function");
  *functions = (struct probe_functions){.set = set, .is_filtered = filter != NULL};
  if (!filter)
    return;
  SCOPED_VECTOR(uint64_t) guids = {0};
  VECTOR_FOR_EACH(descriptor, &set->descriptors)
    VECTOR_PUSH(&guids, descriptor->guid);
  VECTOR_FOR_EACH(frame, &set->frames)
    if (!probes_descriptor(set, frame->guid))
      VECTOR_PUSH(&guids, frame->guid);
  elf_file_symbol_by_hash(set->file, 0); // gives the symbols their hashes
  VECTOR_FOR_EACH(symbol, &set->file->symbols)
    VECTOR_PUSH(&guids, symbol->hash);

  uint64_t wanted;
  bool is_guid = guid_parse(filter, &wanted), found = false;
  for (enum match least = MATCH_WHOLE; least > MATCH_NONE && !found; least--) {
    VECTOR_FOR_EACH(guid, &guids) {
      struct probe_function *function = probe_functions_get(functions, *guid);
      function->is_selected = (is_guid && *guid == wanted) || match_of(function, filter) >= least;
      found |= function->is_selected;
    }
  }
  if (!found)
    row_notes_warn(&request->notes, "no function of %s matches '%s'", set->file->path, filter);
}

void probe_functions_free(struct probe_functions *functions) {
  map_free(&functions->by_guid);
  arena_free(&functions->arena);
}
