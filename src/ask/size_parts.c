// Lists what `size` is to count, after its filters.
#include "ask/size.h"

#include "base/path.h"
#include "names/names.h"

struct lister {
  struct size_query *query;
  struct filters filters;
  struct selection selection;
  bool wants_discarded;
  bool found_by_name; // a filter has matched something that the recording has no row for
  struct buffer name;
};

static bool is_named(struct lister *lister, const struct linked_symbol *symbol,
                     const char *wanted) {
  lister->name.length = 0;
  names_source(&lister->name, symbol->name);
  const char *name = buffer_string(&lister->name);
  // A part of a name counts only if the recording has no better match.
  return strcmp(symbol->name, wanted) == 0 || strcmp(name, wanted) == 0 ||
         (!lister->selection.functions.ids.count && strstr(name, wanted));
}

static bool is_in_module(const struct lister *lister, const struct size_part *part) {
  const struct id_set *modules = &lister->selection.modules;
  const struct emitting_module *all = lister->query->set.modules.items;
  if (!lister->filters.module)
    return true;
  if (!part->module)
    return part->source && path_has_suffix(part->source->name, lister->filters.module);
  return id_set_holds(modules, part->module->id) ||
         (part->function && id_set_holds(modules, all[part->function->module - 1].id));
}

static bool is_selected(struct lister *lister, const struct size_part *part) {
  const char *wanted = lister->filters.function;
  if (!is_in_module(lister, part))
    return false;
  if (wanted && part->function)
    return id_set_holds(&lister->selection.functions, part->function->id);
  if (wanted && !(part->symbol && is_named(lister, part->symbol, wanted)))
    return false;
  lister->found_by_name |= wanted || !part->module;
  return true;
}

// `left_out` is the total of the code that is not in the file, for a part that is such code.
static void offer(struct lister *lister, struct size_part part, int64_t *left_out) {
  if ((!part.bytes && !part.memory_bytes) || !is_selected(lister, &part))
    return;
  if (left_out)
    *left_out += part.bytes;
  if (lister->wants_discarded == (left_out != NULL))
    VECTOR_PUSH(&lister->query->parts, part);
}

static void list_symbols(struct lister *lister, const struct link *link) {
  struct size_query *query = lister->query;
  const struct linked_file *file = &link->file;
  for (size_t i = 0; i < file->symbols.count; i++) {
    const struct linked_symbol *symbol = &file->symbols.items[i];
    const struct linked_section *section = &file->sections.items[symbol->section];
    const struct symbol_owner *owner = &link->owners[i];
    struct size_part part = {link,
                             symbol,
                             owner->function ? &query->set.functions.items[owner->function - 1]
                                             : NULL,
                             owner->module ? &query->set.modules.items[owner->module - 1] : NULL,
                             symbol->source ? &file->sources.items[symbol->source - 1] : NULL,
                             section->name,
                             section->kind,
                             symbol->bytes,
                             .memory_bytes = symbol->bytes};
    if (owner->is_folded)
      part.bytes = part.memory_bytes = file->symbols.items[symbol->same_as - 1].bytes;
    else if (query->is_whole_file && !section->file_bytes)
      part.bytes = 0;
    offer(lister, part, owner->is_folded ? &query->folded_bytes : NULL);
  }
}

static void list_rests(struct lister *lister, const struct link *link) {
  const struct size_query *query = lister->query;
  VECTOR_FOR_EACH(section, &link->file.sections) {
    int64_t memory_bytes = section->memory_bytes - section->symbol_bytes;
    int64_t file_bytes = section->file_bytes ? section->file_bytes - section->symbol_bytes : 0;
    if (size_counts_entries(query->grouping)) {
      memory_bytes -= section->entry_bytes;
      file_bytes -= section->entry_bytes;
    }
    if (query->is_whole_file || section->kind < PROGRAM_KINDS)
      offer(lister,
            (struct size_part){link, .section = section->name, .kind = section->kind,
                               .bytes = query->is_whole_file ? file_bytes : memory_bytes,
                               .memory_bytes = memory_bytes},
            NULL);
  }
}

static void list_functions(struct lister *lister) {
  struct size_query *query = lister->query;
  VECTOR_FOR_EACH(function, &query->set.functions) {
    bool is_discarded = function->fate == FATE_DUPLICATE || function->fate == FATE_UNUSED;
    if (is_discarded || (function->fate == FATE_UNLINKED && !query->is_whole_file))
      offer(lister,
            (struct size_part){.function = function,
                               .module = &query->set.modules.items[function->home - 1],
                               .kind = BYTES_CODE,
                               .bytes = function->bytes,
                               .memory_bytes = function->bytes},
            is_discarded ? &query->discarded_bytes : NULL);
  }
}

void size_list_parts(struct size_query *query) {
  struct request *request = query->request;
  struct lister lister = {query, request_filters(request),
                          .wants_discarded = request_text(request, "discarded") != NULL};
  SCOPED(row_notes) complaints = {0};
  if (query->database)
    selection_load(&lister.selection, query->database, &lister.filters, &complaints);
  else if (lister.filters.function || lister.filters.module)
    row_notes_warn(&complaints,
                   "nothing in the file matches; `--by symbol` and `--by module` list the names");
  VECTOR_FOR_EACH(link, &query->set.links) {
    list_symbols(&lister, link);
    if (!lister.filters.function && !lister.filters.module)
      list_rests(&lister, link);
  }
  list_functions(&lister);
  if (!lister.found_by_name)
    row_notes_warn_first(&request->notes, &complaints.warnings);
  selection_free(&lister.selection);
  buffer_free(&lister.name);
}
