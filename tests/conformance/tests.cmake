# One program compares every back end with the reference; `conformance --help` has its options.
file(GLOB conformance_sources CONFIGURE_DEPENDS "${CMAKE_CURRENT_LIST_DIR}/*.c")
add_executable(conformance ${conformance_sources})
target_link_libraries(conformance PRIVATE cusim_kernels cusim_io)

function(add_conformance_test name)
  add_test(NAME ${name} COMMAND ${ARGN})
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 ENVIRONMENT "${test_environment}")
endfunction()

add_conformance_test(conformance_reference conformance --backend reference --cases 0-90)
add_conformance_test(conformance_cpu conformance --backend cpu --cases 0-9)
add_conformance_test(conformance_cuda conformance --backend cuda --cases 0-36 --scale 4)
add_conformance_test(random_models_cpu conformance --backend cpu --seeds 0-11)
add_conformance_test(random_models_cuda conformance --backend cuda --seeds 0-23 --scale 4)
