// A library that sets up LLVM's optimizer as C++ code would, and returns its LLVM's major. If the
// call reached another LLVM's function, or none, it would crash.
void LLVMGetVersion(unsigned *major, unsigned *minor, unsigned *patch);
void construct_analyses(void *analyses) __asm__("_ZN4llvm15AnalysisManagerINS_6ModuleEJEEC1Ev");
void register_analyses(void *builder, void *analyses) __asm__(
    "_ZN4llvm11PassBuilder22registerModuleAnalysesERNS_15AnalysisManagerINS_6ModuleEJEEE");

int optimize(void);

int optimize(void) {
  static long builder[4096], analyses[64]; // zeros are a PassBuilder with no callbacks
  construct_analyses(analyses);
  register_analyses(builder, analyses);
  unsigned major, minor, patch;
  LLVMGetVersion(&major, &minor, &patch);
  return analyses[0] ? (int)major : 0; // its table of analyses is no longer empty
}
