// Compiles a module as its recipe says, the way that the recorded compiler did.
#include "capture/llvm/compat.h"
#include "wire/recipe.h"
#include "worker/llvm/experiment.h"
#include "worker/llvm/worker.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/IR/DiagnosticPrinter.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Verifier.h>
#include <llvm/IRReader/IRReader.h>
#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Support/SourceMgr.h>
#include <llvm/Support/ToolOutputFile.h>
#include <llvm/Target/TargetMachine.h>

using namespace llvm;
using optscope::Maybe;

namespace {

class Recipe {
public:
  Recipe(const char *const *words, const adapter *recorder, bool is_replay)
      : recorder(recorder), is_replay(is_replay) {
    for (; *words; words++) {
      auto [key, value] = StringRef(*words).split('=');
      if (key == "option")
        options.push_back(value.data());
      else
        values[key] = value;
    }
  }

  bool has(StringRef key) const { return values.count(key) != 0; }
  StringRef text(StringRef key) const { return values.lookup(key); }

  template <typename Number> Number number(StringRef key, Number otherwise) const {
    int64_t value = 0;
    return text(key).getAsInteger(10, value) ? otherwise : static_cast<Number>(value);
  }

  template <typename Number> Maybe<Number> maybe(StringRef key) const {
    return has(key) ? number(key, Number()) : Maybe<Number>();
  }

  const adapter *recorder;
  bool is_replay; // the module comes from a recording, and not from a user's file
  std::vector<const char *> options = {"optscope"}; // for LLVM's command line

private:
  StringMap<StringRef> values;
};

Error failure(const Twine &message) {
  return createStringError(inconvertibleErrorCode(), message);
}

Expected<std::unique_ptr<Module>> read_module(const Recipe &recipe, LLVMContext &context) {
  SMDiagnostic problem;
  std::unique_ptr<Module> module = parseIRFile(recipe.text("input"), problem, context);
  if (!module && problem.getLineNo() > 0)
    return failure(problem.getFilename() + ":" + Twine(problem.getLineNo()) + ":" +
                   Twine(problem.getColumnNo() + 1) + ": " + problem.getMessage());
  if (!module)
    return failure(problem.getFilename() + ": " + problem.getMessage());
  std::string broken;
  raw_string_ostream complaints(broken);
  if (!recipe.is_replay && verifyModule(*module, &complaints))
    return failure(recipe.text("input") +
                   ": its IR is not valid: " + StringRef(broken).split('\n').first);
  if (!recipe.is_replay && recipe.text("level") != "O0" &&
      any_of(*module, [](const Function &function) { return function.hasOptNone(); }))
    errs() << "optscope: warning: functions marked optnone, as clang -O0 marks all, are not "
              "optimized; make the IR with -O2 -Xclang -disable-llvm-passes\n";
  return module;
}

void restore_surroundings(const Recipe &recipe, Module &module) {
  LLVMContext &context = module.getContext();
  // GCOVProfilerPass writes to the path in llvm.gcov, so redirect it into the working folder.
  if (NamedMDNode *files = recipe.is_replay ? module.getNamedMetadata("llvm.gcov") : nullptr)
    for (MDNode *file : files->operands())
      if (file->getNumOperands())
        file->replaceOperandWith(0, MDString::get(context, "notes.gcno"));
  if (recipe.has("identifier"))
    module.setModuleIdentifier(recipe.text("identifier"));
  context.setDiscardValueNames(recipe.number("discard_names", false));
  if (recipe.number("unique_types", false))
    context.enableDebugTypeODRUniquing();
#define X(key, name) context.set##name(recipe.text(key));
  CONTEXT_TEXTS(X)
#undef X
  context.setDiagnosticsHotnessRequested(recipe.number("hotness", false));
}

// A CPU or features on the command line override the functions' own attributes.
void retarget_functions(Module &module, bool is_other_cpu, StringRef cpu, StringRef features) {
  for (Function &function : module) {
    for (const char *name : {"target-cpu", "tune-cpu", "target-features"})
      if (is_other_cpu)
        function.removeFnAttr(name);
    if (!cpu.empty())
      function.addFnAttr("target-cpu", cpu);
    StringRef own = function.getFnAttribute("target-features").getValueAsString();
    if (!features.empty())
      function.addFnAttr("target-features", (own + (own.empty() ? "" : ",") + features).str());
  }
}

std::string host_features() {
  SubtargetFeatures features;
  for (const auto &feature : optscope::features_of_this_cpu())
    features.AddFeature(feature.first(), feature.second);
  return features.getString();
}

TargetOptions target_options(const Recipe &recipe) {
  TargetOptions options;
#define X(field) options.field = recipe.number("target." #field, options.field);
  TARGET_NUMBERS(X)
#undef X
#define X(field) options.field = recipe.text("target." #field).str();
  TARGET_TEXTS(X)
#undef X
  if (options.BBSections == BasicBlockSection::List) // the list's file is not recorded
    options.BBSections = BasicBlockSection::None;
  return options;
}

Expected<std::unique_ptr<TargetMachine>> make_machine(const Recipe &recipe, Module &module) {
  std::string name(recipe.has("triple") ? recipe.text("triple") : optscope::target_of(module));
  name = name.empty() ? sys::getDefaultTargetTriple() : name;
  Triple triple(recipe.has("retarget") ? Triple::normalize(name) : name);
  std::string problem, cpu(recipe.text("cpu")), features(recipe.text("features"));
  const Target *target = TargetRegistry::lookupTarget("", triple, problem);
  if (!target)
    return failure("LLVM " LLVM_VERSION_STRING " cannot compile for the target '" + name + "'");
  if (cpu == "native") {
    cpu = sys::getHostCPUName();
    features = host_features() + (features.empty() ? "" : ",") + features;
  }
  std::unique_ptr<MCSubtargetInfo> known(optscope::make_subtarget(*target, triple));
  if (!cpu.empty() && cpu != "generic" && known && !known->isCPUStringValid(cpu))
    return failure("the target '" + name + "' has no CPU '" + cpu + "'");
  std::unique_ptr<TargetMachine> machine(target->createTargetMachine(
      optscope::as_argument(triple), cpu, features, target_options(recipe),
      recipe.maybe<Reloc::Model>("relocation"),
      recipe.has("code_model") ? recipe.maybe<CodeModel::Model>("code_model")
                               : module.getCodeModel(),
      recipe.number("codegen_level", optscope::CodegenLevel::Default)));
  if (!machine)
    return failure("LLVM " LLVM_VERSION_STRING " has no code generator for '" + name + "'");
#define X(key, field) machine->field = recipe.number(key, machine->field);
  MACHINE_NUMBERS(X)
#undef X
  if (!recipe.is_replay)
    retarget_functions(
        module, !cpu.empty() || Triple(optscope::target_of(module)).getArch() != triple.getArch(),
        cpu, features);
  if (recipe.has("retarget") || optscope::target_of(module).empty())
    module.setTargetTriple(optscope::as_argument(triple));
  if (recipe.has("retarget") || module.getDataLayoutStr().empty())
    module.setDataLayout(machine->createDataLayout());

  return machine;
}

Maybe<PGOOptions> profile_options(const Recipe &recipe) {
  if (!recipe.has("pgo.Action"))
    return {};
  // LLVM never opens the profile that an instrumented program will write, so any path is safe.
  bool writes = recipe.number("pgo.Action", PGOOptions::NoAction) == PGOOptions::IRInstr;
  PGOOptions options = optscope::empty_profile_options();
  options.ProfileFile = recipe.text(writes ? "pgo.output" : "file.profile").str();
#define X(key, field) options.field = recipe.text(key).str();
  PGO_FILES(X)
#undef X
#define X(field) options.field = recipe.number("pgo." #field, options.field);
  PGO_NUMBERS(X)
#undef X
  return options;
}

OptimizationLevel level_of(const Recipe &recipe) {
  return StringSwitch<OptimizationLevel>(recipe.text("level"))
      .Case("O0", OptimizationLevel::O0)
      .Case("O1", OptimizationLevel::O1)
      .Case("O3", OptimizationLevel::O3)
      .Case("Os", OptimizationLevel::Os)
      .Case("Oz", OptimizationLevel::Oz)
      .Default(OptimizationLevel::O2);
}

template <typename Manager> void add_pass(PassBuilder &builder, Manager &manager, StringRef pass) {
  if constexpr (std::is_same_v<Manager, ModulePassManager>)
    if (pass == "declare-to-assign") { // parsePassPipeline would run it per function
      optscope::add_assignment_tracking(manager);
      return;
    }
  consumeError(builder.parsePassPipeline(manager, pass));
}

// Adds the passes in `text`, skipping leading ones that the target has already added to `manager`.
// A pass that this LLVM cannot parse is left out; comparing digests shows if that matters.
template <typename Manager>
void add_passes(PassBuilder &builder, Manager &manager, StringRef text) {
  std::string present;
  raw_string_ostream out(present);
  manager.printPipeline(
      out, [&](StringRef name) { return optscope::pipeline_name_of(*builder.PIC, name); });
  SmallVector<StringRef> passes(split(text, ' '));
  size_t known = passes.size();
  while (known &&
         !StringRef("," + present).ends_with("," + join(ArrayRef(passes).take_front(known), ",")))
    known--;
  for (StringRef pass : drop_begin(passes, known))
    add_pass(builder, manager, pass);
}

void add_hooks(const Recipe &recipe, PassBuilder &builder) {
#define X(name)                                                                                    \
  if (StringRef text = recipe.text("hook." #name); !text.empty())                                  \
    builder.register##name##EPCallback(                                                            \
        [&builder, text](auto &manager, auto...) { add_passes(builder, manager, text); });
  PIPELINE_HOOKS(X)
#undef X
}

Expected<ModulePassManager> build_pipeline(const Recipe &recipe, PassBuilder &builder) {
  StringRef kind = recipe.text("pipeline");
  OptimizationLevel level = level_of(recipe);
  if (recipe.has("passes") || kind == "none") {
    ModulePassManager passes;
    StringRef text = recipe.has("passes") ? recipe.text("passes") : "no-op-module";
    if (Error problem = builder.parsePassPipeline(passes, text))
      return failure("in the list of passes: " + toString(std::move(problem)));
    return passes;
  }
  if (level == OptimizationLevel::O0 && !kind.ends_with("-lto"))
    if (auto passes = optscope::separate_o0_pipeline(builder, kind.ends_with("-pre-link")))
      return std::move(*passes);
  if (kind == "thin-pre-link")
    return builder.buildThinLTOPreLinkDefaultPipeline(level);
  if (kind == "full-pre-link")
    return builder.buildLTOPreLinkDefaultPipeline(level);
  if (kind == "thin-lto")
    return builder.buildThinLTODefaultPipeline(level, nullptr);
  if (kind == "full-lto")
    return builder.buildLTODefaultPipeline(level, nullptr);
  return builder.buildPerModuleDefaultPipeline(level);
}

Error optimize(const Recipe &recipe, Module &module, TargetMachine &machine,
               const TargetLibraryInfoImpl &libraries) {
  PipelineTuningOptions tuning;
#define X(field) tuning.field = recipe.number("tuning." #field, tuning.field);
  TUNING_NUMBERS(X)
#undef X
  LoopAnalysisManager loops;
  FunctionAnalysisManager functions;
  CGSCCAnalysisManager call_graph;
  ModuleAnalysisManager modules;
  PassInstrumentationCallbacks callbacks;
  optscope::StandardCallbacks standard(module.getContext(), callbacks);
  PassBuilder builder(&machine, tuning, profile_options(recipe), &callbacks);
  functions.registerPass([&] { return TargetLibraryAnalysis(libraries); });
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(call_graph);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, call_graph, modules);
  if (recipe.recorder)
    recipe.recorder->attach_pass_builder(&builder);
  add_hooks(recipe, builder);
  Expected<ModulePassManager> pipeline = build_pipeline(recipe, builder);
  if (!pipeline)
    return pipeline.takeError();
  if (recipe.number("names_anonymous", false) && recipe.text("pipeline") == "default")
    cantFail(builder.parsePassPipeline(*pipeline, "canonicalize-aliases,name-anon-globals"));
  if (recipe.has("pipeline_file"))
    consumeError(writeToOutput(recipe.text("pipeline_file"), [&](raw_ostream &file) {
      pipeline->printPipeline(
          file, [&](StringRef name) { return optscope::pipeline_name_of(callbacks, name); });
      return Error::success();
    }));
  pipeline->run(module, modules);
  return Error::success();
}

// LLVM's writeToOutput() makes a temporary file beside `path`, which the sandbox may not allow.
Error overwrite(StringRef path, StringRef bytes) {
  std::error_code problem;
  raw_fd_ostream file(path, problem);
  if (!problem) {
    file << bytes;
    file.close();
    problem = file.error();
    file.clear_error();
  }
  return problem ? createFileError(path, problem) : Error::success();
}

bool had_error = false;

// Without a handler, LLVM would exit at the first error, and print the vectorizer's remarks.
struct ErrorPrinter : DiagnosticHandler {
  bool handleDiagnostics(const DiagnosticInfo &diagnostic) override {
    if (diagnostic.getSeverity() == DS_Remark)
      return true;
    had_error |= diagnostic.getSeverity() == DS_Error;
    DiagnosticPrinterRawOStream printer(errs());
    errs() << LLVMContext::getDiagnosticMessagePrefix(diagnostic.getSeverity()) << ": ";
    diagnostic.print(printer);
    errs() << '\n';
    return true;
  }
};

// Leaves every other function a body of just `unreachable`. As a declaration, it would be called
// and numbered in another way.
void empty_other_functions(Module &module, StringRef symbol) {
  const Function *kept = module.getFunction(symbol) ?: module.getFunction(("\1" + symbol).str());
  for (Function &function : module) {
    if (function.isDeclaration() || &function == kept)
      continue;
    for (BasicBlock &block : function)
      block.dropAllReferences();
    while (!function.empty())
      function.begin()->eraseFromParent();
    IRBuilder<>(BasicBlock::Create(module.getContext(), "", &function)).CreateUnreachable();
  }
}

Error generate_code(const Recipe &recipe, Module &module, TargetMachine &machine,
                    const TargetLibraryInfoImpl &libraries) {
  SmallString<0> code, split_debug_info;
  raw_svector_ostream out(code), split_out(split_debug_info);
  {
    legacy::PassManager passes;
    passes.add(new TargetLibraryInfoWrapperPass(libraries));
    bool splits = !machine.Options.MCOptions.SplitDwarfFile.empty();
    if (machine.addPassesToEmitFile(passes, out, splits ? &split_out : nullptr,
                                    recipe.text("emit") == "assembly" ? optscope::ASSEMBLY_FILE
                                                                      : optscope::OBJECT_FILE))
      return failure("LLVM cannot write an object file for this target");
    passes.run(module);
  }
  if (had_error)
    return failure(recipe.text("input") + ": it could not be compiled");
  return overwrite(recipe.text("output"), code);
}

void start_llvm(const Recipe &recipe) {
  // One at a time, so that an unknown option does not stop the rest.
  for (const char *option : drop_begin(recipe.options)) {
    const char *words[] = {recipe.options[0], option};
    cl::ParseCommandLineOptions(2, words, "", &nulls());
  }
  if (recipe.recorder)
    recipe.recorder->attach_codegen();
}

Error compile_module(const Recipe &recipe, Module &module) {
  restore_surroundings(recipe, module);
  auto machine = make_machine(recipe, module);
  if (!machine)
    return machine.takeError();
  if (recipe.number("machine_has_pgo", false))
    (*machine)->setPGOOption(profile_options(recipe));
  TargetLibraryInfoImpl libraries = optscope::libraries_of(**machine);
  // With neither pipeline nor code generation, run no-op-module so the recorder sees the module.
  if (recipe.text("pipeline") != "none" || recipe.has("passes") || recipe.text("emit") == "none")
    if (Error problem = optimize(recipe, module, **machine, libraries))
      return problem;
  if (recipe.text("emit") == "none")
    return Error::success();
  if (recipe.has("only_code_of"))
    empty_other_functions(module, recipe.text("only_code_of"));
  return generate_code(recipe, module, **machine, libraries);
}

Error compile(const Recipe &recipe) {
  start_llvm(recipe);
  // The process ends after this one compile, so freeing the IR would only take time.
  LLVMContext &context = optscope::never_destroyed<LLVMContext>();
  context.setDiagnosticHandler(std::make_unique<ErrorPrinter>());
  auto module = read_module(recipe, context);
  return module ? compile_module(recipe, *module->release()) : module.takeError();
}

} // namespace

Error optscope::compile_again(const char *const *words, Module &module) {
  Recipe recipe(words, nullptr, true);
  start_llvm(recipe);
  return compile_module(recipe, module);
}

bool llvm_compile(const char *const *recipe, const adapter *adapter, error *error) {
  Error problem = compile(Recipe(recipe, adapter, adapter != nullptr));
  return !problem || error_set(error, "%s", toString(std::move(problem)).c_str());
}

bool llvm_print_producer(const char *path, error *error) {
  auto file = errorOrToExpected(MemoryBuffer::getFile(path));
  auto producer = file ? getBitcodeProducerString(**file) : file.takeError();
  if (!producer)
    return error_set(error, "%s: %s", path, toString(producer.takeError()).c_str());
  return puts(producer->c_str()) >= 0;
}
