#include "wire/elf_program.h"

#include "base/memory.h"
#include "base/text.h"

#include <link.h>
#include <unistd.h>

// The header of the ELF file that this code is linked into.
extern const ElfW(Ehdr) __ehdr_start __attribute__((visibility("hidden")));

// Returns how many whole items were read.
static size_t read_items(const struct elf_program *program, uint64_t offset, void *items,
                         size_t item_bytes, size_t count) {
  ssize_t got = pread(program->file, items, item_bytes * count, (off_t)offset);
  return got > 0 ? (size_t)got / item_bytes : 0;
}

static const Elf64_Phdr *find_segment(const struct elf_program *program, uint32_t type) {
  for (size_t i = 0; i < program->segment_count; i++)
    if (program->segments[i].p_type == type)
      return &program->segments[i];
  return NULL;
}

static const Elf64_Dyn *find_entry(const struct elf_program *program, int64_t tag) {
  for (size_t i = 0; i < program->entry_count; i++)
    if (program->entries[i].d_tag == tag)
      return &program->entries[i];
  return NULL;
}

static void read_segments(struct elf_program *program, uint64_t offset, size_t count, bool is_64) {
  count = count < COUNT_OF(program->segments) ? count : COUNT_OF(program->segments);
  if (is_64) {
    program->segment_count =
        read_items(program, offset, program->segments, sizeof(Elf64_Phdr), count);
    return;
  }
  for (Elf32_Phdr small; count-- && read_items(program, offset, &small, sizeof small, 1);
       offset += sizeof small)
    program->segments[program->segment_count++] = (Elf64_Phdr){.p_type = small.p_type,
                                                               .p_offset = small.p_offset,
                                                               .p_vaddr = small.p_vaddr,
                                                               .p_filesz = small.p_filesz};
}

static void read_entries(struct elf_program *program, uint64_t offset, bool is_64) {
  size_t count = 0;
  if (is_64) {
    count = read_items(program, offset, program->entries, sizeof(Elf64_Dyn),
                       COUNT_OF(program->entries));
  } else {
    for (Elf32_Dyn small; count < COUNT_OF(program->entries) &&
                          read_items(program, offset, &small, sizeof small, 1) && small.d_tag;
         offset += sizeof small)
      program->entries[count++] = (Elf64_Dyn){small.d_tag, {small.d_un.d_val}};
  }
  while (program->entry_count < count && program->entries[program->entry_count].d_tag != DT_NULL)
    program->entry_count++;
}

bool elf_program_read(struct elf_program *program, int file) {
  union {
    Elf64_Ehdr large;
    Elf32_Ehdr small;
  } header;
  const unsigned char *identity = header.large.e_ident;
  program->file = file;
  program->segment_count = program->entry_count = 0;
  if (!read_items(program, 0, &header, sizeof header, 1) || memcmp(identity, ELFMAG, SELFMAG) != 0)
    return false;
  bool is_64 = identity[EI_CLASS] == ELFCLASS64;
  program->is_native = identity[EI_CLASS] == __ehdr_start.e_ident[EI_CLASS] &&
                       header.large.e_machine == __ehdr_start.e_machine;
  if (identity[EI_DATA] == __ehdr_start.e_ident[EI_DATA])
    read_segments(program, is_64 ? header.large.e_phoff : header.small.e_phoff,
                  is_64 ? header.large.e_phnum : header.small.e_phnum, is_64);
  const Elf64_Phdr *dynamic = find_segment(program, PT_DYNAMIC);
  if (dynamic)
    read_entries(program, dynamic->p_offset, is_64);
  return true;
}

// Reads up to `length` bytes into `text`, and ends them with a NUL. Returns how many it read.
static size_t read_text(struct elf_program *program, uint64_t offset, uint64_t length) {
  length = length < sizeof program->text ? length : sizeof program->text - 1;
  size_t got = read_items(program, offset, program->text, 1, length);
  program->text[got] = '\0';
  return got;
}

const char *elf_program_loader(struct elf_program *program) {
  const Elf64_Phdr *segment = find_segment(program, PT_INTERP);
  return segment && read_text(program, segment->p_offset, segment->p_filesz) ? program->text : NULL;
}

bool elf_program_has_soname(const struct elf_program *program) {
  return find_entry(program, DT_SONAME) != NULL;
}

// Reads a part of the dynamic string table, which holds the names of libraries and symbols.
static size_t read_strings(struct elf_program *program, uint64_t start, uint64_t length) {
  const Elf64_Dyn *table = find_entry(program, DT_STRTAB);
  for (size_t i = 0; table && i < program->segment_count; i++) {
    const Elf64_Phdr *segment = &program->segments[i];
    uint64_t within = table->d_un.d_ptr + start - segment->p_vaddr;
    if (segment->p_type == PT_LOAD && within < segment->p_filesz)
      return read_text(program, segment->p_offset + within, length);
  }
  return 0;
}

bool elf_program_needs_asan(struct elf_program *program) {
  const Elf64_Dyn *first = find_entry(program, DT_NEEDED);
  return first && read_strings(program, first->d_un.d_val, NAME_MAX) &&
         (strstr(program->text, "libasan.so") || strstr(program->text, "libclang_rt.asan"));
}

static bool starts_with_any(const char *text, const char *const prefixes[]) {
  while (*prefixes && !text_after(text, *prefixes))
    prefixes++;
  return *prefixes != NULL;
}

bool elf_program_may_compile(struct elf_program *program) {
  static const char *const runtimes[] = {
      "libc.",      "libm.",    "libpthread.", "libdl.",       "librt.", "libgcc_s.", "libc++",
      "libstdc++.", "libasan.", "libubsan.",   "libclang_rt.", "ld-",    NULL};
  static const char *const functions[] = {"exec",    "fexec",   "posix_spawn", "pidfd_spawn",
                                          "system",  "popen",   "wordexp",     "dlopen",
                                          "dlmopen", "syscall", NULL};
  const Elf64_Dyn *size = find_entry(program, DT_STRSZ);
  size_t length = size ? read_strings(program, 0, size->d_un.d_val) : 0;
  if (!size || length != size->d_un.d_val || !find_entry(program, DT_NEEDED))
    return true;
  for (const Elf64_Dyn *entry = program->entries; entry < program->entries + program->entry_count;
       entry++)
    if (entry->d_tag == DT_NEEDED &&
        (entry->d_un.d_val >= length ||
         !starts_with_any(program->text + entry->d_un.d_val, runtimes)))
      return true;
  // A linker may store a name as the end of a longer one, so a name can start at any byte.
  for (size_t at = 0; at < length; at++)
    if (starts_with_any(program->text + at, functions))
      return true;
  return false;
}

const char *elf_program_search(struct elf_program *program, int file, const char *text) {
  size_t length = strlen(text), overlap = length + 16, most = sizeof program->text - 1;
  for (off_t offset = 0;; offset += (off_t)(most - overlap)) {
    ssize_t got = pread(file, program->text, most, offset);
    if (got <= 0)
      return NULL;
    program->text[got] = '\0';
    bool is_last = (size_t)got < most;
    const char *found = memmem(program->text, is_last ? (size_t)got : most - 16, text, length);
    if (found || is_last)
      return found ? found + length : NULL;
  }
}
