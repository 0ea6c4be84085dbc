# The cuda back end takes only headers from the toolkit: its libraries are opened at run time.
if(CUSIM_CUDA AND NOT CUSIM_PORTABLE)
  # A cluster's module may set any of these variables, or only put nvcc on the PATH.
  find_program(CUSIM_NVCC nvcc DOC "Tells where the CUDA Toolkit is; it is never run")
  if(CUSIM_NVCC)
    get_filename_component(nvcc_root "${CUSIM_NVCC}" REALPATH)
    get_filename_component(nvcc_root "${nvcc_root}/../.." ABSOLUTE)
  endif()
  find_path(CUSIM_CUDA_HEADERS nvrtc.h
            HINTS ${CUDAToolkit_ROOT} $ENV{CUDAToolkit_ROOT} $ENV{CUDA_HOME} $ENV{CUDA_PATH}
                  ${nvcc_root}
            PATHS /usr/local/cuda /opt/cuda
            PATH_SUFFIXES include "targets/${CMAKE_SYSTEM_PROCESSOR}-linux/include"
            DOC "The CUDA Toolkit's headers")
endif()
if(CUSIM_CUDA_HEADERS)
  get_filename_component(cuda_root "${CUSIM_CUDA_HEADERS}" DIRECTORY)
endif()
# pip brings headers too. Their folder is temporary, so nothing may be loaded from it at run time.
if(CUSIM_CUDA AND SKBUILD)
  unset(pip_cuda_headers CACHE)
  find_path(pip_cuda_headers cuda.h PATHS ${CMAKE_PREFIX_PATH} PATH_SUFFIXES nvidia/cu13/include
            NO_DEFAULT_PATH)
  if(pip_cuda_headers MATCHES "/nvidia/cu13/" AND EXISTS "${pip_cuda_headers}/nvrtc.h")
    set(CUSIM_CUDA_HEADERS "${pip_cuda_headers}")
  endif()
endif()
if(CUSIM_CUDA AND EXISTS "${CUSIM_CUDA_HEADERS}/cuda.h")
  file(STRINGS "${CUSIM_CUDA_HEADERS}/cuda.h" cuda_version REGEX "^#define CUDA_VERSION [0-9]+")
  string(REGEX MATCH "[0-9]+" cuda_version "${cuda_version}")
endif()

if(cuda_version GREATER_EQUAL 11080)
  set(CUDAToolkit_FOUND ON)
  get_filename_component(header_root "${CUSIM_CUDA_HEADERS}" DIRECTORY)
  message(STATUS "Found the CUDA Toolkit: ${header_root}")
  target_include_directories(cusim_kernels SYSTEM PRIVATE "${CUSIM_CUDA_HEADERS}")
  target_compile_definitions(cusim_kernels PUBLIC CUSIM_HAVE_CUDA
                                           PRIVATE CUSIM_CUDA_ROOT="${cuda_root}")
else()
  set(CUDAToolkit_FOUND OFF)
  message(STATUS "Building without the CUDA Toolkit (11.8 or later): GPUs cannot be used")
  file(GLOB cuda_driver_sources kernels/cuda/driver/*.c)
  set_source_files_properties(${cuda_driver_sources} PROPERTIES HEADER_FILE_ONLY ON)
endif()
