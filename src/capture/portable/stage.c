#include "capture/portable/stage.h"

#include "capture/portable/diagnostics.h"
#include "capture/portable/file_watch.h"
#include "capture/portable/locations.h"
#include "capture/portable/module.h"
#include "capture/portable/object.h"
#include "capture/portable/profiler.h"
#include "capture/portable/remarks.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

struct clang_job clang_job;

struct stage {
  struct recorder *log;
  void *module;
  enum bracket call;
  bool is_first;  // on this module
  uint32_t facts; // for its end
  struct profiled_run run;
  struct memory_file *remarks;
  void *context; // the one whose remarks go there
  bool takes_remarks;

  // After the passes, the stage may wait for the host to close two files on this thread.
  bool awaits_object, awaits_remarks;
  size_t emitted_functions;
  pid_t process;
  pthread_t thread;
  struct stage *next_waiting;
};

// ---- Waiting for the host's files

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct stage *waiting;

// Removes this thread's waiting stage from the list, or with `any` that of any thread.
static struct stage *take_waiting(bool any) {
  if (!__atomic_load_n(&waiting, __ATOMIC_RELAXED))
    return NULL;
  pthread_mutex_lock(&mutex);
  struct stage **link = &waiting;
  while (*link &&
         ((*link)->process != getpid() || !(any || pthread_equal((*link)->thread, pthread_self()))))
    link = &(*link)->next_waiting;
  struct stage *stage = *link;
  if (stage)
    *link = stage->next_waiting;
  pthread_mutex_unlock(&mutex);
  return stage;
}

static void end_stage(struct stage *stage) {
  recorder_end_stage(stage->log, stage->facts | (stage->awaits_remarks ? LOG_LACKS_REMARKS : 0));
  free(stage);
}

static void end_or_wait(struct stage *stage) {
  if (!stage->awaits_object && !stage->awaits_remarks) {
    end_stage(stage);
    return;
  }
  pthread_mutex_lock(&mutex);
  stage->next_waiting = waiting;
  waiting = stage;
  pthread_mutex_unlock(&mutex);
}

static bool read_object(struct stage *stage, struct slice object) {
  size_t found;
  if (!object_log_sizes(object, stage->log, &found))
    return false;
  stage->facts |= found == stage->emitted_functions ? LOG_SIZED_CODE : 0;
  return true;
}

static void read_output(void *context, struct slice contents) {
  static const char yaml_start[] = "--- !";
  struct stage *stage = context;
  if (stage->awaits_object && read_object(stage, contents)) {
    stage->awaits_object = false;
  } else if (stage->awaits_remarks && contents.length > strlen(yaml_start) &&
             memcmp(contents.bytes, yaml_start, strlen(yaml_start)) == 0) {
    stage->awaits_remarks = false;
    remarks_log(stage->log, contents);
  }
}

static void see_close(int descriptor) {
  struct stage *stage = take_waiting(false);
  if (!stage)
    return;
  // The host's descriptor may be for writing only. Opening a pipe again would disturb its reader.
  char path[32];
  snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
  int file =
      (fcntl(descriptor, F_GETFL) & O_ACCMODE) != O_RDONLY && lseek(descriptor, 0, SEEK_CUR) > 0
          ? open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY)
          : -1;
  if (file >= 0) {
    memory_file_read(file, read_output, stage);
    close(file);
  }
  end_or_wait(stage);
}

static void watch_closes(void) {
  file_watch_closes((void *)llvm.GetTarget, see_close);
}

void stage_end_all(void) {
  for (struct stage *stage; (stage = take_waiting(true));)
    end_stage(stage);
}

// ---- Before the passes

// Keeps the locations that only optscope asked for from changing the code and the warnings.
static void hide_locations(void *module) {
  if (clang_job.facts.locations != LOCATIONS_AS_GIVEN)
    diagnostics_hide_locations(module);
  if (clang_job.facts.locations == LOCATIONS_HIDDEN)
    module_remove_loop_locations(module);
}

// With remarks on, the vectorizer gives more reasons for a forced loop, which most hosts print.
// And annotated functions get more metadata.
static bool remarks_would_show(const struct stage *stage, bool has_forced_loop) {
  return stage->is_first &&
         ((has_forced_loop && !clang_job.facts.hides_analyses) ||
          (clang_job.writes_ir && llvm.GetNamedGlobal(stage->module, "llvm.global.annotations")));
}

static void start_remarks(struct stage *stage, bool has_forced_loop) {
  void *context = stage->context = llvm.GetModuleContext(stage->module);
  // clang would print the hotness in its own remarks and warnings too.
  bool with_hotness = clang_job.uses_profile && !clang_job.prints_remarks && !has_forced_loop;
  if (remarks_go_to_host(context))
    stage->awaits_remarks = true;
  else if (remarks_would_show(stage, has_forced_loop) ||
           !(stage->remarks = remarks_start(context, with_hotness)))
    stage->facts |= LOG_LACKS_REMARKS;
  stage->takes_remarks = stage->remarks != NULL;
}

static void finish_remarks(struct stage *stage) {
  if (stage->remarks)
    remarks_finish(stage->context, stage->remarks, stage->log);
  stage->remarks = NULL;
}

// After function passes, the module is measured at the end of its next stage, which may delete
// some.
static _Thread_local const void *unmeasured_module;

static void log_result(struct stage *stage) {
  if (stage->is_first || stage->call == BRACKET_PASSES || stage->module == unmeasured_module) {
    module_log_sizes(stage->module, stage->log, LOG_SIZE_AFTER);
    stage->facts |= LOG_SIZED_AFTER;
  }
  unmeasured_module = NULL;
  stage->emitted_functions = module_log_functions(stage->module, stage->log);
}

static void prepare(struct stage *stage) {
  uint32_t collect = recorder_collecting();
  bool has_forced_loop = collect && stage->is_first && module_has_forced_loop(stage->module);
  if (stage->is_first)
    module_log_sizes(stage->module, stage->log, LOG_SIZE_BEFORE);
  if (collect & (COLLECT_REMARKS | COLLECT_INPUTS)) {
    file_watch_log_reads(stage->log);
    module_log_files(stage->module, stage->log);
  }
  if (stage->is_first && (collect & COLLECT_INPUTS))
    module_log_bitcode(stage->module, stage->log);
  if (stage->is_first)
    hide_locations(stage->module);
  if (stage->call == BRACKET_FUNCTION_PASSES)
    unmeasured_module = stage->module;
  // ORC may free the module and its context before we are called again, so there it is too late to
  // measure the one, or to take our remark writer out of the other.
  if (stage->call == BRACKET_ORC_CODEGEN)
    log_result(stage);
  else if (collect & COLLECT_REMARKS)
    start_remarks(stage, has_forced_loop);
}

uint32_t stage_whole_run_pass(struct recorder *log) {
  static const char token;
  uint32_t pass = recorder_find_pass(log, &token);
  return pass ? pass
              : recorder_add_pass(log, &token, LOG_MANAGER, slice_of("an unknown pass"),
                                  slice_of(""));
}

struct stage *stage_begin(enum bracket call, void *module, uint32_t facts) {
  struct stage *stage = take_waiting(false);
  if (stage) {
    // The host's remarks file will hold those of the optimizer too, so leave it to the next stage.
    stage->awaits_remarks = false;
    end_stage(stage);
  }
  bool optimizes =
      call == BRACKET_PASSES || call == BRACKET_LEGACY_OPTIMIZER || call == BRACKET_FUNCTION_PASSES;
  struct recorder_stage info = {.stage = optimizes ? LOG_OPTIMIZER : LOG_CODEGEN, .facts = facts};
  info.facts |= call == BRACKET_LEGACY_OPTIMIZER && module == unmeasured_module ? LOG_CONTINUES : 0;
  info.facts |= call == BRACKET_LEGACY_PASSES ? LOG_KIND_IS_GUESSED : 0;
  module_describe(module, &info);
  if (!(stage = malloc(sizeof *stage)))
    return NULL;
  *stage = (struct stage){recorder_begin_stage(&info), module, call, .process = getpid(),
                          .thread = pthread_self()};
  if (!stage->log) {
    free(stage);
    return NULL;
  }
  stage->is_first = !recorder_stage_continues(stage->log);

  // The whole run is one span, so that a crash or a hang is noted.
  uint32_t pass = stage_whole_run_pass(stage->log);
  recorder_begin_bookkeeping(stage->log);
  prepare(stage);
  recorder_end_bookkeeping(stage->log);
  recorder_enter(stage->log, pass, LOG_MODULE_UNIT);
  profiler_begin_run(&stage->run);
  return stage;
}

void stage_enter_function(struct stage *stage, void *module) {
  if (stage->takes_remarks && !stage->remarks)
    stage->remarks = remarks_start(stage->context = llvm.GetModuleContext(module), false);
}

// ---- After the passes

void stage_leave_function(struct stage *stage) {
  finish_remarks(stage);
}

void stage_see_object(struct stage *stage, struct slice object) {
  if (stage->call == BRACKET_ORC_CODEGEN)
    read_object(stage, object);
}

void stage_leave(struct stage *stage) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  profiler_end_run(&stage->run);
  recorder_leave(stage->log, LOG_SPAN);
  recorder_begin_bookkeeping(stage->log);
  if (stage->call != BRACKET_FUNCTION_PASSES && stage->call != BRACKET_ORC_CODEGEN)
    log_result(stage);
  profiler_log_run(&stage->run, stage->log, clang_job.traces_frontend && stage->is_first);
  if (!stage->run.owns_profiler && !clang_job.traces_every_event)
    stage->facts |= LOG_LACKS_SHORT_SPANS;
  if (stage->is_first && (stage->remarks || stage->awaits_remarks))
    locations_log(stage->module, stage->log);
  finish_remarks(stage);
  recorder_end_bookkeeping(stage->log);
  stage->awaits_object = stage->call == BRACKET_LEGACY_PASSES;
  if (stage->awaits_object || stage->awaits_remarks)
    pthread_once(&once, watch_closes);
  end_or_wait(stage);
}
