# A library that the end-to-end tests preload. It also enters programs that have no sanitizer.
add_library(faults MODULE "${CMAKE_CURRENT_LIST_DIR}/faults.c")
target_compile_options(faults PRIVATE -fno-sanitize=all -U_FORTIFY_SOURCE)
target_link_options(faults PRIVATE -fno-sanitize=all)
target_link_libraries(faults PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(faults PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
