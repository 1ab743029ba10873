/* liboptscope: records what LLVM does inside your own program.
 *
 *   optscope_session *session;
 *   if (optscope_open(&(struct optscope_options){.output = "optscope.db"}, &session))
 *     puts(optscope_error());
 *   optscope_name(session, "f_17", "fib(int)", NULL);
 *   optscope_run_passes(session, module, "default<O2>", machine);
 *   ...
 *   optscope_close(session);
 *
 * The library links no LLVM: it finds the one that the program has loaded. A session sees the work
 * of all threads, and several may be open at once. Under `optscope record`, the work also goes into
 * that recording.
 *
 * Every function is thread-safe, except that no other call on a session may overlap its closing.
 * None prints or ends the process. Arguments are copied, except a subscriber and its data.
 */
#ifndef OPTSCOPE_H
#define OPTSCOPE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* What LLVMModuleRef, LLVMTargetMachineRef and LLVMMemoryBufferRef point to. */
struct LLVMOpaqueModule;
struct LLVMOpaqueTargetMachine;
struct LLVMOpaqueMemoryBuffer;

typedef struct optscope_session optscope_session;

typedef enum {
  OPTSCOPE_OK,
  OPTSCOPE_MISUSE,           /* a null or wrong argument, or a call from a subscriber */
  OPTSCOPE_UNSUPPORTED_LLVM, /* there is no adapter for it, or the adapter cannot reach it */
  OPTSCOPE_LLVM_FAILED,      /* LLVM refused the pipeline or could not emit the code */
  OPTSCOPE_SYSTEM_FAILED,    /* a system call failed, or memory ran out */
  OPTSCOPE_NOTHING_RECORDED, /* the session saw no pass, so its output was not written */
  OPTSCOPE_TIMING_NOT_STARTED,
  OPTSCOPE_TIMING_ALREADY_STARTED
} optscope_status;

/* The cause of this thread's last failure, valid until its next call. */
const char *optscope_error(void);

/* ---- Sessions */

/* What is recorded besides times and sizes. */
enum { OPTSCOPE_COLLECT_REMARKS = 1, OPTSCOPE_COLLECT_IR = 4, OPTSCOPE_COLLECT_BYTES = 32 };

/* Members that are left zero have their defaults. */
struct optscope_options {
  const char *output; /* the file that optscope_close() writes; NULL for none */
  const char *host;   /* what to call the program; by default its file's name */
  /* A loaded library that links LLVM statically and does not export it. It must not be stripped. */
  const char *llvm_library;
  unsigned llvm_major; /* needed only where that LLVM lacks LLVMGetVersion() */
  unsigned collect;
  bool without_llvm; /* look for no LLVM: all times come from optscope_add_times() */
  void *reserved[4]; /* must be zero */
};

/* `options` may be NULL. Initialize LLVM's targets first: code generation is recorded from here on,
 * whoever starts it, ORC included. The first session decides the host and the LLVM. */
optscope_status optscope_open(const struct optscope_options *options, optscope_session **session);

/* Writes the output, if there is one, by running the optscope program that was installed with this
 * library. Frees the session whatever happens. */
optscope_status optscope_close(optscope_session *session);

/* While any session has it off, nothing in the process is recorded, timed or sent to subscribers. A
 * pipeline or code generator that is already running goes on as it began. */
optscope_status optscope_set_recording(optscope_session *session, bool on);

/* The OPTSCOPE_COLLECT_ flags in effect, from all sessions and from `optscope record`. */
unsigned optscope_collecting(optscope_session *session);

/* ---- Compiling */

/* Like LLVMRunPasses() with default options. `machine` may be NULL. */
optscope_status optscope_run_passes(optscope_session *session, struct LLVMOpaqueModule *module,
                                    const char *pipeline, struct LLVMOpaqueTargetMachine *machine);

/* Like LLVMTargetMachineEmitToMemoryBuffer(). Free `*code` with LLVMDisposeMemoryBuffer(). */
optscope_status optscope_emit(optscope_session *session, struct LLVMOpaqueTargetMachine *machine,
                              struct LLVMOpaqueModule *module, bool as_assembly,
                              struct LLVMOpaqueMemoryBuffer **code);

/* Records the pipelines of your own llvm::PassBuilder, which must have been given a
 * PassInstrumentationCallbacks. Call it once for each, before building a pipeline. */
optscope_status optscope_attach(optscope_session *session, void *pass_builder);

/* Records a pipeline of the legacy pass manager, which this thread is about to run on `module` or
 * on one of its functions. `manager` is an LLVMPassManagerRef, for modules or for functions. Call
 * optscope_end_pipeline() after the run, while the module still exists. */
optscope_status optscope_begin_legacy_passes(optscope_session *session, void *manager,
                                             struct LLVMOpaqueModule *module);

/* Says that the pipeline that last ran on this thread is done. LLVM does not signal that, so call
 * this if its PassInstrumentationCallbacks are not destroyed right after the run. */
optscope_status optscope_end_pipeline(optscope_session *session);

/* ---- Names. Set them before compiling the functions that they name. */

/* `name` is as in the source, such as "fib(int)". `wrapper` is NULL, or a word for the kind of a
 * function that only adapts calls to the one that is named. */
optscope_status optscope_name(optscope_session *session, const char *symbol, const char *name,
                              const char *wrapper);

/* The text of a source that is in no file, such as a notebook's cell. It is recorded for locations
 * in a file whose name has the same last component as `path`. */
optscope_status optscope_add_source(optscope_session *session, const char *path, const char *text);

/* From here on, all that this thread compiles counts as one module, together with all that was
 * compiled under the same `id`. An `id` of 0 ends that. `opt_level` is 0 to 3, or -1 to let the
 * pipeline tell. */
optscope_status optscope_set_module(optscope_session *session, uint64_t id, const char *name,
                                    int opt_level);

/* ---- Events */

enum {
  OPTSCOPE_EVENT_PASS = 1,       /* a pass or an analysis has run */
  OPTSCOPE_EVENT_REMARK = 2,     /* LLVM has said what it did or could not do */
  OPTSCOPE_EVENT_FUNCTION = 4,   /* a function's code has been emitted */
  OPTSCOPE_EVENT_INSTRUCTION = 8 /* a machine instruction is being emitted */
};

/* Members that do not apply to `kind` are zero. The strings are valid only during the call. */
struct optscope_event {
  unsigned kind;
  const char *symbol; /* NULL for a pass on the whole module */
  const char *name;   /* as given to optscope_name(), or else the symbol */

  const char *pass; /* of a pass or a remark */
  uint64_t self_ns; /* CPU time, without that of the passes that it ran */
  bool is_analysis, in_codegen;

  const char *remark_kind; /* "passed", "missed", "analysis" or "failure" */
  const char *remark_name, *message;

  uint64_t code_bytes; /* of a function; 0 in assembly */

  const char *opcode; /* the target's name for an instruction, such as "ADD64rr" */

  const char *file; /* of a remark or an instruction, if the IR has locations */
  unsigned line, column;
};

/* It runs on the compiling thread, perhaps on several at once, and its time is charged to no pass.
 * It must not call this library. */
typedef void optscope_subscriber(const struct optscope_event *event, void *data);

/* Replaces the session's subscriber, from the next pipeline or code generator on. `kinds` is a sum
 * of OPTSCOPE_EVENT_ values, and 0 unsubscribes. A kind adds overhead only while subscribed. */
optscope_status optscope_subscribe(optscope_session *session, unsigned kinds,
                                   optscope_subscriber *subscriber, void *data);

/* ---- Timing reports */

optscope_status optscope_start_pass_timing(optscope_session *session);

/* Gives the times since the start, in the layout of -time-passes with each pass once. Timing stops,
 * and can be started again. Release `*report` with free(). */
optscope_status optscope_finish_pass_timing(optscope_session *session, char **report);

/* ---- For a host whose LLVM cannot be reached, and that times passes in its own way */

struct optscope_time {
  const char *pass;
  uint64_t self_ns;
  bool is_analysis;
};

/* Records one run of the optimizer or the code generator, on the function `symbol` or, given NULL,
 * on the module that optscope_set_module() names. */
optscope_status optscope_add_times(optscope_session *session, const char *symbol, bool in_codegen,
                                   const struct optscope_time *times, size_t count);

/* Stores a warning, to tell users what the recording lacks. Equal warnings are shown once. */
optscope_status optscope_add_warning(optscope_session *session, const char *text);

#ifdef __cplusplus
}
#endif

#endif
