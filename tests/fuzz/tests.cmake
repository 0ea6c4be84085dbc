# Each target replays its seed corpus under CTest. With CUSIM_FUZZ it is a libFuzzer program:
#   CC=clang cmake -B build-fuzz -DCUSIM_SANITIZE=ON -DCUSIM_FUZZ=ON
#   cmake --build build-fuzz --target fuzz_table && mkdir build-fuzz/found
#   build-fuzz/fuzz_table -max_total_time=600 build-fuzz/found tests/fuzz/corpus/table
option(CUSIM_FUZZ "Build the fuzz targets with libFuzzer (needs clang and CUSIM_SANITIZE)" OFF)

if(CUSIM_FUZZ)
  if(NOT CUSIM_SANITIZE OR NOT CMAKE_C_COMPILER_ID MATCHES "Clang")
    message(FATAL_ERROR "CUSIM_FUZZ needs CC=clang and -DCUSIM_SANITIZE=ON")
  endif()
  foreach(library cusim_base cusim_model cusim_io)
    target_compile_options(${library} PRIVATE -fsanitize=fuzzer-no-link)
  endforeach()
endif()

add_library(fuzz_support STATIC "${CMAKE_CURRENT_LIST_DIR}/fuzz.c")
target_link_libraries(fuzz_support PUBLIC cusim_io)
add_library(fuzz_replay OBJECT "${CMAKE_CURRENT_LIST_DIR}/replay.c")

foreach(name config esri expression numpy table)
  add_executable(fuzz_${name} "${CMAKE_CURRENT_LIST_DIR}/${name}.c")
  target_link_libraries(fuzz_${name} PRIVATE fuzz_support)
  if(CUSIM_FUZZ)
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  else()
    target_link_libraries(fuzz_${name} PRIVATE fuzz_replay)
  endif()
  file(GLOB seeds CONFIGURE_DEPENDS "${CMAKE_CURRENT_LIST_DIR}/corpus/${name}/*")
  add_test(NAME fuzz_${name} COMMAND fuzz_${name} ${seeds})
  set_tests_properties(fuzz_${name} PROPERTIES ENVIRONMENT "${test_environment}")
endforeach()
