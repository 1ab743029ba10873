#include "supervisor/setup.h"
#include "front/cli/output.h"

// Returns the exit status for one compiler. One that was not named is only mentioned if there is
// nothing to be done for it.
static int improve(struct invocation *invocation, const struct install *install,
                   const struct compiler *compiler, const char *headers) {
  struct arena *arena = &invocation->arena;
  bool is_named = invocation->arguments[0] != NULL;
  struct trial trial;
  if (!trial_record(arena, install, compiler, &trial, &invocation->error))
    return STATUS_ERROR;
  const char *name = arena_format(arena, "%s (LLVM %s)", compiler->path, trial.version);
  if (trial.has_adapter) {
    output_line(stdout, "%s already has an adapter", name);
    return STATUS_DONE;
  }
  struct setup_plan plan = setup_plan(arena, install, &trial);
  if (headers && !plan.obstacle && setup_headers_major(arena, headers) != trial.llvm_major) {
    error_set(&invocation->error, "%s: %s/llvm does not hold the headers of LLVM %u", name, headers,
              trial.llvm_major);
    return STATUS_ERROR;
  }
  headers = headers ? headers : plan.headers;
  const char *problem =
      plan.obstacle               ? plan.obstacle
      : plan.failure && !is_named ? plan.failure
      : headers                   ? NULL
                : arena_format(arena,
                               "the headers of LLVM %u were not found. Run `%s`, or name their "
                               "folder with --headers",
                               trial.llvm_major, plan.package);
  int status = is_named ? STATUS_CHECK_FAILED : STATUS_DONE;
  struct error error;
  if (!problem) {
    output_line(stdout, "%s: building an adapter from %s, which takes a minute or two", name,
                headers);
    fflush(stdout);
    enum setup_outcome outcome = setup_build(arena, install, compiler, &trial, headers, &error);
    if (outcome == SETUP_FAILED) {
      invocation->error = error;
      return STATUS_ERROR;
    }
    problem = outcome == SETUP_UNFIT ? error.message : NULL;
    status = problem ? STATUS_CHECK_FAILED : STATUS_DONE;
  }
  if (!problem)
    output_line(stdout, "%s now has an adapter", name);
  else if (trial.tier)
    output_line(stdout, "%s stays on the portable tier: %s", name, problem);
  else if (is_named || compiler->trial)
    output_line(stdout, "%s gets no adapter: %s", compiler->path, problem);
  return status;
}

static int run(struct invocation *invocation) {
  const char *headers = NULL;
  const struct option_spec specs[] = {
      {"headers", 0, "DIR", "the folder of LLVM's headers, as `llvm-config --includedir` prints it",
       &headers},
      {0},
  };
  if (!options_parse(invocation, specs, OPTIONS_ANYWHERE))
    return options_status(invocation);
  if (headers && !invocation->arguments[0])
    return options_misuse(invocation, "--headers needs the name of a compiler");
  struct install install;
  SCOPED_LIST(compiler_list) compilers = {0};
  if ((headers && !(headers = options_folder(invocation, headers))) ||
      !install_find(&invocation->arena, &install, &invocation->error) ||
      !compilers_find(&invocation->arena, (const char *const *)invocation->arguments, &compilers,
                      &invocation->error))
    return STATUS_ERROR;
  if (!compilers.count)
    output_line(stdout, "no compiler that optscope knows is on the PATH");
  int worst = STATUS_DONE;
  for (size_t i = 0; i < compilers.count && worst != STATUS_ERROR; i++) {
    int status = improve(invocation, &install, &compilers.items[i], headers);
    worst = MAX(worst, status);
  }
  return worst;
}

const struct command command_setup = {
    "setup",
    "build the adapter that records a compiler's LLVM best",
    "[--headers DIR] [COMPILER...]",
    "Any LLVM is recorded without this, by the portable tier. An adapter measures CPU time and\n"
    "not wall time, and costs less. It is built from LLVM's headers with the C++ compiler ($CXX,\n"
    "or c++), tried on the compiler, and kept in ~/.cache/optscope. Run this again after you\n"
    "upgrade optscope.\n"
    "\n"
    "With no COMPILER it takes each one that `optscope doctor` lists, if its headers are there.\n"
    "The exit status is 1 if an adapter was built in vain, or if a named compiler has none.\n"
    "\n"
    "Examples:\n"
    "  optscope setup\n"
    "  optscope setup clang-19\n"
    "  optscope setup --headers /opt/llvm-18/include julia\n",
    run,
};
