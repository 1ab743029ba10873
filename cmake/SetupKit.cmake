# Makes lib/optscope/setup, from which `optscope setup` builds an adapter with only a C++ compiler
# and LLVM's headers. The lists of files and flags are those of src/CMakeLists.txt.
function(add_setup_kit)
  set(kit ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/setup)
  set(src ${CMAKE_CURRENT_SOURCE_DIR})
  set(adapter_files ${adapter_sources} ${recorder_sources})
  set(worker_files ${worker_sources})
  list(TRANSFORM adapter_files REPLACE "^.*/src/" "")
  list(TRANSFORM worker_files REPLACE "^.*/src/" "")

  set(folders base capture/llvm capture/recorder names wire worker worker/llvm)
  list(TRANSFORM folders APPEND /*.h)
  file(GLOB headers CONFIGURE_DEPENDS RELATIVE ${src} ${folders})
  set(files ${adapter_files} ${worker_files} ${headers} capture/llvm/pipeline.cpp
      capture/llvm/exports.map)
  list(TRANSFORM files PREPEND ${src}/ OUTPUT_VARIABLE kit_from)
  list(TRANSFORM files PREPEND src/ OUTPUT_VARIABLE kit_to)
  find_file(XXHASH_HEADER xxhash.h HINTS ${XXHASH_INCLUDE_DIRS} REQUIRED)
  list(APPEND kit_from ${PROJECT_SOURCE_DIR}/include/optscope/optscope.h ${XXHASH_HEADER}
       ${CMAKE_CURRENT_BINARY_DIR}/setup-build)
  list(APPEND kit_to include/optscope/optscope.h include/xxhash.h build)

  get_directory_property(definitions COMPILE_DEFINITIONS)
  list(TRANSFORM definitions REPLACE "(.+)" "'-D\\1'")
  set(common_flags ${CMAKE_CXX_FLAGS_RELEASE} -fPIC -DNDEBUG ${definitions})
  foreach(name common_flags llvm_cxx_flags module_flags module_link_flags worker_flags adapter_files
          worker_files)
    list(JOIN ${name} " " ${name})
  endforeach()
  configure_file(${PROJECT_SOURCE_DIR}/cmake/setup-build.in setup-build @ONLY)

  set(script ${PROJECT_SOURCE_DIR}/cmake/setup-copy.cmake)
  add_custom_command(OUTPUT ${kit}/stamp DEPENDS ${script} ${kit_from} ${canary_sources}
    COMMAND ${CMAKE_COMMAND} -DKIT=${kit} "-DFROM=${kit_from}" "-DTO=${kit_to}"
            "-DALSO_HASHED=${canary_sources}" -DPROCESSOR=${CMAKE_SYSTEM_PROCESSOR} -P ${script}
    COMMENT "Copying the adapter's sources for `optscope setup`" VERBATIM)
  add_custom_target(setup-kit ALL DEPENDS ${kit}/stamp)
  install(DIRECTORY ${kit} DESTINATION lib/optscope)
endfunction()
