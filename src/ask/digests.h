// The makers of all digests, for digests_set_makers().
#pragma once

#include "store/digests.h"

extern digest_maker *const digest_makers[];
