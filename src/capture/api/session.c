// The public functions that only check their arguments and hand them on.
#include "capture/api/api.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

enum { ALL_COLLECTED = OPTSCOPE_COLLECT_REMARKS | OPTSCOPE_COLLECT_IR | OPTSCOPE_COLLECT_BYTES };

static _Thread_local char last_error[1024];

optscope_status api_fail(optscope_status status, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(last_error, sizeof last_error, format, arguments);
  va_end(arguments);
  return status;
}

EXPORTED const char *optscope_error(void) {
  return last_error;
}

static optscope_status check(const optscope_session *session, bool arguments_fit) {
  optscope_status status = subscribers_check_call(session);
  if (!status && !arguments_fit)
    return api_fail(OPTSCOPE_MISUSE, "an argument is null or out of range");
  return status;
}

static optscope_status check_with_llvm(const optscope_session *session, bool arguments_fit) {
  optscope_status status = check(session, arguments_fit);
  if (!status && !session->llvm.adapter)
    return api_fail(OPTSCOPE_UNSUPPORTED_LLVM, "the first session was opened without LLVM");
  return status;
}

static optscope_status memory_status(bool had_enough) {
  return had_enough ? OPTSCOPE_OK : api_fail(OPTSCOPE_SYSTEM_FAILED, "out of memory");
}

// ---- Sessions

static optscope_status start(optscope_session *session, const struct optscope_options *options) {
  static void *const zeros[COUNT_OF(options->reserved)];
  optscope_status status = check(
      session, !(options->collect & ~ALL_COLLECTED) &&
                   memcmp((const void *)options->reserved, (const void *)zeros, sizeof zeros) == 0);
  if (status || (status = llvm_connect(options, &session->llvm)) || !options->output ||
      (status = output_start(&session->output, options->output)))
    return status;
  if (session->llvm.embedding->add_folder(session->output.folder, options->collect))
    return OPTSCOPE_OK;
  output_discard(&session->output);
  return api_fail(OPTSCOPE_SYSTEM_FAILED, "at most %d sessions can write recordings at once",
                  EMBEDDING_MAX_FOLDERS);
}

EXPORTED optscope_status optscope_open(const struct optscope_options *options,
                                       optscope_session **session) {
  if (!session)
    return api_fail(OPTSCOPE_MISUSE, "the `session` argument is null");
  if (!(*session = calloc(1, sizeof **session)))
    return memory_status(false);
  optscope_status status = start(*session, options ? options : &(struct optscope_options){0});
  if (status) {
    free(*session);
    *session = NULL;
  } else {
    subscribers_add(*session);
  }
  return status;
}

EXPORTED optscope_status optscope_close(optscope_session *session) {
  optscope_status status = check(session, true);
  if (status)
    return status;
  if (session->llvm.adapter)
    session->llvm.adapter->end_pipeline();
  optscope_set_recording(session, true);
  subscribers_remove(session);
  if (session->output.path[0]) {
    session->llvm.embedding->remove_folder(session->output.folder);
    status = output_write(&session->output);
  }
  free(session);
  return status;
}

EXPORTED optscope_status optscope_set_recording(optscope_session *session, bool on) {
  optscope_status status = check(session, true);
  if (!status && __atomic_exchange_n(&session->is_off, !on, __ATOMIC_RELAXED) == on)
    session->llvm.embedding->pause(on ? -1 : 1);
  return status;
}

EXPORTED unsigned optscope_collecting(optscope_session *session) {
  return session ? session->llvm.embedding->collecting() & ALL_COLLECTED : 0;
}

// ---- Compiling

static optscope_status llvm_status(bool succeeded, char *message) {
  if (!succeeded)
    api_fail(OPTSCOPE_LLVM_FAILED, "%s", message ? message : "LLVM gave no reason");
  free(message);
  return succeeded ? OPTSCOPE_OK : OPTSCOPE_LLVM_FAILED;
}

EXPORTED optscope_status optscope_run_passes(optscope_session *session,
                                             struct LLVMOpaqueModule *module, const char *pipeline,
                                             struct LLVMOpaqueTargetMachine *machine) {
  const struct pipeline *runner;
  optscope_status status = check_with_llvm(session, module && pipeline);
  if (status || (status = llvm_find_pipeline(&runner)))
    return status;
  char *message = NULL;
  bool ran = runner->run(session->llvm.adapter, module, pipeline, machine, &message);
  return llvm_status(ran, message);
}

EXPORTED optscope_status optscope_emit(optscope_session *session,
                                       struct LLVMOpaqueTargetMachine *machine,
                                       struct LLVMOpaqueModule *module, bool as_assembly,
                                       struct LLVMOpaqueMemoryBuffer **code) {
  const struct pipeline *runner;
  optscope_status status = check_with_llvm(session, machine && module && code);
  if (status || (status = llvm_find_pipeline(&runner)))
    return status;
  char *message = NULL;
  session->llvm.adapter->attach_codegen();
  bool emitted = runner->emit(machine, module, as_assembly, code, &message);
  return llvm_status(emitted, message);
}

EXPORTED optscope_status optscope_attach(optscope_session *session, void *pass_builder) {
  optscope_status status = check_with_llvm(session, pass_builder != NULL);
  if (!status && !session->llvm.adapter->attach_pass_builder(pass_builder))
    return api_fail(OPTSCOPE_MISUSE, "the PassBuilder has no PassInstrumentationCallbacks");
  return status;
}

EXPORTED optscope_status optscope_begin_legacy_passes(optscope_session *session, void *manager,
                                                      struct LLVMOpaqueModule *module) {
  optscope_status status = check_with_llvm(session, manager && module);
  if (!status && session->llvm.adapter->begin_legacy_passes)
    session->llvm.adapter->begin_legacy_passes(manager, module);
  return status;
}

EXPORTED optscope_status optscope_end_pipeline(optscope_session *session) {
  optscope_status status = check_with_llvm(session, true);
  if (!status)
    session->llvm.adapter->end_pipeline();
  return status;
}

// ---- What the host tells

EXPORTED optscope_status optscope_name(optscope_session *session, const char *symbol,
                                       const char *name, const char *wrapper) {
  optscope_status status = check(session, symbol && name && name[0]);
  return status ? status : memory_status(session->llvm.embedding->name(symbol, name, wrapper));
}

EXPORTED optscope_status optscope_add_source(optscope_session *session, const char *path,
                                             const char *text) {
  optscope_status status = check(session, path && text);
  return status ? status : memory_status(session->llvm.embedding->add_source(path, text));
}

EXPORTED optscope_status optscope_set_module(optscope_session *session, uint64_t id,
                                             const char *name, int opt_level) {
  optscope_status status = check(session, !id || (name && opt_level >= -1 && opt_level <= 3));
  return status ? status : memory_status(session->llvm.embedding->set_module(id, name, opt_level));
}

EXPORTED optscope_status optscope_add_times(optscope_session *session, const char *symbol,
                                            bool in_codegen, const struct optscope_time *times,
                                            size_t count) {
  const uint64_t year_ns = UINT64_C(365) * 24 * 3600 * 1000000000;
  bool fit = times || !count;
  for (size_t i = 0; fit && i < count; i++)
    fit = times[i].pass && times[i].self_ns < year_ns;
  optscope_status status = check(session, fit);
  if (!status && count)
    session->llvm.embedding->add_times(symbol, in_codegen, times, count);
  return status;
}

EXPORTED optscope_status optscope_add_warning(optscope_session *session, const char *text) {
  optscope_status status = check(session, text != NULL);
  if (!status)
    session->llvm.embedding->add_warning(text);
  return status;
}
