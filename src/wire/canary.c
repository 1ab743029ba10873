#include "wire/canary.h"

#include "base/path.h"
#include "base/text.h"
#include "wire/library_files.h"
#include "wire/user_cache.h"

#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { LINE_BYTES = 400, IDENTITY_BYTES = 80, STACK_BYTES = 32 * 1024 };

// All that a check needs. It is on the heap, because a compiler's thread may have a small stack.
struct check {
  char canary[PATH_MAX], path[PATH_MAX];
  char name[NAME_MAX];   // of the verdict's file
  char line[LINE_BYTES]; // what the canary printed
  const char *arguments[6], *environment[3];
  char library_path[4 * PATH_MAX], temporary[PATH_MAX + sizeof "TMPDIR="];
  int output[2];
  _Alignas(16) char stacks[2][STACK_BYTES];
};

bool canary_tier_is(const char *tier) {
  const char *chosen = getenv(TIER_VARIABLE);
  return chosen && strcmp(chosen, tier) == 0;
}

// ---- The name of a verdict

// Writes the build ID in hex, if this segment of notes has one.
static bool read_build_id(int file, const ElfW(Phdr) * segment, char hex[IDENTITY_BYTES]) {
  struct {
    ElfW(Nhdr) head;
    char owner[4];
    unsigned char id[20];
  } note;
  size_t mask = segment->p_align == 8 ? 7 : 3;
  for (size_t at = 0; at + sizeof note.head < segment->p_filesz;) {
    if (pread(file, &note, sizeof note, (off_t)(segment->p_offset + at)) != sizeof note)
      return false;
    if (note.head.n_type == NT_GNU_BUILD_ID && note.head.n_descsz >= 8 &&
        memcmp(note.owner, "GNU", 4) == 0) {
      for (size_t i = 0; i < note.head.n_descsz && i < sizeof note.id; i++)
        snprintf(hex + 2 * i, 3, "%02x", note.id[i]);
      return true;
    }
    at = (at + sizeof note.head + note.head.n_namesz + mask) & ~mask;
    at = (at + note.head.n_descsz + mask) & ~mask;
  }
  return false;
}

// A file is identified by its build ID or, without one, by its inode and the time at which that
// last changed, which no program can set. False, with errno set, if the file cannot be opened.
static bool identify(const char *path, char identity[IDENTITY_BYTES]) {
  int file = open(path, O_RDONLY | O_CLOEXEC);
  if (file < 0)
    return false;
  ElfW(Ehdr) header = {0};
  ElfW(Phdr) segments[24];
  ssize_t bytes = read(file, &header, sizeof header) == sizeof header
                      ? pread(file, segments, sizeof segments, (off_t)header.e_phoff)
                      : 0;
  bool found = false;
  for (int i = 0; !found && i < header.e_phnum && i < bytes / (ssize_t)sizeof *segments; i++)
    found = segments[i].p_type == PT_NOTE && read_build_id(file, &segments[i], identity);
  struct stat status;
  if (!found && (found = fstat(file, &status) == 0))
    snprintf(identity, IDENTITY_BYTES, "%lx.%lx.%lx.%lx.%lx", (long)status.st_dev,
             (long)status.st_ino, (long)status.st_size, (long)status.st_ctim.tv_sec,
             (long)status.st_ctim.tv_nsec);
  close(file);
  return found;
}

// ---- Running the canary program

// The canary must find the libraries that LLVM needs where this process found them. It keeps its
// own C library, though, which must match its dynamic loader.
static int add_library_folder(struct dl_phdr_info *library, size_t size, void *data) {
  (void)size;
  struct check *check = data;
  const char *name = path_basename(library->dlpi_name);
  char folder[PATH_MAX + 1];
  snprintf(check->path, PATH_MAX, "%.*s", (int)(name - library->dlpi_name), library->dlpi_name);
  if (!realpath(check->path, folder + 1) || strpbrk(folder + 1, ":;$") ||
      snprintf(check->path, PATH_MAX, "%s/libc.so.6", folder + 1) >= PATH_MAX ||
      access(check->path, F_OK) == 0)
    return 0;
  size_t length = strlen(check->library_path);
  folder[0] = strchr(check->library_path, '=') ? ':' : '=';
  const char *known = strstr(check->library_path, folder + 1);
  while (known && !strchr(":", known[strlen(folder + 1)]))
    known = strstr(known + 1, folder + 1);
  if (!known && length + strlen(folder) < sizeof check->library_path)
    memcpy(check->library_path + length, folder, strlen(folder) + 1);
  return 0;
}

// These two run in children that share this process's memory. They make raw system calls, because
// the preload library, or the host, interposes libc's functions for starting programs.
static int become_canary(void *data) {
  const struct check *check = data;
  for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
    if (dup2(check->output[1], stream) < 0 || fcntl(stream, F_SETFD, 0) < 0)
      return 1;
  syscall(SYS_execve, check->canary, check->arguments, check->environment);
  return 1;
}

static bool run_child(int (*child)(void *), char *stack, int signal_at_exit, struct check *check) {
  int status = 1;
  int pid = clone(child, stack + STACK_BYTES, CLONE_VM | CLONE_VFORK | signal_at_exit, check);
  return pid > 0 && TEMP_FAILURE_RETRY(syscall(SYS_wait4, pid, &status, __WALL, NULL)) == pid &&
         status == 0;
}

// A child that is cloned without an exit signal sends no SIGCHLD, and wait() does not see it. But
// exec gives it that signal again. So such a child stands between the host and the canary.
static int wait_for_canary(void *data) {
  struct check *check = data;
  signal(SIGCHLD, SIG_DFL); // if the host ignores it, there would be no status to wait for
  return !run_child(become_canary, check->stacks[1], SIGCHLD, check);
}

// Sets `check->line`, and returns whether that verdict will stay true.
static bool run_canary(struct check *check, const char *log_folder) {
  const char *temporary = log_folder ? log_folder : getenv("TMPDIR");
  snprintf(check->temporary, sizeof check->temporary, "TMPDIR=%s", temporary ? temporary : "");
  memcpy(check->library_path, "LD_LIBRARY_PATH", sizeof "LD_LIBRARY_PATH");
  dl_iterate_phdr(add_library_folder, check);
  check->environment[0] = check->temporary;
  check->environment[1] = strchr(check->library_path, '=') ? check->library_path : NULL;
  if (pipe2(check->output, O_CLOEXEC | O_NONBLOCK) != 0)
    return false;
  sigset_t all, old; // blocked, so that the host's handlers do not run in a child
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &old);
  bool lasts = run_child(wait_for_canary, check->stacks[0], 0, check);
  pthread_sigmask(SIG_SETMASK, &old, NULL);
  bool has_verdict = read(check->output[0], check->line, LINE_BYTES - 1) > 0;
  check->line[strcspn(check->line, "\n")] = '\0';
  close(check->output[0]);
  close(check->output[1]);
  return lasts && has_verdict;
}

// ---- The cache
//
// A verdict is stored as the target of a symbolic link. That is written and read in one step, so
// compilers that run at once need no lock, and `ulimit -f` does not apply.

#define VERDICTS "verdicts"

static bool add_name(struct check *check) {
  size_t length = strlen(check->path);
  return snprintf(check->path + length, PATH_MAX - length, "/%s", check->name) <
         (int)(PATH_MAX - length);
}

static bool load(struct check *check) {
  return add_name(check) && readlink(check->path, check->line, LINE_BYTES - 1) > 0;
}

static bool save(struct check *check) {
  return add_name(check) && (symlink(check->line, check->path) == 0 || errno == EEXIST);
}

static bool choose_log_folder(struct check *check, const char *log_folder) {
  return log_folder && snprintf(check->path, PATH_MAX, "%s", log_folder) < PATH_MAX;
}

static void find_verdict(struct check *check, const char *log_folder) {
  if ((user_cache_path(check->path, log_folder, VERDICTS) && load(check)) ||
      (choose_log_folder(check, log_folder) && load(check)))
    return;
  bool lasts = run_canary(check, log_folder);
  bool is_saved = lasts && user_cache_make(check->path, log_folder, VERDICTS) && save(check);
  if (!is_saved && check->line[0] && choose_log_folder(check, log_folder))
    save(check);
}

// Most compilers are stood in for by loading their LLVM. The canary runs the compiler itself if
// LLVM is linked into it, and lld too, since only a link shows whether the adapter fits LLVM's LTO.
static bool needs_program(const struct canary_subject *subject) {
  return subject->program &&
         (strcmp(subject->program, subject->library) == 0 ||
          (subject->preload && strcmp(path_basename(subject->program), "lld") == 0));
}

static void examine(struct check *check, const struct canary_subject *subject) {
  const char *adapter = subject->adapter;
  snprintf(check->canary, PATH_MAX, "%.*s" CANARY_FILE, (int)(path_basename(adapter) - adapter),
           adapter);
  const char *files[] = {check->canary, adapter, subject->library};
  char identities[3][IDENTITY_BYTES];
  for (size_t i = 0; i < 3; i++) {
    check->arguments[i] = files[i];
    if (!identify(files[i], identities[i])) {
      snprintf(check->line, LINE_BYTES, "cannot read %.200s: %s", files[i], strerror(errno));
      return;
    }
  }
  check->arguments[3] = needs_program(subject) ? subject->program : NULL;
  check->arguments[4] = subject->preload;
  snprintf(check->name, sizeof check->name, "%s-%s-%s%s", identities[2], identities[1],
           identities[0], check->arguments[3] ? "-run" : "");
  find_verdict(check, subject->log_folder && subject->log_folder[0] ? subject->log_folder : NULL);
}

struct canary_verdict canary_check(const struct canary_subject *subject) {
  struct canary_verdict verdict = {CANARY_FITS, ""};
  if (canary_tier_is("adapter"))
    return verdict;
  int saved_errno = errno;
  struct check *check = calloc(1, sizeof *check);
  if (check)
    examine(check, subject);
  const char *line = check && check->line[0] ? check->line : "the canary could not be started";
  const char *unfit = text_after(line, CANARY_SAYS_UNFIT);
  const char *untried = text_after(line, CANARY_SAYS_UNTRIED);
  if (strcmp(line, CANARY_SAYS_FITS) != 0) {
    verdict.outcome = unfit ? CANARY_UNFIT : CANARY_UNTRIED;
    snprintf(verdict.reason, sizeof verdict.reason, "%s%.360s",
             unfit ? "" : "no trial compile could be run: ",
             unfit     ? unfit
             : untried ? untried
                       : line);
  }
  free(check);
  errno = saved_errno;
  return verdict;
}
