// optscope-llvm-worker: the one program that loads libLLVM. optscope starts it as
//
//   optscope-llvm-worker SECONDS LIBRARY MODULE VERB ARGUMENT...
//
// SECONDS is its time limit, or 0 for none. LIBRARY and MODULE are those of struct worker.
// Every verb runs in the sandbox (worker/sandbox.h). The program ends with status 0, or with one of
// those in worker/launch.h and a line on standard error. LLVM may also end it any other way.
#include "base/memory.h"
#include "base/path.h"
#include "base/text.h"
#include "wire/log_format.h"
#include "wire/user_cache.h"
#include "worker/convert.h"
#include "worker/launch.h"
#include "worker/llvm/worker.h"
#include "worker/sandbox.h"

#include <dlfcn.h>
#include <limits.h>
#include <signal.h>
#include <sys/mman.h>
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

// ---- Loading LLVM

// Each build of LLVM has its own choice of targets, so their functions are looked up by name.
static void initialize_targets(void *library) {
  static const char *const parts[] = {"TargetInfo", "Target", "TargetMC", "AsmPrinter",
                                      "AsmParser"};
  static const char *const targets[] = {"AArch64",   "AMDGPU", "ARC",         "ARM",     "AVR",
                                        "BPF",       "CSKY",   "DirectX",     "Hexagon", "Lanai",
                                        "LoongArch", "M68k",   "Mips",        "MSP430",  "NVPTX",
                                        "PowerPC",   "RISCV",  "Sparc",       "SPIRV",   "SystemZ",
                                        "VE",        "X86",    "WebAssembly", "XCore",   "Xtensa"};
  for (size_t part = 0; part < COUNT_OF(parts); part++)
    for (size_t target = 0; target < COUNT_OF(targets); target++) {
      char name[64];
      snprintf(name, sizeof name, "LLVMInitialize%s%s", targets[target], parts[part]);
      void (*initialize)(void) = (void (*)(void))dlsym(library, name);
      if (initialize)
        initialize();
    }
}

// The library comes first: it may bring a newer C++ library, which the module then shares.
static bool load_llvm(const char *library_path, const char *module_path, struct error *error) {
  void *library = dlopen(library_path, RTLD_LAZY | RTLD_GLOBAL);
  if (!library)
    return error_set(error, "it is not a library that can be loaded here");
  if (!dlopen(module_path, RTLD_NOW | RTLD_GLOBAL))
    return error_set(error, "it lacks a function that optscope needs");
  initialize_targets(library);
  return true;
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
    char built[PATH_MAX]; // by `optscope setup`
    if (user_cache_find_built(built, logs, sandbox->library, ""))
      sandbox->adapters = arena_string(&arena, built);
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
  const char *path = value_of(recipe, "adapter=");
  char folder[PATH_MAX];
  if (!path || !getcwd(folder, sizeof folder))
    return error_from_errno(error, "cannot find the worker's own folders");
  void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  replay_adapter = library ? dlsym(library, ADAPTER_SYMBOL) : NULL;
  if (!replay_adapter || !replay_adapter->start(folder, 0))
    return error_set(error, "cannot load %s", path);
  return prepare_working_folder(recipe, sandbox, error);
}

// The verb "check" compiles a small function, to see that the library suits the module.
static bool prepare_check(const char *const *words, struct sandbox *sandbox, struct error *error) {
  static const char text[] = "define i32 @f(i32 %x) {\n %y = mul i32 %x, 2\n ret i32 %y\n}\n";
  (void)words;
  sandbox->output = "/dev/null";
  int file = memfd_create("check.ll", 0);
  return (pwrite(file, text, strlen(text), 0) > 0 && dup2(file, STDIN_FILENO) >= 0) ||
         error_from_errno(error, "cannot make a file in memory");
}

// ---- The verbs. These run inside the sandbox.

static bool compile(const char *const *recipe, struct error *error) {
  return IN_MODULE(llvm_compile)(recipe, NULL, error);
}

static bool replay(const char *const *recipe, struct error *error) {
  return IN_MODULE(llvm_compile)(recipe, replay_adapter, error);
}

static bool producer(const char *const *arguments, struct error *error) {
  return IN_MODULE(llvm_print_producer)(arguments[0], error);
}

static bool experiment(const char *const *words, struct error *error) {
  return IN_MODULE(llvm_experiment)(words, error);
}

static bool check(const char *const *words, struct error *error) {
  (void)words;
  return compile((const char *const[]){"input=-", "output=/dev/null", NULL}, error);
}

static const struct verb {
  const char *name;
  bool (*prepare)(const char *const *arguments, struct sandbox *sandbox, struct error *error);
  bool (*run)(const char *const *arguments, struct error *error);
} verbs[] = {
    {"compile", prepare_compile, compile},
    {"replay", prepare_replay, replay},
    {"experiment", prepare_working_folder, experiment},
    {"check", prepare_check, check},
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
  enum { SECONDS = 1, LIBRARY, MODULE, VERB, ARGUMENTS };
  for (size_t i = 0; argc > ARGUMENTS && i < COUNT_OF(verbs); i++) {
    if (strcmp(argv[VERB], verbs[i].name) != 0)
      continue;
    set_limits((unsigned)strtoul(argv[SECONDS], NULL, 10));
    if (load_llvm(argv[LIBRARY], argv[MODULE], &error))
      status = run_confined(&verbs[i], (const char *const *)argv + ARGUMENTS, &error);
  }
  if (status) {
    SCOPED(buffer) line = {0};
    text_append_printable(&line, error.message);
    fprintf(stderr, "optscope: %s\n", buffer_string(&line));
  }
  return status;
}
