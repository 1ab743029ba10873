#include "supervisor/nesting.h"

#include "base/file.h"
#include "base/path.h"
#include "wire/notices.h"

#include <errno.h>
#include <unistd.h>

const char *nesting_find_outer(void) {
  const char *folder = getenv(LOG_FOLDER_VARIABLE);
  return folder && folder[0] && access(folder, W_OK) == 0 ? folder : NULL;
}

// A compiler has one set of filters. If both runs collect remarks, or IR, the inner filters win.
void nesting_add_outer_settings(const char *outer_folder, struct settings *settings) {
  struct settings outer;
  settings_load(outer_folder, &outer);
  uint32_t both = settings->collect & outer.collect, only_outer = outer.collect & ~both;
  if (only_outer & COLLECT_REMARKS) {
    memcpy(settings->remarks_filter, outer.remarks_filter, sizeof outer.remarks_filter);
    settings->hotness_threshold = outer.hotness_threshold;
  }
  if (only_outer & COLLECT_IR)
    settings->ir = outer.ir;
  if ((both & COLLECT_REMARKS && (strcmp(settings->remarks_filter, outer.remarks_filter) != 0 ||
                                  settings->hotness_threshold != outer.hotness_threshold)) ||
      (both & COLLECT_IR && strcmp(settings->ir.filter, outer.ir.filter) != 0))
    notices_post(outer_folder, NOTICE_FROM_HOST, 0,
                 "the build runs `optscope record` with other filters for remarks or IR, and its "
                 "compiles were recorded with those");
  settings->collect |= outer.collect;
  settings->skips_probes &= outer.skips_probes;
}

// Across file systems, copy and then rename, so that the outer `record` never sees half a log.
static bool move_into(struct arena *arena, const char *folder, const char *path) {
  const char *moved = arena_format(arena, "%s/%s", folder, path_basename(path));
  const char *copy = arena_format(arena, "%s.part", moved);
  return rename(path, moved) == 0 ||
         (errno == EXDEV && file_copy(path, copy, IGNORE_ERROR) && rename(copy, moved) == 0);
}

void nesting_move_log(const char *outer_folder, const char *path, uint32_t pid,
                      uint64_t start_wall_ns) {
  SCOPED(arena) arena = {0};
  const char *trace = arena_format(&arena, LOG_TRACE_FORMAT, path_folder(&arena, path), pid,
                                   (unsigned long long)start_wall_ns);
  move_into(&arena, outer_folder, trace);
  if (!move_into(&arena, outer_folder, path))
    notices_post(outer_folder, NOTICE_LOG_FAILED, (uint32_t)errno,
                 "a compiler under another `optscope record`");
}
