// A library or program that links LLVM statically may export none of the functions that the adapter
// imports. This file finds their addresses in its symbol table (.symtab) instead.
#include "capture/api/api.h"

#include "capture/attach/rebind.h"

#include <dlfcn.h>
#include <errno.h>
#include <string.h>

struct host {
  struct image image;
  const char *path;
  uintptr_t base;
  bool is_stripped;
  bool is_as_loaded;
};

// Sets `is_as_loaded`. The file on disk may have been replaced since it was loaded, so its program
// headers and notes (which hold the build ID) are compared with those in memory.
static int compare_with_loaded(struct dl_phdr_info *loaded, size_t size, void *data) {
  (void)size;
  struct host *host = data;
  const struct image *image = &host->image;
  if (loaded->dlpi_addr != host->base)
    return 0;
  const ElfW(Ehdr) *header = (const ElfW(Ehdr) *)image->bytes;
  size_t bytes = loaded->dlpi_phnum * sizeof *loaded->dlpi_phdr;
  host->is_as_loaded = image_holds(image, 0, sizeof *header) &&
                       image_holds(image, header->e_phoff, bytes) &&
                       memcmp(image->bytes + header->e_phoff, loaded->dlpi_phdr, bytes) == 0;
  for (const ElfW(Phdr) *part = loaded->dlpi_phdr; part < loaded->dlpi_phdr + loaded->dlpi_phnum;
       part++)
    if (part->p_type == PT_NOTE && host->is_as_loaded)
      host->is_as_loaded = image_holds(image, part->p_offset, part->p_filesz) &&
                           memcmp(image->bytes + part->p_offset,
                                  (const void *)(host->base + part->p_vaddr), part->p_filesz) == 0;
  return 1;
}

static optscope_status open_host(struct host *host, const char *library) {
  *host = (struct host){.path = library ? library : "the program"};
  struct link_map *loaded = NULL;
  void *handle = dlopen(library, RTLD_LAZY | RTLD_NOLOAD); // never closed, so that it stays loaded
  if (!handle || dlinfo(handle, RTLD_DI_LINKMAP, (void *)&loaded) != 0)
    return api_fail(OPTSCOPE_UNSUPPORTED_LLVM, "%s is not loaded", host->path);
  host->base = loaded->l_addr;
  if (!image_map(&host->image, library ? loaded->l_name : "/proc/self/exe"))
    return api_fail(OPTSCOPE_UNSUPPORTED_LLVM, "cannot read %s: %s", host->path, strerror(errno));
  dl_iterate_phdr(compare_with_loaded, host);
  if (!host->is_as_loaded)
    return api_fail(OPTSCOPE_UNSUPPORTED_LLVM, "%s has changed since it was loaded", host->path);
  host->is_stripped = !image_choose_table(&host->image, SHT_SYMTAB);
  if (host->is_stripped)
    image_choose_table(&host->image, SHT_DYNSYM);
  return OPTSCOPE_OK;
}

static bool has_address(const ElfW(Sym) * symbol) {
  int type = ELF64_ST_TYPE(symbol->st_info);
  return symbol->st_shndx != SHN_UNDEF && (type == STT_FUNC || type == STT_OBJECT);
}

void *bind_find(const char *library, const char *name) {
  struct host host;
  void *address = NULL;
  open_host(&host, library);
  for (size_t i = 0; i < host.image.symbol_count && !address; i++)
    if (has_address(&host.image.symbols[i]) && strcmp(image_name(&host.image, i), name) == 0)
      address = (void *)(host.base + host.image.symbols[i].st_value);
  image_unmap(&host.image);
  return address;
}

static void define_imports(struct image *adapter, const struct host *host) {
  struct map imports = {0};
  for (size_t i = 1; i < adapter->symbol_count; i++)
    if (rebind_is_wanted(adapter, i)) // if this fails, rebind_missing() reports the symbol
      map_try_put(&imports, map_hash_string(image_name(adapter, i), 0), i);
  for (size_t i = 0; i < host->image.symbol_count; i++) {
    const ElfW(Sym) *symbol = &host->image.symbols[i];
    uint64_t import = has_address(symbol)
                          ? map_get(&imports, map_hash_string(image_name(&host->image, i), 0))
                          : 0;
    if (import)
      rebind_define(adapter, import, host->base + symbol->st_value);
  }
  map_free(&imports);
}

static void *load_for(struct image *adapter, const char *path, const struct host *host) {
  define_imports(adapter, host);
  const char *missing = rebind_missing(adapter);
  void *handle = missing ? NULL : rebind_load(adapter);
  const char *cause = handle || missing ? NULL : dlerror();
  if (missing && host->is_stripped)
    api_fail(OPTSCOPE_UNSUPPORTED_LLVM, "%s is stripped of its symbols", host->path);
  else if (missing)
    api_fail(OPTSCOPE_UNSUPPORTED_LLVM, "the LLVM in %s lacks %.100s", host->path, missing);
  else if (!handle)
    api_fail(OPTSCOPE_SYSTEM_FAILED, "cannot load %s: %s", path, cause ? cause : strerror(errno));
  return handle;
}

void *bind_open(const char *path, const char *library) {
  struct host host;
  struct image adapter = {0};
  void *handle = NULL;
  if (open_host(&host, library) == OPTSCOPE_OK) {
    if (image_map(&adapter, path) && image_choose_table(&adapter, SHT_DYNSYM))
      handle = load_for(&adapter, path, &host);
    else
      api_fail(OPTSCOPE_SYSTEM_FAILED, "cannot read %s", path);
  }
  image_unmap(&adapter);
  image_unmap(&host.image);
  return handle;
}
