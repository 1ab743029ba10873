// Whether the samples of a vectorized loop are in its vector loop.
#pragma once

#include "advise/vector_quality.h"

// Adds VECTOR_REMAINDER to the flaws if over two thirds of the samples are outside the vector loop.
// `shown_path` is the loop's file, as struct stored_file shows it. This reads the program that was
// profiled, so call it only if trust_source() accepts the loop's file, which shows that the
// recording's root is the user's own.
void vector_samples_judge(struct database *recording, const struct vector_subject *subject,
                          const char *shown_path, struct vector_quality *quality);
