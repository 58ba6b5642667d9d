cmake_minimum_required(VERSION 3.24)
project(graph VERSION 0.1.0 LANGUAGES CXX)

option(GRAPH_CUDA "Build the CUDA kernels if nvcc is found" ON)
option(GRAPH_TORCH_ADAPTER "Allocate through LibTorch where it is loaded" ON)
option(GRAPH_PYTHON "Build the Python extension" OFF)
option(GRAPH_TESTS "Build the C++ tests" OFF)
option(GRAPH_WERROR "Treat warnings as errors" OFF)
set(GRAPH_SANITIZE "" CACHE STRING "Sanitizers, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
include(cmake/Flags.cmake)

find_package(Threads REQUIRED)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS
  src/runtime/*.cc src/array/*.cc src/sampling/*.cc src/loader/*.cc)
list(FILTER sources EXCLUDE REGEX "/src/[a-z]+/(cuda/.*|no_cuda.cc|(no_)?torch_adapter.cc)$")
add_library(graph STATIC ${sources})
add_library(graph::graph ALIAS graph)
# Most of a file's time goes to its headers, so a folder is compiled as one.
# The tuned loops in cpu/ stay apart, where neighbours cannot change inlining.
set_target_properties(graph PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
target_compile_options(graph PRIVATE
  $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-subobject-linkage>)
foreach(source IN LISTS sources)
  file(RELATIVE_PATH path ${PROJECT_SOURCE_DIR}/src ${source})
  cmake_path(GET path PARENT_PATH folder)
  if(NOT folder MATCHES "/cpu$")
    string(REPLACE / _ group ${folder})
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endif()
endforeach()
# Ninja runs more jobs than there are cores. The spare ones go to the bindings,
# which take longest, and would otherwise start last and finish alone.
cmake_host_system_information(RESULT cores QUERY NUMBER_OF_LOGICAL_CORES)
set_property(GLOBAL APPEND PROPERTY JOB_POOLS graph_library=${cores})
set_target_properties(graph PROPERTIES JOB_POOL_COMPILE graph_library)
target_compile_features(graph PUBLIC cxx_std_20)
target_include_directories(graph
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>
  PRIVATE src)
target_link_libraries(graph PUBLIC Threads::Threads PRIVATE ${CMAKE_DL_LIBS})

if(GRAPH_TORCH_ADAPTER)
  target_sources(graph PRIVATE src/runtime/torch_adapter.cc)
else()
  target_sources(graph PRIVATE src/runtime/no_torch_adapter.cc)
endif()
include(cmake/Cuda.cmake)
include(cmake/Install.cmake)

if(GRAPH_PYTHON)
  add_subdirectory(src/bindings)
endif()
if(GRAPH_TESTS)
  enable_testing()
  add_subdirectory(tests/cpp)
  add_subdirectory(tests/cuda)
endif()
