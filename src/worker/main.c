// optscope-llvm-N: the one program that links libLLVM. optscope starts it as
//
//   optscope-llvm-N SECONDS VERB ARGUMENT...
//
// SECONDS is its time limit, or 0 for none.
// Every verb runs in the sandbox (worker/sandbox.h). The program ends with status 0, or with one of
// those in worker/launch.h and a line on standard error. LLVM may also end it any other way.
#include "base/memory.h"
#include "base/path.h"
#include "base/text.h"
#include "wire/log_format.h"
#include "worker/convert.h"
#include "worker/launch.h"
#include "worker/llvm/worker.h"
#include "worker/sandbox.h"

#include <dlfcn.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

// The worker sets its own limits, since `optscope compile` starts it without subprocess_run().
static void set_limits(unsigned seconds) {
  subprocess_limit_self();
  sigset_t alarm_only;
  sigemptyset(&alarm_only);
  sigaddset(&alarm_only, SIGALRM);
  sigprocmask(SIG_UNBLOCK, &alarm_only, NULL);
  signal(SIGALRM, SIG_DFL);
  alarm(seconds);
}

// The value of the last word "KEY=value", or NULL. `key` ends in the "=".
static const char *value_of(const char *const *words, const char *key) {
  const char *value = NULL;
  for (; *words; words++)
    value = text_after(*words, key) ? *words + strlen(key) : value;
  return value;
}

// ---- What each verb may reach. These run before the sandbox is entered, and read no input.

static bool prepare_one_file(const char *const *arguments, struct sandbox *sandbox,
                             struct error *error) {
  (void)error;
  sandbox->input = arguments[0];
  return true;
}

// Under `record`, the preload library loads the adapter from its folder, and the adapter logs.
static bool prepare_compile(const char *const *recipe, struct sandbox *sandbox,
                            struct error *error) {
  (void)error;
  static struct arena arena;
  const char *input = value_of(recipe, "input="), *logs = getenv(LOG_FOLDER_VARIABLE);
  sandbox->input = input && strcmp(input, "-") != 0 ? input : NULL;
  sandbox->output = value_of(recipe, "output=");
  void *in_preload = dlsym(RTLD_DEFAULT, PRELOADED_ADAPTER_SYMBOL);
  Dl_info preload;
  if (logs && access(logs, W_OK) == 0 && in_preload && dladdr(in_preload, &preload)) {
    sandbox->folder = logs;
    sandbox->library = path_folder(&arena, preload.dli_fname);
  }
  return true;
}

static bool prepare_working_folder(const char *const *words, struct sandbox *sandbox,
                                   struct error *error) {
  (void)words, (void)error;
  sandbox->folder = ".";
  return true;
}

static const struct adapter *replay_adapter;

// All files of a replay are in the working folder, which also takes its logs.
static bool prepare_replay(const char *const *recipe, struct sandbox *sandbox,
                           struct error *error) {
  char path[PATH_MAX + sizeof ".so"] = "", folder[PATH_MAX];
  if (readlink("/proc/self/exe", path, PATH_MAX - 1) < 0 || !getcwd(folder, sizeof folder))
    return error_from_errno(error, "cannot find the worker's own folders");
  memcpy(path + strlen(path), ".so", sizeof ".so");
  void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  replay_adapter = library ? dlsym(library, ADAPTER_SYMBOL) : NULL;
  if (!replay_adapter || !replay_adapter->start(folder, 0))
    return error_set(error, "cannot load %s", path);
  return prepare_working_folder(recipe, sandbox, error);
}

// ---- The verbs. These run inside the sandbox.

static bool compile(const char *const *recipe, struct error *error) {
  return llvm_compile(recipe, NULL, error);
}

static bool replay(const char *const *recipe, struct error *error) {
  return llvm_compile(recipe, replay_adapter, error);
}

static bool producer(const char *const *arguments, struct error *error) {
  return llvm_print_producer(arguments[0], error);
}

static const struct verb {
  const char *name;
  bool (*prepare)(const char *const *arguments, struct sandbox *sandbox, struct error *error);
  bool (*run)(const char *const *arguments, struct error *error);
} verbs[] = {
    {"compile", prepare_compile, compile},
    {"replay", prepare_replay, replay},
    {"experiment", prepare_working_folder, llvm_experiment},
    {"producer", prepare_one_file, producer},
    {"bitstream-to-yaml", prepare_one_file, convert_bitstream_to_yaml},
    {"yaml-to-bitstream", prepare_one_file, convert_yaml_to_bitstream},
};

// Returns the exit status.
static int run_confined(const struct verb *verb, const char *const *arguments,
                        struct error *error) {
  struct sandbox sandbox = {0};
  if (!verb->prepare(arguments, &sandbox, error))
    return WORKER_STATUS_FAILED;
  if (!sandbox_enter(&sandbox, error))
    return WORKER_STATUS_UNCONFINED;
  bool done =
      verb->run(arguments, error) && (fflush(stdout) == 0 || error_from_errno(error, "its output"));
  return done ? 0 : WORKER_STATUS_FAILED;
}

int main(int argc, char **argv) {
  struct error error = {
      .message = "this program is a part of optscope, which starts it when it is needed"};
  int status = WORKER_STATUS_FAILED;
  for (size_t i = 0; argc > 3 && i < COUNT_OF(verbs); i++) {
    if (strcmp(argv[2], verbs[i].name) != 0)
      continue;
    set_limits((unsigned)strtoul(argv[1], NULL, 10));
    status = run_confined(&verbs[i], (const char *const *)argv + 3, &error);
  }
  if (status) {
    struct buffer line = {0};
    text_append_printable(&line, error.message);
    fprintf(stderr, "optscope: %s\n", buffer_string(&line));
    buffer_free(&line);
  }
  return status;
}
