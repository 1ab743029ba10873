#include "capture/llvm/printer.h"

#include "capture/llvm/compat.h"
#include "capture/llvm/stage.h"

#include <llvm/CodeGen/MachineConstantPool.h>
#include <llvm/CodeGen/MachineFrameInfo.h>
#include <llvm/CodeGen/MachineJumpTableInfo.h>
#include <llvm/CodeGen/MachineRegisterInfo.h>
#include <llvm/CodeGen/TargetSubtargetInfo.h>

using namespace llvm;

// Weak, because a static LLVM may lack them.
void optscope_print_tables(const MachineJumpTableInfo *tables, raw_ostream &out) __asm__(
    "_ZNK4llvm20MachineJumpTableInfo5printERNS_11raw_ostreamE") __attribute__((weak));
void optscope_print_pool(const MachineConstantPool *pool, raw_ostream &out) __asm__(
    "_ZNK4llvm19MachineConstantPool5printERNS_11raw_ostreamE") __attribute__((weak));

namespace optscope {

Body::Body(const Function &function, MachineModuleInfo *machine)
    : function(function), code(machine ? machine->getMachineFunction(function) : nullptr) {
  if (code && code->empty())
    code = nullptr;
}

bool is_wanted(const Function &function) {
  bool needs_name = recorder_settings()->ir.filter[0] && &llvm::demangle;
  std::string name = needs_name ? demangle(function.getName().str()) : "";
  return function.hasName() && recorder_wants_ir(text_of(function.getName()), name.c_str());
}

// Attribute groups (#0, #1) are numbered with the whole module, so a new one needs a new tracker.
bool Printer::prepare(const Function &function) {
  if (numbers && numbered_attributes.contains(function.getAttributes().getFnAttrs().SetNode))
    return false;
  numbers = std::make_unique<ModuleSlotTracker>(function.getParent(), false);
  numbered_attributes.clear();
  for (const Function &other : *function.getParent())
    numbered_attributes.insert(other.getAttributes().getFnAttrs().SetNode);
  return true;
}

void print_code_title(const MachineFunction &code, raw_ostream &out) {
  out << "# Machine code for function " << code.getName() << ": ";
  code.getProperties().print(out);
  out << '\n';
}

void print_code_tables(const MachineFunction &code, raw_ostream &out) {
  if (code.getJumpTableInfo() && &optscope_print_tables)
    optscope_print_tables(code.getJumpTableInfo(), out);
  if (&optscope_print_pool)
    optscope_print_pool(code.getConstantPool(), out);
  const TargetRegisterInfo *names = code.getSubtarget().getRegisterInfo();
  const char *separator = "Function Live Ins: ";
  for (const auto &[physical, copy] : code.getRegInfo().liveins()) {
    out << std::exchange(separator, ", ") << printReg(physical, names);
    if (copy)
      out << " in " << printReg(copy, names);
  }
  out << (code.getRegInfo().livein_empty() ? "" : "\n");
}

void print_code_end(const MachineFunction &code, raw_ostream &out) {
  out << "\n# End machine code for function " << code.getName() << ".\n";
}

void Printer::print(const Body &body, raw_ostream &out) {
  prepare(body.function);
  if (body.code) { // MachineFunction::print() would make a tracker of its own
    print_code_title(*body.code, out);
    body.code->getFrameInfo().print(*body.code, out);
    print_code_tables(*body.code, out);
    numbers->incorporateFunction(body.function);
    for (const MachineBasicBlock &block : *body.code)
      block.print(out << '\n', *numbers, nullptr, /*IsStandalone=*/true);
    print_code_end(*body.code, out);
  } else {
    static_cast<const Value &>(body.function).print(out, *numbers);
    numbers->F = nullptr; // print() dropped the local slots, so the tracker must redo them
  }
}

} // namespace optscope
