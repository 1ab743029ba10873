// libdw's own lookups need .debug_aranges, which clang does not write, and walk a unit's whole tree
// for each address. So each unit's functions and inlined calls are put in a sorted list once.
#include "binary/dwarf_frames.h"

#include "base/sorted.h"

#include <dwarf.h>

enum { DEEPEST_NESTING = 2000 };
enum { CALL_DISCRIMINATOR = 0x2136 }; // DW_AT_GNU_discriminator, which dwarf.h lacks

// ---- Ranges

static bool add_ranges(range_list *ranges, const struct split_unit *split, Dwarf_Die *entry,
                       uint32_t depth, size_t item) {
  size_t before = ranges->count;
  Dwarf_Addr base, start, end;
  for (ptrdiff_t at = 0; (at = split ? split_unit_ranges(split, entry, at, &base, &start, &end)
                                     : dwarf_ranges(entry, at, &base, &start, &end)) > 0;)
    if (start > 1 && start < end) // the linker moves discarded code to 0 or 1
      VECTOR_PUSH(ranges, (struct address_range){start, end, depth, (uint32_t)item, 0});
  return ranges->count > before;
}

DEFINE_ORDER(outermost_first, struct address_range, UP(start), UP(depth), DOWN(item))

// Starts at range `number` (its index + 1), and follows `outer` until a range holds the address.
// Returns that range's number, or 0.
static uint32_t climb(const range_list *ranges, uint32_t number, uint64_t address) {
  while (number && ranges->items[number - 1].end <= address)
    number = ranges->items[number - 1].outer;
  return number;
}

static void sort_ranges(range_list *ranges) {
  VECTOR_SORT(ranges, outermost_first);
  for (uint32_t i = 0; i < ranges->count; i++)
    ranges->items[i].outer = climb(ranges, i, ranges->items[i].start);
}

static const struct address_range *innermost_range(const range_list *ranges, uint64_t address) {
  size_t started = COUNT_LEADING(i, ranges->count, ranges->items[i].start <= address);
  uint32_t number = climb(ranges, (uint32_t)started, address);
  return number ? &ranges->items[number - 1] : NULL;
}

// ---- Units

const char *dwarf_entry_text(Dwarf_Die *entry, unsigned name) {
  Dwarf_Attribute attribute;
  return dwarf_formstring(dwarf_attr_integrate(entry, name, &attribute));
}

static uint32_t number_of(Dwarf_Die *entry, unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Word number;
  return dwarf_formudata(dwarf_attr_integrate(entry, name, &attribute), &number) == 0
             ? (uint32_t)number
             : 0;
}

void dwarf_frames_open(struct dwarf_frames *frames, const struct elf_file *file) {
  *frames = (struct dwarf_frames){.sections = {elf_file_bytes_named(file, ".debug_line"),
                                               elf_file_bytes_named(file, ".debug_line_str"),
                                               elf_file_bytes_named(file, ".debug_str")}};
  frames->dwarf = elf_file_dwarf(file);
  const struct elf_section *info = elf_file_section(file, ".debug_info", NULL);
  frames->is_damaged = info && info->size && !elf_file_bytes_named(file, ".debug_info").bytes;
  frames->split_files = (struct split_files){.linked = file, .program = file->path};
  struct dwarf_unit unit = {0};
  for (Dwarf_CU *at = NULL; frames->dwarf && dwarf_get_units(frames->dwarf, at, &at, NULL, NULL,
                                                             &unit.entry, NULL) == 0;) {
    if (!unit.entry.addr)
      continue;
    if (dwarf_hasattr(&unit.entry, DW_AT_low_pc) || dwarf_hasattr(&unit.entry, DW_AT_ranges))
      add_ranges(&frames->unit_ranges, NULL, &unit.entry, 0, frames->units.count);
    VECTOR_PUSH(&frames->units, unit);
    map_put(&frames->unit_numbers, (uintptr_t)at, frames->units.count);
  }
  sort_ranges(&frames->unit_ranges);
}

void dwarf_frames_close(struct dwarf_frames *frames) {
  VECTOR_FOR_EACH(unit, &frames->units) {
    split_unit_close(unit->split);
    line_table_free(&unit->lines);
    VECTOR_FREE(&unit->scopes);
    VECTOR_FREE(&unit->ranges);
  }
  VECTOR_FREE(&frames->units);
  VECTOR_FREE(&frames->unit_ranges);
  map_free(&frames->unit_numbers);
  split_files_free(&frames->split_files);
  arena_free(&frames->arena);
  dwarf_end(frames->dwarf);
  frames->dwarf = NULL;
}

static void read_scopes(struct dwarf_unit *unit, Dwarf_Die *parent, uint32_t caller,
                        uint32_t depth) {
  Dwarf_Die entry;
  if (depth > DEEPEST_NESTING || dwarf_child(parent, &entry) != 0)
    return;
  do {
    int tag = dwarf_tag(&entry);
    uint32_t inner = caller;
    if ((tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine) &&
        add_ranges(&unit->ranges, unit->split, &entry, depth, unit->scopes.count)) {
      VECTOR_PUSH(&unit->scopes,
                  (struct dwarf_scope){entry, tag == DW_TAG_subprogram ? 0 : caller});
      inner = (uint32_t)unit->scopes.count;
    }
    read_scopes(unit, &entry, inner, depth + 1);
  } while (dwarf_siblingof(&entry, &entry) == 0);
}

struct dwarf_unit *dwarf_frames_unit_at(struct dwarf_frames *frames, uint64_t address) {
  const struct address_range *range = innermost_range(&frames->unit_ranges, address);
  return range ? &frames->units.items[range->item] : NULL;
}

const struct line_table *dwarf_unit_lines(struct dwarf_frames *frames, struct dwarf_unit *unit) {
  Dwarf_Attribute attribute;
  Dwarf_Word offset;
  if (!unit->has_lines &&
      dwarf_formudata(dwarf_attr(&unit->entry, DW_AT_stmt_list, &attribute), &offset) == 0)
    frames->is_damaged |=
        !line_table_read(&unit->lines, &frames->sections, offset,
                         dwarf_entry_text(&unit->entry, DW_AT_comp_dir), &frames->arena);
  unit->has_lines = true;
  return &unit->lines;
}

Dwarf_Die dwarf_unit_root(struct dwarf_frames *frames, struct dwarf_unit *unit) {
  if (!unit->has_looked_for_split && split_unit_name(&unit->entry)) {
    unit->split = split_unit_open(&frames->split_files, &unit->entry);
    frames->lacks_split |= !unit->split;
  }
  unit->has_looked_for_split = true;
  return unit->split ? unit->split->root : unit->entry;
}

struct dwarf_scope *dwarf_unit_scope_at(struct dwarf_frames *frames, struct dwarf_unit *unit,
                                        uint64_t address, uint64_t *end) {
  const range_list *ranges = &unit->ranges;
  if (!unit->has_scopes) {
    unit->has_scopes = true;
    Dwarf_Die root = dwarf_unit_root(frames, unit);
    read_scopes(unit, &root, 0, 0);
    sort_ranges(&unit->ranges);
  }
  size_t started = COUNT_LEADING(i, ranges->count, ranges->items[i].start <= address);
  if (started < ranges->count)
    *end = MIN(*end, ranges->items[started].start);
  uint32_t number = climb(ranges, (uint32_t)started, address);
  if (!number)
    return NULL;
  *end = MIN(*end, ranges->items[number - 1].end);
  return &unit->scopes.items[ranges->items[number - 1].item];
}

// ---- Frames

static void name_frame(struct source_frame *frame, Dwarf_Die *entry) {
  static const unsigned names[] = {DW_AT_linkage_name, DW_AT_MIPS_linkage_name, DW_AT_name};
  for (size_t i = 0; i < COUNT_OF(names) && !frame->function; i++)
    frame->function = dwarf_entry_text(entry, names[i]);
  frame->first_line = number_of(entry, DW_AT_decl_line);
}

struct source_frame dwarf_unit_definition(struct dwarf_frames *frames, struct dwarf_unit *unit,
                                          Dwarf_Die *entry) {
  struct source_frame frame = {0};
  name_frame(&frame, entry);
  // After LTO the function may be defined in another unit, which numbers its files differently.
  Dwarf_Attribute attribute;
  Dwarf_Word file;
  if (dwarf_formudata(dwarf_attr_integrate(entry, DW_AT_decl_file, &attribute), &file) != 0)
    return frame;
  struct dwarf_unit *home =
      VECTOR_FIND(&frames->units, &frames->unit_numbers, (uintptr_t)attribute.cu);
  frame.file = line_table_file(dwarf_unit_lines(frames, home ? home : unit), file);
  return frame;
}

static struct source_frame call_of(const struct dwarf_unit *unit, Dwarf_Die *entry) {
  return (struct source_frame){.file =
                                   line_table_file(&unit->lines, number_of(entry, DW_AT_call_file)),
                               .line = number_of(entry, DW_AT_call_line),
                               .column = number_of(entry, DW_AT_call_column),
                               .discriminator = number_of(entry, CALL_DISCRIMINATOR)};
}

uint64_t dwarf_frames_at(struct dwarf_frames *frames, uint64_t address, source_stack *stack) {
  stack->count = 0;
  struct dwarf_unit *unit = dwarf_frames_unit_at(frames, address);
  const struct line_row *row =
      unit ? line_table_first_from(dwarf_unit_lines(frames, unit), address) : NULL;
  if (!row || row->start > address)
    return row ? row->start : 0;
  struct source_frame frame = {NULL, line_table_file(&unit->lines, row->file), row->line,
                               row->column, .discriminator = row->discriminator};
  for (struct dwarf_scope *scope = dwarf_unit_scope_at(frames, unit, address, &(uint64_t){0});
       scope; scope = &unit->scopes.items[scope->caller - 1]) {
    name_frame(&frame, &scope->entry);
    if (!scope->caller)
      break;
    VECTOR_PUSH(stack, frame);
    frame = call_of(unit, &scope->entry);
  }
  VECTOR_PUSH(stack, frame);
  return row->end;
}
