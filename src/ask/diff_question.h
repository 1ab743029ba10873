// The question `diff`.
#pragma once

// What `diff --allow-missing` takes.
#define GAP_NAMES                                                                                  \
  "cache, gcc, compiler, link, remote, build, recording, remarks, outdated, assembly, "            \
  "unbuilt or sizes"
