// The linked files of two builds: their totals, and the changes that no recorded function accounts
// for. Those are in variables, in code from elsewhere, and in the tables that the linker makes.
#include "compare/steps.h"

#include "base/path.h"
#include "base/text.h"
#include "names/names.h"

// Constants without a symbol, and unwind tables, change by a few bytes with almost any edit.
enum { SMALLEST_CHANGE_OF_A_SYMBOL = 128, SMALLEST_CHANGE_OF_A_KIND = 1024 };

static void match_side(void *state, enum side side) {
  struct comparison *comparison = state;
  links_match(&comparison->link_sets[side], comparison->databases[side]);
}

void links_open(struct comparison *comparison) {
  struct link_set *sets = comparison->link_sets = memory_allocate(SIDES, sizeof *sets);
  const char *problem = NULL;
  for (enum side side = OLD; side < SIDES; side++)
    links_read(&sets[side], comparison->databases[side], 0);
  if (sets[OLD].links.count || sets[NEW].links.count)
    on_both_sides(match_side, comparison);
  for (enum side side = OLD; side < SIDES; side++) {
    VECTOR_FOR_EACH(link, &sets[side].links) {
      comparison->has_stripped_link |= link->file.is_stripped;
      if (link->outdated_by)
        problem =
            arena_format(&comparison->arena, "in %s, %s was not linked again after %s was compiled",
                         side_name(side), link->record.path, link->outdated_by);
    }
  }
  if (!sets[OLD].links.count != !sets[NEW].links.count)
    problem = sets[OLD].links.count ? "NEW has no linked file" : "OLD has no linked file";
  comparison->why_no_links = problem;
  comparison->has_links = !problem && sets[OLD].links.count;
}

void links_close(struct comparison *comparison) {
  for (enum side side = OLD; comparison->link_sets && side < SIDES; side++)
    link_set_free(&comparison->link_sets[side]);
  free(comparison->link_sets);
}

enum code_fate links_fate(const struct comparison *comparison, enum side side, int64_t function) {
  const struct emitted_function *found =
      comparison->has_links ? links_function(&comparison->link_sets[side], function) : NULL;
  // What a stripped file lacks is not known, so neither side may leave anything out.
  return !found || (comparison->has_stripped_link && found->fate != FATE_IN_TOOL) ? FATE_UNLINKED
                                                                                  : found->fate;
}

bool links_took(const struct comparison *comparison, enum side side, int64_t module) {
  const struct link_set *set = &comparison->link_sets[side];
  const struct emitting_module *found =
      comparison->has_links ? VECTOR_FIND(&set->modules, &set->module_by_id, (uint64_t)module)
                            : NULL;
  return found && found->fate_of_rest != FATE_UNLINKED;
}

// ---- Changes

// A variable, a function that was not recorded, an archive, or all of one kind without a symbol.
struct item {
  enum byte_kind kind;
  const char *symbol, *label; // one of these is set
  const char *place;          // its module, or the linked file
  int64_t bytes[SIDES];
};

struct items {
  VECTOR(struct item) all;
  struct map numbers;
  struct buffer key;
  struct map moved; // by key_of_path() of a file of NEW: that of the file of OLD that it is
};

// cargo ends the names of test programs with a hash of their settings.
static uint64_t key_of_path(const char *path) {
  enum { HASH_DIGITS = 16 };
  const char *dash = strrchr(path, '-');
  bool has_hash = dash && strspn(dash + 1, "0123456789abcdef") == HASH_DIGITS;
  return map_hash(path, has_hash ? (size_t)(dash - path) : strlen(path), 0);
}

static uint64_t key_of_link(const struct items *items, const struct link *link) {
  uint64_t key = key_of_path(link->record.path), moved = map_get(&items->moved, key);
  return moved ? moved : key;
}

// Sets a bit for each side that has the file.
static void find_sides(const struct items *items, const struct link_set *sets, struct map *sides) {
  for (enum side side = OLD; side < SIDES; side++)
    VECTOR_FOR_EACH(link, &sets[side].links)
      map_put(sides, key_of_link(items, link),
              map_get(sides, key_of_link(items, link)) | 1U << side);
}

// Two builds often have their own folders, and a library has its version in its name. So among the
// files that only one side has, this pairs those whose names are the same up to a ".so". Without
// `by_name`, it pairs the last one that each side has left.
static void pair_moved_files(struct items *items, const struct link_set *sets, bool by_name) {
  SCOPED(map) sides = {0}, old = {0}, new = {0};
  find_sides(items, sets, &sides);
  SCOPED_VECTOR(uint64_t) names = {0};
  for (enum side side = OLD; side < SIDES; side++)
    VECTOR_FOR_EACH(link, &sets[side].links) {
      if (map_get(&sides, key_of_link(items, link)) != 1U << side)
        continue;
      const char *name = by_name ? path_basename(link->record.path) : "";
      const char *version = strstr(name, ".so.");
      VECTOR_PUSH(&names,
                  version ? map_hash(name, (size_t)(version - name), 0) : key_of_path(name));
      map_offer(side == OLD ? &old : &new, *VECTOR_LAST(&names), key_of_path(link->record.path));
    }
  VECTOR_FOR_EACH(name, &names)
    if (map_get_unique(&old, *name) && map_get_unique(&new, *name))
      map_put(&items->moved, map_get(&new, *name), map_get(&old, *name));
}

static void add_symbol(struct items *items, const struct link_set *set, const struct link *link,
                       size_t index, enum side side) {
  const struct linked_symbol *symbol = &link->file.symbols.items[index];
  const struct linked_source *source =
      symbol->source ? &link->file.sources.items[symbol->source - 1] : NULL;
  uint32_t module = link->owners[index].module;
  struct item item = {link->file.sections.items[symbol->section].kind, .symbol = symbol->name,
                      .place = module ? set->modules.items[module - 1].name : link->record.path};
  items->key.length = 0;
  if (!module && source && source->archive[0]) {
    item = (struct item){BYTES_CODE, .label = source->archive, .place = link->record.path};
    // The names of Rust's libraries have a hash after a dash.
    buffer_append(&items->key, item.label,
                  strcspn(item.label, text_ends_with(item.label, ".rlib") ? "-" : ""));
  } else {
    names_stable_key(&items->key, symbol->name, symbol->is_static && module ? item.place : NULL);
  }
  uint64_t key = map_hash_string(buffer_string(&items->key), key_of_link(items, link));
  add_wrapping(&VECTOR_FIND_OR_PUSH(&items->all, &items->numbers, key, item)->bytes[side],
               symbol->bytes);
}

static void add_link(struct items *items, const struct comparison *comparison,
                     const struct link *link, enum side side) {
  bool names_symbols = !comparison->has_stripped_link;
  for (size_t i = 0; names_symbols && i < link->file.symbols.count; i++)
    if (!link->owners[i].function)
      add_symbol(items, &comparison->link_sets[side], link, i, side);
  VECTOR_FOR_EACH(section, &link->file.sections) {
    if (section->kind >= PROGRAM_KINDS || (section->kind == BYTES_CODE && !names_symbols))
      continue;
    struct item rest = {section->kind, .label = byte_kind_words[section->kind].rest,
                        .place = link->record.path};
    struct item *item = VECTOR_FIND_OR_PUSH(&items->all, &items->numbers,
                                            map_mix(key_of_link(items, link), section->kind), rest);
    add_wrapping(&item->bytes[side],
                 section->memory_bytes - (names_symbols ? section->symbol_bytes : 0));
  }
}

// The module whose object has gained, or lost, the most read-only data. That includes unwind
// tables.
static const char *module_of_constants(const struct comparison *comparison, int sign) {
  const char *name = NULL;
  double most = 0;
  VECTOR_FOR_EACH(unit, &comparison->units) {
    double growth = sign * ((double)unit->on[NEW].section_bytes[SECTION_READ_ONLY] -
                            (double)unit->on[OLD].section_bytes[SECTION_READ_ONLY]);
    name = growth > most ? unit->name : name;
    most = MAX(most, growth);
  }
  return name;
}

static const char *cause_of(struct comparison *comparison, const struct item *item) {
  bool grew = item->bytes[NEW] > item->bytes[OLD];
  const char *verb = !item->bytes[OLD]   ? "is new"
                     : !item->bytes[NEW] ? "is gone"
                     : grew              ? "grew"
                                         : "shrank";
  if (item->symbol)
    return arena_format(&comparison->arena, "%s %s",
                        item->kind == BYTES_CODE ? "this function, whose compile was not recorded,"
                        : item->kind == BYTES_READ_ONLY ? "this constant table"
                        : item->kind == BYTES_BSS       ? "this zero-filled variable"
                                                        : "this variable or table",
                        verb);
  if (item->label != byte_kind_words[item->kind].rest)
    return grew ? "more of this library is linked in" : "less of this library is linked in";
  if (item->kind != BYTES_READ_ONLY)
    return NULL;
  const char *module = module_of_constants(comparison, grew ? 1 : -1);
  return arena_format(&comparison->arena, "string literals, switch tables and other constants%s%s",
                      module ? ", most of them from " : "", module ? module : "");
}

static void report(struct comparison *comparison, const struct item *item) {
  struct arena *arena = &comparison->arena;
  double growth = (double)item->bytes[NEW] - (double)item->bytes[OLD];
  if (MAX(growth, -growth) <
      (item->symbol ? SMALLEST_CHANGE_OF_A_SYMBOL : SMALLEST_CHANGE_OF_A_KIND))
    return;
  bool is_data = item->kind >= BYTES_READ_ONLY && item->kind <= BYTES_BSS;
  VECTOR_PUSH(&comparison->changes,
              (struct change){is_data ? CHANGE_DATA : CHANGE_LINKED, .function = NO_FUNCTION,
                              .values = {item->bytes[OLD], item->bytes[NEW]},
                              .cause = cause_of(comparison, item), .module = item->place,
                              .name = item->symbol ? ARENA_TEXT(arena, names_source, item->symbol)
                                                   : item->label,
                              .symbol = item->symbol});
}

void links_compare(struct comparison *comparison) {
  if (!comparison->has_links)
    return;
  struct items items = {0};
  pair_moved_files(&items, comparison->link_sets, true);
  pair_moved_files(&items, comparison->link_sets, false);
  SCOPED(map) sides = {0};
  find_sides(&items, comparison->link_sets, &sides);
  int64_t in_functions[SIDES] = {0};
  for (enum side side = OLD; side < SIDES; side++)
    VECTOR_FOR_EACH(link, &comparison->link_sets[side].links) {
      linked_file_add_kinds(&link->file, comparison->linked_bytes[side]);
      VECTOR_FOR_EACH(section, &link->file.sections)
        add_wrapping(&in_functions[side], section->kind == BYTES_CODE ? section->symbol_bytes : 0);
    }
  for (enum side side = OLD; side < SIDES; side++)
    VECTOR_FOR_EACH(link, &comparison->link_sets[side].links) {
      if (map_get(&sides, key_of_link(&items, link)) != 1U << side) {
        add_link(&items, comparison, link, side);
        continue;
      }
      int64_t kinds[PROGRAM_KINDS] = {0};
      linked_file_add_kinds(&link->file, kinds);
      struct change change = {CHANGE_LINKED, .function = NO_FUNCTION, .module = link->record.path,
                              .name = link->record.path,
                              .cause = side == NEW ? "this file is new"
                                                   : "this file is no longer linked"};
      change.values[side] = linked_sum(kinds);
      VECTOR_PUSH(&comparison->changes, change);
    }
  VECTOR_FOR_EACH(item, &items.all)
    report(comparison, item);
  if (in_functions[OLD] == in_functions[NEW] && !comparison->has_stripped_link)
    objects_note_padding(comparison, comparison->linked_bytes[OLD][BYTES_CODE],
                         comparison->linked_bytes[NEW][BYTES_CODE]);
  VECTOR_FREE(&items.all);
  map_free(&items.numbers);
  map_free(&items.moved);
  buffer_free(&items.key);
}
