#include "ingest/samples.h"

#include "base/clock.h"
#include "base/json.h"
#include "base/path.h"
#include "base/text.h"
#include "ingest/jit_samples.h"
#include "ingest/sample_counts.h"
#include "ingest/sample_match.h"

#include <sys/stat.h>

struct ingest {
  struct database *database;
  int64_t profile, total;
  struct sample_matcher matcher;
  struct map texts;
  bool saw_build;
  source_stack stack;
  struct buffer probes;
  struct arena arena;

  // The file being ingested.
  const char *shown;
  int64_t file, samples;
  bool in_build, is_jit;
  struct symbolizer *symbolizer; // NULL if it cannot be used
  VECTOR(struct placed_hit) hits;
};

static void warn(struct ingest *ingest, const char *text) {
  SQL_RUN(ingest->database, "INSERT INTO profile_warning VALUES(?, ?)", ingest->profile, text);
}

// Warns only if at least 1% of all samples are affected.
static void warn_of_share(struct ingest *ingest, int64_t samples, const char *text) {
  if (samples * 100 >= ingest->total)
    warn(ingest, text);
}

static struct value intern(struct ingest *ingest, const char *text) {
  if (!text)
    return value_id(0);
  return value_unsigned(
      MAP_CACHED(&ingest->texts, map_hash_string(text, 0),
                 SQL_INSERT(ingest->database, "INSERT INTO sample_text VALUES(NULL, ?)", text)));
}

// The block probes of the hit's block, as JSON; NULL if the file has none.
static const char *describe_probes(struct ingest *ingest, const struct placed_hit *hit,
                                   struct value *exact) {
  if (!hit->symbol || !ingest->symbolizer->probes.probes.count)
    return NULL;
  const struct probe_set *set = &ingest->symbolizer->probes;
  struct probed_block block = symbolizer_block(ingest->symbolizer, hit->symbol, hit->address);
  struct buffer *out = &ingest->probes;
  SCOPED(map) listed = {0}; // an unrolled loop has many copies of one
  out->length = 0;
  buffer_append_byte(out, '[');
  for (size_t i = block.first_probe; i < block.end_probe; i++) {
    const struct probe *probe = &set->probes.items[i];
    uint64_t identity[] = {probes_frame(set, probe)->guid, probe->index, probe->discriminator};
    uint64_t key = map_hash(identity, sizeof identity, 0);
    if (probe->type != PROBE_BLOCK || probe->is_doubtful || !map_add(&listed, key))
      continue;
    buffer_append_string(out, out->length > 1 ? ", {" : "{");
    json_append_member(out, "symbol", value_text(probes_name(set, probes_frame(set, probe)->guid)));
    json_append_member(out, "index", value_integer(probe->index));
    json_append_member(out, "discriminator", value_integer(probe->discriminator));
    buffer_append_byte(out, '}');
  }
  buffer_append_byte(out, ']');
  *exact = value_boolean(block.is_exact);
  return buffer_string(out);
}

// They follow the frames in ingest->stack. Depth 0 must be the sampled instruction's own, even if
// nothing is known of that but its symbol.
static void store_jit_frames(struct ingest *ingest, int64_t sample, struct value symbol,
                             const struct jit_place *place) {
  static const char insert[] = "INSERT INTO sample_frame VALUES(?, ?, ?, ?, ?, ?)";
  size_t depth = ingest->stack.count;
  if (!depth && !ingest->is_jit)
    SQL_RUN(ingest->database, insert, sample, depth++, symbol, value_id(0), 0, 0);
  for (size_t i = 0; i < place->frame_count; i++) {
    const struct source_frame *frame = &place->frames[i];
    struct value name = intern(ingest, frame->function), path = intern(ingest, frame->file);
    SQL_RUN(ingest->database, insert, sample, depth + i, name, path, frame->line, frame->column);
  }
}

// Returns whether it has a source file.
static bool store_hit(struct ingest *ingest, const struct placed_hit *hit) {
  struct value exact = {0}, probes = value_text(describe_probes(ingest, hit, &exact));
  int64_t function = ingest->is_jit ? hit->in_jit->function
                     : hit->name && ingest->in_build
                         ? sample_matcher_function(&ingest->matcher, hit->name, hit->symbol)
                         : 0;
  struct value address =
      hit->address == SAMPLE_UNKNOWN ? value_id(0) : value_unsigned(hit->address);
  struct value symbol = intern(ingest, hit->name);
  int64_t id = SQL_INSERT(
      ingest->database, "INSERT INTO sample VALUES(NULL, ?, ?, ?, ?, ?, ?, ?, ?)", ingest->file,
      address, hit->count, symbol, value_id(function), hit->unattributed, probes, exact);
  ingest->stack.count = 0;
  if (hit->symbol)
    dwarf_frames_at(&ingest->symbolizer->frames, hit->address, &ingest->stack);
  for (size_t depth = 0; depth < ingest->stack.count; depth++) {
    const struct source_frame *frame = &ingest->stack.items[depth];
    struct value name = depth + 1 == ingest->stack.count ? symbol : intern(ingest, frame->function);
    struct value path = intern(
        ingest,
        frame->file ? sample_matcher_path(&ingest->matcher, frame->file, ingest->in_build) : NULL);
    SQL_RUN(ingest->database, "INSERT INTO sample_frame VALUES(?, ?, ?, ?, ?, ?)", id, depth, name,
            path, frame->line, frame->column);
  }
  if (hit->in_jit)
    store_jit_frames(ingest, id, symbol, hit->in_jit);
  return ingest->stack.count > 0;
}

static void store_counts(struct ingest *ingest) {
  struct profile_tree trees[2] = {0};
  sample_counts_estimate(ingest->symbolizer, ingest->hits.items, ingest->hits.count,
                         &trees[BASIS_LINES], &trees[BASIS_PROBES]);
  for (size_t basis = 0; basis < COUNT_OF(trees); basis++) {
    for (uint32_t number = 1; number <= trees[basis].nodes.count; number++) {
      const struct profile_node *node = profile_tree_node(&trees[basis], number);
      struct value symbol = intern(ingest, node->symbol);
      SQL_RUN(ingest->database, "INSERT INTO profile_node VALUES(?, ?, ?, ?, ?, ?, ?, ?, ?)",
              ingest->file, basis, number, node->parent, node->site, node->discriminator, symbol,
              node->checksum, node->count);
    }
    profile_tree_free(&trees[basis]);
  }
}

static void store_hits(struct ingest *ingest) {
  int64_t without_lines = 0, without_symbols = 0, changed = 0, unplaced = 0;
  VECTOR_FOR_EACH(hit, &ingest->hits) {
    const char *cause = hit->unattributed ? hit->unattributed : "";
    without_lines += !store_hit(ingest, hit) && hit->symbol ? hit->count : 0;
    without_symbols += strcmp(cause, UNATTRIBUTED_NO_SYMBOL) ? 0 : hit->count;
    changed += strcmp(cause, UNATTRIBUTED_CHANGED) ? 0 : hit->count;
    unplaced += strcmp(cause, UNATTRIBUTED_UNPLACED) ? 0 : hit->count;
  }
  struct arena *arena = &ingest->arena;
  const char *wrong_debug_file = ingest->symbolizer ? ingest->symbolizer->wrong_debug_file : NULL;
  if (ingest->symbolizer && ingest->symbolizer->frames.is_damaged)
    warn(ingest,
         arena_format(arena, "%s: its debug information is damaged; some samples have no lines",
                      ingest->shown));
  else if (wrong_debug_file)
    warn_of_share(ingest, ingest->samples,
                  arena_format(arena,
                               "%s: its debug file %s was not used, because its checksum or build "
                               "ID is that of another build; its samples have no lines",
                               ingest->shown, wrong_debug_file));
  else if (ingest->in_build && 2 * without_lines > ingest->samples)
    warn_of_share(
        ingest, without_lines,
        arena_format(arena,
                     "%s has no line tables, so a remark gets the samples of its whole "
                     "function. Build it with them: -gline-tables-only for clang, "
                     "CARGO_PROFILE_RELEASE_DEBUG=line-tables-only for cargo, -fno-strip for Zig",
                     ingest->shown));
  if (ingest->in_build && ingest->symbolizer && ingest->symbolizer->frames.lacks_split)
    warn(ingest,
         arena_format(arena,
                      "%s: its split debug information was not found, in a .dwp file beside it or "
                      "in .dwo files of the same build. So inlined code does not count for the "
                      "lines that call it",
                      ingest->shown));
  if (2 * without_symbols > ingest->total && !wrong_debug_file)
    warn(ingest, arena_format(arena, "%s is stripped; profile it with its symbols", ingest->shown));
  if (changed)
    warn_of_share(ingest, changed,
                  arena_format(arena, "%s has changed since it was sampled", ingest->shown));
  if (unplaced)
    warn_of_share(ingest, unplaced,
                  arena_format(arena,
                               "it is not known where %s was loaded; give `perf script` "
                               "--show-mmap-events, or the fields sym and symoff",
                               ingest->shown));
}

// Whether the file was modified after it was mapped. A time in the future is only a wrong clock.
static bool has_changed(const struct sampled_file *file) {
  struct stat status;
  if (!file->mapped_ns || stat(file->path, &status) != 0)
    return false;
  uint64_t modified = (uint64_t)status.st_mtim.tv_sec * SECOND + (uint64_t)status.st_mtim.tv_nsec;
  return modified > (uint64_t)file->mapped_ns && modified <= clock_read(CLOCK_REALTIME);
}

static void compare_with_build(struct ingest *ingest) {
  struct build_match match = sample_matcher_compare(&ingest->matcher, ingest->symbolizer->named);
  ingest->in_build = match.in_build;
  if (match.in_build && match.differing)
    warn(ingest,
         arena_format(&ingest->arena,
                      "%s is not the recorded build's: %zu of %zu functions differ in size (%.200s "
                      "has %llu bytes, and was recorded with %lld), so samples may be on the wrong "
                      "remarks. Record the build that made it",
                      ingest->shown, match.differing, match.compared, match.example->name,
                      (unsigned long long)match.example->size, (long long)match.example_bytes));
}

DEFINE_ORDER(by_address, struct placed_hit, UP(address))

// `cause` is why there is no symbolizer. perf's own names are then all that there is.
static void place_hits(struct ingest *ingest, const struct sampled_file *file, const char *cause) {
  // Merges the hits at one place from processes with different load addresses.
  SCOPED(map) numbers = {0};
  ingest->hits.count = 0;
  VECTOR_FOR_EACH(hit, &file->hits) {
    struct placed_hit placed = {SAMPLE_UNKNOWN, NULL, hit->symbol, hit->symbol ? NULL : cause,
                                .count = hit->count};
    if (ingest->symbolizer)
      placed = symbolizer_place(ingest->symbolizer, hit);
    placed.in_jit = hit->in_jit;
    uint64_t key = map_hash_string(placed.name ? placed.name : placed.unattributed,
                                   map_mix(placed.address, (uintptr_t)hit->in_jit));
    int64_t count = placed.count;
    placed.count = 0;
    VECTOR_FIND_OR_PUSH(&ingest->hits, &numbers, key, placed)->count += count;
  }
  VECTOR_SORT(&ingest->hits, by_address);
}

// Returns why the file cannot be used, or NULL.
static const char *open_file(struct ingest *ingest, const struct sampled_file *file,
                             struct symbolizer *symbolizer) {
  struct error error;
  if (file->is_jit) {
    VECTOR_FOR_EACH(hit, &file->hits)
      ingest->in_build |= hit->in_jit->function != 0;
    return NULL;
  }
  if (file->unattributed || has_changed(file))
    return file->unattributed ? file->unattributed : UNATTRIBUTED_CHANGED;
  if (!symbolizer_open(symbolizer, file->path, &error)) {
    warn_of_share(ingest, ingest->samples,
                  arena_format(&ingest->arena, "%s; its samples have no lines%s", error.message,
                               file->mapped_ns ? " or functions"
                                               : ". --path-map OLD=NEW says where it is here"));
    VECTOR_FOR_EACH(hit, &file->hits) // every program has a `main`, so that proves nothing
      ingest->in_build |= hit->symbol && strcmp(hit->symbol, "main") != 0 &&
                          sample_matcher_function(&ingest->matcher, hit->symbol, NULL);
    return UNATTRIBUTED_UNREADABLE;
  }
  ingest->symbolizer = symbolizer;
  // Julia's system image has a few helper functions that each of its JIT's modules has too.
  if (!text_ends_with(file->path, "/julia/sys.so"))
    compare_with_build(ingest);
  // The system's debug files are large, and no remark is about their lines.
  if ((ingest->in_build || !text_after(symbolizer->named->path, "/usr/lib/")) &&
      !symbolizer_read_details(symbolizer, &error))
    warn(ingest, error.message);
  return NULL;
}

static void ingest_file(struct ingest *ingest, const struct sampled_file *file) {
  struct symbolizer symbolizer;
  ingest->symbolizer = NULL;
  ingest->in_build = false;
  ingest->is_jit = file->is_jit;
  ingest->samples = 0;
  VECTOR_FOR_EACH(hit, &file->hits)
    ingest->samples += hit->count;
  ingest->shown = file->unattributed || file->path[0] != '/'
                      ? file->path
                      : path_from_root(&ingest->arena, ingest->matcher.root, file->path);
  place_hits(ingest, file, open_file(ingest, file, &symbolizer));
  ingest->saw_build |= ingest->in_build;
  ingest->file = SQL_INSERT(ingest->database, "INSERT INTO sampled_file VALUES(NULL, ?, ?, ?, ?)",
                            ingest->profile, ingest->shown, ingest->in_build,
                            ingest->symbolizer && ingest->symbolizer->named->has_fs_marker);
  store_hits(ingest);
  if (ingest->symbolizer) {
    store_counts(ingest);
    symbolizer_close(ingest->symbolizer);
  }
  ingest->symbolizer = NULL;
}

void samples_ingest(struct database *database, struct sample_set *set,
                    const struct profile_record *profile) {
  struct ingest ingest = {.database = database, .total = set->count};
  ingest.profile =
      SQL_INSERT(database, "INSERT INTO profile VALUES(NULL, ?, ?, ?, ?)", profile->command,
                 profile->file, profile->event, value_count(profile->rate));
  SQL_FOR_EACH(row, database, "SELECT id, text FROM sample_text")
    map_put(&ingest.texts, column_hash(row, 1), (uint64_t)column_integer(row, 0));
  sample_matcher_start(&ingest.matcher, database);
  SCOPED_LIST(string_list) warnings = {0};
  VECTOR_APPEND(&warnings, &profile->warnings);
  jit_samples_place(set, &ingest.matcher, &warnings);
  VECTOR_FOR_EACH(warning, &warnings)
    warn(&ingest, *warning);
  VECTOR_FOR_EACH(file, &set->files)
    if ((*file)->hits.count)
      ingest_file(&ingest, *file);
  if (!ingest.matcher.functions.count)
    warn(&ingest, profile->command ? "the recording has samples but no build; record one "
                                     "with `optscope record`, and profile again"
                                   : "the recording has samples but no build; `optscope import "
                                     "--update` adds them to a recorded build");
  else if (!ingest.saw_build)
    warn(&ingest, "no sampled program or library is the recorded build's: their functions have "
                  "other names or sizes");
  sample_matcher_free(&ingest.matcher);
  map_free(&ingest.texts);
  VECTOR_FREE(&ingest.stack);
  VECTOR_FREE(&ingest.hits);
  buffer_free(&ingest.probes);
  arena_free(&ingest.arena);
}
