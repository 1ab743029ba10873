// Reading a recording's remarks.
#pragma once

#include "store/writer.h"

struct stored_file {
  int64_t id;
  const char *path;  // absolute, unless it is unresolved
  const char *shown; // relative to the root where it can be
  enum source_standing standing;
};

struct stored_module {
  int64_t id;
  const char *name, *phase;
  const char *target; // its triple; empty if that is unknown
};

// All are NULL, and 0, for a remark on no function.
struct stored_function {
  const char *name, *symbol, *key;
  uint64_t identity; // the same for its copies in other modules
  bool is_name_read;
};

// All zeros but `database` is a valid start. Damage fails the database.
struct remark_reader {
  struct database *database;
  struct remark_block *block;
  bool keeps_blocks; // keep decoded blocks, so that their texts stay valid
  struct remark_block only_block;
  struct map kept_blocks, files, modules, functions; // pointers, by id
  struct packer packer;
  struct arena arena;
  VECTOR(struct remark_argument) arguments;
  VECTOR(struct remark_frame) frames;
};

// Leaves `reader->block` at its first row.
void remark_reader_load(struct remark_reader *reader, int64_t block_id);

// Like remark_block_next(), and reports damage.
bool remark_reader_fail(struct remark_reader *reader);
static inline bool remark_reader_next(struct remark_reader *reader, struct stored_remark *row) {
  if (remark_block_next(reader->block, row))
    return true;
  if (reader->block->rows.failed)
    remark_reader_fail(reader);
  return false;
}

// Each is valid as long as the reader. An id that the recording lacks gives empty names.
const struct stored_file *remark_reader_file(struct remark_reader *reader, int64_t id);

const struct stored_module *remark_reader_module(struct remark_reader *reader, int64_t id);
const struct stored_function *remark_reader_function(struct remark_reader *reader, int64_t id);

// The same, but `name` may be left NULL, which spares demangling the symbol.
const struct stored_function *remark_reader_unnamed_function(struct remark_reader *reader,
                                                             int64_t id);

// All of a row but its symbol, valid until the next call. Every text is followed by a NUL.
void remark_reader_expand(struct remark_reader *reader, const struct stored_remark *row,
                          struct remark *remark);

void remark_reader_free(struct remark_reader *reader);

// ---- A remark as text

// The values of its arguments, joined. With `demangled`, functions have their source names.
void remark_append_message(struct buffer *out, const struct remark *remark, bool demangled);

// LLVM saturates hotness at UINT64_MAX, and SQLite's integers end at INT64_MAX.
static inline struct value remark_hotness_value(bool known, uint64_t hotness) {
  return value_count(!known ? UNKNOWN : hotness > INT64_MAX ? INT64_MAX : (int64_t)hotness);
}

// JSON arrays.
void remark_append_arguments(struct buffer *out, const struct remark *remark);
void remark_append_frames(struct buffer *out, const struct remark *remark);
