// Finds the real function behind one that we interpose.
//
// A process may hold several LLVMs, or one that it opened with RTLD_LOCAL, where RTLD_NEXT finds
// the wrong function or none. So the search starts from the library that made the call.
#include "capture/attach/preload.h"

#include "base/path.h"

#include <dlfcn.h>
#include <link.h>

struct search {
  uintptr_t address;
  const char *name_part;
  size_t skip;       // how many matches of `name_part` to skip
  const char *found; // a file name; empty for the program itself
};

static int visit_library(struct dl_phdr_info *library, size_t size, void *data) {
  (void)size;
  struct search *search = data;
  bool match = search->name_part && strstr(path_basename(library->dlpi_name), search->name_part) &&
               search->skip-- == 0;
  for (int i = 0; search->address && i < library->dlpi_phnum; i++) {
    const ElfW(Phdr) *segment = &library->dlpi_phdr[i];
    match |= segment->p_type == PT_LOAD &&
             search->address - library->dlpi_addr - segment->p_vaddr < segment->p_memsz;
  }
  if (match)
    search->found = library->dlpi_name;
  return match;
}

static const char *find_library(struct search search) {
  dl_iterate_phdr(visit_library, &search);
  return search.found;
}

// Unlike dladdr(), this does not walk LLVM's 50,000 symbols.
const char *interpose_library_at(const void *address) {
  return find_library((struct search){.address = (uintptr_t)address});
}

const char *interpose_library_loaded(const char *part) {
  return find_library((struct search){.name_part = part});
}

void *interpose_symbol_from(const char *library, const char *symbol) {
  void *handle = library && library[0] ? dlopen(library, RTLD_LAZY | RTLD_NOLOAD) : NULL;
  if (!handle)
    return NULL;
  void *address = dlsym(handle, symbol);
  dlclose(handle);
  return address &&
                 interpose_library_at(address) != interpose_library_at((void *)interpose_library_at)
             ? address
             : NULL;
}

struct interposed interpose_resolve(const char *symbol, const void *return_address) {
  const char *caller = interpose_library_at(return_address);
  void *function = interpose_symbol_from(caller, symbol);
  if (!function)
    function = dlsym(RTLD_NEXT, symbol);
  // After a tail call the return address is not in the calling library, so try every library.
  const char *library;
  for (size_t skip = 0;
       !function && (library = find_library((struct search){.name_part = "", .skip = skip}));
       skip++)
    function = interpose_symbol_from(library, symbol);
  dlerror(); // leave no message of ours for the host to find
  return (struct interposed){function, caller ? caller : ""};
}
