// Selects and ranks the loops and calls ("sites") for `why`. why_row.c turns each into a row.
#include "ask/why.h"

#include "advise/jit/experiments.h"
#include "ask/why_digests.h"
#include "ask/why_line.h"
#include "base/text.h"
#include "model/remark_scan.h"
#include "model/subject.h"

enum { NEAR_LINES = 300, MOST_NOTES = 2000000 };

struct query {
  const struct why_request *request;
  struct remark_reader reader;
  struct source_cache sources;
  candidate_list candidates;
  struct map candidate_numbers; // from 1, by site_key()
  bool has_link;

  struct map evidence; // pointers, by module
  VECTOR(struct evidence *) loaded;
  size_t note_count;
};

static bool asks_for_all(const struct why_request *request) {
  return !request->place.path && !request->function;
}

static bool is_one_line(const struct why_request *request) {
  return request->place.first_line && request->place.first_line == request->place.last_line;
}

static void forget_evidence(struct query *query) {
  VECTOR_FOR_EACH(evidence, &query->loaded) {
    evidence_free(*evidence);
    free(*evidence);
  }
  VECTOR_FREE(&query->loaded);
  map_free(&query->evidence);
  query->note_count = 0;
}

// Valid until the next call.
static const struct evidence *evidence_of(struct query *query, int64_t module) {
  struct evidence *evidence = map_pointer(&query->evidence, (uint64_t)module);
  if (evidence)
    return evidence;
  if (query->note_count > MOST_NOTES)
    forget_evidence(query);
  evidence = memory_allocate(1, sizeof *evidence);
  evidence_read(evidence, &query->reader, module);
  query->note_count += evidence->note_count;
  map_put(&query->evidence, (uint64_t)module, (uintptr_t)evidence);
  VECTOR_PUSH(&query->loaded, evidence);
  return evidence;
}

// ---- Gathering

// Some sites are so common that they are listed only where the user asks for them.
static bool is_wanted(struct query *query, const struct remark_scan *scan,
                      const struct scanned_remark *remark) {
  const struct why_request *request = query->request;
  bool is_call = outcome_is_of_call(remark->reported);
  if (is_call ? request->loops_only : request->calls_only)
    return false;
  // Most functions call a library, so show NoDefinition only when one line is asked about.
  if (slice_is(scan->reader.block->texts.items[remark->row.name], "NoDefinition") &&
      !is_one_line(request) && !request->shows_undefined)
    return false;
  // List only misses, and hot vectorized loops, which may have flaws. Under LTO skip pre-link ones:
  // the link repeats any whose code survives.
  bool is_hot_vectors = remark->reported == OUTCOME_VECTORIZED && remark->samples.count > 0;
  if (asks_for_all(request) && (!(outcome_is_miss(remark->reported) || is_hot_vectors) ||
                                (query->has_link && scan->sites.is_before_link)))
    return false;
  if (!is_call && asks_for_all(request) &&
      remedies_is_for_gpu(remark_reader_module(&query->reader, scan->reader.block->module)))
    return false;
  // Numba keeps its reference counting from being inlined, and that is nothing for the user to
  // change.
  if (scan->sites.places.is_jit && asks_for_all(request) &&
      slice_is(scan->reader.block->texts.items[remark->row.name], "NeverInline"))
    return false;
  // In JIT code, a call without a line number is a call into the language's runtime.
  return !is_call || remark->place.line || !scan->sites.places.is_jit;
}

static int by_heat(const struct why_figures *a, const struct why_figures *b) {
  bool has_samples = a->samples > 0 || b->samples > 0; // unknown is no colder than 0
  return has_samples && a->samples != b->samples ? ASCENDING(b->samples, a->samples)
                                                 : ASCENDING(b->hotness, a->hotness);
}

// Keeps one candidate for each site.
static void add_candidate(struct query *query, struct candidate candidate) {
  const struct site_copy *copy = &candidate.copy;
  uint64_t key = site_key(copy);
  struct candidate *earlier = VECTOR_FIND(&query->candidates, &query->candidate_numbers, key);
  if (!earlier) {
    candidate.order = query->candidates.count;
    VECTOR_PUSH(&query->candidates, candidate);
    map_put(&query->candidate_numbers, key, query->candidates.count);
    return;
  }
  int order = by_heat(&candidate.figures, &earlier->figures);
  if (order < 0 || (!order && earlier->is_side_copy && !candidate.is_side_copy)) {
    candidate.order = earlier->order;
    candidate.figures.copies = earlier->figures.copies;
    *earlier = candidate;
  }
}

// Runs a started scan to its end. The new candidates have no copies and no prospect yet.
static void add_candidates(struct query *query, struct remark_scan *scan) {
  scan->finds_sites = true;
  struct selected {
    uint32_t copy, block, row;
    unsigned weight;
    int64_t module, hotness;
    struct remark_samples samples;
  };
  SCOPED_VECTOR(struct selected) selected = {0};
  for (struct scanned_remark remark; remark_scan_next(scan, &remark);) {
    if (!remark.copy || !is_wanted(query, scan, &remark))
      continue;
    struct value hotness = remark_hotness_value(remark.row.has_hotness, remark.row.hotness);
    VECTOR_PUSH(&selected, (struct selected){
                               remark.copy, (uint32_t)scan->reader.block->id, remark.row.offset,
                               remark.weight, scan->reader.block->module,
                               remark.row.has_hotness ? hotness.integer : UNKNOWN, remark.samples});
  }
  VECTOR_FOR_EACH(remark, &selected) {
    const struct site_copy *copy = sites_copy(&scan->sites, remark->copy);
    if (copy->block != remark->block || copy->row != remark->row ||
        !sites_copy_counts(&scan->sites, copy))
      continue; // another remark overruled this one
    const struct stored_module *module = remark_reader_module(&scan->reader, remark->module);
    bool is_jit = strcmp(module->phase, "jit") == 0;
    add_candidate(
        query,
        (struct candidate){*copy,
                           (enum outcome)copy->outcome,
                           remark->module,
                           {0, remark->hotness, remark->samples.count, remark->samples.of},
                           remedies_is_for_gpu(module) ||
                               (is_jit && sites_function_is_wrapper(&scan->sites, copy->function)),
                           .weight = remark->weight});
  }
}

static bool gather(struct query *query, struct remark_filters filters, struct row_notes *notes,
                   struct error *error) {
  struct remark_scan scan;
  SCOPED(row_notes) hidden = {0};
  filters.module = query->request->module;
  bool started = remark_scan_start(&scan, query->reader.database, &filters, notes, error);
  size_t known = query->candidates.count;
  if (started)
    add_candidates(query, &scan);
  for (size_t i = known; i < query->candidates.count; i++) {
    struct candidate *candidate = &query->candidates.items[i];
    candidate->figures.copies =
        sites_count_copies(&scan.sites, &scan.sites.all.items[candidate->copy.site - 1]);
  }
  remark_scan_end(&scan, &hidden);
  return started;
}

// The loops of an inlined function are vectorized in its callers, so they must be found by their
// lines. The remark that it was inlined says where it is defined.
static struct place_filter lines_of_function(struct query *query,
                                             const struct function_instance *part) {
  VECTOR_FOR_EACH(function, &evidence_of(query, part->module)->all)
    VECTOR_FOR_EACH(item, &(*function)->notes) {
      const struct note *call = *item;
      if (call->outcome != OUTCOME_INLINED || !call->callee ||
          strcmp(call->callee, part->symbol) != 0)
        continue;
      const struct source *source = source_cache_get(&query->sources, call->other.file);
      struct span body = node_span(function_defined_at(source, call->other.line, call->callee));
      if (body.end)
        return (struct place_filter){call->other.file->path, call->other.line,
                                     source_line_at(source, body.end - 1)};
    }
  return (struct place_filter){0};
}

static bool gather_in_function(struct query *query, struct row_notes *notes, struct error *error) {
  const struct why_request *request = query->request;
  struct subject subject;
  SCOPED(row_notes) unused = {0};
  bool found = subject_find(&subject, query->reader.database,
                            &(struct subject_request){request->function, request->module, NULL},
                            &unused, error);
  struct place_filter lines =
      found ? lines_of_function(query, &subject.parts[0]) : (struct place_filter){0};
  // "fill" would also select "space::fill_more", so use the full name that subject_find() chose.
  const char *name = found && strstr(subject.name, "::") && !text_after(request->function, "_")
                         ? subject.name
                         : request->function;
  found = found && gather(query, (struct remark_filters){.function = name, .show_hidden = true},
                          notes, error);
  found = found && (!lines.path ||
                    gather(query, (struct remark_filters){.place = lines, .show_hidden = true},
                           notes, error));
  return found;
}

static bool gather_all(struct query *query, struct row_notes *notes, struct error *error) {
  const struct why_request *request = query->request;
  // A JIT's function has wrappers and an instance for each type, and all are wanted.
  if (request->function && !request->place.path &&
      !SQL_RUN(query->reader.database, "SELECT 1 FROM module WHERE phase = 'jit' LIMIT 1"))
    return gather_in_function(query, notes, error);
  struct remark_filters filters = {request->place, .function = request->function,
                                   .show_hidden = !asks_for_all(request)};
  if (is_one_line(request)) { // the loop around it, or those inside it, are on other lines
    uint32_t line = request->place.first_line;
    filters.place.first_line = line > NEAR_LINES ? line - NEAR_LINES : 1;
    filters.place.last_line = line < UINT32_MAX - NEAR_LINES ? line + NEAR_LINES : line;
  }
  return gather(query, filters, notes, error);
}

// ---- Choosing

DEFINE_ORDER(by_module, struct candidate, UP(module), UP(order))

static bool may_need_fix(const struct candidate *candidate) {
  return outcome_is_miss(candidate->outcome) ||
         (candidate->outcome == OUTCOME_VECTORIZED && candidate->figures.samples > 0);
}

DEFINE_ORDER(by_rank, struct candidate, ASCENDING(may_need_fix(b), may_need_fix(a)),
             by_heat(&a->figures, &b->figures), DOWN(prospect), UP(outcome), DOWN(weight),
             DOWN(figures.copies), UP(order))

static struct spot spot_of(struct query *query, const struct site_copy *copy) {
  return (struct spot){copy->file ? remark_reader_file(&query->reader, copy->file) : NULL,
                       copy->line, copy->column};
}

static bool is_loop_around(const struct source *source, const struct site_copy *copy,
                           uint32_t line) {
  if (outcome_is_of_call(copy->outcome) || copy->line > line)
    return false;
  return copy->line == line ||
         (source &&
          source_line(source, line).start <
              syntax_loop(source, source_offset(source, copy->line, copy->column)).whole.end);
}

// Keeps the calls on the line, and the innermost loop around it. If the line belongs to an outer
// loop, which the vectorizer says nothing of, keeps the loops inside that.
static void keep_line(struct query *query, uint32_t line, struct row_notes *notes) {
  uint32_t first = 0, last = 0;
  bool has_call = false;
  const struct source *source = NULL;
  VECTOR_FOR_EACH(candidate, &query->candidates) {
    const struct site_copy *copy = &candidate->copy;
    source = source ? source : source_cache_get(&query->sources, spot_of(query, copy).file);
    if (copy->line > first && is_loop_around(source, copy, line))
      first = last = copy->line;
    has_call |= outcome_is_of_call(candidate->outcome) && copy->line == line;
  }
  struct span outer =
      source && first != line ? syntax_loop_on_line(source, line).whole : (struct span){0};
  if (source && !first && !outer.end && !has_call)
    outer = syntax_loop_around(source, source_offset(source, line, 0)).whole;
  if (outer.end) {
    first = source_line_at(source, outer.start);
    last = source_line_at(source, outer.end - 1);
  }
  size_t kept = 0;
  VECTOR_FOR_EACH(candidate, &query->candidates) {
    uint32_t own = candidate->copy.line;
    if (outcome_is_of_call(candidate->outcome) ? own != line : own < first || own > last)
      continue;
    if (own > first && outer.end)
      notes->title = first != line
                         ? "That is in an outer loop, and LLVM vectorizes only the innermost."
                         : "That is an outer loop, and LLVM vectorizes only the innermost.";
    query->candidates.items[kept++] = *candidate;
  }
  query->candidates.count = kept;
}

// The candidates of a module must be together.
static void find_prospects(struct query *query) {
  SCOPED(evidence) misses = {0};
  int64_t module = 0;
  VECTOR_FOR_EACH(candidate, &query->candidates) {
    if (!outcome_is_miss(candidate->outcome))
      continue;
    if (asks_for_all(query->request) && candidate->module != module) {
      evidence_free(&misses);
      evidence_read_misses(&misses, &query->reader, module = candidate->module);
    }
    const struct note *note = evidence_of_copy(
        asks_for_all(query->request) ? &misses : evidence_of(query, candidate->module),
        &candidate->copy);
    candidate->prospect = note ? verdict_prospect(note) : 0;
  }
}

static void choose(struct query *query, struct row_notes *notes) {
  if (is_one_line(query->request))
    keep_line(query, query->request->place.first_line, notes);
  VECTOR_SORT(&query->candidates, by_module);
  find_prospects(query);
  VECTOR_SORT(&query->candidates, by_rank);
}

// Does what gather_all() and choose() do, but keeps only the first `limit` candidates, and reads
// only their modules. False if the digests cannot tell which those are.
static bool choose_by_digests(struct query *query, size_t limit, int64_t *omitted) {
  struct database *database = query->reader.database;
  struct first_misses first = {0};
  if (!asks_for_all(query->request) || query->request->module ||
      !why_digests_choose(database, query->request, query->has_link, limit, &first)) {
    VECTOR_FREE(&first.all);
    return false;
  }
  SCOPED(map) modules = {0};
  VECTOR_FOR_EACH(miss, &first.all)
    map_add(&modules, (uint64_t)miss->module);
  SCOPED(row_notes) unused = {0};
  struct remark_filters filters = {.module_ids = &modules};
  struct remark_scan scan;
  remark_scan_start(&scan, database, &filters, &unused, IGNORE_ERROR);
  add_candidates(query, &scan);
  remark_scan_end(&scan, &unused);
  candidate_list chosen = {0};
  VECTOR_FOR_EACH(miss, &first.all) {
    struct candidate *found = VECTOR_FIND(&query->candidates, &query->candidate_numbers, miss->key);
    if (!found) {
      digest_check(&(struct digest){database, .data.failed = true});
      break;
    }
    found->figures.copies = miss->copies;
    VECTOR_PUSH(&chosen, *found);
  }
  VECTOR_FREE(&query->candidates);
  query->candidates = chosen;
  *omitted = first.omitted;
  VECTOR_FREE(&first.all);
  return true;
}

// ---- Judging

// Whatever kept the loop from being vectorized, there is nothing to gain by removing it.
static void excuse_gpu_loop(struct verdict *verdict) {
  verdict->kind = "gpu";
  verdict->cause = "it runs on a GPU, whose threads already do the work of vectors";
  verdict->blamed_places.count = 0;
  verdict->status = ADVICE_NO_FIX;
}

// For a RISC-V processor without vectors, the vectorizer returns at once and leaves no remark.
static void warn_of_scalar_riscv(struct database *database, struct row_notes *notes) {
  if (SQL_RUN(database, "SELECT 1 FROM module JOIN process ON process.id = process_id"
                        " WHERE target GLOB 'riscv*' AND opt_level IN ('O2', 'O3', 'Os')"
                        " AND command || ifnull(frontend_command, '') NOT GLOB '*+zve32x*'"
                        " AND NOT EXISTS (SELECT 1 FROM remarks"
                        "   WHERE module_id = module.id AND pass = 'loop-vectorize') LIMIT 1"))
    row_notes_warn(
        notes, "for RISC-V, LLVM tries to vectorize no loop unless the V extension is on. If the "
               "processor has it, add `v` to -march, as in `-march=rv64gcv` (for rustc, "
               "`-Ctarget-feature=+v`)");
}

// False if the recording is damaged.
static bool explain(struct query *query, const struct candidate *candidate,
                    struct verdict *verdict) {
  const struct evidence *evidence = evidence_of(query, candidate->module);
  const struct note *note = evidence_of_copy(evidence, &candidate->copy);
  if (!note)
    return false;
  struct spot shown = spot_of(query, &candidate->copy);
  *verdict = (struct verdict){evidence,
                              note,
                              outcome_is_of_call(candidate->outcome) ? shown
                                                                     : note_place(note, shown.file),
                              shown,
                              remark_reader_function(&query->reader, candidate->copy.function),
                              remark_reader_module(&query->reader, candidate->module),
                              .sources = &query->sources,
                              .language = LANGUAGE_OTHER};
  verdict_explain(verdict);
  return true;
}

// Returns how many rows were left out for the limit.
static int64_t judge(struct query *query, size_t limit, struct row_sink *sink) {
  const struct why_request *request = query->request;
  SCOPED(experiments) experiments = {query->reader.database, &request->replay,
                                     .uses_whole_modules = request->uses_whole_modules};
  sink->begin(sink, why_columns, WHY_COLUMNS);
  size_t sent = 0;
  int64_t omitted = 0;
  VECTOR_FOR_EACH(candidate, &query->candidates) {
    bool is_always_listed = !asks_for_all(request) || outcome_is_miss(candidate->outcome);
    if (limit && sent == limit) {
      omitted += is_always_listed;
      continue;
    }
    SCOPED(verdict) verdict = {.language = LANGUAGE_OTHER};
    if (experiments.database->failed || !explain(query, candidate, &verdict))
      continue;
    bool is_skipped = sent < request->skipped;
    struct experiments *allowed =
        !is_skipped && sent - request->skipped < request->tries ? &experiments : NULL;
    // A flaw gives a vectorized loop a row, so an earlier page's loops are judged again.
    if (allowed || (is_skipped && request->tries && !is_always_listed)) {
      verdict_judge_vectors(&verdict, &experiments);
      verdict_count_checks(&verdict, &experiments);
    }
    if (!verdict.kind && !is_always_listed)
      continue;
    if (verdict.kind && !outcome_is_of_call(candidate->outcome) &&
        remedies_is_for_gpu(verdict.module))
      excuse_gpu_loop(&verdict);
    else if (verdict.is_idle)
      verdict.caveat = "inlining it would gain nothing on the run that was profiled";
    else if (why_seeks_fix(&verdict))
      verdict_advise(&verdict, allowed);
    else if (verdict.kind)
      verdict.hint = remedies_guess(&verdict, &(const char *){NULL});
    if (verdict.kind && verdict.status == ADVICE_UNTRIED && jit_is_verdict(&verdict))
      jit_advise_untried(&verdict);
    why_send_row(sink, &verdict, candidate->figures);
    sent++;
  }
  return omitted;
}

static struct query query_of(struct database *database, const struct why_request *request) {
  return (struct query){
      request, .reader.database = database, .sources.database = database,
      .has_link = SQL_RUN(database, "SELECT 1 FROM module WHERE phase LIKE '%-lto' LIMIT 1")};
}

static void query_free(struct query *query) {
  forget_evidence(query);
  VECTOR_FREE(&query->candidates);
  map_free(&query->candidate_numbers);
  source_cache_free(&query->sources);
  remark_reader_free(&query->reader);
}

bool query_why(struct database *database, const struct why_request *request, size_t limit,
               struct row_sink *sink, struct row_notes *notes, struct error *error) {
  SCOPED(query) query = query_of(database, request);
  int64_t omitted = 0;
  if (!choose_by_digests(&query, limit, &omitted)) {
    if (!gather_all(&query, notes, error))
      return false;
    choose(&query, notes);
  }
  struct why_request at_call = *request;
  if (is_one_line(request) && !query.candidates.count &&
      why_line_follow(database, &at_call.place, notes)) {
    const char *title = notes->title;
    query.request = &at_call;
    map_free(&query.candidate_numbers);
    if (!gather_all(&query, notes, error))
      return false;
    choose(&query, notes);
    notes->title = title;
  }
  if (!request->calls_only)
    warn_of_scalar_riscv(database, notes);
  notes->omitted = omitted + judge(&query, limit, sink);
  return database_check(database, error);
}

// It keeps the misses before a link, since a later run may add or remove the link.
void why_digests_make(struct digest_update *update) {
  static const struct why_request all = {0};
  struct database *database = update->database;
  VECTOR_FOR_EACH(module, &update->plan->modules_for_remarks) {
    SCOPED(query) query = {&all, .reader.database = database, .sources.database = database};
    SCOPED(map) only = {0};
    SCOPED(row_notes) unused = {0};
    map_add(&only, (uint64_t)*module);
    struct remark_filters filters = {.module_ids = &only, .ignores_samples = true};
    struct remark_scan scan;
    remark_scan_start(&scan, database, &filters, &unused, IGNORE_ERROR);
    add_candidates(&query, &scan);
    find_prospects(&query);
    if (scan.sites.all.count)
      why_digests_store(update, *module, &scan.sites, &query.candidates);
    remark_scan_end(&scan, &unused);
  }
}

// ---- The hot sites, for `tune`

struct hot_sites {
  struct query query;
  struct why_request request;
  struct experiments experiments;
  VECTOR(struct verdict *) verdicts;
};

DEFINE_ORDER(by_samples, struct candidate, DOWN(figures.samples), UP(order))

struct hot_sites *hot_sites_open(struct database *database, const struct replay_options *options,
                                 struct row_notes *notes, struct error *error) {
  struct hot_sites *sites = memory_allocate(1, sizeof *sites);
  sites->query = query_of(database, &sites->request);
  sites->experiments = (struct experiments){database, options, .flags_reach_all_files = true};
  if (!gather_all(&sites->query, notes, error)) {
    hot_sites_close(sites);
    return NULL;
  }
  VECTOR_SORT(&sites->query.candidates, by_samples);
  return sites;
}

int64_t hot_sites_samples(const struct hot_sites *sites, size_t index) {
  return index < sites->query.candidates.count
             ? MAX(sites->query.candidates.items[index].figures.samples, 0)
             : 0;
}

const struct verdict *hot_sites_judge(struct hot_sites *sites, size_t index, uint64_t deadline_ns) {
  sites->experiments.deadline_ns = deadline_ns;
  struct verdict *verdict = memory_allocate(1, sizeof *verdict);
  VECTOR_PUSH(&sites->verdicts, verdict);
  if (!explain(&sites->query, &sites->query.candidates.items[index], verdict))
    return NULL;
  if (!experiments_are_late(&sites->experiments)) {
    verdict_judge_vectors(verdict, &sites->experiments);
    verdict_count_checks(verdict, &sites->experiments);
  }
  if (jit_is_verdict(verdict))
    jit_list_fixes(verdict);
  else
    verdict_list_fixes(verdict, &sites->experiments);
  return verdict;
}

void hot_sites_close(struct hot_sites *sites) {
  VECTOR_FOR_EACH(verdict, &sites->verdicts) {
    verdict_free(*verdict);
    free(*verdict);
  }
  VECTOR_FREE(&sites->verdicts);
  experiments_free(&sites->experiments);
  query_free(&sites->query);
  free(sites);
}
