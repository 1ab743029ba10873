#include "model/site_places.h"

#include "base/text.h"
#include "model/remark_rank.h"
#include "model/syntax.h"
#include "model/tree.h"

static const struct stored_file *file_of(const struct site_places *places, uint32_t number) {
  return remark_reader_file(places->reader, places->reader->block->files.items[number]);
}

void site_places_enter_block(struct site_places *places) {
  struct remark_reader *reader = places->reader;
  places->sources.database = reader->database;
  places->is_jit = strcmp(remark_reader_module(reader, reader->block->module)->phase, "jit") == 0;
  places->file_flags.count = 0;
  for (uint32_t number = 0; number < reader->block->files.count; number++) {
    const struct stored_file *file = number ? file_of(places, number) : NULL;
    bool is_foreign = file && remark_file_is_foreign(file) &&
                      !(places->own_files && id_set_holds(places->own_files, file->id));
    bool is_of_clang = file && (language_of_path(file->path) & LANGUAGES_OF_CLANG);
    VECTOR_PUSH(&places->file_flags, (unsigned char)((is_foreign ? SITE_FILE_FOREIGN : 0) |
                                                     (is_of_clang ? SITE_FILE_OF_CLANG : 0)));
  }
}

void site_places_free(struct site_places *places) {
  source_cache_free(&places->sources);
  VECTOR_FREE(&places->file_flags);
  map_free(&places->loop_starts);
}

enum place_rule site_place_rule(const struct site_places *places, enum outcome outcome,
                                const char *pass, const char *name) {
  if ((outcome && !outcome_is_of_call(outcome)) || strcmp(pass, "loop-unroll") == 0 ||
      text_after(name, "Interleaving") || strcmp(name, "VectorizationNotBeneficial") == 0)
    return PLACE_AT_LOOP;
  // In a JIT's languages, even arithmetic and indexing are calls into a library.
  return text_after(pass, "loop-") || places->is_jit ? PLACE_IN_OWN_CODE : PLACE_AS_GIVEN;
}

// rustc places the code of a macro in its definition. If a function defines the macro at `at`, and
// uses it in just one loop, this gives that loop.
static struct span loop_using_macro(const struct source *source, size_t at) {
  struct node macro = node_around(tree_node_at(source, at), "macro_definition"), found = {0};
  struct node function = node_around(macro, "function_item");
  NODE_FOR_EACH(use, function) {
    struct node loop = node_equals(node_field(use, "macro"), node_field(macro, "name"))
                           ? node_around(use, LOOP_TYPES)
                           : (struct node){0};
    if (node_exists(loop) && node_exists(found) && !node_is_same(loop, found))
      return (struct span){0};
    found = node_exists(loop) ? loop : found;
  }
  return node_span(found);
}

// The keyword of the innermost loop around a place. Its line is 0 if there is none.
static struct stored_place loop_around(struct site_places *places, struct stored_place place) {
  if (!place.file || !place.line)
    return (struct stored_place){0};
  const struct stored_file *file = file_of(places, place.file);
  uint64_t key =
      map_hash((uint32_t[]){place.line, place.column}, 2 * sizeof(uint32_t), (uint64_t)file->id);
  uint64_t start = map_get(&places->loop_starts, key); // the line, and then the column
  if (!start) {
    const struct source *source = source_cache_get(&places->sources, file);
    struct span loop =
        source ? syntax_loop_around(source, source_offset(source, place.line, place.column)).whole
               : (struct span){0};
    if (!loop.end && source && source->language == LANGUAGE_RUST &&
        strstr(source->code, "macro_rules"))
      loop = loop_using_macro(source, source_offset(source, place.line, place.column));
    start = loop.end ? (uint64_t)source_line_at(source, loop.start) << 32 |
                           source_column_at(source, loop.start)
                     : 1;
    map_put(&places->loop_starts, key, start);
  }
  return (struct stored_place){place.file, (uint32_t)(start >> 32), (uint32_t)start};
}

// Whether the loop is written in the library: one of the library's places that lead to the user's
// call is inside a loop. The source of Rust's library is seldom installed, so its iterators are
// known by their path.
static bool is_loop_of_library(struct site_places *places, const struct stored_remark *row,
                               size_t library_places) {
  const struct remark_block *block = places->reader->block;
  struct cursor frames = site_frames(block, row);
  remark_block_count(&frames);
  struct stored_place place = row->place;
  for (; library_places--; place = remark_block_detail(block, &frames, false).place)
    if (loop_around(places, place).line)
      return true;
  return strstr(file_of(places, row->place.file)->path, "/iter") != NULL;
}

static struct shown_place place_in_own_code(const struct site_places *places,
                                            const struct stored_remark *row) {
  const struct remark_block *block = places->reader->block;
  struct cursor frames = site_frames(block, row);
  for (size_t count = remark_block_count(&frames), i = 0; i < count; i++) {
    struct stored_place place = remark_block_detail(block, &frames, false).place;
    if (place.file && place.line && !site_file_is_foreign(places, place.file))
      return (struct shown_place){place, .first_outer_frame = i + 1};
  }
  return (struct shown_place){.place = row->place};
}

struct shown_place site_place(struct site_places *places, const struct stored_remark *row,
                              enum place_rule rule) {
  struct shown_place shown = rule != PLACE_AS_GIVEN && site_file_is_foreign(places, row->place.file)
                                 ? place_in_own_code(places, row)
                                 : (struct shown_place){.place = row->place};
  // Clang records where a loop's keyword is. For the other front ends, LLVM takes the place of an
  // instruction that is in the loop or just before it.
  struct stored_place keyword =
      rule == PLACE_AT_LOOP && !(places->file_flags.items[shown.place.file] & SITE_FILE_OF_CLANG)
          ? loop_around(places, shown.place)
          : (struct stored_place){0};
  // A library's code that was inlined into the first line of a loop is taken for its iterator.
  if (keyword.line && (keyword.line == shown.place.line || !shown.first_outer_frame ||
                       !is_loop_of_library(places, row, shown.first_outer_frame)))
    return (struct shown_place){keyword, shown.first_outer_frame, true};
  return (struct shown_place){.place = shown.place};
}
