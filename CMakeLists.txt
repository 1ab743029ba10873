cmake_minimum_required(VERSION 3.25)
project(optscope VERSION 0.1.0 LANGUAGES C CXX)

option(OPTSCOPE_TESTS "Build the tests" OFF)
option(OPTSCOPE_GRAMMARS "Build the parsers that edits of sources need" ON)
option(OPTSCOPE_WERROR "Treat warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_C_FLAGS_RELEASE -O2)
set(CMAKE_CXX_FLAGS_RELEASE -O2)
set(CMAKE_C_STANDARD 11)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

# The build tree has the layout of an installed one: the program finds ../lib/optscope from its bin.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/optscope)
set(CMAKE_SHARED_MODULE_PREFIX "")

add_compile_definitions(_GNU_SOURCE OPTSCOPE_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -Wshadow $<$<BOOL:${OPTSCOPE_WERROR}>:-Werror>
                    $<$<COMPILE_LANGUAGE:C>:-Wmissing-prototypes>)
include_directories(src include)

find_package(PkgConfig REQUIRED)
pkg_check_modules(LIBRARIES REQUIRED IMPORTED_TARGET sqlite3>=3.35 libzstd zlib libmd yaml-0.1
                  yajl libelf libdw tree-sitter)
pkg_check_modules(UTF8PROC REQUIRED libutf8proc) # its compiler flags are for building the library
find_package(Threads REQUIRED)
find_library(IBERTY iberty REQUIRED) # for its demangler of D
pkg_check_modules(XXHASH REQUIRED libxxhash>=0.8)
include_directories(SYSTEM ${XXHASH_INCLUDE_DIRS})
pkg_check_modules(MICROHTTPD REQUIRED libmicrohttpd>=0.9.71) # only `view` loads it
pkg_check_modules(SECCOMP REQUIRED IMPORTED_TARGET libseccomp>=2.5) # only the worker links it
include(cmake/FindLLVMs.cmake)

add_subdirectory(src)

install(FILES README.md DESTINATION share/doc/optscope)
install(DIRECTORY docs examples DESTINATION share/doc/optscope)

if(OPTSCOPE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
