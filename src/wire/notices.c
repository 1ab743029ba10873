#include "wire/notices.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

struct notice_board *notices_open(const char *folder) {
  if (!folder)
    return NULL;
  int saved_errno = errno;
  char path[strlen(folder) + sizeof "/" NOTICES_FILE];
  memcpy(stpcpy(path, folder), "/" NOTICES_FILE, sizeof "/" NOTICES_FILE);
  void *board = MAP_FAILED;
  int file = open(path, O_RDWR | O_CLOEXEC);
  if (file >= 0 && lseek(file, 0, SEEK_END) == sizeof(struct notice_board))
    board = mmap(NULL, sizeof(struct notice_board), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  if (file >= 0)
    close(file);
  errno = saved_errno;
  return board == MAP_FAILED ? NULL : board;
}

void notices_close(struct notice_board *board) {
  if (board)
    munmap(board, sizeof *board);
}

// The slot that has an equal notice, or else a free one, or else this kind's overflow slot.
static struct notice *find_slot(struct notice_board *board, enum notice_kind kind, uint32_t number,
                                const char *subject) {
  uint64_t identity = number;
  for (const char *byte = subject; *byte; byte++)
    identity = identity * 1000003 + (unsigned char)*byte;
  identity = identity << 1 | 1;
  struct notice *slot = board->slots + kind * NOTICE_SLOTS_PER_KIND;
  for (const struct notice *last = slot + NOTICE_SLOTS_PER_KIND - 1; slot < last; slot++) {
    uint64_t holder = 0;
    if (__atomic_compare_exchange_n(&slot->identity, &holder, identity, false, __ATOMIC_ACQ_REL,
                                    __ATOMIC_ACQUIRE)) {
      memcpy(slot->subject, subject, strnlen(subject, sizeof slot->subject - 1));
      slot->number = number;
      break;
    }
    if (holder == identity)
      break;
  }
  __atomic_store_n(&slot->kind, kind, __ATOMIC_RELAXED);
  return slot;
}

// Returns NULL if `board->compiles` is full. The notice still counts the compile.
static struct notice_compile *add_compile(struct notice_board *board, const struct notice *slot,
                                          const char *source, const char *program) {
  size_t source_length = strnlen(source, PATH_MAX), program_length = strnlen(program, PATH_MAX);
  size_t bytes = (sizeof(struct notice_compile) + source_length + program_length + 2 + 3) & ~3UL;
  uint64_t start = __atomic_fetch_add(&board->compiles_bytes, bytes, __ATOMIC_RELAXED);
  if (start > sizeof board->compiles - bytes)
    return NULL;
  struct notice_compile *compile = (struct notice_compile *)(board->compiles + start);
  compile->bytes = (uint16_t)bytes;
  char *source_end = mempcpy(compile + 1, source, source_length); // the board is zero already
  memcpy(source_end + 1, program, program_length);
  __atomic_store_n(&compile->slot, (uint16_t)(slot - board->slots + 1), __ATOMIC_RELEASE);
  return compile;
}

struct posted_notice notices_add(struct notice_board *board, enum notice_kind kind, uint32_t number,
                                 const char *subject, const char *source) {
  if (!board)
    return (struct posted_notice){0};
  struct posted_notice posted = {.slot = find_slot(board, kind, number, subject)};
  __atomic_fetch_add(&posted.slot->count, 1, __ATOMIC_RELEASE);
  bool has_subject = __atomic_load_n(&posted.slot->identity, __ATOMIC_RELAXED);
  if (source || !has_subject)
    posted.compile =
        add_compile(board, posted.slot, source ? source : "", has_subject ? "" : subject);
  return posted;
}

void notices_withdraw(struct posted_notice posted) {
  if (posted.slot)
    __atomic_fetch_sub(&posted.slot->count, 1, __ATOMIC_RELEASE);
  if (posted.compile)
    __atomic_store_n(&posted.compile->slot, 0, __ATOMIC_RELEASE);
}

void notices_post(const char *folder, enum notice_kind kind, uint32_t number, const char *subject) {
  struct notice_board *board = notices_open(folder);
  notices_add(board, kind, number, subject, NULL);
  notices_close(board);
}
