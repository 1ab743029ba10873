#include "capture/recorder/log_writer.h"

#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/uio.h>
#include <unistd.h>

// Windows stay small because a link has one for each thread. The first is enough for a small file.
enum { FIRST_WINDOW_BYTES = 32 * 1024, WINDOW_BYTES = 128 * 1024 };

enum { KEEP_FREE_BYTES = 64 * 1024 * 1024 };

_Static_assert(sizeof(struct log_header) <= LOG_HEADER_BYTES, "the header must fit its page");

// The build may need this disk too, so logs never take its last 64 MB, or quarter if that is less.
static bool leaves_room(int file, size_t bytes) {
  struct statvfs disk;
  if (fstatvfs(file, &disk) != 0 || !disk.f_blocks)
    return true;
  uint64_t quarter = (uint64_t)disk.f_blocks * disk.f_frsize / 4;
  uint64_t keep_free = quarter < KEEP_FREE_BYTES ? quarter : KEEP_FREE_BYTES;
  return (uint64_t)(geteuid() ? disk.f_bavail : disk.f_bfree) * disk.f_frsize >= keep_free + bytes;
}

// Writes `bytes` at the end of the file, or as many zeros if `from` is NULL. False with errno set
// on failure. Zeros reserve space as posix_fallocate() does. But a log is deleted before it reaches
// the disk, so they cost the file system a third as much.
static bool append(struct log_writer *writer, int file, const char *from, size_t bytes) {
  static char zeros[4096];
  // Growing a file past `ulimit -f` would raise SIGXFSZ, which kills.
  struct rlimit limit;
  if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < writer->file_bytes + bytes) {
    errno = EFBIG;
    return false;
  }
  if (!leaves_room(file, bytes)) {
    errno = ENOSPC;
    return false;
  }
  for (size_t done = 0; done < bytes;) {
    struct iovec parts[WINDOW_BYTES / sizeof zeros];
    int count = 0;
    for (size_t at = done; at < bytes && count < (int)COUNT_OF(parts); at += parts[count++].iov_len)
      parts[count] = from ? (struct iovec){(char *)from + at, bytes - at}
                          : (struct iovec){zeros, MIN(bytes - at, sizeof zeros)};
    ssize_t written = TEMP_FAILURE_RETRY(pwritev(file, parts, count, (off_t)writer->file_bytes));
    if (written < 0)
      return false;
    done += (size_t)written;
    writer->file_bytes += (size_t)written;
  }
  return true;
}

// Returns NULL with errno set on failure.
static void *reserve_and_map(struct log_writer *writer, int file, size_t offset, size_t bytes) {
  size_t end = offset + bytes;
  if (end > writer->file_bytes && !append(writer, file, NULL, end - writer->file_bytes))
    return NULL;
  void *mapping = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, (off_t)offset);
  return mapping == MAP_FAILED ? NULL : mapping;
}

static bool is_this_log(const struct log_writer *writer, int file) {
  struct stat status;
  return fstat(file, &status) == 0 && status.st_dev == writer->device &&
         status.st_ino == writer->inode;
}

// Moves a descriptor above 2. If the host was started with stdout closed, say, the log would
// otherwise get that number and receive the host's output.
static int above_standard_streams(int file) {
  if (file < 0 || file > STDERR_FILENO)
    return file;
  int moved = fcntl(file, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  close(file);
  return moved;
}

static void *map_memory(size_t bytes) {
  void *mapping = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return mapping == MAP_FAILED ? NULL : mapping;
}

int log_writer_open(struct log_writer *writer, const struct log_header *header) {
  writer->window_offset = LOG_HEADER_BYTES;
  if (!writer->path[0]) {
    writer->lock = -1;
    return (writer->header = map_memory(LOG_HEADER_BYTES)) ? 0 : errno;
  }
  int file =
      above_standard_streams(open(writer->path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0644));
  if (file < 0)
    return errno;
  struct stat status;
  if (flock(file, LOCK_EX | LOCK_NB) != 0 || fstat(file, &status) != 0 ||
      !(writer->header = reserve_and_map(writer, file, 0, LOG_HEADER_BYTES))) {
    int failure = errno;
    close(file);
    unlink(writer->path);
    return failure;
  }
  writer->lock = file;
  writer->device = status.st_dev;
  writer->inode = status.st_ino;
  *writer->header = *header;
  writer->header->version = LOG_VERSION;
  __atomic_store_n(&writer->header->magic, LOG_MAGIC, __ATOMIC_RELEASE);
  return 0;
}

void log_writer_close(struct log_writer *writer) {
  if (writer->window)
    munmap(writer->window, writer->window_bytes);
  munmap(writer->header, LOG_HEADER_BYTES);
  if (is_this_log(writer, writer->lock))
    close(writer->lock);
}

void log_writer_stop(struct log_writer *writer, int cause) {
  if (!writer->header->stop_errno)
    writer->header->stop_errno = (uint32_t)cause;
  writer->end = writer->next;
}

// -1 if the log has no file, or with errno set on failure.
static int reopen(const struct log_writer *writer) {
  return writer->path[0] ? above_standard_streams(open(writer->path, O_RDWR | O_CLOEXEC)) : -1;
}

// Replaces the window with one in which `bytes` fit from `position` on. It leaves the old one
// mapped.
static bool map_window(struct log_writer *writer, int file, size_t position, size_t bytes) {
  size_t page = (size_t)sysconf(_SC_PAGESIZE), kept = position % page;
  size_t size = MAX(writer->window ? WINDOW_BYTES : FIRST_WINDOW_BYTES, kept + bytes);
  size = (size + page - 1) / page * page;
  char *window = file >= 0         ? reserve_and_map(writer, file, position - kept, size)
                 : writer->path[0] ? NULL
                                   : map_memory(size);
  if (!window)
    return false;
  writer->window = window;
  writer->window_bytes = size;
  writer->window_offset = (off_t)(position - kept);
  writer->next = (uint64_t *)(window + kept);
  writer->end = (uint64_t *)(window + size);
  return true;
}

bool log_writer_slide(struct log_writer *writer, size_t bytes) {
  if (writer->header->stop_errno)
    return false;
  int saved_errno = errno, file = reopen(writer);
  char *old = writer->window;
  size_t old_bytes = writer->window_bytes;
  bool moved = map_window(writer, file, log_writer_length(writer), bytes);
  if (!moved)
    log_writer_stop(writer, errno);
  else if (old)
    munmap(old, old_bytes);
  if (file >= 0)
    close(file);
  errno = saved_errno;
  return moved;
}

// A payload that is larger than a window, such as bitcode, goes straight to the file. Mapping it
// would add its size to the compiler's memory.
static void record_large(struct log_writer *writer, enum log_type type, struct slice payload) {
  char *start = log_writer_reserve(writer, 0), *old = writer->window;
  if (!start)
    return;
  int saved_errno = errno, file = reopen(writer);
  size_t old_bytes = writer->window_bytes, mapped = (size_t)((char *)writer->end - start);
  size_t after = log_writer_length(writer) + sizeof *writer->next + log_padded(payload.length);
  uint64_t *word = writer->next;
  if (file >= 0 && append(writer, file, payload.bytes + mapped, payload.length - mapped) &&
      map_window(writer, file, after, sizeof *word)) {
    memcpy(start, payload.bytes, mapped);
    __atomic_store_n(word, log_record_word(type, payload.length), __ATOMIC_RELEASE);
    munmap(old, old_bytes);
  } else {
    log_writer_stop(writer, errno);
  }
  if (file >= 0)
    close(file);
  errno = saved_errno;
}

void *log_writer_reserve(struct log_writer *writer, uint64_t most) {
  if (most > UINT32_MAX) {
    log_writer_stop(writer, EOVERFLOW);
    return NULL;
  }
  size_t words = 1 + log_padded(most) / 8;
  if ((size_t)(writer->end - writer->next) < words && !log_writer_slide(writer, 8 * words))
    return NULL;
  return writer->next + 1;
}

void log_writer_record(struct log_writer *writer, enum log_type type, struct slice fixed,
                       struct slice bulk, const struct slice *strings, size_t string_count) {
  uint64_t most = fixed.length + bulk.length;
  for (size_t i = 0; i < string_count; i++)
    most += strings[i].length + 1;
  if (most == bulk.length && most > writer->window_bytes + WINDOW_BYTES && most <= UINT32_MAX &&
      writer->path[0]) {
    record_large(writer, type, bulk);
    return;
  }
  char *start = log_writer_reserve(writer, most), *out = start;
  if (!start)
    return;
  out = fixed.length ? mempcpy(out, fixed.bytes, fixed.length) : out;
  out = bulk.length ? mempcpy(out, bulk.bytes, bulk.length) : out;
  for (const struct slice *text = strings; string_count--; text++) {
    if (text->length)
      out = mempcpy(out, text->bytes, strnlen(text->bytes, text->length));
    out++; // skips the NUL: reserved space is already zero
  }
  log_writer_commit(writer, type, (size_t)(out - start));
}
