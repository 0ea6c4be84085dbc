cmake_minimum_required(VERSION 3.18)
project(cusim VERSION 0.2.0 LANGUAGES C
        DESCRIPTION "Stencil simulations from a short config, on GPUs and CPUs")

option(CUSIM_CUDA "Build the cuda back end, if the CUDA Toolkit is found" ON)
option(CUSIM_MPI "Run on several ranks, if MPI is found" ON)
option(CUSIM_CAIRO "Build `cusim plot`, if cairo is found" ON)
option(CUSIM_NETCDF "Read netCDF files, if the netCDF library is found" ON)
option(CUSIM_PNG "Read PNG pictures, if libpng is found" ON)
option(CUSIM_WERROR "Treat warnings as errors" OFF)
option(CUSIM_SANITIZE "Build with the address and undefined-behaviour sanitizers" OFF)
option(CUSIM_PORTABLE "For python/build-wheel: no MPI, and HDF5 linked in" OFF)

if(CUSIM_PORTABLE)
  set(CUSIM_MPI OFF)
  # The shared HDF5 would bring thirty libraries for S3, and lend its symbols to the system's netCDF.
  set(HDF5_USE_STATIC_LIBRARIES ON)
  add_link_options(LINKER:--as-needed)
endif()

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_C_FLAGS_RELEASE "-O2") # assertions stay on
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON) # for libcusim
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")

add_compile_options(-Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -fno-semantic-interposition)
# Fast math in CFLAGS, or contraction, would change the bits of the reference back end.
add_compile_options(-fno-fast-math -ffp-contract=off)
if(CUSIM_WERROR)
  add_compile_options(-Werror)
endif()
if(CUSIM_SANITIZE)
  set(sanitizers -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
  add_compile_options(${sanitizers} -O1 -g1 -fno-omit-frame-pointer)
  add_link_options(${sanitizers})
endif()
add_compile_definitions(_GNU_SOURCE CUSIM_VERSION="${PROJECT_VERSION}")
include_directories("${PROJECT_SOURCE_DIR}")

include(cmake/Embed.cmake)
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(HDF5 REQUIRED COMPONENTS C HL)
pkg_check_modules(LIBCONFIG REQUIRED IMPORTED_TARGET libconfig)
pkg_check_modules(XXHASH REQUIRED libxxhash)
include_directories(SYSTEM ${XXHASH_INCLUDE_DIRS})
add_compile_definitions(XXH_INLINE_ALL)

# One library a folder, from every C file below it but for kernel templates.
function(cusim_library folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS "${folder}/*.c")
  list(FILTER sources EXCLUDE REGEX "/templates/[^/]*$|/app/main\\.c$")
  add_library(cusim_${folder} STATIC ${sources})
  target_link_libraries(cusim_${folder} PUBLIC ${ARGN})
endfunction()

cusim_library(base m Threads::Threads)
cusim_library(model cusim_base)
cusim_library(plan cusim_model)
cusim_library(kernels cusim_plan ${CMAKE_DL_LIBS})
cusim_library(io cusim_model PkgConfig::LIBCONFIG ${HDF5_C_HL_LIBRARIES} ${HDF5_C_LIBRARIES})
cusim_library(sim cusim_kernels cusim_io)
cusim_library(app cusim_sim)
target_include_directories(cusim_io SYSTEM PUBLIC ${HDF5_C_INCLUDE_DIRS})

set_source_files_properties(kernels/multigrid/host.c PROPERTIES COMPILE_OPTIONS -fopenmp-simd)
file(GLOB templates CONFIGURE_DEPENDS kernels/*/templates/* model/elementary/*.h)
cusim_embed(cusim_kernels "${PROJECT_SOURCE_DIR}/model/arithmetic.h"
            "${PROJECT_SOURCE_DIR}/kernels/partial.h" "${PROJECT_SOURCE_DIR}/kernels/marks.h"
            "${PROJECT_SOURCE_DIR}/kernels/mean.h" "${PROJECT_SOURCE_DIR}/kernels/strided.h"
            ${templates})

# A parallel HDF5's headers include mpi.h. FindHDF5 does not always know that it is one.
include(CheckSymbolExists)
set(CMAKE_REQUIRED_INCLUDES ${HDF5_C_INCLUDE_DIRS} ${HDF5_INCLUDE_DIRS})
check_symbol_exists(H5_HAVE_PARALLEL H5pubconf.h CUSIM_HDF5_IS_PARALLEL)
unset(CMAKE_REQUIRED_INCLUDES)
if(CUSIM_HDF5_IS_PARALLEL)
  find_package(MPI REQUIRED COMPONENTS C)
  target_link_libraries(cusim_io PUBLIC MPI::MPI_C)
elseif(CUSIM_MPI)
  find_package(MPI COMPONENTS C)
endif()
if(CUSIM_MPI AND MPI_C_FOUND)
  # Only this file sees MPI's headers, whose folder may hold another library's iconv.h too.
  target_link_libraries(cusim_base INTERFACE $<LINK_ONLY:MPI::MPI_C>)
  list(TRANSFORM MPI_C_INCLUDE_DIRS PREPEND -isystem OUTPUT_VARIABLE mpi_options)
  list(REMOVE_ITEM mpi_options -isystem/usr/include) # naming it would upset the search order
  set_source_files_properties(base/ranks.c PROPERTIES
                              COMPILE_OPTIONS "${mpi_options};${MPI_C_COMPILE_OPTIONS}"
                              COMPILE_DEFINITIONS "CUSIM_HAVE_MPI;${MPI_C_COMPILE_DEFINITIONS}")
endif()

if(CUSIM_CAIRO)
  pkg_check_modules(CAIRO cairo cairo-pdf cairo-svg)
endif()
if(CUSIM_CAIRO AND CAIRO_FOUND)
  target_include_directories(cusim_io SYSTEM PRIVATE ${CAIRO_INCLUDE_DIRS})
  target_link_libraries(cusim_io PRIVATE ${CMAKE_DL_LIBS}) # cairo is opened at run time
  target_compile_definitions(cusim_io PRIVATE CUSIM_HAVE_CAIRO)
endif()

include(cmake/RunTimeLibrary.cmake)
cusim_run_time_library(NETCDF netcdf netcdf)
cusim_run_time_library(PNG libpng png)

include(cmake/Cuda.cmake)

set(features "")
foreach(feature CUDA:CUDAToolkit MPI:MPI_C cairo:CAIRO netCDF:NETCDF PNG:PNG)
  string(REPLACE ":" ";" feature "${feature}")
  list(POP_FRONT feature name package)
  string(TOUPPER "CUSIM_${name}" option)
  if(${option} AND ${package}_FOUND)
    list(APPEND features "+${name}")
  else()
    list(APPEND features "-${name}")
  endif()
endforeach()
list(JOIN features " " features)
message(STATUS "cusim features: ${features}")
target_compile_definitions(cusim_app PRIVATE CUSIM_FEATURES="${features}")

add_executable(cusim app/main.c)
target_link_libraries(cusim PRIVATE cusim_app)

include(cmake/Library.cmake)
if(SKBUILD)
  include(cmake/Wheel.cmake)
else()
  include(cmake/Package.cmake)
endif()

option(BUILD_TESTING "Build the tests" ON)
if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
endif()
