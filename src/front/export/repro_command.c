#include "front/export/repro_command.h"

#include "base/text.h"

// A number in the recipe (wire/recipe.h), and the flag that sets it. The build's compiler sets
// these on its TargetMachine, so they are not in the IR. A recipe has only the keys that its LLVM
// knows.
static const struct target_flag {
  const char *key, *flag;
  // The flag's values in the order of LLVM's enum, with "-" for one that needs no flag. If NULL,
  // the flag is given when the number is not 0, and followed by it if it ends in "=".
  const char *values;
  bool is_for_opt; // too, since it steers the optimizer's cost model
} target_flags[] = {
    {"relocation", "-relocation-model=", "static pic dynamic-no-pic ropi rwpi ropi-rwpi", true},
    {"code_model", "-code-model=", "tiny - kernel medium large", true},
    {"target.FloatABIType", "-float-abi=", "- soft hard", true},
    {"target.AllowFPOpFusion", "-fp-contract=", "fast - off", true},
    {"target.VecLib", "-vector-library=",
     "- Accelerate Darwin_libsystem_m LIBMVEC MASSV SVML sleefgnuabi ArmPL AMDLIBM", true},
    {"target.ThreadModel", "-thread-model=", .values = "- single"},
    {"target.EABIVersion", "-meabi=", .values = "- - 4 5 gnu"},
    {"target.DebuggerTuning", "-debugger-tune=", .values = "- - lldb sce dbx"},
    {"target.ExceptionModel", "-exception-model=", .values = "- - sjlj arm wineh wasm"},
    {"target.BBSections", "-basic-block-sections=", .values = "all"},
    {"target.UniqueSectionNames", "-unique-section-names=", .values = "false"},
    {"target.UseInitArray", "-use-ctors=", .values = "true"},
    {"target.EnableGlobalISel", .flag = "-global-isel"},
    {"target.GlobalISelAbort", "-global-isel-abort=", .values = "0 - 2"},
    {"target.UnsafeFPMath", .flag = "-enable-unsafe-fp-math"},
    {"target.ApproxFuncFPMath", .flag = "-enable-approx-func-fp-math"},
    {"target.NoInfsFPMath", .flag = "-enable-no-infs-fp-math"},
    {"target.NoNaNsFPMath", .flag = "-enable-no-nans-fp-math"},
    {"target.NoSignedZerosFPMath", .flag = "-enable-no-signed-zeros-fp-math"},
    {"target.HonorSignDependentRoundingFPMathOption",
     .flag = "-enable-sign-dependent-rounding-fp-math"},
    {"target.NoZerosInBSS", .flag = "-nozero-initialized-in-bss"},
    {"target.GuaranteedTailCallOpt", .flag = "-tailcallopt"},
    {"target.FunctionSections", .flag = "-function-sections"},
    {"target.DataSections", .flag = "-data-sections"},
    {"target.EmulatedTLS", .flag = "-emulated-tls"},
    {"target.EnableTLSDESC", .flag = "-enable-tlsdesc"},
    {"target.TLSSize", .flag = "-tls-size="},
    {"target.EnableIPRA", .flag = "-enable-ipra"},
    {"target.EmitStackSizeSection", .flag = "-stack-size-section"},
    {"target.EnableMachineFunctionSplitter", .flag = "-split-machine-functions"},
    {"target.EmitCallSiteInfo", .flag = "-emit-call-site-info"},
    {"target.ForceDwarfFrameSection", .flag = "-force-dwarf-frame-section"},
    {"target.DebugStrictDwarf", .flag = "-strict-dwarf"},
    {"target.TrapUnreachable", .flag = "-trap-unreachable"},
    {"target.DisableIntegratedAS", .flag = "-no-integrated-as"},
    {"target.LoopAlignment", .flag = "-align-loops="},
    {"target.BBAddrMap", .flag = "-basic-block-address-map"},
    {"target.MCOptions.Dwarf64", .flag = "-dwarf64"},
};

static void append_flag(struct buffer *out, const char *flag, const char *value) {
  if (!value || !value[0])
    return;
  SCOPED(buffer) word = {0};
  buffer_format(&word, "%s%s", flag, value);
  buffer_append_byte(out, ' ');
  text_append_shell_word(out, buffer_string(&word));
}

static void append_target_flag(struct buffer *out, const struct target_flag *flag,
                               const char *number) {
  unsigned long index = strtoul(number, NULL, 10);
  const char *value = flag->values;
  if (!value && index && text_ends_with(flag->flag, "="))
    append_flag(out, flag->flag, number);
  else if (!value && index)
    append_flag(out, "", flag->flag);
  for (; value && index; index--)
    value = strchr(value, ' ') ? strchr(value, ' ') + 1 : NULL;
  if (value && *value != '-')
    buffer_format(out, " %s%.*s", flag->flag, (int)strcspn(value, " "), value);
}

void repro_append_arguments(struct buffer *out, const struct replay *replay, const char *passes) {
  append_flag(out, "-passes=", passes);
  append_flag(out, "-O", passes ? NULL : replay_value(replay, "codegen_level"));
  append_flag(out, "-mcpu=", replay_value(replay, "cpu"));
  append_flag(out, "-mattr=", replay_value(replay, "features"));
  append_flag(out,
              "-target-abi=", passes ? NULL : replay_value(replay, "target.MCOptions.ABIName"));
  for (const struct target_flag *flag = target_flags; flag < target_flags + COUNT_OF(target_flags);
       flag++)
    if (replay_value(replay, flag->key) && (!passes || flag->is_for_opt))
      append_target_flag(out, flag, replay_value(replay, flag->key));
  const char *model = replay_value(replay, "code_model");
  if (!passes && model && strtoul(model, NULL, 10) > 2) // medium or large
    append_flag(out, "-large-data-threshold=", replay_value(replay, "large_data_threshold"));
  VECTOR_FOR_EACH(word, &replay->words)
    append_flag(out, "", text_after(*word, "option="));
}
