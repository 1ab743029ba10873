#include "ask/why_line.h"

#include "advise/cause.h"
#include "advise/pragmas.h"
#include "base/text.h"
#include "model/function_syntax.h"
#include "model/remark_scan.h"

enum { MOST_MODULES = 20, DEEPEST_INLINING = 8 };

#define MODULES_OF_FILE                                                                            \
  " FROM module WHERE id IN (SELECT module_id FROM remark_file"                                    \
  " JOIN remark_block b ON b.id = block_id WHERE file_id = ?)"

static struct node function_at(struct remark_scan *scan, struct spot place) {
  const struct source *source = source_cache_get(&scan->sites.places.sources, place.file);
  return source ? node_around(tree_node_at(source, source_offset(source, place.line, place.column)),
                              FUNCTION_TYPES)
                : (struct node){0};
}

// The call with the most samples among those at which the function around `place` was inlined.
static struct spot hottest_call(struct remark_scan *scan, struct spot place) {
  struct node function = function_at(scan, place);
  struct spot best = {0};
  int64_t most = INT64_MIN;
  SCOPED_VECTOR(int64_t) modules = {0};
  SQL_FOR_EACH(row, scan->reader.database, "SELECT id" MODULES_OF_FILE " LIMIT ?", place.file->id,
               MOST_MODULES)
    VECTOR_PUSH(&modules, column_integer(row, 0));
  for (size_t i = 0; node_exists(function) && i < modules.count; i++) {
    SCOPED(evidence) evidence;
    evidence_read(&evidence, &scan->reader, modules.items[i]);
    VECTOR_FOR_EACH(caller, &evidence.all)
      VECTOR_FOR_EACH(item, &(*caller)->notes) {
        const struct note *call = *item;
        struct spot at = call->places[0];
        if (call->outcome != OUTCOME_INLINED || !call->callee || !at.file || !at.line ||
            call->other.file != place.file || call->other.line > place.line ||
            !node_is_same(function_defined_at(function.source, call->other.line, call->callee),
                          function))
          continue;
        int64_t samples = hotness_of_line(&scan->hotness, at.file->id, at.line);
        best = samples > most ? at : best;
        most = MAX(most, samples);
      }
  }
  return best;
}

static bool is_in_loop(struct remark_scan *scan, struct spot place) {
  const struct source *source = source_cache_get(&scan->sites.places.sources, place.file);
  return source &&
         node_exists(tree_loop_at(source, source_offset(source, place.line, place.column)));
}

// LLVM runs no pass on such code, and so has no remark on it.
static const char *why_unoptimized(struct remark_scan *scan, struct spot place,
                                   struct arena *arena) {
  struct node function = function_at(scan, place);
  if (SQL_RUN(scan->reader.database, "SELECT min(opt_level IS 'O0')" MODULES_OF_FILE,
              place.file->id))
    return "That file is built without optimization (-O0).";
  if (!node_exists(function) || !(function.source->language & LANGUAGES_OF_CLANG))
    return NULL;
  SCOPED(verdict) without_module = {.sources = &scan->sites.places.sources,
                                    .language = function.source->language};
  struct node mark = cause_attribute_of(function, "optnone __optnone__");
  struct pragma pragma =
      node_exists(mark)
          ? (struct pragma){"optnone", cause_spot_of(mark)}
          : pragma_in_force(&without_module, function.source, node_span(function).start,
                            "*clangoptimizeoff*", "*clangoptimizeon*");
  return pragma.text
             ? arena_format(arena, "`%s` on line %u turns optimization off for that function.",
                            pragma.text, pragma.place.line)
             : NULL;
}

static bool follow(struct remark_scan *scan, struct place_filter *place, struct row_notes *notes) {
  struct arena *arena = &notes->arena;
  scan->sites.places.sources.database = scan->reader.database;
  struct spot asked = {remark_reader_file(&scan->reader, scan->file), place->first_line, 0};
  if ((notes->title = why_unoptimized(scan, asked, arena)))
    return false;
  struct spot call = is_in_loop(scan, asked) ? (struct spot){0} : hottest_call(scan, asked);
  if (!call.file)
    return false;
  struct spot outer = call;
  for (int depth = 0; outer.file && !is_in_loop(scan, outer); depth++)
    outer = depth < DEEPEST_INLINING ? hottest_call(scan, outer) : (struct spot){0};
  call = outer.file ? outer : call;
  int64_t samples = hotness_of_line(&scan->hotness, scan->file, asked.line);
  notes->title =
      arena_format(arena, "That line%s is in a function that was inlined at %s:%u.",
                   samples > 0 ? arena_format(arena, ", which has %.1f%% of the samples,",
                                              100 * (double)samples / (double)scan->hotness.total)
                               : "",
                   call.file->shown, call.line);
  *place = (struct place_filter){arena_string(arena, call.file->path), call.line, call.line};
  return true;
}

bool why_line_follow(struct database *database, struct place_filter *place,
                     struct row_notes *notes) {
  struct remark_scan scan;
  SCOPED(row_notes) unused = {0};
  struct remark_filters filters = {.place = *place};
  bool has_moved = remark_scan_start(&scan, database, &filters, &unused, IGNORE_ERROR) &&
                   scan.file && follow(&scan, place, notes);
  remark_scan_end(&scan, &unused);
  return has_moved;
}
