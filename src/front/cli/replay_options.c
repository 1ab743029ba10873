#include "front/cli/replay_options.h"

#include "base/text.h"
#include "front/cli/output.h"

#include <limits.h>
#include <sys/ioctl.h>
#include <unistd.h>

static void show_progress(const char *text) {
  static bool is_shown;
  struct winsize size = {0};
  ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
  struct buffer line = {0};
  text_append_printable(&line, text ? text : "");
  text_shorten(&line, 0, size.ws_col ? size.ws_col - 1U : 79);
  if (text || is_shown)
    fprintf(stderr, "\r\033[K%s", buffer_string(&line));
  is_shown = text != NULL;
  buffer_free(&line);
}

bool history_options_finish(struct history_options *options, struct invocation *invocation) {
  uint64_t seconds = 0;
  const char *terminal = getenv("TERM");
  if (!options_number(invocation, "--time-limit", options->time_limit, &seconds))
    return false;
  options->request.replay.seconds = seconds < UINT_MAX ? (unsigned)seconds : UINT_MAX;
  if (isatty(STDERR_FILENO) && !(terminal && strcmp(terminal, "dumb") == 0))
    options->request.replay.progress = show_progress;
  return true;
}

bool history_options_take_function(struct history_options *options, struct invocation *invocation) {
  options->request.subject.function = invocation->arguments[0];
  if (!invocation->arguments[0] || invocation->arguments[1])
    return !options_misuse(invocation, "give one function: its name, its symbol, or a part of one");
  return history_options_finish(options, invocation);
}

const char *history_options_suggest(const struct history_options *options, struct arena *arena,
                                    const char *recording, const char *const words[]) {
  const struct subject_request *subject = &options->request.subject;
  const char *const kept[][2] = {{"--module", subject->module}, {"--phase", subject->phase}};
  string_list all = {0};
  for (; *words; words++)
    VECTOR_PUSH(&all, *words);
  for (size_t i = 0; i < COUNT_OF(kept); i++) {
    if (kept[i][1]) {
      VECTOR_PUSH(&all, kept[i][0]);
      VECTOR_PUSH(&all, kept[i][1]);
    }
  }
  VECTOR_PUSH(&all, NULL);
  const char *command = output_next_command(arena, recording, all.items);
  VECTOR_FREE(&all);
  return command;
}
