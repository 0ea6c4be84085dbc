# Builds source files into a target as strings: a/step.cu becomes embedded_step_cu, which
# "kernels/embedded.h" declares.
function(cusim_embed target)
  set(folder "${PROJECT_BINARY_DIR}/generated/kernels")
  set(declarations "#pragma once\n")
  foreach(input IN LISTS ARGN)
    get_filename_component(name "${input}" NAME)
    string(MAKE_C_IDENTIFIER "embedded_${name}" name)
    add_custom_command(
      OUTPUT "${folder}/${name}.c"
      COMMAND "${CMAKE_COMMAND}" "-DINPUT=${input}" "-DNAME=${name}" "-DOUTPUT=${folder}/${name}.c"
              -P "${PROJECT_SOURCE_DIR}/cmake/EmbedFile.cmake"
      DEPENDS "${input}" "${PROJECT_SOURCE_DIR}/cmake/EmbedFile.cmake"
      VERBATIM)
    target_sources(${target} PRIVATE "${folder}/${name}.c")
    string(APPEND declarations "extern const char ${name}[];\n")
  endforeach()
  file(CONFIGURE OUTPUT "${folder}/embedded.h" CONTENT "${declarations}")
  target_include_directories(${target} PUBLIC "${PROJECT_BINARY_DIR}/generated")
endfunction()
