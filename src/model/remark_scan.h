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
  bool ignores_samples;
  const struct map *module_ids; // if it is not NULL, only these modules
};

// Adds the bits of a kind such as "analysis". False if there is no such kind.
bool remark_filters_add_kind(struct remark_filters *filters, struct slice kind);

// Why a remark is hidden, unless the filters ask for it.
enum remark_hiding { HIDING_NONE, HIDING_ROUTINE, HIDING_FOREIGN, HIDINGS };

struct scanned_remark {
  struct stored_remark row;
  struct stored_place place; // where it is shown: see site_places.h
  enum outcome reported;     // what this remark alone says of a loop or call
  uint32_t copy;             // in the scan's `sites`, or 0
  bool is_of_registers;      // a note of the register allocator
  const char *pass;          // see remark_pass_of()
  unsigned weight;
  enum remark_hiding hiding; // not set with `show_hidden` or `as_made`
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
  bool yields_hidden; // set this after the start to get the hidden remarks too

  struct hotness hotness;
  struct selection selection;
  struct id_set files;
  VECTOR(int64_t) blocks; // the ids of those to read. A caller may take some out before it reads
  struct map modules;     // that have those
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

// For a caller that knows remarks only by their totals. The first tells whether the filters select
// such remarks. The second counts selected ones if they are hidden, and returns whether they are.
bool remark_scan_selects(struct remark_scan *scan, enum remark_type type, const char *pass,
                         const char *name);
bool remark_scan_hides(struct remark_scan *scan, enum remark_hiding hiding, int64_t count);

// Call it after going through all remarks. If no pass had exactly the filter's name, it returns
// true once, and from then on the scan selects the passes whose names contain that.
bool remark_scan_widen(struct remark_scan *scan);

// Says in `notes` how many were hidden.
void remark_scan_end(struct remark_scan *scan, struct row_notes *notes);
