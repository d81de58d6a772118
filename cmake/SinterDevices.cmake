# The GPU policies. sinter::cuda needs nothing to build. sinter::opencl exists where OpenCL and its C++ bindings do.

if(NOT TARGET sinter::cuda)
  add_library(sinter::cuda INTERFACE IMPORTED GLOBAL)
  target_link_libraries(sinter::cuda INTERFACE sinter::sinter ${CMAKE_DL_LIBS})
endif()

find_package(OpenCL QUIET)
find_path(SINTER_OPENCL_HPP_DIR CL/opencl.hpp HINTS ${OpenCL_INCLUDE_DIRS})
mark_as_advanced(SINTER_OPENCL_HPP_DIR)
if(OpenCL_FOUND AND SINTER_OPENCL_HPP_DIR AND NOT TARGET sinter::opencl)
  add_library(sinter::opencl INTERFACE IMPORTED GLOBAL)
  target_include_directories(sinter::opencl INTERFACE ${OpenCL_INCLUDE_DIRS} ${SINTER_OPENCL_HPP_DIR})
  target_link_libraries(sinter::opencl INTERFACE sinter::sinter ${OpenCL_LIBRARIES})
endif()
