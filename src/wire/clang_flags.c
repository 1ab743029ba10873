// Any pass may read a location, and each LLVM release brings new flags. So these lists name what is
// harmless, and a flag that nobody has looked at costs remarks their lines but leaves the build
// alone. Before adding one, check that the code which it turns on does not read a DebugLoc or a
// DISubprogram to decide or emit something, and add it to tests/cli/test_flag_matrix.py.
//
// A list is words that each end with a space. A word that ends in "=" or "*" is a prefix. "-fX"
// also stands for "-fno-X", and "-mX" for "-mno-X".
#include "wire/clang_flags.h"

#include "base/slice.h"
#include "base/text.h"
#include "wire/library_files.h"

#include <string.h>

// These take the next argument as their value, which may be anything.
static const char flags_with_value[] =
    "-o -D -U -I -F -MT -MQ -include -include-pch -imacros -isystem -iquote -idirafter -iprefix "
    "-iwithprefix -iwithprefixbefore -iwithsysroot -isysroot -iframework -ivfsoverlay -vfsoverlay "
    "-c-isystem -cxx-isystem -objc-isystem -objcxx-isystem -internal-isystem -internal-iframework "
    "-remap-file -internal-externc-isystem -resource-dir -working-directory -main-file-name "
    "-dumpdir "
    "-dependency-file -header-include-file -serialize-diagnostic-file -record-command-line "
    "-source-date-epoch -dwarf-debug-flags -ferror-limit -fbracket-depth -ftabstop "
    "-fdiagnostics-format -fdiagnostics-show-category -target-cpu -target-feature -target-abi "
    "-target-linker-version -tune-cpu -pic-level -stack-protector -stack-protector-buffer-size "
    "-function-alignment -mrelocation-model -mfloat-abi -mfpmath -meabi -mregparm -mthread-model "
    "-msmall-data-limit -mtp "
    // Before clang 16 or so, these have their values apart.
    "-fvisibility -ftype-visibility -ftemplate-depth -fconstexpr-depth -fconstexpr-steps "
    "-ftemplate-backtrace-limit -fconstexpr-backtrace-limit -fmacro-backtrace-limit "
    "-fcaret-diagnostics-max-lines -fspell-checking-limit -foperator-arrow-depth ";

static const char flags[] =
    // The action, the preprocessor and diagnostics
    "-cc1 -emit-obj -S -O* -W* -R* -D* -U* -I* -F* -MP -MV -H -v -w -undef -pthread -pedantic "
    "-pedantic-errors -nostdsysteminc -nostdinc++ -nobuiltininc -sys-header-deps -module-file-deps "
    "--show-includes --system-header-prefix= --no-system-header-prefix= --embed-dir= "
    "--warning-suppression-mappings= -static-define -setup-static-analyzer -disable-free "
    "-clear-ast-before-backend -disable-llvm-verifier -discard-value-names -fdiscard-value-names "
    "-fdiagnostics-* -fcolor-diagnostics -fansi-escape-codes -fcaret-diagnostics* -fshow-* "
    "-fmessage-length= -fspell-checking* -felide-type -fmacro-backtrace-limit= -ftime-trace* "
    "-ftime-report* -ftemp-file -ffile-reproducible -fmacro-prefix-map= -finput-charset= "
    "-fexec-charset= -fparse-all-comments -fcomment-block-commands= -fdefine-target-os-macros "
    "-fwarn-stack-size= "
    "-fsafe-buffer-usage-suggestions -fpch-instantiate-templates -fpch-timestamp -fvalidate-pch "
    "-fvalidate-ast-input-files-content -fmodule-file= -fmodule-map-file= -fmodule-name= "
    "-fprebuilt-module-path= -fmodules-decluse -fmodules-strict-decluse -fimplicit-modules "
    "-fcxx-modules -fskip-odr-check-in-gmf -fmodules-validate-system-headers "
    // Debug info options, which do nothing without -g
    "-debugger-tuning= -dwarf-version= -fdebug-compilation-dir= -fdebug-prefix-map= -gno-* "
    "-gstrict-dwarf -gdwarf32 -gdwarf64 -gpubnames -ggnu-pubnames -compress-debug-sections= "
    "--compress-debug-sections= -fsplit-dwarf-inlining -fdwarf-directory-asm -fforce-dwarf-frame "
    "-fdwarf2-cfi-asm -gkey-instructions "
    "-feliminate-unused-debug-types -object-file-name= "
    // The language
    "-std= -stdlib= -fgnuc-version= -fgnu-keywords -fgnu89-inline -fgnu-inline-asm -fasm-blocks "
    "-ffreestanding -fbuiltin* -fmath-builtin -fcommon -fsigned-char -fwchar* -fsigned-wchar "
    "-fchar8_t -fshort-enums -fpack-struct= -fmax-type-align= -fdollars-in-identifiers -ftrigraphs "
    "-fdigraphs -foperator-names -fdeclspec -fblocks -fencode-extended-block-signature "
    "-fcompatibility-qualified-id-block-type-checking -fms-extensions -fms-anonymous-structs "
    "-fms-compatibility* -fms-volatile -fdelayed-template-parsing -fdeprecated-macro "
    "-fconst-strings -fwritable-strings -flax-vector-conversions= -fstrict-* -fwrapv* -ftrapv "
    "-fdelete-null-pointer-checks -ffinite-loops -fexceptions -fcxx-exceptions -exception-model= "
    "-fassume-* -frtti* -faccess-control -felide-constructors -fthreadsafe-statics -fcoroutines "
    "-fsized-deallocation -faligned-allocation -faligned-alloc-unavailable -fnew-alignment= "
    "-fcheck-new -fuse-cxa-atexit -fregister-global-dtors-with-atexit -fc++-static-destructors* "
    "-fconstexpr-* -ftemplate-* -fbracket-depth= -frelaxed-template-template-args "
    "-fexperimental-library -fclang-abi-compat= -fcomplete-member-pointers -fnative-half-* "
    "-fconvergent-functions -freg-struct-return -fpcc-struct-return -ftrivial-auto-var-init* "
    // Floating point and the optimizer
    "-ffast-math -fmath-errno -ffinite-math-only -funsafe-math-optimizations -fapprox-func "
    "-freciprocal-math -fsigned-zeros -frounding-math -ffp-* -fdenormal-fp-math* -fcx-* "
    "-complex-range= -fcomplex-arithmetic= -ffloat16-excess-precision= -fveclib= "
    "-fbfloat16-excess-precision= -menable-no-infs -menable-no-nans -mreassociate -mrecip* "
    "-vectorize-loops -vectorize-slp -funroll-loops -floop-interchange -finline* -fjump-tables "
    "-foptimize-sibling-calls -fmerge-all-constants -fkeep-static-consts -fforce-emit-vtables "
    "-relaxed-aliasing -no-struct-path-tbaa -pointer-tbaa -no-pointer-tbaa -disable-O0-optnone "
    "-no-enable-noundef-analysis -fextend-variable-liveness* "
    // The machine and the object file
    "-pic-is-pie -fplt -fsemantic-interposition -fhalf-no-semantic-interposition -fvisibility* "
    "-ftype-visibility= -fapply-global-visibility-to-externs -fdirect-access-external-data "
    "-ftls-model= -femulated-tls -enable-tlsdesc -ffunction-sections -fdata-sections -faddrsig "
    "-funique-section-names -fzero-initialized-in-bss -fuse-init-array -fintegrated-as -fident -Qn "
    "-Qy -fverbose-asm -fpreserve-as-comments -fbinutils-version= -fautolink -funwind-tables= "
    "-femit-dwarf-unwind= -falign-loops= -fcf-protection* -fstack-clash-protection -fsplit-stack "
    "-fstack-size-section -fzero-call-used-regs= -fpatchable-function-entry* -disable-red-zone "
    "-no-implicit-float --dependent-lib= --linker-option= -target-sdk-version= -mframe-pointer= "
    "-flto-visibility-public-std -mconstructor-aliases -mcmodel= -mlarge-data-threshold= "
    "-mrelax-all -mrelax-relocations= -mnoexecstack -massembler-* -mincremental-linker-compatible "
    "--crel -msoft-float -mlong-double-* -mms-bitfields -malign-double -mstack* "
    "-mprefer-vector-width= -fbasic-block-sections=all -funique-basic-block-section-names "
    "-mfunction-return= -mindirect-branch-cs-prefix -mskip-rax-setup -mtls-* -mbackchain -mfmv "
    "-msign-return-address* -mbranch-target-enforce -mguarded-control-stack -moutline* "
    "-mglobal-merge -mvscale-* -mabi= -inline-asm= --output-asm-variant= "
    "--mrelax-relocations -menable-unsafe-fp-math -fallow-half-arguments-and-returns "
    "-fcoroutines-ts -fuse-ctor-homing -no-opaque-pointers -opaque-pointers "
    // Instrumentation that does not look at locations
    "-pg -mfentry -mrecord-mcount -mnop-mcount -finstrument-function* -fxray-* "
    "-fprofile-instrument= -fprofile-instrument-path= -fprofile-instrument-use= "
    "-fprofile-instrument-use-path= -fprofile-update= -fprofile-list= -fcoverage-mapping "
    "-fcoverage-mcdc -fcoverage-compilation-dir= -fcoverage-prefix-map= -fsanitize-recover= "
    "-fsanitize-trap= -fsanitize-merge* -fsanitize-ignorelist= -fsanitize-system-ignorelist= "
    "-fdepfile-entry= -fsanitize-minimal-runtime -fsanitize-undefined-* -fsanitize-coverage-* "
    "-fsanitize-thread-* -fsanitize-memory-param-retval -fsanitize-memory-use-after-dtor "
    "-fsanitize-address-use-odr-indicator -fsanitize-address-globals-dead-stripping "
    "-fsanitize-cfi-icall-* -fsanitize-debug-trap-reasons* -ftrap-function= ";

static const char sanitizers[] =
    "alignment array-bounds local-bounds bool builtin enum float-cast-overflow "
    "float-divide-by-zero function integer-divide-by-zero nonnull-attribute null nullability-* "
    "object-size pointer-overflow return returns-nonnull-attribute shift-* signed-integer-overflow "
    "unsigned-* implicit-* unreachable vla-bound vptr thread memory leak fuzzer fuzzer-no-link "
    "safe-stack shadow-call-stack kcfi ";

// The values of -mllvm. The driver adds several of these itself.
static const char llvm_options[] =
    "-inline-threshold= -inlinehint-threshold= -unroll-* -force-vector-* -vectorize-* "
    "-slp-threshold= -align-all-* -x86-asm-syntax= -x86-align-branch* -x86-pad-max-prefix-size= "
    "-x86-branches-within-32B-boundaries -enable-machine-outliner* -enable-global-merge= "
    "-aarch64-enable-global-merge= -arm-global-merge= -arm-restrict-it -arm-default-it "
    "-crash-diagnostics-dir= -treat-scalable-fixed-error-as-warning -enable-name-compression= "
    "-generate-arange-section -x86-experimental-pref-innermost-loop-alignment= "
    "-enable-value-profiling -runtime-counter-relocation ";

static const char languages[] = "c c++ cpp-output c++-cpp-output ";

static const char architectures[] = "x86_64* i386* i486* i586* i686* aarch64* arm* thumb* riscv* "
                                    "powerpc* ppc* s390x* loongarch* mips* sparc* avr* msp430* ";

// Whether `list` matches the concatenation of `head` and `tail`.
static bool has_parts(const char *list, struct slice head, struct slice tail) {
  for (const char *end; (end = strchr(list, ' ')); list = end + 1) {
    bool is_prefix = end[-1] == '*' || end[-1] == '=';
    size_t length = (size_t)(end - list) - (end[-1] == '*'), whole = head.length + tail.length;
    if ((is_prefix ? length <= whole : length == whole) && length >= head.length &&
        memcmp(list, head.bytes, head.length) == 0 &&
        memcmp(list + head.length, tail.bytes, length - head.length) == 0)
      return true;
  }
  return false;
}

static bool has(const char *list, const char *word) {
  return has_parts(list, slice_of(""), slice_of(word));
}

static bool are_harmless_sanitizers(const char *names) {
  for (size_t length; *names; names += length + (names[length] == ',')) {
    length = strcspn(names, ",");
    if (!has_parts(sanitizers, slice_of(""), (struct slice){names, length}))
      return false;
  }
  return true;
}

static bool is_harmless(const char *flag) {
  const char *rest;
  if ((rest = text_after(flag, "-fsanitize=")))
    return are_harmless_sanitizers(rest);
  if ((rest = text_after(flag, "-fpass-plugin=")))
    return strstr(rest, "/" ADAPTER_FILE_PREFIX) != NULL;
  if ((rest = text_after(flag, "-fno-")) || (rest = text_after(flag, "-mno-")))
    return has_parts(flags, (struct slice){flag, 2}, slice_of(rest));
  return has(flags, flag);
}

// The list of harmless values for `flag`, or NULL if its value is not checked.
static const char *values_of(const char *flag) {
  if (strcmp(flag, "-mllvm") == 0)
    return llvm_options;
  if (strcmp(flag, "-triple") == 0)
    return architectures;
  return strcmp(flag, "-x") == 0 ? languages : NULL;
}

const char *clang_first_unknown_flag(const char *const *arguments, size_t count) {
  for (size_t i = 0; i < count; i++) {
    const char *argument = arguments[i], *values = values_of(argument);
    bool is_input = argument[0] != '-' || !argument[1];
    if (values && ++i < count) {
      // LLVM takes an option with one dash or two.
      if (!has(values, arguments[i] + (text_after(arguments[i], "--") != NULL)))
        return arguments[i];
    } else if (has(flags_with_value, argument)) {
      i++;
    } else if (!is_input && !is_harmless(argument)) {
      return argument;
    }
  }
  return NULL;
}
