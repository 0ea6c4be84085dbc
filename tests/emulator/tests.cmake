# Stand-ins for the driver and NVRTC; see README.md. `emulator_environment` selects them in a test,
# and is empty where they cannot be built.
find_program(CUSIM_HOST_CXX NAMES g++ c++ clang++ DOC "The C++ compiler for emulated kernels")
set(emulator_environment "")
if(CUDAToolkit_FOUND AND CUSIM_HOST_CXX AND CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  set(emulator_sources "${CMAKE_CURRENT_LIST_DIR}")
  set(emulator_folder "${PROJECT_BINARY_DIR}/emulator")
  math(EXPR cuda_major "${cuda_version} / 1000")

  # Sanitizers cannot follow coroutines, so these are built without them, and with their own base/.
  function(emulator_library target name version)
    list(TRANSFORM ARGN PREPEND "${emulator_sources}/")
    add_library(${target} SHARED ${ARGN})
    foreach(module clock error file memory text)
      target_sources(${target} PRIVATE "${PROJECT_SOURCE_DIR}/base/${module}.c")
    endforeach()
    target_include_directories(${target} SYSTEM PRIVATE "${CUSIM_CUDA_HEADERS}")
    target_compile_options(${target} PRIVATE -fno-sanitize=all -fcf-protection=none)
    target_link_options(${target} PRIVATE -fno-sanitize=all -Wl,-Bsymbolic)
    target_link_libraries(${target} PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
    set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} SOVERSION ${version}
                          LIBRARY_OUTPUT_DIRECTORY "${emulator_folder}/${name}")
  endfunction()

  emulator_library(emulator_driver cuda 1 block.c device.c memory.c module.c stream.c)
  if(cuda_major EQUAL 11)
    emulator_library(emulator_compiler nvrtc 11.2 nvrtc.c)
  else()
    emulator_library(emulator_compiler nvrtc ${cuda_major} nvrtc.c)
  endif()
  target_compile_definitions(emulator_compiler PRIVATE EMULATOR_MAJOR=${cuda_major}
                                                       EMULATOR_CXX="${CUSIM_HOST_CXX}")
  foreach(file machine.h cuda_shim.cuh)
    string(MAKE_C_IDENTIFIER "embedded_${file}" name)
    add_custom_command(
      OUTPUT "${emulator_folder}/${name}.c"
      COMMAND "${CMAKE_COMMAND}" "-DINPUT=${emulator_sources}/${file}" "-DNAME=${name}"
              "-DOUTPUT=${emulator_folder}/${name}.c" -P "${PROJECT_SOURCE_DIR}/cmake/EmbedFile.cmake"
      DEPENDS "${emulator_sources}/${file}"
      VERBATIM)
    target_sources(emulator_compiler PRIVATE "${emulator_folder}/${name}.c")
  endforeach()
  add_custom_target(emulator DEPENDS emulator_driver emulator_compiler)
  set(emulator_environment "LD_LIBRARY_PATH=${emulator_folder}/cuda:${emulator_folder}/nvrtc")
endif()

# The conformance suite and the random models, on the emulator.
function(add_emulated_test name)
  if(emulator_environment)
    add_test(NAME ${name} COMMAND conformance --backend cuda ${ARGN})
  else()
    add_test(NAME ${name} COMMAND sh -c "echo 'the emulator was not built'; exit 77")
  endif()
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77
                                          ENVIRONMENT "${test_environment};${emulator_environment}")
endfunction()

add_emulated_test(conformance_emulated --cases 0-9)
add_emulated_test(random_models_emulated --seeds 0-5 --scale 2)
add_emulated_test(candidates_emulated --seeds 6-9 --candidates 3)

# Every boundary kind in every form of the fused kernel. Grids this small would not choose them all.
function(add_emulated_boundaries name shape)
  add_emulated_test(boundaries_${name}_emulated --fuse 0 --must-fuse ${ARGN})
  set_property(TEST boundaries_${name}_emulated APPEND PROPERTY ENVIRONMENT
                                                                "CUSIM_CUDA_SHAPE=${shape}")
endfunction()

add_emulated_boundaries(1d 4,1,32,1,3,1 --cases 10-36 --pack 8)
add_emulated_boundaries(2d 4,1,32,1,1,3 --cases 37-63 --pack 8 --scale 3)
add_emulated_boundaries(flat 4,2,8,8,1,2,2,1 --cases 37-63 --pack 8)
add_emulated_boundaries(3d 4,2,8,8,2,1,2,1 --cases 64-90 --pack 4)
add_emulated_boundaries(ring_2d "ring 1,2,32,1,64,1,2,1,3,1,1,0,1,9" --cases 37-63 --pack 8)
add_emulated_boundaries(ring_dealt "ring 0,2,16,6,96,1,1,2,0,0,0,1,1,5" --cases 64-90 --pack 8)
add_emulated_boundaries(ring_columns "ring 1,2,8,8,192,1,2,1,1,1,1,0,2,7" --cases 64-90 --pack 8)
