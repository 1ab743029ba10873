// The build as a timeline, in the Trace Event format of Perfetto and Chrome.
//
// Those viewers need the slices of a track to be strictly nested, and cannot show a track for each
// of 10,000 compilers. So slices are packed into as many tracks ("lanes") as there were compilers
// running at once. A compiler takes a free lane and its stages nest in it. A stage that runs in
// parallel with another takes a lane of its own.
#include "front/export/export.h"

#include "base/json.h"
#include "base/progress.h"
#include "store/block.h"

// A trace of clang 9 counts from its own start, and not from 1970.
#define EARLIEST_DATE_NS INT64_C(1000000000000000)

// In whole microseconds, which a reader's floating point cannot round out of their parents.
struct interval {
  int64_t start, end;
};

struct trace_span {
  struct interval time;
  int64_t function, pass, depth, cpu_ns;
};

// The spans that one thread ran in one stage of a module.
struct stage_run {
  struct interval time;
  int64_t module, thread;
  bool generates_code;
  size_t first, end;
};

struct pass {
  const char *name, *kind;
  bool generates_code;
};

// A slice that has begun, with the time that is left in it for children.
struct frame {
  struct interval free;
  int64_t depth;
};

struct timeline {
  const struct export_job *job;
  struct selection selection;
  int64_t origin_ns, run, slices;
  VECTOR(int64_t) lanes; // of the current run: when each is free
  VECTOR(struct pass) passes;
  struct map pass_numbers; // from 1
  struct block block;
  VECTOR(struct trace_span) spans; // of the current process
  VECTOR(struct stage_run) stage_runs;
  VECTOR(struct frame) stack;
  int64_t named_function;
  struct buffer out, function;
};

static struct interval interval_of(const struct timeline *timeline, int64_t start_ns,
                                   int64_t wall_ns) {
  start_ns = start_ns >= EARLIEST_DATE_NS ? start_ns - timeline->origin_ns : start_ns;
  start_ns = MAX(start_ns, 0);
  int64_t end_ns = start_ns;
  add_wrapping(&end_ns, wall_ns);
  return (struct interval){start_ns / 1000, MAX(start_ns, end_ns) / 1000};
}

static void cover(struct interval *time, struct interval part) {
  *time = (struct interval){MIN(time->start, part.start), MAX(time->end, part.end)};
}

// Leaves the event's `args` open. Lanes count from 1.
static void begin_event(struct timeline *timeline, const char *name, const char *category,
                        size_t lane, const struct interval *time) {
  struct buffer *out = &timeline->out;
  export_flush(timeline->job, out, false);
  buffer_append_string(out, timeline->slices++ ? "}},\n{" : "{\"traceEvents\": [\n{");
  json_append_member(out, "name", value_text(name));
  json_append_member(out, "cat", value_text(category));
  json_append_member(out, "ph", value_text(time ? "X" : "M"));
  json_append_member(out, "pid", value_integer(timeline->run));
  json_append_member(out, "tid", value_unsigned(lane));
  json_append_member(out, "ts", value_integer(time ? time->start : 0));
  if (time)
    json_append_member(out, "dur", value_integer(time->end - time->start));
  buffer_append_string(out, ", \"args\": {");
}

static size_t take_lane(struct timeline *timeline, struct interval time) {
  size_t lane = 1;
  while (lane <= timeline->lanes.count && timeline->lanes.items[lane - 1] > time.start)
    lane++;
  if (lane > timeline->lanes.count) {
    VECTOR_PUSH(&timeline->lanes, 0);
    begin_event(timeline, "thread_name", "__metadata", lane, NULL);
    buffer_format(&timeline->out, "\"name\": \"lane %zu\"", lane);
  }
  timeline->lanes.items[lane - 1] = MAX(time.end, time.start + 1);
  return lane;
}

static const struct pass *find_pass(const struct timeline *timeline, int64_t id) {
  return VECTOR_FIND(&timeline->passes, &timeline->pass_numbers, (uint64_t)id);
}

static void add_span(struct timeline *timeline, int64_t module, const int64_t *row) {
  const struct pass *pass = find_pass(timeline, row[BLOCK_PASS]);
  if (!pass || !id_set_holds(&timeline->selection.passes, row[BLOCK_PASS]) ||
      !id_set_holds(&timeline->selection.functions, row[BLOCK_FUNCTION]))
    return;
  struct trace_span span = {interval_of(timeline, row[SPAN_START_NS], row[SPAN_WALL_NS]),
                            row[BLOCK_FUNCTION], row[BLOCK_PASS], row[SPAN_DEPTH], row[BLOCK_NS]};
  struct stage_run *last = timeline->stage_runs.count ? VECTOR_LAST(&timeline->stage_runs) : NULL;
  if (!last || last->module != module || last->thread != row[SPAN_THREAD] ||
      last->generates_code != pass->generates_code ||
      span.time.start < timeline->spans.items[last->end - 1].time.start)
    VECTOR_PUSH(&timeline->stage_runs,
                (struct stage_run){span.time, module, row[SPAN_THREAD], pass->generates_code,
                                   timeline->spans.count, 0});
  last = VECTOR_LAST(&timeline->stage_runs);
  VECTOR_PUSH(&timeline->spans, span);
  last->end = timeline->spans.count;
  cover(&last->time, span.time);
}

DEFINE_ORDER(by_start, struct stage_run, UP(time.start))

// Loads the spans of a process. False if the filters select none of its modules.
static bool load_process(struct timeline *timeline, int64_t process) {
  struct database *database = timeline->job->database;
  bool selected = !timeline->selection.modules.restricted;
  timeline->spans.count = timeline->stage_runs.count = 0;
  SQL_FOR_EACH(row, database,
               "SELECT m.id, b.id FROM module m LEFT JOIN block b ON module_id = m.id"
               " AND kind = ? WHERE process_id = ? ORDER BY 2",
               BLOCK_SPANS, process) {
    if (!id_set_holds(&timeline->selection.modules, column_integer(row, 0)))
      continue;
    selected = true;
    block_load(&timeline->block, database, column_integer(row, 1));
    for (size_t i = 0; i < timeline->block.row_count; i++)
      add_span(timeline, column_integer(row, 0), block_row(&timeline->block, i));
  }
  VECTOR_SORT(&timeline->stage_runs, by_start);
  return selected;
}

static const char *name_function(struct timeline *timeline, int64_t id) {
  struct database *database = timeline->job->database;
  if (id != timeline->named_function) {
    timeline->function.length = 0;
    SQL_FOR_EACH(row, database, "SELECT function FROM functions WHERE function_id = ?",
                 timeline->named_function = id)
      buffer_append_string(&timeline->function, column_text(row, 0));
  }
  return buffer_string(&timeline->function);
}

// The clocks of a span and its parent may differ slightly, so each span is cut to fit in what is
// left of its parent.
static void write_spans(struct timeline *timeline, const struct stage_run *stage_run, size_t lane) {
  timeline->stack.count = 0;
  VECTOR_PUSH(&timeline->stack, (struct frame){stage_run->time, -1});
  for (size_t i = stage_run->first; i < stage_run->end; i++) {
    const struct trace_span *span = &timeline->spans.items[i];
    struct frame *parent = VECTOR_LAST(&timeline->stack);
    while (timeline->stack.count > 1 &&
           (parent->depth >= span->depth || parent->free.end <= span->time.start))
      parent = &timeline->stack.items[--timeline->stack.count - 1];
    struct interval time = {MAX(span->time.start, parent->free.start),
                            MIN(span->time.end, parent->free.end)};
    if (time.end <= time.start)
      continue;
    parent->free.start = time.end;
    VECTOR_PUSH(&timeline->stack, (struct frame){time, span->depth});
    const struct pass *pass = find_pass(timeline, span->pass);
    begin_event(timeline, pass->name, pass->kind, lane, &time);
    json_append_member(&timeline->out, "function",
                       value_text(name_function(timeline, span->function)));
    json_append_member(&timeline->out, "cpu_ns", value_integer(span->cpu_ns));
  }
}

static void write_stage_run(struct timeline *timeline, const struct stage_run *stage_run,
                            size_t lane) {
  struct database *database = timeline->job->database;
  SQL_FOR_EACH(row, database,
               "SELECT printf('%s: %s', iif(?, 'code generation', 'optimizer'),"
               " name), phase FROM module WHERE id = ?",
               stage_run->generates_code, stage_run->module) {
    begin_event(timeline, column_text(row, 0), "stage", lane, &stage_run->time);
    json_append_member(&timeline->out, "module_id", value_integer(stage_run->module));
    json_append_member(&timeline->out, "phase", column_value(row, 1, NULL));
  }
  write_spans(timeline, stage_run, lane);
}

enum { PROCESS, RUN, RUN_NAME, START, WALL, SUBJECT, FIRST_ARGUMENT };

static void write_process(struct timeline *timeline, sqlite3_stmt *row) {
  if (column_integer(row, RUN) != timeline->run) {
    timeline->run = column_integer(row, RUN);
    timeline->lanes.count = 0;
    begin_event(timeline, "process_name", "__metadata", 0, NULL);
    json_append_member(&timeline->out, "name", value_text(column_text(row, RUN_NAME)));
  }
  struct interval time =
      interval_of(timeline, column_integer(row, START), column_integer(row, WALL));
  VECTOR_FOR_EACH(stage_run, &timeline->stage_runs)
    cover(&time, stage_run->time);
  size_t lane = take_lane(timeline, time);
  begin_event(timeline, column_text(row, SUBJECT), "compiler", lane, &time);
  for (int i = FIRST_ARGUMENT; i < sqlite3_column_count(row); i++)
    json_append_member(&timeline->out, sqlite3_column_name(row, i), column_value(row, i, NULL));
  VECTOR_FOR_EACH(stage_run, &timeline->stage_runs) {
    bool fits = stage_run->time.start >= time.start;
    write_stage_run(timeline, stage_run, fits ? lane : take_lane(timeline, stage_run->time));
    time.start = fits ? stage_run->time.end : time.start;
  }
}

static void load_passes(struct timeline *timeline) {
  struct database *database = timeline->job->database;
  struct arena *arena = &timeline->job->notes->arena;
  SQL_FOR_EACH(row, database, "SELECT id, name, kind, stage = 'codegen' FROM pass") {
    VECTOR_PUSH(&timeline->passes,
                (struct pass){column_copy(row, 1, arena), column_copy(row, 2, arena),
                              column_integer(row, 3)});
    map_put(&timeline->pass_numbers, (uint64_t)column_integer(row, 0), timeline->passes.count);
  }
}

bool export_trace(const struct export_job *job, struct error *error) {
  struct database *database = job->database;
  struct timeline timeline = {.job = job, .block.kind = BLOCK_SPANS};
  selection_load(&timeline.selection, database,
                 &(struct filters){job->filters.pass, job->filters.function, job->filters.module},
                 job->notes);
  load_passes(&timeline);
  timeline.origin_ns =
      SQL_RUN(database, "SELECT min(start_ns) FROM process WHERE start_ns >= ?", EARLIEST_DATE_NS);
  int64_t done = 0, total = SQL_RUN(database, "SELECT count(*) FROM process");
  SQL_FOR_EACH(
      row, database,
      "SELECT p.id, run_id, coalesce(r.command, 'run ' || run_id), p.start_ns, p.wall_ns,"
      " iif(host IN ('clang', 'import'), coalesce((SELECT name FROM module WHERE process_id = "
      "p.id), subject), subject), host, p.command AS command, cpu_ns, peak_bytes"
      " FROM process p JOIN run r ON r.id = run_id WHERE p.wall_ns ORDER BY 2, 4") {
    progress_show("exporting", done++, total);
    if (load_process(&timeline, column_integer(row, PROCESS)))
      write_process(&timeline, row);
  }
  bool written =
      database_check(database, error) &&
      (timeline.slices ||
       error_set(error, "%s: it has no compile with a start time%s", database->name,
                 timeline.selection.modules.restricted ? " that these filters select" : ""));
  if (written) {
    buffer_append_string(&timeline.out, "}}\n], \"displayTimeUnit\": \"ms\"}\n");
    export_flush(job, &timeline.out, true);
  }
  selection_free(&timeline.selection);
  block_free(&timeline.block);
  map_free(&timeline.pass_numbers);
  VECTOR_FREE(&timeline.lanes);
  VECTOR_FREE(&timeline.passes);
  VECTOR_FREE(&timeline.spans);
  VECTOR_FREE(&timeline.stage_runs);
  VECTOR_FREE(&timeline.stack);
  buffer_free(&timeline.out);
  buffer_free(&timeline.function);
  return written;
}
