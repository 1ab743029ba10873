#include "base/file.h"

#include "base/path.h"
#include "base/text.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

bool file_read(const char *path, size_t limit, struct buffer *out, struct error *error) {
  out->length = 0;
  struct stat status;
  if (stat(path, &status) != 0)
    return error_from_errno(error, "%s", path);
  if (!S_ISREG(status.st_mode))
    return error_set(error, "%s: it is not a regular file", path);
  if ((size_t)status.st_size > limit)
    return error_set(error, "%s: it is over %zu MB", path, limit >> 20);
  int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  size_t size = (size_t)status.st_size;
  char *bytes = buffer_reserve(out, size);
  ssize_t got = file < 0 ? -1 : 1;
  while (got > 0 && (got = read(file, bytes + out->length, size - out->length)) > 0)
    out->length += (size_t)got;
  if (got < 0)
    error_from_errno(error, "%s", path);
  if (file >= 0)
    close(file);
  return got == 0;
}

bool file_map(const char *path, struct slice *bytes, struct error *error) {
  *bytes = (struct slice){0};
  int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (file < 0)
    return error_from_errno(error, "%s", path);
  struct stat status;
  void *mapped = MAP_FAILED;
  if (fstat(file, &status) != 0 || !S_ISREG(status.st_mode) || !status.st_size)
    error_set(error, "%s: it is empty, or not a regular file", path);
  else if ((mapped = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_SHARED, file, 0)) ==
           MAP_FAILED)
    error_from_errno(error, "%s", path);
  else
    *bytes = (struct slice){mapped, (size_t)status.st_size};
  close(file);
  return mapped != MAP_FAILED;
}

void file_unmap(struct slice bytes) {
  if (bytes.bytes)
    munmap((void *)bytes.bytes, bytes.length);
}

bool file_write(const char *path, struct slice bytes, mode_t mode, struct error *error) {
  int file = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOFOLLOW, mode);
  ssize_t sent = file < 0 ? -1 : 0;
  for (size_t done = 0; sent >= 0 && done < bytes.length; done += (size_t)sent)
    sent = write(file, bytes.bytes + done, bytes.length - done);
  bool written = sent >= 0 || error_from_errno(error, "%s", path);
  if (file >= 0 && close(file) != 0 && written)
    written = error_from_errno(error, "%s", path);
  return written;
}

bool file_make_folders(const char *path, mode_t mode, struct error *error) {
  struct stat status;
  if (mkdir(path, mode) == 0 ||
      (errno == EEXIST && stat(path, &status) == 0 && S_ISDIR(status.st_mode)))
    return true;
  SCOPED(arena) arena = {0};
  const char *parent = path_folder(&arena, path);
  errno = errno == EEXIST ? ENOTDIR : errno;
  return errno == ENOENT && strcmp(parent, path) != 0
             ? file_make_folders(parent, mode, error) &&
                   (mkdir(path, mode) == 0 || errno == EEXIST ||
                    error_from_errno(error, "%s", path))
             : error_from_errno(error, "%s", path);
}

bool file_is_regular(const char *path) {
  struct stat status;
  return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

bool file_copy(const char *from, const char *to, struct error *error) {
  int source = open(from, O_RDONLY | O_CLOEXEC);
  if (source < 0)
    return error_from_errno(error, "%s", from);
  struct stat status = {0};
  fstat(source, &status);
  int target = open(to, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOFOLLOW,
                    (status.st_mode & 0666) | 0600);
  ssize_t sent = target < 0 ? -1 : 1;
  while (sent > 0)
    sent = sendfile(target, source, NULL, 1 << 30);
  bool copied = sent == 0 || error_from_errno(error, "%s", to);
  if (target >= 0 && close(target) != 0 && copied)
    copied = error_from_errno(error, "%s", to);
  if (target >= 0 && !copied)
    unlink(to);
  close(source);
  return copied;
}

DEFINE_ORDER(compare_paths, const char *, strcmp(*a, *b))

bool file_list(struct arena *arena, const char *folder, const char *suffix, string_list *paths,
               struct error *error) {
  DIR *entries = opendir(folder);
  if (!entries)
    return error_from_errno(error, "%s", folder);
  for (struct dirent *entry; (entry = readdir(entries));)
    if (text_ends_with(entry->d_name, suffix) && strcmp(entry->d_name, ".") != 0 &&
        strcmp(entry->d_name, "..") != 0)
      VECTOR_PUSH(paths, arena_format(arena, "%s/%s", folder, entry->d_name));
  closedir(entries);
  VECTOR_SORT(paths, compare_paths);
  return true;
}

uint64_t file_stamp(const char *path, uint64_t seed) {
  struct stat status = {0};
  stat(path, &status);
  int64_t facts[] = {status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
  return map_hash(facts, sizeof facts, map_hash_string(path, seed));
}

bool file_is_same(const char *first, const char *second) {
  struct stat a, b;
  return stat(first, &a) == 0 && stat(second, &b) == 0 && a.st_dev == b.st_dev &&
         a.st_ino == b.st_ino;
}
