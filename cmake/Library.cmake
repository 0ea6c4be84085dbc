# libcusim: sim/ and all below it, behind cusim.h.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(exports "${PROJECT_BINARY_DIR}/libcusim.map")
file(CONFIGURE OUTPUT "${exports}" CONTENT "{ global: cusim_*; local: *; };\n")
configure_file(sim/cusim.h include/cusim.h COPYONLY)

add_library(libcusim SHARED $<TARGET_OBJECTS:cusim_sim>)
target_link_libraries(libcusim PRIVATE cusim_kernels cusim_io)
target_link_options(libcusim PRIVATE "LINKER:--version-script=${exports}")
target_link_options(libcusim PRIVATE LINKER:-z,nodelete) # it leaves a handler for exit
target_include_directories(libcusim INTERFACE $<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/include>
                                              $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
set_target_properties(libcusim PROPERTIES OUTPUT_NAME cusim EXPORT_NAME cusim
                                          INSTALL_RPATH_USE_LINK_PATH ON)
add_dependencies(cusim libcusim) # so that whoever has built the program can install

if(SKBUILD)
  return() # a wheel holds no links, and no header
endif()

# Until version 1, each minor version may change the structs.
set_target_properties(libcusim PROPERTIES VERSION ${PROJECT_VERSION}
                      SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
install(TARGETS libcusim EXPORT cusim)
install(FILES sim/cusim.h TYPE INCLUDE)

set(package_folder "${CMAKE_INSTALL_LIBDIR}/cmake/cusim")
install(EXPORT cusim NAMESPACE cusim:: FILE cusim-config.cmake DESTINATION "${package_folder}")
write_basic_package_version_file(cusim-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES "${PROJECT_BINARY_DIR}/cusim-config-version.cmake" DESTINATION "${package_folder}")

# Its paths are relative to the file, so the installation can move.
file(RELATIVE_PATH to_headers "${CMAKE_INSTALL_FULL_LIBDIR}" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
configure_file(cmake/cusim.pc.in cusim.pc @ONLY)
install(FILES "${PROJECT_BINARY_DIR}/cusim.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")

# The tests build this through pkg-config. The target tells editors and linters how.
add_executable(thermostat EXCLUDE_FROM_ALL examples/thermostat.c)
target_link_libraries(thermostat PRIVATE libcusim m)
