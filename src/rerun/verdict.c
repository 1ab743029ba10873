// A replay is exact if every function leaves the optimizer and the code generator as in the build.
#include "rerun/replay.h"

#include "base/cursor.h"
#include "base/text.h"
#include "store/writer.h"

// Adds the digests of a stage to `digests`, by symbol. With no module, those of all.
static void load_digests(struct database *database, int64_t module, enum store_stage stage,
                         struct map *digests) {
  sqlite3_stmt *row = SQL_ROWS(database,
                               "SELECT digests FROM input WHERE (module_id = ?1 OR NOT ?1)"
                               " AND stage = ?2",
                               value_integer(module), value_integer(stage));
  while (database_next(database, row)) {
    struct slice bytes = column_bytes(row, 0);
    for (struct cursor rest = cursor_over(bytes.bytes, bytes.length);
         cursor_left(&rest) && !rest.failed;) {
      struct stored_digest digest;
      cursor_read(&rest, &digest, sizeof digest);
      map_put(digests, digest.symbol, digest.value | 1);
    }
  }
}

static const char *compare_stage(struct replay *replay, struct database *replayed,
                                 enum store_stage stage) {
  struct map built = {0}, again = {0};
  load_digests(replay->recording, replay->module, stage, &built);
  load_digests(replayed, 0, stage, &again);
  size_t same = 0, shared = 0;
  for (size_t i = 0; i < built.capacity; i++) {
    uint64_t value = built.entries[i].value ? map_get(&again, built.entries[i].key) : 0;
    shared += value != 0;
    same += value && value == built.entries[i].value;
  }
  size_t all = built.count + again.count - shared;
  map_free(&built);
  map_free(&again);
  return same == all ? NULL
                     : arena_format(&replay->arena,
                                    "%zu of %zu function%s came out of the %s "
                                    "otherwise than in the build",
                                    all - same, all, text_plural((int64_t)all),
                                    stage == STORE_CODEGEN ? "code generator" : "optimizer");
}

static const char *likely_cause(struct replay *replay, struct database *replayed) {
  struct arena *arena = &replay->arena;
  VECTOR_FOR_EACH(word, &replay->dropped)
    if (text_after(*word, "plugin="))
      return arena_format(arena, "; the build loaded the plugin %s, which a replay never does",
                          strchr(*word, '=') + 1);
  if (replay->dropped.count)
    return arena_format(arena, "; '%s' is not on the list of what a replay may use",
                        replay->dropped.items[0] + strcspn(replay->dropped.items[0], "=") +
                            (strchr(replay->dropped.items[0], '=') != NULL));
  VECTOR_FOR_EACH(word, &replay->words)
    if (text_after(*word, "hook.") && strstr(*word, "san"))
      return "; not all options of a sanitizer are recorded";
  const char *cause = "";
  sqlite3_stmt *row = SQL_ROWS(replayed, "SELECT llvm_version FROM process LIMIT 1");
  while (database_next(replayed, row))
    if (strcmp(column_text(row, 0), replay->llvm_version) != 0)
      cause = arena_format(arena, "; the build used LLVM %s, and the replay %s",
                           replay->llvm_version, column_text(row, 0));
  return cause;
}

const char *replay_judge(struct replay *replay, struct database *replayed) {
  const char *reason = NULL;
  sqlite3_stmt *row = SQL_ROWS(replayed, "SELECT text FROM warning ORDER BY rowid DESC LIMIT 1");
  while (database_next(replayed, row))
    reason = arena_format(&replay->arena, "the replay stopped: %s", column_text(row, 0));
  if (reason)
    return reason;
  if (!replay->complete)
    return "the compiler did not finish it in the build, so there is nothing to check it against";
  if (!(reason = compare_stage(replay, replayed, STORE_OPTIMIZER)) &&
      !(reason = compare_stage(replay, replayed, STORE_CODEGEN)))
    return NULL;
  return arena_format(&replay->arena, "%s%s", reason, likely_cause(replay, replayed));
}

const char *replay_warning(struct arena *arena, const char *module, const char *doubt) {
  return arena_format(
      arena, "the replay of %s is approximate: %s%s", module, doubt,
      strstr(doubt, "came out") ? ". Recording with --collect +ir gives the build's own IR" : "");
}
