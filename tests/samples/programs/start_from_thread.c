// start_from_thread HOW PROGRAM [COUNT]: starts PROGRAM through the libc function HOW, from a
// thread with a 16 kB stack, with COUNT more arguments and COUNT more environment variables. Prints
// how that went, and writes to the file "stack" how many bytes of its stack the thread used.
//
// For the ways with "chdir" in their names, and for execveat, PROGRAM is relative to "folder".
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { STACK_BYTES = 16 * 1024, GUARD_BYTES = 1024 * 1024, UNUSED = 0xa5 };

// As a program calls them that was linked against a glibc before 2.15.
__typeof__(posix_spawn) old_posix_spawn, old_posix_spawnp;
__asm__(".symver old_posix_spawn, posix_spawn@GLIBC_2.2.5");
__asm__(".symver old_posix_spawnp, posix_spawnp@GLIBC_2.2.5");

static const char *how;
static char **arguments;
static posix_spawn_file_actions_t actions;
static int failure, status;

static int is(const char *name) {
  return strcmp(how, name) == 0;
}

static void exec_program(char *program) {
  if (is("execve"))
    execve(program, arguments, environ);
  else if (is("execv"))
    execv(program, arguments);
  else if (is("execvp"))
    execvp(program, arguments);
  else if (is("execvpe"))
    execvpe(program, arguments, environ);
  else if (is("execl"))
    execl(program, program, (char *)NULL);
  else if (is("execlp"))
    execlp(program, program, (char *)NULL);
  else if (is("execle"))
    execle(program, program, (char *)NULL, environ);
  else if (is("fexecve"))
    fexecve(open(program, O_PATH), arguments, environ);
  else if (is("execveat"))
    execveat(open("folder", O_PATH), program, arguments, environ, 0);
  else if (is("execveat-empty"))
    execveat(open(program, O_PATH), "", arguments, environ, AT_EMPTY_PATH);
}

static void *start(void *program) {
  pid_t pid = 0;
  if (is("system")) {
    status = system(program);
  } else if (is("popen")) {
    FILE *input = popen(program, "w");
    status = input ? pclose(input) : -1;
  } else if (strstr(how, "exec")) {
    // The child runs on this thread's stack, and leaves its errno here.
    // NOLINTBEGIN(*vfork,*Vfork,bugprone-unsafe-functions): shells do this, so it has to work
    if ((pid = vfork()) == 0) {
      exec_program(program);
      failure = errno;
      _exit(0);
    }
    // NOLINTEND(*vfork,*Vfork,bugprone-unsafe-functions)
  } else {
    __typeof__(posix_spawn) *spawn = is("old_posix_spawn")         ? old_posix_spawn
                                     : is("old_posix_spawnp")      ? old_posix_spawnp
                                     : strstr(how, "posix_spawnp") ? posix_spawnp
                                                                   : posix_spawn;
    if (strstr(how, "cancelled")) // which posix_spawn() does not act on
      pthread_cancel(pthread_self());
    failure = spawn(&pid, program, &actions, NULL, arguments, environ);
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
  }
  if (pid)
    waitpid(pid, &status, 0);
  return NULL;
}

static void add_actions(void) {
  posix_spawn_file_actions_init(&actions);
  if (strstr(how, "-chdir")) {
    posix_spawn_file_actions_addchdir_np(&actions, "folder/inner");
    posix_spawn_file_actions_addclose(&actions, 50);
    posix_spawn_file_actions_addchdir_np(&actions, "..");
  } else if (strstr(how, "-fchdir")) {
    posix_spawn_file_actions_addfchdir_np(&actions, open("folder", O_RDONLY));
  } else if (strstr(how, "-reopened_chdir")) {
    posix_spawn_file_actions_addchdir_np(&actions, "folder/inner");
    posix_spawn_file_actions_addopen(&actions, 50, "..", O_RDONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, 50, 51);
    posix_spawn_file_actions_addfchdir_np(&actions, 51);
  }
}

int main(int argc, char **argv) {
  if (argc < 3)
    return 90;
  how = argv[1];
  size_t count = argc > 3 ? strtoul(argv[3], NULL, 10) : 0, inherited = 0;
  while (environ[inherited])
    inherited++;
  char **variables = (char **)calloc(count + inherited + 1, sizeof *variables);
  arguments = (char **)calloc(count + 2, sizeof *arguments);
  arguments[0] = argv[2];
  for (size_t i = 0; i < count; i++)
    variables[i] = arguments[i + 1] = "A=1";
  memcpy((void *)(variables + count), (void *)environ, inherited * sizeof *environ);
  environ = variables;
  add_actions();

  char *guard =
      mmap(NULL, GUARD_BYTES + STACK_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  unsigned char *stack = (unsigned char *)guard + GUARD_BYTES;
  mprotect(stack, STACK_BYTES, PROT_READ | PROT_WRITE);
  memset(stack, UNUSED, STACK_BYTES);
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstack(&attributes, stack, STACK_BYTES);
  pthread_t thread;
  void *result;
  if (pthread_create(&thread, &attributes, start, argv[2]) != 0 || pthread_join(thread, &result))
    return 91;
  printf("%s: %s, status %d%s\n", how, strerror(failure), status, result ? ", cancelled" : "");
  size_t unused = 0;
  while (stack[unused] == UNUSED)
    unused++;
  int file = open("stack", O_WRONLY | O_CREAT | O_APPEND, 0666);
  return file < 0 || dprintf(file, "%zu\n", STACK_BYTES - unused) < 0;
}
