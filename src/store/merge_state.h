// What merge.c, which copies tables, shares with merge_blobs.c, which knows the ids inside blobs.
#pragma once

#include "store/merge.h"
#include "store/state.h"

enum id_kind {
  ID_NONE,
  ID_RUN,
  ID_PROCESS,
  ID_MODULE,
  ID_PASS,
  ID_TEMPLATE,
  ID_SYMBOL,
  ID_FILE,
  ID_FUNCTION,
  ID_REMARK_BLOCK,
  ID_ASSET,
  ID_LEFTOVER,
  ID_FRONTEND_NAME,
  ID_PROFILE,
  ID_SAMPLED_FILE,
  ID_SAMPLE_TEXT,
  ID_SAMPLE,
  ID_KINDS
};

enum { MERGE_MAX_COLUMNS = 32 };

// How one table is read and written. The strings last as long as the store.
struct merge_plan {
  const char *select, *insert;
  const char *columns[MERGE_MAX_COLUMNS];
  enum id_kind kinds[MERGE_MAX_COLUMNS];
  size_t count;
};

struct merge_warning {
  const char *text, *first; // `first`: the first recording with it; NULL if `text` names it
  int64_t others;
  enum gap_kind gap; // GAP_KINDS if it is no gap
};

enum merge_place { IN_EARLIER_OUTPUT = 1, IN_OTHER_INPUT = 2 };

struct merger {
  struct store *store;
  struct merge_plan *plans;
  struct map known[ID_KINDS]; // ids in the store, by the hash of a row's identity
  VECTOR(struct merge_warning) warnings;
  struct map warning_numbers; // from 1
  struct map disputed_sources;
  const char *first_disputed;
  int64_t repeated_modules, done_bytes, total_bytes;
  bool source_is_newer; // so its text of a source file replaces the store's

  // See merge_add_earlier_output().
  bool has_earlier_output, source_is_earlier_output;
  struct map process_places; // bits of enum merge_place, by the id in the store

  // The recording and the current row.
  struct database *source;
  struct map ids[ID_KINDS]; // by id in the source: 2 * (id in the store) + (1 if it is new)
  const struct merge_plan *plan;
  struct value row[MERGE_MAX_COLUMNS];

  struct block blocks[BLOCK_KINDS];
  struct block_writer writer;
  struct code_block code;
  struct buffer blobs[2];
};

// 0 if there is no such row.
static inline int64_t merge_id(const struct merger *merger, enum id_kind kind, int64_t id) {
  return (int64_t)(map_get(&merger->ids[kind], (uint64_t)id) >> 1);
}

// Each changes the current row, whose columns already have the store's ids. False leaves it out.
bool merge_adjust_pass(struct merger *merger);
bool merge_adjust_block(struct merger *merger);
bool merge_adjust_remarks(struct merger *merger);
bool merge_adjust_code(struct merger *merger);
bool merge_adjust_history(struct merger *merger);
bool merge_adjust_source(struct merger *merger);
