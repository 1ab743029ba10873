#include "model/sites.h"

#include "base/sorted.h"
#include "base/text.h"
#include "model/syntax.h"
#include "names/names.h"

// The place of a loop that is still in the code, or of a call that such a loop was inlined through.
struct loop_place {
  uint32_t file, line, column;
};

static inline uint64_t mix_place(uint64_t hash, const struct remark_block *block,
                                 struct stored_place place) {
  return map_mix(map_mix(hash + 1, (uint64_t)block->files.items[place.file]),
                 (uint64_t)place.line << 32 | place.column);
}

static uint64_t mix_frames(uint64_t hash, const struct remark_block *block,
                           const struct stored_remark *row, size_t first) {
  struct cursor frames = site_frames(block, row);
  for (size_t count = remark_block_count(&frames), i = 0; i < count; i++) {
    struct stored_place place = remark_block_detail(block, &frames, false).place;
    hash = i < first ? hash : mix_place(hash, block, place);
  }
  return map_mix(hash, 1);
}

void sites_enter_block(struct sites *sites) {
  struct remark_reader *reader = sites->places.reader;
  site_places_enter_block(&sites->places);
  const char *phase = remark_reader_module(reader, reader->block->module)->phase;
  sites->is_before_link = strcmp(phase, "pre-link") == 0;
  sites->is_full_lto = strcmp(phase, "full-lto") == 0;
  sites->is_at_link = sites->is_full_lto || strcmp(phase, "thin-lto") == 0;
  sites->callee_hashes.count = 0;
}

// ---- Adding remarks

static struct site_copy new_copy(const struct sites *sites, const struct stored_remark *row,
                                 struct stored_place place, uint64_t callee, enum outcome outcome) {
  struct remark_reader *reader = sites->places.reader;
  const struct remark_block *block = reader->block;
  int64_t function = block->functions.items[row->function];
  // Without a line number, the function is all that tells two places apart.
  uint64_t seed = place.line
                      ? callee
                      : map_mix(callee, remark_reader_unnamed_function(reader, function)->identity);
  return (struct site_copy){mix_place(seed, block, place),
                            .block = (uint32_t)block->id,
                            .row = row->offset,
                            .function = (uint32_t)function,
                            .file = (uint32_t)block->files.items[place.file],
                            .line = place.line,
                            .column = place.column,
                            .outcome = (uint8_t)outcome,
                            .is_before_link = sites->is_before_link,
                            .is_at_link = sites->is_at_link};
}

static uint32_t push_copy(struct sites *sites, struct site_copy copy) {
  VECTOR_PUSH(&sites->copies, copy);
  return (uint32_t)sites->copies.count;
}

// The hash leaves out the suffixes that LTO adds to local symbols.
static uint64_t hash_callee(struct sites *sites, const struct stored_remark *row) {
  const struct remark_block *block = sites->places.reader->block;
  struct cursor details = row->details;
  for (size_t left = remark_block_count(&details); left; left--) {
    struct stored_detail argument = remark_block_detail(block, &details, true);
    if (!slice_is(block->texts.items[argument.key], "Callee"))
      continue;
    while (sites->callee_hashes.count <= argument.value)
      VECTOR_PUSH(&sites->callee_hashes, 0);
    uint64_t *hash = &sites->callee_hashes.items[argument.value];
    const char *symbol = block->texts.items[argument.value].bytes;
    if (!*hash) {
      size_t length = names_length_before_promotion(symbol);
      *hash = map_hash(symbol, symbol[length] ? length : names_length_before_renaming(symbol), 0);
    }
    return *hash;
  }
  return 1;
}

// The inliner may consider a call several times, and each remark replaces an earlier miss. Once the
// call is inlined it is gone, so a further remark on that place is about another call.
static uint32_t add_call(struct sites *sites, const struct stored_remark *row,
                         enum outcome outcome) {
  struct stored_place place = sites->places.is_jit // as site_place_rule() would say
                                  ? site_place(&sites->places, row, PLACE_IN_OWN_CODE).place
                                  : row->place;
  struct site_copy copy = new_copy(sites, row, place, hash_callee(sites, row), outcome);
  // Reading the frames is slow, and is needed only where this function has a miss on this place.
  uint64_t in_function = map_mix(copy.place_key, copy.function);
  if (!place.line || (outcome == OUTCOME_INLINED && !map_get(&sites->latest_copies, in_function)))
    return push_copy(sites, copy);
  uint64_t key = mix_frames(in_function, sites->places.reader->block, row, 0);
  uint32_t number = (uint32_t)map_get(&sites->latest_copies, key);
  if (number && sites_copy(sites, number)->outcome == OUTCOME_NOT_INLINED) {
    sites->copies.items[number - 1] = copy;
    return number;
  }
  number = push_copy(sites, copy);
  map_put(&sites->latest_copies, in_function, number);
  map_put(&sites->latest_copies, key, number);
  return number;
}

static void add_loop_places(struct sites *sites, const struct stored_remark *row,
                            struct shown_place shown) {
  const struct remark_block *block = sites->places.reader->block;
  struct cursor frames = site_frames(block, row);
  struct stored_place place = shown.place;
  for (size_t left = remark_block_count(&frames);; left--) {
    VECTOR_PUSH(&sites->loop_places, (struct loop_place){(uint32_t)block->files.items[place.file],
                                                         place.line, place.column});
    if (!left)
      return;
    place = remark_block_detail(block, &frames, false).place;
  }
}

// The clones of a loop within one function are one copy, unless the vectorizer treated them
// differently. `latest_copies` has the latest under `key`, and each under `key` plus its outcome.
static uint32_t add_loop(struct sites *sites, const struct stored_remark *row,
                         enum outcome outcome) {
  const struct remark_block *block = sites->places.reader->block;
  // Full LTO emits AllDisabled for every loop that was vectorized or interleaved before the link.
  // So does Numba, for those of the functions that it links into a module.
  if ((sites->is_full_lto || sites->places.is_jit) &&
      slice_is(block->texts.items[row->name], "AllDisabled"))
    return 0;
  struct shown_place shown = site_place(&sites->places, row, PLACE_AT_LOOP);
  struct site_copy copy = new_copy(sites, row, shown.place, 0, outcome);
  if (!copy.line)
    return push_copy(sites, copy);
  if (!outcome_removes_loop(outcome))
    add_loop_places(sites, row, shown);
  copy.llvm_place = (uint32_t)mix_frames(mix_place(0, block, row->place), block, row, 0);
  uint64_t key =
      map_mix(map_mix(copy.place_key, copy.function), shown.is_at_keyword ? 0 : copy.llvm_place);
  key = mix_frames(key, block, row, shown.first_outer_frame);

  uint32_t number = (uint32_t)map_get(&sites->latest_copies, key);
  struct site_copy *earlier = number ? &sites->copies.items[number - 1] : NULL;
  if (earlier && outcome_removes_loop(outcome)) {
    // A loop that the vectorizer left alone may be removed later. After a success, what is removed
    // is the vector loop's own control flow, or the scalar loop for the last iterations.
    if (earlier->outcome == OUTCOME_NOT_VECTORIZED && earlier->llvm_place == copy.llvm_place)
      *earlier = copy;
    return number;
  }
  uint32_t alike = (uint32_t)map_get(&sites->latest_copies, key + outcome);
  if (alike && sites_copy(sites, alike)->outcome == outcome)
    return alike;
  if (earlier && outcome_removes_loop(earlier->outcome))
    *earlier = copy; // only a clone was removed
  else
    number = push_copy(sites, copy);
  map_put(&sites->latest_copies, key, number);
  map_put(&sites->latest_copies, key + outcome, number);
  return number;
}

uint32_t sites_add(struct sites *sites, const struct stored_remark *row, enum outcome outcome) {
  return outcome_is_of_call(outcome) ? add_call(sites, row, outcome)
                                     : add_loop(sites, row, outcome);
}

// ---- Finishing

DEFINE_ORDER(by_place, struct loop_place, UP(file), UP(line), UP(column))

void sites_finish(struct sites *sites) {
  map_free(&sites->latest_copies); // first, so that the peak of memory is lower
  SCOPED(map) places_at_link = {0};
  VECTOR_FOR_EACH(copy, &sites->copies)
    if (copy->is_at_link)
      map_add(&places_at_link, copy->place_key);
  VECTOR_SORT(&sites->loop_places, by_place);
  for (uint32_t number = (uint32_t)sites->copies.count; number; number--) {
    struct site_copy *copy = &sites->copies.items[number - 1];
    // A miss before the link counts only if the link says nothing of that loop or call.
    if (copy->is_before_link && outcome_is_miss(copy->outcome) &&
        map_get(&places_at_link, copy->place_key))
      continue;
    copy->site =
        (uint32_t)VECTOR_INTERN(&sites->all, &sites->site_numbers, copy->place_key + copy->outcome,
                                (struct site){0, (enum outcome)copy->outcome});
    copy->next = sites->all.items[copy->site - 1].first_copy;
    sites->all.items[copy->site - 1].first_copy = number;
  }
}

void sites_clear(struct sites *sites) {
  sites->copies.count = sites->all.count = sites->loop_places.count = 0;
  map_free(&sites->latest_copies);
  map_free(&sites->site_numbers);
}

void sites_free(struct sites *sites) {
  sites_clear(sites);
  site_places_free(&sites->places);
  VECTOR_FREE(&sites->copies);
  VECTOR_FREE(&sites->all);
  VECTOR_FREE(&sites->callee_hashes);
  VECTOR_FREE(&sites->loop_places);
}

// ---- Reading

// Whether a loop that the vectorizer met is this one, or lies inside it. Unswitching clones a loop
// nest for a case such as "the inner loop never runs", and LLVM then reports that clone as deleted.
static bool holds_remaining_loop(struct sites *sites, const struct site_copy *copy) {
  struct loop_place start = {copy->file, copy->line, copy->column};
  size_t index = COUNT_LEADING(i, sites->loop_places.count,
                               by_place(&sites->loop_places.items[i], &start) < 0);
  const struct loop_place *next =
      index < sites->loop_places.count ? &sites->loop_places.items[index] : NULL;
  if (!copy->line || !next || next->file != copy->file)
    return false;
  const struct source *source = source_cache_get(
      &sites->places.sources, remark_reader_file(sites->places.reader, copy->file));
  return source &&
         source_offset(source, next->line, next->column) <
             syntax_loop(source, source_offset(source, copy->line, copy->column)).whole.end;
}

// Whether the copy's loop or call has a site with this outcome. Testing a replaced loop means
// reading its source, so that is left until someone asks.
static bool has_site(struct sites *sites, const struct site_copy *copy, enum outcome outcome) {
  return map_get(&sites->site_numbers, copy->place_key + outcome) &&
         (outcome != OUTCOME_REPLACED || !holds_remaining_loop(sites, copy));
}

bool sites_copy_counts(struct sites *sites, const struct site_copy *copy) {
  return copy->site && (copy->outcome != OUTCOME_REPLACED || !holds_remaining_loop(sites, copy));
}

enum outcome sites_outcome(struct sites *sites, uint32_t copy, enum outcome reported) {
  if (!copy)
    return OUTCOME_NONE;
  const struct site_copy *own = sites_copy(sites, copy);
  if (has_site(sites, own, reported))
    return reported;
  if (sites_copy_counts(sites, own))
    return (enum outcome)own->outcome;
  for (enum outcome other = OUTCOME_NOT_VECTORIZED; other <= OUTCOME_INLINED; other++)
    if (has_site(sites, own, other))
      return other;
  return OUTCOME_NONE;
}

bool sites_function_is_wrapper(const struct sites *sites, int64_t function) {
  const char *key = remark_reader_unnamed_function(sites->places.reader, function)->key;
  return key && text_ends_with(key, " wrapper]"); // the key of a JIT's function is its name
}

void sites_list_copies(const struct sites *sites, const struct site *site,
                       copies_by_function *list) {
  SCOPED(map) numbers = {0};
  list->count = 0;
  for (uint32_t number = site->first_copy; number; number = sites_copy(sites, number)->next) {
    int64_t id = sites_copy(sites, number)->function;
    uint64_t identity = remark_reader_unnamed_function(sites->places.reader, id)->identity;
    struct copies_in_function *function =
        VECTOR_FIND_OR_PUSH(list, &numbers, identity, (struct copies_in_function){identity, id, 0});
    function->count += function->id == id && !sites_function_is_wrapper(sites, id);
  }
}

int64_t sites_count_copies(const struct sites *sites, const struct site *site) {
  SCOPED_LIST(copies_by_function) list = {0};
  sites_list_copies(sites, site, &list);
  int64_t count = 0;
  VECTOR_FOR_EACH(function, &list)
    count += function->count;
  return count ? count : 1;
}
