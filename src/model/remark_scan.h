// Going through the remarks that a user's filters select, in the order in which LLVM made them.
#pragma once

#include "model/hotness.h"
#include "model/places.h"
#include "model/sites.h"

// All zeros selects all that is not hidden.
struct remark_filters {
  struct place_filter place;
  const char *pass, *name, *function, *module, *phase;
  unsigned types; // a bit for each enum remark_type; 0 for all
  bool has_min_hotness;
  uint64_t min_hotness, min_samples;
  bool show_hidden;
  bool as_made; // hide nothing, and leave each remark where LLVM put it
};

// Adds the bits of a kind such as "analysis". False if there is no such kind.
bool remark_filters_add_kind(struct remark_filters *filters, struct slice kind);

struct scanned_remark {
  struct stored_remark row;
  struct stored_place place; // where it is shown: see site_places.h
  enum outcome reported;     // what this remark alone says of a loop or call
  uint32_t copy;             // in the scan's `sites`, or 0
  bool is_of_registers;      // a note of the register allocator
  unsigned weight;
  struct remark_samples samples;
};

struct remark_scan {
  struct remark_reader reader;
  const struct remark_filters *filters;
  int64_t file;             // the id of the one file that the path names, or 0
  const char *phase;        // of the current block
  int64_t foreign, routine; // hidden so far

  // Set this after the start to have `sites` filled. They are finished when remark_scan_next()
  // returns false. Remarks that the filters leave out still count towards an outcome.
  bool finds_sites;
  struct sites sites;

  struct hotness hotness;
  struct selection selection;
  struct id_set files;
  VECTOR(int64_t) blocks;
  size_t next_block;
  const char *pass; // filters->pass, as a pipeline name
  bool saw_hotness, saw_pass, pass_is_part;
  VECTOR(struct topic) topics;   // by the number of the name's text
  VECTOR(bool) is_file_selected; // by a file's number in the block
};

// Fails if the path names several files. End the scan either way.
bool remark_scan_start(struct remark_scan *scan, struct database *database,
                       const struct remark_filters *filters, struct row_notes *notes,
                       struct error *error);
bool remark_scan_next(struct remark_scan *scan, struct scanned_remark *remark);

// Says in `notes` how many were hidden.
void remark_scan_end(struct remark_scan *scan, struct row_notes *notes);
