// What the files of the adapter offer one another.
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

// codegen.cpp: records the code generator of every target registered so far.
void codegen_install();

// link.cpp: has `lto` load the adapter at `plugin_path` into each of its pipelines.
void link_attach(llvm::lto::LTO &lto, const char *plugin_path);
void link_attach_config(llvm::lto::Config &config, const char *plugin_path);

bool link_is_running();

// Adds what the linker was told to what a stage can see for itself.
void link_add_facts(recorder_stage &stage);

// Whether this local function, of the module that the thread is linking, was visible outside it.
bool link_internalized(const llvm::Function &function);

// remarks.cpp: has the module's context make remarks, if they are wanted. They go to the stage that
// listens on the thread. `loads_profile` tells that a pass will bring a profile.
void remarks_attach(const llvm::Module &module, bool loads_profile);
void remarks_listen(Stage &stage);
void remarks_stop_listening(const Stage &stage);
void remarks_note_clang(adapter_clang facts);

// Whether the host tracks locations only because we told it to.
bool remarks_own_locations();

// Whether, besides, the output must be as it would be without them.
bool remarks_must_hide_locations();

// files_read.cpp: notes the files that clang reads from now on, and puts them in a stage's log.
void files_read_watch();
void files_read_note(Stage &stage);

// inputs.cpp: what a replay needs. Each does nothing unless inputs are wanted.

using Recipe = std::vector<std::string>;

// The recipe of the pipeline that `builder` is about to make, which grows as that is made.
std::shared_ptr<Recipe> inputs_watch(llvm::PassBuilder &builder);
void inputs_note_module(Stage &stage, const Recipe &given);
void inputs_note_codegen(Stage &stage, const llvm::TargetMachine &machine, bool writes_object);

// What a replay must arrive at.
void inputs_note_optimized(Stage &stage);
void inputs_note_emitted(Stage &stage, uint32_t unit, const llvm::MachineFunction &function);

} // namespace optscope
