// Lists the codegen units in rustc's incremental cache. A reused unit never reaches LLVM, so only
// the cache can tell how many were reused, and which units a crate no longer has.
#pragma once

#include "ingest/job.h"

struct rustc_units {
  int64_t count;
  const char *names; // as job_describe_module() gives them, each between line breaks
};

// The units of the finished rustc session that compiled `identifier`. It reads only folder
// listings. The count is 0 if there is no such session.
struct rustc_units rustc_cache_list(struct arena *arena, const struct job *job,
                                    const char *identifier);
