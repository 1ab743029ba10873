// Declarations shared by the files of the adapter.
#pragma once

#include "capture/recorder/adapter.h"
#include "capture/recorder/recorder.h"

#include <memory>
#include <string>
#include <vector>

namespace llvm {
class AsmPrinter;
class Function;
class MachineFunction;
class Module;
class PassBuilder;
class TargetMachine;
namespace lto {
class LTO;
struct Config;
} // namespace lto
} // namespace llvm

namespace optscope {

class Stage;

// optimizer.cpp: records the pipelines that `builder` makes. A second call for it does nothing.
void optimizer_attach(llvm::PassBuilder &builder);

// Ends this thread's optimizer stage, for hosts that generate code before they drop the pipeline.
void optimizer_finish_thread();

// legacy_passes.cpp: records the passes of a legacy::PassManager or FunctionPassManager, which this
// thread runs on `module` between the two calls. optimizer_finish_thread() makes the second.
void legacy_begin_optimizer(void *pass_manager, const llvm::Module &module);
void legacy_end_optimizer();

// codegen.cpp: records the code generator of every target registered so far.
void codegen_install();

// jit_loops.cpp: adds remarks on the loops of a module of Julia or Numba, before its code
// generator.
void jit_loops_note(Stage &stage);

// link.cpp: has `lto` load the adapter at `plugin_path` into each of its pipelines.
void link_attach(llvm::lto::LTO &lto, const char *plugin_path);
void link_attach_config(llvm::lto::Config &config, const char *plugin_path);

bool link_is_running();

// Marks `stage` as part of a link, with the linker's optimization level, if a link is running.
void link_add_facts(recorder_stage &stage);

// Whether this function is local only because LTO internalized it.
bool link_internalized(const llvm::Function &function);

// remarks.cpp: turns remarks on in the module's LLVMContext, if they are wanted. They go to the
// stage given to remarks_listen() on this thread. `loads_profile`: a pass will load a PGO profile.
void remarks_attach(const llvm::Module &module, bool loads_profile);
void remarks_listen(Stage &stage);
void remarks_stop_listening(const Stage &stage);
void remarks_note_clang(adapter_clang facts);

// Whether clang tracks locations only because optscope turned that on.
bool remarks_own_locations();

// The same, but false under --force-locations, which allows them to change the output.
bool remarks_must_hide_locations();

// files_read.cpp: notes the files that clang reads from now on, and puts them in a stage's log.
void files_read_watch();
void files_read_note(Stage &stage);

// references.cpp: logs which of the module's functions use which others.
void references_note(Stage &stage, const llvm::Module &module);

// inputs.cpp: logs what a replay needs. These functions do nothing without COLLECT_INPUTS.

using Recipe = std::vector<std::string>;

// Returns the recipe of `builder`. More entries are added to it while the pipeline is built.
std::shared_ptr<Recipe> inputs_watch(llvm::PassBuilder &builder);
void inputs_note_module(Stage &stage, const Recipe &given);
void inputs_note_codegen(Stage &stage, const llvm::TargetMachine &machine, bool writes_object);

// Log each function's hash, to check replays against. COLLECT_DIGESTS alone turns these two on.
void inputs_note_optimized(Stage &stage);
void inputs_note_emitted(Stage &stage, uint32_t unit, const llvm::MachineFunction &function);

} // namespace optscope
