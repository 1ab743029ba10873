# Unit tests are C, under ASan and UBSan. The tests in cli/ drive the program, built with the same
# sanitizers, with real compilers.
pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

file(GLOB units CONFIGURE_DEPENDS unit/test_*.c)
foreach(unit IN LISTS units)
  string(REGEX REPLACE ".*/test_(.*)\\.c" "\\1" name ${unit})
  add_executable(test_${name} unit/test_${name}.c)
  target_link_libraries(test_${name} PRIVATE optscope-sanitized-core PkgConfig::CMOCKA)
  set_target_properties(test_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  add_test(NAME unit.${name} COMMAND test_${name})
endforeach()
# The program has these three too.
target_sources(test_log PRIVATE ${RECORDER_SOURCES})

add_subdirectory(fuzz)

# A user's own pass plugin, which can also be told to hang or crash.
set(broadly_tested ${LLVM_MAJORS})
list(FILTER broadly_tested INCLUDE REGEX "19|22") # as in the `major` fixture of cli/conftest.py
foreach(major IN LISTS broadly_tested)
  add_library(trap-${major} MODULE trap_plugin.cpp)
  use_llvm_headers(trap-${major} ${major})
  target_compile_options(trap-${major} PRIVATE -O0 -fno-access-control) # for compat.h
  set_target_properties(trap-${major} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
endforeach()

# Programs that embed the recorder.
list(GET LLVM_MAJORS -1 newest)
function(add_embedder name)
  add_executable(${name} ${ARGN})
  target_include_directories(${name} SYSTEM PRIVATE ${LLVM_${newest}_INCLUDE})
  target_link_libraries(${name} PRIVATE Threads::Threads -Wl,${LLVM_${newest}_LIB}/libLLVM.so)
  target_link_options(${name} PRIVATE LINKER:-rpath,${LLVM_${newest}_LIB})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
endfunction()
add_embedder(embedder samples/programs/embedder.c)
target_link_libraries(embedder PRIVATE liboptscope)
include(tsan.cmake)

add_library(own_builder MODULE own_builder.cpp)
target_include_directories(own_builder SYSTEM PRIVATE ${LLVM_${newest}_INCLUDE})
target_compile_options(own_builder PRIVATE -O0 -fno-rtti -DNDEBUG)
target_link_libraries(own_builder PRIVATE liboptscope -Wl,${LLVM_${newest}_LIB}/libLLVM.so)
set_target_properties(own_builder PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_executable(rewrite rewrite.c)
target_link_libraries(rewrite PRIVATE optscope-sanitized-core)
add_dependencies(rewrite grammars)
set_target_properties(rewrite PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

# Tries things from inside the worker's sandbox.
add_executable(in_sandbox in_sandbox.c ${PROJECT_SOURCE_DIR}/src/worker/sandbox.c)
target_link_libraries(in_sandbox PRIVATE optscope-core PkgConfig::SECCOMP)
set_target_properties(in_sandbox PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

function(has_pytest result candidate)
  execute_process(COMMAND ${candidate} -c "import pytest" RESULT_VARIABLE failed ERROR_QUIET)
  if(failed)
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()
find_program(PYTHON_WITH_PYTEST NAMES python3 HINTS /usr/bin VALIDATOR has_pytest REQUIRED)

file(GLOB scripts CONFIGURE_DEPENDS cli/test_*.py)
foreach(script IN LISTS scripts)
  string(REGEX REPLACE ".*/test_(.*)\\.py" "cli.\\1" name ${script})
  add_test(NAME ${name} COMMAND ${PYTHON_WITH_PYTEST} -B -m pytest -q -p no:cacheprovider ${script})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT OPTSCOPE_BUILD=${PROJECT_BINARY_DIR}
                       SKIP_REGULAR_EXPRESSION "\n[0-9]+ skipped[ ,]" TIMEOUT 900
                       SKIP_RETURN_CODE 5) # pytest's status when every test is marked `matrix`
endforeach()

file(GLOB scripts CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/web/tests/*.test.js)
find_program(NODE node)
find_program(CHROMIUM chromium)
foreach(script IN LISTS scripts)
  string(REGEX REPLACE ".*/(.*)\\.test\\.js" "web.\\1" name ${script})
  add_test(NAME ${name} COMMAND ${NODE} ${script})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT OPTSCOPE_BUILD=${PROJECT_BINARY_DIR} TIMEOUT 900)
  if(NOT (NODE AND CHROMIUM) AND NOT DEFINED ENV{OPTSCOPE_REQUIRE_ALL_HOSTS})
    set_tests_properties(${name} PROPERTIES DISABLED ON)
  endif()
endforeach()

# Firefox takes much longer, so here it runs only the tests that use the most kinds of input and
# layout. `make test-all` runs the others in it too.
find_program(FIREFOX firefox-esr)
add_test(NAME firefox COMMAND ${NODE} "--test-name-pattern=^(from the overview|the treemap|the report)"
                              ${PROJECT_SOURCE_DIR}/web/tests/page.test.js)
set_tests_properties(firefox PROPERTIES TIMEOUT 900
                     ENVIRONMENT "OPTSCOPE_BUILD=${PROJECT_BINARY_DIR};OPTSCOPE_BROWSER=firefox")
if(NOT (NODE AND FIREFOX) AND NOT DEFINED ENV{OPTSCOPE_REQUIRE_ALL_HOSTS})
  set_tests_properties(firefox PROPERTIES DISABLED ON)
endif()

# Has ASan report the trap with which UBSan ends a program.
get_property(all_tests DIRECTORY PROPERTY TESTS)
set_property(TEST ${all_tests} APPEND PROPERTY ENVIRONMENT ASAN_OPTIONS=handle_sigill=1)

set(skipped ${CMAKE_CURRENT_BINARY_DIR}/skipped.txt)
file(WRITE ${PROJECT_BINARY_DIR}/CTestCustom.cmake
     "file(WRITE [[${skipped}]] \"\")\nset(CTEST_CUSTOM_POST_TEST [[cat \"${skipped}\"]])\n")
list(FILTER all_tests INCLUDE REGEX "^unit\\.")
set_property(TEST ${all_tests} APPEND PROPERTY ENVIRONMENT LSAN_OPTIONS=detect_leaks=1)
