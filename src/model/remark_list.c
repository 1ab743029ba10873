#include "model/remark_list.h"

#include "base/sorted.h"

struct fold {
  uint64_t hotness; // plus one, or 0 if it has none
  struct remark_samples samples;
  int64_t block, count;
  uint32_t offset, number, copy;
  enum outcome reported;
  struct stored_place place;
  unsigned weight;
  // A hot miss has samples and a line, and is no success. The register allocator repeats its note
  // for every loop of a nest, each time with all of that loop's samples, so its notes come later.
  enum { NO_HOT_MISS, HOT_SPILL, HOT_MISS } urgency;
};

struct folding {
  VECTOR(struct fold) folds;
  struct map numbers; // from 1, by key
  int64_t hashed_block;
  VECTOR(uint64_t) text_hashes; // of that block; 0 until one is needed
};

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
  if (folding->hashed_block != block->id || !folding->text_hashes.count) {
    folding->hashed_block = block->id;
    folding->text_hashes.count = 0;
    do
      VECTOR_PUSH(&folding->text_hashes, 0);
    while (folding->text_hashes.count < block->texts.count);
  }
  uint64_t key =
      map_mix(hash_of(folding, block, row->pass), hash_of(folding, block, row->name) * 3);
  key = map_mix(key, row->type + ((uint64_t)(unsigned char)scan->phase[0] << 8));
  key = map_mix(key, (uint64_t)block->files.items[remark->place.file]);
  key = map_mix(key, (uint64_t)remark->place.line << 32 | remark->place.column);
  if (!remark->place.line)
    key = map_mix(
        key,
        remark_reader_function(&scan->reader, block->functions.items[row->function])->identity);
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

static void visit(struct remark_scan *scan, const struct stored_remark *row,
                  const struct fold *fold, struct remark_visitor *visitor) {
  struct remark_reader *reader = &scan->reader;
  const struct remark_block *block = reader->block;
  struct stored_place place = fold->place;
  struct listed_remark listed = {
      .file = place.file ? remark_reader_file(reader, block->files.items[place.file]) : NULL,
      .line = place.line,
      .column = place.column,
      .is_moved = place.file != row->place.file,
      .count = fold->count,
      .outcome = scan->sites.all.count ? sites_outcome(&scan->sites, fold->copy, fold->reported)
                                       : OUTCOME_NONE,
      .reported = fold->reported,
      .copy = fold->copy,
      .samples = fold->samples.count,
      .samples_of = fold->samples.of,
      .weight = fold->weight,
      .fold = fold->number,
      .function = block->functions.items[row->function],
      .module = remark_reader_module(reader, block->module),
  };
  remark_reader_expand(reader, row, &listed.remark);
  visitor->visit(visitor, &listed);
}

// Samples from `profile` count first, and then the hotness from the build's own PGO profile.
static int by_heat(const struct fold *a, const struct fold *b) {
  return a->samples.count != b->samples.count ? ASCENDING(b->samples.count, a->samples.count)
                                              : ASCENDING(b->hotness, a->hotness);
}

static void fold_all(struct folding *folding, struct remark_scan *scan,
                     struct remark_visitor *visitor) {
  scan->finds_sites = true;
  for (struct scanned_remark remark; remark_scan_next(scan, &remark);) {
    uint64_t key = key_of(folding, scan, &remark), number = map_get(&folding->numbers, key);
    uint64_t hotness = remark.row.hotness + (remark.row.hotness < UINT64_MAX);
    bool is_hot_miss =
        remark.samples.count > 0 && remark.place.line && remark.row.type != REMARK_PASSED;
    struct fold fold = {.hotness = remark.row.has_hotness ? hotness : 0,
                        .samples = remark.samples,
                        .block = scan->reader.block->id,
                        .count = 1,
                        .offset = remark.row.offset,
                        .number = (uint32_t)folding->folds.count,
                        .copy = remark.copy,
                        .reported = remark.reported,
                        .place = remark.place,
                        .weight = remark.weight,
                        .urgency = !is_hot_miss             ? NO_HOT_MISS
                                   : remark.is_of_registers ? HOT_SPILL
                                                            : HOT_MISS};
    if (number) {
      struct fold *earlier = &folding->folds.items[number - 1];
      fold.count = ++earlier->count;
      fold.number = earlier->number;
      if (by_heat(&fold, earlier) >= 0)
        continue;
      *earlier = fold;
    } else {
      VECTOR_PUSH(&folding->folds, fold);
      map_put(&folding->numbers, key, folding->folds.count);
    }
    if (visitor)
      visit(scan, &remark.row, &fold, visitor);
  }
  VECTOR_FREE(&folding->text_hashes);
  map_free(&folding->numbers);
}

int64_t *remark_list_folding(struct remark_scan *scan, struct remark_visitor *visitor) {
  struct folding folding = {0};
  fold_all(&folding, scan, visitor);
  int64_t *counts = memory_allocate(folding.folds.count + 1, sizeof *counts);
  VECTOR_FOR_EACH(fold, &folding.folds)
    counts[fold->number] = fold->count;
  VECTOR_FREE(&folding.folds);
  return counts;
}

DEFINE_ORDER(by_rank, struct fold, DOWN(urgency), by_heat(a, b), DOWN(weight), DOWN(count),
             UP(number))

static int64_t list_as_made(struct remark_scan *scan, size_t limit,
                            struct remark_visitor *visitor) {
  size_t count = 0;
  for (struct scanned_remark remark; remark_scan_next(scan, &remark);)
    if (++count <= limit || !limit)
      visit(scan, &remark.row,
            &(struct fold){.samples = remark.samples, .count = 1, .place = remark.place}, visitor);
  return limit && count > limit ? (int64_t)(count - limit) : 0;
}

int64_t remark_list(struct remark_scan *scan, size_t limit, struct remark_visitor *visitor) {
  if (scan->filters->as_made)
    return list_as_made(scan, limit, visitor);
  struct remark_reader *reader = &scan->reader;
  struct folding folding = {0};
  reader->keeps_blocks = !limit && scan->file; // the loop below reads every block again
  fold_all(&folding, scan, NULL);
  size_t count = folding.folds.count, kept = VECTOR_KEEP_FIRST(&folding.folds, limit, by_rank);
  reader->keeps_blocks = true;
  for (size_t i = 0; i < kept && !reader->database->failed; i++) {
    const struct fold *fold = &folding.folds.items[i];
    struct stored_remark row;
    remark_reader_load(reader, fold->block);
    remark_block_seek(reader->block, fold->offset);
    if (remark_reader_next(reader, &row))
      visit(scan, &row, fold, visitor);
  }
  VECTOR_FREE(&folding.folds);
  return (int64_t)(count - kept);
}

// The last three components of `path`: enough to tell "std/Io/Reader.zig" from another Reader.zig.
static const char *last_components(struct slice path) {
  size_t start = path.length;
  for (int slashes = 0; start && (path.bytes[start - 1] != '/' || ++slashes < 3);)
    start--;
  return path.bytes + start;
}

void remark_append_text(struct buffer *out, const struct listed_remark *listed) {
  const struct remark *remark = &listed->remark;
  size_t start = out->length;
  remark_append_message(out, remark, true);
  if (out->length == start)
    buffer_append(out, remark->name.bytes, remark->name.length);
  for (char *at = out->bytes + start;
       at && (at = memchr(at, '\n', out->length - (size_t)(at - out->bytes)));)
    *at = ' ';
  while (out->bytes && out->length > start && out->bytes[out->length - 1] == ' ')
    out->length--;
  if (listed->is_moved)
    buffer_format(out, " (inlined from %s:%u)", last_components(remark->place.file),
                  remark->place.line);
}
