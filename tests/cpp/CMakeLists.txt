find_package(GTest REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(graph_tests ${sources})
target_link_libraries(graph_tests PRIVATE graph GTest::gtest_main GTest::gmock)
target_include_directories(graph_tests PRIVATE ${PROJECT_SOURCE_DIR}/src)
# GoogleTest's macros are slow to optimise, and the work is in the library.
target_compile_options(graph_tests PRIVATE -O0)
set_target_properties(graph_tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 5)
add_test(NAME graph_tests COMMAND graph_tests)

# Python's tests train on what this program writes.
add_executable(simulated_batches tools/simulated_batches.cc simulated_gpu.cc)
target_link_libraries(simulated_batches PRIVATE graph)
target_include_directories(simulated_batches PRIVATE ${PROJECT_SOURCE_DIR}/src)
add_dependencies(graph_tests simulated_batches)
