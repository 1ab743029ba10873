#include "base/subprocess.h"

#include "base/clock.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/landlock.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { TICK_MS = 200, KEPT_ERROR_BYTES = 64 * 1024 };

const char *const *subprocess_list(struct arena *arena, string_list *list) {
  VECTOR_PUSH(list, NULL);
  size_t size = list->count * sizeof *list->items;
  void *copy = memcpy(arena_allocate(arena, size), (void *)list->items, size);
  VECTOR_FREE(list);
  return (const char *const *)copy;
}

void subprocess_limit_self(void) {
  rlim_t memory = (rlim_t)sysconf(_SC_PHYS_PAGES) * (rlim_t)sysconf(_SC_PAGESIZE) / 4 * 3;
  struct rlimit limit;
  if (getrlimit(RLIMIT_DATA, &limit) == 0 && limit.rlim_cur > memory)
    setrlimit(RLIMIT_DATA, &(struct rlimit){memory, limit.rlim_max});
  setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
}

// A compiler driver starts other programs, so the command runs in a process group of its own. A
// watchdog process leads that group. It kills the group when the time is up, or when the parent
// closes its end of the pipe `parent_alive`, which it also does by dying.
static pid_t start_watchdog(unsigned seconds, int parent_alive) {
  pid_t watchdog = fork();
  if (watchdog > 0)
    setpgid(watchdog, watchdog); // the group must exist before the command joins it
  if (watchdog != 0)
    return watchdog;
  if (setpgid(0, 0) == 0 && dup2(parent_alive, STDIN_FILENO) >= 0) {
    closefrom(STDIN_FILENO + 1);
    ppoll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, &(struct timespec){seconds, 0}, NULL);
    kill(0, SIGKILL);
  }
  _exit(0);
}

static long landlock_version(void) {
  return syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION);
}

// The first version of Landlock would forbid all moves between folders, which compilers need.
bool subprocess_can_confine_writes(void) {
  return landlock_version() >= 2;
}

static bool confine_writes(const char *folder) {
  enum {
    REFER = 1 << 13,
    TRUNCATE = 1 << 14
  }; // rights of versions 2 and 3, unknown to old headers
  if (!subprocess_can_confine_writes())
    return true;
  uint64_t to_files = LANDLOCK_ACCESS_FS_WRITE_FILE | (landlock_version() > 2 ? TRUNCATE : 0);
  // The rights to remove and to make each type of file have the bits from REMOVE_DIR to REFER.
  uint64_t all = to_files | (2 * REFER - LANDLOCK_ACCESS_FS_REMOVE_DIR);
  long ruleset = syscall(SYS_landlock_create_ruleset, &all, sizeof all, 0);
  struct landlock_path_beneath_attr rules[] = {{all, open(folder, O_PATH)},
                                               {to_files, open("/dev/null", O_PATH)}};
  for (size_t i = 0; i < COUNT_OF(rules); i++)
    if (syscall(SYS_landlock_add_rule, ruleset, LANDLOCK_RULE_PATH_BENEATH, &rules[i], 0) != 0)
      return false;
  return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
         syscall(SYS_landlock_restrict_self, ruleset, 0) == 0;
}

// socketpair() still works, which is what Julia and Python talk to their own children with.
static bool refuse_sockets(void) {
  struct sock_filter program[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_socket, 3, 0),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_connect, 2, 0),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_io_uring_setup, 1, 0), // it can make sockets too
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EACCES),
  };
  return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
         prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
               &(struct sock_fprog){COUNT_OF(program), program}) == 0;
}

static bool confine_signals(void) {
  enum { FIRST_VERSION = 6, SCOPE_SIGNAL = 1 << 1 }; // unknown to old headers
  if (landlock_version() < FIRST_VERSION)
    return true;
  struct {
    uint64_t files, network, scoped;
  } handled = {.scoped = SCOPE_SIGNAL};
  long ruleset = syscall(SYS_landlock_create_ruleset, &handled, sizeof handled, 0);
  return syscall(SYS_landlock_restrict_self, ruleset, 0) == 0;
}

_Noreturn static void become_command(const struct subprocess *command, pid_t group, int errors) {
  int null = open("/dev/null", O_RDWR);
  if (setpgid(0, group) == 0 && null >= 0 &&
      dup2(command->output ? command->output : null, STDOUT_FILENO) >= 0 &&
      dup2(null, STDIN_FILENO) >= 0 && dup2(errors, STDERR_FILENO) >= 0 &&
      (!command->folder || chdir(command->folder) == 0) &&
      (!command->writable || confine_writes(command->writable)) &&
      (!command->is_isolated || (refuse_sockets() && confine_signals()))) {
    closefrom(STDERR_FILENO + 1);
    if (!command->has_no_memory_limit)
      subprocess_limit_self();
    if (command->function)
      _exit(command->function(command->data));
    execvpe(command->words[0], (char *const *)command->words,
            command->environment ? (char *const *)command->environment : environ);
  }
  _exit(SUBPROCESS_NOT_STARTED);
}

// Gives the reader each whole line. `partial` keeps the start of a line until the next call.
static void pass_lines(struct line_reader reader, struct slice rest, struct buffer *partial) {
  while (reader.read && rest.length) {
    const char *end = memchr(rest.bytes, '\n', rest.length);
    struct slice line = text_next_line(&rest);
    buffer_append(partial, line.bytes, line.length);
    if (end) {
      reader.read(reader.data, buffer_string(partial));
      partial->length = 0;
    }
  }
}

// Reads the command's standard error until it ends, and returns its status as wait() gives it. A
// server that it has started may keep the pipe open for longer.
static int wait_for_end(const struct subprocess *command, pid_t pid, int errors,
                        struct buffer *text) {
  int status = 0;
  SCOPED(buffer) partial = {0};
  for (ssize_t got = 1; got > 0 || (got < 0 && errno == EINTR);) {
    char bytes[65536];
    if (poll(&(struct pollfd){errors, POLLIN, 0}, 1, TICK_MS) != 0) {
      if ((got = read(errors, bytes, sizeof bytes)) > 0 && text->length < KEPT_ERROR_BYTES)
        buffer_append(text, bytes, (size_t)got);
      pass_lines(command->error_reader, (struct slice){bytes, got > 0 ? (size_t)got : 0}, &partial);
    } else if (waitpid(pid, &status, WNOHANG) == pid) {
      return status;
    } else if (command->tick) {
      command->tick(command->data);
    }
  }
  TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
  return status;
}

static const char *find_cause(const char *const *prefixes, const char *text) {
  for (; prefixes && *prefixes; prefixes++)
    for (const char *line = text; line; line = strchr(line, '\n'), line += line != NULL)
      if (text_after(line, *prefixes))
        return line + strlen(*prefixes);
  return text;
}

static int explain_end(const struct subprocess *command, int status, uint64_t elapsed_ns,
                       const char *errors, struct error *error) {
  const char *cause = find_cause(command->error_prefixes, errors);
  int length = (int)strcspn(cause, "\n");
  if (WIFSIGNALED(status) && elapsed_ns / SECOND >= command->seconds) {
    error_set(error, "%s did not finish in %u s", command->name, command->seconds);
    return SUBPROCESS_TIMED_OUT;
  }
  if (WIFSIGNALED(status)) {
    error_set(error, "%s crashed (%s)%s%.*s", command->name, strsignal(WTERMSIG(status)),
              length ? ": " : "", length, cause);
    return SUBPROCESS_CRASHED;
  }
  if (WEXITSTATUS(status) == SUBPROCESS_NOT_STARTED)
    error_set(error, "%s cannot be run; is %s still installed? %.*s", command->words[0],
              command->name, length, cause);
  else if (status && length)
    error_set(error, "%.*s", length, cause);
  else if (status)
    error_set(error, "%s ended with exit code %d", command->name, WEXITSTATUS(status));
  return WEXITSTATUS(status);
}

static const char *reason_to_refuse;

void subprocess_forbid(const char *reason) {
  reason_to_refuse = reason;
}

int subprocess_run(const struct subprocess *command, struct error *error) {
  if (reason_to_refuse) {
    error_set(error, "%s", reason_to_refuse);
    return SUBPROCESS_NOT_STARTED;
  }
  int errors[2] = {-1, -1}, alive[2] = {-1, -1}, result = SUBPROCESS_NOT_STARTED;
  uint64_t start_ns = clock_read(CLOCK_MONOTONIC);
  signal(SIGCHLD, SIG_DFL); // if it were ignored, there would be no status to wait for
  pid_t watchdog = pipe2(errors, O_CLOEXEC) == 0 && pipe2(alive, O_CLOEXEC) == 0
                       ? start_watchdog(command->seconds, alive[0])
                       : -1;
  pid_t pid = watchdog > 0 ? fork() : -1;
  if (pid == 0)
    become_command(command, watchdog, errors[1]);
  if (pid < 0)
    error_from_errno(error, "cannot start %s", command->words[0]);
  close(errors[1]);
  close(alive[0]);
  if (pid > 0) {
    SCOPED(buffer) text = {0};
    int status = wait_for_end(command, pid, errors[0], &text);
    result = explain_end(command, status, clock_read(CLOCK_MONOTONIC) - start_ns,
                         buffer_string(&text), error);
  }
  close(errors[0]);
  close(alive[1]);
  if (watchdog > 0)
    TEMP_FAILURE_RETRY(waitpid(watchdog, NULL, 0));
  return result;
}
