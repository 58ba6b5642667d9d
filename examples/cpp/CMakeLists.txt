# A project of its own, built against the installed package:
#   cmake -S examples/cpp -B build/examples -DCMAKE_PREFIX_PATH="<graph>;<LibTorch>"
cmake_minimum_required(VERSION 3.24)
project(graph_examples LANGUAGES CXX)

find_package(graph REQUIRED)
add_executable(sample sample.cc)
target_link_libraries(sample PRIVATE graph::graph)

# Torch's own package asks for a whole CUDA toolkit, which this example does not need.
find_path(TORCH_INCLUDE_DIR ATen/ATen.h)
find_library(TORCH_CPU_LIBRARY torch_cpu)
find_library(C10_LIBRARY c10)
if(TORCH_INCLUDE_DIR AND TORCH_CPU_LIBRARY AND C10_LIBRARY)
  add_executable(feed_libtorch feed_libtorch.cc)
  target_include_directories(feed_libtorch SYSTEM PRIVATE ${TORCH_INCLUDE_DIR})
  target_link_libraries(feed_libtorch PRIVATE graph::graph ${TORCH_CPU_LIBRARY} ${C10_LIBRARY})
else()
  message(STATUS "LibTorch is not on CMAKE_PREFIX_PATH, so feed_libtorch is left out")
endif()
