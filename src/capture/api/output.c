// Writes a session's recording by running `optscope import` on its logs. In a separate process, a
// crash cannot hurt the host, and the host need not link SQLite or our other libraries.
#include "capture/api/api.h"

#include "base/text.h"
#include "wire/log_format.h"
#include "wire/notices.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

// Each log is hard-linked into every session's folder, so the folders must share a file system.
static const char *parent_of_folders(void) {
  const char *const choices[] = {getenv(LOG_FOLDER_VARIABLE), getenv("TMPDIR")};
  for (size_t i = 0; i < COUNT_OF(choices); i++)
    if (choices[i] && choices[i][0] == '/' && access(choices[i], W_OK) == 0)
      return choices[i];
  return "/tmp";
}

static bool make_notice_board(const char *folder) {
  int directory = open(folder, O_PATH | O_CLOEXEC);
  int file =
      directory < 0 ? -1 : openat(directory, NOTICES_FILE, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
  int failure = file < 0 ? errno : posix_fallocate(file, 0, sizeof(struct notice_board));
  if (file >= 0)
    close(file);
  if (directory >= 0)
    close(directory);
  errno = failure;
  return !failure;
}

optscope_status output_start(struct output *output, const char *path) {
  char here[PATH_MAX] = ""; // saved now, since the program may change directory
  if (path[0] != '/' && !getcwd(here, sizeof here))
    return api_fail(OPTSCOPE_SYSTEM_FAILED, "the working directory: %s", strerror(errno));
  if (!path[0] ||
      snprintf(output->path, PATH_MAX, "%s%s%s", here, here[0] ? "/" : "", path) >= PATH_MAX)
    return api_fail(OPTSCOPE_MISUSE, "the output's path is empty or too long");
  char *slash = strrchr(output->path, '/');
  snprintf(here, sizeof here, "%.*s", (int)(slash + 1 - output->path), output->path);
  if (access(here, W_OK) != 0)
    return api_fail(OPTSCOPE_SYSTEM_FAILED, "%s: %s", path, strerror(errno));
  snprintf(output->folder, PATH_MAX, "%s/optscope-XXXXXX", parent_of_folders());
  if (!mkdtemp(output->folder))
    return api_fail(OPTSCOPE_SYSTEM_FAILED, "%s: %s", output->folder, strerror(errno));
  if (make_notice_board(output->folder))
    return OPTSCOPE_OK;
  api_fail(OPTSCOPE_SYSTEM_FAILED, "%s: %s", output->folder, strerror(errno));
  output_discard(output);
  return OPTSCOPE_SYSTEM_FAILED;
}

void output_discard(const struct output *output) {
  DIR *folder = opendir(output->folder);
  int directory = folder ? dirfd(folder) : -1;
  for (struct dirent *entry; directory >= 0 && (entry = readdir(folder));)
    unlinkat(directory, entry->d_name, 0);
  if (folder)
    closedir(folder);
  rmdir(output->folder);
}

static bool has_logs(const struct output *output) {
  bool found = false;
  DIR *folder = opendir(output->folder);
  for (struct dirent *entry; folder && !found && (entry = readdir(folder));)
    found = strstr(entry->d_name, LOG_SUFFIX) != NULL;
  if (folder)
    closedir(folder);
  return found;
}

// Returns 0 or an errno value.
static int start_import(const struct output *output, const char *program, int messages,
                        pid_t *child) {
  const char *const words[] = {program, "import", "-o", output->path, output->folder, NULL};
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, messages, STDERR_FILENO);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
  int failure = posix_spawn(child, program, &actions, NULL, (char *const *)words, environ);
  posix_spawn_file_actions_destroy(&actions);
  return failure;
}

// Reads `file` to its end, and keeps as much as fits in `text`.
static void read_messages(int file, char *text, size_t size) {
  char rest[512];
  size_t length = 0;
  for (ssize_t got = 1; got > 0 || (got < 0 && errno == EINTR);) {
    bool fits = length + 1 < size;
    got = read(file, fits ? text + length : rest, fits ? size - 1 - length : sizeof rest);
    length += fits && got > 0 ? (size_t)got : 0;
  }
  text[length - (length && text[length - 1] == '\n')] = '\0';
}

// The host may ignore SIGCHLD or reap our child, so success means that the output has a new inode.
static optscope_status import(const struct output *output) {
  char program[PATH_MAX], text[1024];
  llvm_installed_path(program, "../bin/optscope");
  struct stat before = {0}, after;
  stat(output->path, &before);
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0)
    return api_fail(OPTSCOPE_SYSTEM_FAILED, "cannot make a pipe: %s", strerror(errno));
  pid_t child;
  int failure = start_import(output, program, ends[1], &child);
  close(ends[1]);
  read_messages(ends[0], text, sizeof text);
  close(ends[0]);
  if (failure)
    return api_fail(OPTSCOPE_SYSTEM_FAILED, "cannot run %s: %s", program, strerror(failure));
  while (waitpid(child, NULL, 0) < 0 && errno == EINTR)
    continue;
  if (stat(output->path, &after) == 0 && after.st_ino != before.st_ino)
    return OPTSCOPE_OK;
  const char *cause = text_after(text, "optscope: ");
  return api_fail(OPTSCOPE_SYSTEM_FAILED, "%s was not written: %s", output->path,
                  cause ? cause : text);
}

optscope_status output_write(const struct output *output) {
  optscope_status status =
      has_logs(output) ? import(output)
                       : api_fail(OPTSCOPE_NOTHING_RECORDED,
                                  "no pass was recorded, so %s is not written", output->path);
  output_discard(output);
  return status;
}
