# Finds the LLVMs to build adapters for: those in LLVM_CONFIGS, then llvm-config-N on the PATH.
# Sets LLVM_MAJORS, oldest first, and for each major N, LLVM_N_INCLUDE and LLVM_N_LIB. There may
# be none. Also sets DEMANGLER_INCLUDE and DEMANGLER_LIBRARY, which the program itself needs.

# The adapter overrides virtual functions inside LLVM, so a major is listed only once it is tested.
set(OPTSCOPE_TESTED_MAJORS 15 16 17 18 19 20 21 22)

set(LLVM_CONFIGS "" CACHE STRING "Paths of further llvm-config programs, separated by spaces or ;")
set(ONLY_MAJORS "" CACHE STRING "Build adapters only for these LLVM majors, separated by spaces or ;")
separate_arguments(only UNIX_COMMAND "${ONLY_MAJORS}")
separate_arguments(candidates UNIX_COMMAND "${LLVM_CONFIGS}")
set(requested ${candidates})
foreach(major IN LISTS OPTSCOPE_TESTED_MAJORS ITEMS 23 24 25)
  list(APPEND candidates llvm-config-${major})
endforeach()
list(APPEND candidates llvm-config)

set(LLVM_MAJORS "")
set(demangler_major 17) # those up to this one have another API
foreach(config IN LISTS candidates)
  execute_process(COMMAND ${config} --version --includedir --libdir OUTPUT_VARIABLE answer
                  RESULT_VARIABLE failed OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  set(problem "")
  if(failed)
    set(problem "it cannot be run")
  else()
    string(REPLACE "\n" ";" answer "${answer}")
    list(POP_FRONT answer version include lib)
    string(REGEX MATCH "^[0-9]+" major "${version}")
    # The newest that is tested, or else a newer one.
    if(major GREATER demangler_major AND EXISTS "${lib}/libLLVMDemangle.a" AND
       (major IN_LIST OPTSCOPE_TESTED_MAJORS OR NOT DEMANGLER_LIBRARY))
      set(demangler_major ${major})
      set(DEMANGLER_INCLUDE "${include}")
      set(DEMANGLER_LIBRARY "${lib}/libLLVMDemangle.a")
    endif()
    if(NOT major IN_LIST OPTSCOPE_TESTED_MAJORS)
      set(problem "LLVM ${major} is not one of the supported majors (${OPTSCOPE_TESTED_MAJORS})")
    elseif(NOT EXISTS "${include}/llvm/Passes/PassBuilder.h")
      set(problem "its headers are not in ${include}")
    elseif(NOT EXISTS "${lib}/libLLVM.so")
      set(problem "it has no shared library in ${lib}")
    endif()
  endif()

  if(problem AND config IN_LIST requested)
    message(WARNING "No adapter for ${config}: ${problem}")
  elseif(NOT problem AND NOT major IN_LIST LLVM_MAJORS AND (NOT only OR major IN_LIST only))
    message(STATUS "Adapter for LLVM ${version}: ${include}")
    list(APPEND LLVM_MAJORS ${major})
    set(LLVM_${major}_INCLUDE "${include}")
    set(LLVM_${major}_LIB "${lib}")
  endif()
endforeach()

if(NOT DEMANGLER_LIBRARY)
  message(FATAL_ERROR "optscope needs the demangler of LLVM 18 or later, whichever LLVM it is to "
                      "record. Install llvm-N-dev (`make packages` does), or set LLVM_CONFIGS")
endif()
list(SORT LLVM_MAJORS COMPARE NATURAL)
