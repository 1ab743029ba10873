#include "recorder/notices.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

static struct notice_board *map_board(const char *folder) {
  char path[PATH_MAX];
  if (snprintf(path, sizeof path, "%s/" NOTICES_FILE, folder) >= (int)sizeof path)
    return NULL;
  int file = open(path, O_RDWR | O_CLOEXEC);
  if (file < 0)
    return NULL;
  void *board = MAP_FAILED;
  if (lseek(file, 0, SEEK_END) == sizeof(struct notice_board))
    board = mmap(NULL, sizeof(struct notice_board), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  close(file);
  return board == MAP_FAILED ? NULL : board;
}

static void post(struct notice_board *board, enum notice_kind kind, uint32_t number,
                 const char *subject) {
  uint64_t identity = (uint64_t)kind << 32 | number;
  for (const char *byte = subject; *byte; byte++)
    identity = identity * 1000003 + (unsigned char)*byte;
  identity = identity << 1 | 1;
  for (struct notice *slot = board->slots; slot < board->slots + NOTICE_SLOTS; slot++) {
    uint64_t holder = 0;
    if (__atomic_compare_exchange_n(&slot->identity, &holder, identity, false, __ATOMIC_ACQ_REL,
                                    __ATOMIC_ACQUIRE)) {
      snprintf(slot->subject, sizeof slot->subject, "%s", subject);
      slot->number = number;
      slot->kind = kind;
    } else if (holder != identity) {
      continue;
    }
    __atomic_fetch_add(&slot->count, 1, __ATOMIC_RELEASE);
    return;
  }
}

void notices_post(const char *folder, enum notice_kind kind, uint32_t number, const char *subject) {
  int saved_errno = errno;
  struct notice_board *board = folder ? map_board(folder) : NULL;
  if (board) {
    post(board, kind, number, subject);
    munmap(board, sizeof *board);
  }
  errno = saved_errno;
}
