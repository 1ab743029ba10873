#include "ingest/log_reader.h"

bool log_reader_start(struct log_reader *reader, const void *bytes, size_t length,
                      struct error *error) {
  *reader = (struct log_reader){.start = bytes, .rest = cursor_over(bytes, length)};
  reader->process.directory = reader->process.program = "";
  reader->process.library = reader->process.tier = "";
  struct cursor page = cursor_take(&reader->rest, LOG_HEADER_BYTES);
  cursor_read(&page, &reader->header, sizeof reader->header);
  if (reader->header.magic != LOG_MAGIC)
    return error_set(error, "not an optscope log");
  if (reader->header.version - 1 >= LOG_VERSION)
    return error_set(error, "the log has format %u and this optscope reads format %d",
                     reader->header.version, LOG_VERSION);
  return true;
}

static struct logged_unit *unit_numbered(struct logged_stage *stage, uint32_t number) {
  return number - 1 < stage->units.count ? &stage->units.items[number - 1] : NULL;
}

static void read_strings(struct cursor *payload, string_list *strings) {
  while (cursor_left(payload) && !payload->failed)
    VECTOR_PUSH(strings, cursor_string(payload));
}

static void read_process_record(struct logged_process *process, enum log_type type,
                                struct cursor *payload) {
  if (type == LOG_PROCESS) {
    cursor_read(payload, &process->llvm, sizeof process->llvm);
    process->directory = cursor_string(payload);
    process->program = cursor_string(payload);
    process->library = cursor_left(payload) ? cursor_string(payload) : "";
    process->tier = cursor_left(payload) ? cursor_string(payload) : "";
  } else if (type == LOG_HOST) {
    process->host = cursor_string(payload);
  } else if (type == LOG_LINK) {
    cursor_read(payload, &process->link, sizeof process->link);
  } else {
    string_list *words = type == LOG_JOB ? &process->job : &process->arguments;
    words->count = 0;
    read_strings(payload, words);
  }
}

static bool read_stage_begin(struct logged_stage *stage, struct cursor *payload) {
  cursor_read(payload, &stage->begin, sizeof stage->begin);
  stage->identifier = cursor_string(payload);
  stage->source = cursor_string(payload);
  stage->target = cursor_string(payload);
  if (payload->failed || stage->begin.stage > LOG_CODEGEN || stage->units.count)
    return false;
  VECTOR_PUSH(&stage->units, (struct logged_unit){.code_bytes = UNKNOWN});
  return true;
}

static bool read_definition(struct log_reader *reader, enum log_type type, struct cursor *payload) {
  if (type == LOG_UNIT) {
    struct logged_unit unit = {.code_bytes = UNKNOWN};
    cursor_read(payload, &unit.info, sizeof unit.info);
    unit.symbol = cursor_string(payload);
    if (payload->failed || unit.info.linkage > LOG_UNSEEN)
      return false;
    VECTOR_PUSH(&reader->stage.units, unit);
    return true;
  }
  struct log_pass pass = CURSOR_READ(payload, struct log_pass);
  const char *name = cursor_string(payload), *pipeline_name = cursor_string(payload);
  if (payload->failed || pass.kind > LOG_MANAGER || reader->passes.count == LOG_MAX_PASSES)
    return false;
  VECTOR_PUSH(&reader->passes,
              (struct logged_pass){name, pipeline_name, pass.kind, reader->stage.begin.stage});
  return true;
}

static bool read_measure(struct log_reader *reader, enum log_type type, struct cursor *payload) {
  struct logged_stage *stage = &reader->stage;
  struct logged_unit *unit;
  if (type == LOG_LONG_SPAN) {
    struct log_long_span span = CURSOR_READ(payload, struct log_long_span);
    unit = span.pass - 1U < reader->passes.count ? unit_numbered(stage, span.unit) : NULL;
    if (unit)
      VECTOR_PUSH(&stage->long_spans, span);
  } else if (type == LOG_CODE_BYTES) {
    struct log_code_bytes code = CURSOR_READ(payload, struct log_code_bytes);
    unit = unit_numbered(stage, code.unit);
    if (unit)
      unit->code_bytes = (unit->code_bytes == UNKNOWN ? 0 : unit->code_bytes) + code.bytes;
  } else {
    struct log_size size = CURSOR_READ(payload, struct log_size);
    unit = unit_numbered(stage, size.unit);
    if (unit)
      *(type == LOG_SIZE_BEFORE ? &unit->before : &unit->after) = size;
  }
  return unit != NULL;
}

static struct slice read_text(struct cursor *payload) {
  const char *text = cursor_string(payload);
  return (struct slice){text, payload->failed ? 0 : (size_t)((const char *)payload->at - text - 1)};
}

static bool read_ir(struct log_reader *reader, enum log_type type, struct cursor *payload) {
  struct logged_ir ir = {0};
  if (type == LOG_IR_RUN) {
    struct log_ir_run run = CURSOR_READ(payload, struct log_ir_run);
    ir.head = (struct log_ir){.unit = run.unit, .pass = run.pass};
  } else if (type == LOG_IR_ROWS) {
    struct log_ir_rows rows = CURSOR_READ(payload, struct log_ir_rows);
    struct cursor changes = cursor_take(payload, rows.length);
    ir = (struct logged_ir){rows.ir, cursor_string(payload), .text = cursor_slice(&changes),
                            .is_rows = rows.ir.form != LOG_FORM_GONE};
  } else {
    cursor_read(payload, &ir.head, sizeof ir.head);
    struct cursor marks = cursor_take(payload, ir.head.mark_count * sizeof(struct log_mark));
    ir.marks = cursor_slice(&marks);
    ir.inlined = cursor_string(payload);
    ir.text = read_text(payload);
    // The calls are stored as they lie here: behind the text's NUL, and counted in its length.
    size_t calls = cursor_left(payload) ? read_text(payload).length : 0;
    ir.text.length += calls ? 1 + calls : 0;
  }
  if (payload->failed || ir.head.pass > reader->passes.count || ir.head.form > LOG_FORM_GONE ||
      !unit_numbered(&reader->stage, ir.head.unit))
    return false;
  VECTOR_PUSH(&reader->stage.ir, ir);
  return true;
}

static bool read_dump(struct log_reader *reader, struct cursor *payload) {
  struct logged_dump dump;
  cursor_read(payload, &dump.head, sizeof dump.head);
  dump.unit = cursor_string(payload);
  dump.text = read_text(payload);
  if (payload->failed || dump.head.pass > reader->passes.count || dump.head.event > LOG_DUMP_START)
    return false;
  VECTOR_PUSH(&reader->stage.dumps, dump);
  return true;
}

static bool read_input(struct logged_stage *stage, enum log_type type, struct cursor *payload) {
  if (type == LOG_BITCODE) {
    stage->bitcode = cursor_slice(payload);
  } else if (type == LOG_RECIPE) {
    read_strings(payload, &stage->recipe);
  } else {
    struct log_digest digest = CURSOR_READ(payload, struct log_digest);
    if (!unit_numbered(stage, digest.unit))
      return false;
    VECTOR_PUSH(&stage->digests, digest);
  }
  return true;
}

static bool read_name(struct logged_stage *stage, struct cursor *payload) {
  const char *name = cursor_string(payload), *wrapper = cursor_string(payload);
  if (payload->failed || stage->units.count <= LOG_MODULE_UNIT)
    return false;
  VECTOR_LAST(&stage->units)->name = name;
  VECTOR_LAST(&stage->units)->wrapper = wrapper;
  return true;
}

static bool read_site(struct logged_stage *stage, struct cursor *payload) {
  struct logged_site site;
  cursor_read(payload, &site.head, sizeof site.head);
  site.callee = cursor_string(payload);
  if (payload->failed || site.head.parent > stage->sites.count ||
      site.head.file > stage->files.count)
    return false;
  VECTOR_PUSH(&stage->sites, site);
  return true;
}

static bool read_code(struct logged_stage *stage, struct cursor *payload) {
  struct logged_code code;
  cursor_read(payload, &code.unit, sizeof code.unit);
  code.lines = *payload;
  for (struct log_code_line line; cursor_left(payload) && !payload->failed;) {
    cursor_read(payload, &line, sizeof line);
    payload->failed |= line.site > stage->sites.count || line.file > stage->files.count ||
                       (!line.file && line.line > LOG_PADDING);
  }
  if (payload->failed || !unit_numbered(stage, code.unit))
    return false;
  VECTOR_PUSH(&stage->code, code);
  return true;
}

static bool is_past_limit(enum log_type type, uint64_t bytes) {
  return bytes > LOG_MAX_NAME_BYTES &&
         (type == LOG_UNIT || type == LOG_PASS || type == LOG_NAME || type == LOG_FILE ||
          type == LOG_INLINE_SITE || type == LOG_REMARK);
}

static bool read_portable(struct logged_stage *stage, enum log_type type, struct cursor *payload) {
  switch (type) {
  case LOG_TRACE:
    cursor_read(payload, &stage->trace, sizeof stage->trace);
    stage->trace_json = cursor_slice(payload);
    return true;
  case LOG_TRACE_EVENTS:
    VECTOR_PUSH(&stage->trace_events, *payload);
    return true;
  case LOG_LOCATIONS:
    VECTOR_PUSH(&stage->locations, *payload);
    return true;
  case LOG_TRACE_TEXTS:
  case LOG_LOCATION_NAME:
    read_strings(payload, type == LOG_TRACE_TEXTS ? &stage->trace_texts : &stage->location_names);
    return true;
  case LOG_REMARKS_YAML:
    VECTOR_PUSH(&stage->remarks_yaml, *payload);
    return true;
  default:
    return false;
  }
}

static void add_remark(struct logged_stage *stage, const unsigned char *record,
                       const unsigned char *end) {
  if (!stage->remarks.count || VECTOR_LAST(&stage->remarks)->end != record)
    VECTOR_PUSH(&stage->remarks, cursor_over(record, 0));
  VECTOR_LAST(&stage->remarks)->end = end;
}

static bool read_payload(struct log_reader *reader, enum log_type type, struct cursor *payload) {
  struct logged_stage *stage = &reader->stage;
  switch (type) {
  case LOG_PROCESS:
  case LOG_ARGUMENTS:
  case LOG_JOB:
  case LOG_LINK:
  case LOG_HOST:
    read_process_record(&reader->process, type, payload);
    return true;
  case LOG_RESPONSE_FILE:
    return true;
  case LOG_STAGE_BEGIN:
    return read_stage_begin(stage, payload);
  case LOG_PASS:
  case LOG_UNIT:
    return stage->units.count && read_definition(reader, type, payload);
  case LOG_SIZE_BEFORE:
  case LOG_SIZE_AFTER:
  case LOG_CODE_BYTES:
  case LOG_LONG_SPAN:
    return read_measure(reader, type, payload);
  case LOG_FILE: {
    const char *directory = cursor_string(payload), *name = cursor_string(payload);
    const char *checksum = cursor_left(payload) ? cursor_string(payload) : "";
    const char *text = cursor_left(payload) ? cursor_string(payload) : "";
    VECTOR_PUSH(&stage->files,
                (struct logged_file){directory, name, checksum, text[0] ? text : NULL});
    return true;
  }
  case LOG_FILES_READ:
    stage->files_read = *payload;
    return true;
  case LOG_REFERENCES:
    stage->references = *payload;
    return true;
  case LOG_REMARK:
    add_remark(stage, payload->at - sizeof(uint64_t), reader->rest.at);
    return true;
  case LOG_BITCODE:
  case LOG_RECIPE:
  case LOG_DIGEST:
    return read_input(stage, type, payload);
  case LOG_IR_RUN:
  case LOG_IR:
  case LOG_IR_ROWS:
    return read_ir(reader, type, payload);
  case LOG_DUMP:
    return read_dump(reader, payload);
  case LOG_NAME:
    return read_name(stage, payload);
  case LOG_INLINE_SITE:
    return read_site(stage, payload);
  case LOG_CODE_LINES:
    return read_code(stage, payload);
  case LOG_OBJECT_SIZE:
    cursor_read(payload, &stage->object_size, sizeof stage->object_size);
    stage->has_object_size = !payload->failed;
    return true;
  case LOG_STAGE_END:
    cursor_read(payload, &stage->end, sizeof stage->end);
    // Times of years can only be damage, and would overflow the recording's sums.
    stage->ended = stage->units.count && !payload->failed &&
                   (stage->end.cpu_ns | stage->end.recorder_ns) >> 55 == 0;
    stage->end = stage->ended ? stage->end : (struct log_stage_end){0};
    return stage->ended;
  default:
    return read_portable(stage, type, payload);
  }
}

// Reads spans up to the next record of another type. False if the first span is invalid.
static bool read_span_group(struct log_reader *reader, struct logged_unit *unit) {
  const uint64_t *words = (const uint64_t *)reader->rest.at;
  size_t left = cursor_left(&reader->rest) / sizeof *words;
  const uint64_t *end = words + MIN(left, UINT32_MAX), *word = words;
  for (uint32_t pass_count = (uint32_t)reader->passes.count;
       word < end && log_word_is_span(*word) && log_span_pass(*word) - 1 < pass_count;)
    word++;
  uint32_t count = (uint32_t)(word - words);
  if (!unit || !count)
    return false;
  struct logged_stage *stage = &reader->stage;
  VECTOR_PUSH(&stage->span_groups, (struct span_group){words, count, 0});
  uint32_t index = (uint32_t)stage->span_groups.count;
  *(unit->last_group ? &stage->span_groups.items[unit->last_group - 1].next : &unit->first_group) =
      index;
  unit->last_group = index;
  reader->rest.at += count * sizeof *words;
  return true;
}

bool log_reader_next_stage(struct log_reader *reader) {
  struct logged_stage *stage = &reader->stage;
  stage->units.count = stage->span_groups.count = stage->long_spans.count = 0;
  stage->files.count = stage->remarks.count = stage->recipe.count = 0;
  stage->digests.count = stage->ir.count = stage->dumps.count = 0;
  stage->sites.count = stage->code.count = 0;
  stage->trace_texts.count = stage->trace_events.count = stage->remarks_yaml.count = 0;
  stage->locations.count = stage->location_names.count = 0;
  stage->trace = (struct log_trace){0};
  stage->bitcode = stage->trace_json = (struct slice){0};
  stage->files_read = stage->references = (struct cursor){0};
  stage->ended = stage->has_object_size = false;
  stage->end = (struct log_stage_end){0};
  for (uint32_t unit = LOG_MODULE_UNIT; !stage->ended && !reader->damage;) {
    struct cursor *rest = &reader->rest;
    reader->damage_offset = (size_t)(rest->at - reader->start);
    pages_visit(reader->pages, rest->at);
    uint64_t word = cursor_left(rest) < sizeof word
                        ? LOG_END
                        : __atomic_load_n((const uint64_t *)rest->at, __ATOMIC_ACQUIRE);
    enum log_type type = log_word_type(word);
    if (word == LOG_END)
      break;
    bool valid;
    if (log_word_is_span(word)) {
      valid = read_span_group(reader, unit_numbered(stage, unit));
    } else if (type == LOG_SWITCH_UNIT) {
      rest->at += sizeof word;
      unit = (uint32_t)(word >> 32);
      valid = unit_numbered(stage, unit) != NULL;
    } else if (is_past_limit(type, word >> 32)) {
      reader->damage = "a name or a remark is over the limit of 16 MB";
      break;
    } else {
      struct cursor payload = log_take_record(rest);
      valid = !rest->failed && read_payload(reader, type, &payload) && !payload.failed;
    }
    if (!valid)
      reader->damage = rest->failed ? "the file ends inside a record" : "a record is damaged";
  }
  return stage->units.count != 0;
}

size_t log_reader_open_frames(const struct log_reader *reader) {
  const struct log_header *header = &reader->header;
  if (reader->stage.ended || reader->damage || header->stop_errno)
    return 0;
  size_t depth = 0;
  while (depth < header->depth && depth < LOG_MAX_DEPTH &&
         header->frames[1 + depth].pass - 1 < reader->passes.count &&
         header->frames[1 + depth].unit - 1 < reader->stage.units.count)
    depth++;
  return depth;
}

void log_reader_free(struct log_reader *reader) {
  VECTOR_FREE(&reader->process.arguments);
  VECTOR_FREE(&reader->process.job);
  VECTOR_FREE(&reader->passes);
  VECTOR_FREE(&reader->stage.units);
  VECTOR_FREE(&reader->stage.span_groups);
  VECTOR_FREE(&reader->stage.long_spans);
  VECTOR_FREE(&reader->stage.files);
  VECTOR_FREE(&reader->stage.remarks);
  VECTOR_FREE(&reader->stage.recipe);
  VECTOR_FREE(&reader->stage.digests);
  VECTOR_FREE(&reader->stage.ir);
  VECTOR_FREE(&reader->stage.dumps);
  VECTOR_FREE(&reader->stage.sites);
  VECTOR_FREE(&reader->stage.code);
  VECTOR_FREE(&reader->stage.trace_texts);
  VECTOR_FREE(&reader->stage.trace_events);
  VECTOR_FREE(&reader->stage.remarks_yaml);
  VECTOR_FREE(&reader->stage.locations);
  VECTOR_FREE(&reader->stage.location_names);
}
