// Reading the text that `perf script` prints.
#pragma once

#include "ingest/samples.h"
#include "ingest/text_file.h"

struct perf_script {
  struct sample_set set;
  struct profile_record profile; // its strings are in the set's arena
};

bool perf_script_recognize(struct slice head);

// `maps` are "OLD=NEW", for programs that lie elsewhere on this machine. `script` starts as zeros.
void perf_script_read(struct perf_script *script, struct text_file *file, const string_list *maps);

void perf_script_free(struct perf_script *script);
