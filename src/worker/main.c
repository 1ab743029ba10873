// optscope-llvm-N: the one program that links libLLVM. optscope starts it as
//
//   optscope-llvm-N SECONDS VERB ARGUMENT...
//
// It ends with status 0, or with 2 and a line on standard error. LLVM may also end it any other
// way.
#include "base/memory.h"
#include "base/text.h"
#include "worker/convert.h"
#include "worker/sandbox.h"
#include "llvm/worker.h"

#include <dlfcn.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

static void set_limits(unsigned seconds) {
  rlim_t memory = (rlim_t)sysconf(_SC_PHYS_PAGES) * (rlim_t)sysconf(_SC_PAGESIZE) / 4 * 3;
  struct rlimit limit;
  if (getrlimit(RLIMIT_DATA, &limit) == 0 && limit.rlim_cur > memory)
    setrlimit(RLIMIT_DATA, &(struct rlimit){memory, limit.rlim_max});
  setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
  sigset_t alarm_only;
  sigemptyset(&alarm_only);
  sigaddset(&alarm_only, SIGALRM);
  sigprocmask(SIG_UNBLOCK, &alarm_only, NULL);
  signal(SIGALRM, SIG_DFL);
  alarm(seconds);
}

static bool compile(const char *const *recipe, struct error *error) {
  return llvm_compile(recipe, NULL, error);
}

// The recipe and the module come from a recording, and so from anyone. All files are in the working
// folder, which also takes the logs.
static bool replay(const char *const *recipe, struct error *error) {
  char path[PATH_MAX + sizeof ".so"] = "", folder[PATH_MAX];
  if (readlink("/proc/self/exe", path, PATH_MAX - 1) < 0 || !getcwd(folder, sizeof folder))
    return error_from_errno(error, "cannot find the worker's own folders");
  memcpy(path + strlen(path), ".so", sizeof ".so");
  void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  const struct adapter *adapter = library ? dlsym(library, ADAPTER_SYMBOL) : NULL;
  if (!adapter || !adapter->start(folder, 0))
    return error_set(error, "cannot load %s", path);
  return sandbox_enter(error) && llvm_compile(recipe, adapter, error);
}

static bool experiment(const char *const *words, struct error *error) {
  return sandbox_enter(error) && llvm_experiment(words, error);
}

static bool producer(const char *const *arguments, struct error *error) {
  return llvm_print_producer(arguments[0], error);
}

static const struct {
  const char *name;
  bool (*run)(const char *const *arguments, struct error *error);
} verbs[] = {
    {"compile", compile},
    {"replay", replay},
    {"experiment", experiment},
    {"producer", producer},
    {"bitstream-to-yaml", convert_bitstream_to_yaml},
    {"yaml-to-bitstream", convert_yaml_to_bitstream},
};

int main(int argc, char **argv) {
  struct error error = {
      .message = "this program is a part of optscope, which starts it when it is needed"};
  for (size_t i = 0; argc > 3 && i < COUNT_OF(verbs); i++) {
    if (strcmp(argv[2], verbs[i].name) != 0)
      continue;
    set_limits((unsigned)strtoul(argv[1], NULL, 10));
    if (verbs[i].run((const char *const *)argv + 3, &error) &&
        (fflush(stdout) == 0 || error_from_errno(&error, "its output")))
      return 0;
  }
  struct buffer line = {0};
  text_append_printable(&line, error.message);
  fprintf(stderr, "optscope: %s\n", buffer_string(&line));
  buffer_free(&line);
  return 2;
}
