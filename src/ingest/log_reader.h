// Parses and validates a log (see wire/log_format.h). A log may be truncated, damaged, or still
// growing: the reader stops at the first invalid record.
#pragma once

#include "base/cursor.h"
#include "base/error.h"
#include "base/pages.h"
#include "base/value.h"
#include "base/vector.h"
#include "wire/log_format.h"

struct logged_pass {
  const char *name, *pipeline_name;
  enum log_pass_kind kind;
  enum log_stage stage;
};

// The name under which a kind is stored.
static inline const char *log_pass_kind_name(enum log_pass_kind kind) {
  return kind == LOG_TRANSFORM ? "pass" : kind == LOG_ANALYSIS ? "analysis" : "manager";
}

enum { LOG_MAX_NAME_BYTES = 16 << 20 };

struct logged_unit {
  const char *symbol;         // NULL for the module
  const char *name, *wrapper; // see LOG_NAME; NULL without one
  struct log_unit info;
  struct log_size before, after;    // `unit` is 0 in one that was not logged
  int64_t code_bytes;               // or UNKNOWN
  uint32_t first_group, last_group; // indexes into `span_groups` plus 1; 0 for none
};

// Consecutive spans on one unit. A unit's groups form a linked list, so that its time in each pass
// can be summed without holding the sums for the whole module in memory.
struct span_group {
  const uint64_t *words;
  uint32_t count, next;
};

struct logged_file {
  const char *directory, *name;
  const char *checksum; // MD5, SHA-1 or SHA-256 in hex; empty if there is none
  const char *text;     // of a source that is in no file, such as a notebook's cell; or NULL
};

// A LOG_IR_ROWS, a LOG_IR or, with no text and only a pass and a unit, a LOG_IR_RUN.
struct logged_ir {
  struct log_ir head;
  const char *inlined;
  struct slice marks, text;
  bool is_rows; // `text` has the changes to the last text, and there are no marks
};

struct logged_dump {
  struct log_dump head;
  const char *unit;
  struct slice text;
};

struct logged_site {
  struct log_inline_site head;
  const char *callee;
};

struct logged_code {
  uint32_t unit;
  struct cursor lines; // any number of struct log_code_line, already validated
};

struct logged_stage {
  struct log_stage_begin begin;
  const char *identifier, *source, *target;
  bool ended;
  struct log_stage_end end;
  bool has_object_size;
  struct log_object_size object_size;
  VECTOR(struct logged_unit) units; // item 0 is unit 1
  VECTOR(struct span_group) span_groups;
  VECTOR(struct log_long_span) long_spans;
  VECTOR(struct logged_file) files; // item 0 is file 1
  struct cursor files_read;         // see LOG_FILES_READ
  VECTOR(struct cursor) remarks;    // runs of LOG_REMARK records: see log_take_record()
  struct slice bitcode;
  string_list recipe;
  VECTOR(struct log_digest) digests;
  VECTOR(struct logged_ir) ir;
  VECTOR(struct logged_dump) dumps;
  VECTOR(struct logged_site) sites; // item 0 is site 1
  VECTOR(struct logged_code) code;
  struct cursor references; // the payload of LOG_REFERENCES, not yet checked

  // Of the portable tier: see LOG_TRACE and the records after it.
  struct log_trace trace;
  struct slice trace_json;
  string_list trace_texts, location_names; // item 0 is number 1
  VECTOR(struct cursor) trace_events, remarks_yaml, locations;
};

struct logged_process {
  struct log_process llvm;
  const char *directory, *program;
  const char *library, *tier; // each may be empty
  const char *host;           // of a JIT; else NULL
  string_list arguments, job;
  struct log_link link;
};

// Its strings point into the log's bytes.
struct log_reader {
  struct log_header header;
  struct logged_process process;     // complete once log_reader_next_stage() has been called
  VECTOR(struct logged_pass) passes; // item 0 is pass 1
  struct logged_stage stage;

  const char *damage; // why reading stopped before the end, or NULL
  size_t damage_offset;

  struct pages *pages; // the caller sets this if the log is a mapped file
  const unsigned char *start;
  struct cursor rest;
};

// Takes the next record, which is not a span, and returns its payload.
static inline struct cursor log_take_record(struct cursor *records) {
  uint64_t length = CURSOR_READ(records, uint64_t) >> 32;
  struct cursor padded = cursor_take(records, log_padded(length));
  return cursor_take(&padded, length);
}

// `bytes` must be aligned to 8. Fails if they are not a log that this version can read; the message
// has no file name. Free the reader either way.
bool log_reader_start(struct log_reader *reader, const void *bytes, size_t length,
                      struct error *error);

// Reads the next stage into `reader->stage`. False if there is none. The last may not have ended.
bool log_reader_next_stage(struct log_reader *reader);

static inline bool log_reader_is_portable(const struct log_reader *reader) {
  return strcmp(reader->process.tier, LOG_TIER_PORTABLE) == 0;
}

// How many passes were running when the log was read: header.frames[1] and up, stopping at the
// first that names an unknown pass or unit.
size_t log_reader_open_frames(const struct log_reader *reader);

void log_reader_free(struct log_reader *reader);
