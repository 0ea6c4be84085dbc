# Looks for a shared library that cusim_io opens at run time, if the option CUSIM_<feature> is on.
# Sets <feature>_FOUND, adds to run_time_packages, and defines CUSIM_<feature>_LIBRARY as the name
# to open.
function(cusim_run_time_library feature package name)
  if(NOT CUSIM_${feature})
    return()
  endif()
  pkg_check_modules(hint_${name} QUIET ${package})
  find_path(CUSIM_${feature}_HEADERS ${name}.h HINTS ${hint_${name}_INCLUDE_DIRS})
  find_library(CUSIM_${feature}_FILE lib${name}.so HINTS ${hint_${name}_LIBRARY_DIRS})
  if(NOT CUSIM_${feature}_HEADERS OR NOT CUSIM_${feature}_FILE)
    return()
  endif()
  # libpng.so leads to libpng16.so.16.39.0, whose name at run time is libpng16.so.16.
  get_filename_component(file "${CUSIM_${feature}_FILE}" REALPATH)
  get_filename_component(folder "${file}" DIRECTORY)
  get_filename_component(file "${file}" NAME)
  string(REGEX MATCH "^.*\\.so(\\.[0-9]+)?" soname "${file}")
  target_compile_definitions(cusim_io PRIVATE CUSIM_${feature}_LIBRARY="${soname}")
  target_include_directories(cusim_io SYSTEM PRIVATE "${CUSIM_${feature}_HEADERS}")
  target_link_directories(cusim_io INTERFACE "${folder}") # for the run path
  target_link_libraries(cusim_io PRIVATE ${CMAKE_DL_LIBS})
  # Debian names a package after that: libpng16-16, libnetcdf19.
  string(REGEX REPLACE "([0-9])\\.so\\." "\\1-" debian "${soname}")
  string(REPLACE ".so." "" debian "${debian}")
  set(run_time_packages ${run_time_packages} ${debian} PARENT_SCOPE)
  set(${feature}_FOUND ON PARENT_SCOPE)
endfunction()
