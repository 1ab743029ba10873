# A second liboptscope, recorder and adapter under TSan, laid out in tsan/ as an installation is.

function(copy_under_tsan target folder)
  get_target_property(source_folder ${target} SOURCE_DIR)
  get_target_property(type ${target} TYPE)
  get_target_property(sources ${target} SOURCES)
  list(TRANSFORM sources PREPEND ${source_folder}/ REGEX "^[^/]")
  string(REPLACE _LIBRARY "" type ${type})
  add_library(${target}-tsan ${type} ${sources})
  foreach(property INCLUDE_DIRECTORIES COMPILE_DEFINITIONS COMPILE_OPTIONS LINK_OPTIONS
                   UNITY_BUILD UNITY_BUILD_MODE)
    get_property(value TARGET ${target} PROPERTY ${property})
    set_property(TARGET ${target}-tsan PROPERTY ${property} ${value})
  endforeach()
  target_compile_options(${target}-tsan PRIVATE -O1 -g1 -fsanitize=thread -Wno-tsan)
  target_link_options(${target}-tsan PRIVATE -fsanitize=thread)
  set_target_properties(${target}-tsan PROPERTIES OUTPUT_NAME ${target}
                        LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/tsan/${folder})
endfunction()

# A source file has its properties only in the CMake folder that set them.
get_target_property(adapter_sources optscope-llvm-${newest} SOURCES)
set_source_files_properties(${adapter_sources} PROPERTIES UNITY_GROUP UnifiedSource)

copy_under_tsan(recorder "")
copy_under_tsan(liboptscope lib)
copy_under_tsan(optscope-llvm-${newest} lib/optscope)
target_include_directories(optscope-llvm-${newest}-tsan SYSTEM PRIVATE ${LLVM_${newest}_INCLUDE})
target_link_libraries(liboptscope-tsan PRIVATE recorder-tsan)
target_link_libraries(optscope-llvm-${newest}-tsan PRIVATE recorder-tsan)
set_target_properties(liboptscope-tsan PROPERTIES OUTPUT_NAME optscope)

# These keep no state, or run in a process of their own.
set(tsan ${CMAKE_CURRENT_BINARY_DIR}/tsan)
set(pipeline lib/optscope/optscope-pipeline-${newest}.so)
file(MAKE_DIRECTORY ${tsan}/lib/optscope)
file(CREATE_LINK ${PROJECT_BINARY_DIR}/${pipeline} ${tsan}/${pipeline} SYMBOLIC)
file(CREATE_LINK ${PROJECT_BINARY_DIR}/bin ${tsan}/bin SYMBOLIC)

add_embedder(embedder-tsan samples/programs/embedder.c)
target_compile_options(embedder-tsan PRIVATE -g1 -fsanitize=thread)
target_link_options(embedder-tsan PRIVATE -fsanitize=thread)
target_link_libraries(embedder-tsan PRIVATE liboptscope-tsan)
