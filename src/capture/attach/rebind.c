#include "capture/attach/rebind.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

bool image_map(struct image *image, const char *path) {
  struct stat status;
  *image = (struct image){0};
  int file = open(path, O_RDONLY | O_CLOEXEC);
  void *bytes = file >= 0 && fstat(file, &status) == 0
                    ? mmap(NULL, (size_t)status.st_size, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_NORESERVE, file, 0)
                    : MAP_FAILED;
  if (file >= 0)
    close(file);
  if (bytes != MAP_FAILED)
    *image = (struct image){.bytes = bytes, .length = (size_t)status.st_size};
  return bytes != MAP_FAILED;
}

void image_unmap(const struct image *image) {
  if (image->bytes)
    munmap(image->bytes, image->length);
}

bool image_choose_table(struct image *image, uint32_t type) {
  const ElfW(Ehdr) *header = (const ElfW(Ehdr) *)image->bytes;
  if (!image_holds(image, 0, sizeof *header) ||
      !image_holds(image, header->e_shoff, header->e_shnum * sizeof(ElfW(Shdr))))
    return false;
  const ElfW(Shdr) *sections = (const ElfW(Shdr) *)(image->bytes + header->e_shoff);
  for (const ElfW(Shdr) *table = sections; table < sections + header->e_shnum; table++) {
    if (table->sh_type != type || table->sh_link >= header->e_shnum)
      continue;
    const ElfW(Shdr) *names = &sections[table->sh_link];
    if (!image_holds(image, table->sh_offset, table->sh_size) || !names->sh_size ||
        !image_holds(image, names->sh_offset, names->sh_size) ||
        image->bytes[names->sh_offset + names->sh_size - 1])
      return false;
    image->symbols = (ElfW(Sym) *)(image->bytes + table->sh_offset);
    image->symbol_count = table->sh_size / sizeof *image->symbols;
    image->names = image->bytes + names->sh_offset;
    image->names_length = names->sh_size;
    return true;
  }
  return false;
}

bool rebind_is_wanted(const struct image *adapter, size_t symbol) {
  const char *name = image_name(adapter, symbol);
  return adapter->symbols[symbol].st_shndx == SHN_UNDEF &&
         (strstr(name, "llvm") || strstr(name, "LLVM") || strstr(name, "FirstTarget"));
}

// The loader does not look up a local symbol, and does not add the load address to an absolute one.
void rebind_define(struct image *adapter, size_t symbol, uintptr_t address) {
  adapter->symbols[symbol].st_info = ELF64_ST_INFO(STB_LOCAL, STT_NOTYPE);
  adapter->symbols[symbol].st_shndx = SHN_ABS;
  adapter->symbols[symbol].st_value = address;
}

const char *rebind_missing(const struct image *adapter) {
  for (size_t i = 0; i < adapter->symbol_count; i++)
    if (rebind_is_wanted(adapter, i) && ELF64_ST_BIND(adapter->symbols[i].st_info) != STB_WEAK)
      return image_name(adapter, i);
  return NULL;
}

// The memfd stays open. dlopen() identifies a library by path, so /proc/self/fd/N must not recur.
void *rebind_load(struct image *adapter) {
  for (size_t i = 0; i < adapter->symbol_count; i++)
    if (rebind_is_wanted(adapter, i))
      rebind_define(adapter, i, 0); // else the loader might bind it to another LLVM
  struct rlimit limit;              // writing past RLIMIT_FSIZE raises SIGXFSZ
  errno = EFBIG;
  if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < adapter->length)
    return NULL;
  int made = (int)syscall(SYS_memfd_create, "optscope", MFD_CLOEXEC);
  if (made < 0)
    return NULL;
  int file = fcntl(made, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  close(made);
  char path[32];
  snprintf(path, sizeof path, "/proc/self/fd/%d", file);
  void *handle =
      file >= 0 && write(file, adapter->bytes, adapter->length) == (ssize_t)adapter->length
          ? dlopen(path, RTLD_NOW | RTLD_LOCAL)
          : NULL;
  if (!handle && file >= 0)
    close(file);
  return handle;
}
