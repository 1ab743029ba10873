// Logs what a replay needs: the bitcode, the options (wire/recipe.h), and hashes of the result.
#include "capture/llvm/compat.h"
#include "capture/llvm/hooks.h"
#include "capture/llvm/stage.h"
#include "wire/recipe.h"

#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/CodeGen/MachineFunction.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Target/TargetMachine.h>

using namespace llvm;

namespace optscope {
namespace {

bool wants(uint32_t what) {
  return (recorder_collecting() & what) != 0;
}

void add(Recipe &recipe, const char *key, StringRef value) {
  if (!value.empty())
    recipe.push_back(std::string(key).append("=").append(value.str()));
}

void add_number(Recipe &recipe, const char *key, int64_t value) {
  add(recipe, key, std::to_string(value));
}

// With `all`, write options even at their defaults: codegen's entries override the optimizer's.
void describe_machine(Recipe &recipe, const TargetMachine &machine, bool all) {
  const TargetOptions &options = machine.Options, usual;
  add(recipe, "triple", machine.getTargetTriple().str());
  add(recipe, "cpu", machine.getTargetCPU());
  add(recipe, "features", machine.getTargetFeatureString());
  add_number(recipe, "relocation", machine.getRelocationModel());
  add_number(recipe, "code_model", machine.getCodeModel());
  add_number(recipe, "codegen_level", int(machine.getOptLevel()));
#define X(key, field) add_number(recipe, key, int64_t(machine.field));
  MACHINE_NUMBERS(X)
#undef X
  add_number(recipe, "machine_has_pgo", machine.getPGOOption().has_value());
#define X(field)                                                                                   \
  if (all || options.field != usual.field)                                                         \
    add_number(recipe, "target." #field, int64_t(options.field));
  TARGET_NUMBERS(X)
#undef X
#define X(field) add(recipe, "target." #field, options.field);
  TARGET_TEXTS(X)
#undef X
}

void describe_profile(Recipe &recipe, const PGOOptions &options) {
  add(recipe, options.Action == PGOOptions::IRInstr ? "pgo.output" : "file.profile",
      options.ProfileFile);
#define X(key, field) add(recipe, key, options.field);
  PGO_FILES(X)
#undef X
#define X(field) add_number(recipe, "pgo." #field, int64_t(options.field));
  PGO_NUMBERS(X)
#undef X
}

// Adds to `recipe` the passes that the host inserts at one extension point. Our callback runs first
// and counts the passes so far. It then wraps the host's last callback, to print the new ones.
template <typename Callbacks>
void watch_hook(Callbacks &all, const char *key, PassInstrumentationCallbacks &names,
                const std::shared_ptr<Recipe> &recipe) {
  auto first = std::make_shared<std::optional<size_t>>();
  all.insert(all.begin(), [&all, &names, key, recipe, first](auto &manager, auto...) {
    bool is_watching = first->has_value();
    *first = manager.Passes.size();
    if (is_watching || all.size() == 1)
      return;
    all.back() = [last = std::move(all.back()), &names, key, recipe, first](auto &added,
                                                                            auto... rest) {
      last(added, rest...);
      std::string text;
      raw_string_ostream out(text);
      for (size_t i = first->value_or(0); i < added.Passes.size(); i++) {
        out << (text.empty() ? "" : " ");
        added.Passes[i]->printPipeline(
            out, [&](StringRef name) { return pipeline_name_of(names, name); });
      }
      add(*recipe, key, text);
    };
  });
}

void note_recipe(Stage &stage, const Recipe &recipe) {
  SmallVector<slice, 128> words;
  for (const std::string &word : recipe)
    words.push_back(text_of(word));
  recorder_note(stage.log(), LOG_RECIPE, {}, {}, words.data(), words.size());
}

// Logs each file that the module has code from, so that ingest stores its text.
void note_source_files(Stage &stage) {
  for (const Function &function : *stage.module())
    for (const BasicBlock &block : function)
      for (const Instruction &instruction : block)
        if (const DILocation *location = instruction.getDebugLoc().get())
          stage.file_of(location->getFile());
}

struct Digest {
  uint64_t value = 0;

  void add(uint64_t part) { value = (value + part) * 0x9e3779b97f4a7c15U + (value >> 31); }

  void note(Stage &stage, uint32_t unit) const {
    recorder_note(stage.log(), LOG_DIGEST, bytes_of(log_digest{value, unit, 0}), {}, nullptr, 0);
  }
};

} // namespace

std::shared_ptr<Recipe> inputs_watch(PassBuilder &builder) {
  auto recipe = std::make_shared<Recipe>();
  if (!wants(COLLECT_INPUTS))
    return recipe;
  if (builder.TM)
    describe_machine(*recipe, *builder.TM, false);
  if (builder.PGOOpt)
    describe_profile(*recipe, *builder.PGOOpt);
#define X(field) add_number(*recipe, "tuning." #field, builder.PTO.field);
  TUNING_NUMBERS(X)
#undef X
  watch_lto_phase(builder, [recipe](ThinOrFullLTOPhase phase) {
    add(*recipe, "pipeline",
        phase == ThinOrFullLTOPhase::ThinLTOPreLink   ? "thin-pre-link"
        : phase == ThinOrFullLTOPhase::FullLTOPreLink ? "full-pre-link"
        : phase == ThinOrFullLTOPhase::None           ? "default"
                                                      : "");
  });
#define X(name) watch_hook(builder.name##EPCallbacks, "hook." #name, *builder.PIC, recipe);
  PIPELINE_HOOKS(X)
#undef X
  return recipe;
}

void inputs_note_module(Stage &stage, const Recipe &given) {
  if (!wants(COLLECT_INPUTS))
    return;
  recorder_begin_bookkeeping(stage.log());
  const Module &module = *stage.module();
  LLVMContext &context = module.getContext();
  Recipe recipe = given;
  add(recipe, "identifier", module.getModuleIdentifier());
#define X(key, name) add(recipe, key, context.get##name());
  CONTEXT_TEXTS(X)
#undef X
  add_number(recipe, "discard_names", context.shouldDiscardValueNames());
  add_number(recipe, "unique_types", context.isODRUniquingDebugTypes());
  add_number(recipe, "hotness", context.getDiagnosticsHotnessRequested());
  note_recipe(stage, recipe);
  if (!wants(COLLECT_REMARKS)) // otherwise the remarks name the files
    note_source_files(stage);
  // Use-list order is preserved because it affects what passes do. No symbol table is written: that
  // would parse the module's inline assembly, and might report errors in it.
  SmallVector<char, 0> bitcode;
  {
    BitcodeWriter writer(bitcode);
    writer.writeModule(module, /*ShouldPreserveUseListOrder=*/true);
    writer.writeStrtab();
  }
  recorder_note(stage.log(), LOG_BITCODE, {}, {bitcode.data(), bitcode.size()}, nullptr, 0);
  recorder_end_bookkeeping(stage.log());
}

void inputs_note_codegen(Stage &stage, const TargetMachine &machine, bool writes_object) {
  if (!wants(COLLECT_INPUTS))
    return;
  recorder_begin_bookkeeping(stage.log());
  Recipe recipe = {writes_object ? "emit=object" : "emit=assembly"};
  describe_machine(recipe, machine, true);
  note_recipe(stage, recipe);
  recorder_end_bookkeeping(stage.log());
}

void inputs_note_optimized(Stage &stage) {
  if (!wants(COLLECT_INPUTS | COLLECT_DIGESTS))
    return;
  recorder_begin_bookkeeping(stage.log());
  for (const Function &function : *stage.module()) {
    Digest digest;
    for (const BasicBlock &block : function)
      for (const Instruction &instruction : block) {
        if (isa<DbgInfoIntrinsic>(instruction))
          continue;
        digest.add(instruction.getType()->getTypeID() << 24 |
                   instruction.getRawSubclassOptionalData() << 16 | instruction.getValueID());
        for (const Value *operand : instruction.operand_values()) {
          const auto *number = dyn_cast_or_null<ConstantInt>(operand);
          digest.add(number ? number->getLimitedValue() : operand ? operand->getValueID() : 0);
        }
      }
    if (!function.isDeclaration())
      digest.note(stage, stage.unit_of(function));
  }
  recorder_end_bookkeeping(stage.log());
}

void inputs_note_emitted(Stage &stage, uint32_t unit, const MachineFunction &function) {
  if (!wants(COLLECT_INPUTS | COLLECT_DIGESTS))
    return;
  recorder_begin_bookkeeping(stage.log());
  Digest digest;
  for (const MachineBasicBlock &block : function)
    for (const MachineInstr &instruction : block.instrs()) {
      if (instruction.isDebugInstr())
        continue;
      digest.add(instruction.getOpcode());
      for (const MachineOperand &operand : instruction.operands())
        digest.add(operand.isReg()   ? operand.getReg().id()
                   : operand.isImm() ? uint64_t(operand.getImm())
                   : operand.isMBB() ? uint64_t(operand.getMBB()->getNumber())
                                     : uint64_t(operand.getType()));
    }
  digest.note(stage, unit);
  recorder_end_bookkeeping(stage.log());
}

} // namespace optscope
