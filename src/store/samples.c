#include "store/samples.h"

const char *const sample_tables[] = {NULL};

void samples_add_views(struct database *database) {
  (void)database;
}
