// launch HOW PROGRAM [ROOT]: starts PROGRAM through the libc function HOW, inside ROOT if given.
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static int spawn(const char *how, char *const argv[]) {
  pid_t pid;
  int status;
  int failed = strcmp(how, "posix_spawn") == 0
                   ? posix_spawn(&pid, argv[0], NULL, NULL, argv, environ)
                   : posix_spawnp(&pid, argv[0], NULL, NULL, argv, environ);
  return failed || waitpid(pid, &status, 0) != pid ? -1 : status;
}

int main(int argc, char **argv) {
  if (argc < 3 || (argc > 3 && (chroot(argv[3]) != 0 || chdir("/") != 0)))
    return 90;
  const char *how = argv[1];
  char *program = argv[2], *arguments[] = {program, NULL};
  if (strncmp(how, "posix_spawn", strlen("posix_spawn")) == 0)
    return spawn(how, arguments) != 0;
  if (strcmp(how, "system") == 0)
    return system(program) != 0;
  if (strcmp(how, "popen") == 0) {
    FILE *input = popen(program, "w");
    return !input || pclose(input) != 0;
  }
  if (strcmp(how, "execve") == 0)
    execve(program, arguments, environ);
  else if (strcmp(how, "execv") == 0)
    execv(program, arguments);
  else if (strcmp(how, "execvp") == 0)
    execvp(program, arguments);
  else if (strcmp(how, "execvpe") == 0)
    execvpe(program, arguments, environ);
  else if (strcmp(how, "execl") == 0)
    execl(program, program, (char *)NULL);
  else if (strcmp(how, "execlp") == 0)
    execlp(program, program, (char *)NULL);
  else if (strcmp(how, "execle") == 0)
    execle(program, program, (char *)NULL, environ);
  else if (strcmp(how, "fexecve") == 0)
    fexecve(open(program, O_RDONLY), arguments, environ);
  return 91;
}
