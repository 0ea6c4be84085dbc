pkg_check_modules(CMOCKA IMPORTED_TARGET cmocka)
if(NOT CMOCKA_FOUND)
  message(STATUS "The tests need cmocka (Debian: libcmocka-dev); building cusim alone")
  add_test(NAME cmocka_is_installed COMMAND "${PKG_CONFIG_EXECUTABLE}" --print-errors cmocka)
  return()
endif()
find_program(CUSIM_PYTHON NAMES python3 HINTS /usr/bin DOC "A Python with pytest, SciPy and h5py")

set(test_environment "CUSIM=$<TARGET_FILE:cusim>" "CUSIM_BUILD=${PROJECT_BINARY_DIR}"
                     "CUSIM_CACHE_DIR=${PROJECT_BINARY_DIR}/cache")
if(MPIEXEC_EXECUTABLE)
  list(APPEND test_environment "CUSIM_MPIRUN=${MPIEXEC_EXECUTABLE}" "CUSIM_MPICC=${MPI_C_COMPILER}")
endif()
if(CUSIM_SANITIZE)
  # Up to gcc 13, the leak checker can crash on a loaded library's thread-local block if it tracks it.
  set(asan_options "allocator_may_return_null=1:verify_asan_link_order=0:intercept_tls_get_addr=0")
  list(APPEND test_environment "CUSIM_SANITIZE=1" "UBSAN_OPTIONS=print_stacktrace=1:exitcode=99"
       "ASAN_OPTIONS=${asan_options}:exitcode=99"
       "LSAN_OPTIONS=print_suppressions=0:suppressions=${CMAKE_CURRENT_SOURCE_DIR}/leaks.supp")
  # Open MPI leaks from plug-ins that it has unloaded, which no suppression can name.
  list(APPEND test_environment "OMPI_MCA_mca_base_env_list=LSAN_OPTIONS=detect_leaks=0")
endif()

# Each unit/NAME.c is one cmocka program, with support/*.c linked in. Exit code 77 is a skip.
file(GLOB support CONFIGURE_DEPENDS support/*.c)
add_library(test_support INTERFACE)
target_link_libraries(test_support INTERFACE cusim_app PkgConfig::CMOCKA)
if(support)
  add_library(test_support_code STATIC ${support})
  target_link_libraries(test_support_code PUBLIC cusim_app PkgConfig::CMOCKA)
  target_link_libraries(test_support INTERFACE test_support_code)
endif()
file(GLOB units CONFIGURE_DEPENDS unit/*.c)
foreach(source IN LISTS units)
  get_filename_component(name "${source}" NAME_WE)
  add_executable(unit_${name} "${source}")
  target_link_libraries(unit_${name} PRIVATE test_support)
  add_test(NAME unit_${name} COMMAND unit_${name})
  set_tests_properties(unit_${name} PROPERTIES SKIP_RETURN_CODE 77
                                               ENVIRONMENT "${test_environment}")
endforeach()

# Each end_to_end/test_NAME.py drives the built program.
file(GLOB scripts CONFIGURE_DEPENDS end_to_end/test_*.py)
foreach(script IN LISTS scripts)
  get_filename_component(name "${script}" NAME_WE)
  add_test(NAME ${name} COMMAND "${CUSIM_PYTHON}" -B -m pytest -q -rs -p no:cacheprovider "${script}")
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 ENVIRONMENT "${test_environment}")
endforeach()

# Python loads the library, so the sanitizer must be there first. unit_library looks for leaks.
if(CUSIM_SANITIZE)
  foreach(name asan stdc++)
    execute_process(COMMAND "${CMAKE_C_COMPILER}" -print-file-name=lib${name}.so
                    OUTPUT_VARIABLE path OUTPUT_STRIP_TRAILING_WHITESPACE)
    string(APPEND preloads " ${path}")
  endforeach()
  set_property(TEST test_python test_python_examples test_python_files test_python_host
               APPEND PROPERTY ENVIRONMENT "LD_PRELOAD=${preloads}" "LSAN_OPTIONS=detect_leaks=0")
endif()

# Tests with needs of their own.
file(GLOB extras CONFIGURE_DEPENDS */tests.cmake)
foreach(extra IN LISTS extras)
  include("${extra}")
endforeach()
