#include "wire/program.h"

#include "base/path.h"
#include "base/text.h"
#include "wire/command.h"
#include "wire/compiler_names.h"
#include "wire/elf_program.h"

#include <fcntl.h>
#include <link.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_INTERPRETERS = 4 }; // the kernel's limit on scripts that run scripts

// The state of program_check(). It is too large for the caller's stack, so it comes from mmap().
struct inspection {
  const struct program_start *start;
  char *const *arguments; // without `ld.so` and its options
  enum notice_hazard hazard;
  bool is_static, changes_user, may_compile;
  bool loader_is_given; // the program is started as `ld.so PROGRAM`
  char first_line[256], descriptor_path[32];
  struct elf_program elf;
  char path[PATH_MAX];      // with links resolved; set only if runs_without_preload()
  char candidate[PATH_MAX]; // the path being tried in a search of PATH
};

static bool runs_without_preload(const struct inspection *inspection) {
  return inspection->hazard || inspection->is_static || inspection->changes_user;
}

static const char *own_loader(void) {
  if (!getauxval(AT_BASE)) // this process was started as `ld.so PROGRAM`
    return "/proc/self/exe";
  const ElfW(Phdr) *headers = (const void *)getauxval(AT_PHDR);
  const char *base = NULL;
  for (size_t i = 0, count = getauxval(AT_PHNUM); i < count; i++) {
    if (headers[i].p_type == PT_PHDR) // ELF requires PT_PHDR to come before PT_INTERP
      base = (const char *)headers - headers[i].p_vaddr;
    if (headers[i].p_type == PT_INTERP)
      return (const char *)((uintptr_t)base + headers[i].p_vaddr);
  }
  return "";
}

static bool is_own_loader(int file) {
  struct stat ours, theirs;
  return stat(own_loader(), &ours) == 0 && fstat(file, &theirs) == 0 &&
         ours.st_dev == theirs.st_dev && ours.st_ino == theirs.st_ino;
}

// The preload library needs a glibc at least as new as the one it was built with; an older loader
// would refuse to start the program. The version is read from the text that the loader prints for
// --version, which glibc has since 2.33 and musl lacks.
static bool loader_can_load_preload(struct inspection *inspection, int file) {
  if (is_own_loader(file))
    return true;
  const char *minor = elf_program_search(&inspection->elf, file, " release version 2.");
  return minor && strtoul(minor, NULL, 10) >= __GLIBC_MINOR__;
}

// Formats "/proc/self/fd/N" by hand, because snprintf() takes two kilobytes of stack.
static const char *path_of_descriptor(struct inspection *inspection, int descriptor) {
  static const char folder[] = "/proc/self/fd/";
  char *start = inspection->descriptor_path + sizeof inspection->descriptor_path - 1;
  unsigned rest = (unsigned)descriptor;
  do
    *--start = (char)('0' + rest % 10);
  while (rest /= 10);
  return memcpy(start - (sizeof folder - 1), folder, sizeof folder - 1);
}

static void note_path(struct inspection *inspection, int file, const char *given) {
  size_t most = sizeof inspection->path - 1;
  ssize_t length =
      file < 0 ? 0 : readlink(path_of_descriptor(inspection, file), inspection->path, most);
  if (length > 0)
    inspection->path[length] = '\0';
  else
    *(char *)mempcpy(inspection->path, given, strnlen(given, most)) = '\0';
}

static int open_to_read(int folder, const char *path) {
  return openat(folder, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
}

// What to do after looking at one file.
enum step {
  STEP_MISSING, // exec will fail, or try the next folder of the PATH
  STEP_DONE,
  STEP_INTERPRETER, // look at the interpreter in `first_line`
  STEP_LOADED,      // it is a loader: look at the program in its arguments
};

// Only qemu's user-mode emulators read QEMU_LD_PREFIX. qemu-img and qemu-system-* do not.
static bool is_emulator(struct inspection *inspection, int file, const char *path) {
  return text_after(path_basename(path), "qemu-") &&
         elf_program_search(&inspection->elf, file, "QEMU_LD_PREFIX");
}

// False if the loader is missing.
static bool check_named_loader(struct inspection *inspection, const char *loader) {
  if (inspection->loader_is_given || inspection->hazard || strcmp(loader, own_loader()) == 0)
    return true;
  int file = open_to_read(inspection->start->working_folder, loader);
  if (file < 0)
    return false;
  if (!loader_can_load_preload(inspection, file))
    inspection->hazard = HAZARD_LIBC;
  close(file);
  return true;
}

// A static program is not hurt: it ignores LD_PRELOAD, and passes it on to the compilers it starts.
static enum step inspect_elf(struct inspection *inspection, int file, const char *path) {
  struct elf_program *elf = &inspection->elf;
  if (!elf->is_native)
    inspection->hazard = HAZARD_PROCESSOR;
  const char *loader = elf_program_loader(elf);
  if (loader && !check_named_loader(inspection, loader))
    return STEP_MISSING;
  if (!loader && !inspection->loader_is_given &&
      (elf_program_has_soname(elf) || text_after(path_basename(path), "ld-musl-"))) {
    if (!inspection->hazard && !loader_can_load_preload(inspection, file))
      inspection->hazard = HAZARD_LIBC;
    return STEP_LOADED;
  }
  inspection->is_static = !loader;
  if (!inspection->hazard && elf_program_needs_asan(elf))
    inspection->hazard = HAZARD_ASAN;
  if (is_emulator(inspection, file, path))
    inspection->hazard = HAZARD_EMULATOR;
  if (inspection->hazard || inspection->changes_user)
    inspection->may_compile = inspection->hazard == HAZARD_EMULATOR || elf_program_may_compile(elf);
  return STEP_DONE;
}

// Cuts `first_line` down to the interpreter that it names. False if the file is no script.
static bool read_interpreter(struct inspection *inspection, int file) {
  char *line = inspection->first_line;
  ssize_t got = pread(file, line, sizeof inspection->first_line - 1, 0);
  line[got > 0 ? got : 0] = '\0';
  if (!text_after(line, "#!"))
    return false;
  const char *name = line + 2 + strspn(line + 2, " \t");
  size_t length = strcspn(name, " \t\n");
  memmove(line, name, length);
  line[length] = '\0';
  return true;
}

// The loader of a set-user-ID or set-group-ID program ignores LD_PRELOAD, and removes it.
static bool changes_user(const struct stat *status) {
  return ((status->st_mode & S_ISUID) && status->st_uid != getuid()) ||
         ((status->st_mode & S_ISGID) && status->st_gid != getgid());
}

// A file that cannot be read, or is of no known format, is taken to be an ordinary program.
static enum step inspect_file(struct inspection *inspection, int folder, const char *path) {
  struct stat status;
  if (fstatat(folder, path, &status, 0) != 0 || !S_ISREG(status.st_mode) ||
      (!inspection->loader_is_given && faccessat(folder, path, X_OK, 0) != 0))
    return STEP_MISSING;
  inspection->changes_user = !inspection->loader_is_given && changes_user(&status);
  inspection->may_compile = true;
  int file = open_to_read(folder, path);
  enum step step = STEP_DONE;
  if (file >= 0 && elf_program_read(&inspection->elf, file))
    step = inspect_elf(inspection, file, path);
  else if (file >= 0 && read_interpreter(inspection, file))
    step = STEP_INTERPRETER;
  if (step == STEP_DONE && runs_without_preload(inspection))
    note_path(inspection, file, path);
  if (file >= 0)
    close(file);
  return step;
}

// Follows a script to its interpreter, and a loader to its program. False if it cannot be run.
static bool inspect_program(struct inspection *inspection, const char *path) {
  const struct program_start *start = inspection->start;
  inspection->arguments = start->arguments;
  inspection->hazard = HAZARD_NONE;
  inspection->is_static = inspection->loader_is_given = false;
  enum step step = inspect_file(inspection, start->base_folder, path);
  for (int depth = 0; step == STEP_INTERPRETER && depth < MAX_INTERPRETERS; depth++)
    step = inspect_file(inspection, start->working_folder, inspection->first_line);
  if (step == STEP_LOADED) {
    inspection->loader_is_given = true;
    inspection->arguments = command_skip_loader(start->arguments);
    const char *loaded = inspection->arguments[0];
    inspection->may_compile = loaded != NULL;
    if (loaded && inspect_file(inspection, start->working_folder, loaded) != STEP_DONE &&
        inspection->hazard)
      note_path(inspection, -1, loaded);
    return true;
  }
  return step == STEP_DONE;
}

static bool find_and_inspect(struct inspection *inspection) {
  const struct program_start *start = inspection->start;
  if (!start->file[0])
    return inspect_program(inspection, path_of_descriptor(inspection, start->base_folder));
  if (!start->search_path || strchr(start->file, '/'))
    return inspect_program(inspection, start->file);
  const char *folders = getenv("PATH");
  size_t name_bytes = strlen(start->file) + 1;
  for (const char *folder = folders ? folders : "/bin:/usr/bin";; folder++) {
    size_t length = strcspn(folder, ":");
    if (length + 1 + name_bytes <= sizeof inspection->candidate) {
      char *end = mempcpy(mempcpy(inspection->candidate, folder, length), "/", length ? 1 : 0);
      memcpy(end, start->file, name_bytes);
      if (inspect_program(inspection, inspection->candidate))
        return true;
    }
    folder += length;
    if (!*folder)
      return false;
  }
}

// Only for programs that run without the preload library. The others post in unrecorded.c.
static struct posted_notice post_notice(const struct inspection *inspection,
                                        struct notice_board *board) {
  const char *path = inspection->path;
  char *const *arguments = inspection->arguments;
  if (!runs_without_preload(inspection))
    return (struct posted_notice){0};
  enum notice_kind as_compiler = compilers_notice_if_static(path, arguments), kind = as_compiler;
  if (inspection->hazard)
    kind = inspection->may_compile && !compilers_load_adapter(arguments) ? NOTICE_NOT_PRELOADED : 0;
  else if (inspection->changes_user)
    kind = inspection->may_compile ? NOTICE_OTHER_USER : 0;
  if (!kind)
    return (struct posted_notice){0};
  return notices_add(board, kind, inspection->hazard, path,
                     as_compiler ? command_source(arguments) : NULL);
}

struct program_verdict program_check(const struct program_start *start,
                                     struct notice_board *board) {
  struct inspection *inspection =
      mmap(NULL, sizeof *inspection, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (inspection == MAP_FAILED)
    return (struct program_verdict){.exists = true};
  inspection->start = start;
  struct program_verdict verdict = {.exists = find_and_inspect(inspection)};
  if (verdict.exists) {
    verdict.is_hurt_by_preload = inspection->hazard != HAZARD_NONE;
    verdict.notice = post_notice(inspection, board);
  }
  munmap(inspection, sizeof *inspection);
  return verdict;
}

bool program_is_hurt_by_preload(char *const command[], const char *log_folder) {
  struct notice_board *board = notices_open(log_folder);
  struct program_start start = {command[0], command, true, AT_FDCWD, AT_FDCWD};
  struct program_verdict verdict = program_check(&start, board);
  notices_close(board);
  return verdict.is_hurt_by_preload;
}
