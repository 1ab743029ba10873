#include "advise/verdict.h"

#include "advise/c/expansion.h"
#include "base/text.h"
#include "ingest/job.h"
#include "names/names.h"
#include "names/short.h"

#include <fnmatch.h>

// Whether a name goes on after these parameters, as that of a lambda or a local class's method
// does.
static bool has_local_part(const char *parameters) {
  int depth = 0;
  for (const char *at = parameters; *at; at++) {
    depth += (*at == '(') - (*at == ')');
    if (!depth && text_after(at, "::"))
      return true;
  }
  return false;
}

const char *short_name(struct arena *arena, const char *symbol) {
  enum { WIDTH = 60 };
  SCOPED(buffer) whole = {0}, name = {0};
  names_source(&whole, symbol);
  size_t length = names_length_before_parameters(buffer_string(&whole));
  if (has_local_part(whole.bytes + length))
    names_short(&name, whole.bytes);
  else if (length <= WIDTH || !names_template(&name, symbol))
    buffer_append(&name, whole.bytes, length);
  whole.length = 0;
  text_append_utf8(&whole, buffer_string(&name));
  text_shorten(&whole, 0, WIDTH);
  return arena_string(arena, buffer_string(&whole));
}

const char *verdict_join(struct verdict *verdict, const string_list *names) {
  const char *text = "";
  for (size_t i = 0; i < names->count; i++)
    text = arena_format(&verdict->arena, "%s%s`%s`", text,
                        !i                     ? ""
                        : i + 1 < names->count ? ", "
                                               : " and ",
                        names->items[i]);
  return text;
}

// A loop scores high unless one of its obstacles can only be removed by rewriting it.
unsigned verdict_prospect(const struct note *site) {
  if (note_is_cold_call(site) || note_calls_library(site))
    return 2;
  if (site->outcome == OUTCOME_NOT_INLINED)
    return strcmp(site->name, "TooCostly") == 0 ? 50 : strstr(site->message, "noinline") ? 10 : 5;
  unsigned found = 0;
  for (size_t i = 0; i < site->reason_count; i++) {
    const struct note *reason = site->reasons[i];
    bool is_libm = strstr(reason->message, "library call") != NULL;
    found |= 1U << (is_libm         ? OBSTACLE_FLOAT_ORDER
                    : reason->entry ? reason->entry->obstacle
                                    : OBSTACLE_OTHER);
  }
  unsigned easy = 1U << OBSTACLE_FLOAT_ORDER | 1U << OBSTACLE_ADDRESS | 1U << OBSTACLE_SIZE;
  unsigned harmless =
      1U << OBSTACLE_NONE | 1U << OBSTACLE_OTHER | 1U << OBSTACLE_COUNT | 1U << OBSTACLE_COST;
  return found & ~(easy | harmless)     ? 20
         : found & easy                 ? 90
         : found == 1U << OBSTACLE_COST ? 70
         : found & 1U << OBSTACLE_COUNT ? 40
                                        : 20;
}

int64_t verdict_process(const struct verdict *verdict) {
  struct database *database = verdict->sources->database;
  int64_t compile =
      text_ends_with(verdict->module->phase, "-lto") && verdict->place.file
          ? SQL_RUN(database,
                    "SELECT process_id FROM remark_file JOIN remark_block b ON b.id = block_id"
                    " JOIN module m ON m.id = module_id WHERE file_id = ? AND phase = 'pre-link'"
                    " ORDER BY name = ? DESC LIMIT 1",
                    verdict->place.file->id, verdict->module->name)
          : 0;
  return compile
             ? compile
             : SQL_RUN(database, "SELECT process_id FROM module WHERE id = ?", verdict->module->id);
}

const string_list *verdict_command(struct verdict *verdict) {
  if (!verdict->command.count)
    SQL_FOR_EACH(row, verdict->sources->database,
                 "SELECT printf('%s %s', command, frontend_command) FROM process WHERE id = ?",
                 verdict_process(verdict))
      job_split_command(&verdict->arena, column_text(row, 0), &verdict->command);
  return &verdict->command;
}

bool verdict_has_flag(struct verdict *verdict, const char *patterns) {
  const string_list *words = verdict_command(verdict);
  for (char *rest = arena_string(&verdict->arena, patterns); rest;) {
    const char *pattern = strsep(&rest, " ");
    VECTOR_FOR_EACH(word, words)
      if (fnmatch(pattern, *word, FNM_EXTMATCH) == 0)
        return true;
  }
  return false;
}

void verdict_free(struct verdict *verdict) {
  VECTOR_FOR_EACH(experiment, &verdict->experiments)
    VECTOR_FREE(&experiment->assumptions);
  VECTOR_FREE(&verdict->experiments);
  VECTOR_FREE(&verdict->blamed_places);
  VECTOR_FREE(&verdict->calls);
  VECTOR_FREE(&verdict->command);
  c_expansion_free(verdict->expansion);
  fix_free(&verdict->fix);
  VECTOR_FOR_EACH(fix, &verdict->fixes)
    fix_free(fix);
  VECTOR_FREE(&verdict->fixes);
  arena_free(&verdict->arena);
}
