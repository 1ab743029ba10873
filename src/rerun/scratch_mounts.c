// Which folders of a scratch get an overlay, and how a process mounts them.
//
// A tree's folder has `files`, in which each changed file stands under its whole path, and `work`,
// which overlayfs needs for itself.
#include "base/cache_folder.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "rerun/scratch.h"

#include <errno.h>
#include <fcntl.h>
#include <mntent.h>
#include <sched.h>
#include <sys/mount.h>
#include <unistd.h>

// ---- Choosing the folders

static bool is_within(const char *folder, const char *path) {
  return strcmp(folder, path) == 0 || path_inside(folder, path);
}

static bool has_mount_below(const string_list *mounts, const char *folder) {
  VECTOR_FOR_EACH(mount, mounts)
    if (strcmp(*mount, folder) != 0 && is_within(folder, *mount))
      return true;
  return false;
}

// An overlay cannot show what is mounted below it. So such a folder stays read-only, and the
// folders in it get overlays of their own.
static void cover(struct scratch *scratch, const string_list *mounts, const char *folder) {
  struct stat status;
  if (lstat(folder, &status) != 0 || !S_ISDIR(status.st_mode) || access(folder, W_OK) != 0 ||
      is_within("/proc", folder) || is_within("/sys", folder) ||
      (is_within("/dev", folder) && !is_within("/dev/shm", folder)))
    return;
  VECTOR_FOR_EACH(covered, &scratch->covered)
    if (is_within(*covered, folder))
      return;
  if (!has_mount_below(mounts, folder)) {
    VECTOR_PUSH(&scratch->covered, folder);
    return;
  }
  SCOPED_LIST(string_list) entries = {0};
  if (folder[1])
    file_list(&scratch->arena, folder, "", &entries, IGNORE_ERROR);
  VECTOR_FOR_EACH(entry, &entries)
    cover(scratch, mounts, *entry);
}

// A build in `app/build` may write to `app` too, so an overlay starts as high up as it can.
static const char *highest_writable(struct arena *arena, const string_list *mounts,
                                    const char *folder) {
  const char *parent = path_folder(arena, folder);
  return folder[1] && access(parent, W_OK) == 0 && !has_mount_below(mounts, parent) && parent[1]
             ? highest_writable(arena, mounts, parent)
             : folder;
}

static const char *nearest_folder(struct arena *arena, const char *path) {
  char real[PATH_MAX];
  struct stat status;
  return realpath(path, real) && stat(real, &status) == 0 && S_ISDIR(status.st_mode)
             ? arena_string(arena, real)
             : nearest_folder(arena, path_folder(arena, path));
}

DEFINE_ORDER(outermost_first, const char *, strcmp(*a, *b))

void scratch_choose_overlays(struct scratch *scratch, const string_list *folders) {
  static const char *const variables[] = {"HOME",
                                          "TMPDIR",
                                          "XDG_CACHE_HOME",
                                          "CARGO_HOME",
                                          "CARGO_TARGET_DIR",
                                          "ZIG_GLOBAL_CACHE_DIR",
                                          "JULIA_DEPOT_PATH"};
  static const char *const temporary[] = {"/tmp", "/var/tmp", "/dev/shm"};
  struct arena *arena = &scratch->arena;
  SCOPED_LIST(string_list) mounts = {0}, highest = {0};
  FILE *table = setmntent("/proc/self/mounts", "re");
  for (struct mntent *mount; table && (mount = getmntent(table));)
    VECTOR_PUSH(&mounts, arena_string(arena, mount->mnt_dir));
  if (table)
    endmntent(table);

  VECTOR_APPEND(&scratch->wanted, folders);
  for (size_t i = 0; i < COUNT_OF(temporary); i++)
    VECTOR_PUSH(&scratch->wanted, temporary[i]);
  for (size_t i = 0; i < COUNT_OF(variables); i++) {
    const char *value = getenv(variables[i]);
    if (value && value[0] == '/')
      VECTOR_PUSH(&scratch->wanted, arena_copy(arena, value, strcspn(value, ":")));
  }
  VECTOR_FOR_EACH(folder, &scratch->wanted) {
    *folder = nearest_folder(arena, *folder);
    VECTOR_PUSH(&highest, highest_writable(arena, &mounts, *folder));
  }
  VECTOR_SORT(&highest, outermost_first);
  VECTOR_FOR_EACH(folder, &highest)
    cover(scratch, &mounts, *folder);
}

// ---- Mounting

static bool write_setting(const char *path, const char *text) {
  int file = open(path, O_WRONLY | O_CLOEXEC);
  bool written = file >= 0 && write(file, text, strlen(text)) > 0;
  close(file);
  return written;
}

// Only root may mount without a user namespace. Inside one, a user keeps their own ids.
static bool leave_namespace(struct arena *arena) {
  const char *user = arena_format(arena, "%u %u 1", geteuid(), geteuid());
  const char *group = arena_format(arena, "%u %u 1", getegid(), getegid());
  return unshare(CLONE_NEWNS) == 0 ||
         (unshare(CLONE_NEWUSER | CLONE_NEWNS) == 0 &&
          write_setting("/proc/self/setgroups", "deny") &&
          write_setting("/proc/self/uid_map", user) && write_setting("/proc/self/gid_map", group));
}

static bool make_writable(const char *mount_point) {
  struct mount_attr change = {.attr_clr = MOUNT_ATTR_RDONLY};
  return mount_setattr(AT_FDCWD, mount_point, 0, &change, sizeof change) == 0;
}

static bool bind_writable(const char *from, const char *to) {
  return mount(from, to, NULL, MS_BIND, NULL) == 0 && make_writable(to);
}

// A name for a folder that stays valid when a mount hides it, and has no comma or colon.
static const char *handle_of(struct arena *arena, const char *folder) {
  return arena_format(arena, "/proc/self/fd/%d", open(folder, O_PATH | O_CLOEXEC));
}

// overlayfs copies a folder into the tree when a file below it changes, and in a user namespace it
// cannot do that for another user's folder. So the folders down to each wanted one are made here.
static bool make_folders(struct arena *arena, const char *folder) {
  struct stat status;
  return (!folder[1] || make_folders(arena, path_folder(arena, folder))) &&
         stat(folder, &status) == 0 &&
         (mkdir(arena_format(arena, "files%s", folder), status.st_mode | S_IRWXU) == 0 ||
          errno == EEXIST);
}

// `volatile` keeps the kernel from flushing the whole disk when the namespace ends.
static bool mount_overlay(struct arena *arena, const char *folder, size_t number) {
  const char *work = arena_format(arena, "work/%zu", number);
  if (!make_folders(arena, folder) || mkdir(work, 0700) != 0)
    return false;
  const char *upper = handle_of(arena, arena_format(arena, "files%s", folder));
  return mount("optscope", folder, "overlay", 0,
               arena_format(arena, "lowerdir=%s,upperdir=%s,workdir=%s,userxattr,volatile",
                            handle_of(arena, folder), upper, work)) == 0;
}

bool scratch_enter(const struct scratch_tree *tree, struct error *error) {
  const struct scratch *scratch = tree->scratch;
  SCOPED(arena) arena = {0};
  const char *cache = cache_folder(&arena);
  struct mount_attr read_only = {.attr_set = MOUNT_ATTR_RDONLY, .propagation = MS_PRIVATE};
  if (!leave_namespace(&arena) ||
      mount_setattr(AT_FDCWD, "/", AT_RECURSIVE, &read_only, sizeof read_only) != 0 ||
      !make_writable("/proc") || !bind_writable(scratch->folder, scratch->folder)) {
    error_from_errno(error, "cannot make a private view of your files to build in");
    error_add_lines(error, "\nThat needs Linux 5.12 and user namespaces. Allow them with\n"
                           "  sysctl kernel.apparmor_restrict_unprivileged_userns=0   (Ubuntu)\n"
                           "  sysctl user.max_user_namespaces=15000                   (elsewhere)\n"
                           "or start Docker with --security-opt seccomp=unconfined --security-opt "
                           "apparmor=unconfined");
    return false;
  }
  const char *shared = handle_of(&arena, scratch->folder);
  const char *real_cache = cache ? handle_of(&arena, cache) : NULL;
  if (chdir(tree->folder) != 0 || mkdir("work", 0700) != 0)
    return error_from_errno(error, "%s", tree->folder);
  VECTOR_FOR_EACH(folder, &scratch->wanted)
    make_folders(&arena, *folder);
  VECTOR_FOR_EACH(folder, &scratch->covered)
    if (!mount_overlay(&arena, *folder, (size_t)(folder - scratch->covered.items))) {
      error_from_errno(error, "cannot put an overlay over %s", *folder);
      error_add_lines(error, "\nSet TMPDIR to a folder on a local file system such as ext4, XFS or "
                             "Btrfs; in a container, to a volume.");
      return false;
    }
  return (bind_writable(shared, scratch->folder) && (!cache || bind_writable(real_cache, cache))) ||
         error_from_errno(error, "cannot mount %s and optscope's cache", scratch->folder);
}
