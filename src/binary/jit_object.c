// A JIT gives us object files, in which every section starts at 0. Each is rewritten in memory as
// if it had been linked at the addresses where it was loaded, and is then read like any program.
#include "binary/jit_object.h"

#include "base/cursor.h"
#include "base/file.h"
#include "base/sorted.h"
#include "wire/jit_code.h"

struct jit_range {
  uint64_t start, end;
  struct jit_object *object;
};

// ---- Linking

// The `count` items at an offset of the object, or NULL if they are not all inside it.
static void *items_at(const struct jit_object *object, uint64_t offset, uint64_t count,
                      size_t size) {
  bool is_aligned = size == 1 || offset % sizeof(uint64_t) == 0;
  return is_aligned && offset <= object->length && count <= (object->length - offset) / size
             ? object->bytes + offset
             : NULL;
}

struct layout {
  Elf64_Ehdr *header;
  Elf64_Shdr *sections;
  Elf64_Sym *symbols;
  size_t section_count, symbol_count;
  struct slice names;
};

// Without sections if it is not a 64-bit object file.
static struct layout layout_of(const struct jit_object *object) {
  struct layout layout = {.header = items_at(object, 0, 1, sizeof(Elf64_Ehdr))};
  if (!layout.header || layout.header->e_ident[EI_CLASS] != ELFCLASS64)
    return layout;
  layout.sections =
      items_at(object, layout.header->e_shoff, layout.header->e_shnum, sizeof(Elf64_Shdr));
  layout.section_count = layout.sections ? layout.header->e_shnum : 0;
  for (size_t i = 0; i < layout.section_count; i++) {
    const Elf64_Shdr *table = &layout.sections[i];
    if (table->sh_type != SHT_SYMTAB || table->sh_link >= layout.section_count)
      continue;
    const Elf64_Shdr *names = &layout.sections[table->sh_link];
    size_t count = table->sh_size / sizeof(Elf64_Sym);
    layout.symbols = items_at(object, table->sh_offset, count, sizeof(Elf64_Sym));
    layout.names =
        (struct slice){items_at(object, names->sh_offset, names->sh_size, 1), names->sh_size};
    layout.symbol_count = layout.symbols && layout.names.bytes ? count : 0;
  }
  return layout;
}

// Sets the address of the section that holds the function.
static void place_function(struct jit_object *object, const char *name, uint64_t address) {
  struct layout layout = layout_of(object);
  size_t length = strlen(name) + 1;
  for (const Elf64_Sym *symbol = layout.symbols;
       symbol && symbol < layout.symbols + layout.symbol_count; symbol++)
    if (symbol->st_shndx && symbol->st_shndx < layout.section_count &&
        symbol->st_name + length <= layout.names.length &&
        memcmp(layout.names.bytes + symbol->st_name, name, length) == 0)
      layout.sections[symbol->st_shndx].sh_addr = address - symbol->st_value;
}

// DWARF needs only absolute addresses and offsets. Returns 0 for any other type.
static size_t width_of_relocation(unsigned machine, uint64_t type) {
  if (machine == EM_X86_64)
    return type == R_X86_64_64 ? 8 : type == R_X86_64_32 ? 4 : 0;
  if (machine == EM_AARCH64)
    return type == R_AARCH64_ABS64 ? 8 : type == R_AARCH64_ABS32 ? 4 : 0;
  return 0;
}

static void relocate(struct jit_object *object, const struct layout *layout,
                     const Elf64_Shdr *table) {
  const Elf64_Shdr *target = &layout->sections[table->sh_info];
  size_t count = table->sh_size / sizeof(Elf64_Rela);
  const Elf64_Rela *entries = items_at(object, table->sh_offset, count, sizeof *entries);
  char *bytes = items_at(object, target->sh_offset, target->sh_size, 1);
  for (size_t i = 0; entries && bytes && i < count; i++) {
    size_t width = width_of_relocation(layout->header->e_machine, ELF64_R_TYPE(entries[i].r_info));
    size_t symbol = ELF64_R_SYM(entries[i].r_info);
    if (symbol >= layout->symbol_count || entries[i].r_offset > target->sh_size ||
        width > target->sh_size - entries[i].r_offset)
      continue;
    uint64_t value = layout->symbols[symbol].st_value + (uint64_t)entries[i].r_addend;
    memcpy(bytes + entries[i].r_offset, &value, width);
  }
}

static void link_in_place(struct jit_object *object) {
  struct layout layout = layout_of(object);
  for (size_t i = 0; i < layout.symbol_count; i++) {
    size_t section = layout.symbols[i].st_shndx;
    if (section < layout.section_count && layout.sections[section].sh_flags & SHF_ALLOC)
      layout.symbols[i].st_value += layout.sections[section].sh_addr;
  }
  for (size_t i = 0; i < layout.section_count; i++) {
    const Elf64_Shdr *table = &layout.sections[i];
    if (table->sh_type == SHT_RELA && table->sh_info < layout.section_count &&
        !(layout.sections[table->sh_info].sh_flags & SHF_ALLOC))
      relocate(object, &layout, table);
  }
  if (layout.section_count)
    layout.header->e_type = ET_EXEC;
}

// ---- A process

static void read_record(struct jit_process *process, uint32_t type, struct cursor body) {
  struct arena *arena = &process->arena;
  if (type == JIT_CODE_OBJECT) {
    size_t length = cursor_left(&body);
    char *copy = arena_allocate(arena, length + 1);
    cursor_read(&body, copy, length);
    VECTOR_PUSH(&process->objects, ARENA_NEW(arena, (struct jit_object){copy, .length = length}));
  } else if (type == JIT_CODE_ADDRESS && process->objects.count) {
    uint64_t address = cursor_fixed(&body, sizeof address);
    place_function(*VECTOR_LAST(&process->objects), cursor_string(&body), address);
  } else if (type == JIT_CODE_JULIA_NAME || type == JIT_CODE_NAME) {
    uint64_t key = map_hash_string(cursor_string(&body), 0);
    const char *name = arena_string(arena, cursor_string(&body));
    const char *wrapper = type == JIT_CODE_NAME ? cursor_string(&body) : "";
    struct jit_name given = {name, wrapper[0] ? arena_string(arena, wrapper) : NULL};
    map_put(&process->names, key, (uintptr_t)ARENA_NEW(arena, given));
    process->is_julia |= type == JIT_CODE_JULIA_NAME;
  }
}

DEFINE_ORDER(by_start, struct jit_range, UP(start))

void jit_process_read(struct jit_process *process, const char *path) {
  SCOPED_MAPPING bytes = {0};
  if (!file_map(path, &bytes, IGNORE_ERROR))
    return;
  for (struct cursor rest = cursor_over(bytes.bytes, bytes.length); cursor_left(&rest);) {
    struct jit_code_record head = CURSOR_READ(&rest, struct jit_code_record);
    struct cursor body = cursor_take(&rest, head.length);
    if (rest.failed)
      break;
    read_record(process, head.type, body);
  }
  VECTOR_FOR_EACH(object, &process->objects) {
    struct layout layout = layout_of(*object);
    for (size_t i = 0; i < layout.section_count; i++) {
      const Elf64_Shdr *code = &layout.sections[i];
      if (code->sh_flags & SHF_EXECINSTR && code->sh_addr && code->sh_size)
        VECTOR_PUSH(&process->ranges,
                    (struct jit_range){code->sh_addr, code->sh_addr + code->sh_size, *object});
    }
  }
  VECTOR_SORT(&process->ranges, by_start);
}

void jit_process_free(struct jit_process *process) {
  VECTOR_FOR_EACH(object, &process->objects)
    if ((*object)->is_open) {
      dwarf_frames_close(&(*object)->frames);
      elf_file_close(&(*object)->elf);
    }
  VECTOR_FREE(&process->objects);
  VECTOR_FREE(&process->ranges);
  map_free(&process->names);
  arena_free(&process->arena);
}

const struct elf_symbol *jit_process_find(struct jit_process *process, uint64_t address,
                                          source_stack *stack) {
  const struct jit_range *ranges = process->ranges.items;
  size_t started = COUNT_LEADING(i, process->ranges.count, ranges[i].start <= address);
  if (!started || address >= ranges[started - 1].end)
    return NULL;
  struct jit_object *object = ranges[started - 1].object;
  if (!object->is_tried) {
    object->is_tried = true;
    link_in_place(object);
    object->is_open =
        elf_file_open_bytes(&object->elf, "JIT code", object->bytes, object->length, IGNORE_ERROR);
    if (object->is_open)
      dwarf_frames_open(&object->frames, &object->elf);
  }
  if (!object->is_open)
    return NULL;
  dwarf_frames_at(&object->frames, address, stack);
  return elf_file_symbol_at(&object->elf, address);
}

const struct jit_name *jit_process_name(const struct jit_process *process, const char *symbol) {
  return map_pointer(&process->names, map_hash_string(symbol, 0));
}
