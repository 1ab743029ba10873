// Choosing and ranking the loops and calls. The remarks that tell an outcome are listed as
// `remarks` lists them, with their copies folded, and each is then looked up in the dossier of its
// module.
#include "ask/why.h"

#include "advise/experiments.h"
#include "base/text.h"
#include "model/remark_list.h"
#include "model/remark_rank.h"
#include "model/subject.h"

enum { NEAR_LINES = 300, MOST_NOTES = 2000000 };

struct lead {
  uint64_t key;
  int64_t function, module;
  struct spot place;
  struct why_figures figures;
  size_t order; // in the list

  enum outcome outcome; // OUTCOME_NONE once it has been dropped
  unsigned prospect;
  uint32_t last_line;
  uint64_t identity; // of its loop or call in the source
};

struct inquiry {
  struct remark_visitor visitor;
  const struct why_request *request;
  struct remark_reader reader;
  struct source_cache sources;
  VECTOR(struct lead) leads;
  bool has_link;

  struct map dossiers; // pointers, by module
  VECTOR(struct dossier *) loaded;
  size_t note_count;
};

static bool is_open_question(const struct why_request *request) {
  return !request->place.path && !request->function;
}

static bool is_one_line(const struct why_request *request) {
  return request->place.first_line && request->place.first_line == request->place.last_line;
}

static void forget_dossiers(struct inquiry *inquiry) {
  VECTOR_FOR_EACH(dossier, &inquiry->loaded) {
    dossier_free(*dossier);
    free(*dossier);
  }
  VECTOR_FREE(&inquiry->loaded);
  map_free(&inquiry->dossiers);
  inquiry->note_count = 0;
}

// Valid until the next call.
static const struct dossier *dossier_of(struct inquiry *inquiry, int64_t module) {
  struct dossier *dossier =
      (struct dossier *)(uintptr_t)map_get(&inquiry->dossiers, (uint64_t)module);
  if (dossier)
    return dossier;
  if (inquiry->note_count > MOST_NOTES)
    forget_dossiers(inquiry);
  dossier = memory_allocate(1, sizeof *dossier);
  dossier_read(dossier, &inquiry->reader, module);
  inquiry->note_count += dossier->note_count;
  map_put(&inquiry->dossiers, (uint64_t)module, (uintptr_t)dossier);
  VECTOR_PUSH(&inquiry->loaded, dossier);
  return dossier;
}

// ---- Gathering

static void take_lead(struct remark_visitor *visitor, struct listed_remark *listed) {
  struct inquiry *inquiry = (struct inquiry *)visitor;
  const struct why_request *request = inquiry->request;
  const struct remark *remark = &listed->remark;
  enum outcome outcome =
      outcome_of_remark(remark_pass_of(remark->pass.bytes, ""), remark->name.bytes);
  if (!outcome || (outcome_is_of_call(outcome) ? request->loops_only : request->calls_only))
    return;
  // Most functions call a library, and the link has the last word on what the compile left.
  if ((slice_is(remark->name, "NoDefinition") && !is_one_line(request)) ||
      (inquiry->has_link && outcome_is_miss(outcome) &&
       strcmp(listed->module->phase, "pre-link") == 0))
    return;
  if (!listed->line && outcome_is_of_call(outcome) && strcmp(listed->module->phase, "jit") == 0)
    return; // the host's own glue
  struct value hotness = remark_hotness_value(remark->has_hotness, remark->hotness);
  VECTOR_PUSH(
      &inquiry->leads,
      (struct lead){dossier_key(remark, listed->function, outcome),
                    listed->function,
                    listed->module->id,
                    {listed->file ? remark_reader_file(&inquiry->reader, listed->file->id) : NULL,
                     listed->line, listed->column},
                    {listed->line, listed->column, listed->count,
                     remark->has_hotness ? hotness.integer : UNKNOWN, listed->samples},
                    .order = inquiry->leads.count,
                    outcome});
}

static bool gather(struct inquiry *inquiry, struct remark_filters filters, struct row_notes *notes,
                   struct error *error) {
  struct remark_scan scan;
  struct row_notes hidden = {0};
  filters.module = inquiry->request->module;
  bool started = remark_scan_start(&scan, inquiry->reader.database, &filters, notes, error);
  if (started)
    remark_list(&scan, 0, &inquiry->visitor);
  remark_scan_end(&scan, &hidden);
  row_notes_free(&hidden);
  return started;
}

// A function that was inlined has its loops vectorized in its callers, which tell where it is.
static struct place_filter lines_of_function(struct inquiry *inquiry,
                                             const struct function_instance *part) {
  VECTOR_FOR_EACH(function, &dossier_of(inquiry, part->module)->all)
    VECTOR_FOR_EACH(item, &(*function)->notes) {
      const struct note *call = *item;
      if (call->outcome != OUTCOME_INLINED || !call->callee ||
          strcmp(call->callee, part->symbol) != 0)
        continue;
      const struct source *source = source_cache_get(&inquiry->sources, call->other.file);
      struct span body = syntax_function(source, call->other.line, call->callee).body;
      if (body.end)
        return (struct place_filter){call->other.file->path, call->other.line,
                                     source_line_at(source, body.end - 1)};
    }
  return (struct place_filter){0};
}

static bool gather_in_function(struct inquiry *inquiry, struct row_notes *notes,
                               struct error *error) {
  const struct why_request *request = inquiry->request;
  struct subject subject;
  struct row_notes unused = {0};
  bool found = subject_find(&subject, inquiry->reader.database,
                            &(struct subject_request){request->function, request->module, NULL},
                            &unused, error);
  struct place_filter lines =
      found ? lines_of_function(inquiry, &subject.parts[0]) : (struct place_filter){0};
  // A part of a name may be a part of others too, which subject_find() has passed over.
  const char *name = found && strstr(subject.name, "::") && !text_after(request->function, "_")
                         ? subject.name
                         : request->function;
  found = found && gather(inquiry, (struct remark_filters){.function = name, .show_hidden = true},
                          notes, error);
  size_t own = inquiry->leads.count;
  found = found && (!lines.path ||
                    gather(inquiry, (struct remark_filters){.place = lines, .show_hidden = true},
                           notes, error));
  // The second list has all copies of what is on those lines.
  for (size_t i = 0; lines.path && i < own; i++) {
    struct lead *lead = &inquiry->leads.items[i];
    if (lead->place.file && strcmp(lead->place.file->path, lines.path) == 0 &&
        place_has_line(&lines, lead->place.line))
      lead->figures.copies = 0;
  }
  row_notes_free(&unused);
  return found;
}

// LLVM places a loop on just one of its lines.
static bool gather_all(struct inquiry *inquiry, struct row_notes *notes, struct error *error) {
  const struct why_request *request = inquiry->request;
  // A JIT's function has wrappers and an instance for each type, and all are wanted.
  if (request->function && !request->place.path &&
      !SQL_RUN(inquiry->reader.database, "SELECT 1 FROM module WHERE phase = 'jit' LIMIT 1"))
    return gather_in_function(inquiry, notes, error);
  struct remark_filters filters = {request->place, .function = request->function,
                                   .show_hidden = !is_open_question(request)};
  if (is_one_line(request)) {
    uint32_t line = request->place.first_line;
    filters.place.first_line = line > NEAR_LINES ? line - NEAR_LINES : 1;
    filters.place.last_line = line < UINT32_MAX - NEAR_LINES ? line + NEAR_LINES : line;
  }
  return gather(inquiry, filters, notes, error);
}

// ---- Choosing

static int by_module(const void *first, const void *second) {
  const struct lead *a = first, *b = second;
  return a->module != b->module ? ASCENDING(a->module, b->module) : ASCENDING(a->order, b->order);
}

static int by_rank(const void *first, const void *second) {
  const struct lead *a = first, *b = second;
  const struct why_figures *x = &a->figures, *y = &b->figures;
  return outcome_is_miss(a->outcome) != outcome_is_miss(b->outcome)
             ? outcome_is_miss(b->outcome) - outcome_is_miss(a->outcome)
         : x->samples != y->samples   ? ASCENDING(y->samples, x->samples)
         : x->hotness != y->hotness   ? ASCENDING(y->hotness, x->hotness)
         : a->prospect != b->prospect ? ASCENDING(b->prospect, a->prospect)
         : a->outcome != b->outcome   ? ASCENDING(a->outcome, b->outcome)
                                      : ASCENDING(a->order, b->order);
}

static void resolve(struct inquiry *inquiry, struct lead *lead) {
  const struct note *site = dossier_site(dossier_of(inquiry, lead->module), lead->key);
  if (!site || (is_open_question(inquiry->request) && !outcome_is_miss(site->outcome))) {
    lead->outcome = OUTCOME_NONE;
    return;
  }
  if (site->outcome != lead->outcome)
    lead->figures.copies = 0; // it is a copy that another lead counts
  lead->last_line = lead->place.line;
  const struct source *source = outcome_is_of_call(site->outcome)
                                    ? NULL
                                    : source_cache_get(&inquiry->sources, lead->place.file);
  struct span loop = verdict_find_loop(source, site, lead->place).whole;
  if (loop.end) {
    lead->figures.line = source_line_at(source, loop.start);
    lead->figures.column = source_column_at(source, loop.start);
    lead->last_line = source_line_at(source, loop.end - 1);
  }
  int64_t parts[] = {lead->place.file ? lead->place.file->id : -lead->function, lead->figures.line,
                     lead->figures.column};
  lead->identity =
      map_hash(parts, sizeof parts, map_hash_string(site->callee ? site->callee : "", 0));
  lead->outcome = site->outcome;
  lead->prospect = outcome_is_miss(site->outcome) ? verdict_prospect(site) : 0;
}

// The calls on the line, and the innermost loop around it or else the loops in the one that it
// starts.
static void keep_line(struct inquiry *inquiry, uint32_t line, struct row_notes *notes) {
  uint32_t first = 0, last = 0;
  const struct source *source = NULL;
  VECTOR_FOR_EACH(lead, &inquiry->leads) {
    source = source ? source : source_cache_get(&inquiry->sources, lead->place.file);
    if (lead->outcome && !outcome_is_of_call(lead->outcome) && lead->figures.line <= line &&
        line <= lead->last_line && lead->figures.line > first)
      first = last = lead->figures.line;
  }
  struct span outer =
      source && first != line ? syntax_loop_on_line(source, line).whole : (struct span){0};
  bool has_call = false;
  VECTOR_FOR_EACH(lead, &inquiry->leads)
    has_call |= outcome_is_of_call(lead->outcome) && lead->figures.line == line;
  if (source && !first && !outer.end && !has_call)
    outer = syntax_loop_around(source, source_offset(source, line, 0)).whole;
  if (outer.end) {
    first = source_line_at(source, outer.start);
    last = source_line_at(source, outer.end - 1);
  }
  VECTOR_FOR_EACH(lead, &inquiry->leads) {
    uint32_t own = lead->figures.line;
    if (outcome_is_of_call(lead->outcome) ? own != line : own < first || own > last)
      lead->outcome = OUTCOME_NONE;
    else if (lead->outcome && own > first && outer.end)
      notes->title = first != line
                         ? "That is in an outer loop, and LLVM vectorizes only the innermost."
                         : "That is an outer loop, and LLVM vectorizes only the innermost.";
  }
}

// What is unrolled beside a vector loop is the loop for its last iterations.
static void merge_copies(struct inquiry *inquiry) {
  struct map places = {0};
  size_t kept = 0;
  VECTOR_FOR_EACH(lead, &inquiry->leads) {
    uint64_t number = map_get(&places, lead->identity + lead->outcome);
    uint64_t in_function = map_hash(&lead->function, sizeof lead->function, lead->identity);
    if (lead->outcome == OUTCOME_VECTORIZED)
      map_put(&places, in_function, true);
    if (!lead->outcome || (lead->outcome == OUTCOME_UNROLLED && map_get(&places, in_function)))
      continue;
    if (number) {
      inquiry->leads.items[number - 1].figures.copies += lead->figures.copies;
    } else {
      map_put(&places, lead->identity + lead->outcome, kept + 1);
      inquiry->leads.items[kept++] = *lead;
    }
  }
  inquiry->leads.count = kept;
  map_free(&places);
}

static void choose(struct inquiry *inquiry, struct row_notes *notes) {
  VECTOR_SORT(&inquiry->leads, by_module);
  VECTOR_FOR_EACH(lead, &inquiry->leads)
    resolve(inquiry, lead);
  if (is_one_line(inquiry->request))
    keep_line(inquiry, inquiry->request->place.first_line, notes);
  VECTOR_SORT(&inquiry->leads, by_rank);
  merge_copies(inquiry);
}

// ---- Judging

static void judge(struct inquiry *inquiry, size_t count, struct row_sink *sink) {
  const struct why_request *request = inquiry->request;
  struct experiments experiments = {inquiry->reader.database, &request->replay,
                                    .uses_whole_modules = request->uses_whole_modules};
  why_begin_rows(sink);
  for (size_t i = 0; i < count && !experiments.database->failed; i++) {
    struct lead *lead = &inquiry->leads.items[i];
    const struct dossier *dossier = dossier_of(inquiry, lead->module);
    struct verdict verdict = {dossier,
                              dossier_site(dossier, lead->key),
                              lead->place,
                              remark_reader_function(&inquiry->reader, lead->function),
                              remark_reader_module(&inquiry->reader, lead->module),
                              .sources = &inquiry->sources,
                              .language = LANGUAGE_OTHER};
    verdict_explain(&verdict);
    if (outcome_is_miss(lead->outcome))
      verdict_advise(&verdict, i < request->tries ? &experiments : NULL);
    lead->figures.copies += !lead->figures.copies;
    why_send_row(sink, &verdict, lead->figures);
    verdict_free(&verdict);
  }
  experiments_free(&experiments);
}

bool query_why(struct database *database, const struct why_request *request, size_t limit,
               struct row_sink *sink, struct row_notes *notes, struct error *error) {
  struct inquiry inquiry = {
      {take_lead}, request, .reader.database = database, .sources.database = database};
  inquiry.has_link = SQL_RUN(database, "SELECT 1 FROM module WHERE phase LIKE '%-lto' LIMIT 1");
  bool gathered = gather_all(&inquiry, notes, error);
  if (gathered) {
    choose(&inquiry, notes);
    size_t count = limit && limit < inquiry.leads.count ? limit : inquiry.leads.count;
    notes->omitted = (int64_t)(inquiry.leads.count - count);
    judge(&inquiry, count, sink);
  }
  forget_dossiers(&inquiry);
  VECTOR_FREE(&inquiry.leads);
  source_cache_free(&inquiry.sources);
  remark_reader_free(&inquiry.reader);
  return gathered && database_check(database, error);
}
