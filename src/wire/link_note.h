// A linker that runs under `record` leaves a note in the log folder. It holds the linker's working
// directory and then its arguments, with response files expanded. Each of those ends in a NUL.
// The names of the notes sort in the order in which the linkers started.
#pragma once

#define LINK_NOTE_SUFFIX ".link"
