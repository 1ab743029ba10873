// Probes back into bytes, in either encoding.
#pragma once

#include "base/buffer.h"
#include "binary/probes.h"

struct probe_rewrite {
  enum probe_encoding encoding;
  bool drops_discriminators; // which LLVM 14 cannot read

  // What became of the set's probes.
  size_t written, left_out, discriminators;
};

// Appends the contents of a .pseudo_probe section. It leaves out the probes that are doubtful or
// outside all code, since a reader could no longer tell that they are.
void probe_writer_encode(const struct probe_set *set, struct probe_rewrite *rewrite,
                         struct buffer *out);

// Writes a copy of the set's file with that section, by the rules of base/output_file.h.
bool probe_writer_copy(const struct probe_set *set, struct probe_rewrite *rewrite, const char *path,
                       bool force, struct error *error);
