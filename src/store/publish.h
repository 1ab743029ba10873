// Putting a finished recording at its path, without harm to what is there or to another writer.
#pragma once

#include "base/output_file.h"

// Whether a recording may be written at `path`, and the one that is there kept as PATH.old. With
// `is_update`, a file at `path` must also be a recording that this version can read.
bool publish_check(const char *path, bool is_update, struct output_rules rules,
                   struct error *error);

// Held from reading a recording until replacing it, so that no other writer's update is lost. All
// zeros is a lock that is not held.
struct publish_lock {
  char *path;
  int file;
};

// Waits for other writers of the recording at `path`. Does nothing if the lock is held already, or
// if the folder cannot be written, which publish_file() then reports.
void publish_lock(struct publish_lock *lock, const char *path);
void publish_unlock(struct publish_lock *lock);

// Moves the file `from` to `path`. At every moment `path` is either the old recording or the whole
// new one. The new one gets the old one's permissions, and a symbolic link at `path` stays a link.
bool publish_file(const char *from, const char *path, bool keeps_old, struct error *error);

// Deletes the -wal and -journal files beside a recording that was written some other way.
void publish_drop_journals(const char *path);
