# One binary on CPUs with and without the wider instruction sets. Nothing is inlined at -O0, so the most could leak.

if(CMAKE_CROSSCOMPILING OR NOT CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64")
  return()
endif()
find_program(SINTER_QEMU qemu-x86_64)
if(NOT SINTER_QEMU)
  message(FATAL_ERROR "The tests need qemu-x86_64. Install it (on Debian or Ubuntu: sudo apt-get install qemu-user).")
endif()

string(REPLACE "-march=native" "" CMAKE_CXX_FLAGS "${CMAKE_CXX_FLAGS}")
foreach(level O0 O2)
  set(name dispatch_${level})
  set(kernels ${name}_kernels_dispatch_test__Model)
  add_library(${name}_main OBJECT main.cpp)
  target_link_libraries(${name}_main PUBLIC sinter::sinter sinter_warnings)
  target_compile_options(${name}_main PUBLIC -${level})

  add_executable(${name})
  target_link_libraries(${name} PRIVATE ${name}_main)
  sinter_dispatch(${name} HEADER model.hpp MODEL dispatch_test::Model)

  add_executable(${name}_unisolated no_initializers.cpp $<TARGET_OBJECTS:${kernels}_avx512>
                                    $<TARGET_OBJECTS:${kernels}_avx2> $<TARGET_OBJECTS:${kernels}_sse2>)
  target_link_libraries(${name}_unisolated PRIVATE ${name}_main)

  add_test(NAME dispatch.${level}
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check.sh $<TARGET_FILE:${name}> $<TARGET_FILE:${name}_unisolated>
                   ${CMAKE_CURRENT_BINARY_DIR}/sinter_kernels/${kernels})
endforeach()
set_target_properties(dispatch_O2_main dispatch_O2_unisolated PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
