// The viewer's HTTP server, on loopback.
#pragma once

#include "front/http/recordings.h"

struct server_options {
  uint16_t port; // 0 for any that is free
  // Called once it listens. `ticket` is an address that works once, for a browser's command line.
  void (*announce)(const char *address, const char *ticket, void *data);
  void *data;
};

// Serves until SIGINT, SIGTERM or SIGHUP, and then returns true.
bool server_run(struct recordings *recordings, const struct server_options *options,
                struct error *error);
