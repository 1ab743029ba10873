#include "base/file.h"

#include "base/path.h"
#include "base/text.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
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

bool file_is_regular(const char *path) {
  struct stat status;
  return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

bool file_copy(const char *from, const char *to, struct error *error) {
  int source = open(from, O_RDONLY | O_CLOEXEC);
  if (source < 0)
    return error_from_errno(error, "%s", from);
  int target = open(to, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOFOLLOW, 0666);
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

static bool flush_to_disk(const char *path) {
  int file = open(path, O_RDONLY | O_CLOEXEC);
  if (file < 0)
    return false;
  bool flushed = fsync(file) == 0 || errno == EINVAL;
  close(file);
  return flushed;
}

bool file_can_replace(const char *path, struct error *error) {
  struct stat status;
  if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
    return error_set(error, "%s: it is not a regular file", path);
  struct arena arena = {0};
  bool writable = access(arena_format(&arena, "%s/.", path_folder(&arena, path)), W_OK) == 0 ||
                  error_from_errno(error, "%s", path);
  arena_free(&arena);
  return writable;
}

// A second name for the old file, so that `path` is never missing. Not every file system has links.
static void keep_backup(const char *path, const char *backup) {
  if (access(path, F_OK) != 0)
    return;
  unlink(backup);
  if (link(path, backup) != 0)
    rename(path, backup);
}

bool file_replace(const char *from, const char *to, const char *backup, struct error *error) {
  if (!file_can_replace(to, error))
    return false;
  struct arena arena = {0};
  const char *beside =
      arena_format(&arena, "%s/.optscope-%ld.tmp", path_folder(&arena, to), (long)getpid());
  bool moved = rename(from, beside) == 0;
  bool replaced = moved || file_copy(from, beside, error);
  if (replaced && (replaced = flush_to_disk(beside))) {
    keep_backup(to, backup);
    replaced = rename(beside, to) == 0;
  }
  if (!replaced) {
    error_from_errno(error, "%s", to);
    if (!moved || rename(beside, from) != 0)
      unlink(beside);
  }
  arena_free(&arena);
  return replaced;
}

static int compare_paths(const void *a, const void *b) {
  return strcmp(*(const char *const *)a, *(const char *const *)b);
}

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
