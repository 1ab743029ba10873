// IR files around passes, from a replay: a folder for each module, nested like its pipeline.
#pragma once

#include "base/output_file.h"
#include "model/selection.h"
#include "rerun/replay.h"

#define DUMP_INDEX "index.tsv"

struct dump_request {
  const char *folder;
  struct output_rules rules;
  bool keeps_commands;       // see hidden_values.h
  string_list before, after; // passes, or "*"
  bool changed_only, module_scope;
  struct filters filters; // of functions and modules
  struct replay_options replay;
};

struct dump_result {
  int64_t files, modules;
  bool is_exact;
};

// Replaces an earlier dump in the folder, once the new one is complete.
bool export_dump(struct database *database, const struct dump_request *request,
                 struct dump_result *result, struct row_notes *notes, struct error *error);
