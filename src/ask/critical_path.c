// `top --critical-path`: the chain of compilers that the end of the build waited for.
//
// A recording does not have the build's rules, so the chain is found backwards from the times: each
// compiler waited for one that ended just before it started. That one made its input, or else gave
// up a job slot. rustc can also start while it is still being given an input: cargo starts a crate
// as soon as its dependencies have written their metadata.
#include "ask/question.h"
#include "ask/schedule.h"
#include "ask/sharing.h"
#include "base/path.h"
#include "base/text.h"

// clang-format off
#define PATH_COLUMN_LIST(column)                                                                   \
  column(PATH_NS, "path_ns", "on the path", COLUMN_NANOSECONDS, NEVER_NULL)                        \
  column(SHARE, "share", "of wall time", COLUMN_SHARE, NEVER_NULL)                                 \
  column(START_NS, "start_ns", "from", COLUMN_NANOSECONDS, NEVER_NULL)                             \
  column(WAITED_FOR, "waited_for", "waited for", COLUMN_PROSE, OR_NULL)                            \
  column(HOST, "host", "host", COLUMN_PROSE, OR_NULL)                                              \
  column(SUBJECT, "subject", "subject", COLUMN_TEXT, NEVER_NULL)                                   \
  column(PROCESS_ID, "process_id", NULL, COLUMN_INTEGER, OR_NULL)                                  \
  column(MODULE_ID, "module_id", NULL, COLUMN_INTEGER, OR_NULL)
// clang-format on
enum { PATH_COLUMN_LIST(COLUMN_NAME) COLUMNS };
static const struct column columns[COLUMNS] = {PATH_COLUMN_LIST(COLUMN_ITEM)};

struct job {
  int64_t process, module, start_ns, end_ns;
  const char *host, *subject;
  const char *output; // its file name; for rustc without "lib" and the extension
};

// A stretch of the path. It has no job where no recorded compiler held up the build.
struct step {
  int64_t start_ns, ns;
  const struct job *job;
  const char *waited_for;
};

struct linked {
  int64_t end_ns;
  const char *path;
};

struct walk {
  struct database *database;
  struct arena *arena;
  int64_t wall_ns;
  int64_t delay_ns;            // see find_delay()
  VECTOR(struct job) jobs;     // by their ends
  VECTOR(struct linked) links; // by their ends
  VECTOR(struct step) steps;
};

DEFINE_ORDER(longest_first, struct step, DOWN(ns), UP(start_ns))

static void read_jobs(struct walk *walk) {
  struct arena *arena = walk->arena;
  walk->wall_ns = SQL_RUN(walk->database, TIMED_PROCESSES "SELECT max(last - origin) FROM shift");
  SQL_FOR_EACH(row, walk->database,
               TIMED_PROCESSES "SELECT id, " ONLY_MODULE ", start_ns - origin AS start,"
                               " start_ns - origin + wall_ns AS finish, host,"
                               " coalesce(subject, host),"
                               " product"
                               " FROM placed"
                               " WHERE start >= 0 AND finish BETWEEN start + 1 AND ?"
                               " ORDER BY finish, start",
               walk->wall_ns)
    VECTOR_PUSH(&walk->jobs, (struct job){column_integer(row, 0), column_integer(row, 1),
                                          column_integer(row, 2), column_integer(row, 3),
                                          column_copy(row, 4, arena), column_copy(row, 5, arena),
                                          path_basename(column_copy(row, 6, arena))});
  SQL_FOR_EACH(row, walk->database,
               TIMED_PROCESSES "SELECT min(modified_ns - origin), path FROM linked_file JOIN shift"
                               " ON modified_ns BETWEEN first AND last GROUP BY path ORDER BY 1")
    VECTOR_PUSH(&walk->links, (struct linked){column_integer(row, 0), column_copy(row, 1, arena)});
}

// ---- Walking back

struct time {
  int64_t ns;
};

DEFINE_ORDER(earliest_first, struct time, UP(ns))

// How long the build tool and the dynamic loader may take to start the next compiler. On a busy
// machine that is many times as long, so it is taken from the shorter delays in this build.
static int64_t find_delay(const struct walk *walk) {
  enum { LEAST_NS = 100000000, MOST_NS = 600000000 };
  SCOPED_VECTOR(struct time) starts = {0}, delays = {0};
  VECTOR_FOR_EACH(job, &walk->jobs)
    VECTOR_PUSH(&starts, (struct time){job->start_ns});
  VECTOR_SORT(&starts, earliest_first);
  size_t ended = 0;
  VECTOR_FOR_EACH(start, &starts) {
    while (ended < walk->jobs.count && walk->jobs.items[ended].end_ns <= start->ns)
      ended++;
    if (ended)
      VECTOR_PUSH(&delays, (struct time){start->ns - walk->jobs.items[ended - 1].end_ns});
  }
  VECTOR_SORT(&delays, earliest_first);
  int64_t usual_ns = delays.count >= 4 ? delays.items[delays.count / 4].ns : 0;
  return MAX(2 * MIN(usual_ns, MOST_NS / 2), LEAST_NS);
}

// Whether a command names the job's output: "dir/a.o", or "--extern a=dir/liba-12ab.rmeta".
static bool takes_output(const char *command, const struct job *job) {
  bool is_crate = strcmp(job->host, "rustc") == 0;
  size_t length = strlen(job->output);
  for (const char *at = command; length && (at = strstr(at, job->output)); at++) {
    const char *start = is_crate && at - command >= 3 && text_after(at - 3, "lib") ? at - 3 : at;
    if (start > command && strchr("/ ='", start[-1]) && strchr(is_crate ? "." : " '", at[length]))
      return true;
  }
  return false;
}

// Returns the job that `job` waited for, or NULL. `ended` counts the jobs that end before its
// start.
static const struct job *find_cause(struct walk *walk, const struct job *job, size_t ended,
                                    bool *is_input) {
  SCOPED(arena) arena = {0};
  const char *command =
      SQL_TEXT(&arena, walk->database,
               "SELECT printf('%s %s', command, frontend_command) FROM process WHERE id = ?",
               job->process)
          ?: "";
  const struct job *jobs = walk->jobs.items, *last = ended ? &jobs[ended - 1] : NULL;
  *is_input = true;
  for (size_t i = ended; i > 0 && job->start_ns - jobs[i - 1].end_ns <= walk->delay_ns; i--)
    if (takes_output(command, &jobs[i - 1]))
      return &jobs[i - 1];
  if (strcmp(job->host, "rustc") == 0 && (!last || job->start_ns - last->end_ns > walk->delay_ns)) {
    const struct job *newest = NULL;
    for (const struct job *other = jobs + ended; other < jobs + walk->jobs.count; other++)
      if (other->start_ns < job->start_ns && (!newest || other->start_ns > newest->start_ns) &&
          takes_output(command, other))
        newest = other;
    if (newest)
      return newest;
  }
  *is_input = last && takes_output(command, last);
  return last;
}

static void add_step(struct walk *walk, struct step step, int64_t end_ns) {
  step.ns = end_ns - step.start_ns;
  if (step.ns > 0)
    VECTOR_PUSH(&walk->steps, step);
}

static void walk_back(struct walk *walk) {
  walk->delay_ns = find_delay(walk);
  size_t ended = walk->jobs.count;
  const struct job *job = VECTOR_LAST(&walk->jobs);
  int64_t end_ns = job->end_ns;
  add_step(walk, (struct step){.start_ns = end_ns}, walk->wall_ns);
  while (job) {
    while (ended && walk->jobs.items[ended - 1].end_ns > job->start_ns)
      ended--;
    bool is_input;
    const struct job *cause = find_cause(walk, job, ended, &is_input);
    int64_t free_ns = cause ? MIN(cause->end_ns, job->start_ns) : 0;
    // The usual delay counts for the compiler that it leads to. A longer one is a step of its own.
    bool is_delayed = job->start_ns - free_ns > walk->delay_ns;
    const char *waited_for = is_delayed ? "other programs"
                             : is_input ? "its input"
                             : cause    ? "its turn"
                                        : NULL;
    add_step(walk, (struct step){is_delayed ? job->start_ns : free_ns, 0, job, waited_for}, end_ns);
    if (is_delayed)
      add_step(walk, (struct step){.start_ns = free_ns}, job->start_ns);
    end_ns = free_ns;
    job = cause;
  }
}

// ---- Rows

static const char *describe_gap(const struct walk *walk, const struct step *step) {
  const struct linked *found = NULL;
  VECTOR_FOR_EACH(link, &walk->links)
    if (link->end_ns >= step->start_ns && link->end_ns <= step->start_ns + step->ns)
      found = link;
  return found ? arena_format(walk->arena, "(other programs, such as the link of %s)", found->path)
               : "(other programs)";
}

static bool answer(struct request *request) {
  struct walk walk = {request_whole_recording(request), .arena = &request->notes.arena};
  read_jobs(&walk);
  if (walk.jobs.count)
    walk_back(&walk);
  else
    row_notes_warn(&request->notes, "imported files do not say when a compiler ran; record the "
                                    "build with `optscope record -- COMMAND`");
  if (SQL_RUN(walk.database, "SELECT count(DISTINCT run_id) > 1 FROM process WHERE start_ns > 0"))
    row_notes_warn(&request->notes,
                   "the recording holds several builds, which are shown one after another. A "
                   "compile that a later one replaced counts as other programs");
  request_put(request, "wall_ns", value_integer(walk.wall_ns));
  VECTOR_SORT(&walk.steps, longest_first);
  walk.steps.count = request_limit(request, walk.steps.count);
  VECTOR_FOR_EACH(step, &walk.steps) {
    const struct job *job = step->job;
    request_send(request,
                 (struct value[COLUMNS]){
                     [PATH_NS] = value_integer(step->ns),
                     [SHARE] = value_real((double)step->ns / (double)walk.wall_ns),
                     [START_NS] = value_integer(step->start_ns),
                     [WAITED_FOR] = value_text(step->waited_for),
                     [HOST] = value_text(job ? job->host : NULL),
                     [SUBJECT] = value_text(job ? job->subject : describe_gap(&walk, step)),
                     [PROCESS_ID] = value_id(job ? job->process : 0),
                     [MODULE_ID] = value_id(job ? job->module : 0)});
  }
  VECTOR_FREE(&walk.jobs);
  VECTOR_FREE(&walk.links);
  VECTOR_FREE(&walk.steps);
  return database_check(walk.database, request->error);
}

static void suggest(struct request *request) {
  SUGGEST(request, "why", "--build", "--kind", "schedule");
}

const struct question question_critical_path = {
    .name = "critical-path",
    .purpose = "the chain of compilers that the end of the build waited for",
    .command = "top",
    .selected_by = "critical-path",
    QUESTION_PARAMETERS(
        {"critical-path", .help = "rank the compilers that the end of the build waited for"}),
    QUESTION_COLUMNS(columns),
    .members = "wall_ns: number",
    .table_rows = 20,
    QUESTION_IN_REPORT("limit=0"),
    .answer = answer,
    .suggest = suggest,
};
