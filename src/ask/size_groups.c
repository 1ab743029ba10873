#include "ask/size_groups.h"

#include "base/path.h"
#include "base/text.h"
#include "store/code_block.h"
#include "store/reader.h"

struct adder {
  const struct size_request *request;
  const struct selection *selection;
  size_group_list *groups;
  struct arena *arena;
  const char *root;
  struct map numbers; // of the groups, from 1
  int64_t seen_bytes, located_bytes;

  // The current block, and two arrays indexed by its text numbers and site numbers.
  struct code_block block;
  struct text_facts {
    uint64_t hash;
    bool is_selected;
  } *texts;
  int64_t *site_bytes;
};

// Returns the group for `key`. If there is none, adds `wanted`, copying its strings.
static struct size_group *group_for(struct adder *adder, uint64_t key, struct size_group wanted) {
  uint64_t number = map_get(&adder->numbers, key);
  if (!number) {
    wanted.label = arena_string(adder->arena, wanted.label);
    wanted.file = arena_string(adder->arena, wanted.file);
    VECTOR_PUSH(adder->groups, wanted);
    map_put(&adder->numbers, key, number = adder->groups->count);
  }
  return &adder->groups->items[number - 1];
}

static struct size_group *remainder_for(struct adder *adder, const char *label) {
  return group_for(adder, map_hash_string(label, 1),
                   (struct size_group){.label = label, .is_remainder = true});
}

static uint64_t key_of_site(const struct adder *adder, const struct code_site *site) {
  return adder->texts[site->callee].hash * 31 + adder->texts[site->file].hash + site->line;
}

static struct size_group *group_of_site(struct adder *adder, const struct code_site *site) {
  return group_for(adder, key_of_site(adder, site),
                   (struct size_group){.label = code_block_text(&adder->block, site->callee),
                                       .file = code_block_text(&adder->block, site->file),
                                       .line = site->line});
}

static struct size_group *group_of_row(struct adder *adder, const struct code_row *row) {
  enum size_grouping grouping = adder->request->grouping;
  if (grouping == SIZE_BY_INLINEE)
    return row->site ? group_of_site(adder, &adder->block.sites.items[row->site - 1])
                     : remainder_for(adder, "(not inlined)");
  if (!row->file)
    return remainder_for(adder, row->line == CODE_PADDING ? "(alignment)" : "(no source line)");
  uint32_t line = grouping == SIZE_BY_LINE ? row->line : 0;
  return group_for(
      adder, adder->texts[row->file].hash + line,
      (struct size_group){.file = code_block_text(&adder->block, row->file), .line = line});
}

// Whether an enclosing inline site has the same callee, so that recursion is counted only once.
static bool is_inside_itself(const struct adder *adder, const struct code_site *site) {
  enum { DEEPEST = 1000 };
  const struct code_site *sites = adder->block.sites.items, *outer = site;
  for (int depth = 0; outer->parent && depth < DEEPEST; depth++)
    if (key_of_site(adder, outer = &sites[outer->parent - 1]) == key_of_site(adder, site))
      return true;
  return false;
}

static void add_up_sites(struct adder *adder) {
  for (size_t number = adder->block.sites.count; number > 0; number--) {
    const struct code_site *site = &adder->block.sites.items[number - 1];
    if (!adder->site_bytes[number])
      continue;
    adder->site_bytes[site->parent] += adder->site_bytes[number];
    struct size_group *group = group_of_site(adder, site);
    group->count++;
    group->total_bytes += is_inside_itself(adder, site) ? 0 : adder->site_bytes[number];
  }
}

static void add_block(struct adder *adder) {
  const struct code_block *block = &adder->block;
  const struct place_filter *place = &adder->request->place;
  SCOPED(arena) arena = {0};
  adder->texts = memory_allocate(block->texts.count + 1, sizeof *adder->texts);
  adder->site_bytes = memory_allocate(block->sites.count + 1, sizeof *adder->site_bytes);
  adder->texts[0].is_selected = !place->path;
  for (size_t i = 0; i < block->texts.count; i++) {
    const char *text = block->texts.items[i];
    adder->texts[i + 1] = (struct text_facts){
        map_hash_string(text, 0),
        !place->path ||
            place_match_path(&arena, place->path, path_resolve(&arena, adder->root, text), text)};
  }
  VECTOR_FOR_EACH(row, &block->rows) {
    if (!id_set_holds(&adder->selection->functions, row->function))
      continue;
    adder->seen_bytes += row->bytes;
    adder->located_bytes += row->file ? row->bytes : 0;
    if (!adder->texts[row->file].is_selected || !place_has_line(place, row->line))
      continue;
    group_of_row(adder, row)->bytes += row->bytes;
    adder->site_bytes[row->site] += row->bytes;
  }
  if (adder->request->grouping == SIZE_BY_INLINEE)
    add_up_sites(adder);
  free(adder->texts);
  free(adder->site_bytes);
}

static void explain_gaps(struct adder *adder, int64_t total_bytes, struct row_notes *notes) {
  const char *path = adder->request->place.path;
  if (adder->seen_bytes < total_bytes) {
    if (!path)
      remainder_for(adder, "(not collected)")->bytes = total_bytes - adder->seen_bytes;
    row_notes_warn(notes,
                   "%s was recorded without the origin of its bytes; record with "
                   "--collect +bytes",
                   adder->seen_bytes ? "some of the code" : "the build");
  }
  if (adder->seen_bytes && !adder->located_bytes)
    row_notes_warn(notes, "the code has no source locations; `optscope summary` of a "
                          "recording with remarks tells which flag gives them");
  else if (adder->seen_bytes && path && !adder->groups->count)
    row_notes_warn(notes, "no code came from there; `optscope size --by file` lists the files");
}

void size_groups_by_origin(struct database *database, const struct size_request *request,
                           const struct selection *selection, int64_t total_bytes,
                           size_group_list *groups, struct row_notes *notes) {
  struct adder adder = {request, selection, groups, &notes->arena,
                        .root = store_read_root(database, &notes->arena)};
  SCOPED(packer) packer = {0};
  SQL_FOR_EACH(row, database, "SELECT module_id, data FROM code_block") {
    if (!id_set_holds(&selection->modules, column_integer(row, 0)))
      continue;
    if (code_block_decode(&packer, column_bytes(row, 1), &adder.block))
      add_block(&adder);
    else
      database_fail(database, "a block of code sizes is damaged");
  }
  explain_gaps(&adder, total_bytes, notes);
  code_block_free(&adder.block);
  map_free(&adder.numbers);
}
