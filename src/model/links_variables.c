// Finds the module of a linked variable when no input object of the link can tell: after LTO, and
// when one command compiled the sources, linked them and deleted the objects. The compilers have
// logged the name and the size of each variable that they defined.
#include "model/links.h"

#include "names/names.h"
#include "store/reference_block.h"
#include "wire/log_variables.h"

struct definition {
  uint32_t module;  // from 1
  uint32_t bytes;   // the low 32 bits of the size
  uint32_t earlier; // the previous definition of this name, from 1
};

struct definitions {
  VECTOR(struct definition) all;
  struct map by_name; // the number of the last one
};

// A full-LTO module has the variables of all sources, so it tells nothing.
static bool is_needed(const struct link_set *set, const struct emitting_module *module) {
  bool has_no_object = module->is_pre_link;
  VECTOR_FOR_EACH(link, &set->links)
    has_no_object = has_no_object || links_is_made_for(module, link);
  return has_no_object && !module->is_full_lto;
}

static void read_definitions(struct definitions *definitions, const struct link_set *set,
                             struct database *database) {
  SCOPED(packer) packer = {0};
  SCOPED(reference_block) block = {0};
  for (uint32_t module = 1; module <= set->modules.count; module++) {
    if (!is_needed(set, &set->modules.items[module - 1]))
      continue;
    // The last block is of the last stage, whose names and sizes are closest to the linked ones.
    SQL_FOR_EACH(row, database,
                 "SELECT data FROM reference_block WHERE module_id = ? ORDER BY rowid DESC LIMIT 1",
                 set->modules.items[module - 1].id) {
      if (!reference_block_decode(&packer, column_bytes(row, 0), &block)) {
        database_fail(database, "a block of references is damaged; record the build again");
        continue;
      }
      for (struct log_reference logged; reference_block_next(&block, &logged);) {
        if (logged.to != LOG_DEFINES_VARIABLE)
          continue;
        uint32_t earlier = (uint32_t)map_get(&definitions->by_name, logged.from);
        VECTOR_PUSH(&definitions->all, (struct definition){module, logged.line, earlier});
        map_put(&definitions->by_name, logged.from, definitions->all.count);
      }
    }
  }
}

struct matcher {
  const struct link_set *set;
  const struct definitions *definitions;
  const struct link *link;
  struct map modules; // those that have a function in the link
  struct map used;    // the definitions that some symbol of the link has been matched with
};

// How well a definition fits a symbol of its name; 0 if nothing but the name speaks for it.
static int fit_of(const struct matcher *matcher, uint32_t number,
                  const struct linked_symbol *symbol) {
  const struct definition *definition = &matcher->definitions->all.items[number - 1];
  const struct emitting_module *module = &matcher->set->modules.items[definition->module - 1];
  bool is_own = links_is_made_for(module, matcher->link);
  bool is_linked = is_own || map_get(&matcher->modules, definition->module);
  bool is_same_size = definition->bytes == (uint32_t)symbol->bytes;
  // A module that has only data has no function to show that it was linked.
  bool may_be_linked = module->is_pre_link && is_same_size && matcher->link->record.output[0];
  if ((!is_own && !module->is_pre_link) || (!is_linked && !may_be_linked))
    return 0;
  return 8 * is_same_size + 4 * is_linked + 2 * !map_get(&matcher->used, number) + 1;
}

// LTO renames a static variable: ThinLTO to "NAME.llvm.123", and full LTO to "NAME.1" if another
// has its name. Of equally good definitions the first counts, as it does for the linker.
static uint32_t find_module(struct matcher *matcher, const struct linked_symbol *symbol) {
  const struct definitions *definitions = matcher->definitions;
  size_t lengths[] = {names_length_before_renaming(symbol->name),
                      names_length_before_promotion(symbol->name), strlen(symbol->name)};
  uint32_t best = 0;
  int best_fit = 1;
  for (size_t i = 0; i < COUNT_OF(lengths); i++)
    for (uint32_t number =
             (uint32_t)map_get(&definitions->by_name, map_hash(symbol->name, lengths[i], 0));
         number; number = definitions->all.items[number - 1].earlier) {
      int fit = fit_of(matcher, number, symbol);
      if (fit >= best_fit) {
        best = number;
        best_fit = fit;
      }
    }
  if (!best)
    return 0;
  map_add(&matcher->used, best);
  return definitions->all.items[best - 1].module;
}

static void match_link(const struct link_set *set, const struct definitions *definitions,
                       struct link *link) {
  const struct linked_file *file = &link->file;
  struct matcher matcher = {set, definitions, .link = link};
  for (size_t i = 0; i < file->symbols.count; i++)
    if (link->owners[i].function)
      map_add(&matcher.modules, link->owners[i].module);
  for (size_t i = 0; i < file->symbols.count; i++) {
    const struct linked_symbol *symbol = &file->symbols.items[i];
    uint32_t *owner = &link->owners[i].module;
    bool is_known = *owner ? !set->modules.items[*owner - 1].is_full_lto
                           : symbol->source && file->sources.items[symbol->source - 1].object[0];
    if (is_known || file->sections.items[symbol->section].kind == BYTES_CODE)
      continue;
    uint32_t module = find_module(&matcher, symbol);
    *owner = module ? module : *owner;
  }
  map_free(&matcher.modules);
  map_free(&matcher.used);
}

void links_match_variables(struct link_set *set, struct database *database) {
  struct definitions definitions = {0};
  if (set->links.count)
    read_definitions(&definitions, set, database);
  VECTOR_FOR_EACH(link, &set->links)
    if (definitions.all.count)
      match_link(set, &definitions, link);
  VECTOR_FREE(&definitions.all);
  map_free(&definitions.by_name);
}
