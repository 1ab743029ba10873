#include "capture/recorder/self.h"

#include "base/clock.h"
#include "base/loaded.h"
#include "base/memory.h"
#include "capture/recorder/recorder.h"
#include "wire/command.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

static const char *own_tier = "";
static const void *in_llvm;

void recorder_set_tier(const char *tier, const void *llvm) {
  own_tier = tier;
  in_llvm = llvm;
}

void self_describe(struct log_writer *writer, struct log_process llvm) {
  char directory[PATH_MAX], program[PATH_MAX], library[PATH_MAX];
  if (!getcwd(directory, sizeof directory))
    directory[0] = '\0';
  command_program(program);
  const char *holder = loaded_file_at(in_llvm).dlpi_name;
  if (holder)
    holder = holder[0] ? realpath(holder, library) : program;
  struct slice strings[] = {slice_of(directory), slice_of(program), slice_of(holder ? holder : ""),
                            slice_of(own_tier)};
  log_writer_record(writer, LOG_PROCESS, BYTES_OF(llvm), NO_BYTES, strings, COUNT_OF(strings));

  struct command command;
  if (command_read(&command)) {
    log_writer_record(writer, LOG_ARGUMENTS, NO_BYTES,
                      (struct slice){command.bytes, command.length}, NULL, 0);
    command_free(&command);
  }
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
