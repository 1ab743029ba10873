#include "ingest/notices.h"

#include "base/path.h"
#include "base/text.h"
#include "wire/notices.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

bool notices_create(const char *folder, struct error *error) {
  SCOPED(arena) arena = {0};
  const char *path = arena_format(&arena, "%s/" NOTICES_FILE, folder);
  int file = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
  if (file >= 0)
    errno = posix_fallocate(file, 0, sizeof(struct notice_board));
  bool created = (file >= 0 && !errno) || error_from_errno(error, "%s", path);
  if (file >= 0)
    close(file);
  return created;
}

#define REBUILD "`optscope setup COMPILER` builds an adapter from that compiler's own headers"

#define NO_GAP GAP_KINDS // no compile is missing

static const struct {
  enum gap_kind gap;
  const char *text; // append_message() fills in the {fields}
} messages[] = {
    [NOTICE_PROBE] = {NO_GAP, ""},
    [NOTICE_GCC] = {GAP_GCC,
                    "gcc ({name}, {runs}) was not recorded: it does not use LLVM. Build with clang "
                    "instead: CC=clang CXX=clang++"},
    [NOTICE_NO_ADAPTER] =
        {GAP_COMPILER,
         "{product} {number} ({subject}, {runs}) was not recorded: it has no adapter, "
         "and the portable tier cannot reach it. See `optscope doctor`"},
    [NOTICE_ADAPTER_FAILED] = {GAP_COMPILER,
                               "a compiler on LLVM {number} ({runs}) was not recorded: the adapter "
                               "does not fit it ({subject}). " REBUILD},
    [NOTICE_STATIC_LLVM] =
        {GAP_COMPILER, "{subject} ({runs}) was not recorded: its {llvm} is linked in statically. "
                       "Add the output of `optscope flags` to its flags, or use a build of it "
                       "with a shared libLLVM"},
    [NOTICE_GNU_LD_LTO] = {GAP_LINK,
                           "LTO in GNU ld or gold ({name}, {runs}) was not recorded, only the "
                           "compiles before it. Link with -fuse-ld=lld to record it"},
    [NOTICE_CCACHE_HIT] =
        {GAP_CACHE, "{count} ccache hit{s}: a cached file runs no passes and is not recorded. "
                    "Set CCACHE_RECACHE=1 to compile and record it"},
    [NOTICE_REMOTE] =
        {GAP_REMOTE,
         "{name} ({runs}) may compile in a server or on another machine, and such work "
         "is not recorded. Build without it, or record there too and use `optscope merge`"},
    [NOTICE_SANDBOX] =
        {GAP_COMPILER,
         "{name} started {count} program{s} in a sandbox or as another user, without "
         "access to optscope's files or TMPDIR, so no compiler there was recorded. See "
         "`optscope flags --help`"},
    [NOTICE_OTHER_USER] = {GAP_COMPILER,
                           "the build uses {name} ({runs}): compilers that run as another user are "
                           "not recorded. Run `optscope record` as that user"},
    [NOTICE_ENVIRONMENT_LOST] =
        {GAP_COMPILER,
         "{name} started {count} program{s} without optscope's LD_PRELOAD or OPTSCOPE_LOGS, so no "
         "compiler there was recorded. Pass on both variables, or see `optscope flags --help`"},
    [NOTICE_LOG_FAILED] = {GAP_RECORDING,
                           "{subject} ({runs}) was not recorded: its log could not be written: "
                           "{errno}. Make room, or set TMPDIR to another folder"},
    [NOTICE_NO_OPTIMIZER] = {GAP_COMPILER,
                             "the optimizer of {subject} ({runs}) was not recorded: its passes "
                             "could not be observed. " REBUILD},
    [NOTICE_NO_CODEGEN] =
        {GAP_COMPILER, "the code generator of {subject} ({runs}) was not recorded: the adapter's "
                       "self-check failed. " REBUILD},
    [NOTICE_NO_HOTNESS] = {NO_GAP, "the remarks of {name} ({runs}) have no hotness: turning it on "
                                   "would change the remarks file "
                                   "that the compiler writes. Drop -fsave-optimization-record, or "
                                   "add -fdiagnostics-show-hotness"},
    [NOTICE_HOST_THRESHOLD] =
        {GAP_REMARKS, "{name} ({runs}) has a hotness threshold of its own, such as "
                      "-fdiagnostics-hotness-threshold, so colder remarks were not recorded"},
    [NOTICE_FROM_HOST] = {NO_GAP, "{subject}"},
    [NOTICE_NO_JULIA_NAMES] =
        {NO_GAP, "the functions of {subject} ({runs}) are named without their argument "
                 "types: optscope cannot hook jl_dump_emitted_mi_name in this Julia"},
    [NOTICE_NO_FRONTEND] = {NO_GAP, "the front end of clang ({runs}) was not recorded: {subject}"},
    [NOTICE_DEEP_INLINING] =
        {NO_GAP,
         "{name} ({runs}) inlined calls more than 100 deep, and only some of the inliner's remarks "
         "were recorded there: each would repeat the whole chain of calls"},
    [NOTICE_NOT_PRELOADED] =
        {GAP_COMPILER, "{subject} ({runs}) {hazard}, so optscope stayed out of it, and no compile "
                       "in it or in a program that it started was recorded. If it runs "
                       "compilers, see `optscope flags --help`"},
    [NOTICE_RUSTC_CACHE_HIT] =
        {GAP_CACHE,
         "rustc took {count} crate{s} entirely from its incremental cache: a cached crate runs no "
         "passes and is not recorded. Set CARGO_INCREMENTAL=0 to compile and record it"},
    [NOTICE_UNSEEN_CALLS] = {GAP_COMPILER,
                             "some of what LLVM {number} compiled in {subject} ({runs}) was not "
                             "recorded: it is the program's second LLVM, or is called in a way "
                             "that its tier cannot observe. A JIT can call liboptscope instead"},
    [NOTICE_ASSEMBLY] = {GAP_ASSEMBLY, "{name} ({runs}) assembled files: that runs no passes, so "
                                       "their code and data are in no size"},
    [NOTICE_PORTABLE_INSTEAD] = {NO_GAP,
                                 "a compiler on LLVM {number} ({runs}) was recorded by the "
                                 "portable tier, and not by the adapter ({subject}). " REBUILD},
    [NOTICE_NO_ARGUMENTS] =
        {GAP_COMPILER,
         "{runs} of a static clang, or of an lld without an adapter, went unrecorded: {subject}"},
    [NOTICE_NO_REMARKS] = {GAP_REMARKS, "the remarks of {runs} of a static clang, or of an lld "
                                        "without an adapter, are missing: {subject}"},
};

_Static_assert(COUNT_OF(messages) <= NOTICE_MAX_KINDS, "the board has no slots for the last kind");

static const char *const hazards[] = {
    [HAZARD_NONE] = "is of an unknown kind",
    [HAZARD_PROCESSOR] = "is 32-bit or for another processor",
    [HAZARD_LIBC] = "uses another C library, or an older glibc than optscope was built for",
    [HAZARD_ASAN] = "uses the shared AddressSanitizer runtime",
    [HAZARD_EMULATOR] = "emulates another processor",
};

// The message of an overflow slot. It is printed after the other warnings of its kind.
#define OVERFLOW_MESSAGE "other programs ({runs}) had the same problem as in the previous warning"

enum { COMPILES_NAMED = 8 };

static void append_message(struct buffer *text, struct arena *arena, const struct notice *notice) {
  const char *name = path_basename(notice->subject), *plural = text_plural(notice->count);
  const char *const fields[][2] = {
      {"{subject}", notice->subject},
      {"{name}", name},
      {"{product}", text_after(name, "clang") ? "clang" : "LLVM"},
      {"{number}", arena_format(arena, "%u", notice->number)},
      {"{llvm}", notice->number ? arena_format(arena, "LLVM %u", notice->number) : "LLVM"},
      {"{errno}", strerror((int)notice->number)},
      {"{hazard}", hazards[notice->number < COUNT_OF(hazards) ? notice->number : HAZARD_NONE]},
      {"{count}", arena_format(arena, "%u", notice->count)},
      {"{s}", plural},
      {"{runs}", arena_format(arena, "%u run%s", notice->count, plural)},
  };
  for (const char *at = notice->identity ? messages[notice->kind].text : OVERFLOW_MESSAGE; *at;) {
    size_t i = 0;
    while (i < COUNT_OF(fields) && !text_after(at, fields[i][0]))
      i++;
    if (i == COUNT_OF(fields)) {
      buffer_append_byte(text, *at++);
    } else {
      buffer_append_string(text, fields[i][1]);
      at += strlen(fields[i][0]);
    }
  }
}

struct missed_compile {
  const char *source, *program; // the source may be empty
};

static struct cursor compiles_of(const struct notice_board *board) {
  uint64_t asked = board->compiles_bytes;
  return cursor_over(board->compiles,
                     asked < sizeof board->compiles ? asked : sizeof board->compiles);
}

// Advances to the next compile that was posted with `notice`. False if there is none.
static bool next_compile(struct cursor *compiles, const struct notice_board *board,
                         const struct notice *notice, struct missed_compile *missed) {
  while (cursor_left(compiles) && !compiles->failed) {
    struct notice_compile head = CURSOR_READ(compiles, struct notice_compile);
    if (head.bytes < sizeof head) // its process was killed while it posted, and left zeros
      continue;
    struct cursor strings = cursor_take(compiles, head.bytes - sizeof head);
    if (head.slot != notice - board->slots + 1)
      continue;
    missed->source = cursor_string(&strings);
    missed->program = notice->identity ? notice->subject : cursor_string(&strings);
    return true;
  }
  return false;
}

// Stores each compile that was missed, and ends the warning with the first few.
static void name_compiles(struct store *store, struct buffer *text,
                          const struct notice_board *board, const struct notice *notice) {
  struct cursor compiles = compiles_of(board);
  uint32_t listed = 0;
  for (struct missed_compile missed; next_compile(&compiles, board, notice, &missed); listed++) {
    store_add_missed(store, missed.program, missed.source);
    if (listed < COMPILES_NAMED)
      buffer_format(text, "%s%s", listed ? ", " : ". Missed: ",
                    missed.source[0] ? missed.source : missed.program);
  }
  uint32_t named = MIN(listed, COMPILES_NAMED);
  if (named && named < notice->count)
    buffer_format(text, " and %u more", notice->count - named);
  if (named < listed)
    buffer_append_string(text, "; see `optscope sql 'SELECT * FROM missed_compiles'`");
}

static void warn_of(struct store *store, struct arena *arena, const struct notice_board *board,
                    const struct notice *notice) {
  // An incremental build keeps the modules that were not compiled again, so nothing is missing.
  if (notice->kind == NOTICE_RUSTC_CACHE_HIT && store_keeps_earlier(store))
    return;
  SCOPED(buffer) text = {0};
  append_message(&text, arena, notice);
  enum gap_kind gap = messages[notice->kind].gap;
  if (gap != NO_GAP && gap != GAP_REMARKS)
    name_compiles(store, &text, board, notice);
  if (gap == NO_GAP)
    store_warn(store, "%s", buffer_string(&text));
  else
    store_warn_gap(store, gap, "%s", buffer_string(&text));
}

// Returns a copy of the folder's board, in which each notice with a count is valid.
static struct notice_board *read_board(struct arena *arena, const char *folder) {
  struct notice_board *board = memset(arena_allocate(arena, sizeof *board), 0, sizeof *board);
  int file =
      open(arena_format(arena, "%s/" NOTICES_FILE, folder), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  bool was_read = file >= 0 && read(file, board, sizeof *board) > 0;
  if (file >= 0)
    close(file);
  for (size_t i = 0; was_read && i < COUNT_OF(board->slots); i++) {
    struct notice *notice = &board->slots[i];
    notice->subject[sizeof notice->subject - 1] = '\0';
    if (notice->kind >= COUNT_OF(messages) || !messages[notice->kind].text)
      notice->count = 0;
  }
  return board;
}

int64_t notices_ingest(struct store *store, const char *folder) {
  SCOPED(arena) arena = {0};
  const struct notice_board *board = read_board(&arena, folder);
  int64_t probes = 0;
  for (size_t i = 0; i < COUNT_OF(board->slots); i++)
    if (board->slots[i].kind == NOTICE_PROBE)
      probes += board->slots[i].count;
    else if (board->slots[i].count)
      warn_of(store, &arena, board, &board->slots[i]);
  return probes;
}

static void forward_notice(const struct notice_board *from, const struct notice *notice,
                           struct notice_board *to) {
  struct cursor compiles = compiles_of(from);
  uint32_t left = notice->count;
  for (struct missed_compile missed; left && next_compile(&compiles, from, notice, &missed); left--)
    notices_add(to, notice->kind, notice->number, missed.program,
                missed.source[0] ? missed.source : NULL);
  while (left--)
    notices_add(to, notice->kind, notice->number,
                notice->identity ? notice->subject : "another program", NULL);
}

void notices_forward(const char *from_folder, const char *to_folder) {
  SCOPED(arena) arena = {0};
  const struct notice_board *from = read_board(&arena, from_folder);
  struct notice_board *to = notices_open(to_folder);
  for (size_t i = 0; to && i < COUNT_OF(from->slots); i++)
    if (from->slots[i].count)
      forward_notice(from, &from->slots[i], to);
  notices_close(to);
}
