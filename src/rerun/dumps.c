#include "rerun/dumps.h"

#include "base/file.h"
#include "ingest/log_reader.h"

static bool walk_stage(const struct log_reader *reader, struct dump_visitor *visitor,
                       struct error *error) {
  const struct logged_stage *stage = &reader->stage;
  SCOPED(map) latest = {0}; // by subject: the index, from 1, of its last dump that has a text
  bool going = true;
  for (size_t i = 0; going && i < stage->dumps.count; i++) {
    const struct logged_dump *dump = &stage->dumps.items[i];
    const struct logged_pass *pass =
        dump->head.pass ? &reader->passes.items[dump->head.pass - 1] : NULL;
    if (dump->text.length)
      map_put(&latest, dump->head.subject, i + 1);
    uint64_t source = dump->head.subject && dump->head.form != LOG_FORM_GONE
                          ? map_get(&latest, dump->head.subject)
                          : 0;
    struct dump_event event = {dump->head,
                               (enum log_stage)stage->begin.stage,
                               pass ? pass->name : "",
                               pass ? pass->pipeline_name : "",
                               dump->unit,
                               source ? stage->dumps.items[source - 1].text : dump->text};
    going = visitor->visit(visitor, &event, error);
  }
  return going;
}

bool dumps_walk(const string_list *logs, struct dump_visitor *visitor, struct error *error) {
  SCOPED_MEMORY struct slice *mapped = memory_allocate(logs->count + 1, sizeof *mapped);
  bool going = true;
  for (size_t i = 0; going && i < logs->count; i++) {
    SCOPED(log_reader) reader = {0};
    going = file_map(logs->items[i], &mapped[i], error) &&
            log_reader_start(&reader, mapped[i].bytes, mapped[i].length, error);
    while (going && log_reader_next_stage(&reader))
      going = walk_stage(&reader, visitor, error);
    if (going && reader.header.stop_errno)
      going = error_set(error, "%s: %s. Make room, or set TMPDIR to another folder", logs->items[i],
                        strerror((int)reader.header.stop_errno));
  }
  going = going && (!visitor->finish || visitor->finish(visitor, error));
  for (size_t i = 0; i < logs->count; i++)
    file_unmap(mapped[i]);
  return going;
}
