#include "front/export/export.h"

#include "formats/yaml_writer.h"

struct writer {
  struct remark_visitor visitor;
  const struct export_job *job;
  struct remark_reader *reader;
  const struct stored_module *module;
  struct buffer text, comments;
};

static void write_remark(struct remark_visitor *visitor, struct listed_remark *listed) {
  struct writer *writer = (struct writer *)visitor;
  writer->comments.length = 0;
  yaml_write_comments(&writer->comments, &listed->remark,
                      listed->module != writer->module ? listed->module->name : NULL,
                      listed->module->phase);
  writer->module = listed->module;
  listed->remark.symbol =
      slice_of(remark_reader_function(writer->reader, listed->function)->symbol);
  yaml_write_remark(&writer->text, &listed->remark, buffer_slice(&writer->comments));
  export_flush(writer->job, &writer->text, false);
}

bool export_remarks_yaml(const struct export_job *job, struct error *error) {
  struct remark_filters filters = job->filters;
  struct remark_scan scan;
  struct writer writer = {{write_remark}, job, .reader = &scan.reader};
  filters.as_made = true;
  bool started = remark_scan_start(&scan, job->database, &filters, job->notes, error);
  if (started)
    remark_list(&scan, 0, &writer.visitor);
  remark_scan_end(&scan, job->notes);
  export_flush(job, &writer.text, true);
  buffer_free(&writer.text);
  buffer_free(&writer.comments);
  return started && database_check(job->database, error);
}
