#include "base/words.h"
#include "front/cli/output.h"
#include "front/html/page.h"
#include "front/http/server.h"
#include "model/warnings.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

static const char *setting(const char *name) {
  const char *value = getenv(name);
  return value && value[0] ? value : NULL;
}

// Runs one entry of $BROWSER: a program, or a command line in which %s may stand for the address.
// It returns only if that cannot be started.
static void exec_browser(char *command, const char *address) {
  execlp(command, command, address, (char *)NULL); // a program's path may have spaces
  SCOPED(arena) arena = {0};
  SCOPED_LIST(string_list) words = {0};
  bool has_address = false;
  for (const char *word; (word = words_next(&command, WORDS_GNU));) {
    const char *hole = strstr(word, "%s");
    has_address |= hole != NULL;
    VECTOR_PUSH(&words, hole ? arena_format(&arena, "%.*s%s%s", (int)(hole - word), word, address,
                                            hole + strlen("%s"))
                             : word);
  }
  if (!words.count)
    return;
  if (!has_address)
    VECTOR_PUSH(&words, address);
  VECTOR_PUSH(&words, NULL);
  execvp(words.items[0], (char *const *)words.items);
}

// $BROWSER is a list with colons, of which the first that can be started is used. The browser gets
// a session of its own, so that it outlives Ctrl-C here.
static void open_browser(const char *address) {
  const char *list = setting("BROWSER");
  if (!list && !setting("DISPLAY") && !setting("WAYLAND_DISPLAY"))
    return; // xdg-open would take over the terminal with a text browser
  list = list ? list : "xdg-open";
  pid_t child = fork();
  if (child == 0 && setsid() >= 0 && fork() == 0) {
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    signal(SIGPIPE, SIG_DFL);
    int null = open("/dev/null", O_RDWR), complaints = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 3);
    for (int stream = 0; null >= 0 && stream < 3; stream++)
      dup2(null, stream);
    SCOPED(arena) arena = {0};
    for (char *rest = arena_string(&arena, list); rest;)
      exec_browser(strsep(&rest, ":"), address);
    dprintf(complaints, "optscope: cannot start %s; open the address yourself\n", list);
  }
  if (child == 0)
    _exit(0);
  if (child > 0)
    waitpid(child, NULL, 0);
}

static void announce(const char *address, const char *ticket, void *opens) {
  puts(address);
  fflush(stdout);
  fputs("optscope: the viewer is at that address until Ctrl-C\n", stderr);
  if (*(bool *)opens)
    open_browser(ticket);
}

static void print_warnings(struct database *const databases[SIDES]) {
  SCOPED(row_notes) notes = {0};
  if (databases[OLD])
    query_warnings_of_both(databases[OLD], databases[NEW], &notes);
  else
    query_warnings(databases[NEW], &notes);
  output_warnings(stderr, "optscope: ", &notes.warnings);
}

static const struct parameter parameters[] = {TIME_LIMIT_PARAMETER, {0}};

static int run(struct invocation *invocation) {
  const char *input = NULL, *port = NULL, *no_open = NULL;
  const struct option_spec specs[] = {
      {"port", 0, "N", "listen on this port of 127.0.0.1 (default: any that is free)", &port},
      {"no-open", 0, NULL, "only print the address, and start no browser", &no_open},
      INPUT_OPTION(&input),
      {0},
  };
  uint64_t number = 0;
  if (!options_parse_with(invocation, specs, parameters, OPTIONS_ANYWHERE) ||
      !options_number(invocation, "--port", port, &number) ||
      !request_check_values(&invocation->request, parameters))
    return options_status(invocation);
  char **operands = invocation->arguments;
  if (number > UINT16_MAX)
    return options_misuse(invocation, "--port takes a number up to 65535, not '%s'", port);
  if (operands[0] && (input || (operands[1] && operands[2])))
    return options_misuse(invocation, "give one recording, or the old one and then the new one");
  struct recordings recordings = {.paths[NEW] = input ? input : DEFAULT_RECORDING,
                                  .viewer.replay.seconds =
                                      request_replay(&invocation->request).seconds};
  if (operands[0]) {
    recordings.paths[OLD] = operands[1] ? operands[0] : NULL;
    recordings.paths[NEW] = operands[operands[1] != NULL];
  }
  bool opens = !no_open;
  if (page_check(&invocation->error) && recordings_open(&recordings, &invocation->error)) {
    print_warnings(recordings.viewer.databases);
    server_run(&recordings, &(struct server_options){(uint16_t)number, announce, &opens},
               &invocation->error);
  }
  recordings_close(&recordings);
  return options_status(invocation);
}

const struct command command_view = {
    "view",
    "the whole build in a browser, from the slow pass down to the line and the IR",
    "[OPTIONS] [FILE | OLD NEW]",
    "It serves the recording to this machine alone, under an address with a secret in it, and\n"
    "opens that with $BROWSER or xdg-open. Given two recordings, it also compares them. After a\n"
    "new `record`, reload the page. `optscope export html` makes a file that needs no server.\n"
    "\n"
    "Examples:\n"
    "  optscope view\n"
    "  optscope view main.db branch.db\n"
    "  optscope view --no-open --port 8100     then: ssh -L 8100:127.0.0.1:8100 HOST\n",
    run,
};
