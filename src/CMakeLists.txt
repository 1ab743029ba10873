# ---- What runs inside other people's processes

# Fortified calls are glibc's alone, and the preload may find itself in a musl program.
file(GLOB preload_sources CONFIGURE_DEPENDS capture/attach/*.c capture/attach/*.cpp)
add_library(optscope-preload MODULE ${preload_sources} base/words.c wire/canary.c
  wire/clang_flags.c wire/clang_locations.c wire/command.c wire/compiler_names.c wire/elf_program.c
  wire/notices.c wire/program.c wire/settings.c wire/user_cache.c)
target_compile_options(optscope-preload PRIVATE -U_FORTIFY_SOURCE
                       $<$<COMPILE_LANGUAGE:CXX>:-fno-rtti -fno-exceptions>)
target_link_libraries(optscope-preload PRIVATE ${CMAKE_DL_LIBS})
target_link_options(optscope-preload PRIVATE LINKER:--as-needed LINKER:--no-undefined LINKER:-z,noseparate-code
                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/capture/attach/preload.map)
# Binding a function at its first call takes kilobytes of the caller's stack.
target_link_options(optscope-preload PRIVATE LINKER:-z,now)
install(TARGETS optscope-preload DESTINATION lib/optscope)

file(GLOB RECORDER_SOURCES CONFIGURE_DEPENDS capture/recorder/*.c)
set(RECORDER_SOURCES ${RECORDER_SOURCES} PARENT_SCOPE)
set(recorder_sources ${RECORDER_SOURCES} base/map.c base/words.c wire/canary.c wire/command.c
    wire/notices.c wire/settings.c wire/user_cache.c)
add_library(recorder OBJECT ${recorder_sources})

# A pass costs three calls from the adapter's C++ into the recorder's C, unless they are inlined.
include(CheckIPOSupported)
check_ipo_supported(RESULT can_inline)
set_property(TARGET recorder PROPERTY INTERPROCEDURAL_OPTIMIZATION ${can_inline})

file(GLOB portable_sources CONFIGURE_DEPENDS capture/portable/*.c)
add_library(optscope-portable MODULE ${portable_sources})
target_link_libraries(optscope-portable PRIVATE recorder ${CMAKE_DL_LIBS})
target_link_options(optscope-portable PRIVATE LINKER:--no-undefined LINKER:-z,nodelete)
set_property(TARGET optscope-portable PROPERTY INTERPROCEDURAL_OPTIMIZATION ${can_inline})
install(TARGETS optscope-portable DESTINATION lib/optscope)

# `optscope setup` compiles with these flags too.
set(llvm_cxx_flags -fno-rtti -fno-exceptions -fno-access-control)
set(module_flags -fvisibility-inlines-hidden)
set(module_link_flags -Wl,--as-needed,-z,nodelete,--version-script=)
set(worker_flags -O1)

# Reading LLVM's headers takes longer than compiling one of our files, so each target's C++ is one
# translation unit. clang-tidy's analyzer enters the included files only if the group has this name.
file(GLOB llvm_sources CONFIGURE_DEPENDS capture/llvm/*.cpp worker/llvm/*.cpp)
set_source_files_properties(${llvm_sources} PROPERTIES UNITY_GROUP UnifiedSource)
function(use_llvm_headers target major)
  target_include_directories(${target} SYSTEM PRIVATE ${LLVM_${major}_INCLUDE})
  target_compile_definitions(${target} PRIVATE NDEBUG)
  target_compile_options(${target} PRIVATE -Wno-shadow "$<$<COMPILE_LANGUAGE:CXX>:${llvm_cxx_flags}>")
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
endfunction()

# These are not linked to libLLVM: they use the one that their host has loaded.
function(add_llvm_module name major)
  add_library(${name} MODULE ${ARGN})
  use_llvm_headers(${name} ${major})
  target_compile_options(${name} PRIVATE ${module_flags})
  target_link_options(${name} PRIVATE ${module_link_flags}${CMAKE_CURRENT_SOURCE_DIR}/capture/llvm/exports.map)
  set_property(TARGET ${name} PROPERTY INTERPROCEDURAL_OPTIMIZATION ${can_inline})
  install(TARGETS ${name} DESTINATION lib/optscope)
  set(llvm_modules ${llvm_modules} ${name} PARENT_SCOPE)
endfunction()

file(GLOB adapter_sources CONFIGURE_DEPENDS capture/llvm/*.cpp)
list(FILTER adapter_sources EXCLUDE REGEX "/pipeline\\.cpp$")
foreach(major IN LISTS LLVM_MAJORS)
  set(adapter optscope-llvm-${major})
  add_llvm_module(${adapter} ${major} ${adapter_sources})
  target_link_libraries(${adapter} PRIVATE recorder ${CMAKE_DL_LIBS})
  add_llvm_module(optscope-pipeline-${major} ${major} capture/llvm/pipeline.cpp)
endforeach()

add_subdirectory(capture/api)

# ---- The optscope program

file(GLOB core_sources CONFIGURE_DEPENDS */*.c advise/*/*.c front/*/*.c names/llvm/*.cpp)
list(FILTER core_sources EXCLUDE REGEX "/((canary|worker)/[a-z_]+|cli/main)\\.c$")
list(APPEND core_sources worker/launch.c)

# The viewer's page. Where it cannot be bundled its files are empty, and the stamp is not made, so
# the next build tries again.
set(page ${PROJECT_BINARY_DIR}/page)
file(GLOB_RECURSE page_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/web/src/*)
add_custom_command(OUTPUT ${page}/stamp BYPRODUCTS ${page}/app.js ${page}/app.css
  COMMAND ${PROJECT_SOURCE_DIR}/scripts/build-page ${page} $<IF:$<BOOL:${OPTSCOPE_TESTS}>,all,build>
  DEPENDS ${page_sources} ${PROJECT_SOURCE_DIR}/web/package-lock.json
          ${PROJECT_SOURCE_DIR}/web/bundle.js ${PROJECT_SOURCE_DIR}/scripts/build-page
  COMMENT "Bundling the viewer's page" VERBATIM)
add_custom_target(page DEPENDS ${page}/stamp)
set_source_files_properties(front/html/page.c PROPERTIES OBJECT_DEPENDS "${page}/app.js;${page}/app.css"
                            COMPILE_DEFINITIONS PAGE_FOLDER="${page}")
set_source_files_properties(front/http/microhttpd.c front/http/server.c PROPERTIES
                            INCLUDE_DIRECTORIES "${MICROHTTPD_INCLUDE_DIRS}")

# The parsers of the users' languages. Where they cannot be had, the next build tries again.
set(grammars ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/optscope-grammars.so)
add_custom_command(OUTPUT ${grammars}
  COMMAND ${PROJECT_SOURCE_DIR}/scripts/build-grammars ${PROJECT_BINARY_DIR}/grammars ${grammars}
          ${CMAKE_C_COMPILER}
  DEPENDS ${PROJECT_SOURCE_DIR}/grammars/package-lock.json
  COMMENT "Compiling the tree-sitter grammars" VERBATIM)
add_custom_target(grammars DEPENDS $<$<BOOL:${OPTSCOPE_GRAMMARS}>:${grammars}>)
install(FILES ${grammars} DESTINATION lib/optscope OPTIONAL)

# Makes the program NAME and the library NAME-core, which is all of it but main(), with the further
# arguments as compiler and linker flags.
function(add_program name)
  add_library(${name}-core STATIC ${core_sources})
  target_include_directories(${name}-core SYSTEM PRIVATE ${DEMANGLER_INCLUDE})
  target_compile_options(${name}-core PUBLIC ${ARGN}
                         PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-fno-rtti -fno-exceptions -DNDEBUG>)
  target_link_options(${name}-core PUBLIC ${ARGN})
  target_link_libraries(${name}-core PUBLIC PkgConfig::LIBRARIES Threads::Threads
                        ${UTF8PROC_LINK_LIBRARIES} ${IBERTY} ${DEMANGLER_LIBRARY})
  add_dependencies(${name}-core page)
  add_executable(${name} front/cli/main.c)
  target_link_libraries(${name} PRIVATE ${name}-core)
  add_dependencies(${name} grammars)
endfunction()

add_program(optscope)
# Only the demangler needs it, and loading it whole would slow every start.
target_link_options(optscope PRIVATE -static-libstdc++ -static-libgcc LINKER:--as-needed)
install(TARGETS optscope DESTINATION bin)

set(kinds man bash zsh fish reference)
set(folders man/man1 bash-completion/completions zsh/site-functions fish/vendor_completions.d
    doc/optscope)
set(names optscope.1 optscope _optscope optscope.fish reference.md)
foreach(kind folder name IN ZIP_LISTS kinds folders names)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/${folder})
  set(file ${PROJECT_BINARY_DIR}/share/${folder}/${name})
  add_custom_command(TARGET optscope POST_BUILD COMMAND optscope --generate ${kind} > ${file}
                     BYPRODUCTS ${file} VERBATIM)
  install(FILES ${file} DESTINATION share/${folder})
endforeach()

if(OPTSCOPE_TESTS)
  # UBSan's messages need megabytes of tables, which slow down every start of the program.
  # So it traps, and ASan prints the stack (see ASAN_OPTIONS in tests/CMakeLists.txt).
  add_program(optscope-sanitized -g1 -O1 -fsanitize=address,undefined -fsanitize-undefined-trap-on-error)
  target_link_options(optscope-sanitized-core PUBLIC -no-pie $<$<C_COMPILER_ID:GNU>:-static-libasan>)
endif()

# ---- The canary, which tries an adapter on an LLVM

file(GLOB canary_sources CONFIGURE_DEPENDS canary/*.c base/*.c)
add_executable(optscope-canary ${canary_sources} capture/api/bind.c capture/attach/rebind.c
               ingest/log_reader.c wire/settings.c)
target_link_libraries(optscope-canary PRIVATE PkgConfig::LIBRARIES ${UTF8PROC_LINK_LIBRARIES}
                      ${CMAKE_DL_LIBS})
target_link_options(optscope-canary PRIVATE LINKER:--as-needed)
add_dependencies(optscope-preload optscope-canary)
set_target_properties(optscope-canary PROPERTIES
                      RUNTIME_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
install(TARGETS optscope-canary DESTINATION lib/optscope)

# ---- The worker, which alone loads libLLVM: one program, and a module for each major

add_executable(worker worker/main.c worker/convert.c worker/sandbox.c)
target_link_libraries(worker PRIVATE optscope-core PkgConfig::SECCOMP ${CMAKE_DL_LIBS})
# It must not load the system's C++ library: an LLVM from elsewhere brings its own, newer, one.
target_link_options(worker PRIVATE -static-libstdc++ -static-libgcc LINKER:--as-needed)
set_target_properties(worker PROPERTIES OUTPUT_NAME optscope-llvm-worker
                      RUNTIME_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
install(TARGETS worker DESTINATION lib/optscope)

file(GLOB worker_sources CONFIGURE_DEPENDS worker/llvm/*.cpp)
list(APPEND worker_sources capture/llvm/extract.cpp base/error.c)
foreach(major IN LISTS LLVM_MAJORS)
  add_library(worker-${major} MODULE ${worker_sources})
  use_llvm_headers(worker-${major} ${major})
  target_compile_options(worker-${major} PRIVATE ${worker_flags})
  set_target_properties(worker-${major} PROPERTIES OUTPUT_NAME optscope-worker-${major})
  add_dependencies(worker-${major} worker)
  install(TARGETS worker-${major} DESTINATION lib/optscope)
  string(APPEND llvm_folders "${LLVM_${major}_LIB}:")
endforeach()
set_source_files_properties(worker/launch.c PROPERTIES
                            COMPILE_DEFINITIONS LLVM_FOLDERS_OF_THE_BUILD="${llvm_folders}")

include(${PROJECT_SOURCE_DIR}/cmake/SetupKit.cmake)
add_setup_kit()
add_dependencies(optscope-preload setup-kit)

# All that is installed, which spares plain `make` the tests.
list(TRANSFORM LLVM_MAJORS PREPEND worker- OUTPUT_VARIABLE workers)
add_custom_target(product DEPENDS optscope optscope-preload optscope-portable liboptscope bindings
                  worker ${llvm_modules} ${workers})
