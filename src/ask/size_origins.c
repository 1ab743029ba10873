// Adds up code by the file, the line or the inlined callee that it came from. That is known from
// `record --collect +bytes`, or else from the DWARF of a binary.
#include "ask/size.h"

#include "base/path.h"
#include "base/text.h"
#include "binary/layout.h"
#include "names/names.h"
#include "wire/command.h"

struct adder {
  struct size_query *query;
  struct place_filter place;
  struct map copies; // by a row's function: how many of the linked files have it
  struct map seen;   // the functions that have had rows
  int64_t seen_bytes, located_bytes;

  // The current block, and two arrays indexed by its text numbers and site numbers.
  const struct code_block *block;
  struct text_facts {
    uint64_t hash;
    bool is_selected;
  } *texts;
  int64_t *site_bytes;
};

static uint64_t key_of_site(const struct adder *adder, const struct code_site *site) {
  return adder->texts[site->callee].hash * 31 + adder->texts[site->file].hash + site->line;
}

static struct size_group *group_of_site(struct adder *adder, const struct code_site *site) {
  return size_group_for(adder->query, key_of_site(adder, site),
                        (struct size_group){.label = code_block_text(adder->block, site->callee),
                                            .file = code_block_text(adder->block, site->file),
                                            .line = site->line});
}

static struct size_group *group_of_row(struct adder *adder, const struct code_row *row) {
  enum size_grouping grouping = adder->query->grouping;
  if (grouping == SIZE_BY_INLINEE)
    return row->site ? group_of_site(adder, &adder->block->sites.items[row->site - 1])
                     : size_remainder_for(adder->query, "(not inlined)");
  if (!row->file)
    return size_remainder_for(adder->query,
                              row->line == CODE_PADDING ? "(alignment)" : "(no source line)");
  uint32_t line = grouping == SIZE_BY_LINE ? row->line : 0;
  return size_group_for(
      adder->query, adder->texts[row->file].hash + line,
      (struct size_group){.file = code_block_text(adder->block, row->file), .line = line});
}

// Whether an enclosing inline site has the same callee, so that recursion is counted only once.
static bool is_inside_itself(const struct adder *adder, const struct code_site *site) {
  enum { DEEPEST = 1000 };
  const struct code_site *sites = adder->block->sites.items, *outer = site;
  for (int depth = 0; outer->parent && depth < DEEPEST; depth++)
    if (key_of_site(adder, outer = &sites[outer->parent - 1]) == key_of_site(adder, site))
      return true;
  return false;
}

static void add_up_sites(struct adder *adder) {
  for (size_t number = adder->block->sites.count; number > 0; number--) {
    const struct code_site *site = &adder->block->sites.items[number - 1];
    if (!adder->site_bytes[number])
      continue;
    adder->site_bytes[site->parent] += adder->site_bytes[number];
    struct size_group *group = group_of_site(adder, site);
    group->count++;
    group->largest_bytes = MAX(group->largest_bytes, adder->site_bytes[number]);
    group->total_bytes += is_inside_itself(adder, site) ? 0 : adder->site_bytes[number];
  }
}

static void add_block(struct adder *adder, const struct code_block *block) {
  const struct place_filter *place = &adder->place;
  SCOPED(arena) arena = {0};
  adder->block = block;
  adder->texts = memory_allocate(block->texts.count + 1, sizeof *adder->texts);
  adder->site_bytes = memory_allocate(block->sites.count + 1, sizeof *adder->site_bytes);
  adder->texts[0].is_selected = !place->path;
  for (size_t i = 0; i < block->texts.count; i++) {
    const char *text = block->texts.items[i];
    adder->texts[i + 1] = (struct text_facts){
        map_hash_string(text, 0),
        !place->path || place_match_path(&arena, place->path,
                                         path_resolve(&arena, adder->query->root, text), text)};
  }
  VECTOR_FOR_EACH(row, &block->rows) {
    int64_t bytes = row->bytes * (int64_t)map_get(&adder->copies, (uint64_t)row->function);
    if (!bytes)
      continue;
    map_add(&adder->seen, (uint64_t)row->function);
    adder->seen_bytes += bytes;
    adder->located_bytes += row->file ? bytes : 0;
    if (!adder->texts[row->file].is_selected || !place_has_line(place, row->line))
      continue;
    struct size_group *group = group_of_row(adder, row);
    group->bytes += bytes;
    group->memory_bytes += bytes;
    adder->site_bytes[row->site] += bytes;
  }
  if (adder->query->grouping == SIZE_BY_INLINEE)
    add_up_sites(adder);
  free(adder->texts);
  free(adder->site_bytes);
}

static void add_recorded_blocks(struct adder *adder) {
  struct size_query *query = adder->query;
  SCOPED(map) modules = {0}, counted = {0};
  VECTOR_FOR_EACH(part, &query->parts) {
    if (!part->function)
      continue;
    // A split function has several parts in one file.
    if (map_add(&counted, map_mix((uint64_t)part->function->id, (uintptr_t)part->link)))
      map_count(&adder->copies, (uint64_t)part->function->id);
    map_add(&modules, (uint64_t)query->set.modules.items[part->function->module - 1].id);
  }
  SCOPED(packer) packer = {0};
  SCOPED(code_block) block = {0};
  SQL_FOR_EACH(row, query->database, "SELECT module_id, data FROM code_block") {
    if (!map_get(&modules, (uint64_t)column_integer(row, 0)))
      continue;
    if (code_block_decode(&packer, column_bytes(row, 1), &block))
      add_block(adder, &block);
    else
      database_fail(query->database, "a block of code sizes is damaged");
  }
}

// What stands for a part in rows from DWARF. No recorded function has a negative id.
static int64_t id_in_dwarf(const struct size_query *query, const struct size_part *part) {
  return query->parts.items - part - 1;
}

static bool has_rows(const struct adder *adder, const struct size_part *part) {
  return (part->function && map_get(&adder->seen, (uint64_t)part->function->id)) ||
         map_get(&adder->seen, (uint64_t)id_in_dwarf(adder->query, part));
}

static void add_from_dwarf(struct adder *adder) {
  enum { ROWS_IN_A_BLOCK = 1 << 16 };
  struct size_query *query = adder->query;
  SCOPED(origin_reader) reader = {query->frames, query->root,
                                  .wants_sites = query->grouping == SIZE_BY_INLINEE};
  VECTOR_FOR_EACH(part, &query->parts) {
    if (part->symbol && part->kind == BYTES_CODE && part->bytes && !has_rows(adder, part) &&
        origin_reader_add(&reader, part->symbol, id_in_dwarf(query, part)))
      map_add(&adder->copies, (uint64_t)id_in_dwarf(query, part));
    if (reader.block.rows.count > ROWS_IN_A_BLOCK || part == VECTOR_LAST(&query->parts)) {
      add_block(adder, &reader.block);
      origin_reader_free(&reader);
    }
  }
}

// The source file that was compiled to make the part, or NULL.
static const char *file_of(const struct size_query *query, const struct size_part *part) {
  bool is_unit = query->frames && part->source &&
                 part->source >= part->link->file.sources.items + query->first_unit;
  const char *name = part->module ? part->module->name : is_unit ? part->source->name : NULL;
  return name && command_is_source_file(name) ? name : NULL;
}

// Whether the part's code would have an origin if it had been recorded with --collect +bytes. With
// debug information, code without one is what a compiler made up, such as __clang_call_terminate.
static bool is_uncollected(const struct size_query *query, const struct size_part *part) {
  return part->function && !(query->frames && query->frames->dwarf);
}

// The group of a part whose bytes have no origin.
static struct size_group *group_of_part(struct size_query *query, const struct size_part *part) {
  bool is_code = part->kind == BYTES_CODE;
  const char *file = query->grouping == SIZE_BY_FILE && (!is_code || query->is_whole_file)
                         ? file_of(query, part)
                         : NULL;
  if (file)
    return size_group_for(query, map_hash_string(file, 0), (struct size_group){.file = file});
  return size_remainder_for(query, size_part_is_rest(part)       ? byte_kind_words[part->kind].rest
                                   : !is_code                    ? "(variables and constants)"
                                   : is_uncollected(query, part) ? "(not collected)"
                                   : query->is_whole_file        ? "(no debug information)"
                                                                 : "(not recorded)");
}

static void add_the_rest(struct adder *adder) {
  struct size_query *query = adder->query;
  struct row_notes *notes = &query->request->notes;
  const char *path = adder->place.path;
  int64_t resized = -adder->seen_bytes, uncollected = 0;
  VECTOR_FOR_EACH(part, &query->parts) {
    if (has_rows(adder, part)) {
      resized += part->bytes;
      continue;
    }
    uncollected += is_uncollected(query, part) ? part->bytes : 0;
    if (!path)
      size_group_add(group_of_part(query, part), part);
  }
  if (resized && !path)
    size_group_add(size_remainder_for(query, "(resized by the linker)"),
                   &(struct size_part){.bytes = resized, .memory_bytes = resized});
  if (uncollected)
    row_notes_warn(notes,
                   "%s was recorded without the origin of its bytes; record with --collect +bytes",
                   adder->seen_bytes ? "some of the code" : "the build");
  else if (!adder->seen_bytes && query->frames && !query->frames->dwarf)
    row_notes_warn(notes, "the file has no debug information; build it with -gline-tables-only, "
                          "or record its build with --collect +bytes");
  if (adder->seen_bytes && !adder->located_bytes)
    row_notes_warn(notes,
                   "the code has no source locations; compile with -gline-tables-only (for cargo, "
                   "set debug = \"line-tables-only\"), or record clang with --force-locations");
  else if (adder->seen_bytes && path && !query->groups.count)
    row_notes_warn(notes, "no code came from there; `optscope size --by file` lists the files");
}

// A function that is inlined at its only call, as LTO does wherever it can, makes nothing larger,
// however large it is. Nor does one that is smaller than a call.
static void estimate_excess(struct size_query *query) {
  enum { BYTES_OF_A_CALL = 8 }; // the instruction, and moving an argument
  SCOPED(map) not_inlined = {0};
  VECTOR_FOR_EACH(part, &query->parts)
    if (part->symbol || part->function)
      map_add(&not_inlined, part->symbol
                                ? map_hash(part->symbol->name,
                                           names_length_before_promotion(part->symbol->name), 0)
                                : part->function->name);
  VECTOR_FOR_EACH(group, &query->groups) {
    int64_t kept =
        map_get(&not_inlined, map_hash_string(group->label, 0)) ? 0 : group->largest_bytes;
    group->excess_bytes = MAX(0, group->total_bytes - kept - BYTES_OF_A_CALL * group->count);
  }
}

void size_group_by_origin(struct size_query *query) {
  struct adder adder = {query, .place = request_place(query->request)};
  if (query->database)
    add_recorded_blocks(&adder);
  if (query->frames)
    add_from_dwarf(&adder);
  add_the_rest(&adder);
  if (query->grouping == SIZE_BY_INLINEE)
    estimate_excess(query);
  map_free(&adder.copies);
  map_free(&adder.seen);
}
