// The bytes of machine code in each function, and the size of the whole object, read from the
// assembler once it has laid them out.
#pragma once

#include "capture/llvm/compat.h"
#include "capture/recorder/recorder.h"

#include <llvm/CodeGen/AsmPrinter.h>

#include <vector>

namespace optscope {

class CodeSizes {
public:
  // Null unless `streamer` writes an object file.
  static llvm::MCAssembler *assembler_of(llvm::MCStreamer &streamer);

  // Call when the printer has emitted the last instruction of the function that is `unit`.
  void end_function(const llvm::AsmPrinter &printer, uint32_t unit);

  // Call after the object is written and before the streamer is reset. False if sizes are unknown.
  bool report(llvm::MCStreamer &streamer, recorder *log) const;

private:
  // A contiguous part of a function. Basic-block sections and function splitting make several.
  struct Piece {
    uint32_t unit;
    const llvm::MCSymbol *begin, *end;
    std::optional<CodePosition> end_position; // used if `end` is null
  };
  std::vector<Piece> pieces;
};

} // namespace optscope
