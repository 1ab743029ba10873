// An adapter that passes everything on to the one at REAL_ADAPTER, but for the fault that FAULT
// names. It adds a byte to the file TRIALS whenever a canary starts it.
#include "capture/recorder/adapter.h"

#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

#ifndef FAULT // the test defines all three
#define FAULT ""
#define REAL_ADAPTER ""
#define TRIALS ""
#endif

static const struct adapter *real;
struct adapter optscope_adapter;

static bool has_fault(const char *name) {
  return strcmp(FAULT, name) == 0;
}

static bool start(const char *folder, uint64_t start_wall_ns) {
  FILE *trials = strcmp(folder, ".") == 0 ? fopen(TRIALS, "a") : NULL;
  if (trials) {
    fputc('.', trials);
    fclose(trials);
  }
  if (has_fault("crash"))
    raise(SIGSEGV);
  for (volatile bool spins = has_fault("hang"); spins;)
    continue;
  if (has_fault("output")) {
    void (*parse)(int, const char **, const char *) =
        (__typeof__(parse))dlsym(RTLD_DEFAULT, "LLVMParseCommandLineOptions");
    parse(2, (const char *[]){"", "-align-all-functions=8"}, "");
  }
  return real->start(folder, start_wall_ns);
}

static bool attach_pass_builder(void *builder) {
  return has_fault("log") || real->attach_pass_builder(builder);
}

static void attach_link(const void *lto) {
  if (has_fault("link"))
    raise(SIGSEGV);
  real->attach_link(lto);
}

__attribute__((constructor)) static void wrap(void) {
  void *handle = dlopen(REAL_ADAPTER, RTLD_NOW);
  if (handle && (real = dlsym(handle, ADAPTER_SYMBOL)))
    optscope_adapter = *real;
  optscope_adapter.start = start;
  optscope_adapter.attach_pass_builder = attach_pass_builder;
  optscope_adapter.attach_link = attach_link;
}
