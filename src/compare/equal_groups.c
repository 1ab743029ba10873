// A module's two digests hold its struct module_summary:
//
//   DIGEST_REMARK_FIGURES = hash, function...
//   function              = id, flags, work, machine instructions, spills, pinned loads,
//                           [stack bytes, file, line]
//   DIGEST_CALLS          = first id, first block, count, callee..., call...
//   callee                = flags, symbol, [lasting, key], block, offset
//   call                  = function, callee, inlined, [order]
//
// The hash is of the phase, and of the remarks that sites are made from, with the names and texts
// of their files. It has no ids, so two builds of the same code have the same. It leaves out the
// other remarks, because those of GVN differ from one run of a compiler to the next.
//
// A function's id is given less the one before it, and in a call less the first id. A block counts
// from the first.
#include "compare/equal_groups.h"

enum { HAS_STACK = 1, HAS_LARGE_WORK = 2 }; // that has 8 bytes, and is no varint
enum { HAS_OWN_HASHES = 1 };                // else `lasting` and `key` follow from `symbol`

// ---- Making

static void module_summary_free(struct module_summary *summary) {
  VECTOR_FREE(&summary->functions);
  VECTOR_FREE(&summary->callees);
  VECTOR_FREE(&summary->calls);
  VECTOR_FREE(&summary->site_remarks);
  map_free(&summary->function_numbers);
  map_free(&summary->callee_numbers);
  map_free(&summary->call_numbers);
}

static uint64_t mix_place(uint64_t hash, const uint64_t *files, struct stored_place place) {
  return map_mix(map_mix(hash + 1, files[place.file]), (uint64_t)place.line << 32 | place.column);
}

static uint64_t mix_block(uint64_t hash, const struct digest_update *update,
                          const struct remark_block *block, const struct module_summary *summary) {
  SCOPED_MEMORY uint64_t *texts = memory_allocate(block->texts.count + 1, sizeof *texts);
  SCOPED_MEMORY uint64_t *files = memory_allocate(block->files.count + 1, sizeof *files);
  for (size_t i = 0; i < block->texts.count; i++)
    texts[i] = map_hash(block->texts.items[i].bytes, block->texts.items[i].length, 0);
  for (size_t i = 0; i < block->files.count; i++)
    files[i] = map_get(&update->plan->file_hashes, (uint64_t)block->files.items[i]);
  VECTOR_FOR_EACH(remark, &summary->site_remarks) {
    const struct stored_remark *row = &remark->row;
    hash = map_mix(hash + 1, (uint64_t)remark->function << 8 | row->type << 1 |
                                 remark->follows_other_function);
    hash = map_mix(map_mix(hash, texts[row->pass]), texts[row->name]);
    hash = mix_place(hash, files, row->place);
    struct cursor details = row->details;
    for (size_t left = remark_block_count(&details); left; left--) {
      struct stored_detail argument = remark_block_detail(block, &details, true);
      hash = map_mix(map_mix(hash, texts[argument.key]), texts[argument.value]);
    }
    for (size_t left = remark_block_count(&details); left; left--)
      hash = mix_place(hash, files, remark_block_detail(block, &details, false).place);
  }
  return hash;
}

// Returns the hash.
static uint64_t summarize(const struct digest_update *update, struct remark_reader *reader,
                          int64_t module, struct module_summary *summary) {
  uint64_t hash = map_hash_string(remark_reader_module(reader, module)->phase, 0);
  SQL_FOR_EACH(row, update->database, "SELECT id FROM remark_block WHERE module_id = ? ORDER BY id",
               module) {
    remark_reader_load(reader, column_integer(row, 0));
    paired_sites_summarize(reader, summary);
    hash = mix_block(hash, update, reader->block, summary);
  }
  return hash;
}

static void store_calls(struct digest_update *update, const struct module_summary *summary,
                        int64_t module) {
  uint64_t first_id = UINT64_MAX;
  VECTOR_FOR_EACH(function, &summary->functions)
    first_id = MIN(first_id, (uint64_t)function->id);
  uint64_t first_block = summary->callees.count ? (uint64_t)summary->callees.items[0].block : 0;
  DIGEST_ADD_NUMBERS(update, first_id, first_block, summary->callees.count);
  VECTOR_FOR_EACH(callee, &summary->callees) {
    bool has_own = callee->lasting != callee->symbol || callee->key != (callee->symbol | 1);
    digest_add_number(update, has_own ? HAS_OWN_HASHES : 0);
    digest_add_hash(update, callee->symbol);
    if (has_own) {
      digest_add_hash(update, callee->lasting);
      digest_add_hash(update, callee->key);
    }
    DIGEST_ADD_NUMBERS(update, (uint64_t)callee->block - first_block, callee->offset);
  }
  VECTOR_FOR_EACH(call, &summary->calls) {
    DIGEST_ADD_NUMBERS(update, (uint64_t)summary->functions.items[call->function].id - first_id,
                       call->callee, call->inlined);
    if (call->inlined)
      digest_add_number(update, call->order);
  }
  digest_store(update, DIGEST_CALLS, module, module);
}

DEFINE_ORDER(by_stack_order, struct summarized_function, UP(stack_order))

// Several functions may be one in a comparison, and the last remark on the stack gives its place.
static void store_figures(struct digest_update *update, struct module_summary *summary,
                          int64_t module, uint64_t hash) {
  VECTOR_SORT(&summary->functions, by_stack_order);
  VECTOR_FOR_EACH(function, &summary->functions) // the hash knows them by their earlier indexes
    hash = map_mix(hash + 1, map_get(&summary->function_numbers, (uint64_t)function->id));
  digest_add_hash(update, hash);
  uint64_t previous = 0;
  VECTOR_FOR_EACH(function, &summary->functions) {
    const struct function_side *own = &function->figures;
    uint64_t step = (uint64_t)function->id - previous;
    previous = (uint64_t)function->id;
    bool is_large = own->work > UINT32_MAX;
    DIGEST_ADD_NUMBERS(update, step << 1 ^ (0 - (step >> 63)), // as cursor_signed() reads it
                       (own->has_stack ? HAS_STACK : 0) | (is_large ? HAS_LARGE_WORK : 0));
    (is_large ? digest_add_hash : digest_add_number)(update, own->work);
    DIGEST_ADD_NUMBERS(update, own->machine_instructions, own->spills, own->pinned_loads);
    if (own->has_stack)
      DIGEST_ADD_NUMBERS(update, own->stack_bytes, own->file, own->line);
  }
  digest_store(update, DIGEST_REMARK_FIGURES, module, module);
}

void equal_groups_make(struct digest_update *update) {
  SCOPED(remark_reader) reader = {.database = update->database};
  VECTOR_FOR_EACH(module, &update->plan->modules_for_remarks) {
    SCOPED(module_summary) summary = {0};
    uint64_t hash = summarize(update, &reader, *module, &summary);
    store_calls(update, &summary, *module);
    if (!summary.has_repeats)
      store_figures(update, &summary, *module, hash);
  }
}

// ---- The figures of functions

static const struct paired_module *module_at(const struct equal_groups *groups, size_t index) {
  return &groups->sites->comparison->modules.items[groups->modules->items[index].module];
}

static bool get_digest(const struct equal_groups *groups, size_t index, enum digest_kind kind,
                       struct digest *digest) {
  const struct paired_module *module = module_at(groups, index);
  *digest = (struct digest){groups->sites->comparison->databases[module->side], .kind = kind};
  return digest_get(digest, module->id);
}

// `function` must hold the one before, or zeros.
static inline bool next_function(struct digest *digest, struct summarized_function *function) {
  if (!digest_has_more(digest))
    return false;
  add_wrapping(&function->id, cursor_signed(&digest->data));
  struct function_side *own = &function->figures;
  uint64_t flags = digest_number(digest);
  own->work = flags & HAS_LARGE_WORK ? digest_hash(digest) : digest_number(digest);
  own->machine_instructions = (uint32_t)digest_number(digest);
  own->spills = (uint32_t)digest_number(digest);
  own->pinned_loads = (uint32_t)digest_number(digest);
  own->has_stack = flags & HAS_STACK;
  if (own->has_stack) {
    own->stack_bytes = (uint32_t)digest_number(digest);
    own->file = (uint32_t)digest_number(digest);
    own->line = (uint32_t)digest_number(digest);
  }
  return true;
}

// NULL if paired_sites_read() would pass over its remarks.
static struct paired_function *compared_function(const struct comparison *comparison,
                                                 enum side side, int64_t id) {
  struct paired_function *function = functions_by_id(comparison, side, id);
  return function && function->role < ROLE_COPY ? function : NULL;
}

static void add_figures(const struct equal_groups *groups, size_t index) {
  enum side side = module_at(groups, index)->side;
  struct digest digest;
  if (!get_digest(groups, index, DIGEST_REMARK_FIGURES, &digest))
    return;
  digest_hash(&digest);
  for (struct summarized_function read = {0}; next_function(&digest, &read);) {
    struct paired_function *function = compared_function(groups->sites->comparison, side, read.id);
    if (!function)
      continue;
    struct function_side *own = &function->on[side];
    own->work += read.figures.work;
    function_add_copy(function, &own->machine_instructions, read.figures.machine_instructions);
    function_add_copy(function, &own->spills, read.figures.spills);
    own->pinned_loads += read.figures.pinned_loads;
    if (read.figures.has_stack) {
      own->has_stack = true;
      own->stack_bytes = MAX(own->stack_bytes, read.figures.stack_bytes);
      own->file = read.figures.file;
      own->line = read.figures.line;
    }
  }
}

// ---- Calls

struct call_reader {
  struct digest digest;
  uint64_t first_id;
  VECTOR(struct summarized_callee) callees;
};

static void call_reader_free(struct call_reader *reader) {
  VECTOR_FREE(&reader->callees);
}

static bool read_callees(const struct equal_groups *groups, size_t index,
                         struct call_reader *reader) {
  struct digest *digest = &reader->digest;
  reader->callees.count = 0;
  if (!get_digest(groups, index, DIGEST_CALLS, digest))
    return false;
  reader->first_id = digest_number(digest);
  uint64_t first_block = digest_number(digest);
  for (uint64_t left = digest_number(digest); left && !digest->data.failed; left--) {
    bool has_own = digest_number(digest) & HAS_OWN_HASHES;
    struct summarized_callee callee = {.symbol = digest_hash(digest)};
    callee.lasting = has_own ? digest_hash(digest) : callee.symbol;
    callee.key = has_own ? digest_hash(digest) : callee.symbol | 1;
    callee.block = (int64_t)(first_block + digest_number(digest));
    callee.offset = digest_index(digest, REMARK_BLOCK_MAX_BYTES);
    VECTOR_PUSH(&reader->callees, callee);
  }
  return digest_check(digest);
}

// The next call that a compared function makes. Its `function` is that one's number.
static bool next_call(const struct comparison *comparison, enum side side,
                      struct call_reader *reader, struct summarized_call *call) {
  struct digest *digest = &reader->digest;
  while (digest_has_more(digest)) {
    const struct paired_function *function =
        compared_function(comparison, side, (int64_t)(reader->first_id + digest_number(digest)));
    call->callee = (uint32_t)digest_index(digest, reader->callees.count);
    call->inlined = (uint32_t)digest_number(digest);
    call->order = call->inlined ? (uint32_t)digest_number(digest) : 0;
    if (function && !digest->data.failed) {
      call->function = function_number(comparison, function);
      return true;
    }
  }
  digest_check(digest);
  return false;
}

// A text's place is its block, its side in bit 32, and its offset; and 1 more, so that it is never
// 0.
enum { SIDE_BIT = 32, BLOCK_BIT = 33 };

// As find_callee() in paired_sites.c does, but without the text.
static uint32_t number_callee(struct paired_sites *sites, enum side side,
                              const struct summarized_callee *callee) {
  uint64_t known = map_get(&sites->callee_index[side], callee->symbol);
  if (known)
    return (uint32_t)known;
  uint64_t place = (uint64_t)callee->block << BLOCK_BIT | (uint64_t)side << SIDE_BIT;
  VECTOR_PUSH(&sites->callees,
              (struct callee){callee->key,
                              comparison_reserve_text(sites->comparison, callee->lasting),
                              place + callee->offset + 1});
  map_put(&sites->callee_index[side], callee->symbol, sites->callees.count - 1);
  return (uint32_t)sites->callees.count - 1;
}

void equal_groups_read_text(struct comparison *comparison, uint32_t number) {
  uint64_t place = map_get(&comparison->unread_texts, number) - 1;
  struct remark_reader *reader = &comparison->readers[place >> SIDE_BIT & 1];
  remark_reader_load(reader, (int64_t)(place >> BLOCK_BIT));
  const struct remark_block *block = reader->block;
  size_t offset = (uint32_t)place;
  const char *symbol = offset && block->texts.count && offset <= block->bytes.length
                           ? block->bytes.bytes + offset - 1
                           : "";
  comparison->texts.items[number - 1] =
      arena_copy(&comparison->arena, symbol, paired_sites_lasting_length(symbol, PHASE_COMPILE));
}

static bool is_named_later(const struct equal_groups *groups,
                           const struct summarized_callee *callee) {
  return groups->may_all_be_named || map_get(&groups->named_later, callee->lasting);
}

// Numbers the callees of one of OLD's modules. Returns whether any may give its callers a clue.
static bool number_callees(struct equal_groups *groups, size_t index, struct call_reader *reader) {
  struct paired_sites *sites = groups->sites;
  bool has_clue = false, has_new = false, is_before_unequal = index < groups->end_of_unequal;
  if ((!is_before_unequal && !sites->clued_keys.count) || !read_callees(groups, index, reader))
    return false;
  VECTOR_FOR_EACH(callee, &reader->callees) {
    has_clue = has_clue || map_get(&sites->clued_keys, callee->key);
    has_new = has_new || (is_before_unequal && is_named_later(groups, callee) &&
                          !map_get(&sites->callee_index[OLD], callee->symbol));
  }
  for (struct summarized_call call; has_new && next_call(sites->comparison, OLD, reader, &call);)
    if (is_named_later(groups, &reader->callees.items[call.callee]))
      number_callee(sites, OLD, &reader->callees.items[call.callee]);
  return has_clue;
}

// Adds a site for each inlined call of one of NEW's modules, with as much as clues_find() reads.
static void add_inlined_calls(struct equal_groups *groups, size_t index,
                              struct call_reader *reader) {
  struct paired_sites *sites = groups->sites;
  uint32_t start = sites->remark_count;
  if (!read_callees(groups, index, reader))
    return;
  for (struct summarized_call call; next_call(sites->comparison, NEW, reader, &call);) {
    if (!call.inlined)
      continue;
    uint32_t callee = number_callee(sites, NEW, &reader->callees.items[call.callee]);
    VECTOR_PUSH(&sites->all,
                (struct paired_site){0, call.function, callee, start + call.order,
                                     OPTIMIZATION_INLINING,
                                     .on = {{.passed = call.inlined}, {.passed = call.inlined}}});
    sites->remark_count = MAX(sites->remark_count, start + call.order);
  }
}

// ---- Groups

// A module's signature is the hash of its remarks, with its unit and the functions that they are
// in.
static void sign_modules(void *state, enum side side) {
  struct equal_groups *groups = state;
  const struct comparison *comparison = groups->sites->comparison;
  for (size_t i = 0; i < groups->modules->count; i++) {
    struct digest digest;
    if (module_at(groups, i)->side != side ||
        !get_digest(groups, i, DIGEST_REMARK_FIGURES, &digest))
      continue;
    uint64_t hash = map_mix(digest_hash(&digest), module_at(groups, i)->unit);
    for (struct summarized_function read = {0}; next_function(&digest, &read);)
      hash = map_mix(hash + 1, id_table_get(&comparison->function_of[side], read.id));
    groups->signatures[i] = digest_check(&digest) ? hash | 1 : 0;
  }
}

// The modules may come in another order, as rustc's codegen units do.
static bool is_equal(const struct equal_groups *groups, size_t first, size_t end) {
  uint64_t sums[SIDES] = {0};
  for (size_t i = first; i < end; i++) {
    if (!groups->signatures || !groups->signatures[i])
      return false;
    sums[module_at(groups, i)->side] += groups->signatures[i];
  }
  return sums[OLD] == sums[NEW];
}

// Digests know nothing of the names that a JIT gives, nor of which kinds of optimization a filter
// has let pass.
static bool can_use_digests(const struct comparison *comparison) {
  bool can = !comparison->is_filtered;
  VECTOR_FOR_EACH(module, &comparison->modules)
    can &= module->phase != PHASE_JIT;
  for (enum side side = OLD; can && side < SIDES; side++)
    can = digests_exist(comparison->databases[side]) &&
          !SQL_RUN(comparison->databases[side], "SELECT 1 FROM given_name LIMIT 1");
  return can;
}

struct equal_groups equal_groups_find(struct paired_sites *sites, const grouped_modules *modules) {
  struct equal_groups groups = {sites, .modules = modules};
  if (!can_use_digests(sites->comparison))
    return groups;
  groups.signatures = memory_allocate(modules->count, sizeof *groups.signatures);
  on_both_sides(sign_modules, &groups);
  clues_start(sites);
  SCOPED(call_reader) reader = {0};
  for (size_t first = 0, end; first < modules->count; first = end) {
    end = group_end(modules, first);
    if (is_equal(&groups, first, end))
      continue;
    groups.end_of_unequal = end;
    for (size_t i = first; i < end; i++) {
      groups.may_all_be_named |= !read_callees(&groups, i, &reader);
      VECTOR_FOR_EACH(callee, &reader.callees)
        map_add(&groups.named_later, callee->lasting);
    }
  }
  return groups;
}

bool equal_groups_take(struct equal_groups *groups, size_t first, size_t end) {
  if (!is_equal(groups, first, end))
    return false;
  SCOPED(call_reader) reader = {0};
  bool has_clue = false;
  for (size_t i = first; i < end; i++) {
    add_figures(groups, i);
    if (module_at(groups, i)->side == OLD)
      has_clue |= number_callees(groups, i, &reader);
  }
  if (!has_clue)
    return true;
  for (size_t i = first; i < end; i++)
    if (module_at(groups, i)->side == NEW)
      add_inlined_calls(groups, i, &reader);
  clues_find(groups->sites);
  paired_sites_clear(groups->sites);
  return true;
}

void equal_groups_free(struct equal_groups *groups) {
  free(groups->signatures);
  map_free(&groups->named_later);
}
