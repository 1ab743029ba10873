# liboptscope, its package files, and the bindings that are built on it.

set(api_sources bind.c llvm.c output.c session.c subscribers.c ../attach/rebind.c
    ../../formats/time_report.c)
add_library(liboptscope SHARED ${api_sources})
target_link_libraries(liboptscope PRIVATE recorder Threads::Threads ${CMAKE_DL_LIBS})
target_include_directories(liboptscope INTERFACE $<INSTALL_INTERFACE:include>)
# The adapter calls into it for as long as the process lives.
target_link_options(liboptscope PRIVATE LINKER:--no-undefined LINKER:-z,nodelete)
set_target_properties(liboptscope PROPERTIES OUTPUT_NAME optscope EXPORT_NAME optscope SOVERSION 0
                      VERSION ${PROJECT_VERSION} INTERPROCEDURAL_OPTIMIZATION ${can_inline}
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

install(TARGETS liboptscope EXPORT optscope DESTINATION lib)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/ DESTINATION include)
install(EXPORT optscope NAMESPACE optscope:: FILE optscope-config.cmake
        DESTINATION lib/cmake/optscope)
include(CMakePackageConfigHelpers)
write_basic_package_version_file(optscope-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/optscope-config-version.cmake
        DESTINATION lib/cmake/optscope)
configure_file(optscope.pc.in optscope.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/optscope.pc DESTINATION lib/pkgconfig)

file(GLOB_RECURSE bindings CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/bindings
     ${PROJECT_SOURCE_DIR}/bindings/*)
list(FILTER bindings INCLUDE REGEX "\\.(py|typed|jl|toml)$")
list(FILTER bindings EXCLUDE REGEX "^python/build/") # which pip leaves there
foreach(file IN LISTS bindings)
  set(source ${PROJECT_SOURCE_DIR}/bindings/${file})
  set(copy ${PROJECT_BINARY_DIR}/lib/optscope/${file})
  add_custom_command(OUTPUT ${copy} DEPENDS ${source} COMMAND ${CMAKE_COMMAND} -E copy ${source} ${copy})
  list(APPEND copies ${copy})
  get_filename_component(folder ${file} DIRECTORY)
  install(FILES ${source} DESTINATION lib/optscope/${folder})
endforeach()
add_custom_target(bindings ALL DEPENDS ${copies})
