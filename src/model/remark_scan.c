#include "model/remark_scan.h"

#include "base/path.h"
#include "base/progress.h"
#include "base/text.h"
#include "model/remark_rank.h"
#include "store/reader.h"

#include <strings.h>

// What a remark's type, pass and name imply. It is computed once for each name in a block.
struct topic {
  uint32_t pass; // plus one
  const char *real_pass;
  enum remark_type type;
  unsigned weight;
  bool selected;
  bool is_of_registers; // a note of the register allocator
  bool covers_loop;     // its samples are those of a whole loop
  bool is_site_needed;  // it reports an outcome that a selected remark may have to show
  enum outcome outcome; // that it reports
  enum place_rule place_rule;
};

bool remark_filters_add_kind(struct remark_filters *filters, struct slice kind) {
  bool known = false;
  for (int type = 0; type < REMARK_TYPES; type++) {
    const char *name = remark_type_kind((enum remark_type)type);
    if (kind.length == strlen(name) && strncasecmp(kind.bytes, name, kind.length) == 0) {
      filters->types |= 1U << type;
      known = true;
    }
  }
  return known;
}

enum { LISTED = 8 };

// Selects the best matches among the files whose paths have this part, and lists the first in
// `list`.
static enum place_match match_files(struct remark_scan *scan, const char *part,
                                    struct buffer *list) {
  const char *wanted = scan->filters->place.path;
  enum place_match best = PLACE_IN_FOLDER;
  map_free(&scan->files.ids);
  list->length = 0;
  SQL_FOR_EACH(row, scan->reader.database,
               "SELECT id FROM file WHERE instr(text, ?)"
               " AND EXISTS (SELECT 1 FROM source WHERE file_id = id)",
               part) {
    SCOPED(arena) arena = {0};
    const struct stored_file *file = remark_reader_file(&scan->reader, column_integer(row, 0));
    enum place_match match = place_match_path(&arena, wanted, file->path, file->shown);
    if (match > best) {
      map_free(&scan->files.ids);
      list->length = 0;
    }
    if (match < best)
      continue;
    best = match;
    scan->file = match == PLACE_IN_FOLDER ? 0 : file->id;
    map_add(&scan->files.ids, (uint64_t)file->id);
    if (scan->files.ids.count <= LISTED)
      buffer_format(list, "%s%s", list->length ? ", " : "", file->shown);
  }
  return best;
}

static bool select_files(struct remark_scan *scan, struct row_notes *notes, struct error *error) {
  const char *wanted = scan->filters->place.path;
  SCOPED(buffer) list = {0};
  scan->files.restricted = true;
  // A large build has too many files to compare with each, so try those of that name first.
  const char *root = store_read_root(scan->reader.database, &scan->reader.arena);
  enum place_match best = match_files(
      scan,
      wanted[0] == '/' ? path_from_root(&scan->reader.arena, root, wanted) : path_basename(wanted),
      &list);
  if (best == PLACE_IN_FOLDER)
    best = match_files(scan, "", &list);
  size_t count = scan->files.ids.count;
  bool unique = count <= 1 || best == PLACE_IN_FOLDER ||
                error_set(error, "'%s' could be any of %zu files; give more of the path: %s%s",
                          wanted, count, buffer_string(&list), count > LISTED ? ", ..." : "");
  if (!count)
    row_notes_warn(notes, "no remark points to '%s'; `optscope remarks --by file` lists the files",
                   wanted);
  return unique;
}

// Takes the rows of a query for a block, its module and the phase of that.
static void add_blocks(struct remark_scan *scan, sqlite3_stmt *row) {
  const char *phase = scan->filters->phase;
  while (database_next(scan->reader.database, row)) {
    if (!id_set_holds(&scan->selection.modules, column_integer(row, 1)) ||
        (phase && strcmp(phase, column_text(row, 2)) != 0))
      continue;
    VECTOR_PUSH(&scan->blocks, column_integer(row, 0));
    map_add(&scan->modules, (uint64_t)column_integer(row, 1));
  }
}

DEFINE_ORDER(by_value, int64_t, ASCENDING(*a, *b))

static void select_blocks(struct remark_scan *scan) {
  struct database *database = scan->reader.database;
  if (scan->filters->module_ids) {
    SCOPED_VECTOR(int64_t) modules = {0};
    MAP_FOR_EACH(module, scan->filters->module_ids)
      VECTOR_PUSH(&modules, (int64_t)module->key);
    VECTOR_SORT(&modules, by_value);
    VECTOR_FOR_EACH(module, &modules)
      add_blocks(scan, SQL_ROWS(database,
                                "SELECT b.id, module_id, phase FROM remark_block b JOIN module m"
                                " ON m.id = module_id WHERE module_id = ? ORDER BY b.id",
                                *module));
  } else if (scan->file) {
    add_blocks(scan, SQL_ROWS(database,
                              "SELECT block_id, module_id, phase FROM remark_file"
                              " JOIN remark_block b ON b.id = block_id JOIN module m"
                              " ON m.id = module_id WHERE file_id = ? ORDER BY module_id, block_id",
                              scan->file));
  } else {
    add_blocks(scan, SQL_ROWS(database, "SELECT b.id, module_id, phase FROM remark_block b JOIN"
                                        " module m ON m.id = module_id ORDER BY module_id, b.id"));
  }
}

bool remark_scan_start(struct remark_scan *scan, struct database *database,
                       const struct remark_filters *filters, struct row_notes *notes,
                       struct error *error) {
  *scan = (struct remark_scan){.reader.database = database, .filters = filters};
  scan->sites.places.reader = &scan->reader;
  scan->sites.places.own_files = filters->place.path ? &scan->files : NULL;
  if (!filters->ignores_samples)
    hotness_start(&scan->hotness, &scan->reader, &scan->sites.places.sources);
  if (filters->min_samples && !hotness_require(database, error))
    return false;
  if (filters->place.path && !select_files(scan, notes, error))
    return false;
  selection_load(&scan->selection, database,
                 &(struct filters){.function = filters->function, .module = filters->module},
                 notes);
  if (!filters->place.path || scan->files.ids.count)
    select_blocks(scan);
  scan->pass = filters->pass;
  if (!filters->pass)
    return true;
  SQL_FOR_EACH(row, database,
               "SELECT pipeline_name FROM pass WHERE name = ? COLLATE NOCASE"
               " AND pipeline_name NOT NULL",
               filters->pass)
    scan->pass = column_copy(row, 0, &scan->reader.arena);
  return true;
}

static void enter_block(struct remark_scan *scan, int64_t id) {
  struct remark_reader *reader = &scan->reader;
  remark_reader_load(reader, id);
  scan->phase = remark_reader_module(reader, reader->block->module)->phase;
  sites_enter_block(&scan->sites);
  scan->topics.count = scan->is_file_selected.count = 0;
  for (size_t i = 0; i < reader->block->texts.count; i++)
    VECTOR_PUSH(&scan->topics, (struct topic){0});
  VECTOR_FOR_EACH(file, &reader->block->files)
    VECTOR_PUSH(&scan->is_file_selected, id_set_holds(&scan->files, *file));
}

// Routine remarks are hidden, unless the user asks for a pass, a name or one line.
static bool shows_routine(const struct remark_filters *filters) {
  return filters->show_hidden || filters->pass || filters->name ||
         (filters->place.first_line && filters->place.first_line == filters->place.last_line);
}

static bool is_pass_selected(struct remark_scan *scan, const char *pass) {
  bool fits = !scan->pass || remark_pass_is(pass, scan->pass) ||
              (scan->pass_is_part && strcasestr(pass, scan->pass));
  scan->saw_pass |= fits;
  return fits;
}

bool remark_scan_selects(struct remark_scan *scan, enum remark_type type, const char *pass,
                         const char *name) {
  const struct remark_filters *filters = scan->filters;
  return is_pass_selected(scan, pass) && (!filters->name || strcasecmp(name, filters->name) == 0) &&
         (!filters->types || (filters->types >> type & 1));
}

bool remark_scan_hides(struct remark_scan *scan, enum remark_hiding hiding, int64_t count) {
  if (!hiding || scan->filters->show_hidden ||
      (hiding == HIDING_ROUTINE && shows_routine(scan->filters)))
    return false;
  add_wrapping(hiding == HIDING_FOREIGN ? &scan->foreign : &scan->routine, count);
  return true;
}

bool remark_scan_widen(struct remark_scan *scan) {
  if (!scan->pass || scan->saw_pass || scan->pass_is_part)
    return false;
  scan->pass_is_part = true;
  return true;
}

static struct topic find_topic(struct remark_scan *scan, const struct stored_remark *row) {
  const struct remark_filters *filters = scan->filters;
  const struct remark_block *block = scan->reader.block;
  struct cursor details = row->details;
  uint32_t opening =
      remark_block_count(&details) ? remark_block_detail(block, &details, true).value : 0;
  const char *pass =
      remark_pass_of(block->texts.items[row->pass].bytes, block->texts.items[opening].bytes);
  const char *name = block->texts.items[row->name].bytes;
  bool pass_fits = is_pass_selected(scan, pass);
  enum outcome outcome = outcome_of(row->type, pass, name);
  unsigned weight = remark_weight(row->type, pass, name);
  // Most missed calls are of library functions. Those matter only if they are shown, or if they
  // overrule a remark from before the link.
  bool is_call_needed =
      pass_fits && (weight != REMARK_ROUTINE || shows_routine(filters) || scan->sites.is_at_link);
  return (struct topic){
      .pass = row->pass + 1,
      .real_pass = pass,
      .type = row->type,
      .weight = weight,
      .selected = remark_scan_selects(scan, row->type, pass, name),
      .is_site_needed =
          scan->finds_sites && outcome && (is_call_needed || !outcome_is_of_call(outcome)),
      .is_of_registers = strcmp(pass, "regalloc") == 0,
      .outcome = outcome,
      .place_rule = filters->as_made ? PLACE_AS_GIVEN
                                     : site_place_rule(&scan->sites.places, outcome, pass, name),
      .covers_loop = text_after(pass, "loop-") || text_after(name, "Loop") ||
                     strcmp(pass, "transform-warning") == 0,
  };
}

static struct remark_samples samples_of(struct remark_scan *scan,
                                        const struct scanned_remark *remark,
                                        const struct topic *topic) {
  const struct remark_block *block = scan->reader.block;
  struct remark_samples samples =
      hotness_of_remark(&scan->hotness, block->files.items[remark->place.file], remark->place.line,
                        !topic->covers_loop                            ? ABOUT_LINE
                        : remark->place.file == remark->row.place.file ? ABOUT_LOOP
                                                                       : ABOUT_LIBRARY_LOOP,
                        block->functions.items[remark->row.function]);
  if (topic->outcome != OUTCOME_NOT_INLINED || samples.count <= 0 ||
      strcmp(samples.of, "function") != 0)
    return samples;
  struct cursor details = remark->row.details;
  for (size_t left = remark_block_count(&details); left; left--) {
    struct stored_detail argument = remark_block_detail(block, &details, true);
    if (!slice_is(block->texts.items[argument.key], "Callee") || !argument.place.file)
      continue;
    int64_t of_callee = hotness_of_callee(&scan->hotness, block->texts.items[argument.value].bytes);
    samples = of_callee < samples.count ? (struct remark_samples){of_callee, "callee"} : samples;
  }
  return samples;
}

// The register allocator lists a loop's spills and reloads first, and its copies last. Nearly every
// loop has copies, and they cost almost nothing.
static bool tells_only_of_copies(const struct remark_block *block,
                                 const struct stored_remark *row) {
  struct cursor details = row->details;
  return remark_block_count(&details) &&
         slice_is(block->texts.items[remark_block_detail(block, &details, true).key],
                  "NumVRCopies");
}

static inline bool place_is_selected(const struct remark_scan *scan, struct stored_place place) {
  return scan->is_file_selected.items[place.file] &&
         place_has_line(&scan->filters->place, place.line);
}

static inline bool admit(struct remark_scan *scan, struct scanned_remark *remark) {
  const struct remark_filters *filters = scan->filters;
  const struct stored_remark *row = &remark->row;
  struct topic *topic = &scan->topics.items[row->name];
  if (topic->pass != row->pass + 1 || topic->type != row->type)
    *topic = find_topic(scan, row);
  scan->saw_hotness |= row->has_hotness;
  if (!topic->selected && !topic->is_site_needed)
    return false;
  struct site_places *places = &scan->sites.places;
  remark->place = topic->place_rule ? site_place(places, row, topic->place_rule).place : row->place;
  bool is_here = place_is_selected(scan, remark->place);
  // A call's outcome depends only on the remarks at its place, and a loop's also on inner loops.
  remark->copy = topic->is_site_needed && (is_here || !outcome_is_of_call(topic->outcome))
                     ? sites_add(&scan->sites, row, topic->outcome)
                     : 0;
  remark->reported = topic->outcome;
  remark->pass = topic->real_pass;
  remark->is_of_registers = topic->is_of_registers;
  remark->weight = topic->is_of_registers && tells_only_of_copies(scan->reader.block, row)
                       ? REMARK_ROUTINE
                       : topic->weight;
  if (!is_here || !topic->selected ||
      (filters->has_min_hotness && (!row->has_hotness || row->hotness < filters->min_hotness)) ||
      !id_set_holds(&scan->selection.functions, scan->reader.block->functions.items[row->function]))
    return false;
  if (filters->min_samples && samples_of(scan, remark, topic).count < (int64_t)filters->min_samples)
    return false;
  if (filters->show_hidden || filters->as_made)
    return true;
  remark->hiding = site_file_is_foreign(places, remark->place.file) ? HIDING_FOREIGN
                   : remark->weight == REMARK_ROUTINE               ? HIDING_ROUTINE
                                                                    : HIDING_NONE;
  return !remark_scan_hides(scan, remark->hiding, 1) || scan->yields_hidden;
}

bool remark_scan_next(struct remark_scan *scan, struct scanned_remark *remark) {
  for (;;) {
    while (scan->next_block && remark_reader_next(&scan->reader, &remark->row)) {
      if (!admit(scan, remark))
        continue;
      remark->samples = scan->hotness.total
                            ? samples_of(scan, remark, &scan->topics.items[remark->row.name])
                            : (struct remark_samples){UNKNOWN, NULL};
      return true;
    }
    if (scan->next_block == scan->blocks.count && remark_scan_widen(scan)) {
      scan->next_block = 0;
      sites_clear(&scan->sites);
    }
    if (scan->next_block == scan->blocks.count || scan->reader.database->failed) {
      sites_finish(&scan->sites);
      return false;
    }
    progress_show("reading remarks", (int64_t)scan->next_block, (int64_t)scan->blocks.count);
    enter_block(scan, scan->blocks.items[scan->next_block++]);
  }
}

void remark_scan_end(struct remark_scan *scan, struct row_notes *notes) {
  progress_clear();
  notes->counts_hidden = true;
  notes->hidden = scan->foreign;
  add_wrapping(&notes->hidden, scan->routine);
  notes->hidden_note =
      !notes->hidden ? NULL
                     : arena_format(&notes->arena,
                                    "%s remark%s hidden: %s in system headers and dependencies, %s "
                                    "routine; --hidden shows them",
                                    text_count(notes->hidden).text, text_plural(notes->hidden),
                                    text_count(scan->foreign).text, text_count(scan->routine).text);
  if (scan->pass_is_part && !scan->saw_pass && scan->blocks.count)
    row_notes_warn(notes,
                   "no remark here is from a pass '%s'; `optscope remarks --by pass "
                   "--hidden` lists the passes",
                   scan->filters->pass);
  if (scan->filters->has_min_hotness && !scan->saw_hotness && scan->blocks.count)
    VECTOR_PUSH(&notes->warnings,
                scan->hotness.total
                    ? "no remark here has a hotness, which is LLVM's; --min-samples goes by samples"
                    : "no remark here has a hotness: that takes a build with a profile");
  hotness_free(&scan->hotness);
  remark_reader_free(&scan->reader);
  selection_free(&scan->selection);
  map_free(&scan->files.ids);
  VECTOR_FREE(&scan->blocks);
  map_free(&scan->modules);
  VECTOR_FREE(&scan->topics);
  VECTOR_FREE(&scan->is_file_selected);
  sites_free(&scan->sites);
}
