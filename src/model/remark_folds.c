#include "model/remark_folds.h"

static inline void enter_block(struct folding *folding, const struct remark_block *block) {
  if (folding->hashed_block != block->id || !folding->text_hashes.count) {
    folding->hashed_block = block->id;
    folding->text_hashes.count = 0;
    do
      VECTOR_PUSH(&folding->text_hashes, 0);
    while (folding->text_hashes.count < block->texts.count);
  }
}

static inline uint64_t hash_of(struct folding *folding, const struct remark_block *block,
                               uint32_t text) {
  uint64_t *hash = &folding->text_hashes.items[text];
  if (!*hash)
    *hash = map_hash(block->texts.items[text].bytes, block->texts.items[text].length, 0);
  return *hash;
}

// Duplicate remarks have the same pass, name, place and arguments. The inliner's arguments after
// "Callee" are ignored: the caller and the cost differ between inlined copies of one call.
static uint64_t key_of(struct folding *folding, struct remark_scan *scan,
                       const struct scanned_remark *remark) {
  const struct remark_block *block = scan->reader.block;
  const struct stored_remark *row = &remark->row;
  enter_block(folding, block);
  uint64_t key =
      map_mix(hash_of(folding, block, row->pass), hash_of(folding, block, row->name) * 3);
  key = map_mix(key, row->type + ((uint64_t)(unsigned char)scan->phase[0] << 8));
  key = map_mix(key, (uint64_t)block->files.items[remark->place.file]);
  key = map_mix(key, (uint64_t)remark->place.line << 32 | remark->place.column);
  if (!remark->place.line)
    key = map_mix(
        key, remark_reader_unnamed_function(&scan->reader, block->functions.items[row->function])
                 ->identity);
  bool is_inline = slice_is(block->texts.items[row->pass], "inline");
  struct cursor details = row->details;
  for (size_t left = remark_block_count(&details); left; left--) {
    struct stored_detail argument = remark_block_detail(block, &details, true);
    key = map_mix(key, hash_of(folding, block, argument.value));
    if (is_inline && slice_is(block->texts.items[argument.key], "Callee"))
      break;
  }
  return key;
}

uint64_t folding_hash(struct folding *folding, const struct remark_block *block, uint32_t text) {
  enter_block(folding, block);
  return hash_of(folding, block, text);
}

struct fold *folding_add(struct folding *folding, struct remark_scan *scan,
                         const struct scanned_remark *remark) {
  uint64_t key = key_of(folding, scan, remark);
  uint64_t hotness = remark->row.hotness + (remark->row.hotness < UINT64_MAX);
  bool is_hot_miss =
      remark->samples.count > 0 && remark->place.line && remark->row.type != REMARK_PASSED;
  struct fold fold = {.hotness = remark->row.has_hotness ? hotness : 0,
                      .samples = remark->samples,
                      .block = scan->reader.block->id,
                      .offset = remark->row.offset,
                      .number = (uint32_t)folding->folds.count,
                      .copy = remark->copy,
                      .reported = remark->reported,
                      .place = remark->place,
                      .weight = remark->weight,
                      .urgency = !is_hot_miss              ? NO_HOT_MISS
                                 : remark->is_of_registers ? HOT_SPILL
                                                           : HOT_MISS};
  struct fold *kept = VECTOR_FIND_OR_PUSH(&folding->folds, &folding->numbers, key, fold);
  fold.count = ++kept->count;
  fold.number = kept->number;
  if (fold.count > 1 && fold_by_heat(&fold, kept) >= 0)
    return NULL;
  *kept = fold;
  return kept;
}

void folding_free(struct folding *folding) {
  VECTOR_FREE(&folding->folds);
  VECTOR_FREE(&folding->text_hashes);
  map_free(&folding->numbers);
}
