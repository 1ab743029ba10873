#include "model/remark_list.h"

#include "base/sorted.h"
#include "model/remark_digests.h"
#include "model/remark_folds.h"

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
      .outcome = fold->is_settled        ? fold->settled
                 : scan->sites.all.count ? sites_outcome(&scan->sites, fold->copy, fold->reported)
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

static void fold_all(struct folding *folding, struct remark_scan *scan,
                     struct remark_visitor *visitor) {
  scan->finds_sites = true;
  for (struct scanned_remark remark; remark_scan_next(scan, &remark);) {
    const struct fold *fold = folding_add(folding, scan, &remark);
    if (fold && visitor)
      visit(scan, &remark.row, fold, visitor);
  }
}

int64_t *remark_list_folding(struct remark_scan *scan, struct remark_visitor *visitor) {
  struct folding folding = {0};
  fold_all(&folding, scan, visitor);
  int64_t *counts = memory_allocate(folding.folds.count + 1, sizeof *counts);
  VECTOR_FOR_EACH(fold, &folding.folds)
    counts[fold->number] = fold->count;
  folding_free(&folding);
  return counts;
}

DEFINE_ORDER(by_rank, struct fold, DOWN(urgency), fold_by_heat(a, b), DOWN(weight), DOWN(count),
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
  size_t count;
  if (!limit || !remark_digests_fold(scan, limit, &folding, &count)) {
    fold_all(&folding, scan, NULL);
    count = folding.folds.count;
    VECTOR_KEEP_FIRST(&folding.folds, limit, by_rank);
  }
  size_t kept = folding.folds.count;
  reader->keeps_blocks = true;
  for (size_t i = 0; i < kept && !reader->database->failed; i++) {
    const struct fold *fold = &folding.folds.items[i];
    struct stored_remark row;
    remark_reader_load(reader, fold->block);
    remark_block_seek(reader->block, fold->offset);
    if (remark_reader_next(reader, &row))
      visit(scan, &row, fold, visitor);
  }
  folding_free(&folding);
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
