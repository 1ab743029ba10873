#include "wire/clang_locations.h"

#include "base/memory.h"
#include "base/text.h"
#include "wire/clang_flags.h"
#include "wire/library_files.h"

#include <string.h>

bool clang_needs_no_locations(const char *const *arguments, size_t count) {
  static const char *const starts[] = {"-debug-info-kind=",     "-Rpass",
                                       "-Reverything",          "-opt-record-",
                                       "-fprofile-sample-use=", "-stack-usage-file",
                                       "-coverage-notes-file",  "-coverage-data-file"};
  for (size_t i = 0; i < count; i++) {
    for (size_t start = 0; start < COUNT_OF(starts); start++)
      if (text_after(arguments[i], starts[start]))
        return true;
    if (i && strcmp(arguments[i - 1], "-x") == 0 && strcmp(arguments[i], "ir") == 0)
      return true;
  }
  return false;
}

// Names, for messages, of features whose output is known to depend on locations. This table decides
// nothing: the allow lists in clang_flags.c do.
static const struct {
  const char *start;
  const char *contains; // text that the rest of the argument must contain, or NULL
  const char *obstacle;
} obstacles[] = {
    // The IR itself is an output.
    {"-flto", NULL, "LTO"},
    {"-emit-llvm", NULL, "-emit-llvm"},
    {"-fembed-bitcode", NULL, "-fembed-bitcode"},
    {"-print-", NULL, "-mllvm -print"},
    {"--print-", NULL, "-mllvm -print"},
    // Locations end up in the program's data, or steer the optimizer.
    {"-fopenmp", NULL, "OpenMP"},
    {"-fpseudo-probe-for-profiling", NULL, "pseudo probes"},
    {"-fsanitize=", "address", "AddressSanitizer"},
    {"-fsanitize-memory-track-origins", NULL, "MemorySanitizer's origins"},
    {"-fmemory-profile-use", NULL, "a memory profile"},
    {"-fbasic-block-sections=", "list=", "a list of basic block sections"},
    {"-fcuda-is-device", NULL, "GPU code"},
    {"nvptx", "-nvidia-", "GPU code"},
    {"amdgcn", NULL, "GPU code"},
    {"-aux-triple", NULL, "GPU code"}, // the host's part of a CUDA or HIP file
    {"spirv", "-unknown", "GPU code"},
    {"-gcodeview", NULL, "CodeView"},
    {"bpfe", NULL, "BPF"},
    {"wasm", NULL, "WebAssembly"},
    // A C++ module file records the compiler's options, and a plugin may do anything.
    {"-fmodules-cache-path", NULL, "modules"},
    {"-fmodule-output", NULL, "modules"},
    {"-fpass-plugin=", NULL, "a pass plugin"},
};

const char *clang_obstacle_to_locations(const char *const *arguments, size_t count) {
  const char *unknown = clang_first_unknown_flag(arguments, count);
  for (size_t row = 0; unknown && row < COUNT_OF(obstacles); row++) {
    for (size_t i = 1; i < count; i++) {
      if (arguments[i][0] != '-' && strcmp(arguments[i - 1], "-triple") != 0)
        continue;
      const char *rest = text_after(arguments[i], obstacles[row].start);
      if (rest && (!obstacles[row].contains || strstr(rest, obstacles[row].contains)) &&
          !strstr(rest, "/" ADAPTER_FILE_PREFIX))
        return obstacles[row].obstacle;
    }
  }
  return unknown;
}
