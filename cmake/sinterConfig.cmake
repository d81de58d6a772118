include(CMakeFindDependencyMacro)
find_dependency(xsimd)

include(${CMAKE_CURRENT_LIST_DIR}/SinterXsimd.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/sinterTargets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/SinterDevices.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/SinterAddModel.cmake)
