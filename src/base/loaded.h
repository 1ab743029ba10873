// Finds the loaded library, or the program, that holds an address.
#pragma once

#include <link.h>
#include <stddef.h>
#include <stdint.h>

struct loaded_search {
  uintptr_t address;
  struct dl_phdr_info found;
};

static inline int loaded_visit(struct dl_phdr_info *file, size_t size, void *data) {
  (void)size;
  struct loaded_search *search = data;
  for (const ElfW(Phdr) *segment = file->dlpi_phdr; segment < file->dlpi_phdr + file->dlpi_phnum;
       segment++)
    if (segment->p_type == PT_LOAD &&
        search->address - file->dlpi_addr - segment->p_vaddr < segment->p_memsz) {
      search->found = *file;
      return 1;
    }
  return 0;
}

// `dlpi_name` is empty for the program, and NULL if no file holds the address. Unlike dladdr(),
// this does not walk the file's symbols.
static inline struct dl_phdr_info loaded_file_at(const void *address) {
  struct loaded_search search = {.address = (uintptr_t)address};
  dl_iterate_phdr(loaded_visit, &search);
  return search.found;
}
