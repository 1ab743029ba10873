// A stripped program has no symbols to go by, but the names of its options and its version are
// among its constants. A search takes a few milliseconds, so a build makes each only once.
#include "capture/attach/static.h"

#include "base/path.h"

#include <link.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

// The first byte of an answer says whether the text was found. The bytes after the text follow.
enum { ANSWER_BYTES = 16, FOUND = '+', MISSING = '-' };

struct search {
  const char *text;
  ElfW(Word) permissions;
  char answer[ANSWER_BYTES];
};

static int search_file(struct dl_phdr_info *file, size_t size, void *data) {
  (void)size;
  struct search *search = data;
  const char *name = path_basename(file->dlpi_name);
  if (name[0] && !strstr(name, "libLLVM") && !strstr(name, "libclang") && !strstr(name, "liblld"))
    return 0;
  for (int i = 0; i < file->dlpi_phnum; i++) {
    const ElfW(Phdr) *segment = &file->dlpi_phdr[i];
    if (segment->p_type != PT_LOAD || segment->p_flags != search->permissions)
      continue;
    const char *start = (const char *)(file->dlpi_addr + segment->p_vaddr);
    const char *found = memmem(start, segment->p_filesz, search->text, strlen(search->text));
    if (found) {
      snprintf(search->answer, ANSWER_BYTES, "%c%.*s", FOUND, ANSWER_BYTES - 2,
               found + strlen(search->text));
      return 1;
    }
  }
  return 0;
}

// The answer is kept in the log folder as the target of a link, which is written in one step.
static struct search find(const char *text) {
  struct search search = {text, PF_R, {MISSING}};
  struct stat program;
  char path[PATH_MAX] = "";
  if (stat(preload_get()->program, &program) == 0)
    snprintf(path, sizeof path, "%s/text-%lx.%lx.%lx.%lx-%s", preload_get()->log_folder,
             (long)program.st_dev, (long)program.st_ino, (long)program.st_ctim.tv_sec,
             (long)program.st_ctim.tv_nsec, text);
  if (readlink(path, search.answer, ANSWER_BYTES - 1) > 0)
    return search;
  if (!dl_iterate_phdr(search_file, &search)) {
    search.permissions |= PF_X; // some linkers put the constants with the code
    dl_iterate_phdr(search_file, &search);
  }
  (void)!symlink(search.answer, path);
  return search;
}

bool static_has_text(const char *text) {
  return find(text).answer[0] == FOUND;
}

// LLVM's assembler writes this text, with the version, into the debug information of assembly.
struct log_process static_llvm_version(void) {
  return interpose_version_in(find("llvm-mc (based on LLVM ").answer);
}
