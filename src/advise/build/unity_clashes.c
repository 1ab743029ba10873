#include "advise/build/unity_clashes.h"

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"

static uint64_t name_of(const char *name) {
  return map_hash(name, strlen(name), 0);
}

static struct switches *switches_of(const struct clashes *clashes, const struct compile *compile) {
  return &clashes->switches[compile->unit - clashes->survey->graph.units.items];
}

// ---- Switches

typedef VECTOR(uint64_t) name_list;

// Sets `tested` to the switches that each file tests, and `all` to the set of them.
static void find_switches(const struct include_graph *graph, name_list *tested, struct map *all) {
  SCOPED(map) definers = {0};
  for (size_t i = 0; i < graph->files.count; i++)
    VECTOR_FOR_EACH(name, &graph->files.items[i]->outline.declared)
      if (name->is_macro && !graph->files.items[i]->is_foreign)
        map_offer(&definers, name->name, i + 1);
  for (size_t i = 0; i < graph->files.count; i++)
    MAP_FOR_EACH(mention, &graph->files.items[i]->outline.mentions) {
      uint64_t definer = mention->value & MENTION_TESTED ? map_get(&definers, mention->key) : 0;
      if (definer && definer != i + 1) {
        VECTOR_PUSH(&tested[i], mention->key);
        map_add(all, mention->key);
      }
    }
}

static void note_switches(struct clashes *clashes, const compile_list *compiles) {
  const struct include_graph *graph = &clashes->survey->graph;
  SCOPED_MEMORY name_list *tested = memory_allocate(graph->files.count, sizeof *tested);
  SCOPED(map) all = {0};
  find_switches(graph, tested, &all);
  VECTOR_FOR_EACH(compile, compiles)
    VECTOR_FOR_EACH(node, &(*compile)->unit->nodes) {
      const struct graph_file *file = graph->files.items[node->file];
      VECTOR_FOR_EACH(name, &tested[node->file])
        map_add(&switches_of(clashes, *compile)->tested, *name);
      for (size_t i = 0; !file->is_foreign && i < file->outline.declared.count; i++)
        if (map_get(&all, file->outline.declared.items[i].name))
          map_put(&switches_of(clashes, *compile)->defined, file->outline.declared.items[i].name,
                  node->file + 1);
    }
  for (size_t i = 0; i < graph->files.count; i++)
    VECTOR_FREE(&tested[i]);
}

// ---- Static initializers

static bool has_main(const struct compile *compile) {
  VECTOR_FOR_EACH(name, &compile->source->outline.declared)
    if (name->name == name_of("main"))
      return true;
  return false;
}

// Whether its target is known to be a program or a shared library, and no archive.
static bool is_always_linked(struct build_survey *survey, const struct compile *compile) {
  const char *object = compile->unit->object, *cmake = strstr(object, "/CMakeFiles/");
  if (!cmake)
    return strstr(object, ".p/") && !text_ends_with(compile->target, ".a");
  VECTOR_FOR_EACH(word, &compile->unit->arguments)
    if (text_ends_with(*word, "_EXPORTS") && text_after(*word, compile->target))
      return true;
  // An archive may have main() too, as that of a test framework does.
  const char *folder = arena_copy(survey->arena, object, (size_t)(cmake - object));
  return file_is_regular(arena_format(survey->arena, "%s/%s", folder, compile->target)) ||
         file_is_regular(
             arena_format(survey->arena, "%s/bin/%s", compile->unit->directory, compile->target));
}

// The constructor that <iostream> brings, before version 13 of libstdc++, does not count.
static bool runs_at_start(const struct clashes *clashes, const struct compile *compile) {
  const struct outline *outline = &compile->source->outline;
  int64_t count = SQL_RUN(clashes->survey->recording,
                          "SELECT count(*) FROM function JOIN symbol s ON s.id = symbol_id"
                          " WHERE module_id = ? AND text GLOB '__cxx_global_var_init*'",
                          compile->unit->module);
  for (uint32_t node = 0; node < compile->unit->nodes.count; node++) {
    const struct graph_file *file = graph_file_of(&clashes->survey->graph, compile->unit, node);
    const char *version = strstr(file->path, "/c++/");
    count -= version && text_ends_with(version, "/iostream") &&
             (unsigned)(strtol(version + strlen("/c++/"), NULL, 10) - 1) < 12;
  }
  return (count > 0 && outline->may_define_objects) ||
         map_get(&outline->mentions, name_of("constructor"));
}

// ---- The rules

void clashes_find(struct clashes *clashes, struct build_survey *survey,
                  const compile_list *compiles) {
  clashes->survey = survey;
  clashes->switches = memory_allocate(survey->graph.units.count, sizeof *clashes->switches);
  note_switches(clashes, compiles);
  VECTOR_FOR_EACH(compile, compiles)
    if (survey->is_local && is_always_linked(survey, *compile))
      map_add(&clashes->whole_targets, map_hash_string((*compile)->target, 0));
}

void clashes_free(struct clashes *clashes) {
  for (size_t i = 0; i < clashes->survey->graph.units.count; i++) {
    map_free(&clashes->switches[i].defined);
    map_free(&clashes->switches[i].tested);
  }
  free(clashes->switches);
  map_free(&clashes->whole_targets);
}

bool clashes_allow_group(const struct clashes *clashes, const struct compile *compile) {
  const struct switches *switches = switches_of(clashes, compile);
  MAP_FOR_EACH(each, &switches->defined)
    if (each->value == compile->unit->nodes.items[0].file + 1 &&
        map_get(&switches->tested, each->key))
      return false;
  // In a group, it would be linked into each program that needs any other member.
  return !compile->is_fixed &&
         (map_get(&clashes->whole_targets, map_hash_string(compile->target, 0)) ||
          !(has_main(compile) || runs_at_start(clashes, compile)));
}

static bool shadows(const struct clashes *clashes, const struct compile *owner,
                    const struct compile *other) {
  const struct switches *others = switches_of(clashes, other);
  MAP_FOR_EACH(each, &switches_of(clashes, owner)->defined)
    if (map_get(&others->tested, each->key) && map_get(&others->defined, each->key) != each->value)
      return true;
  VECTOR_FOR_EACH(name, &owner->source->outline.declared) {
    size_t files = !name->is_local ? 0 : name->is_macro ? other->unit->nodes.count : 1;
    for (uint32_t node = 0; node < files; node++)
      if (map_get(&graph_file_of(&clashes->survey->graph, other->unit, node)->outline.mentions,
                  name->name))
        return true;
  }
  return false;
}

bool clashes_between(const struct clashes *clashes, const struct compile *a,
                     const struct compile *b) {
  return shadows(clashes, a, b) || shadows(clashes, b, a);
}
