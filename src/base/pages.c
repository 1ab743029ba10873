#include "base/pages.h"

#include <sys/mman.h>

void pages_visit_another(struct pages *pages, uintptr_t part) {
  size_t index = 0;
  while (index < pages->count && pages->parts[index] != part)
    index++;
  if (index == PAGES_KEPT_PARTS) {
    madvise((void *)pages->mapping.bytes, pages->mapping.length, MADV_DONTNEED);
    index = pages->count = 0;
  }
  pages->count += index == pages->count;
  pages->parts[index] = pages->parts[0];
  pages->parts[0] = part;
}
