// The question `linked-tree`, for the HTML report, which holds its answer for each of a few files.
#pragma once

#include "store/database.h"

#define LINKED_TREE_CHOICES "module package section"
enum { LINKED_FILES_IN_REPORT = 8 };

// Selects the path and the rowid of the first ? linked files, those with the most symbols first.
#define LARGEST_LINKED_FILES                                                                       \
  "SELECT path, max(rowid) FROM linked_file WHERE NOT is_tool GROUP BY path"                       \
  " ORDER BY length(data) DESC, path LIMIT ?"
