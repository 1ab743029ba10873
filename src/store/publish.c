#include "store/publish.h"

#include "base/file.h"
#include "base/path.h"
#include "store/reader.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *old_path(struct arena *arena, const char *path) {
  return arena_format(arena, "%s.old", path);
}

static bool check_one(struct arena *arena, const char *path, struct output_rules rules,
                      struct error *error) {
  return output_file_target(arena, path) ? output_file_check(path, &output_recording, rules, error)
                                         : error_set(error, "%s: it is not a regular file", path);
}

bool publish_check(const char *path, bool is_update, struct output_rules rules,
                   struct error *error) {
  struct stat status;
  bool exists = stat(path, &status) == 0;
  SCOPED_DATABASE database = {0};
  if (is_update && exists && status.st_size && !store_read(&database, path, error))
    return false;
  SCOPED(arena) arena = {0};
  return check_one(&arena, path, rules, error) &&
         (!exists || check_one(&arena, old_path(&arena, path), rules, error));
}

// The lock is flock() on a file beside the recording, which the holder deletes on release. So after
// waiting, check that the locked file is still the one at that path.
void publish_lock(struct publish_lock *lock, const char *path) {
  SCOPED(arena) arena = {0};
  const char *target = output_file_target(&arena, path);
  const char *name = target ? arena_format(&arena, "%s/.%s.lock", path_folder(&arena, target),
                                           path_basename(target))
                            : NULL;
  while (name && !lock->path) {
    int file = open(name, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666);
    if (file < 0)
      break;
    struct stat held, named;
    bool is_locked = flock(file, LOCK_EX) == 0 && fstat(file, &held) == 0;
    if (is_locked && lstat(name, &named) == 0 && named.st_ino == held.st_ino) {
      *lock = (struct publish_lock){strdup(name), file};
      break;
    }
    bool is_unsupported = !is_locked && errno != EINTR;
    close(file);
    if (is_unsupported) {
      unlink(name);
      break;
    }
  }
}

void publish_unlock(struct publish_lock *lock) {
  if (!lock->path)
    return;
  unlink(lock->path);
  close(lock->file);
  free(lock->path);
  lock->path = NULL;
}

// Only root may give a file away. If even the group cannot be kept, the new group gets no access.
static bool copy_permissions(const struct stat *old, const char *path) {
  bool has_group = chown(path, old->st_uid, old->st_gid) == 0 || chown(path, -1, old->st_gid) == 0;
  return chmod(path, old->st_mode & (has_group ? 0777 : 0707)) == 0;
}

static bool flush_to_disk(const char *path) {
  int file = open(path, O_RDONLY | O_CLOEXEC);
  if (file < 0)
    return false;
  bool flushed = fsync(file) == 0 || errno == EINVAL;
  close(file);
  return flushed;
}

// A program such as the sqlite3 shell leaves these files beside a database. SQLite would apply them
// to whatever database has that name next, so they go with the old recording, or are deleted.
static void move_journals(struct arena *arena, const char *target, const char *backup) {
  static const char *const suffixes[] = {"-wal", "-shm", "-journal"};
  for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
    const char *journal = arena_format(arena, "%s%s", target, suffixes[i]);
    const char *moved = backup ? arena_format(arena, "%s%s", backup, suffixes[i]) : NULL;
    if (moved)
      unlink(moved);
    if (!moved || rename(journal, moved) != 0)
      unlink(journal);
  }
}

void publish_drop_journals(const char *path) {
  SCOPED(arena) arena = {0};
  const char *target = output_file_target(&arena, path);
  if (target)
    move_journals(&arena, target, NULL);
}

// The backup is a hard link, so that `target` is never missing; or a copy if link() fails.
static bool keep_backup(const char *target, const char *backup, struct error *error) {
  if (strcmp(target, backup) == 0) // PATH.old is a link to PATH
    return true;
  unlink(backup);
  return link(target, backup) == 0 || file_copy(target, backup, error);
}

bool publish_file(const char *from, const char *path, bool keeps_old, struct error *error) {
  SCOPED(arena) arena = {0};
  const char *target = output_file_target(&arena, path);
  if (!target)
    return error_set(error, "%s: it is not a regular file", path);
  struct stat old;
  bool replaces = stat(target, &old) == 0;
  const char *backup =
      replaces && keeps_old ? output_file_target(&arena, old_path(&arena, path)) : NULL;
  const char *beside =
      arena_format(&arena, "%s/.optscope-%ld.tmp", path_folder(&arena, target), (long)getpid());
  if (replaces)
    chmod(from, 0600); // until it has the old file's permissions

  struct error cause = {0};
  bool moved = rename(from, beside) == 0;
  bool is_ready = (moved || file_copy(from, beside, &cause)) && flush_to_disk(beside) &&
                  (!replaces || copy_permissions(&old, beside) || errno == EPERM) &&
                  (!backup || keep_backup(target, backup, &cause));
  if (is_ready)
    move_journals(&arena, target, backup);
  bool published = is_ready && rename(beside, target) == 0;
  if (!published) {
    error_from_errno(error, "%s", path);
    if (!moved || rename(beside, from) != 0)
      unlink(beside);
  }
  return published;
}
