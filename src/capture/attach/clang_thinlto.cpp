// A distributed ThinLTO back end, `clang -fthinlto-index=FILE`. clang hands the module to
// lto::thinBackend(), which builds its pipeline inside libLLVM as it does for a linker.
#include "capture/attach/object.h"

extern "C" {
#include "capture/attach/preload.h"
}

// Most LLVM majors have a signature, and so a symbol, of their own. Every parameter fits in one
// word, and the longest list is the lto::Config and ten more.
#define PARAMETERS                                                                                 \
  const void *config, long a, long b, long c, long d, long e, long f, long g, long h, long i, long j

// NOLINTBEGIN(bugprone-macro-parentheses): `name` is declared here
#define INTERPOSE(name, symbol)                                                                    \
  EXPORTED Object name(PARAMETERS) __asm__(symbol);                                                \
  Object name(PARAMETERS) {                                                                        \
    void *real = attach(symbol, __builtin_return_address(0), config);                              \
    return reinterpret_cast<decltype(&name)>(real)(config, a, b, c, d, e, f, g, h, i, j);          \
  }
// NOLINTEND(bugprone-macro-parentheses)

#define THIN_BACKEND                                                                               \
  "_ZN4llvm3lto11thinBackendERKNS0_6ConfigEjSt8functionIFNS_8ExpectedISt10unique_ptrINS_1"         \
  "6CachedFileStreamESt14default_deleteIS7_EEEEj"

static void *attach(const char *symbol, const void *return_address, const void *config) {
  struct interposed call = interpose_resolve(symbol, return_address);
  const struct adapter *adapter = interpose_adapter(&call, nullptr);
  if (adapter && adapter->attach_thin_backend)
    adapter->attach_thin_backend(config);
  return call.function;
}

INTERPOSE(thin_backend_15, THIN_BACKEND
          "EERNS_6ModuleERKNS_18ModuleSummaryIndexERKNS_9StringMapISt13unordered_setImSt4hashImES"
          "t8equal_toImESaImEENS_15MallocAllocatorEEERKNS_8DenseMapImPNS_18GlobalValueSummaryENS_"
          "12DenseMapInfoImvEENS_6detail12DenseMapPairImSX_EEEEPNS_9MapVectorINS_9StringRefENS_13"
          "BitcodeModuleENSV_IS17_jNSY_IS17_vEENS11_IS17_jEEEESt6vectorISt4pairIS17_S18_ESaIS1E_E"
          "EEERKS1C_IhSaIhEE")

INTERPOSE(thin_backend_16, THIN_BACKEND
          "RKNS_5TwineEEERNS_6ModuleERKNS_18ModuleSummaryIndexERKNS_9StringMapISt13unordered_setI"
          "mSt4hashImESt8equal_toImESaImEENS_15MallocAllocatorEEERKNS_8DenseMapImPNS_18GlobalValu"
          "eSummaryENS_12DenseMapInfoImvEENS_6detail12DenseMapPairImS10_EEEEPNS_9MapVectorINS_9St"
          "ringRefENS_13BitcodeModuleENSY_IS1A_jNS11_IS1A_vEENS14_IS1A_jEEEESt6vectorISt4pairIS1A"
          "_S1B_ESaIS1H_EEEERKS1F_IhSaIhEE")

INTERPOSE(thin_backend_17, THIN_BACKEND
          "RKNS_5TwineEEERNS_6ModuleERKNS_18ModuleSummaryIndexERKNS_9StringMapISt13unordered_setI"
          "mSt4hashImESt8equal_toImESaImEENS_15MallocAllocatorEEERKNS_8DenseMapImPNS_18GlobalValu"
          "eSummaryENS_12DenseMapInfoImvEENS_6detail12DenseMapPairImS10_EEEEPNS_9MapVectorINS_9St"
          "ringRefENS_13BitcodeModuleENSY_IS1A_jNS11_IS1A_vEENS14_IS1A_jEEEENS_11SmallVectorISt4p"
          "airIS1A_S1B_ELj0EEEEERKSt6vectorIhSaIhEE")

INTERPOSE(thin_backend_18, THIN_BACKEND
          "RKNS_5TwineEEERNS_6ModuleERKNS_18ModuleSummaryIndexERKNS_8DenseMapINS_9StringRefESt13u"
          "nordered_setImSt4hashImESt8equal_toImESaImEENS_12DenseMapInfoISN_vEENS_6detail12DenseM"
          "apPairISN_SU_EEEERKNSM_ImPNS_18GlobalValueSummaryENSV_ImvEENSY_ImS14_EEEEPNS_9MapVecto"
          "rISN_NS_13BitcodeModuleENSM_ISN_jSW_NSY_ISN_jEEEENS_11SmallVectorISt4pairISN_S1B_ELj0E"
          "EEEERKSt6vectorIhSaIhEE")

INTERPOSE(thin_backend_19, THIN_BACKEND
          "RKNS_5TwineEEERNS_6ModuleERKNS_18ModuleSummaryIndexERKNS_8DenseMapINS_9StringRefESt13u"
          "nordered_mapImNS_18GlobalValueSummary10ImportKindESt4hashImESt8equal_toImESaISt4pairIK"
          "mSQ_EEENS_12DenseMapInfoISN_vEENS_6detail12DenseMapPairISN_SZ_EEEERKNSM_ImPSP_NS10_Imv"
          "EENS13_ImS18_EEEEPNS_9MapVectorISN_NS_13BitcodeModuleENSM_ISN_jS11_NS13_ISN_jEEEENS_11"
          "SmallVectorISV_ISN_S1F_ELj0EEEEERKSt6vectorIhSaIhEE")

INTERPOSE(thin_backend_20_to_22, THIN_BACKEND
          "RKNS_5TwineEEERNS_6ModuleERKNS_18ModuleSummaryIndexERKNS_16FunctionImporter11ImportMap"
          "TyERKNS_8DenseMapImPNS_18GlobalValueSummaryENS_12DenseMapInfoImvEENS_6detail12DenseMap"
          "PairImSS_EEEEPNS_9MapVectorINS_9StringRefENS_13BitcodeModuleENSQ_IS12_jNST_IS12_vEENSW"
          "_IS12_jEEEENS_11SmallVectorISt4pairIS12_S13_ELj0EEEEEbSG_RKSt6vectorIhSaIhEE")
