#include "supervisor/jit_code.h"

#include "base/path.h"
#include "base/subprocess.h"
#include "base/text.h"
#include "base/workspace.h"
#include "store/reader.h"
#include "wire/jit_code.h"
#include "wire/log_format.h"

#include <unistd.h>

static bool expects_jit(const char *recording, const char *program) {
  SCOPED_DATABASE database = {0};
  return text_after(path_basename(program), "julia") ||
         text_after(path_basename(program), "python") ||
         (store_read(&database, recording, IGNORE_ERROR) &&
          SQL_RUN(&database, "SELECT 1 FROM process WHERE host IN ('julia', 'numba') LIMIT 1"));
}

bool jit_code_start(struct jit_code *code, const char *recording, const char *program,
                    struct error *error) {
  struct arena *arena = &code->arena;
  struct install install;
  code->variables = environ;
  if (!expects_jit(recording, program))
    return true;
  if (!(code->folder = workspace_create(arena, error)) || !install_find(arena, &install, error) ||
      !environment_make(&code->environment, arena, code->folder, &install, error))
    return false;
  // Without a folder for logs, the preload library records no passes. A function from Numba's cache
  // would have neither a name nor lines.
  const char *ours[] = {arena_format(arena, JIT_CODE_VARIABLE "=%s", code->folder),
                        arena_format(arena, "NUMBA_CACHE_DIR=%s/numba", code->folder),
                        "ENABLE_GDBLISTENER=1", LOG_FOLDER_VARIABLE "="};
  string_list variables = {0};
  for (size_t i = 0; i < COUNT_OF(ours); i++)
    VECTOR_PUSH(&variables, ours[i]);
  for (char **variable = code->environment.variables; *variable; variable++) {
    bool is_replaced = false;
    for (size_t i = 0; i < COUNT_OF(ours); i++)
      is_replaced |= strncmp(ours[i], *variable, strcspn(ours[i], "=") + 1) == 0;
    if (!is_replaced)
      VECTOR_PUSH(&variables, *variable);
  }
  code->variables = (char **)subprocess_list(arena, &variables);
  return true;
}

void jit_code_free(struct jit_code *code) {
  environment_remove(&code->environment);
  if (code->folder)
    workspace_remove(code->folder);
  arena_free(&code->arena);
  *code = (struct jit_code){0};
}
