#include "front/export/bisect_repro.h"

#include "front/export/repro.h"

bool export_bisect_repro(struct request *request, struct database *recording,
                         const struct culprit *culprit, const char *failure,
                         const char *source_fault) {
  const char *summary;
  struct repro_request repro = {.folder = request_text_or(request, "repro", DEFAULT_REPRODUCER),
                                .rules = {.force = request_text(request, "force") != NULL},
                                .replay = request_replay(request),
                                .miscompile = failure,
                                .source_fault = source_fault};
  return export_repro(recording, culprit, &repro, &summary, &request->notes, request->error);
}
