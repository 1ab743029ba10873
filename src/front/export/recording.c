// A copy of the recording without some of what it holds.
#include "front/export/export.h"

#include "base/file.h"
#include "base/text.h"
#include "base/workspace.h"
#include "front/export/hidden_values.h"
#include "store/digests.h"
#include "store/packing.h"
#include "store/samples.h"
#include "store/schema.h"
#include "store/writer.h"

static const struct {
  enum export_part part;
  const char *script;
} deletions[] = {
    {PART_SOURCES, "UPDATE source SET bytes = NULL, data = NULL"},
    {PART_INPUTS, "DELETE FROM input; DELETE FROM asset; DELETE FROM asset_use"},
    {PART_IR, "DELETE FROM history"},
    {PART_REMARKS, "DELETE FROM remark_block; DELETE FROM remark_file; DELETE FROM unlocated;"
                   "DELETE FROM source"},
    {PART_SAMPLES, "DELETE FROM profile"},
};

// Deletes the bitcode of each module that contains a value which is redacted from its command line.
// Editing the bitcode would need LLVM, and would make replays inexact. A link is checked with the
// flags of all compiles.
static void drop_bitcode_with_values(struct database *copy, struct row_notes *notes) {
  SCOPED(hidden_values) hidden;
  SCOPED(packer) packer = {0};
  SCOPED(buffer) bitcode = {0};
  SCOPED_VECTOR(int64_t) modules = {0};
  const char *example = NULL;
  hidden_values_load(&hidden, copy);
  SQL_FOR_EACH(
      row, copy,
      "SELECT m.id, m.name, bitcode, iif(phase LIKE '%-lto', (SELECT group_concat(command)"
      "  FROM process WHERE instr(command, '-fdebug-macro')), printf('%s %s', command, "
      "frontend_command))"
      " FROM input JOIN module m ON m.id = module_id LEFT JOIN process p ON p.id = process_id"
      " WHERE bitcode NOT NULL") {
    if (!packer_unpack(&packer, column_bytes(row, 2), INPUT_MAX_BYTES, &bitcode))
      database_fail(copy, "a module's stored bitcode is damaged; --without inputs leaves it out");
    else if (hidden_values_are_in_bitcode(&hidden,
                                          (struct slice){buffer_string(&bitcode), bitcode.length},
                                          column_text(row, 3))) {
      VECTOR_PUSH(&modules, column_integer(row, 0));
      example = example ? example : column_copy(row, 1, &notes->arena);
    }
  }
  VECTOR_FOR_EACH(module, &modules) {
    SQL_RUN(copy, "DELETE FROM input WHERE module_id = ?", *module);
    SQL_RUN(copy, "DELETE FROM history WHERE module_id = ?", *module);
  }
  if (modules.count)
    row_notes_warn(notes,
                   "the bitcode of %zu module%s, such as %s, is left out: it has the value "
                   "of a -D or of a variable; --with inputs keeps it",
                   modules.count, text_plural((int64_t)modules.count), example);
}

// Says what the copy holds, by counting its rows rather than by trusting the options.
static const char *describe(struct database *copy, const struct export_job *job) {
  static const struct {
    const char *query, *none, *some, *unit;
  } counts[] = {
      {"SELECT count(*) FROM source WHERE bytes NOT NULL", "no source text", "the text",
       "source file"},
      {"SELECT count(DISTINCT module_id) FROM input WHERE bitcode NOT NULL", "no bitcode",
       "the bitcode", "module"},
      {"SELECT count(DISTINCT module_id) FROM history", "no IR", "the IR", "module"},
      {"SELECT count(DISTINCT module_id) FROM remark_block", "no remarks", "the remarks", "module"},
      {"SELECT count(*) FROM profile", "no samples", "the samples", "profile"},
  };
  struct arena *arena = &job->notes->arena;
  const char *text =
      "times and sizes, with the names of functions and variables, and the paths of files";
  for (size_t i = 0; i < COUNT_OF(counts); i++) {
    long long count = SQL_RUN(copy, counts[i].query);
    text = count ? arena_format(arena, "%s; %s of %lld %s%s", text, counts[i].some, count,
                                counts[i].unit, text_plural(count))
                 : arena_format(arena, "%s; %s", text, counts[i].none);
  }
  return arena_format(arena, "%s; %s", text, export_describe_commands(job->parts));
}

static bool strip(const char *path, const struct export_job *job, struct error *error) {
  struct database copy;
  database_open(&copy, path, SQLITE_OPEN_READWRITE);
  copy.name = job->database->name;
  database_script(&copy, "PRAGMA journal_mode=OFF; PRAGMA synchronous=OFF");
  schema_upgrade(&copy, true);
  for (size_t i = 0; i < COUNT_OF(deletions); i++)
    if (job->parts.left_out & deletions[i].part)
      database_script(&copy, deletions[i].script);
  if (job->parts.left_out & (PART_SOURCES | PART_REMARKS)) // digests are made from those
    database_script(&copy, "DELETE FROM digest");
  if (!(job->parts.asked_for & (PART_COMMANDS | PART_INPUTS)))
    drop_bitcode_with_values(&copy, job->notes);
  export_rewrite_commands(&copy, job->parts);
  samples_sweep(&copy);
  database_script(&copy, "VACUUM"); // or what was deleted would still be in the file
  database_script(&copy, "PRAGMA journal_mode=MEMORY"); // the next step may have to roll back
  if (!digests_exist(&copy))
    digests_update(&copy, false);
  job->notes->title = describe(&copy, job);
  database_close(&copy);
  return database_check(&copy, error);
}

bool export_recording(const struct export_job *job, struct error *error) {
  const char *folder = workspace_create(&job->notes->arena, error);
  if (!folder)
    return false;
  const char *path = arena_format(&job->notes->arena, "%s/copy.db", folder);
  SCOPED_MAPPING bytes = {0};
  bool copied = file_copy(job->database->name, path, error) && strip(path, job, error) &&
                file_map(path, &bytes, error);
  if (copied)
    fwrite(bytes.bytes, 1, bytes.length, job->out);
  workspace_remove(folder);
  return copied;
}
