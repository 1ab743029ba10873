// IR files around passes, from a replay: a folder for each module, nested like its pipeline.
#pragma once

#include "query/selection.h"
#include "replay/replay.h"

#define DUMP_INDEX "index.tsv"

struct dump_request {
  const char *folder;
  string_list before, after; // passes, or "*"
  bool changed_only, module_scope;
  struct filters filters; // of functions and modules
  struct replay_options replay;
};

struct dump_result {
  int64_t files, modules;
};

// Replaces an earlier dump in the folder.
bool export_dump(struct database *database, const struct dump_request *request,
                 struct dump_result *result, struct row_notes *notes, struct error *error);
