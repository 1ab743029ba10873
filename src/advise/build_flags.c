#include "advise/build_flags.h"

#include "base/text.h"

#ifdef __aarch64__
#define NATIVE "-mcpu=native"
#else
#define NATIVE "-march=native"
#endif

// Some module of this compiler meets the condition. A rustc build script is no part of the program.
#define SOME(host, condition)                                                                      \
  "SELECT 1 FROM module JOIN process ON process.id = process_id WHERE host = '" host "'"           \
  " AND command NOT GLOB '*--crate-name build_script_*' AND " condition " LIMIT 1"
#define LACKS(pattern) "command NOT GLOB '*" pattern "*'"
#define NO_MODULE(condition) "NOT EXISTS (SELECT 1 FROM module WHERE " condition ")"
#define SEVERAL_MODULES "(SELECT count(*) FROM module) > 1"
#define NO_CRATE_HAS(pattern)                                                                      \
  "NOT EXISTS (SELECT 1 FROM process WHERE command GLOB '*" pattern "*')"

#define SAME_PROCESSOR "the program runs only on processors that have all features of this one"
#define TYPICAL_RUN                                                                                \
  "the benchmark is typical of real use: the profile was trained on the very run that was timed"

// Zig needs none: it compiles for the machine's own processor, and the whole program at once.
static const struct build_flag table[] = {
    {COMPILER_CLANG, NATIVE, "build for this machine's processor, with `" NATIVE "`",
     SAME_PROCESSOR, 0.12, .applies = SOME("clang", LACKS(NATIVE))},
    {COMPILER_CLANG, "-O3", "build with `-O3`", NULL, 0.06,
     .applies = SOME("clang", "opt_level != 'O3'")},
    {COMPILER_CLANG, "-flto -fuse-ld=lld", "optimize across files, with `-flto -fuse-ld=lld`", NULL,
     0.05,
     .applies = SOME("clang", SEVERAL_MODULES
                     " AND " NO_MODULE("phase GLOB '*-lto'") " AND " LACKS("-flto"))},
    {COMPILER_CLANG, "-fno-semantic-interposition",
     "call a library's own functions directly, with `-fno-semantic-interposition`",
     "no function of a shared library is replaced by one of the same name, as with LD_PRELOAD",
     0.03,
     .applies =
         SOME("clang", "command GLOB '* -f[Pp][Ii][Cc]*' AND " LACKS(
                           "semantic-interposition") " AND EXISTS (SELECT 1 FROM sampled_file "
                                                     "WHERE in_build AND path GLOB '*.so*')")},
    {COMPILER_CLANG, "-fprofile-use=", "optimize by a profile of the benchmark (PGO)", TYPICAL_RUN,
     0.1, SOME("clang", LACKS("-fprofile-*use")), "-fprofile-generate="},

    {COMPILER_RUSTC, "-Copt-level=3", "optimize fully, with `-Copt-level=3`", NULL, 0.3,
     .applies = SOME("rustc", NO_CRATE_HAS("opt-level=3") " AND " LACKS(" -O"))},
    {COMPILER_RUSTC, "-Ctarget-cpu=native",
     "build for this machine's processor, with `-Ctarget-cpu=native`", SAME_PROCESSOR, 0.12,
     .applies = SOME("rustc", NO_CRATE_HAS("target-cpu=native"))},
    {COMPILER_RUSTC, "-Ccodegen-units=1",
     "compile each crate as one unit, with `-Ccodegen-units=1`", NULL, 0.05,
     .applies = SOME("rustc", NO_CRATE_HAS("codegen-units=1[^0-9]"))},
    {COMPILER_RUSTC, "-Clto=fat", "optimize across crates, with `-Clto=fat`", NULL, 0.05,
     .applies = SOME("rustc", NO_CRATE_HAS("C lto[^=]") " AND " NO_CRATE_HAS(
                                  "Clto[^=]") " AND " NO_CRATE_HAS("lto=fat"))},
    {COMPILER_RUSTC, "-Cprofile-use=", "optimize by a profile of the benchmark (PGO)", TYPICAL_RUN,
     0.1, SOME("rustc", NO_CRATE_HAS("profile-use")), "-Cprofile-generate="},
};

void build_flags_propose(struct database *recording, build_flag_list *flags) {
  for (size_t i = 0; i < COUNT_OF(table); i++)
    if (SQL_RUN(recording, table[i].applies))
      VECTOR_PUSH(flags, &table[i]);
}

// On AArch64, every processor has such instructions.
bool build_flag_adds_fma(struct database *recording, const char *flag) {
  return (text_after(flag, "-march=") || text_after(flag, "-mfma")) &&
         SQL_RUN(recording,
                 SOME("clang",
                      "target GLOB 'x86*' AND " LACKS(KEEP_ROUNDING_FLAG) " AND " LACKS(
                          "-mfma") " AND " LACKS("-march=x86-64-v[34]") " AND " LACKS(NATIVE)));
}

bool build_flags_have_fast_math(struct database *recording) {
  return SQL_RUN(recording, SOME("clang", "(frontend_command GLOB '*-mreassociate*' OR "
                                          "frontend_command GLOB '*-ffp-contract=fast*')"));
}

bool build_flag_is_for_compile(const char *flag) {
  return !text_after(flag, "-fuse-ld=") && !text_after(flag, "-l") && !text_after(flag, "-Wl,");
}

bool build_flag_is_for_link(const char *flag) {
  return !build_flag_is_for_compile(flag) || text_after(flag, "-flto") ||
         strcmp(flag, "-fopenmp") == 0;
}
