# Helpers for building Sinter's own programs. None of this is installed.

include(${CMAKE_CURRENT_LIST_DIR}/SinterRequire.cmake)

# In a parent project, the first sinter_add_model calls this, so that nobody else needs the tool's dependencies.
function(sinter_add_tool)
  foreach(variable SOURCE_DIR BINARY_DIR VERSION)
    get_target_property(PROJECT_${variable} sinter ${variable})
  endforeach()
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  include(GNUInstallDirs)
  if(NOT TARGET xsimd) # A package's targets are seen only in the directory that found it.
    sinter_require(xsimd libxsimd-dev)
  endif()
  add_subdirectory(${PROJECT_SOURCE_DIR}/tools/sinter ${PROJECT_BINARY_DIR}/tools/sinter ${ARGN})
endfunction()

# The presets turn these into errors, through CMAKE_COMPILE_WARNING_AS_ERROR.
add_library(sinter_warnings INTERFACE)
target_compile_options(sinter_warnings INTERFACE -Wall -Wextra -Wpedantic -Wshadow)

# GCC 12.2 warns inside its own AVX-512 intrinsics, in Eigen and wherever a precompiled header has lost our pragmas.
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 12.3)
  target_compile_options(sinter_warnings INTERFACE -Wno-init-self)
endif()

# Without this, GCC spends a tenth of its time collecting garbage.
if(PROJECT_IS_TOP_LEVEL AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  add_compile_options(--param=ggc-min-heapsize=800000)
endif()

if(CMAKE_CROSSCOMPILING)
  set(SINTER_NATIVE_FLAGS "")
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  set(SINTER_NATIVE_FLAGS -mcpu=native)
else()
  set(SINTER_NATIVE_FLAGS -march=native)
endif()

# An executable that uses the library on this machine's instruction set.
function(sinter_add_program name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE sinter::sinter sinter_warnings)
  target_compile_options(${name} PRIVATE ${SINTER_NATIVE_FLAGS})
endfunction()

if(SINTER_SHARED_DIR AND NOT IS_DIRECTORY "${SINTER_SHARED_DIR}/models")
  message(FATAL_ERROR "SINTER_SHARED_DIR is ${SINTER_SHARED_DIR}, which has no folder named models.")
endif()
