# With optscope installed elsewhere than /usr/local, set CMAKE_PREFIX_PATH to its prefix.
cmake_minimum_required(VERSION 3.20)
project(jit C)

set(LLVM_CONFIG llvm-config-22 CACHE STRING "Of LLVM 21 or later")
execute_process(COMMAND ${LLVM_CONFIG} --cflags --ldflags --libs OUTPUT_VARIABLE llvm
                COMMAND_ERROR_IS_FATAL ANY)
separate_arguments(llvm UNIX_COMMAND "${llvm}")
find_package(optscope REQUIRED)

add_executable(jit jit.c)
set(compile_flags ${llvm})
list(FILTER compile_flags INCLUDE REGEX "^-[ID]")
list(FILTER llvm INCLUDE REGEX "^-[lL]")
target_compile_options(jit PRIVATE ${compile_flags})
target_link_libraries(jit PRIVATE optscope::optscope ${llvm})
