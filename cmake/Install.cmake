include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/graph)
install(TARGETS graph EXPORT graph-targets)
install(DIRECTORY include/graph TYPE INCLUDE)
install(EXPORT graph-targets NAMESPACE graph:: DESTINATION ${package_dir})
configure_package_config_file(cmake/graph-config.cmake.in graph-config.cmake
  INSTALL_DESTINATION ${package_dir})
write_basic_package_version_file(graph-config-version.cmake
  COMPATIBILITY AnyNewerVersion)
install(FILES
  ${PROJECT_BINARY_DIR}/graph-config.cmake
  ${PROJECT_BINARY_DIR}/graph-config-version.cmake
  DESTINATION ${package_dir})
