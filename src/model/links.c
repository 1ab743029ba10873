#include "model/links.h"

#include "base/path.h"
#include "base/reserve.h"
#include "base/text.h"
#include "binary/elf.h"
#include "names/names.h"
#include "store/function_rows.h"

// ---- Reading the recording

void links_read(struct link_set *set, struct database *database, int64_t id) {
  SCOPED(packer) packer = {0};
  SQL_FOR_EACH(row, database,
               "SELECT path, output, is_tool, modified_ns, hash, data FROM linked_file"
               " WHERE ? IN (0, rowid) ORDER BY path",
               id) {
    struct link link = {.record = {column_copy(row, 0, &set->arena),
                                   column_copy(row, 1, &set->arena), column_integer(row, 2) && !id,
                                   column_integer(row, 3), column_integer(row, 4)}};
    if (linked_file_decode(&packer, column_bytes(row, 5), &link.file)) {
      VECTOR_PUSH(&set->links, link);
    } else {
      linked_file_free(&link.file);
      database_fail(database, "the description of a linked file is damaged");
    }
  }
}

static void read_modules(struct link_set *set, struct database *database) {
  SQL_FOR_EACH(row, database,
               "SELECT m.id, run.start_ns, name, source, product,"
               " phase LIKE '%-lto' AND host = 'lld', phase = 'full-lto', phase = 'pre-link'"
               " FROM module m LEFT JOIN process p ON p.id = process_id"
               " LEFT JOIN run ON run.id = run_id ORDER BY m.id") {
    struct emitting_module module = {
        column_integer(row, 0),           column_integer(row, 1),
        column_copy(row, 2, &set->arena), path_basename(column_copy(row, 3, &set->arena)),
        column_copy(row, 4, &set->arena), column_integer(row, 5),
        column_integer(row, 6),           column_integer(row, 7),
        .fate_of_rest = FATE_UNLINKED};
    uint64_t source = map_hash_string(module.source, 0), number = set->modules.count + 1;
    module.earlier = (uint32_t)map_get(&set->by_source, source);
    map_put(&set->by_source, source, number);
    map_put(&set->module_by_id, (uint64_t)module.id, number);
    VECTOR_PUSH(&set->modules, module);
  }
}

static struct emitting_module *module_of(const struct link_set *set, uint64_t number) {
  return &set->modules.items[number - 1];
}

// A static function is told from others of its name by its file.
static uint64_t home_key(sqlite3_stmt *row, int symbol, int file) {
  return map_hash_string(column_text(row, symbol), (uint64_t)column_integer(row, file));
}

// Functions of one name in several programs, such as `main`, are told apart by their bodies.
static uint64_t shape_key(sqlite3_stmt *row, int symbol, int shape) {
  return map_mix(column_hash(row, symbol), (uint64_t)column_integer(row, shape));
}

static void read_homes(struct link_set *set, struct database *database) {
  SQL_FOR_EACH(
      row, database,
      "SELECT module_id, text, file_id, shape FROM module m JOIN function ON module_id = m.id"
      " JOIN symbol s ON s.id = symbol_id WHERE phase = 'pre-link'"
      " AND instructions_after NOT NULL AND linkage <> ? ORDER BY m.id DESC",
      STORE_IMPORTED) {
    uint64_t module = map_get(&set->module_by_id, (uint64_t)column_integer(row, 0));
    map_put(&set->homes, home_key(row, 1, 2), module);
    map_offer(&set->homes, shape_key(row, 1, 3), module);
    if (column_integer(row, 2))
      map_offer(&set->homes, column_hash(row, 1), module);
  }
}

// The number of the module that full LTO took the function from, or 0.
static uint32_t find_home(const struct link_set *set, struct database *database, int64_t function) {
  uint32_t home = 0;
  SQL_FOR_EACH(row, database,
               "SELECT coalesce(o.text, s.text), file_id, shape FROM function f"
               " LEFT JOIN symbol s ON s.id = symbol_id LEFT JOIN symbol o ON o.id = origin_id"
               " WHERE f.id = ?",
               function) {
    uint64_t keys[] = {shape_key(row, 0, 2), home_key(row, 0, 1), column_hash(row, 0)};
    for (size_t i = 0; !home && i < COUNT_OF(keys); i++)
      home = (uint32_t)map_get_unique(&set->homes, keys[i]);
  }
  return home;
}

static void read_functions(struct link_set *set, struct database *database) {
  for (struct function_rows rows = {database, .only_with_code = true}; function_rows_next(&rows);) {
    const struct function_row *row = &rows.row;
    struct emitted_function function = {
        row->id,
        (uint32_t)row->code_bytes,
        row->template,
        row->name,
        .module = (uint32_t)map_get(&set->module_by_id, (uint64_t)row->module),
        .is_local = row->linkage == STORE_LOCAL,
        .fate = FATE_UNLINKED};
    if (!function.module)
      continue;
    struct emitting_module *module = module_of(set, function.module);
    module->functions++;
    function.home = module->is_full_lto ? find_home(set, database, row->id) : 0;
    function.home = function.home ? function.home : function.module;
    VECTOR_PUSH(&set->functions, function);
    *id_table_slot(&set->by_id, function.id) = (uint32_t)set->functions.count;
  }
  map_reserve(&set->by_name, set->functions.count);
  VECTOR_FOR_EACH(function, &set->functions) {
    function->earlier = (uint32_t)map_get(&set->by_name, function->name);
    map_put(&set->by_name, function->name, (uint64_t)(function - set->functions.items) + 1);
  }
}

// ---- Matching one link

struct matcher {
  struct link_set *set;
  struct link *link;
  struct map split_bytes; // of all the parts of a split function but the first, by whole_name()
  struct map votes;       // by module: how many of its functions the link has, with their sizes
  struct map taken;       // the modules that went into the link
};

static uint64_t whole_name(const struct linked_symbol *symbol) {
  return map_hash(symbol->name, elf_length_of_whole_function(symbol->name), 0);
}

static bool is_part(const struct linked_symbol *symbol) {
  return symbol->name[elf_length_of_whole_function(symbol->name)];
}

static bool has_size_of(const struct matcher *matcher, const struct linked_symbol *symbol,
                        const struct emitted_function *function) {
  if (symbol->same_as)
    symbol = &matcher->link->file.symbols.items[symbol->same_as - 1];
  return is_part(symbol) ||
         symbol->bytes + (int64_t)map_get(&matcher->split_bytes, function->name) == function->bytes;
}

// For "PROGRAM-", see describe_clang().
bool links_is_made_for(const struct emitting_module *module, const struct link *link) {
  if (!link->record.output[0])
    return false;
  const char *rest = text_after(module->product, link->record.output);
  // rustc's product lacks the "lib" and the ".so" of a shared library.
  const char *crate = text_after(path_basename(link->record.output), "lib");
  crate = crate ? text_after(crate, path_basename(module->product)) : NULL;
  return (rest && (!*rest || strcmp(rest, "-") == 0)) || (crate && strcmp(crate, ".so") == 0);
}

// How well a module fits as the one that an input of the link was compiled as: 0 if it cannot be,
// under 2 if only its functions speak for it, and more if its names do.
static double fit_of_module(const struct matcher *matcher, uint32_t number,
                            const struct linked_source *source) {
  const struct emitting_module *module = module_of(matcher->set, number);
  bool is_own = links_is_made_for(module, matcher->link);
  if (module->is_in_linker && !is_own && matcher->link->record.output[0])
    return 0;
  double fit = 1 + (double)map_get(&matcher->votes, number) / (double)(module->functions + 1);
  if (source && strcmp(path_basename(source->name), module->source) == 0)
    fit += 2 + 4 * (source->object[0] && path_has_suffix(module->product, source->object));
  return fit + 2 * is_own;
}

static const struct linked_source *source_of(const struct link *link,
                                             const struct linked_symbol *symbol) {
  return symbol->source ? &link->file.sources.items[symbol->source - 1] : NULL;
}

// Picks among the functions of the symbol's name: statics, copies of an inline function, or the
// same source compiled twice. Some linkers shorten code, so a function of another size may do.
static uint32_t find_function(const struct matcher *matcher, const struct linked_symbol *symbol) {
  const struct link_set *set = matcher->set;
  const struct linked_source *source = source_of(matcher->link, symbol);
  uint32_t best = 0;
  double best_fit = 0;
  for (uint32_t number = (uint32_t)map_get(&set->by_name, whole_name(symbol)); number;
       number = set->functions.items[number - 1].earlier) {
    const struct emitted_function *function = &set->functions.items[number - 1];
    const struct emitting_module *module = module_of(set, function->module);
    double fit = fit_of_module(matcher, function->module, source);
    bool is_same_size = has_size_of(matcher, symbol, function);
    if (!fit || (!is_same_size && (fit < 2 || !matcher->link->record.output[0])) ||
        (source && symbol->is_static && function->is_local && !module->is_full_lto &&
         strcmp(path_basename(source->name), module->source) != 0))
      continue;
    fit += 16 * is_same_size;
    if (fit >= best_fit) {
      best = number;
      best_fit = fit;
    }
  }
  return best;
}

static bool is_code(const struct link *link, const struct linked_symbol *symbol) {
  return link->file.sections.items[symbol->section].kind == BYTES_CODE;
}

static void count_votes(struct matcher *matcher) {
  const struct link_set *set = matcher->set;
  VECTOR_FOR_EACH(symbol, &matcher->link->file.symbols)
    if (is_part(symbol) && symbol->bytes)
      map_put(&matcher->split_bytes, whole_name(symbol),
              map_get(&matcher->split_bytes, whole_name(symbol)) + (uint64_t)symbol->bytes);
  VECTOR_FOR_EACH(symbol, &matcher->link->file.symbols)
    for (uint64_t number = map_get(&set->by_name, map_hash_string(symbol->name, 0)); number;
         number = set->functions.items[number - 1].earlier)
      if (has_size_of(matcher, symbol, &set->functions.items[number - 1]))
        map_count(&matcher->votes, set->functions.items[number - 1].module);
}

// The module of an input in which no function was matched, such as one that has only data.
static uint32_t find_module(const struct matcher *matcher, const struct linked_source *source) {
  const struct link_set *set = matcher->set;
  uint32_t best = 0;
  double best_fit = 0;
  for (uint32_t number =
           (uint32_t)map_get(&set->by_source, map_hash_string(path_basename(source->name), 0));
       number; number = module_of(set, number)->earlier) {
    double fit = fit_of_module(matcher, number, source);
    // Of two members of an archive with one name, the second is the other module.
    if (fit && source->object[0] && !map_get(&matcher->taken, number))
      fit += 1;
    if (fit && fit >= best_fit) {
      best = number;
      best_fit = fit;
    }
  }
  return best;
}

static bool have_one_source_name(const char *first, const char *second) {
  SCOPED(buffer) a = {0}, b = {0};
  names_source(&a, first);
  names_source(&b, second);
  return strcmp(buffer_string(&a), buffer_string(&b)) == 0;
}

// Of the symbols at one address, a recorded function gets the bytes.
static void prefer_recorded_name(struct link *link, size_t index) {
  struct linked_symbol *other = &link->file.symbols.items[index];
  struct linked_symbol *first = &link->file.symbols.items[other->same_as - 1];
  struct symbol_owner *owner = &link->owners[index], *keeper = &link->owners[other->same_as - 1];
  if (!owner->function || keeper->function)
    return;
  const char *name = first->name;
  first->name = other->name;
  other->name = name;
  *keeper = *owner;
  *owner = (struct symbol_owner){0};
}

// A symbol at another's address is folded code, unless it is just a second name: one that no
// compiler emitted a function for, or the second that a constructor has.
static bool is_folded(const struct link *link, size_t index) {
  const struct linked_symbol *symbols = link->file.symbols.items, *symbol = &symbols[index];
  uint32_t function = link->owners[index].function,
           kept = link->owners[symbol->same_as - 1].function;
  if (kept)
    return function && function != kept;
  return is_code(link, symbol) &&
         !have_one_source_name(symbol->name, symbols[symbol->same_as - 1].name) &&
         !have_one_source_name(symbol->name, symbols[index - 1].name);
}

static void match_functions(struct matcher *matcher, uint32_t *modules_of_sources) {
  struct link_set *set = matcher->set;
  struct link *link = matcher->link;
  for (size_t i = 0; i < link->file.symbols.count; i++) {
    const struct linked_symbol *symbol = &link->file.symbols.items[i];
    struct symbol_owner *owner = &link->owners[i];
    if (is_code(link, symbol) && (owner->function = find_function(matcher, symbol))) {
      const struct emitted_function *function = &set->functions.items[owner->function - 1];
      const struct linked_source *source = source_of(link, symbol);
      owner->module = function->home;
      map_add(&matcher->taken, function->module);
      if (source &&
          strcmp(path_basename(source->name), module_of(set, function->module)->source) == 0)
        modules_of_sources[symbol->source] = function->module;
    } else if (is_code(link,
                       symbol)) { // GNU ld's LTO is not recorded, but the compiles before it are
      owner->module = (uint32_t)map_get_unique(
          &set->homes, map_hash(symbol->name, names_length_before_promotion(symbol->name), 0));
    }
    if (symbol->same_as)
      prefer_recorded_name(link, i);
  }
  for (size_t i = 0; i < link->file.symbols.count; i++)
    link->owners[i].is_folded = link->file.symbols.items[i].same_as && is_folded(link, i);
}

static void lower(enum code_fate *fate, enum code_fate to) {
  *fate = MIN(*fate, to);
}

static void note_fates(struct matcher *matcher) {
  struct link_set *set = matcher->set;
  struct link *link = matcher->link;
  for (uint32_t number = 1; number <= set->modules.count; number++) {
    struct emitting_module *module = module_of(set, number);
    if (!map_get(&matcher->taken, number) && !links_is_made_for(module, link))
      continue;
    lower(&module->fate_of_rest, link->record.is_tool     ? FATE_IN_TOOL
                                 : link->file.is_stripped ? FATE_UNKNOWN
                                                          : FATE_UNUSED);
    if (link->record.modified_ns && module->run_start_ns > link->record.modified_ns)
      link->outdated_by = module->name;
  }
  for (size_t i = 0; !link->record.is_tool && i < link->file.symbols.count; i++)
    if (link->owners[i].function)
      lower(&set->functions.items[link->owners[i].function - 1].fate,
            link->owners[i].is_folded ? FATE_FOLDED : FATE_KEPT);
}

static void match_link(struct link_set *set, struct link *link) {
  struct matcher matcher = {set, .link = link};
  const struct linked_file *file = &link->file;
  link->owners = memory_allocate(file->symbols.count + 1, sizeof *link->owners);
  SCOPED_MEMORY uint32_t *modules = memory_allocate(file->sources.count + 1, sizeof *modules);
  if (set->functions.count)
    count_votes(&matcher);
  match_functions(&matcher, modules);
  // A file that the build did not link may only have the names of some sources in common with it.
  bool is_of_build = link->record.output[0] || matcher.taken.count;
  for (size_t i = 1; is_of_build && i <= file->sources.count; i++)
    if (!modules[i] && (modules[i] = find_module(&matcher, &file->sources.items[i - 1])))
      map_add(&matcher.taken, modules[i]);
  for (size_t i = 0; i < file->symbols.count; i++)
    if (!link->owners[i].module)
      link->owners[i].module = modules[file->symbols.items[i].source];
  note_fates(&matcher);
  map_free(&matcher.split_bytes);
  map_free(&matcher.votes);
  map_free(&matcher.taken);
}

static void link_free(struct link *link) {
  linked_file_free(&link->file);
  free(link->owners);
}

void links_match(struct link_set *set, struct database *database) {
  if (database) {
    read_modules(set, database);
    read_homes(set, database);
    read_functions(set, database);
  }
  size_t kept = 0;
  SCOPED(map) linked_names = {0};
  VECTOR_FOR_EACH(link, &set->links) {
    match_link(set, link);
    if (link->record.is_tool)
      link_free(link);
    else
      set->links.items[kept++] = *link;
  }
  set->links.count = kept;
  if (database)
    links_match_variables(set, database);
  VECTOR_FOR_EACH(function, &set->functions)
    if (function->fate <= FATE_FOLDED && !function->is_local)
      map_add(&linked_names, function->name);
  VECTOR_FOR_EACH(function, &set->functions) {
    lower(&function->fate, module_of(set, function->module)->fate_of_rest);
    if (function->fate == FATE_UNUSED && !function->is_local &&
        map_get(&linked_names, function->name))
      function->fate = FATE_DUPLICATE;
  }
}

void link_set_free(struct link_set *set) {
  VECTOR_FOR_EACH(link, &set->links)
    link_free(link);
  VECTOR_FREE(&set->links);
  VECTOR_FREE(&set->functions);
  VECTOR_FREE(&set->modules);
  id_table_free(&set->by_id);
  struct map *maps[] = {&set->by_name, &set->module_by_id, &set->by_source, &set->homes};
  for (size_t i = 0; i < COUNT_OF(maps); i++)
    map_free(maps[i]);
  arena_free(&set->arena);
}
