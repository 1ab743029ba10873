// The Model Context Protocol, on standard input and output.
#pragma once

#include "front/mcp/tools.h"

// Serves until the input ends.
bool mcp_serve(const struct mcp_options *options, struct error *error);
