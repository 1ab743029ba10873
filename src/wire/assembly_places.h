// How a replay that writes assembly tells where each instruction is from, if it has COLLECT_BYTES.
// LLVM's own .loc directives need -g, and lack the calls that were inlined.
//
// A comment follows the lines of each instruction. It has this word, and then the instruction's
// place and that of each inlined call around it, the innermost first. A place is a tab, the line, a
// space and the path.
#pragma once

#define ASSEMBLY_PLACES " optscope-places:"
