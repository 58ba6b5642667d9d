find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cc)
Python_add_library(_core MODULE WITH_SOABI ${sources})
# pybind11 is slow to compile, and gains little from more optimisation.
target_compile_options(_core PRIVATE -O1)
set_target_properties(_core PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
# This one instantiates the kernels of conversion.
set_source_files_properties(files.cc PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O3>)
target_link_libraries(_core PRIVATE graph pybind11::headers)
target_include_directories(_core PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_include_directories(_core SYSTEM PRIVATE ${PROJECT_SOURCE_DIR}/third_party)
target_compile_definitions(_core PRIVATE GRAPH_VERSION="${PROJECT_VERSION}")
# Keeps our static CUDA runtime apart from the one that torch loads.
target_link_options(_core PRIVATE LINKER:--exclude-libs,ALL)
if(SKBUILD)
  install(TARGETS _core DESTINATION .)
endif()

# Makes <build>/python a path from which the checkout's package imports.
set(package ${PROJECT_BINARY_DIR}/python/graphloader)
set_target_properties(_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})
file(MAKE_DIRECTORY ${package})
file(GLOB entries CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/python/graphloader/*)
list(FILTER entries EXCLUDE REGEX "__pycache__")
foreach(entry IN LISTS entries)
  cmake_path(GET entry FILENAME name)
  file(CREATE_LINK ${entry} ${package}/${name} SYMBOLIC)
endforeach()
