// The sources of two builds that are compared, and the hunks in which they differ. A trial can give
// any hunk its old lines. That works for every language and compiler, and for headers too.
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "compare/bisect.h"
#include "formats/ir_diff.h"
#include "store/source_lines.h"
#include "store/trust.h"

#include <fts.h>
#include <unistd.h>

// ---- The sources of each side

#define RECORDED_SOURCES                                                                           \
  "SELECT file_id, root, text FROM source JOIN file ON id = file_id, recording"                    \
  " WHERE text NOT LIKE '/%' AND data NOT NULL"

static bool are_equal(struct slice first, struct slice second) {
  return first.length == second.length &&
         (!first.length || memcmp(first.bytes, second.bytes, first.length) == 0);
}

bool bisect_restore_sources(struct bisect *bisect, struct bisect_build *build,
                            const struct scratch_tree *tree) {
  struct database *recording = &build->recording;
  if (!recording->handle)
    return true;
  SQL_FOR_EACH(row, recording, RECORDED_SOURCES) {
    SCOPED(buffer) recorded = {0};
    SCOPED_MAPPING now = {0};
    int64_t file = column_integer(row, 0);
    const char *path = path_resolve(bisect->arena, column_text(row, 1), column_text(row, 2));
    if (!trust_source(recording, file) || !source_text_read(recording, file, &recorded))
      continue;
    file_map(path, &now, IGNORE_ERROR);
    if (!are_equal(now, buffer_slice(&recorded)) &&
        !scratch_write(tree, path, buffer_slice(&recorded), bisect->error))
      return false;
  }
  return database_check(recording, bisect->error);
}

// ---- Hunks

struct lines {
  VECTOR(const char *) starts; // of each line, and then the end of the text
  VECTOR(uint64_t) hashes;
};

static void lines_free(struct lines *lines) {
  VECTOR_FREE(&lines->starts);
  VECTOR_FREE(&lines->hashes);
}

static void split_lines(struct slice text, struct lines *lines) {
  for (struct slice rest = text; rest.length;) {
    struct slice line = text_next_line(&rest);
    VECTOR_PUSH(&lines->starts, line.bytes);
    VECTOR_PUSH(&lines->hashes, map_hash(line.bytes, line.length, 0));
  }
  VECTOR_PUSH(&lines->starts, text.bytes + text.length);
}

static struct slice text_of(const struct lines *lines, size_t first, size_t count) {
  const char *start = lines->starts.items[first];
  return (struct slice){start, (size_t)(lines->starts.items[first + count] - start)};
}

// Where as many lines came as went, each is a hunk of its own, so that a search can end at a line.
static void add_hunks(struct bisect *bisect, struct slice old_text, struct slice new_text) {
  SCOPED(lines) old = {0}, new = {0};
  split_lines(old_text, &old);
  split_lines(new_text, &new);
  SCOPED_MEMORY size_t *partners =
      ir_match_lines(old.hashes.items, old.hashes.count, new.hashes.items, new.hashes.count);
  partners[old.hashes.count] = new.hashes.count;
  for (size_t i = 0, old_start = 0, new_start = 0; i <= old.hashes.count; i++) {
    if (partners[i] == IR_NO_PARTNER)
      continue;
    size_t old_count = i - old_start, new_count = partners[i] - new_start;
    bool by_line = old_count == new_count;
    for (size_t part = 0; part < (by_line ? old_count : 1); part++)
      if (!by_line || old.hashes.items[old_start + part] != new.hashes.items[new_start + part])
        VECTOR_PUSH(&bisect->hunks,
                    (struct bisect_hunk){bisect->changed_files.count,
                                         (uint32_t)(new_start + part + 1),
                                         by_line ? 1 : (uint32_t)new_count,
                                         text_of(&old, old_start + part, by_line ? 1 : old_count),
                                         text_of(&new, new_start + part, by_line ? 1 : new_count)});
    old_start = i + 1;
    new_start = partners[i] + 1;
  }
}

// ---- The files that differ

static const struct bisect_module *module_at(const struct bisect *bisect, const char *path) {
  VECTOR_FOR_EACH(module, &bisect->new.modules)
    if (module->source && strcmp(module->source, path) == 0)
      return module;
  return NULL;
}

// A Makefile may not know who includes a header, so every module of clang's counts as its user.
static const bool *find_users(struct bisect *bisect, const char *path) {
  bool *is_user = arena_allocate(bisect->arena, bisect->new.modules.count);
  bool is_header = !module_at(bisect, path);
  const char *included = BISECT_TEXT("%s\"", path_basename(path));
  VECTOR_FOR_EACH(module, &bisect->new.modules) {
    SCOPED_MAPPING text = {0};
    if (module->source && module->objects.count && !is_header)
      file_map(module->source, &text, IGNORE_ERROR);
    is_user[module - bisect->new.modules.items] =
        module->source &&
        (strcmp(module->source, path) == 0 ||
         (text.length && memmem(text.bytes, text.length, included, strlen(included))) ||
         (is_header && (module->objects.count ||
                        path_inside(path_folder(bisect->arena, module->source), path))));
  }
  return is_user;
}

static void compare_file(struct bisect *bisect, const char *path, struct slice old,
                         struct map *seen) {
  SCOPED_MAPPING new = {0};
  if (!map_add(seen, map_hash_string(path, 0)) ||
      access(path_folder(bisect->arena, path), F_OK) != 0)
    return;
  file_map(scratch_locate(&bisect->new.whole.contender.tree, bisect->arena, path), &new,
           IGNORE_ERROR);
  if (are_equal(old, new))
    return;
  old.bytes = arena_copy(bisect->arena, old.bytes ?: "", old.length);
  struct slice text = {arena_copy(bisect->arena, new.bytes ?: "", new.length), new.length};
  add_hunks(bisect, old, text);
  VECTOR_PUSH(&bisect->changed_files, (struct bisect_file){path, text, find_users(bisect, path)});
}

static int by_name(const FTSENT **first, const FTSENT **second) {
  return strcmp((*first)->fts_name, (*second)->fts_name);
}

// A recording lacks the files that have no code, such as a header of macros.
static void compare_folders(struct bisect *bisect, const char *old_top, const char *new_top,
                            struct map *seen) {
  enum { MOST_ENTRIES = 500000 };
  FTS *walk = fts_open((char *[]){(char *)old_top, NULL},
                       FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT | FTS_XDEV, by_name);
  FTSENT *entry;
  for (size_t count = 0; walk && count < MOST_ENTRIES && (entry = fts_read(walk)); count++) {
    const char *dot = strrchr(entry->fts_name, '.') ?: ".";
    if (!entry->fts_level)
      continue;
    if (entry->fts_name[0] == '.' || strcmp(entry->fts_name, "target") == 0 ||
        strcmp(entry->fts_path, new_top) == 0) {
      fts_set(walk, entry, FTS_SKIP);
      continue;
    }
    const char *path = BISECT_TEXT("%s/%s", new_top, path_inside(old_top, entry->fts_path));
    SCOPED_MAPPING old = {0};
    if ((text_is_listed(" h hh hpp hxx inc inl ipp tcc def rs zig ", dot + 1, strlen(dot + 1)) ||
         module_at(bisect, path)) &&
        file_map(entry->fts_path, &old, IGNORE_ERROR))
      compare_file(bisect, path, old, seen);
  }
  if (walk)
    fts_close(walk);
}

bool bisect_compare_sources(struct bisect *bisect) {
  struct database *recording = &bisect->old.recording;
  const char *old_top = SQL_TEXT(bisect->arena, recording, "SELECT root FROM recording");
  const char *root = SQL_TEXT(bisect->arena, &bisect->new.recording, "SELECT root FROM recording");
  SCOPED(map) seen = {0};
  const char *up = "."; // from a build folder to the sources, as in "../"
  if (!root || !old_top)
    return true;
  SQL_FOR_EACH(row, recording, RECORDED_SOURCES " ORDER BY text") {
    SCOPED(buffer) old = {0};
    int64_t file = column_integer(row, 0);
    if (!trust_source(recording, file) || !source_text_read(recording, file, &old))
      continue;
    compare_file(bisect, path_resolve(bisect->arena, root, column_text(row, 2)), buffer_slice(&old),
                 &seen);
    up = text_after(column_text(row, 2), "../") ? ".." : up;
  }
  const char *new_top = path_resolve(bisect->arena, root, up);
  old_top = path_resolve(bisect->arena, old_top, up);
  if (strcmp(old_top, new_top) != 0)
    compare_folders(bisect, old_top, new_top, &seen);
  // A file that the old build did not have may not compile with the old headers, so it was empty.
  VECTOR_FOR_EACH(module, &bisect->new.modules)
    if (bisect->hunks.count && module->objects.count && !bisect_old_module(bisect, module))
      compare_file(bisect, module->source, slice_of(""), &seen);
  return database_check(recording, bisect->error);
}

// ---- Trials

void bisect_plan_old_lines(const struct bisect *bisect, const bool *is_old, struct plan *plan) {
  plan->may_misbehave = true;
  for (size_t i = 0; i < bisect->hunks.count; i++)
    if (!is_old || is_old[i])
      plan_add(plan, 0, i, ORDER_USE_OLD_LINES, true);
}

uint64_t bisect_file_state(const struct bisect *bisect, const struct bisect_file *file,
                           const struct plan *plan) {
  uint64_t state = 0;
  VECTOR_FOR_EACH(order, &plan->orders)
    if (order->order == ORDER_USE_OLD_LINES &&
        &bisect->changed_files.items[bisect->hunks.items[order->subject].file] == file)
      state = bisect_mix(state, order->subject + 1);
  return state;
}

bool bisect_write_sources(struct bisect *bisect, struct bisect_tree *tree,
                          const struct plan *plan) {
  VECTOR_FOR_EACH(file, &bisect->changed_files) {
    uint64_t key = map_hash_string(file->path, 0),
             state = bisect_file_state(bisect, file, plan) | 1;
    if (state == (bisect->new.ignores_times ? 1 : map_get(&tree->states, key) ?: 1))
      continue;
    SCOPED(buffer) text = {0};
    const char *copied = file->text.bytes;
    VECTOR_FOR_EACH(order, &plan->orders) {
      const struct bisect_hunk *hunk =
          order->order == ORDER_USE_OLD_LINES ? &bisect->hunks.items[order->subject] : NULL;
      if (!hunk || &bisect->changed_files.items[hunk->file] != file)
        continue;
      buffer_append(&text, copied, (size_t)(hunk->new.bytes - copied));
      if (text.length && text.bytes[text.length - 1] != '\n')
        buffer_append_byte(&text, '\n');
      buffer_append(&text, hunk->old.bytes, hunk->old.length);
      copied = hunk->new.bytes + hunk->new.length;
    }
    buffer_append(&text, copied, (size_t)(file->text.bytes + file->text.length - copied));
    if (!scratch_write(&tree->contender.tree, file->path, buffer_slice(&text), bisect->error))
      return false;
    map_put(&tree->states, key, state);
  }
  return true;
}
