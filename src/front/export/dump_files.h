// Writes the files of a dump, and its index.
#pragma once

#include "front/export/dump.h"
#include "front/export/hidden_values.h"
#include "rerun/dumps.h"

// A pass that has begun.
struct dump_frame {
  struct dump_event entry, before; // `before` has no text unless it was logged
  const char *folder;              // for the passes inside it, once that is made
};

struct dump_files {
  struct dump_visitor visitor;
  const struct dump_request *request;
  struct output_files outputs; // the index, the files of the earlier dump, and the new ones
  struct map by_path;          // their numbers in `outputs`, from 1
  const char *drafts;          // a folder
  bool has_earlier_dump;
  struct hidden_values hidden;
  FILE *index;
  int64_t count;

  // The module at hand.
  const char *module, *module_folder;
  const struct dump_settings *wanted; // by the user, who may not want all that is logged
  VECTOR(struct dump_frame) frames;
  struct buffer text, other;
  struct arena arena;
};

// Makes the folder, and checks that an earlier dump there may be replaced. Close it even if this
// fails.
bool dump_files_open(struct dump_files *files, const struct dump_request *request,
                     struct error *error);

// If `is_complete`, the new files replace the earlier dump. Returns whether they did.
bool dump_files_close(struct dump_files *files, bool is_complete, struct error *error);

// `name` as a part of a file's name: short, and harmless. A name that was cut or changed much gets
// a hash.
const char *dump_short_name(struct arena *arena, const char *name);
