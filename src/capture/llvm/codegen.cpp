// Records the code generator. We replace each target's AsmPrinter constructor in the
// TargetRegistry. When our printer's doInitialization() runs, it finds its pass manager, and has
// every pass in it timed (legacy_passes.h).
#include "capture/llvm/bisect.h"
#include "capture/llvm/code_lines.h"
#include "capture/llvm/code_sizes.h"
#include "capture/llvm/hooks.h"
#include "capture/llvm/legacy_passes.h"
#include "capture/llvm/never_destroyed.h"
#include "capture/llvm/vtable.h"
#include "wire/assembly_places.h"

#include <llvm/CodeGen/MachineFunction.h>
#include <llvm/MC/MCInstrInfo.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Target/TargetMachine.h>

#include <mutex>

using namespace llvm;

// A static LLVM may lack TargetRegistry::targets(). Then we read its linked list directly.
iterator_range<TargetRegistry::iterator>
optscope_targets() __asm__("_ZN4llvm14TargetRegistry7targetsEv") __attribute__((weak));
extern const Target *optscope_first_target __asm__("_ZL11FirstTarget") __attribute__((weak));

namespace optscope {
namespace {

// Vtable slots to copy. These classes have about 100 and 200 virtual functions.
constexpr size_t PRINTER_SLOTS = 384, STREAMER_SLOTS = 512;

struct Codegen : LegacyStage {
  CodeSizes sizes;
  std::optional<CodeLines> lines;
  bool sends_instructions = false;
  bool comments_places = false;
  bool writes_object = false;
  uint32_t facts = 0;
};

// The code generator on this thread, from the printer's doInitialization() to doFinalization().
thread_local Codegen *current = nullptr;

// Reads the code sizes. MCStreamer::reset() runs just after the object is written, and frees them.
void reset_streamer(MCStreamer *streamer) {
  if (current && current->writes_object && current->printer->OutStreamer.get() == streamer) {
    recorder_begin_bookkeeping(current->stage.log());
    if (current->sizes.report(*streamer, current->stage.log()))
      current->facts |= LOG_SIZED_CODE;
    if (current->lines && (current->facts & LOG_SIZED_CODE))
      current->lines->report(*CodeSizes::assembler_of(*streamer), current->stage);
    current->writes_object = false;
    recorder_end_bookkeeping(current->stage.log());
  }
  vtable_call_original(streamer, &MCStreamer::reset);
}

bool wrap_streamer(MCStreamer &streamer) {
  return vtable_patch(&streamer, nullptr, STREAMER_SLOTS, [](Vtable &table) {
    vtable_override(table, &MCStreamer::reset, reset_streamer);
  });
}

void watch_instructions(AsmPrinter &printer);

void begin_stage(AsmPrinter &printer, const Module &module) {
  optimizer_finish_thread();
  auto codegen = std::make_unique<Codegen>();
  recorder_stage info = {};
  info.stage = LOG_CODEGEN;
  info.facts = LOG_HAS_LEVEL;
  info.speed_level = uint16_t(printer.TM.getOptLevel());
  if (!printer.getResolver() || !codegen->stage.begin(module, info))
    return;
  Stage &stage = codegen->stage;
  bisect_watch(stage, info);
  if (!recorder_stage_continues(stage.log())) {
    stage.note_sizes(module, LOG_SIZE_BEFORE);
    stage.note_sizes(module, LOG_SIZE_AFTER);
    codegen->facts = LOG_SIZED_AFTER;
    inputs_note_module(stage, {"pipeline=none"});
  }
  inputs_note_codegen(stage, printer.TM, CodeSizes::assembler_of(*printer.OutStreamer) != nullptr);
  recorder_begin_bookkeeping(stage.log());
  legacy_wrap_passes(printer.getResolver()->getPMDataManager(), &printer);
  codegen->writes_object =
      CodeSizes::assembler_of(*printer.OutStreamer) && wrap_streamer(*printer.OutStreamer);
  if (codegen->writes_object && (recorder_collecting() & COLLECT_BYTES))
    codegen->lines.emplace();
  codegen->sends_instructions = recorder_subscribed(stage.log()) & OPTSCOPE_EVENT_INSTRUCTION;
  // Only a replay collects digests, so the assembly that a user's build writes never gets these.
  codegen->comments_places = (recorder_collecting() & COLLECT_DIGESTS) &&
                             (recorder_collecting() & COLLECT_BYTES) &&
                             printer.OutStreamer->hasRawTextSupport();
  if (codegen->lines || codegen->sends_instructions || codegen->comments_places)
    watch_instructions(printer);
  jit_loops_note(stage);
  remarks_attach(module, false);
  remarks_listen(stage);
  recorder_end_bookkeeping(stage.log());
  codegen->printer = &printer;
  legacy_stage = current = codegen.release();
}

bool initialize_printer(AsmPrinter *printer, Module &module) {
  if (!current) // if set, this is a nested code generator, whose time goes to the current stage
    begin_stage(*printer, module);
  LegacySpan span(printer, nullptr, LOG_EXTRA_TIME);
  return vtable_call_original(printer, &AsmPrinter::doInitialization, module);
}

void end_function_body(AsmPrinter *printer) {
  vtable_call_original(printer, &AsmPrinter::emitFunctionBodyEnd);
  if (!current || current->printer != printer)
    return;
  if (current->writes_object)
    current->sizes.end_function(*printer, current->last_unit);
  else
    recorder_send_function(current->stage.log(), current->last_unit, 0);
  if (current->lines)
    current->lines->end_function(*printer, current->last_unit);
  inputs_note_emitted(current->stage, current->last_unit, *printer->MF);
}

bool finalize_printer(AsmPrinter *printer, Module &module) {
  bool changed;
  {
    LegacySpan span(printer, nullptr,
                    LOG_EXTRA_TIME); // debug information, layout and the object file
    changed = vtable_call_original(printer, &AsmPrinter::doFinalization, module);
  }
  if (current && current->printer == printer) {
    std::unique_ptr<Codegen> codegen(std::exchange(current, nullptr));
    legacy_stage = nullptr;
    codegen->stage.end(codegen->facts);
  }
  return changed;
}

// For AMDGPU, and with IPRA, the printer is inside a manager that follows the call graph. That one
// initializes its passes only when its turn comes, after many others have run. So there the stage
// begins with an immutable pass, which is initialized before any pass runs.
thread_local struct {
  const Pass *immutable;
  AsmPrinter *printer;
} late;

bool initialize_early(Pass *pass, Module &module) {
  if (pass == late.immutable && !current)
    begin_stage(*late.printer, module);
  return vtable_call_original(pass, &Pass::doInitialization, module);
}

void schedule_printer(FunctionPass *printer, PMStack &stack, PassManagerType type) {
  vtable_call_original(printer, &FunctionPass::assignPassManager, stack, type);
  auto &immutable = stack.top()->getTopLevelManager()->getImmutablePasses();
  if (immutable.empty() || none_of(stack, [](const PMDataManager *manager) {
        return manager->getPassManagerType() == PMT_CallGraphPassManager;
      }))
    return;
  late = {immutable.back(), static_cast<AsmPrinter *>(printer)};
  vtable_patch(immutable.back(), nullptr, PRINTER_SLOTS, [](Vtable &copy) {
    vtable_override(copy, &Pass::doInitialization, initialize_early);
  });
}

void override_printer(Vtable &copy) {
  vtable_override(copy, &FunctionPass::assignPassManager, schedule_printer);
  vtable_override(copy, &AsmPrinter::doInitialization, initialize_printer);
  vtable_override(copy, &FunctionPass::runOnFunction, legacy_run_on_function);
  vtable_override(copy, &AsmPrinter::emitFunctionBodyEnd, end_function_body);
  vtable_override(copy, &AsmPrinter::doFinalization, finalize_printer);
}

// ---- Per-instruction hooks. They cost time, so they are in a second vtable, installed on demand.

CodeLines *lines_of(const AsmPrinter *printer) {
  return current && current->printer == printer && current->lines ? &*current->lines : nullptr;
}

void send_instruction(Codegen &codegen, const MachineInstr &instruction) {
  const DILocation *at = instruction.getDebugLoc().get();
  StringRef opcode = codegen.printer->TM.getMCInstrInfo()->getName(instruction.getOpcode());
  recorder_begin_bookkeeping(codegen.stage.log());
  recorder_send_instruction(
      codegen.stage.log(), codegen.last_unit,
      opcode.data(), // NOLINT(bugprone-suspicious-stringview-data-usage): the table has C strings
      at ? log_place{codegen.stage.file_of(at->getFile()), at->getLine(), at->getColumn()}
         : log_place{});
  recorder_end_bookkeeping(codegen.stage.log());
}

// Writes the comment that wire/assembly_places.h describes.
void comment_places(MCStreamer &streamer, const MachineInstr &instruction) {
  SmallString<256> comment(ASSEMBLY_PLACES);
  raw_svector_ostream out(comment);
  for (const DILocation *at = instruction.getDebugLoc().get(); at; at = at->getInlinedAt()) {
    out << '\t' << at->getLine() << ' ';
    if (StringRef name = at->getFilename(); !name.empty() && name[0] != '/')
      out << at->getDirectory() << '/';
    out << at->getFilename();
  }
  streamer.emitRawComment(comment);
}

void emit_instruction(AsmPrinter *printer, const MachineInstr *instruction) {
  Codegen *codegen = current && current->printer == printer ? current : nullptr;
  if (codegen) {
    if (codegen->lines)
      codegen->lines->begin_instruction(*printer, *instruction);
    if (codegen->sends_instructions && !instruction->isMetaInstruction())
      send_instruction(*codegen, *instruction);
  }
  vtable_call_original(printer, &AsmPrinter::emitInstruction, instruction);
  if (codegen && codegen->comments_places)
    comment_places(*printer->OutStreamer, *instruction);
}

void start_block(AsmPrinter *printer, const MachineBasicBlock &block) {
  CodeLines *lines = lines_of(printer);
  if (lines)
    lines->end_block(*printer, block);
  vtable_call_original(printer, &AsmPrinter::emitBasicBlockStart, block);
  if (lines)
    lines->begin_block(*printer, block);
}

void start_inline_assembly(const AsmPrinter *printer) {
  if (CodeLines *lines = lines_of(printer))
    lines->begin_inline_assembly(*printer);
  vtable_call_original(printer, &AsmPrinter::emitInlineAsmStart);
}

void watch_instructions(AsmPrinter &printer) {
  static const char label = 0;
  auto prepare = [](Vtable &table) {
    override_printer(table);
    vtable_override(table, &AsmPrinter::emitInstruction, emit_instruction);
    vtable_override(table, &AsmPrinter::emitBasicBlockStart, start_block);
    vtable_override(table, &AsmPrinter::emitInlineAsmStart, start_inline_assembly);
  };
  vtable_patch(&printer, &label, PRINTER_SLOTS, prepare, vtable_of(&printer).original);
}

struct PrinterConstructors {
  std::mutex mutex;
  DenseMap<const Target *, Target::AsmPrinterCtorTy> original;
};

PrinterConstructors &constructors() {
  return never_destroyed<PrinterConstructors>();
}

AsmPrinter *make_printer(TargetMachine &machine, std::unique_ptr<MCStreamer> &&streamer) {
  std::unique_lock<std::mutex> lock(constructors().mutex);
  Target::AsmPrinterCtorTy original = constructors().original.lookup(&machine.getTarget());
  lock.unlock();
  AsmPrinter *printer = original(machine, std::move(streamer));
  if (printer)
    vtable_patch(printer, nullptr, PRINTER_SLOTS, override_printer);
  return printer;
}

} // namespace

void codegen_install() {
  static const bool possible = [] {
    bool works = vtable_works();
    if (!works)
      recorder_post(NOTICE_NO_CODEGEN);
    return works;
  }();
  if (!possible)
    return;
  std::lock_guard<std::mutex> lock(constructors().mutex);
  const Target *first = &optscope_targets        ? optscope_targets().begin().Current
                        : &optscope_first_target ? optscope_first_target
                                                 : nullptr;
  for (const Target *target = first; target; target = target->getNext()) {
    if (!target->AsmPrinterCtorFn || target->AsmPrinterCtorFn == make_printer)
      continue;
    constructors().original[target] = target->AsmPrinterCtorFn;
    TargetRegistry::RegisterAsmPrinter(const_cast<Target &>(*target), make_printer);
  }
}

} // namespace optscope
