#include "base/text.h"
#include "binary/sampler.h"
#include "front/cli/input.h"
#include "front/cli/output.h"
#include "front/cli/summary.h"
#include "ingest/samples.h"
#include "store/publish.h"
#include "supervisor/child.h"
#include "supervisor/jit_code.h"

#include <unistd.h>

// Not 1,000 samples a second: that could keep hitting the same phase of a program's own timers.
enum { DEFAULT_RATE = 997, FEW_SAMPLES = 100 };

struct profile_options {
  const char *output, *root, *add, *quiet;
  uint64_t rate;
};

static void follow(struct child *child, struct sampler *sampler) {
  for (enum child_event event; (event = child_wait(child, SAMPLER_POLL_NS)) != CHILD_ENDED;) {
    sampler_poll(sampler);
    if (event == CHILD_SUSPEND)
      child_suspend_self(child);
  }
}

static void save(struct invocation *invocation, const struct profile_options *options,
                 const struct sampler *sampler) {
  struct sample_set *set = sampler->set;
  if (!set->count) {
    output_line(stderr,
                "optscope: the program used too little CPU time for a sample, so %s is %s. Give it "
                "more work, or raise --rate",
                options->output,
                access(options->output, F_OK) == 0 ? "left as it was" : "not written");
    return;
  }
  const char *command = ARENA_TEXT(&invocation->arena, text_append_command,
                                   (const char *const *)invocation->arguments, SIZE_MAX);
  struct profile_record profile = {command, .event = sampler->event,
                                   .rate = (int64_t)options->rate};
  if (sampler->throttles)
    VECTOR_PUSH(&profile.warnings,
                "the kernel took fewer samples than were asked for; lower --rate, "
                "or raise kernel.perf_event_max_sample_rate");
  struct error error;
  if (!samples_update_recording(options->output, options->root, options->add != NULL, set, &profile,
                                &error)) {
    output_line(stderr, "optscope: the program ran, but its samples were not stored: %s",
                error.message);
  } else if (!options->quiet) {
    if (set->count < FEW_SAMPLES)
      output_line(stderr, "optscope: warning: so few samples rank little; give the program more "
                          "work, or raise --rate");
    SCOPED_DATABASE database = {0};
    input_open(invocation, &database, options->output);
    input_print_warnings(invocation);
    sample_notes_print(&invocation->arena, options->output);
  }
  VECTOR_FREE(&profile.warnings);
}

static int profile(struct invocation *invocation, const struct profile_options *options) {
  SCOPED(jit_code) jit = {0};
  if (!jit_code_start(&jit, options->output, invocation->arguments[0], &invocation->error))
    return STATUS_ERROR;
  SCOPED(sample_set) set = {.jit_folder = jit.folder};
  struct sampler sampler;
  if (!sampler_start(&sampler, &set, options->rate, &invocation->error))
    return STATUS_ERROR;
  struct child child;
  struct error error;
  child_prepare(&child);
  bool started = child_start(&child, invocation->arguments, jit.variables, &error);
  if (started)
    follow(&child, &sampler);
  sampler_finish(&sampler);
  child_finish(&child);
  if (started)
    save(invocation, options, &sampler);
  else
    output_line(stderr, "optscope: %s", error.message);
  jit_code_free(&jit); // the next call may not return
  return child_mirror_status(child.status);
}

static int run(struct invocation *invocation) {
  struct profile_options options = {DEFAULT_RECORDING, .rate = DEFAULT_RATE};
  const char *rate = NULL;
  const struct option_spec specs[] = {
      {"output", 'o', "FILE", "the recording to add to (default: " DEFAULT_RECORDING ")",
       &options.output},
      {"input", 'i', "FILE", "the same", &options.output},
      {"add", 0, NULL, "keep the samples of earlier profiles, and add to them", &options.add},
      {"rate", 'F', "N", "samples a second of CPU time (default: 997)", &rate},
      {"quiet", 'q', NULL, "print nothing but errors", &options.quiet},
      {0},
  };
  if (!options_parse(invocation, specs, OPTIONS_BEFORE_OPERANDS) ||
      !options_number(invocation, "--rate", rate, &options.rate))
    return options_status(invocation);
  if (!invocation->arguments[0])
    return options_misuse(invocation, "give the program to run, as in `optscope profile -- ./app`");
  if (!options.rate || options.rate > SAMPLER_HIGHEST_RATE)
    return options_misuse(invocation, "--rate takes 1 to %d", SAMPLER_HIGHEST_RATE);
  if (!(options.root = options_folder(invocation, ".")) ||
      !publish_check(options.output, true, (struct output_rules){0}, &invocation->error))
    return STATUS_ERROR;
  return profile(invocation, &options);
}

const struct command command_profile = {
    "profile",
    "run a program, and add to the recording where it spends its time",
    "[OPTIONS] -- PROGRAM [ARGUMENT...]",
    "It samples the program's threads, child processes and libraries in user space, and needs no\n"
    "privileges, counters or rebuild. The samples then rank `remarks`, `annotate` and\n"
    "`top --hot`: by line if the program has line tables, and else by function. They replace\n"
    "those of earlier profiles. The exit status is PROGRAM's; after Ctrl-C the samples so far\n"
    "are kept.\n"
    "\n"
    "Examples:\n"
    "  optscope record -- make CC=clang-22 CFLAGS='-O2 -gline-tables-only'\n"
    "  optscope profile -- ./app input.txt\n"
    "  optscope profile --add -- ./app other.txt\n"
    "  optscope remarks --kind missed\n",
    run,
};
