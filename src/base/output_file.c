#include "base/output_file.h"

#include "base/file.h"
#include "base/path.h"
#include "base/receipt.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#define WHAT_TO_DO "write somewhere else, or replace it with --force"

// SQLite's file header has the application id at offset 68. store/schema.h sets it to "opts".
static bool is_recording(struct slice start) {
  return start.length >= 72 && memcmp(start.bytes, "SQLite format 3", 16) == 0 &&
         memcmp(start.bytes + 68, "opts", 4) == 0;
}

const struct output_kind output_recording = {"a recording", is_recording, .is_updated = true};

const struct output_kind output_object = {.name = "an object file"};

const char *output_file_target(struct arena *arena, const char *path) {
  enum { MOST_LINKS = 40 }; // as in the kernel
  struct stat status;
  if (stat(path, &status) == 0 && (S_ISCHR(status.st_mode) || S_ISFIFO(status.st_mode)))
    return NULL;
  for (int links = 0; links < MOST_LINKS; links++) {
    char folder[PATH_MAX], link[PATH_MAX];
    if (!realpath(path_folder(arena, path), folder))
      return path; // writing it will fail, and give the cause
    // /dev/stdout leads to /proc/PID/fd/1. That may be a regular file, but the shell has opened it.
    if (text_after(folder, "/proc/") && text_ends_with(folder, "/fd"))
      return NULL;
    ssize_t length = readlink(path, link, sizeof link);
    if (length <= 0)
      return arena_format(arena, "%s/%s", folder[1] ? folder : "", path_basename(path));
    path = link[0] == '/' ? arena_copy(arena, link, (size_t)length)
                          : arena_format(arena, "%s/%.*s", folder, (int)length, link);
  }
  return path;
}

static bool is_recognized(const char *path, const struct output_kind *kind) {
  SCOPED_MAPPING bytes = {0};
  return file_map(path, &bytes, IGNORE_ERROR) && kind->recognizes && kind->recognizes(bytes);
}

static bool check_earlier_file(const char *path, const char *target, const struct output_kind *kind,
                               struct error *error) {
  enum receipt_state state = kind->is_updated ? RECEIPT_NONE : receipt_check(target, kind);
  if (state == RECEIPT_MATCHES || (state == RECEIPT_NONE && is_recognized(target, kind)))
    return true;
  if (kind == &output_recording)
    return error_set(error, "%s: not an optscope recording; " WHAT_TO_DO, path);
  if (state == RECEIPT_CHANGED)
    return error_set(error, "%s was changed after optscope wrote it; " WHAT_TO_DO, path);
  return error_set(error, "%s is there already, and is not %s that optscope made; " WHAT_TO_DO,
                   path, kind->name);
}

static bool check_target(struct arena *arena, const char *path, const char *target,
                         const struct output_kind *kind, struct output_rules rules,
                         struct error *error) {
  struct stat status;
  bool exists = stat(path, &status) == 0;
  if (!exists && errno != ENOENT)
    return error_from_errno(error, "%s", path);
  if (exists && S_ISREG(status.st_mode))
    for (const char *const *input = rules.inputs; input && *input; input++)
      if (file_is_same(*input, path))
        return error_set(
            error, "%s is also an input of this command%s; give the output another name", path,
            is_recognized(path, &output_recording) ? ", the recording itself" : "");
  if (!target)
    return true;
  if (exists && !S_ISREG(status.st_mode))
    return error_set(error, "%s: it is not a regular file", path);
  if (access(path_folder(arena, target), W_OK | X_OK) != 0)
    return error_from_errno(error, "%s", path);
  return !exists || !status.st_size || rules.force || check_earlier_file(path, target, kind, error);
}

bool output_file_check(const char *path, const struct output_kind *kind, struct output_rules rules,
                       struct error *error) {
  SCOPED(arena) arena = {0};
  return check_target(&arena, path, output_file_target(&arena, path), kind, rules, error);
}

struct output_file *output_files_add(struct output_files *files, const char *path,
                                     const struct output_kind *kind, struct error *error) {
  struct arena *arena = &files->arena;
  const char *target = output_file_target(arena, path);
  if (!check_target(arena, path, target, kind, files->rules, error))
    return NULL;
  struct output_file *file =
      ARENA_NEW(arena, (struct output_file){kind, arena_string(arena, path), .target = target});
  file->draft = target ? arena_format(arena, "%s/.optscope-%ld-%zu.tmp", path_folder(arena, target),
                                      (long)getpid(), files->all.count)
                       : file->path;
  VECTOR_PUSH(&files->all, file);
  return file;
}

FILE *output_file_open(struct output_file *file, mode_t mode, struct error *error) {
  struct stat earlier;
  bool replaces = file->target && stat(file->target, &earlier) == 0;
  if (file->target)
    unlink(file->draft); // a killed process with the same id may have left it
  int descriptor =
      open(file->draft, O_WRONLY | O_CLOEXEC | (file->target ? O_CREAT | O_EXCL : O_APPEND),
           replaces ? 0600 : mode);
  FILE *stream = descriptor < 0 ? NULL : fdopen(descriptor, "w");
  if (!stream)
    error_from_errno(error, "%s", file->path);
  else if (replaces) // a program must be one that its owner can run, whatever it replaces
    fchmod(descriptor, (earlier.st_mode & 0777) | (mode & S_IXUSR));
  file->is_written = stream != NULL;
  return stream;
}

bool output_file_close(struct output_file *file, FILE *stream, bool succeeded,
                       struct error *error) {
  bool lost = ferror(stream);
  if ((fclose(stream) != 0 || lost) && succeeded)
    return error_from_errno(error, "%s", file->path);
  return succeeded;
}

bool output_file_write(struct output_file *file, struct slice bytes, mode_t mode,
                       struct error *error) {
  FILE *stream = output_file_open(file, mode, error);
  if (stream && bytes.length)
    fwrite(bytes.bytes, 1, bytes.length, stream);
  return stream && output_file_close(file, stream, true, error);
}

bool output_file_copy(struct output_file *file, const char *from, struct error *error) {
  SCOPED_MAPPING bytes = {0};
  return file_map(from, &bytes, error) && output_file_write(file, bytes, 0666, error);
}

bool output_files_create(struct output_files *files, const char *path,
                         const struct output_kind *kind, struct slice bytes) {
  int descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (descriptor < 0)
    return false;
  bool written = write(descriptor, bytes.bytes, bytes.length) == (ssize_t)bytes.length &&
                 receipt_attach(descriptor, bytes, kind);
  if (close(descriptor) != 0 || !written) {
    unlink(path);
    return false;
  }
  struct output_file *file = arena_allocate(&files->arena, sizeof *file);
  path = arena_string(&files->arena, path);
  *file = (struct output_file){kind, path, .target = path, .draft = path, .is_written = true};
  VECTOR_PUSH(&files->all, file);
  return true;
}

static bool commit(struct output_file *file, struct error *error) {
  if (file->draft == file->target) { // from output_files_create()
    file->is_written = false;
    return true;
  }
  if (!file->is_written)
    return unlink(file->target) == 0 || errno == ENOENT ||
           error_from_errno(error, "%s", file->path);
  if (!file->kind->is_updated)
    receipt_write(file->draft, file->target, file->kind);
  if (rename(file->draft, file->target) != 0)
    return error_from_errno(error, "%s", file->path);
  file->is_written = false;
  return true;
}

bool output_files_commit(struct output_files *files, struct error *error) {
  VECTOR_FOR_EACH(file, &files->all)
    if ((*file)->target && !commit(*file, error))
      return false;
  return true;
}

void output_files_discard(struct output_files *files) {
  VECTOR_FOR_EACH(file, &files->all) {
    if ((*file)->target && (*file)->is_written)
      unlink((*file)->draft);
    (*file)->is_written = false;
  }
}

void output_files_free(struct output_files *files) {
  output_files_discard(files);
  VECTOR_FREE(&files->all);
  arena_free(&files->arena);
}
