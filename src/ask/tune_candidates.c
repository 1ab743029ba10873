// Lists what is worth timing: the fixes of each hot site, and the flags for the whole build.
//
// The search for fixes compiles the sources again, and may need headers that only the scratch build
// has generated. So it runs in the baseline's tree, in another process, and writes the journal.
#include "advise/build_flags.h"
#include "advise/verdict.h"
#include "ask/tune.h"
#include "ask/why.h"
#include "base/cache_folder.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "model/hotness.h"
#include "store/reader.h"

#include <unistd.h>

// Even if a fix took all the time out of a colder site, the gain could not be told from none.
#define LEAST_SHARE 0.03

static const char journal_tables[] =
    "PRAGMA synchronous = OFF;"
    "CREATE TABLE IF NOT EXISTS search(time_left_ns);"
    "CREATE TABLE IF NOT EXISTS site(id INTEGER PRIMARY KEY, share, file, line, function, compiler,"
    "  was_cut);"
    "CREATE TABLE IF NOT EXISTS fix(id INTEGER PRIMARY KEY, site, rank, advice, promise, flags,"
    "  changes_floats, is_verified);"
    "CREATE TABLE IF NOT EXISTS splice(fix, path, start, end, text);"
    "CREATE TABLE IF NOT EXISTS trial(old, new, result, output, float_error, speedup, low, high,"
    "  pairs, uses_cpu_time, note)";

// ---- Searching

// A patch cannot change a file that the build generates, or one that is no longer as it was.
static bool can_be_patched(struct tuning *tuning, const struct fix *fix) {
  VECTOR_FOR_EACH(splice, &fix->splices) {
    const struct buffer *recorded = &splice->source->text;
    const struct buffer *text =
        &editable_files_get(&tuning->files, splice->source->file->path)->text;
    if (text->length != recorded->length || memcmp(text->bytes, recorded->bytes, text->length) != 0)
      return false;
  }
  return fix->is_complete && (fix->splices.count || fix->flags.count);
}

static void write_site(struct tuning *tuning, int64_t site, const struct verdict *verdict,
                       bool was_cut) {
  struct database *journal = &tuning->journal;
  database_script(journal, "BEGIN");
  SQL_RUN(journal, "DELETE FROM splice WHERE fix IN (SELECT id FROM fix WHERE site = ?)", site);
  SQL_RUN(journal, "DELETE FROM fix WHERE site = ?", site);
  SQL_RUN(
      journal,
      "UPDATE site SET file = ?, line = ?, function = ?, compiler = ?, was_cut = ? WHERE id = ?",
      verdict->shown.file ? verdict->shown.file->shown : "?", verdict->shown.line,
      short_name(tuning->arena, verdict->function->symbol),
      verdict->language == LANGUAGE_RUST  ? COMPILER_RUSTC
      : verdict->language == LANGUAGE_ZIG ? COMPILER_ZIG
                                          : COMPILER_CLANG,
      was_cut, site);
  VECTOR_FOR_EACH(fix, &verdict->fixes) {
    if (!can_be_patched(tuning, fix))
      continue;
    const char *flags = "";
    VECTOR_FOR_EACH(flag, &fix->flags)
      flags = TUNE_TEXT("%s %s", flags, *flag);
    int64_t id = SQL_INSERT(journal, "INSERT INTO fix VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", site,
                            fix - verdict->fixes.items, fix->advice, fix->promise, flags,
                            fix->changes_floats, fix->is_verified);
    VECTOR_FOR_EACH(splice, &fix->splices)
      SQL_RUN(journal, "INSERT INTO splice VALUES (?, ?, ?, ?, ?)", id, splice->source->file->path,
              splice->span.start, splice->span.end, splice->text);
  }
  database_script(journal, "COMMIT");
}

static bool open_journal(struct tuning *tuning, struct error *error) {
  database_open(&tuning->journal, tuning->journal_path, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE);
  database_script(&tuning->journal, journal_tables);
  return database_check(&tuning->journal, error);
}

// The sites are listed first, so that those which the time does not reach can be counted.
static bool search_sites(void *data, struct error *error) {
  struct tuning *tuning = data;
  struct database recording, *journal = &tuning->journal;
  struct replay_options options = tuning->request->replay;
  options.progress = NULL;
  struct hot_sites *sites =
      open_journal(tuning, error) && store_read(&recording, tuning->recording_path, error)
          ? hot_sites_open(&recording, &options, &(struct row_notes){0}, error)
          : NULL;
  if (!sites)
    return false;
  database_script(journal,
                  "DELETE FROM site; DELETE FROM fix; DELETE FROM splice; DELETE FROM search");
  double total = (double)hotness_total(&recording), shares = 0;
  size_t count = 0;
  for (; (double)hot_sites_samples(sites, count) >= LEAST_SHARE * total; count++) {
    double share = (double)hot_sites_samples(sites, count) / total;
    SQL_RUN(journal, "INSERT INTO site(id, share) VALUES (?, ?)", count + 1, share);
    shares += share;
  }
  // First without experiments, so that no site lacks its edits if the search has to be killed.
  for (size_t i = 0; i < count; i++) {
    const struct verdict *verdict = hot_sites_judge(sites, i, 1);
    if (verdict)
      write_site(tuning, (int64_t)i + 1, verdict, true);
  }
  // The search may take a quarter of the time, of which each site gets its share.
  uint64_t end_ns = clock_read(CLOCK_MONOTONIC) + tune_time_left(tuning) / 4;
  for (size_t i = 0; i < count; i++) {
    uint64_t now = clock_read(CLOCK_MONOTONIC);
    double part = (double)hot_sites_samples(sites, i) / total;
    uint64_t deadline_ns = now + (uint64_t)((double)(MAX(end_ns, now) - now) * part / shares);
    const struct verdict *verdict = hot_sites_judge(sites, i, deadline_ns);
    if (verdict)
      write_site(tuning, (int64_t)i + 1, verdict, clock_read(CLOCK_MONOTONIC) > deadline_ns);
    shares -= part;
  }
  return database_check(journal, error);
}

// A journal is valid only for the same optscope, sources, program, commands and inputs.
static uint64_t journal_key(struct tuning *tuning) {
  uint64_t key =
      file_stamp("/proc/self/exe", tuning->sources_stamp + tuning->baseline.programs.fingerprint);
  key = map_hash_string(tuning->root, map_hash_string(tuning->build.command ?: "", key));
  key =
      map_mix(map_hash(&tuning->tolerance, sizeof tuning->tolerance, key), tuning->keeps_unchecked);
  for (const char *const *word = tuning->benchmark.words; *word; word++)
    key = map_hash_string(*word, file_is_regular(*word) ? file_stamp(*word, key) : key);
  SCOPED_MAPPING input = {0};
  if (tuning->benchmark.input && file_map(tuning->benchmark.input, &input, IGNORE_ERROR))
    key = map_hash(input.bytes, input.length, key);
  return key;
}

static bool search_or_resume(struct tuning *tuning) {
  struct error *error = tuning->request->error;
  struct database *journal = &tuning->journal;
  const char *cache = cache_folder(tuning->arena);
  const char *folder = cache ? TUNE_TEXT("%s/tune", cache) : tuning->scratch.folder;
  tuning->journal_path =
      TUNE_TEXT("%s/%016llx.db", folder, (unsigned long long)journal_key(tuning));
  if (!file_make_folders(folder, 0700, error) || !open_journal(tuning, error))
    return false;
  int64_t trials = SQL_RUN(journal, "SELECT count(*) FROM trial");
  if (trials)
    tune_log(tuning, TUNE_TEXT("resuming, after %lld trial%s", COUNTED(trials)));
  // A search that was cut short is made again if there is now much more time for it.
  if (SQL_RUN(journal,
              "SELECT 1 FROM search WHERE 2 * time_left_ns > ? OR NOT EXISTS"
              " (SELECT 1 FROM site WHERE file IS NULL OR was_cut)",
              tune_time_left(tuning) * 3 / 2))
    return true;
  database_close(journal);
  *journal = (struct database){0};
  // The files must be read here: in the tree, one that the build generates would seem the user's.
  SQL_FOR_EACH(
      row, &tuning->recording,
      "SELECT root, text FROM source JOIN file ON id = file_id, recording WHERE bytes NOT NULL")
    editable_files_get(&tuning->files,
                       path_resolve(tuning->arena, column_text(row, 0), column_text(row, 1)));
  tune_show(tuning, "searching for fixes of the hot loops");
  struct scratch_command command = {"the search for fixes", .folder = tuning->root,
                                    .limit_ns = tune_time_left(tuning) / 2,
                                    .function = search_sites, .data = tuning};
  struct scratch_result result;
  struct error failure;
  bool searched = !hotness_total(&tuning->recording) ||
                  scratch_run(&tuning->baseline.contender.tree, &command, &result, &failure);
  if (!searched && scratch_signal())
    return error_set(error, "%s", failure.message);
  if (!searched && !result.timed_out)
    row_notes_warn(&tuning->request->notes, "%s", failure.message);
  if (!open_journal(tuning, error))
    return false;
  SQL_RUN(journal, "INSERT INTO search VALUES (?)", 2 * command.limit_ns);
  return true;
}

// ---- Making candidates

static void split_flags(struct tuning *tuning, const char *text, string_list *flags) {
  char *rest = arena_string(tuning->arena, text);
  for (const char *flag; (flag = strsep(&rest, " "));)
    if (flag[0])
      VECTOR_PUSH(flags, flag);
}

static uint64_t hash_changes(const struct candidate *candidate) {
  uint64_t hash = 0;
  VECTOR_FOR_EACH(splice, &candidate->splices)
    hash += map_hash_string(splice->text,
                            map_hash_string(splice->source->file->path, splice->span.start));
  VECTOR_FOR_EACH(flag, &candidate->flags)
    hash += map_hash_string(candidate->training_flag ?: *flag, 0); // a profile's path varies
  return hash;
}

// Takes over its lists. Several sites may share a fix, such as a flag, which then gains on each.
static void add_once(struct tuning *tuning, struct candidate candidate) {
  candidate.key = hash_changes(&candidate);
  VECTOR_FOR_EACH(earlier, &tuning->candidates)
    if (earlier->key == candidate.key) {
      earlier->prospect += candidate.prospect;
      VECTOR_FREE(&candidate.splices);
      VECTOR_FREE(&candidate.flags);
      return;
    }
  candidate.changes_floats |= build_flags_have_fast_math(&tuning->recording);
  candidate.order = tuning->candidates.count;
  candidate.trial.result = RESULT_UNTRIED;
  VECTOR_PUSH(&tuning->candidates, candidate);
}

// A newer processor lets clang fuse operations, so such a fix is first tried without that.
static void add(struct tuning *tuning, struct candidate candidate) {
  bool adds_fma = false;
  VECTOR_FOR_EACH(flag, &candidate.flags)
    adds_fma |= build_flag_adds_fma(&tuning->recording, *flag);
  if (adds_fma && !candidate.changes_floats) {
    struct candidate exact = candidate;
    exact.splices = (splice_list){0};
    exact.flags = (string_list){0};
    VECTOR_APPEND(&exact.splices, &candidate.splices);
    VECTOR_APPEND(&exact.flags, &candidate.flags);
    VECTOR_PUSH(&exact.flags, KEEP_ROUNDING_FLAG);
    exact.advice =
        TUNE_TEXT("%s, and keep the rounding with `" KEEP_ROUNDING_FLAG "`", exact.advice);
    add_once(tuning, exact);
    candidate.changes_floats = true;
    candidate.prospect /= 4;
    candidate.promise = TUNE_TEXT("%s%sa multiplication and an addition may be fused, which rounds "
                                  "once in place of twice",
                                  candidate.promise ?: "", candidate.promise ? "; " : "");
  }
  add_once(tuning, candidate);
}

static void add_fixes(struct tuning *tuning) {
  enum {
    ID,
    SITE,
    RANK,
    ADVICE,
    PROMISE,
    FLAGS,
    FLOATS,
    VERIFIED,
    SHARE,
    FILE_,
    LINE,
    FUNCTION,
    COMPILER
  };
  struct arena *arena = tuning->arena;
  SQL_FOR_EACH(row, &tuning->journal,
               "SELECT fix.*, share, file, line, function, compiler FROM fix"
               " JOIN site ON site.id = site ORDER BY fix.id") {
    double share = sqlite3_column_double(row, SHARE);
    struct candidate candidate = {
        column_copy(row, FILE_, arena),
        column_copy(row, FUNCTION, arena),
        column_integer(row, LINE),
        column_copy(row, ADVICE, arena),
        value_as_text(column_value(row, PROMISE, arena)),
        .compiler = (enum compiler)column_integer(row, COMPILER),
        .changes_floats = column_integer(row, FLOATS),
        .group = map_mix(column_hash(row, FILE_), (uint64_t)column_integer(row, LINE)),
        .share = share,
        .prospect = share * (column_integer(row, VERIFIED) ? 0.5 : 0.25) /
                    (double)(1 + column_integer(row, RANK))};
    split_flags(tuning, column_text(row, FLAGS), &candidate.flags);
    // A compiler gets its flags for the whole build, and so must their promise hold there.
    if (candidate.flags.count && candidate.promise)
      candidate.promise =
          TUNE_TEXT("%s (the flags are for every file of the build)", candidate.promise);
    SQL_FOR_EACH(splice, &tuning->journal,
                 "SELECT path, start, end, text FROM splice WHERE fix = ?", column_integer(row, ID))
      VECTOR_PUSH(
          &candidate.splices,
          (struct splice){editable_files_get(&tuning->files, column_text(splice, 0)),
                          {(size_t)column_integer(splice, 1), (size_t)column_integer(splice, 2)},
                          column_copy(splice, 3, arena)});
    add(tuning, candidate);
  }
}

// Copies of one loop that fared differently are several sites, but are named once.
static void list_gaps(struct tuning *tuning) {
  SQL_FOR_EACH(
      row, &tuning->journal,
      "SELECT printf('%s:%d in %s (%.0f%% of the samples)', file, line, function, 100 * max(share))"
      " FROM site WHERE file NOT NULL GROUP BY file, line"
      " HAVING NOT max(id IN (SELECT site FROM fix)) ORDER BY min(id)")
    VECTOR_PUSH(&tuning->sites_without_fix, column_copy(row, 0, tuning->arena));
  tuning->sites_cut_short =
      SQL_RUN(&tuning->journal, "SELECT count(*) FROM site WHERE file IS NULL OR was_cut");
}

static void add_build_flags(struct tuning *tuning) {
  SCOPED_LIST(build_flag_list) flags = {0};
  build_flags_propose(&tuning->recording, &flags);
  VECTOR_FOR_EACH(item, &flags) {
    const struct build_flag *flag = *item;
    struct candidate candidate = {.advice = flag->advice,
                                  .promise = flag->promise,
                                  .compiler = flag->compiler,
                                  .training_flag = flag->training_flag,
                                  // There is one file for a profile, so only one compiler gets PGO.
                                  .group =
                                      map_hash_string(flag->training_flag ? "" : flag->flags, 0),
                                  .prospect = flag->prospect};
    if (flag->training_flag)
      VECTOR_PUSH(&candidate.flags, TUNE_TEXT("%s%s", flag->flags, tuning->profile_path));
    else
      split_flags(tuning, flag->flags, &candidate.flags);
    add(tuning, candidate);
  }
}

DEFINE_ORDER(by_prospect, struct candidate, DOWN(prospect), UP(order))

bool tune_list_candidates(struct tuning *tuning) {
  if (!search_or_resume(tuning))
    return false;
  add_fixes(tuning);
  list_gaps(tuning);
  if (tuning->build.command)
    add_build_flags(tuning);
  VECTOR_SORT(&tuning->candidates, by_prospect);
  tune_log(tuning, TUNE_TEXT("%lld hot site%s, and %lld change%s to try",
                             COUNTED(SQL_RUN(&tuning->journal, "SELECT count(*) FROM site")),
                             COUNTED(tuning->candidates.count)));
  return database_check(&tuning->journal, tuning->request->error) &&
         database_check(&tuning->recording, tuning->request->error);
}
