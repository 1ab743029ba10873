// Runs commands that see the user's files at their real paths, but cannot change them.
//
// Each command gets a mount namespace of its own, in which everything is read-only, except for
// overlays over the project's folders, the home folder and the temporary folders. What the command
// writes there goes to a *tree*: a folder that holds only the files that differ from the user's.
// So absolute paths in build files work, and a build system rebuilds only what has changed.
//
//   scratch_create(&scratch, &folders, error);
//   scratch_tree_create(&scratch, NULL, &tree, error);
//   scratch_write(&tree, "/home/me/app/a.c", new_text, error);
//   scratch_run(&tree, &(struct scratch_command){"the build", words, ...}, &result, error);
//
// While a scratch exists, a signal such as Ctrl-C's does not end this process. It ends the running
// command, and makes every later one fail, so that the caller can clean up.
#pragma once

#include "base/arena.h"
#include "base/slice.h"
#include "base/vector.h"

#include <sys/stat.h>

struct scratch {
  // A temporary folder without an overlay: this process sees what commands write there. The same
  // holds for optscope's cache.
  const char *folder;
  string_list wanted, covered; // the folders that must be writable, and those that get an overlay
  unsigned tree_count;
  struct arena arena;
};

// `folders` are absolute, and need not exist. If the kernel refuses namespaces, the first command
// fails, with an error that says how to allow them.
bool scratch_create(struct scratch *scratch, const string_list *folders, struct error *error);
void scratch_free(struct scratch *scratch); // and removes its trees

// The signal that has interrupted the work, or 0. It stays set after scratch_free().
int scratch_signal(void);

struct scratch_tree {
  struct scratch *scratch;
  const char *folder; // NULL if there is no tree
};

// Makes a copy of `from` or, if that is NULL, a tree that does not differ from the user's files.
bool scratch_tree_create(struct scratch *scratch, const struct scratch_tree *from,
                         struct scratch_tree *tree, struct error *error);
void scratch_tree_remove(struct scratch_tree *tree);

// Where this process can read the file that commands in the tree see at `path`, which must be
// absolute and have no symbolic links.
const char *scratch_locate(const struct scratch_tree *tree, struct arena *arena, const char *path);

// Visits the files and folders that differ from the user's, each folder after its contents. `path`
// is as commands see it. Removing `stored` undoes the difference.
typedef void scratch_visitor(void *data, const char *path, const char *stored,
                             const struct stat *status);
void scratch_visit(const struct scratch_tree *tree, scratch_visitor *visit, void *data);

struct scratch_command {
  const char *name;         // what errors call it, as in "the build"
  const char *const *words; // up to a NULL
  const char *folder;
  const string_list *variables; // NAME=VALUE to set, or NAME to remove; may be NULL
  // Files in the scratch's folder. NULL stands for /dev/null or, for `errors`, the same as
  // `output`.
  const char *input, *output, *errors;
  uint64_t limit_ns;
  bool watches_threads; // to find out `is_serial`; this makes the times less exact
  // If not NULL, a new process calls this in place of running `words`.
  bool (*function)(void *data, struct error *error);
  void *data;
};

struct scratch_result {
  int status; // as from wait()
  bool timed_out;
  uint64_t wall_ns, cpu_ns; // of the command alone, with the children that it waited for
  bool is_serial;           // nearly all the time, exactly one of its threads had work to do
};

// False if it could not be started, timed out or was interrupted, or if `function` failed.
bool scratch_run(const struct scratch_tree *tree, const struct scratch_command *command,
                 struct scratch_result *result, struct error *error);

// Shows the last lines of a command's output below the error.
void scratch_quote_end(const char *output, struct error *error);

// Creates or replaces a file in the tree.
bool scratch_write(const struct scratch_tree *tree, const char *path, struct slice text,
                   struct error *error);

// ---- scratch_mounts.c

// Fills in `wanted` and `covered`.
void scratch_choose_overlays(struct scratch *scratch, const string_list *folders);

// Moves this process, which must have one thread, into a namespace that shows the tree.
bool scratch_enter(const struct scratch_tree *tree, struct error *error);
