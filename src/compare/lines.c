#include "compare/lines.h"

#include "base/text.h"
#include "formats/ir_diff.h"

#define NONE IR_NO_PARTNER
#define ONE_SIDED (UINT32_C(1) << 31)
#define DELETED (UINT32_C(1) << 30) // above any line of a file that can be stored

enum { QUOTED_WIDTH = 100 };

struct version {
  VECTOR(uint64_t) hashes;
  size_t *partners;
  struct buffer text; // the lines without their indentation, each with a NUL
};

static bool is_blank(char byte) {
  return byte == ' ' || byte == '\t';
}

static void read_version(struct version *version, struct source_lines *lines, bool keeps_text) {
  SCOPED(buffer) dense = {0};
  for (struct slice line; (line = source_lines_next(lines)).bytes;) {
    while (line.length && is_blank(line.bytes[0]))
      line.bytes++, line.length--;
    char *out = buffer_reserve(&dense, line.length);
    size_t length = 0;
    for (size_t i = 0; i < line.length; i++) {
      out[length] = line.bytes[i];
      length += !is_blank(line.bytes[i]);
    }
    VECTOR_PUSH(&version->hashes, map_hash(out, length, 0));
    if (keeps_text) {
      buffer_append(&version->text, line.bytes, strnlen(line.bytes, line.length));
      buffer_append_byte(&version->text, '\0');
    }
  }
}

static bool join_if_equal(struct version *versions, size_t old, size_t new) {
  if (old >= versions[OLD].hashes.count || new >= versions[NEW].hashes.count ||
      versions[OLD].partners[old] != NONE || versions[NEW].partners[new] != NONE ||
      versions[OLD].hashes.items[old] != versions[NEW].hashes.items[new])
    return false;
  versions[OLD].partners[old] = new;
  versions[NEW].partners[new] = old;
  return true;
}

// Finds moved lines, which a diff leaves unmatched. An unmatched line that is unique on both sides
// has moved, and so have the equal lines next to it.
static void match_moved(struct version *versions) {
  struct map places[SIDES] = {0};
  for (enum side side = OLD; side < SIDES; side++)
    for (size_t i = 0; i < versions[side].hashes.count; i++)
      if (versions[side].partners[i] == NONE)
        map_offer(&places[side], versions[side].hashes.items[i], i + 1);
  for (size_t old = 0; old < versions[OLD].hashes.count; old++) {
    uint64_t hash = versions[OLD].hashes.items[old], place = map_get_unique(&places[NEW], hash);
    if (!place || map_get(&places[OLD], hash) != old + 1 ||
        !join_if_equal(versions, old, place - 1))
      continue;
    for (size_t step = 1; join_if_equal(versions, old + step, place - 1 + step);)
      step++;
    for (size_t step = 1; join_if_equal(versions, old - step, place - 1 - step);)
      step++;
  }
  map_free(&places[OLD]);
  map_free(&places[NEW]);
}

// Sets the NEW range of `edit`: the unmatched new lines that follow the line before the edit or, if
// there are none, those that precede the line after it.
static void find_replacement(const struct line_map *map, const struct version *old,
                             struct edit_of_source *edit) {
  size_t first = edit->first[OLD] - 1, end = first + edit->count[OLD];
  size_t low = first ? old->partners[first - 1] + 1 : 0, high = low;
  while (high < map->counts[NEW] && map->anchors[NEW][high] & ONE_SIDED)
    high++;
  if (low == high) {
    low = high = end < old->hashes.count ? old->partners[end] : map->counts[NEW];
    while (low && map->anchors[NEW][low - 1] & ONE_SIDED)
      low--;
  }
  edit->first[NEW] = (uint32_t)low + 1;
  edit->count[NEW] = (uint32_t)(high - low);
}

static const char *quote(struct arena *arena, const char *line) {
  SCOPED(buffer) text = {0};
  text_append_utf8(&text, line);
  text_shorten(&text, 0, QUOTED_WIDTH);
  return arena_string(arena, buffer_string(&text));
}

static void set_anchors(struct line_map *map, struct version *versions) {
  for (enum side side = OLD; side < SIDES; side++) {
    map->counts[side] = (uint32_t)versions[side].hashes.count;
    map->anchors[side] = memory_allocate(map->counts[side] + 1, sizeof(uint32_t));
    for (uint32_t i = 0; i < map->counts[side]; i++) {
      size_t partner = versions[side].partners[i];
      map->anchors[side][i] = partner == NONE ? (i + 1) | ONE_SIDED | (side == OLD ? DELETED : 0)
                              : side == OLD   ? (uint32_t)partner + 1
                                              : i + 1;
    }
  }
  const size_t *partners = versions[OLD].partners;
  const char *text = buffer_string(&versions[OLD].text);
  for (uint32_t i = 0; i < map->counts[OLD]; text += strlen(text) + 1, i++) {
    if (partners[i] != NONE || (i && partners[i - 1] == NONE))
      continue;
    struct edit_of_source edit = {.first = {i + 1}, .old_text = quote(&map->arena, text)};
    while (i + edit.count[OLD] < map->counts[OLD] && partners[i + edit.count[OLD]] == NONE)
      edit.count[OLD]++;
    find_replacement(map, &versions[OLD], &edit);
    for (enum side side = OLD; side < SIDES && edit.count[NEW]; side++)
      for (uint32_t line = 0; line < edit.count[side]; line++)
        map->anchors[side][edit.first[side] - 1 + line] = edit.first[NEW];
    VECTOR_PUSH(&map->edits, edit);
  }
}

void line_map_make(struct line_map *map, struct source_lines *old, struct source_lines *new) {
  struct version versions[SIDES] = {0};
  read_version(&versions[OLD], old, true);
  read_version(&versions[NEW], new, false);
  size_t old_count = versions[OLD].hashes.count, new_count = versions[NEW].hashes.count;
  versions[OLD].partners =
      ir_match_lines(versions[OLD].hashes.items, old_count, versions[NEW].hashes.items, new_count);
  versions[NEW].partners = memory_resize(NULL, new_count + 1, sizeof(size_t));
  memset(versions[NEW].partners, 0xff, (new_count + 1) * sizeof(size_t));
  for (size_t i = 0; i < old_count; i++)
    if (versions[OLD].partners[i] != NONE)
      versions[NEW].partners[versions[OLD].partners[i]] = i;
  match_moved(versions);
  set_anchors(map, versions);
  for (enum side side = OLD; side < SIDES; side++) {
    VECTOR_FREE(&versions[side].hashes);
    free(versions[side].partners);
    buffer_free(&versions[side].text);
  }
}

struct line_anchor line_map_find(const struct line_map *map, enum side side, uint32_t line) {
  uint32_t anchor = line && line <= map->counts[side] ? map->anchors[side][line - 1] : line;
  return (struct line_anchor){anchor & ~ONE_SIDED, !(anchor & ONE_SIDED)};
}

const struct edit_of_source *line_map_edit(const struct line_map *map, uint32_t first,
                                           uint32_t last) {
  VECTOR_FOR_EACH(edit, &map->edits)
    if (edit->count[NEW] && edit->first[NEW] <= last && edit->first[NEW] + edit->count[NEW] > first)
      return edit;
  return NULL;
}

void line_map_free(struct line_map *map) {
  free(map->anchors[OLD]);
  free(map->anchors[NEW]);
  VECTOR_FREE(&map->edits);
  arena_free(&map->arena);
}

// ---- The files of a comparison

static void load_names(struct file_pairs *files) {
  for (enum side side = OLD; side < SIDES; side++) {
    struct database *database = files->comparison->databases[side];
    SQL_FOR_EACH(row, database,
                 "SELECT id, text FROM source JOIN file ON id = file_id"
                 " WHERE bytes NOT NULL AND id")
      map_put(&files->ids[side], column_hash(row, 1), (uint64_t)column_integer(row, 0));
  }
  files->is_loaded = true;
}

static struct paired_file *pair_file(struct file_pairs *files, uint64_t name) {
  struct database *const *databases = files->comparison->databases;
  struct paired_file *file = memory_allocate(1, sizeof *file);
  file->name = name;
  VECTOR_PUSH(&files->all, file);
  SCOPED(arena) arena = {0};
  struct value packed[SIDES] = {0};
  int64_t ids[SIDES];
  for (enum side side = OLD; side < SIDES; side++) {
    ids[side] = (int64_t)map_get(&files->ids[side], name);
    map_put(&files->pairs[side], (uint64_t)ids[side], (uintptr_t)file);
    SQL_VALUES(&packed[side], &arena, databases[side], "SELECT data FROM source WHERE file_id = ?",
               ids[side]);
  }
  // Most files have not changed, and need not be unpacked.
  if (packed[OLD].length && packed[OLD].length == packed[NEW].length &&
      memcmp(packed[OLD].text, packed[NEW].text, packed[OLD].length) == 0)
    return file;
  SCOPED(source_lines) old = {0}, new = {0};
  source_lines_open(&old, databases[OLD], ids[OLD]);
  source_lines_open(&new, databases[NEW], ids[NEW]);
  line_map_make(&file->lines, &old, &new);
  return file;
}

const struct paired_file *file_pairs_find(struct file_pairs *files, enum side side, int64_t id) {
  enum { UNPAIRED = 1 };
  uint64_t known = id ? map_get(&files->pairs[side], (uint64_t)id) : UNPAIRED;
  if (known)
    return known == UNPAIRED ? NULL : (const struct paired_file *)(uintptr_t)known;
  if (!files->is_loaded)
    load_names(files);
  uint64_t name =
      map_hash_string(remark_reader_file(&files->comparison->readers[side], id)->shown, 0);
  if (map_get(&files->ids[side], name) == (uint64_t)id && map_get(&files->ids[!side], name))
    return pair_file(files, name);
  map_put(&files->pairs[side], (uint64_t)id, UNPAIRED);
  return NULL;
}

struct change_place file_pairs_follow(struct file_pairs *files, enum side side,
                                      struct change_place place) {
  const struct paired_file *file = file_pairs_find(files, side, place.file);
  if (!file)
    return (struct change_place){0};
  uint32_t anchor = line_map_find(&file->lines, side, place.line).line;
  uint32_t count = file->lines.counts[!side], line = count ? 0 : anchor;
  for (uint32_t each = 1; !line && each <= count; each++)
    line = line_map_find(&file->lines, !side, each).line == anchor ? each : 0;
  return (struct change_place){line ? (uint32_t)map_get(&files->ids[!side], file->name) : 0, line};
}

void file_pairs_free(struct file_pairs *files) {
  VECTOR_FOR_EACH(file, &files->all) {
    line_map_free(&(*file)->lines);
    free(*file);
  }
  VECTOR_FREE(&files->all);
  for (enum side side = OLD; side < SIDES; side++) {
    map_free(&files->ids[side]);
    map_free(&files->pairs[side]);
  }
}
