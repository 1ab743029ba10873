// The remedies of Julia.
#include "advise/remedy.h"

const struct remedy remedies_julia[] = {{0}};
