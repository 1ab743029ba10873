// Digests: what a large recording works out in advance, so that a question about the whole build
// need not read every function, pair and remark.
//
// A digest holds nothing that the other tables lack, and no answer may depend on whether there is
// one. Most are of one module, so that an update makes only those of the modules that it compiled.
// Each is some varints and hashes, and then an 8-byte XXH3 of those. They are not compressed, since
// unpacking would take longer than all else.
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"
#include "base/vector.h"
#include "store/database.h"

// Each names the file that has its layout. Unless it says otherwise, a digest's number is its
// module's id.
enum digest_kind {
  DIGEST_STAMP,            // digests.c; number 0
  DIGEST_SOURCES,          // digests.c
  DIGEST_TOO_MANY_REMARKS, // empty: the module has none of the digests of remarks
  DIGEST_TEMPLATE_TOTALS,  // module_totals.c
  DIGEST_PASS_TOTALS,      // module_totals.c
  DIGEST_FUNCTIONS,        // function_rows.c; by the id of its first function
  DIGEST_SYMBOL_WORDS,     // model/symbol_words.c; by a range of symbols
  DIGEST_FRONTEND,         // model/frontend_ranking.c; by enum frontend_kind
  DIGEST_REMARK_TOTALS,    // model/remark_digests.c
  DIGEST_REMARK_FOLDS,     // model/remark_digests.c
  DIGEST_REMARK_FIGURES,   // compare/equal_groups.c
  DIGEST_CALLS,            // compare/equal_groups.c
  DIGEST_MISSES,           // ask/why_digests.c
};

// ---- Reading

// Whether the recording has digests that this version of optscope can use. Ask before reading any.
bool digests_exist(struct database *database);

// The same, and no module has too many remarks for digests.
bool digests_cover_remarks(struct database *database);

// Set `database` and `kind`, and zero the rest. A reader that finds nonsense in `data` sets its
// `failed`; the next call on the digest then fails the database.
struct digest {
  struct database *database;
  enum digest_kind kind;
  int64_t number, module;
  struct cursor data;
  sqlite3_stmt *row;
};

// Reads the digests of the kind in the order of their numbers. Two such loops on one database must
// not be nested.
bool digest_next(struct digest *digest);

// False if there is none. The data is valid until the next digest_get() on that database.
bool digest_get(struct digest *digest, int64_t number);

// False if the database has failed, which it does now if `data` has.
bool digest_check(struct digest *digest);

static inline bool digest_has_more(const struct digest *digest) {
  return cursor_left(&digest->data) && !digest->data.failed;
}

static inline uint64_t digest_number(struct digest *digest) {
  return cursor_varint(&digest->data);
}

// A number that must be below `count`. If it is not, the data fails and this gives 0.
static inline size_t digest_index(struct digest *digest, size_t count) {
  uint64_t index = cursor_varint(&digest->data);
  digest->data.failed |= index >= count;
  return index < count ? (size_t)index : 0;
}

static inline uint64_t digest_hash(struct digest *digest) {
  return cursor_fixed(&digest->data, sizeof(uint64_t));
}

// ---- Writing

// What a maker of digests works with. Makers run at the same time, each with its own connection,
// which has the views of store/schema.h and must not be used to read digests.
struct digest_update {
  struct database *database;
  const struct digest_plan *plan;
  struct buffer data; // of the digest that is being made
  struct digest_writer *writer;
};

struct digest_plan {
  VECTOR(int64_t) modules;             // those whose digests are missing
  VECTOR(int64_t) modules_for_remarks; // those of them that do not have too many
  struct map file_hashes;              // of each source's name, standing and text, by its id
};

typedef void digest_maker(struct digest_update *update);

static inline void digest_add_number(struct digest_update *update, uint64_t number) {
  unsigned char *start = (unsigned char *)buffer_reserve(&update->data, VARINT_MAX_BYTES);
  update->data.length += (size_t)(varint_write(start, number) - start);
}

// The numbers may be of any integer types.
#define DIGEST_ADD_NUMBERS(update, ...)                                                            \
  do {                                                                                             \
    const uint64_t numbers_[] = {__VA_ARGS__};                                                     \
    for (size_t i_ = 0; i_ < COUNT_OF(numbers_); i_++)                                             \
      digest_add_number(update, numbers_[i_]);                                                     \
  } while (0)

static inline void digest_add_hash(struct digest_update *update, uint64_t hash) {
  buffer_append(&update->data, &hash, sizeof hash);
}

// Stores `update->data`, and empties it. `module` is 0 for a digest of the whole recording.
void digest_store(struct digest_update *update, enum digest_kind kind, int64_t number,
                  int64_t module);

// Most digests are made by the code that reads them, which store/ cannot call. So main() gives it
// the list of all makers, which ends with NULL.
void digests_set_makers(digest_maker *const *makers);

// A writer calls this before it commits a change of modules, and digests_update() after. Returns
// whether the recording had digests. If the writer is killed in between, they are just not used.
bool digests_suspend(struct database *database);

// Makes the digests that a large recording lacks, in a transaction of its own. If that fails, the
// recording is left without.
void digests_update(struct database *database, bool had_digests);
