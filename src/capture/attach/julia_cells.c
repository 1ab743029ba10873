// Keeps the text of what is typed into Julia's REPL or a notebook, which is in no file. An
// interactive Julia is made to load julia/cells.jl, which passes each cell to
// optscope_julia_cell().
#include "capture/attach/preload.h"

#include "base/path.h"
#include "base/text.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

// Julia is interactive with -i, which IJulia gives too, or if it has nothing to run.
static bool is_interactive(int count, char **arguments) {
  bool has_program = false;
  for (int i = 1; i < count && strcmp(arguments[i], "--") != 0; i++) {
    const char *word = arguments[i];
    if (strcmp(word, "-i") == 0 || strcmp(word, "--interactive") == 0)
      return true;
    if (word[0] != '-' && strrchr(word, '.') && strcmp(strrchr(word, '.'), ".jl") == 0)
      return false;
    has_program |= text_after(word, "-e") || text_after(word, "-E") || text_after(word, "--eval") ||
                   text_after(word, "--print") || text_after(word, "--output") ||
                   text_after(word, "--worker");
  }
  return !has_program && isatty(STDIN_FILENO);
}

// The `julia` program is only a call of this function.
EXPORTED int jl_load_repl(int count, char **arguments);

int jl_load_repl(int count, char **arguments) {
  char option[PATH_MAX + 64];
  struct interposed call = interpose_resolve("jl_load_repl", __builtin_return_address(0));
  const char *preload = preload_get()->path;
  int start = snprintf(option, sizeof option, "--load=");
  snprintf(option + start, sizeof option - (size_t)start, "%.*sjulia/cells.jl",
           (int)(path_basename(preload) - preload), preload);
  char **longer = preload_get()->log_folder && count > 0 && is_interactive(count, arguments) &&
                          access(option + start, R_OK) == 0
                      ? (char **)calloc((size_t)count + 2, sizeof *longer)
                      : NULL;
  if (!longer)
    return ((int (*)(int, char **))call.function)(count, arguments);
  longer[0] = arguments[0];
  longer[1] = option;
  memcpy((void *)(longer + 2), (void *)(arguments + 1), (size_t)(count - 1) * sizeof *longer);
  int status = ((int (*)(int, char **))call.function)(count + 1, longer);
  free((void *)longer);
  return status;
}

EXPORTED void optscope_julia_cell(const char *name, const char *text);

void optscope_julia_cell(const char *name, const char *text) {
  if (preloaded_adapter())
    preloaded_adapter()->embedding->add_source(name, text);
}
