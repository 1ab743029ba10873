// Logs the files that a host has written itself, as the stages that stage.c would have logged.
#include "capture/portable/own_files.h"

#include "base/clock.h"
#include "base/map.h"
#include "capture/portable/event_writer.h"
#include "capture/portable/file_watch.h"
#include "capture/portable/object.h"
#include "capture/portable/own_trace.h"
#include "capture/portable/remarks.h"
#include "capture/portable/stage.h"
#include "capture/recorder/log_writer.h"

#include <unistd.h>

#define FULL_LTO_MODULE "ld-temp.o"

struct logger {
  const struct own_results *results;
  struct own_trace trace;
  double cpu_share;
  struct map symbols; // of the output's functions, by the hash of the name: see add_symbol()
};

// The trace has only wall times. Take it that waiting for a core has slowed all threads alike.
static double find_cpu_share(const struct logger *logger) {
  uint64_t now = clock_read(CLOCK_MONOTONIC), first = now, last = 0, in_stages = 0;
  for (size_t i = 0; i < logger->trace.stage_count; i++) {
    const struct own_stage *stage = &logger->trace.stages[i];
    first = stage->start_ns < first ? stage->start_ns : first;
    last = stage->end_ns > last ? stage->end_ns : last;
    in_stages += stage->end_ns - stage->start_ns;
  }
  double busy_ns = (double)(now - logger->results->start_ns) + (double)in_stages -
                   (last > first ? (double)(last - first) : 0);
  double cpu_ns = (double)clock_read(CLOCK_PROCESS_CPUTIME_ID);
  return cpu_ns < busy_ns ? cpu_ns / busy_ns : 1;
}

// ---- Functions

// A symbol's value in the map has its size in the high half, and its linkage plus 1 in the low.
enum { AMBIGUOUS = LOG_UNSEEN + 2 };

static uint64_t symbol_key(struct slice name) {
  size_t mark = name.length && name.bytes[0] == '\1'; // an object file's name lacks it
  return recorder_unit_key((struct slice){name.bytes + mark, name.length - mark}, NULL, 0);
}

// A linked program may have local functions of one name, and LTO has made others local.
static void add_symbol(void *context, struct slice name, enum log_linkage linkage, uint32_t bytes) {
  struct logger *logger = context;
  linkage = logger->results->job->is_link && linkage == LOG_LOCAL ? LOG_UNSEEN : linkage;
  uint64_t key = symbol_key(name);
  map_try_put(&logger->symbols, key,
              map_get(&logger->symbols, key) ? AMBIGUOUS : (uint64_t)bytes << 32 | (linkage + 1));
}

// Logs the functions that the code generator has emitted, and returns their number. Ingest adds
// those that only the optimizer has seen.
static size_t log_functions(const struct logger *logger, struct recorder *log,
                            const struct own_stage *codegen, bool with_sizes) {
  size_t count = 0;
  for (const struct own_event *event = codegen->first; event < codegen->last; event++) {
    uint64_t key = symbol_key(event->detail);
    if (!slice_is(event->name, "OptFunction") || recorder_find_unit(log, key))
      continue;
    uint64_t symbol = map_get(&logger->symbols, key);
    bool is_known = symbol && symbol != AMBIGUOUS;
    struct log_unit info = {is_known ? (uint32_t)symbol - 1 : LOG_UNSEEN, 0};
    uint32_t unit = recorder_add_unit(log, key, event->detail, info);
    if (is_known && with_sizes)
      recorder_note_code_bytes(log, (struct log_code_bytes){unit, (uint32_t)(symbol >> 32)});
    count++;
  }
  return count;
}

// ---- Stages

struct module {
  const struct own_stage *first, *last;
  struct slice identifier;
};

static struct slice find_remarks(const struct logger *logger, const struct module *module) {
  const struct own_remarks *remarks = logger->results->remarks;
  while (remarks && logger->results->job->is_link &&
         (remarks->thread != module->last->last->thread ||
          remarks->opened_ns > module->last->start_ns))
    remarks = remarks->earlier;
  return remarks ? remarks->yaml : (struct slice){0};
}

static uint64_t log_events(const struct logger *logger, struct recorder *log,
                           const struct own_stage *stage) {
  uint64_t wall_ns = stage->end_ns - stage->start_ns;
  struct log_trace run = {stage->start_ns, wall_ns,
                          (uint64_t)((double)wall_ns * logger->cpu_share)};
  recorder_note(log, LOG_TRACE, BYTES_OF(run), NO_BYTES, NULL, 0);
  bool with_frontend = stage == logger->trace.stages && !logger->results->job->is_link &&
                       (recorder_collecting() & COLLECT_FRONTEND);
  struct event_writer *writer = event_writer_open(log);
  for (const struct own_event *event = with_frontend ? logger->trace.events : stage->first;
       writer && event <= stage->last; event++)
    if (event >= stage->first || event->wall_ns >= LOG_LONG_SPAN_NS)
      event_writer_add(writer, event->start_ns, event->wall_ns, event->name, event->detail);
  event_writer_close(writer);
  return run.cpu_ns;
}

static struct recorder *begin_stage(const struct own_job *job, const struct module *module,
                                    const struct own_stage *stage) {
  struct recorder_stage info = {.stage = stage->kind,
                                .module = module->first,
                                .identifier = module->identifier,
                                .source = slice_of(job->source),
                                .target = slice_of(job->target),
                                .facts = job->facts | LOG_FROM_OWN_FILES,
                                .speed_level = job->speed_level,
                                .thread = stage->last->thread};
  info.facts |= stage->kind == LOG_CODEGEN ? LOG_KIND_IS_GUESSED : 0;
  struct recorder *log = recorder_begin_stage(&info);
  if (log)
    stage_whole_run_pass(log);
  return log;
}

static void log_stage(const struct logger *logger, const struct module *module,
                      const struct own_stage *stage) {
  const struct own_job *job = logger->results->job;
  struct recorder *log = begin_stage(job, module, stage);
  if (!log)
    return;
  uint32_t facts = job->is_coarse ? LOG_LACKS_SHORT_SPANS : 0;
  bool emits = stage == module->last && stage->kind == LOG_CODEGEN;
  size_t found, emitted = module->last->kind == LOG_CODEGEN
                              ? log_functions(logger, log, module->last, emits && job->is_link)
                              : 0;
  if (emits && !job->is_link && object_log_sizes(logger->results->output, log, &found) &&
      found == emitted && !job->is_coarse)
    facts |= LOG_SIZED_CODE;
  if (stage == module->first) {
    file_watch_log_reads(log);
    remarks_log(log, find_remarks(logger, module));
  }
  recorder_end_earlier_stage(log, facts, log_events(logger, log, stage));
}

// A module is an optimizer stage, and the legacy pass managers that follow it on its thread.
static struct module find_module(const struct logger *logger, const struct own_stage *first) {
  const struct own_job *job = logger->results->job;
  struct module module = {first, first, slice_of(job->source)};
  const struct own_stage *end = logger->trace.stages + logger->trace.stage_count;
  if (!job->is_link) {
    module.last = end - 1;
    return module;
  }
  if (first + 1 < end && first->kind == LOG_OPTIMIZER && first[1].kind == LOG_CODEGEN &&
      first[1].last->thread == first->last->thread)
    module.last++;
  // Only the code generator's event has the module's name. Full LTO runs on the main thread.
  module.identifier = module.last->kind == LOG_CODEGEN            ? module.last->last->detail
                      : first->last->thread == (uint32_t)getpid() ? slice_of(FULL_LTO_MODULE)
                                                                  : slice_of("(unnamed)");
  return module;
}

// A coarse trace of a small file has no passes, but its module was compiled all the same. The last
// event is one of the totals, which nothing needs.
static void add_empty_stage(struct own_trace *trace) {
  struct own_event *last = &trace->events[trace->event_count - 1];
  *last = (struct own_event){.start_ns = clock_read(CLOCK_MONOTONIC)};
  trace->stages[trace->stage_count++] =
      (struct own_stage){LOG_OPTIMIZER, last, last, last->start_ns, last->start_ns + 1};
}

void own_stages_log(const struct own_results *results) {
  struct logger logger = {.results = results};
  if (own_trace_read(&logger.trace, (char *)results->trace.bytes, results->trace.length)) {
    logger.cpu_share = find_cpu_share(&logger);
    if (!logger.trace.stage_count && logger.trace.event_count && !results->job->is_link &&
        results->output.length)
      add_empty_stage(&logger.trace);
    object_list_functions(results->output, add_symbol, &logger);
    for (size_t i = 0; i < logger.trace.stage_count;) {
      struct module module = find_module(&logger, &logger.trace.stages[i]);
      for (const struct own_stage *stage = module.first; stage <= module.last; stage++, i++)
        log_stage(&logger, &module, stage);
    }
  } else {
    recorder_embedding.add_warning("a compiler's time trace could not be read, so its modules "
                                   "are missing");
  }
  own_trace_free(&logger.trace);
  map_free(&logger.symbols);
}
