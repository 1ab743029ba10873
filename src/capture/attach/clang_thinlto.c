// A distributed ThinLTO back end, `clang -fthinlto-index=FILE`. clang hands the module to
// lto::thinBackend(), which builds its pipeline inside libLLVM as it does for a linker.
#include "capture/attach/preload.h"

// On other processors, the address for the result is not the first parameter.
#if defined(__x86_64__)

// Each LLVM major has a different signature, and so a different symbol. Every parameter fits in one
// word, and the longest list is the result's address, the lto::Config and ten more.
#define PARAMETERS                                                                                 \
  void *result, const void *config, long a, long b, long c, long d, long e, long f, long g,        \
      long h, long i, long j

#define INTERPOSE(name, symbol)                                                                    \
  EXPORTED void *name(PARAMETERS) __asm__(symbol);                                                 \
  void *name(PARAMETERS) {                                                                         \
    void *real = attach(symbol, __builtin_return_address(0), config);                              \
    return ((void *(*)(PARAMETERS))real)(result, config, a, b, c, d, e, f, g, h, i, j);            \
  }

#define THIN_BACKEND                                                                               \
  "_ZN4llvm3lto11thinBackendERKNS0_6ConfigEjSt8functionIFNS_8ExpectedISt10unique_ptrINS_1"         \
  "6CachedFileStreamESt14default_deleteIS7_EEEEjRKNS_5TwineEEERNS_6ModuleERKNS_18ModuleSu"         \
  "mmaryIndexE"

static void *attach(const char *symbol, const void *return_address, const void *config) {
  struct interposed call = interpose_resolve(symbol, return_address);
  const struct adapter *adapter = interpose_adapter(&call, NULL);
  if (adapter && adapter->attach_thin_backend)
    adapter->attach_thin_backend(config);
  else if (adapter)
    preload_post(NOTICE_NO_ADAPTER, 0);
  return call.function;
}

INTERPOSE(thin_backend_19, THIN_BACKEND
          "RKNS_8DenseMapINS_9StringRefESt13unordered_mapImNS_18GlobalValueSummary10ImportKindESt"
          "4hashImESt8equal_toImESaISt4pairIKmSQ_EEENS_12DenseMapInfoISN_vEENS_6detail12DenseMapP"
          "airISN_SZ_EEEERKNSM_ImPSP_NS10_ImvEENS13_ImS18_EEEEPNS_9MapVectorISN_NS_13BitcodeModul"
          "eENSM_ISN_jS11_NS13_ISN_jEEEENS_11SmallVectorISV_ISN_S1F_ELj0EEEEERKSt6vectorIhSaIhEE")

INTERPOSE(thin_backend_22, THIN_BACKEND
          "RKNS_16FunctionImporter11ImportMapTyERKNS_8DenseMapImPNS_18GlobalValueSummaryENS_12Den"
          "seMapInfoImvEENS_6detail12DenseMapPairImSS_EEEEPNS_9MapVectorINS_9StringRefENS_13Bitco"
          "deModuleENSQ_IS12_jNST_IS12_vEENSW_IS12_jEEEENS_11SmallVectorISt4pairIS12_S13_ELj0EEEE"
          "EbSG_RKSt6vectorIhSaIhEE")

#endif
