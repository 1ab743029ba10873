// What DWARF adds to a layout: the unit of each symbol, and the lines and inlined calls of its
// code.
#include "binary/layout.h"

#include "base/cursor.h"
#include "base/path.h"

#include <dwarf.h>

enum { DEEPEST_NESTING = 200 };

static const char *shown_path(struct arena *arena, const char *root, const char *path) {
  return arena_string(arena, path[0] == '/' ? path_from_root(arena, root, path) : path);
}

// ---- Units

// The address of a variable that has a fixed one, or 0.
static uint64_t address_of(const struct dwarf_unit *unit, Dwarf_Die *variable) {
  Dwarf_Attribute attribute;
  Dwarf_Block block;
  Dwarf_Op *operations;
  size_t count;
  if (dwarf_formblock(dwarf_attr(variable, DW_AT_location, &attribute), &block) != 0)
    return 0;
  struct cursor in = cursor_over(block.data, block.length);
  uint64_t operation = cursor_fixed(&in, 1);
  if (operation == DW_OP_addr)
    return cursor_left(&in) <= sizeof(uint64_t) ? cursor_fixed(&in, cursor_left(&in)) : 0;
  if (operation != DW_OP_addrx && operation != DW_OP_GNU_addr_index)
    return 0;
  if (unit->split)
    return split_unit_address(unit->split, cursor_varint(&in));
  Dwarf_Attribute entry;
  Dwarf_Addr address;
  return dwarf_getlocation(&attribute, &operations, &count) == 0 && count == 1 &&
                 dwarf_getlocation_attr(&attribute, operations, &entry) == 0 &&
                 dwarf_formaddr(&entry, &address) == 0
             ? address
             : 0;
}

// Puts the unit into `units` under the address of each of its variables.
static void find_variables(struct dwarf_unit *unit, Dwarf_Die *parent, int depth,
                           struct map *units) {
  Dwarf_Die entry;
  if (depth > DEEPEST_NESTING || dwarf_child(parent, &entry) != 0)
    return;
  do {
    int tag = dwarf_tag(&entry);
    uint64_t address = tag == DW_TAG_variable ? address_of(unit, &entry) : 0;
    if (address && !map_get(units, address))
      map_put(units, address, (uintptr_t)unit);
    if (tag == DW_TAG_namespace || tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block)
      find_variables(unit, &entry, depth + 1, units);
  } while (dwarf_siblingof(&entry, &entry) == 0);
}

static struct linked_source source_of(struct linked_file *layout, struct dwarf_frames *frames,
                                      struct dwarf_unit *unit, const char *root) {
  Dwarf_Die entry = dwarf_unit_root(frames, unit);
  const char *name = unit->split || !split_unit_name(&entry) ? dwarf_entry_text(&entry, DW_AT_name)
                                                             : split_unit_name(&entry);
  const char *folder = dwarf_entry_text(&unit->entry, DW_AT_comp_dir);
  name = name ? name : "(unnamed)";
  if (name[0] == '/' || (folder && folder[0] == '/'))
    name = path_resolve(&layout->arena, name[0] == '/' ? "/" : folder, name);
  return (struct linked_source){shown_path(&layout->arena, root, name), "", ""};
}

void layout_add_units(struct linked_file *layout, struct dwarf_frames *frames, const char *root,
                      bool keeps_inputs) {
  SCOPED(map) variables = {0}, numbers = {0}, of_statics = {0};
  VECTOR_FOR_EACH(unit, &frames->units) {
    Dwarf_Die entry = dwarf_unit_root(frames, unit);
    find_variables(unit, &entry, 0, &variables);
  }
  VECTOR_FOR_EACH(symbol, &layout->symbols) {
    struct dwarf_unit *unit = layout->sections.items[symbol->section].kind == BYTES_CODE
                                  ? dwarf_frames_unit_at(frames, symbol->address)
                                  : map_pointer(&variables, symbol->address);
    if (!unit ||
        (keeps_inputs && symbol->source && layout->sources.items[symbol->source - 1].object[0]))
      continue;
    uint64_t number = VECTOR_INTERN(&layout->sources, &numbers, (uintptr_t)unit,
                                    source_of(layout, frames, unit, root));
    if (symbol->source && !symbol->same_as)
      map_offer(&of_statics, symbol->source, number);
    symbol->source = (uint32_t)number;
  }
  // A static that DWARF does not describe is in the unit of the other statics of its file.
  VECTOR_FOR_EACH(symbol, &layout->symbols)
    if (map_get_unique(&of_statics, symbol->source))
      symbol->source = (uint32_t)map_get(&of_statics, symbol->source);
}

// ---- Lines and inlined calls

// Texts are told apart by their addresses, which is quicker. Equal ones are joined later.
static uint32_t text_number(struct origin_reader *reader, const char *text, bool is_path) {
  if (!text)
    return 0;
  return (uint32_t)VECTOR_INTERN(&reader->block.texts, &reader->texts, (uintptr_t)text,
                                 is_path ? shown_path(&reader->arena, reader->root, text) : text);
}

static uint32_t site_number(struct origin_reader *reader, struct dwarf_unit *unit,
                            struct dwarf_scope *scope) {
  if (!scope || !scope->caller)
    return 0;
  uint64_t known = map_get(&reader->sites, (uintptr_t)scope);
  if (known)
    return (uint32_t)known;
  struct source_frame callee = dwarf_unit_definition(reader->frames, unit, &scope->entry);
  struct code_site site = {
      site_number(reader, unit, &unit->scopes.items[scope->caller - 1]),
      text_number(reader, callee.function ? callee.function : "(unnamed)", false),
      text_number(reader, callee.file, true), callee.first_line};
  return (uint32_t)VECTOR_INTERN(&reader->block.sites, &reader->sites, (uintptr_t)scope, site);
}

bool origin_reader_add(struct origin_reader *reader, const struct linked_symbol *symbol,
                       int64_t function) {
  struct dwarf_unit *unit = dwarf_frames_unit_at(reader->frames, symbol->address);
  uint64_t end = symbol->address + (uint64_t)symbol->bytes;
  if (!unit || symbol->bytes > UINT32_MAX || end < symbol->address)
    return false;
  const struct line_table *lines = dwarf_unit_lines(reader->frames, unit);
  const struct line_row *line = line_table_first_from(lines, symbol->address);
  if (!line || line->start >= end)
    return false;
  for (uint64_t at = symbol->address, next; at < end; at = next) {
    while (line && line->end <= at)
      line = line == VECTOR_LAST(&lines->rows) ? NULL : line + 1;
    bool has_line = line && line->start <= at;
    next = MIN(end, !line ? end : has_line ? line->end : line->start);
    struct code_row row = {.function = function};
    if (has_line && line->line)
      row.file = text_number(reader, line_table_file(lines, line->file), true);
    row.line = row.file ? line->line : CODE_NO_LOCATION;
    if (reader->wants_sites)
      row.site = site_number(reader, unit, dwarf_unit_scope_at(reader->frames, unit, at, &next));
    row.bytes = (uint32_t)(next - at);
    VECTOR_PUSH(&reader->block.rows, row);
  }
  return true;
}

void origin_reader_free(struct origin_reader *reader) {
  code_block_free(&reader->block);
  map_free(&reader->texts);
  map_free(&reader->sites);
  arena_free(&reader->arena);
}
