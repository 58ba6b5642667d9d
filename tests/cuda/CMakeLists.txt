# src/runtime/cuda, on doubles of CUDA, CUB and torch. It needs the toolkit's
# headers alone, and a library whose kernels are the host compiler's.
find_package(CUDAToolkit QUIET)
if(GRAPH_WITH_CUDA OR NOT GRAPH_TORCH_ADAPTER OR NOT CUDAToolkit_FOUND)
  return()
endif()
find_package(GTest REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cc)
file(GLOB backend CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/runtime/cuda/*.cc)
# The backend's objects come before the library's no_cuda.cc, and so replace it.
add_executable(cuda_tests ${backend} ${sources} ../cpp/simulated_gpu.cc)
target_link_libraries(cuda_tests PRIVATE graph GTest::gtest_main GTest::gmock)
target_include_directories(cuda_tests PRIVATE include . ../cpp ${PROJECT_SOURCE_DIR}/src)
target_include_directories(cuda_tests SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
target_compile_options(cuda_tests PRIVATE -O0 $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
target_link_options(cuda_tests PRIVATE LINKER:--wrap=dlopen,--wrap=dlsym)
set_target_properties(cuda_tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
add_test(NAME cuda_tests COMMAND cuda_tests)
