// The streams are reused and never destroyed: the destructor ends the process if a write has
// failed.
#include "capture/portable/memory_file.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct memory_file *idle;

static struct memory_file *make_file(void) {
  // If the host has closed its standard output, our file must not take that number.
  int made = memfd_create("optscope", MFD_CLOEXEC);
  if (made < 0)
    return NULL;
  int descriptor = fcntl(made, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  close(made);
  struct memory_file *file = descriptor < 0 ? NULL : calloc(1, sizeof *file);
  if (!file) {
    close(descriptor);
    return NULL;
  }
  file->descriptor = descriptor;
  file->owner = getpid();
  llvm.make_stream(&file->stream, descriptor, false, false, 0);
  return file;
}

struct memory_file *memory_file_open(void) {
  struct rlimit limit;
  if (!llvm.make_stream || !llvm.seek_stream || getrlimit(RLIMIT_FSIZE, &limit) != 0 ||
      limit.rlim_cur != RLIM_INFINITY)
    return NULL;
  pthread_mutex_lock(&mutex);
  struct memory_file *file = idle && idle->owner == getpid() ? idle : NULL; // not across fork()
  idle = file ? file->next_idle : NULL;
  pthread_mutex_unlock(&mutex);
  return file ? file : make_file();
}

void memory_file_read(int descriptor, void (*use)(void *context, struct slice text),
                      void *context) {
  struct stat status;
  void *bytes = fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode) && status.st_size
                    ? mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0)
                    : MAP_FAILED;
  if (bytes == MAP_FAILED)
    return;
  use(context, (struct slice){bytes, (size_t)status.st_size});
  munmap(bytes, (size_t)status.st_size);
}

void memory_file_close(struct memory_file *file, void (*use)(void *context, struct slice text),
                       void *context) {
  llvm.seek_stream(&file->stream, 0); // which flushes it
  memory_file_read(file->descriptor, use, context);
  if (ftruncate(file->descriptor, 0) != 0)
    return;
  pthread_mutex_lock(&mutex);
  file->next_idle = idle;
  idle = file;
  pthread_mutex_unlock(&mutex);
}
