// What a question is given when its answer goes into a file that is to be shared.
#pragma once

#include "ask/request.h"

struct saved_answer;

struct sharing {
  // The request's own recording has its commands redacted, and may lack its sources, so
  // store/trust.h does not vouch for it. This is the same recording, whole.
  struct database *whole;
  // Takes out of an answer what the export may not hold. New texts are put in the arena.
  void (*redact)(struct sharing *sharing, struct saved_answer *answer, struct arena *arena);
};

// For a question that needs commands or sources to find its answer, and shows none of them.
static inline struct database *request_whole_recording(const struct request *request) {
  return request->sharing ? request->sharing->whole : request->database;
}
