#include "attach/program.h"

#include "base/path.h"

#include <elf.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_INTERPRETERS = 4 }; // the kernel's limit on scripts that run scripts

// The header of the ELF file that this code is linked into.
extern const ElfW(Ehdr) __ehdr_start __attribute__((visibility("hidden")));

// The start of a program or a script.
union head {
  ElfW(Ehdr) elf;
  char bytes[256];
};

static const char *own_loader(void) {
  const ElfW(Phdr) *headers = (const void *)getauxval(AT_PHDR);
  const char *base = NULL;
  for (size_t i = 0, count = getauxval(AT_PHNUM); i < count; i++) {
    if (headers[i].p_type == PT_PHDR) // which precedes the other
      base = (const char *)headers - headers[i].p_vaddr;
    if (headers[i].p_type == PT_INTERP)
      return (const char *)((uintptr_t)base + headers[i].p_vaddr);
  }
  return NULL;
}

static bool is_own_loader(const char *loader) {
  const char *own = own_loader();
  struct stat ours, theirs;
  return !own || strcmp(loader, own) == 0 ||
         (stat(own, &ours) == 0 && stat(loader, &theirs) == 0 && ours.st_dev == theirs.st_dev &&
          ours.st_ino == theirs.st_ino);
}

static bool elf_accepts_preload(int file, const ElfW(Ehdr) * elf) {
  if (elf->e_ident[EI_CLASS] != __ehdr_start.e_ident[EI_CLASS] ||
      elf->e_machine != __ehdr_start.e_machine)
    return false;
  ElfW(Phdr) headers[16]; // the loader's entry must precede all that is loaded
  ssize_t got = pread(file, headers, sizeof headers, (off_t)elf->e_phoff);
  for (ssize_t i = 0; i < got / (ssize_t)sizeof *headers && i < elf->e_phnum; i++) {
    if (headers[i].p_type != PT_INTERP)
      continue;
    char loader[512];
    got = pread(file, loader, sizeof loader, (off_t)headers[i].p_offset);
    return got > 0 && memchr(loader, 0, (size_t)got) && is_own_loader(loader);
  }
  return true; // a static program ignores LD_PRELOAD, and passes it on to the compilers it starts
}

// The interpreter that a script names, cut out of its first line.
static const char *interpreter_of(char *line, size_t length) {
  size_t start = 2, end;
  while (start < length && (line[start] == ' ' || line[start] == '\t'))
    start++;
  for (end = start; end < length && (unsigned char)line[end] > ' ';)
    end++;
  line[end] = '\0';
  return line + start;
}

// Where the file cannot be judged the answer is yes: exec will fail, or hand it to the shell.
static bool file_accepts_preload(const char *path) {
  union head head;
  for (int depth = 0; depth <= MAX_INTERPRETERS; depth++) {
    // qemu's user-mode emulators hand their environment to a foreign program.
    if (strncmp(path_basename(path), "qemu-", strlen("qemu-")) == 0)
      return false;
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (file < 0)
      return true;
    ssize_t got = pread(file, head.bytes, sizeof head.bytes - 1, 0);
    bool is_elf = got >= (ssize_t)sizeof head.elf && memcmp(head.bytes, ELFMAG, SELFMAG) == 0;
    bool accepts = !is_elf || elf_accepts_preload(file, &head.elf);
    close(file);
    if (got < 2 || head.bytes[0] != '#' || head.bytes[1] != '!')
      return accepts;
    path = interpreter_of(head.bytes, (size_t)got);
  }
  return true;
}

bool program_accepts_preload(const char *file, bool search_path) {
  if (!search_path || strchr(file, '/'))
    return file_accepts_preload(file);
  const char *folders = getenv("PATH");
  size_t name_bytes = strlen(file) + 1;
  for (const char *folder = folders ? folders : "/bin:/usr/bin";; folder++) {
    size_t length = strcspn(folder, ":");
    char candidate[PATH_MAX];
    if (length + 1 + name_bytes <= sizeof candidate) {
      char *end = mempcpy(mempcpy(candidate, folder, length), "/", length ? 1 : 0);
      memcpy(end, file, name_bytes);
      struct stat status;
      if (access(candidate, X_OK) == 0 && stat(candidate, &status) == 0 && S_ISREG(status.st_mode))
        return file_accepts_preload(candidate);
    }
    folder += length;
    if (!*folder)
      return true;
  }
}
