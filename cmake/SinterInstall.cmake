include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_DATADIR}/cmake/sinter)

install(DIRECTORY include/sinter TYPE INCLUDE)
install(TARGETS sinter EXPORT sinterTargets)
if(TARGET sinter-cli)
  install(TARGETS sinter-cli EXPORT sinterTargets)
endif()
install(EXPORT sinterTargets NAMESPACE sinter:: DESTINATION ${package_dir})

write_basic_package_version_file(sinterConfigVersion.cmake COMPATIBILITY SameMinorVersion ARCH_INDEPENDENT)
install(FILES cmake/sinterConfig.cmake cmake/SinterAddModel.cmake cmake/SinterXsimd.cmake
              cmake/SinterDevices.cmake ${PROJECT_BINARY_DIR}/sinterConfigVersion.cmake
        DESTINATION ${package_dir})
