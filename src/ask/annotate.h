// One source file, line by line, with its remarks.
#pragma once

#include "ask/request.h"
#include "model/remark_list.h"

struct annotation {
  uint32_t line, column, fold, weight;
  enum remark_type type;
  enum outcome outcome; // of its loop or call in the end, if the remark reports one
  uint32_t copy;        // its site_copy number: see sites.h
  const char *pass, *name, *text;
  const char *function; // NULL unless the line's loop fared differently in several
  int64_t function_id;
  const char *factor, *interleave; // of a loop that was unrolled or vectorized, or NULL
  int64_t count, hotness, samples; // the last two may be UNKNOWN
  struct {
    const char *role, *path; // NULL if there is none
    uint32_t line, column;
  } related; // a second location that the remark names, such as "Callee" or "ClobberedBy"
};

struct annotated_line {
  uint32_t number;   // 0 for the remarks that have a file and no line
  struct slice text; // without its line break; no bytes if the text is not at hand
  int64_t samples;   // with those of what was inlined here; UNKNOWN if the file has none
  bool inlined, unrolled;
  int64_t unroll_count;                 // 0 if it is not known
  const char *vector_width;             // NULL if no loop here was vectorized
  const char *interleave;               // NULL if none was vectorized or interleaved
  const struct annotation *annotations; // from left to right
  size_t annotation_count;
};

struct annotate_request {
  struct remark_filters filters; // with a path
  const char *source_root;       // a folder to read the file from, if the recording lacks it
  int64_t context;               // lines around each remark, or UNKNOWN for the whole file
};

struct annotated_file {
  const struct stored_file *file;
  int64_t all_samples;       // of the recording
  const char *hottest_lines; // for people; NULL if the file has no samples
};

struct line_sink {
  void (*begin)(struct line_sink *sink, const struct annotated_file *file);
  void (*line)(struct line_sink *sink, const struct annotated_line *line);
};

bool annotate_file(struct request *request, const struct annotate_request *wanted,
                   struct line_sink *sink);
