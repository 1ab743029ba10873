// The one or two recordings that a server shows.
#pragma once

#include "front/html/answers.h"

#include <sys/stat.h>

// It must not move while it is open.
struct recordings {
  const char *paths[SIDES]; // OLD's may be NULL
  struct viewer viewer;
  struct database databases[SIDES];
  struct stat statuses[SIDES];
  struct arena arena;
};

// Fill in the paths and the options of replay first. Close them even if this fails.
bool recordings_open(struct recordings *recordings, struct error *error);

// Reopens each recording whose file has been replaced. Until this is called, the old files stay
// readable.
void recordings_refresh(struct recordings *recordings);

void recordings_close(struct recordings *recordings);
