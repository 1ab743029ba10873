// The remarks that a scan selects: one by one, or with their copies folded and put in an order.
#pragma once

#include "query/remark_scan.h"

enum remark_order {
  REMARKS_AS_MADE, // and not folded
  REMARKS_BY_RANK,
  REMARKS_BY_LINE,
};

// It stands for `count` copies, and is the hottest of them or else the first.
struct listed_remark {
  struct remark remark;
  const struct stored_file *file; // where it is shown, or NULL
  uint32_t line, column;
  bool is_moved; // LLVM's own place for it is in a library
  int64_t count, function;
  const struct stored_module *module;
};

struct remark_visitor {
  void (*visit)(struct remark_visitor *visitor, struct listed_remark *remark);
};

// Runs a started scan to its end. A `limit` of 0 visits all. Returns how many it left out.
int64_t remark_list(struct remark_scan *scan, enum remark_order order, size_t limit,
                    struct remark_visitor *visitor);
