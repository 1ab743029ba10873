// The include graph of a request's recording, for `top --includes` and the viewer.
#pragma once

#include "ask/request.h"
#include "model/include_graph.h"

// All zeros is empty.
struct build_includes {
  struct database traced; // see build_open_traced()
  struct selection selection;
  const struct build_cost *cost; // the request's, or else `own_cost`
  struct build_cost own_cost;
  struct include_graph graph;
  include_cost_list lines;
};

// It warns of what the graph lacks.
bool build_includes_read(struct build_includes *includes, struct request *request);
void build_includes_free(struct build_includes *includes);

// From 1; 0 if the line is not known.
static inline uint32_t include_site_line(const struct include_graph *graph,
                                         struct include_site site) {
  return site.line == NO_LINE
             ? 0
             : graph->files.items[site.file]->outline.includes.items[site.line].line;
}
