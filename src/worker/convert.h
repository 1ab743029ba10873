// Remarks between our YAML and LLVM's bitstream. Each reads the file `arguments[0]`, and writes to
// standard output.
//
// Bitstream has no place for what our YAML keeps in comments (formats/yaml_writer.h). That goes in
// one string table entry that no remark refers to, so LLVM's tools ignore it.
#pragma once

#include "base/error.h"

bool convert_bitstream_to_yaml(const char *const *arguments, struct error *error);
bool convert_yaml_to_bitstream(const char *const *arguments, struct error *error);
