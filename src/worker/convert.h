// Remarks between our YAML and LLVM's bitstream. Each reads the file `arguments[0]`, and writes to
// standard output.
//
// What our YAML keeps in comments (formats/yaml_writer.h), the bitstream keeps in one text that no
// remark refers to, and that LLVM's tools therefore never see.
#pragma once

#include "base/error.h"

bool convert_bitstream_to_yaml(const char *const *arguments, struct error *error);
bool convert_yaml_to_bitstream(const char *const *arguments, struct error *error);
