include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_DATADIR}/cmake/sinter)

install(DIRECTORY include/sinter TYPE INCLUDE)
install(TARGETS sinter EXPORT sinterTargets)
if(SINTER_BUILD_TOOL)
  install(TARGETS sinter-cli EXPORT sinterTargets)
endif()
install(EXPORT sinterTargets NAMESPACE sinter:: DESTINATION ${package_dir})

write_basic_package_version_file(sinterConfigVersion.cmake COMPATIBILITY SameMinorVersion ARCH_INDEPENDENT)
install(FILES cmake/sinterConfig.cmake cmake/SinterAddModel.cmake cmake/SinterDevices.cmake cmake/SinterDispatch.cmake
              cmake/SinterRequire.cmake cmake/SinterXsimd.cmake cmake/isolate.ld
              ${PROJECT_BINARY_DIR}/sinterConfigVersion.cmake
        DESTINATION ${package_dir})
install(FILES README.md TYPE DOC)
install(DIRECTORY docs examples TYPE DOC PATTERN __pycache__ EXCLUDE)

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_SYSTEM_NAME ${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR})
  set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR})
  set(CPACK_STRIP_FILES TRUE)
  set(CPACK_VERBATIM_VARIABLES TRUE)
  include(CPack)
endif()
