#include "worker/launch.h"

#include "base/text.h"
#include "worker/sandbox.h"

#include <string.h>
#include <unistd.h>

struct subprocess worker_command(struct arena *arena, const char *program,
                                 const char *const *words) {
  // LLVM's first error says more than our last line, which only reports that there was one.
  static const char *const error_prefixes[] = {"LLVM ERROR: ", "error: ", "optscope: ", NULL};
  size_t count = 0;
  while (words[count])
    count++;
  const char **all = (const char **)arena_allocate(arena, (count + 3) * sizeof *all);
  all[0] = program;
  all[1] = "0"; // it needs no time limit of its own: subprocess_run() enforces one
  memcpy((void *)(all + 2), (const void *)words, (count + 1) * sizeof *all);
  // The worker can read its environment even in the sandbox, so pass it only this one variable.
  const char **environment = (const char **)arena_allocate(arena, 2 * sizeof *environment);
  environment[0] = environment[1] = NULL;
  for (char **variable = environ; *variable; variable++)
    if (text_after(*variable, SANDBOX_WITHOUT_LANDLOCK_VARIABLE "="))
      environment[0] = *variable;
  return (struct subprocess){"LLVM", all, environment, .seconds = WORKER_SECONDS,
                             .error_prefixes = error_prefixes};
}
