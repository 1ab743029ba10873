// The constants in a trace that took long to evaluate, and the declarations that took long to
// parse. clang names a variable that it evaluates, and gives the place of the declaration around
// that.
#include "ingest/traces.h"

#include "base/text.h"
#include "ingest/sources.h"

#include <ctype.h>

// Below this, a declaration is kept only for its place.
enum { LONG_DECLARATION_NS = 40000000 };

// "PATH:LINE:COLUMN" from a declaration's "a.c:2:1" or an expression's "<a.c:2:1, col:9>". If it is
// in a macro, " <Spelling=...>" follows. NULL if the detail is no place.
static const char *place_in(struct arena *arena, struct store *store, const struct job *job,
                            const char *detail) {
  detail += *detail == '<';
  for (const char *colon = detail; (colon = strchr(colon, ':')); colon++) {
    char *end;
    unsigned long line = isdigit((unsigned char)colon[1]) ? strtoul(colon + 1, &end, 10) : 0;
    if (!line || *end != ':')
      continue;
    const char *path = arena_copy(arena, detail, (size_t)(colon - detail));
    path = job ? job_shown_path(arena, job, sources_locate(arena, job->directory, path))
               : traces_shown_path(arena, store_root(store), path);
    return arena_format(arena, "%s:%lu:%lu", path, line, strtoul(end + 1, NULL, 10));
  }
  return NULL;
}

static void add_row(struct frontend_times *times, struct store *store, const char *name,
                    const struct trace_event *event) {
  VECTOR_PUSH(&times->rows[FRONTEND_DECLARATIONS],
              (struct frontend_record){store_add_frontend_name(store, name),
                                       .total_ns = event->wall_ns, .count = 1});
}

// The events are in the order of their ends, so going backwards meets the outer ones first.
void trace_add_declarations(struct frontend_times *times, struct store *store,
                            const struct time_trace *trace, const struct job *job) {
  SCOPED(arena) arena = {0};
  const struct trace_event *declaration = NULL;
  int64_t evaluation_start_ns = INT64_MAX;
  for (size_t i = trace->declarations.count; i-- > 0;) {
    const struct trace_event *event = &trace->declarations.items[i];
    const char *name = trace->texts.items[event->name], *detail = trace->texts.items[event->detail];
    if (text_after(name, "Parse")) {
      declaration = event;
      const char *place =
          event->wall_ns >= LONG_DECLARATION_NS ? place_in(&arena, store, job, detail) : NULL;
      if (place)
        add_row(times, store, place, event);
    } else if (event->start_ns < evaluation_start_ns) {
      evaluation_start_ns = event->start_ns;
      bool is_variable = strcmp(name, "EvaluateAsInitializer") == 0;
      const char *place = is_variable ? NULL : place_in(&arena, store, job, detail);
      if (!place && declaration && declaration->start_ns <= event->start_ns)
        place = place_in(&arena, store, job, trace->texts.items[declaration->detail]);
      add_row(times, store,
              arena_format(&arena, "%s\n%s", place ? place : "", is_variable ? detail : ""), event);
    }
  }
}
