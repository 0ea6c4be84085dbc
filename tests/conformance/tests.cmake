# One program compares every back end with the reference; `conformance --help` has its options.
file(GLOB conformance_sources CONFIGURE_DEPENDS "${CMAKE_CURRENT_LIST_DIR}/*.c")
add_executable(conformance ${conformance_sources})
target_link_libraries(conformance PRIVATE cusim_kernels cusim_io)

function(add_conformance_test name)
  add_test(NAME ${name} COMMAND ${ARGN})
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 ENVIRONMENT "${test_environment}")
endfunction()

add_conformance_test(conformance_reference conformance --backend reference --cases 0-9)
add_conformance_test(conformance_cpu conformance --backend cpu --cases 0-9)
# The packs and sizes are those at which fusing pays.
set(fused_on_cpu conformance --backend cpu --fuse 0 --must-fuse)
add_conformance_test(boundaries_cpu ${fused_on_cpu} --cases 10-63 --pack 4 --threads 2)
add_conformance_test(boundaries_3d_cpu ${fused_on_cpu} --cases 64-89 --pack 2 --threads 1)
add_conformance_test(boundaries_wide_3d_cpu ${fused_on_cpu} --cases 90 --scale 2 --threads 2)
add_conformance_test(conformance_cuda conformance --backend cuda --cases 0-90 --pack 2 --scale 4)
add_conformance_test(random_models_cpu conformance --backend cpu --seeds 0-11)
add_conformance_test(candidates_cpu conformance --backend cpu --seeds 12-17 --candidates 3)
add_conformance_test(random_models_cuda conformance --backend cuda --seeds 0-23 --scale 4
                     --candidates 4)
