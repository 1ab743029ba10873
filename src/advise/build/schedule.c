// Changes that shorten the wait for a build and leave its CPU time as it is. They are read from
// when each compiler ran, in the recording's longest run.
#include "advise/build/change.h"
#include "base/text.h"

#include <unistd.h>

// A smaller share of the wait, or a shorter time, changes from one build to the next.
static const double least_wall_share = 0.05;
enum { LEAST_WALL_NS = 200000000, MOST_NAMED = 4 };

#define SAY(...) arena_format(schedule->survey->arena, __VA_ARGS__)

struct job {
  int64_t process, start_ns, end_ns, cpu_ns;
  const char *subject;
  bool is_link;
  bool is_free;     // a C or C++ compile, which waits for no other compile
  int64_t alone_ns; // while no other job ran
};

struct schedule {
  struct build_survey *survey;
  const char *command;
  int64_t wall_ns;
  VECTOR(struct job) jobs; // by their starts, which count from the start of the build
  int64_t width;           // the most jobs that ran at once
  int64_t cores;           // at least 2, or nothing could run in parallel
  int64_t idle_ns;         // before the last job ends, while no job ran
  const struct job *last;  // to end
};

static int64_t length_of(const struct job *job) {
  return job->end_ns - job->start_ns;
}

static void read_jobs(struct schedule *schedule) {
  struct build_survey *survey = schedule->survey;
  int64_t run = 0;
  SQL_FOR_EACH(row, survey->recording,
               "SELECT id, command, wall_ns FROM run WHERE command NOT NULL"
               " AND wall_ns BETWEEN 1 AND 1e15 ORDER BY wall_ns DESC LIMIT 1") {
    run = column_integer(row, 0);
    schedule->command = column_copy(row, 1, survey->arena);
    schedule->wall_ns = column_integer(row, 2);
  }
  SQL_FOR_EACH(row, survey->recording,
               "SELECT p.id, p.start_ns - r.start_ns AS start, p.wall_ns, subject, host = 'lld',"
               " host = 'clang' FROM process p JOIN run r ON r.id = run_id WHERE run_id = ?"
               " AND host NOT IN ('julia', 'numba', 'postgres') AND start BETWEEN 0 AND r.wall_ns"
               " AND p.wall_ns BETWEEN 1 AND r.wall_ns ORDER BY start",
               run)
    VECTOR_PUSH(&schedule->jobs,
                (struct job){column_integer(row, 0), column_integer(row, 1),
                             column_integer(row, 1) + column_integer(row, 2),
                             cost_of_process(&survey->cost, column_integer(row, 0))->cpu_ns,
                             column_copy(row, 3, survey->arena), column_integer(row, 4),
                             .is_free = column_integer(row, 5)});
}

struct moment {
  int64_t ns, step; // +1 at a job's start, and -1 at its end
  int64_t job;
};

DEFINE_ORDER(in_time, struct moment, UP(ns), UP(step))

static void sweep(struct schedule *schedule) {
  SCOPED_VECTOR(struct moment) moments = {0};
  VECTOR_FOR_EACH(job, &schedule->jobs) {
    VECTOR_PUSH(&moments, (struct moment){job->start_ns, 1, job - schedule->jobs.items});
    VECTOR_PUSH(&moments, (struct moment){job->end_ns, -1, job - schedule->jobs.items});
  }
  VECTOR_SORT(&moments, in_time);
  int64_t running = 0, before_ns = 0;
  int64_t sum = 0; // of the indices of the running jobs, which names the job if there is just one
  VECTOR_FOR_EACH(moment, &moments) {
    schedule->idle_ns += running ? 0 : moment->ns - before_ns;
    if (running == 1)
      schedule->jobs.items[sum].alone_ns += moment->ns - before_ns;
    running += moment->step;
    sum += moment->step * moment->job;
    before_ns = moment->ns;
    schedule->width = MAX(schedule->width, running);
    schedule->last = &schedule->jobs.items[moment->job];
  }
}

static bool add(const struct schedule *schedule, const char *file, int64_t wall_ns,
                const char *cause, const char *advice) {
  if (wall_ns < LEAST_WALL_NS || (double)wall_ns < least_wall_share * (double)schedule->wall_ns)
    return false;
  survey_add(schedule->survey,
             (struct build_change){"schedule", file, 0, cause, advice, .wall_ns = wall_ns});
  return true;
}

// What is saved if this much work, which had one core, gets them all.
static int64_t spread(const struct schedule *schedule, int64_t ns) {
  return ns - ns / schedule->cores;
}

// ---- Too few jobs at once

// How long the compiles take if each starts, in their order, as soon as one of the cores is free.
static int64_t simulate(const struct schedule *schedule, int64_t cores) {
  SCOPED_MEMORY int64_t *ends = memory_allocate((size_t)cores, sizeof *ends);
  int64_t last_ns = 0;
  VECTOR_FOR_EACH(job, &schedule->jobs) {
    int64_t *first = ends;
    for (int64_t *end = ends; end < ends + cores; end++)
      first = *end < *first ? end : first;
    add_wrapping(first, job->is_free ? MIN(length_of(job), job->cpu_ns) : 0);
    last_ns = MAX(last_ns, *first);
  }
  return last_ns;
}

static bool propose_more_jobs(const struct schedule *schedule) {
  int64_t count = 0;
  VECTOR_FOR_EACH(job, &schedule->jobs)
    count += job->is_free;
  if (schedule->width >= schedule->cores || count <= schedule->width)
    return false;
  return add(
      schedule, NULL, simulate(schedule, schedule->width) - simulate(schedule, schedule->cores),
      SAY("cores are idle: of %s compiles, at most %s ran at once, and this machine has %s cores",
          text_count(count).text, text_count(schedule->width).text,
          text_count(schedule->cores).text),
      SAY("run %lld jobs at once, as with `%s -j%lld`", (long long)schedule->cores,
          strstr(schedule->command, "cmake") ? "cmake --build DIR" : "make",
          (long long)schedule->cores));
}

// ---- One long compile

// Had it started first, the compiles would have ended when either it or all their work was done.
static void propose_for_last_compile(const struct schedule *schedule) {
  const struct job *first = NULL, *last = NULL;
  VECTOR_FOR_EACH(job, &schedule->jobs) {
    first = first || !job->is_free ? first : job;
    last = job->is_free && (!last || job->end_ns > last->end_ns) ? job : last;
  }
  if (!last || schedule->width < 2)
    return;
  int64_t others_end_ns = first->start_ns;
  VECTOR_FOR_EACH(job, &schedule->jobs)
    others_end_ns = job->is_free && job != last ? MAX(others_end_ns, job->end_ns) : others_end_ns;
  int64_t tail_ns = last->end_ns - MAX(others_end_ns, last->start_ns);
  int64_t late_ns = last->start_ns - first->start_ns;
  int64_t by_order_ns = MIN(late_ns, spread(schedule, tail_ns));
  if (!add(
          schedule, last->subject, by_order_ns,
          SAY("%s takes %s but starts %s after the first compile, so it runs alone for the last %s",
              last->subject, text_duration(length_of(last)).text, text_duration(late_ns).text,
              text_duration(tail_ns).text),
          "start it first: list it before the other sources, and its target before the other "
          "targets"))
    by_order_ns = 0;
  add(schedule, last->subject, spread(schedule, tail_ns) - by_order_ns,
      SAY("%s is the critical path: it takes %s, and the other compiles leave cores idle meanwhile",
          last->subject, text_duration(length_of(last)).text),
      "split it into several files");
}

// ---- A chain of jobs that wait for each other, as crates do

DEFINE_ORDER(loneliest_first, struct job, DOWN(alone_ns), UP(start_ns))
DEFINE_ORDER(earliest_first, struct job, UP(start_ns))

static void propose_for_chain(const struct schedule *schedule) {
  SCOPED_VECTOR(struct job) chain = {0};
  VECTOR_FOR_EACH(job, &schedule->jobs) {
    // rustc runs LLVM on several threads, so only the time outside LLVM leaves the cores idle.
    struct job serial = *job;
    serial.alone_ns =
        MIN(job->alone_ns, cost_of_process(&schedule->survey->cost, job->process)->frontend_ns);
    if (!job->is_free && !job->is_link && serial.alone_ns >= schedule->wall_ns / 50)
      VECTOR_PUSH(&chain, serial);
  }
  VECTOR_SORT(&chain, loneliest_first);
  if (!chain.count || schedule->jobs.count < 2)
    return;
  struct job worst = chain.items[0];
  chain.count = MIN(chain.count, (size_t)MOST_NAMED);
  VECTOR_SORT(&chain, earliest_first);
  const char *names = "";
  VECTOR_FOR_EACH(job, &chain)
    names = SAY("%s%s%s (%s)", names, names[0] ? ", then " : "", job->subject,
                text_duration(job->alone_ns).text);
  add(schedule, NULL, worst.alone_ns / 2,
      SAY("on the critical path, one compiler runs alone on one core: %s", names),
      SAY("split %s in two parts that do not depend on each other, or make it depend on less, so "
          "that it starts sooner",
          worst.subject));
}

// ---- Links, and programs that are not compilers

static void propose_for_links(const struct schedule *schedule) {
  bool has_lld = false;
  VECTOR_FOR_EACH(job, &schedule->jobs) {
    has_lld |= job->is_link;
    int64_t lto_ns = SQL_RUN(schedule->survey->recording,
                             "SELECT total(optimizer_ns + codegen_ns) FROM module"
                             " WHERE process_id = ? AND phase = 'full-lto'",
                             job->process);
    if (job->is_link && lto_ns)
      add(schedule, NULL, spread(schedule, MIN(lto_ns, job->alone_ns)),
          SAY("the link of %s runs full LTO on one core for %s, while nothing else runs",
              job->subject, text_duration(MIN(lto_ns, job->alone_ns)).text),
          "compile and link with -flto=thin, which uses all cores");
  }
  // lld is several times as fast as GNU ld, and is recorded only if it runs LTO.
  int64_t tail_ns = schedule->wall_ns - schedule->last->end_ns;
  if (!has_lld && schedule->last->is_free)
    add(schedule, NULL, tail_ns / 2,
        SAY("the build goes on for %s after its last compile, in the link and other programs",
            text_duration(tail_ns).text),
        "if that is GNU ld, link with -fuse-ld=lld or -fuse-ld=mold; with debug information, add "
        "-gsplit-dwarf");
}

static void propose_for_gaps(const struct schedule *schedule) {
  const struct job *after = schedule->jobs.items;
  int64_t longest_ns = 0, end_ns = 0;
  VECTOR_FOR_EACH(job, &schedule->jobs) {
    after = job->start_ns - end_ns > longest_ns ? job : after;
    longest_ns = MAX(longest_ns, job->start_ns - end_ns);
    end_ns = MAX(end_ns, job->end_ns);
  }
  add(schedule, NULL, spread(schedule, longest_ns),
      SAY("cores are idle: no compiler runs for %s before %s starts (%s in all such gaps)",
          text_duration(longest_ns).text, after->subject, text_duration(schedule->idle_ns).text),
      "see what runs then, such as a configure step, a generator or a link, and let the compiles "
      "that do not need its output start without it");
}

void propose_schedule(struct build_survey *survey) {
  struct schedule schedule = {.survey = survey};
  read_jobs(&schedule);
  sweep(&schedule);
  // A recording does not have the number of cores, so that of another machine is a guess.
  schedule.cores = survey->is_local ? sysconf(_SC_NPROCESSORS_ONLN) : schedule.width;
  if (schedule.jobs.count && schedule.cores > 1) {
    if (!propose_more_jobs(&schedule)) {
      schedule.cores = MIN(schedule.cores, MAX(schedule.width, 2));
      propose_for_last_compile(&schedule);
    }
    propose_for_chain(&schedule);
    propose_for_links(&schedule);
    propose_for_gaps(&schedule);
  }
  VECTOR_FREE(&schedule.jobs);
}
