#include "recorder/self.h"

#include "base/clock.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LARGEST_FILE_BYTES = 8 * 1024 * 1024 };

// The bytes are the caller's to free. They are NULL if the file is unreadable or too large.
static struct iovec read_whole(const char *path) {
  struct iovec none = {NULL, 0}, contents = none;
  int file = open(path, O_RDONLY | O_CLOEXEC);
  if (file < 0)
    return none;
  ssize_t got = 1;
  for (size_t capacity = 0; got > 0;) {
    if (contents.iov_len == capacity) {
      capacity = capacity ? 2 * capacity : 4096;
      void *larger = capacity > LARGEST_FILE_BYTES ? NULL : realloc(contents.iov_base, capacity);
      if (!larger)
        break;
      contents.iov_base = larger;
    }
    got = read(file, (char *)contents.iov_base + contents.iov_len, capacity - contents.iov_len);
    contents.iov_len += got > 0 ? (size_t)got : 0;
  }
  close(file);
  if (got == 0)
    return contents;
  free(contents.iov_base);
  return none;
}

// Build tools delete a response file as soon as its command ends, so it has to be read here.
static void copy_response_file(struct log_writer *writer, char *argument) {
  struct stat status;
  if (stat(argument + 1, &status) != 0 || !S_ISREG(status.st_mode))
    return; // reading a pipe would take bytes from the host
  struct iovec strings[] = {{argument, strlen(argument)}, read_whole(argument + 1)};
  if (strings[1].iov_base)
    log_writer_record(writer, LOG_RESPONSE_FILE, NULL, 0, strings, 2);
  free(strings[1].iov_base);
}

void self_program(char path[PATH_MAX]) {
  ssize_t length = readlink("/proc/self/exe", path, PATH_MAX - 1);
  path[length > 0 ? length : 0] = '\0';
}

void self_describe(struct log_writer *writer, struct log_process llvm) {
  char directory[PATH_MAX], program[PATH_MAX];
  if (!getcwd(directory, sizeof directory))
    directory[0] = '\0';
  self_program(program);
  struct iovec strings[] = {{directory, strlen(directory)}, {program, strlen(program)}};
  log_writer_record(writer, LOG_PROCESS, &llvm, sizeof llvm, strings, 2);

  struct iovec command = read_whole("/proc/self/cmdline");
  char *words = command.iov_base;
  if (command.iov_len && words[command.iov_len - 1] == '\0') {
    log_writer_record(writer, LOG_ARGUMENTS, words, command.iov_len, NULL, 0);
    for (char *word = words; word < words + command.iov_len; word += strlen(word) + 1)
      if (word[0] == '@')
        copy_response_file(writer, word);
  }
  free(words);
}

// getrusage's peak includes that of the program that this one replaced, such as a large build tool
// that spawned it. VmHWM does not. 0 if it is unknown.
static uint64_t high_water_kilobytes(void) {
  char status[2048];
  int file = open("/proc/self/status", O_RDONLY | O_CLOEXEC);
  if (file < 0)
    return 0;
  ssize_t length = read(file, status, sizeof status - 1);
  close(file);
  status[length > 0 ? length : 0] = '\0';
  const char *field = strstr(status, "VmHWM:");
  return field ? strtoull(field + strlen("VmHWM:"), NULL, 10) : 0;
}

void self_note_usage(struct log_header *header) {
  uint64_t kilobytes = high_water_kilobytes();
  struct rusage usage;
  if (!kilobytes && getrusage(RUSAGE_SELF, &usage) == 0)
    kilobytes = (uint64_t)usage.ru_maxrss;
  header->peak_bytes = 1024 * kilobytes;
  header->usage_cpu_ns = clock_read(CLOCK_PROCESS_CPUTIME_ID);
  header->usage_wall_ns = clock_read(CLOCK_MONOTONIC);
}
