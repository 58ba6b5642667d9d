if(GRAPH_CUDA)
  include(CheckLanguage)
  check_language(CUDA)
endif()
if(NOT (GRAPH_CUDA AND CMAKE_CUDA_COMPILER))
  message(STATUS "graph: building without CUDA")
  set(GRAPH_WITH_CUDA OFF)
  target_sources(graph PRIVATE src/runtime/no_cuda.cc)
  return()
endif()

set(GRAPH_WITH_CUDA ON)
if(NOT CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  # Machine code for Ampere and Hopper, and PTX for later GPUs.
  set(CMAKE_CUDA_ARCHITECTURES 80-real 90)
endif()
enable_language(CUDA)
if(CMAKE_CUDA_COMPILER_VERSION VERSION_LESS 12.5)
  message(FATAL_ERROR "nvcc is version ${CMAKE_CUDA_COMPILER_VERSION}, and graph needs 12.5. "
    "Name a newer one in CUDACXX, or build without CUDA: -DGRAPH_CUDA=OFF, or with pip "
    "--config-settings=cmake.define.GRAPH_CUDA=OFF")
endif()
find_package(CUDAToolkit REQUIRED)
set(hot_kernels src/array/cuda/kernels.cu src/array/cuda/reduce.cu src/sampling/cuda/driver.cu
  src/sampling/cuda/inputs.cu)
target_sources(graph PRIVATE ${hot_kernels}
  src/runtime/cuda/backend.cc src/runtime/cuda/launch.cc src/runtime/cuda/scope.cc
  src/runtime/cuda/executor.cu src/runtime/cuda/one_off.cu src/array/cuda/tables.cu)
if(GRAPH_WERROR)
  # A spill that `ptxas -v` would count fails the build.
  set_source_files_properties(${hot_kernels} PROPERTIES
    COMPILE_OPTIONS -Xptxas=--warn-on-spills,--warning-as-error)
endif()
target_compile_definitions(graph PRIVATE GRAPH_CUDA)
# CMake 3.24 does not know nvcc's flag for C++20.
set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
target_compile_options(graph PRIVATE
  "$<$<COMPILE_LANGUAGE:CUDA>:--extended-lambda;-lineinfo>")
set_target_properties(graph PROPERTIES
  CUDA_ARCHITECTURES "${CMAKE_CUDA_ARCHITECTURES}"
  CUDA_STANDARD 20 CUDA_VISIBILITY_PRESET hidden CUDA_RUNTIME_LIBRARY None)
# The static runtime loads the driver on first use, so neither it nor a toolkit
# is needed to import the package.
target_link_libraries(graph PRIVATE CUDA::cudart_static)
