// The remedies of Numba.
#include "advise/remedy.h"

const struct remedy remedies_numba[] = {{0}};
