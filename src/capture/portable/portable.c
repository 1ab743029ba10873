// The portable tier: records an LLVM for which there is no adapter, behind the same interface.
//
// It knows none of LLVM's headers, so it cannot put callbacks into the pass managers. Instead the
// preload library calls it before and after the host runs one (struct brackets). In between, LLVM's
// own profiler and remark writer collect what happens.
#include "base/memory.h"
#include "capture/portable/file_watch.h"
#include "capture/portable/llvm.h"
#include "capture/portable/profiler.h"
#include "capture/portable/stage.h"

#include <errno.h>

enum { OLDEST_MAJOR = 14 }; // the oldest that was tested

static struct log_process llvm_version;

static bool start(const char *log_folder, uint64_t start_wall_ns) {
  recorder_set_tier(LOG_TIER_PORTABLE, (void *)llvm.GetTarget);
  if (!recorder_start(log_folder, llvm_version, start_wall_ns))
    return false;
  if (recorder_collecting() & (COLLECT_IR | COLLECT_BYTES))
    recorder_embedding.add_warning("the portable tier cannot collect `ir` or `bytes`. `optscope "
                                   "doctor` tells how to get an adapter, which can");
  profiler_is_readable(); // before the host can start a profiler of its own
  return true;
}

static bool has_argument(const char *const *arguments, size_t count, const char *start) {
  for (size_t i = 0; i < count; i++)
    if (arguments[i] && strncmp(arguments[i], start, strlen(start)) == 0)
      return true;
  return false;
}

// A distributed ThinLTO back end runs its passes from inside libLLVM, where we are not called.
static bool is_thin_backend;

static void note_job(const char *const *arguments, size_t count, struct adapter_clang facts) {
  recorder_note_job(arguments, count);
  is_thin_backend = has_argument(arguments, count, "-fthinlto-index=");
  clang_job = (struct clang_job){
      .facts = facts,
      .writes_ir = has_argument(arguments, count, "-emit-llvm") ||
                   has_argument(arguments, count, "-ffat-lto-objects"),
      .uses_profile = has_argument(arguments, count, "-fprofile-instrument-use-path") ||
                      has_argument(arguments, count, "-fprofile-sample-use"),
      .prints_remarks = has_argument(arguments, count, "-R"),
      .traces_every_event = has_argument(arguments, count, "-ftime-trace-granularity=0"),
      .traces_frontend = (recorder_collecting() & COLLECT_FRONTEND) != 0,
  };
  if (recorder_collecting() & (COLLECT_REMARKS | COLLECT_INPUTS))
    file_watch_reads((void *)llvm.GetTarget);
}

// ---- The host's calls

static _Thread_local struct {
  bool is_in_stage;
  bool has_new_pipeline;
  uint32_t pipeline_facts;
  const void *last_module;
  struct stage *open_stage;    // one that outlasts its call: see stage.h
  const void *function_module; // its module, if it runs function passes
} thread;

// Before LLVM 19, a host's C++ compiler can inline PassManager::run(), and then we miss that call.
static bool made_pipeline, ran_pipeline, ran_code_generator;

static void end_open_stage(void) {
  if (thread.open_stage)
    stage_leave(thread.open_stage);
  thread.open_stage = NULL;
  thread.function_module = NULL;
}

// The runs on all functions of a module are one stage.
static void *enter_function(void *function) {
  void *module = llvm.GetGlobalParent(function);
  if (module != thread.function_module) {
    end_open_stage();
    thread.open_stage = stage_begin(BRACKET_FUNCTION_PASSES, module, 0);
    thread.function_module = module;
  }
  if (thread.open_stage)
    stage_enter_function(thread.open_stage, module);
  thread.is_in_stage = thread.open_stage != NULL;
  return thread.open_stage;
}

static void *start_frontend_trace(void) {
  if (!clang_job.traces_frontend)
    return NULL;
  if (!profiler_is_readable()) {
    recorder_embedding.add_warning(
        "the front end was not traced: the portable tier cannot read "
        "this LLVM's profiler. Build with -ftime-trace, and import that");
    return NULL;
  }
  if (!profiler_start())
    return NULL;
  clang_job.traces_every_event = true;
  return &thread;
}

static void *begin_stage(enum bracket call, void *module) {
  uint32_t facts = 0;
  __atomic_store_n(call == BRACKET_PASSES ? &ran_pipeline : &ran_code_generator, true,
                   __ATOMIC_RELAXED);
  if (call == BRACKET_PASSES) {
    // After optimizing, rustc runs a bare pass manager just to write the module's bitcode.
    if (!thread.has_new_pipeline && module == thread.last_module)
      return NULL;
    facts = thread.pipeline_facts;
    thread.has_new_pipeline = false;
    thread.pipeline_facts = 0;
    thread.last_module = module;
  }
  struct stage *stage = stage_begin(call, module, facts);
  thread.is_in_stage = stage != NULL;
  return stage;
}

static void *enter_call(enum bracket call, void *module) {
  if (call != BRACKET_FUNCTION_PASSES)
    end_open_stage();
  switch (call) {
  case BRACKET_CLANG:
    return start_frontend_trace();
  case BRACKET_INSTRUMENTATION:
    // Since LLVM 16, passes are traced only if a profiler was running at this moment.
    thread.has_new_pipeline = true;
    return profiler_start() ? &thread : NULL;
  case BRACKET_THIN_LTO:
  case BRACKET_FULL_LTO:
    thread.pipeline_facts =
        call == BRACKET_THIN_LTO ? LOG_PIPELINE_SIMPLIFY : LOG_PIPELINE_FULL_LTO;
    return NULL;
  case BRACKET_NAMED_PASSES:
    thread.has_new_pipeline = true;
    return begin_stage(BRACKET_PASSES, module);
  case BRACKET_FUNCTION_PASSES:
    return enter_function(module);
  case BRACKET_ORC_CODEGEN:
    return thread.open_stage = stage_begin(call, module, 0);
  case BRACKET_FUNCTIONS_DONE:
  case BRACKET_CLOSED_JIT:
    return NULL;
  default:
    return begin_stage(call, module);
  }
}

static void *enter(enum bracket call, void *module) {
  int saved_errno = errno;
  void *entered = thread.is_in_stage ? NULL : enter_call(call, module);
  errno = saved_errno;
  return entered;
}

static void leave(enum bracket call, void *entered) {
  int saved_errno = errno;
  if (call == BRACKET_CLANG || call == BRACKET_INSTRUMENTATION) {
    profiler_stop();
  } else {
    (call == BRACKET_FUNCTION_PASSES ? stage_leave_function : stage_leave)(entered);
    thread.is_in_stage = false;
  }
  errno = saved_errno;
}

static void see_object(struct slice object) {
  if (!thread.open_stage || thread.is_in_stage) // the host has added an object of its own
    return;
  int saved_errno = errno;
  stage_see_object(thread.open_stage, object);
  end_open_stage();
  errno = saved_errno;
}

// ---- The rest of the interface

static void end(enum adapter_end how) {
  recorder_end(how == ADAPTER_CRASHED ? LOG_CRASHED : LOG_EXITED);
}

__attribute__((destructor)) static void end_at_exit(void) {
  stage_end_all();
  if (made_pipeline && ran_code_generator && !ran_pipeline)
    recorder_post(NOTICE_NO_OPTIMIZER);
  if (is_thin_backend && !ran_code_generator)
    recorder_post(NOTICE_NO_ADAPTER);
}

static bool attach_pass_builder(void *builder) {
  (void)builder;
  __atomic_store_n(&made_pipeline, true, __ATOMIC_RELAXED);
  return true;
}

static void do_nothing(void) {}

static const struct adapter portable = {
    .start = start,
    .settings = recorder_settings,
    .note_job = note_job,
    .attach_pass_builder = attach_pass_builder,
    .attach_codegen = do_nothing,
    .end = end,
    .end_pipeline = do_nothing,
    .embedding = &recorder_embedding,
    .brackets = &(const struct brackets){enter, leave, see_object},
};

// NULL if this LLVM cannot be recorded. `library` is as for llvm_bind().
__attribute__((visibility("default"))) const struct adapter *
optscope_portable(const char *library, struct log_process version);

const struct adapter *optscope_portable(const char *library, struct log_process version) {
  llvm_version = version;
  bool is_too_old = version.llvm_major && version.llvm_major < OLDEST_MAJOR;
  return !is_too_old && llvm_bind(library) ? &portable : NULL;
}
