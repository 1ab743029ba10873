// Where the lines of a source file went, from the texts that two recordings hold of it.
#pragma once

#include "compare/comparison.h"
#include "store/source_lines.h"

// Lines that were replaced or deleted. Lines count from 1.
struct edit_of_source {
  uint32_t first[SIDES], count[SIDES];
  const char *old_text; // of the first old line
};

// All zeros maps each line to itself.
struct line_map {
  uint32_t *anchors[SIDES];
  uint32_t counts[SIDES];
  VECTOR(struct edit_of_source) edits; // in the order of the old file
  struct arena arena;
};

// A line's identity in both versions: its number in the new file or, for an edited line, the number
// of the edit's first new line.
struct line_anchor {
  uint32_t line;
  bool is_on_both; // false if the line was only added or only deleted
};

// Reads both texts to their ends. Lines that differ only in their blanks are the same.
void line_map_make(struct line_map *map, struct source_lines *old, struct source_lines *new);
struct line_anchor line_map_find(const struct line_map *map, enum side side, uint32_t line);

// The first edit that replaced any of these new lines, or NULL.
const struct edit_of_source *line_map_edit(const struct line_map *map, uint32_t first,
                                           uint32_t last);
void line_map_free(struct line_map *map);

// ---- The files of a comparison

struct paired_file {
  uint64_t name; // a hash, the same on both sides
  struct line_map lines;
};

// All zeros but `comparison` is a valid start.
struct file_pairs {
  struct comparison *comparison;
  struct map ids[SIDES];   // by the hash of a name
  struct map pairs[SIDES]; // pointers, by id
  VECTOR(struct paired_file *) all;
  bool is_loaded;
};

// NULL unless both recordings have the file's text.
const struct paired_file *file_pairs_find(struct file_pairs *files, enum side side, int64_t id);

// The other side's place for one of `side`; all zeros if it has no such line.
struct change_place file_pairs_follow(struct file_pairs *files, enum side side,
                                      struct change_place place);
void file_pairs_free(struct file_pairs *files);
