// Each module has two digests. They describe it as a scan without filters sees it.
//
//   DIGEST_REMARK_TOTALS = count, file..., total...    the files that its folds are in; 0 for none
//   total                = type, hiding, weight, count, pass, name, real pass or ""
//   DIGEST_REMARK_FOLDS  = first block, fold...        of the remarks that are not hidden
//   fold                 = key, total, file, count, hotness, block, outcome
//
// Texts end with a NUL. A fold's total and file are indexes, and its block counts from the first.
//
// Folds of several modules are joined by their keys. Only the blocks with the first rows are then
// scanned, for all else that a row shows. Digests know nothing of samples, so the blocks where a
// remark may have some are scanned before.
#include "model/remark_digests.h"

#include "base/sorted.h"
#include "model/remark_rank.h"
#include "store/function_rows.h"
#include "store/samples.h"

// An outcome that other modules may change, which takes a scan of all remarks in its file.
enum { UNSETTLED = OUTCOME_INLINED + 1 };

// ---- Making

struct maker {
  struct remark_scan scan;
  struct folding folding;
  VECTOR(struct counted) totals;
  VECTOR(struct fold_source) sources; // one for each fold
  VECTOR(int64_t) files;
  struct map total_numbers, file_numbers;
  struct arena arena;
};

struct counted {
  struct remark_total total;
  const char *real_pass;
  enum remark_hiding hiding;
  unsigned weight;
};

struct fold_source {
  uint64_t key;
  size_t total, file;
};

static struct counted new_total(struct maker *maker, const struct scanned_remark *remark) {
  const struct slice *texts = maker->scan.reader.block->texts.items;
  const char *pass = arena_string(&maker->arena, texts[remark->row.pass].bytes);
  return (struct counted){{.type = remark->row.type,
                           .pass = pass,
                           .name = arena_string(&maker->arena, texts[remark->row.name].bytes)},
                          pass[0] ? "" : remark->pass,
                          remark->hiding,
                          remark->weight};
}

static void add_remark(struct maker *maker, const struct scanned_remark *remark) {
  const struct remark_block *block = maker->scan.reader.block;
  uint64_t key = block->texts.items[remark->row.pass].length
                     ? folding_hash(&maker->folding, block, remark->row.pass)
                     : map_hash_string(remark->pass, 1);
  key = map_mix(map_mix(key, remark->row.type * HIDINGS + remark->hiding),
                folding_hash(&maker->folding, block, remark->row.name));
  size_t total =
      VECTOR_INTERN(&maker->totals, &maker->total_numbers, key, new_total(maker, remark)) - 1;
  maker->totals.items[total].total.count++;
  const struct fold *fold =
      remark->hiding ? NULL : folding_add(&maker->folding, &maker->scan, remark);
  if (!fold || fold->count > 1)
    return;
  int64_t file = block->files.items[remark->place.file];
  size_t number = VECTOR_INTERN(&maker->files, &maker->file_numbers, (uint64_t)file, file);
  VECTOR_PUSH(&maker->sources, (struct fold_source){0, total, number - 1});
}

// As sites_outcome() would give it. That is the reported one if the module has a site with it,
// unless a link may overrule the site, or another module may show that a replaced loop remains.
static unsigned settle(const struct sites *sites, const struct fold *fold) {
  if (!fold->copy)
    return OUTCOME_NONE;
  uint64_t site = sites_copy(sites, fold->copy)->place_key + fold->reported;
  return map_get(&sites->site_numbers, site) && fold->reported != OUTCOME_REPLACED &&
                 !(sites->is_before_link && outcome_is_miss(fold->reported))
             ? fold->reported
             : UNSETTLED;
}

static void store_totals(struct digest_update *update, const struct maker *maker, int64_t module) {
  digest_add_number(update, maker->files.count);
  VECTOR_FOR_EACH(file, &maker->files)
    digest_add_number(update, (uint64_t)*file);
  VECTOR_FOR_EACH(counted, &maker->totals) {
    const struct remark_total *total = &counted->total;
    DIGEST_ADD_NUMBERS(update, total->type, counted->hiding, counted->weight, total->count);
    const char *texts[] = {total->pass, total->name, counted->real_pass};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
      buffer_append(&update->data, texts[i], strlen(texts[i]) + 1);
  }
  digest_store(update, DIGEST_REMARK_TOTALS, module, module);
}

static void store_folds(struct digest_update *update, struct maker *maker, int64_t module) {
  MAP_FOR_EACH(entry, &maker->folding.numbers)
    maker->sources.items[entry->value - 1].key = entry->key;
  uint64_t first_block = (uint64_t)maker->scan.blocks.items[0];
  digest_add_number(update, first_block);
  VECTOR_FOR_EACH(fold, &maker->folding.folds) {
    const struct fold_source *source = &maker->sources.items[fold->number];
    digest_add_hash(update, source->key);
    DIGEST_ADD_NUMBERS(update, source->total, source->file, fold->count, fold->hotness,
                       (uint64_t)fold->block - first_block, settle(&maker->scan.sites, fold));
  }
  digest_store(update, DIGEST_REMARK_FOLDS, module, module);
}

void remark_digests_make(struct digest_update *update) {
  VECTOR_FOR_EACH(module, &update->plan->modules_for_remarks) {
    SCOPED(map) only = {0};
    SCOPED(row_notes) unused = {0};
    map_add(&only, (uint64_t)*module);
    struct remark_filters filters = {.module_ids = &only, .ignores_samples = true};
    struct maker maker = {0};
    remark_scan_start(&maker.scan, update->database, &filters, &unused, IGNORE_ERROR);
    maker.scan.finds_sites = maker.scan.yields_hidden = true;
    for (struct scanned_remark remark; remark_scan_next(&maker.scan, &remark);)
      add_remark(&maker, &remark);
    if (maker.scan.blocks.count) {
      store_totals(update, &maker, *module);
      store_folds(update, &maker, *module);
    }
    remark_scan_end(&maker.scan, &unused);
    folding_free(&maker.folding);
    VECTOR_FREE(&maker.totals);
    VECTOR_FREE(&maker.sources);
    VECTOR_FREE(&maker.files);
    map_free(&maker.total_numbers);
    map_free(&maker.file_numbers);
    arena_free(&maker.arena);
  }
}

// ---- Reading the totals

// Where a module's items start in the vectors of struct totals, and how many it has.
struct module_lists {
  size_t first_file, files, first_weight, weights;
};

enum { NOT_SHOWN = -1 };

// What the folds refer to.
struct totals {
  VECTOR(struct module_lists) modules;
  struct map module_numbers;
  VECTOR(int64_t) files;
  VECTOR(int16_t) weights; // of each total, or NOT_SHOWN
  bool shows_hidden;       // some remarks are shown that have no folds
};

static void totals_free(struct totals *totals) {
  VECTOR_FREE(&totals->modules);
  map_free(&totals->module_numbers);
  VECTOR_FREE(&totals->files);
  VECTOR_FREE(&totals->weights);
}

static void read_module(struct remark_scan *scan, struct digest *digest, struct totals *totals,
                        struct remark_total_visitor *visitor) {
  struct module_lists lists = {totals->files.count,
                               digest_index(digest, cursor_left(&digest->data)),
                               .first_weight = totals->weights.count};
  for (size_t i = 0; i < lists.files; i++)
    VECTOR_PUSH(&totals->files, (int64_t)digest_number(digest));
  for (; digest_has_more(digest); lists.weights++) {
    struct remark_total total = {digest->module,
                                 .type = (enum remark_type)digest_index(digest, REMARK_TYPES)};
    enum remark_hiding hiding = (enum remark_hiding)digest_index(digest, HIDINGS);
    int16_t weight = (int16_t)digest_index(digest, INT16_MAX);
    total.count = (int64_t)digest_index(digest, INT32_MAX);
    total.pass = cursor_string(&digest->data);
    total.name = cursor_string(&digest->data);
    const char *real_pass = cursor_string(&digest->data);
    bool is_shown =
        remark_scan_selects(scan, total.type, real_pass[0] ? real_pass : total.pass, total.name) &&
        !remark_scan_hides(scan, hiding, total.count);
    if (is_shown && visitor)
      visitor->visit(visitor, &total);
    totals->shows_hidden |= is_shown && hiding;
    VECTOR_PUSH(&totals->weights, is_shown ? weight : (int16_t)NOT_SHOWN);
  }
  VECTOR_PUSH(&totals->modules, lists);
  map_put(&totals->module_numbers, (uint64_t)digest->module, totals->modules.count);
}

// `visitor` may be NULL.
static bool read_totals(struct remark_scan *scan, struct totals *totals,
                        struct remark_total_visitor *visitor) {
  const struct remark_filters *filters = scan->filters;
  if (filters->place.path || filters->function || filters->has_min_hotness ||
      filters->min_samples || filters->as_made || !digests_cover_remarks(scan->reader.database))
    return false;
  do {
    for (struct digest digest = {scan->reader.database, .kind = DIGEST_REMARK_TOTALS};
         digest_next(&digest);)
      if (map_get(&scan->modules, (uint64_t)digest.module))
        read_module(scan, &digest, totals, visitor);
  } while (remark_scan_widen(scan));
  return true;
}

bool remark_digests_count(struct remark_scan *scan, struct remark_total_visitor *visitor) {
  SCOPED(totals) totals = {0};
  return read_totals(scan, &totals, visitor);
}

// ---- Ranking the folds

struct ranked_fold {
  uint64_t key, hotness;
  int64_t count, block, file, samples;
  uint32_t number; // of its first remark among those of all folds
  int16_t weight;
  uint8_t outcome, urgency;
};

// As in remark_list.c.
DEFINE_ORDER(by_rank, struct ranked_fold, DOWN(urgency), DOWN(samples), DOWN(hotness), DOWN(weight),
             DOWN(count), UP(number))

struct ranker {
  size_t limit, count;
  uint32_t read;
  VECTOR(struct ranked_fold) first; // if `is_full`, no later fold than item `limit - 1` is wanted
  bool is_full;
  // Most folds are in a file that one module has to itself, and are ranked as they are read. Only
  // the others have to be joined.
  struct map modules_of_files; // counts
  VECTOR(struct ranked_fold) shared;
  struct map shared_numbers;
  struct folding sampled; // has every fold with samples
};

static inline void offer(struct ranker *ranker, struct ranked_fold *fold) {
  ranker->count++;
  const struct fold *hot = VECTOR_FIND(&ranker->sampled.folds, &ranker->sampled.numbers, fold->key);
  if (hot && hot->samples.count > 0) { // another remark may stand for it than in the digests
    fold->urgency = (uint8_t)hot->urgency;
    fold->samples = hot->samples.count;
    fold->hotness = hot->hotness;
    fold->block = hot->block;
    fold->outcome = hot->reported ? UNSETTLED : OUTCOME_NONE;
  }
  if (ranker->is_full && by_rank(fold, &ranker->first.items[ranker->limit - 1]) > 0)
    return;
  VECTOR_PUSH(&ranker->first, *fold);
  if (ranker->first.count / 2 > ranker->limit) {
    VECTOR_KEEP_FIRST(&ranker->first, ranker->limit, by_rank);
    ranker->is_full = true;
  }
}

static void join(struct ranker *ranker, struct ranked_fold fold) {
  struct ranked_fold *kept =
      VECTOR_FIND_OR_PUSH(&ranker->shared, &ranker->shared_numbers, fold.key, fold);
  if (kept->number == fold.number)
    return;
  fold.count = kept->count += fold.count;
  fold.number = kept->number;
  if (fold.hotness > kept->hotness)
    *kept = fold;
}

static void read_folds(struct ranker *ranker, struct digest *digest, const struct totals *totals,
                       const struct module_lists *lists) {
  uint64_t first_block = digest_number(digest);
  while (digest_has_more(digest)) {
    struct ranked_fold fold = {digest_hash(digest), .number = ranker->read++};
    size_t total = digest_index(digest, lists->weights), file = digest_index(digest, lists->files);
    fold.count = (int64_t)digest_index(digest, INT32_MAX);
    fold.hotness = digest_number(digest);
    fold.block = (int64_t)(first_block + digest_number(digest));
    fold.outcome = (uint8_t)digest_index(digest, UNSETTLED + 1);
    if (digest->data.failed)
      return;
    fold.weight = totals->weights.items[lists->first_weight + total];
    fold.file = totals->files.items[lists->first_file + file];
    if (fold.weight == NOT_SHOWN)
      continue;
    if (map_get(&ranker->modules_of_files, (uint64_t)fold.file) > 1)
      join(ranker, fold);
    else
      offer(ranker, &fold);
  }
}

static void rank(struct ranker *ranker, struct database *database, const struct totals *totals) {
  VECTOR_FOR_EACH(file, &totals->files)
    map_count(&ranker->modules_of_files, (uint64_t)*file);
  for (struct digest digest = {database, .kind = DIGEST_REMARK_FOLDS}; digest_next(&digest);) {
    const struct module_lists *lists =
        VECTOR_FIND(&totals->modules, &totals->module_numbers, (uint64_t)digest.module);
    if (lists)
      read_folds(ranker, &digest, totals, lists);
  }
  VECTOR_FOR_EACH(fold, &ranker->shared)
    offer(ranker, fold);
  VECTOR_KEEP_FIRST(&ranker->first, ranker->limit, by_rank);
  map_free(&ranker->modules_of_files);
  VECTOR_FREE(&ranker->shared);
  map_free(&ranker->shared_numbers);
  folding_free(&ranker->sampled);
}

// ---- Scanning some blocks

// Folds the remarks in those of the scan's blocks that are in `wanted`, or in all if that is NULL.
// The scan keeps its blocks, and its counts of hidden remarks.
static void fold_blocks(struct remark_scan *scan, const struct map *wanted,
                        struct folding *folding) {
  int64_t foreign = scan->foreign, routine = scan->routine;
  __typeof__(scan->blocks) all = scan->blocks, some = {0};
  VECTOR_FOR_EACH(block, &all)
    if (!wanted || map_get(wanted, (uint64_t)*block))
      VECTOR_PUSH(&some, *block);
  scan->blocks = some;
  scan->next_block = 0;
  for (struct scanned_remark remark; remark_scan_next(scan, &remark);)
    folding_add(folding, scan, &remark);
  VECTOR_FREE(&some);
  scan->blocks = all;
  scan->foreign = foreign;
  scan->routine = routine;
}

static void add_blocks_of_file(struct database *database, int64_t file, struct map *blocks) {
  SQL_FOR_EACH(row, database, "SELECT block_id FROM remark_file WHERE file_id = ?", file)
    map_add(blocks, (uint64_t)column_integer(row, 0));
}

// A remark has the samples of its line, or of the functions with its function's key: see
// hotness_of_remark().
static void fold_sampled_blocks(struct remark_scan *scan, struct folding *folding) {
  struct database *database = scan->reader.database;
  SCOPED(map) blocks = {0}, functions = {0}, keys = {0}, modules = {0};
  SQL_FOR_EACH(row, database, "SELECT id FROM file WHERE text IN (SELECT text FROM sample_text)")
    if (!remark_file_is_foreign(remark_reader_file(&scan->reader, column_integer(row, 0))))
      add_blocks_of_file(database, column_integer(row, 0), &blocks);
  SQL_FOR_EACH(row, database, "SELECT DISTINCT function_id FROM sample")
    map_add(&functions, (uint64_t)column_integer(row, 0));
  for (struct function_rows rows = {.database = database}; function_rows_next(&rows);)
    if (map_get(&functions, (uint64_t)rows.row.id))
      map_add(&keys, rows.row.key);
  for (struct function_rows rows = {.database = database}; function_rows_next(&rows);)
    if (map_get(&keys, rows.row.key) && map_add(&modules, (uint64_t)rows.row.module))
      SQL_FOR_EACH(row, database, "SELECT id FROM remark_block WHERE module_id = ?",
                   rows.row.module)
        map_add(&blocks, (uint64_t)column_integer(row, 0));
  fold_blocks(scan, &blocks, folding);
}

static void complete_folds(struct remark_scan *scan, struct ranker *ranker,
                           struct folding *folding) {
  SCOPED(map) blocks = {0}, files = {0};
  VECTOR_FOR_EACH(fold, &ranker->first) {
    map_add(&blocks, (uint64_t)fold->block);
    // These two filters change which remarks on calls a scan takes into its sites.
    if ((scan->filters->pass || scan->filters->name) &&
        outcome_is_of_call((enum outcome)fold->outcome))
      fold->outcome = UNSETTLED;
    if (fold->outcome == UNSETTLED && map_add(&files, (uint64_t)fold->file))
      add_blocks_of_file(scan->reader.database, fold->file, &blocks);
  }
  SCOPED(folding) scanned = {0};
  scan->finds_sites = true;
  fold_blocks(scan, map_get(&files, 0) ? NULL : &blocks, &scanned);
  VECTOR_FOR_EACH(ranked, &ranker->first) {
    struct fold *fold = VECTOR_FIND(&scanned.folds, &scanned.numbers, ranked->key);
    if (!fold) {
      digest_check(&(struct digest){scan->reader.database, .data.failed = true});
      return;
    }
    fold->count = ranked->count;
    fold->settled = ranked->outcome;
    fold->is_settled = ranked->outcome != UNSETTLED;
    VECTOR_PUSH(&folding->folds, *fold);
  }
}

bool remark_digests_fold(struct remark_scan *scan, size_t limit, struct folding *folding,
                         size_t *count) {
  SCOPED(totals) totals = {0};
  // After a rebuild, remarks with unknown samples rank below those with none.
  if (scan->filters->show_hidden ||
      SQL_RUN(scan->reader.database, "SELECT 1 FROM sample WHERE unattributed = ? LIMIT 1",
              UNATTRIBUTED_REBUILT) ||
      !read_totals(scan, &totals, NULL))
    return false;
  if (totals.shows_hidden) {
    scan->foreign = scan->routine = 0;
    return false;
  }
  struct ranker ranker = {.limit = limit};
  if (scan->hotness.total)
    fold_sampled_blocks(scan, &ranker.sampled);
  rank(&ranker, scan->reader.database, &totals);
  complete_folds(scan, &ranker, folding);
  VECTOR_FREE(&ranker.first);
  *count = ranker.count;
  return true;
}
