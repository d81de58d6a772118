# The GPU policies: OpenCL on a real driver, CUDA on mock libraries, and NVRTC where the toolkit is installed.
if(CMAKE_CROSSCOMPILING)
  return() # The mock runs the compiler.
endif()

add_library(sinter_mock_cuda MODULE mock/blas.cpp mock/driver.cpp mock/nvrtc.cpp)
target_link_libraries(sinter_mock_cuda PRIVATE sinter::cuda sinter_warnings)
target_compile_options(sinter_mock_cuda PRIVATE -O1)
target_compile_definitions(sinter_mock_cuda PRIVATE MOCK_COMPILER="${CMAKE_CXX_COMPILER}"
                           MOCK_EMULATION="${CMAKE_CURRENT_SOURCE_DIR}/mock/emulation.hpp"
                           MOCK_FOLDER="${CMAKE_CURRENT_BINARY_DIR}/mock_kernels")

add_library(gpu_examples OBJECT examples.cpp)
target_link_libraries(gpu_examples PRIVATE sinter::sinter sinter_warnings)
target_include_directories(gpu_examples PRIVATE ..)
target_compile_options(gpu_examples PRIVATE -O0)

# For scripts/cuda.sh.
add_executable(nvidia_test EXCLUDE_FROM_ALL nvidia_test.cpp)
target_link_libraries(nvidia_test PRIVATE gpu_examples sinter_test_main sinter::cuda)
target_compile_options(nvidia_test PRIVATE -O0)

sinter_add_test(gpu SOURCES cuda_test.cpp models_test.cpp OPTIONS -O0 ${SINTER_NATIVE_FLAGS})
sinter_precompile(gpu_test)
add_dependencies(gpu_test sinter_mock_cuda)
target_link_libraries(gpu_test PRIVATE gpu_examples sinter::cuda)
target_compile_definitions(gpu_test PRIVATE MOCK_LIBRARY="$<TARGET_FILE:sinter_mock_cuda>")

if(TARGET sinter::opencl)
  target_sources(gpu_test PRIVATE opencl_test.cpp)
  target_link_libraries(gpu_test PRIVATE sinter::opencl)
  target_compile_definitions(gpu_test PRIVATE SINTER_TEST_OPENCL)
  set_property(TEST gpu APPEND PROPERTY ENVIRONMENT "POCL_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/pocl")
else()
  message(STATUS "OpenCL or its C++ bindings were not found, so the OpenCL policy is not tested.")
endif()

set(toolkit HINTS ENV CUDA_PATH PATHS /usr/local/cuda)
find_library(SINTER_NVRTC nvrtc ${toolkit} PATH_SUFFIXES lib64 lib)
find_library(SINTER_CUBLAS_LT cublasLt ${toolkit} PATH_SUFFIXES lib64 lib)
find_library(SINTER_CUDA_STUB cuda ${toolkit} PATH_SUFFIXES lib64/stubs lib/stubs)
find_path(SINTER_CUDA_HEADERS cublasLt.h ${toolkit} PATH_SUFFIXES include)
if(SINTER_NVRTC)
  target_compile_definitions(gpu_test PRIVATE SINTER_TEST_NVRTC="${SINTER_NVRTC}")
else()
  message(STATUS "NVRTC was not found, so no kernel is compiled for an NVIDIA GPU.")
endif()
if(SINTER_NVRTC AND SINTER_CUBLAS_LT AND SINTER_CUDA_STUB AND SINTER_CUDA_HEADERS)
  target_sources(gpu_test PRIVATE declarations_test.cpp)
  target_include_directories(gpu_test SYSTEM PRIVATE ${SINTER_CUDA_HEADERS})
  target_compile_definitions(gpu_test PRIVATE SINTER_TEST_DRIVER_STUB="${SINTER_CUDA_STUB}"
                             SINTER_TEST_CUBLAS_LT="${SINTER_CUBLAS_LT}")
endif()
