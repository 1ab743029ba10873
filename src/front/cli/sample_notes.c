#include "front/cli/summary.h"

#include "front/cli/output.h"
#include "model/hotness.h"
#include "store/reader.h"

void sample_notes_print(struct arena *arena, const char *recording) {
  SCOPED_DATABASE database = {0};
  struct error error;
  if (!store_read(&database, recording, &error)) {
    output_line(stderr, "optscope: %s", error.message);
    return;
  }
  SCOPED(row_notes) notes = {0};
  const char *overview = hotness_overview(&database, arena);
  hotness_warnings(&database, &notes);
  output_line(stderr, "optscope: %s has %s", recording, overview ? overview : "no samples");
  output_warnings(stderr, "optscope: ", &notes.warnings);
  const char *next = output_next_command(arena, recording, (const char *[]){"top", "--hot", NULL});
  if (SQL_RUN(&database, "SELECT 1 FROM remark_block LIMIT 1"))
    next = arena_format(arena, "%s, or %s",
                        output_next_command(arena, recording, (const char *[]){"remarks", NULL}),
                        next);
  output_line(stderr, "optscope: next: %s", next);
}
