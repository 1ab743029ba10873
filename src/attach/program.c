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

struct segments {
  ElfW(Phdr) items[24]; // those that matter here come early
  size_t count;
};

// Reads a NUL-terminated name of up to NAME_MAX bytes; false if there is none.
static bool read_name(int file, uint64_t offset, char name[NAME_MAX + 1]) {
  ssize_t got = pread(file, name, NAME_MAX + 1, (off_t)offset);
  return got > 0 && memchr(name, 0, (size_t)got);
}

// The shared runtime of AddressSanitizer ends the program unless it is the first library loaded.
static bool needs_asan_first(int file, const struct segments *segments, uint64_t dynamic_offset) {
  ElfW(Dyn) entries[128];
  ssize_t count =
      pread(file, entries, sizeof entries, (off_t)dynamic_offset) / (ssize_t)sizeof *entries;
  uint64_t strings = 0, first_needed = 0;
  for (ssize_t i = 0; i < count && entries[i].d_tag != DT_NULL; i++) {
    if (entries[i].d_tag == DT_STRTAB)
      strings = entries[i].d_un.d_ptr;
    if (entries[i].d_tag == DT_NEEDED && !first_needed)
      first_needed = entries[i].d_un.d_val;
  }
  for (const ElfW(Phdr) *segment = segments->items; segment < segments->items + segments->count;
       segment++) {
    char name[NAME_MAX + 1];
    uint64_t within = strings + first_needed - segment->p_vaddr;
    if (segment->p_type == PT_LOAD && within < segment->p_filesz)
      return read_name(file, segment->p_offset + within, name) &&
             (strstr(name, "libasan.so") || strstr(name, "libclang_rt.asan"));
  }
  return false;
}

// A static program is accepted: it ignores LD_PRELOAD, and passes it on to the compilers it starts.
static bool elf_accepts_preload(int file, const ElfW(Ehdr) * elf) {
  if (elf->e_ident[EI_CLASS] != __ehdr_start.e_ident[EI_CLASS] ||
      elf->e_machine != __ehdr_start.e_machine)
    return false;
  struct segments segments;
  ssize_t got = pread(file, segments.items, sizeof segments.items, (off_t)elf->e_phoff);
  segments.count = got > 0 ? (size_t)got / sizeof *segments.items : 0;
  segments.count = elf->e_phnum < segments.count ? elf->e_phnum : segments.count;
  for (const ElfW(Phdr) *segment = segments.items; segment < segments.items + segments.count;
       segment++) {
    char loader[NAME_MAX + 1];
    if (segment->p_type == PT_INTERP &&
        !(read_name(file, segment->p_offset, loader) && is_own_loader(loader)))
      return false;
    if (segment->p_type == PT_DYNAMIC && needs_asan_first(file, &segments, segment->p_offset))
      return false;
  }
  return true;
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
