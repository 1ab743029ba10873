// An experiment optimizes a stored module with some assumptions changed, and reports what became of
// one loop or call. It decides nothing: advise/ does. Besides a recipe, it takes these words:
//
//   root=SYMBOL     the function that the loop or call was in
//   at=PLACE        where it is. A PLACE is "LINE COLUMN FILE", with a file's last component
//   callee=SYMBOL   for a call
//   extract=FILE    cuts the module down to the root and what the next three name, and saves that
//   keep=SYMBOL       a function that may be deleted when its last call has been inlined
//   pin=SYMBOL        one that the rest of the module still needs
//   depth=N           and N levels of their callees
//   describe=1      reports on the function whose source holds the place; 2 also on its callers
//   edit=NAME ...   one for each change: see experiment_edits.cpp
//   report=FILE     takes the result, as lines of fields between tabs:
//
//   remark IN_ROOT AT_PLACE KIND NAME WHERE TEXT of loop passes; of the inliner, on the call only.
//                                                WHERE is a hash of its location
//   idle N                                       the Nth edit, from 0, found nothing to change
//   owner LINE ARGUMENTS SYMBOL                  ARGUMENTS does not count a returned struct
//   pointer INDEX POSITION LINE COLUMN NAME      an argument that may alias, a use of it, its name
//   overlap INDEX LINE FILE                      a call passes it with another into one object
//   ir                                           if the loop was vectorized. The rest of the report
//                                                is the optimized root function
#pragma once

#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/Error.h>
#include <llvm/Support/Path.h>

namespace optscope {

// Takes a number, and the space after it, from the front of a text.
inline unsigned take_number(llvm::StringRef &text) {
  unsigned number = 0;
  text.consumeInteger(10, number);
  text.consume_front(" ");
  return number;
}

struct Place {
  explicit Place(llvm::StringRef text)
      : line(take_number(text)), column(take_number(text)), file(text) {}

  bool is_in(llvm::StringRef path) const { return llvm::sys::path::filename(path) == file; }

  bool is(const llvm::DILocation *location) const {
    return location && location->getLine() == line && location->getColumn() == column &&
           is_in(location->getFilename());
  }

  unsigned line, column;
  llvm::StringRef file;
};

// The place at which a loop's metadata says that it starts, or null.
inline const llvm::DILocation *start_of_loop(const llvm::Instruction &branch) {
  if (const llvm::MDNode *loop = branch.getMetadata(llvm::LLVMContext::MD_loop))
    for (const llvm::MDOperand &operand : loop->operands())
      if (const auto *location = llvm::dyn_cast_or_null<llvm::DILocation>(operand.get()))
        return location;
  return nullptr;
}

// compile.cpp
llvm::Error compile_again(const char *const *words, llvm::Module &module);

// experiment.cpp. Strips suffixes such as ".llvm.1" until a function matches. Null if none does.
llvm::Function *find_function(llvm::Module &module, llvm::StringRef symbol);

// experiment_edits.cpp. Returns whether the edit changed anything.
bool apply_edit(llvm::Module &module, llvm::StringRef edit);

// experiment_owner.cpp
void describe_owner(llvm::Module &module, llvm::StringRef root, const Place &place,
                    bool with_callers, llvm::raw_ostream &report);

// Replaces line breaks with spaces and adds a final one, to end a line of the report.
inline std::string last_field(llvm::StringRef text) {
  return llvm::join(llvm::split(text, '\n'), " ") + '\n';
}

} // namespace optscope
