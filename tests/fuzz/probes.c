// An input is an ELF file with pseudo probes, or a sample profile that is based on them.
#include "fuzz.h"

#include "binary/probe_inventory.h"
#include "binary/probe_writer.h"

static void read_binary(struct elf_file *file) {
  struct probe_set set;
  if (!probes_read(&set, file, IGNORE_ERROR))
    return;
  VECTOR_FOR_EACH(probe, &set.probes) {
    if (probe->frame >= set.frames.count)
      abort();
    for (const struct probe_frame *frame = probes_frame(&set, probe); frame;
         frame = probes_caller(&set, frame))
      probes_name(&set, frame->guid);
  }
  SCOPED(probe_inventory) inventory = {0};
  probe_inventory_of_set(&inventory, &set);
  SCOPED(buffer) section = {0};
  probe_writer_encode(&set, &(struct probe_rewrite){.encoding = PROBES_RELATIVE}, &section);
  probe_writer_encode(&set, &(struct probe_rewrite){.encoding = PROBES_ABSOLUTE}, &section);
  probes_free(&set);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length) {
  SCOPED_MEMORY char *copy = memcpy(memory_allocate(length + 1, 1), bytes, length);
  struct slice text = {(const char *)bytes, length};
  SCOPED(probe_inventory) inventory = {.path = "input"};
  struct elf_file file;
  if (elf_file_open_bytes(&file, "input", copy, length, IGNORE_ERROR)) {
    read_binary(&file);
    elf_file_close(&file);
  } else if (probe_profile_is_binary(text)) {
    probe_profile_read_binary(&inventory, text, IGNORE_ERROR);
  } else {
    probe_profile_read_text(&inventory, text, IGNORE_ERROR);
  }
  return 0;
}
