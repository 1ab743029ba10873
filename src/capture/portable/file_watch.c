#include "capture/portable/file_watch.h"

#include "base/loaded.h"
#include "capture/recorder/log_writer.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

// ---- Redirecting a library's imports, by changing its global offset table

struct redirect {
  const char *symbol;
  void *function;
};

struct library {
  ElfW(Addr) base;
  ElfW(Addr) read_only_start, read_only_end; // what the loader protected after relocating it
  ElfW(Xword) dynamic[DT_NUM];               // by tag; glibc has added `base` to the addresses
  size_t relative_count;                     // relocations at the start of DT_RELA without a symbol
};

static struct library read_library(const void *address) {
  struct dl_phdr_info file = loaded_file_at(address);
  struct library library = {.base = file.dlpi_addr};
  ElfW(Addr) page_mask = ~(ElfW(Addr))(getpagesize() - 1);
  for (const ElfW(Phdr) *segment = file.dlpi_phdr; segment < file.dlpi_phdr + file.dlpi_phnum;
       segment++) {
    ElfW(Addr) start = library.base + segment->p_vaddr;
    if (segment->p_type == PT_GNU_RELRO) {
      library.read_only_start = start & page_mask;
      library.read_only_end = (start + segment->p_memsz) & page_mask;
    }
    if (segment->p_type != PT_DYNAMIC || !(segment->p_flags & PF_W))
      continue;
    for (const ElfW(Dyn) *entry = (const ElfW(Dyn) *)start; entry->d_tag != DT_NULL; entry++)
      if (entry->d_tag == DT_RELACOUNT)
        library.relative_count = entry->d_un.d_val;
      else if (entry->d_tag < DT_NUM)
        library.dynamic[entry->d_tag] = entry->d_un.d_val;
  }
  return library;
}

static bool write_slot(const struct library *library, ElfW(Addr) slot, void *function) {
  void *page = (void *)(slot & ~(ElfW(Addr))(getpagesize() - 1));
  bool is_protected = library->read_only_start <= slot && slot < library->read_only_end;
  if (is_protected && mprotect(page, 1, PROT_READ | PROT_WRITE) != 0)
    return false;
  __atomic_store_n((void **)slot, function, __ATOMIC_RELEASE);
  if (is_protected)
    mprotect(page, 1, PROT_READ);
  return true;
}

// `redirects` ends with an empty one. False if none was made.
static bool redirect_in_table(const struct library *library, int table_tag, int size_tag,
                              const struct redirect *redirects) {
  const ElfW(Rela) *table = (const ElfW(Rela) *)library->dynamic[table_tag];
  const ElfW(Sym) *symbols = (const ElfW(Sym) *)library->dynamic[DT_SYMTAB];
  size_t count = library->dynamic[size_tag] / sizeof *table;
  bool redirected = false;
  for (size_t i = table_tag == DT_RELA ? library->relative_count : 0; i < count; i++) {
    const ElfW(Sym) *symbol = &symbols[ELF64_R_SYM(table[i].r_info)];
    const char *name = (const char *)library->dynamic[DT_STRTAB] + symbol->st_name;
    if (symbol->st_shndx != SHN_UNDEF || name[0] == '_' || table[i].r_addend)
      continue;
    for (const struct redirect *redirect = redirects; redirect->symbol; redirect++)
      if (strcmp(name, redirect->symbol) == 0)
        redirected |= write_slot(library, library->base + table[i].r_offset, redirect->function);
  }
  return redirected;
}

static bool redirect_llvm(const void *in_llvm, const struct redirect *redirects) {
  struct library library = read_library(in_llvm);
  if (library.dynamic[DT_SYMTAB] < library.base) // another loader, which left it as an offset
    return false;
  bool redirected = redirect_in_table(&library, DT_JMPREL, DT_PLTRELSZ, redirects);
  // This table is used with -fno-plt.
  return redirect_in_table(&library, DT_RELA, DT_RELASZ, redirects) || redirected;
}

// ---- Opening

static int (*open_observer)(const char *path, int flags);

static int watched_open(const char *path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  mode_t mode = (flags & O_CREAT) || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(rest, mode_t) : 0;
  va_end(rest);
  int saved_errno = errno, descriptor = open_observer(path, flags);
  errno = saved_errno;
  return descriptor >= 0 ? descriptor : open(path, flags, mode);
}

bool file_watch_opens(const void *in_llvm, int (*observer)(const char *path, int flags)) {
  open_observer = observer;
  return redirect_llvm(
      in_llvm,
      (struct redirect[]){{"open", (void *)watched_open}, {"open64", (void *)watched_open}, {0}});
}

// ---- Closing

static void (*close_observer)(int descriptor);

static int watched_close(int descriptor) {
  int saved_errno = errno;
  close_observer(descriptor);
  errno = saved_errno;
  return close(descriptor);
}

void file_watch_closes(const void *in_llvm, void (*observer)(int descriptor)) {
  close_observer = observer;
  redirect_llvm(in_llvm, (struct redirect[]){{"close", (void *)watched_close}, {0}});
}

// ---- Reading. LLVM maps a large file, and reads a small one with pread().

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct log_file_identity *files_read;
static size_t file_count, file_capacity;

static void note_read(int descriptor) {
  int saved_errno = errno;
  struct stat status;
  pthread_mutex_lock(&mutex);
  void *larger = file_count == file_capacity
                     ? realloc(files_read, (2 * file_capacity + 64) * sizeof *files_read)
                     : NULL;
  if (larger) {
    files_read = larger;
    file_capacity = 2 * file_capacity + 64;
  }
  if (descriptor >= 0 && file_count < file_capacity && fstat(descriptor, &status) == 0)
    files_read[file_count++] = (struct log_file_identity){status.st_dev, status.st_ino};
  pthread_mutex_unlock(&mutex);
  errno = saved_errno;
}

static ssize_t watched_pread(int descriptor, void *to, size_t bytes, off_t offset) {
  note_read(descriptor);
  return pread(descriptor, to, bytes, offset);
}

static void *watched_mmap(void *address, size_t bytes, int protection, int flags, int descriptor,
                          off_t offset) {
  note_read(descriptor);
  return mmap(address, bytes, protection, flags, descriptor, offset);
}

void file_watch_reads(const void *in_llvm) {
  redirect_llvm(in_llvm, (struct redirect[]){{"pread", (void *)watched_pread},
                                             {"pread64", (void *)watched_pread},
                                             {"mmap", (void *)watched_mmap},
                                             {"mmap64", (void *)watched_mmap},
                                             {0}});
}

void file_watch_log_reads(struct recorder *log) {
  pthread_mutex_lock(&mutex);
  if (file_count)
    recorder_note(log, LOG_FILES_READ, NO_BYTES,
                  (struct slice){(const char *)files_read, file_count * sizeof *files_read}, NULL,
                  0);
  file_count = 0;
  pthread_mutex_unlock(&mutex);
}
