// `optscope lsp`: a language server that shows a recording beside the source.
#pragma once

#include "base/error.h"

// Which loops and calls get an inlay hint.
enum hint_choice { HINTS_HOT, HINTS_MISSED, HINTS_ALL, HINTS_NONE };

struct lsp_options {
  const char *input; // the recording, or NULL to look for it in the workspace
  enum hint_choice hints;
};

// Serves the client on standard input and output, until it leaves. False if it did not ask the
// server to shut down before, and then the error says if something was wrong with its input.
bool lsp_serve(const struct lsp_options *options, struct error *error);
