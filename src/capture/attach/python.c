// Attaches to Numba. llvmlite exports none of its LLVM, so the package in bindings/python records
// it. This file imports that package once a process loads llvmlite. It sets no environment variable
// and does not rely on `site`, so other Python processes are unaffected.
#include "capture/attach/preload.h"

#include "base/path.h"
#include "wire/jit_code.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// All are null in a program that is not Python.
#define PYTHON __attribute__((weak, visibility("default")))
typedef int audit_hook(const char *event, void *arguments, void *data);
PYTHON int Py_IsInitialized(void);
PYTHON int PyGILState_Check(void);
PYTHON int PySys_AddAuditHook(audit_hook *hook, void *data);
PYTHON int PyRun_SimpleStringFlags(const char *code, void *flags);

// The script's own namespace is left alone, and nothing is printed.
static void start_package(void) {
  const char *path = preload_get()->path;
  char folder[2 * PATH_MAX + 1] = "", code[sizeof folder + 512];
  for (size_t i = 0; path + i < path_basename(path) && i < PATH_MAX; i++)
    snprintf(folder + 2 * i, 3, "%02x", (unsigned char)path[i]);
  snprintf(code, sizeof code,
           "exec('''if True:\n"
           "  try:\n"
           "    import os\n"
           "    path = os.fsdecode(bytes.fromhex(\"%s\")) + \"python/optscope/_preload.py\"\n"
           "    with open(path, \"rb\") as file:\n"
           "      exec(compile(file.read(), path, \"exec\"), {\"__file__\": path})\n"
           "  except Exception:\n"
           "    pass\n"
           "''', {})",
           folder);
  PyRun_SimpleStringFlags(code, NULL);
}

// Running Python is unsafe in __gmon_start__(), which is called under the loader's lock. So wait
// for the audit event of llvmlite's first ctypes lookup.
static int on_audit(const char *event, void *arguments, void *data) {
  static bool started;
  (void)arguments;
  (void)data;
  if (!started && strcmp(event, "ctypes.dlsym") == 0) {
    started = true;
    start_package();
  }
  return 0;
}

// Each shared library's start-up code calls this gprof hook if it is defined. That tells us when
// llvmlite is loaded, without interposing dlopen().
EXPORTED void __gmon_start__(void);

void __gmon_start__(void) {
  static bool hooked;
  if (!Py_IsInitialized || hooked || !Py_IsInitialized() ||
      (!preload_get()->log_folder && !getenv(JIT_CODE_VARIABLE)) || !PySys_AddAuditHook ||
      !PyRun_SimpleStringFlags || !PyGILState_Check || !interpose_library_loaded("libllvmlite") ||
      !PyGILState_Check())
    return;
  hooked = true;
  PySys_AddAuditHook(on_audit, NULL);
}
