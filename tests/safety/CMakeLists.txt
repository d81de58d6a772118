sinter_add_test(safety SOURCES threads_test.cpp stack_test.cpp)
sinter_precompile(safety_test)

# scripts/sanitize.sh compiles this itself. The target only tells clang-tidy how.
add_library(sanitizer_allocations OBJECT EXCLUDE_FROM_ALL sanitizer_allocations.cpp)
target_link_libraries(sanitizer_allocations PRIVATE sinter_test_main)

# The error bounds on all 2^32 floats. It is slow, so it is no test.
add_custom_target(check_every_float COMMAND exhaustive USES_TERMINAL)

# One model, built in several ways, and linked in this order.
set(flags_fast -O1 -ffast-math)
set(flags_plain -O1)
set(flags_native -O1 ${SINTER_NATIVE_FLAGS})
sinter_add_test(builds SOURCES builds_test.cpp OPTIONS -O0)
foreach(build fast plain native)
  add_library(build_${build} OBJECT build.cpp)
  target_link_libraries(build_${build} PRIVATE sinter::sinter sinter_warnings)
  target_compile_options(build_${build} PRIVATE ${flags_${build}})
  target_compile_definitions(build_${build} PRIVATE BUILD=${build}_build)
  target_link_libraries(builds_test PRIVATE build_${build})
endforeach()
set_target_properties(build_fast build_native PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

if(NOT TARGET sinter-cli OR CMAKE_CROSSCOMPILING)
  return()
endif()

# Three imports under one name, each in a shared library: a model, another graph, and other weights.
sinter_add_test(versions SOURCES versions_test.cpp OPTIONS -O0)
add_executable(write_version write_version.cpp)
target_include_directories(write_version PRIVATE ..)
target_include_directories(write_version SYSTEM PRIVATE ${SINTER_PROTOZERO_INCLUDE_DIR})
target_link_libraries(write_version PRIVATE sinter::sinter sinter_warnings)
function(add_version name weight scale)
  add_custom_command(OUTPUT ${name}.onnx COMMAND write_version ${name}.onnx ${weight} ${scale} DEPENDS write_version)
  add_library(version_${name} SHARED version.cpp)
  sinter_add_model(version_${name} FILE ${CMAKE_CURRENT_BINARY_DIR}/${name}.onnx NAME net EMBED)
  target_link_libraries(version_${name} PRIVATE sinter_warnings)
  # With nothing inlined, every function is left to the dynamic linker's choice.
  target_compile_options(version_${name} PRIVATE -O0)
  target_compile_definitions(version_${name} PRIVATE VERSION=${name}_version)
  target_link_libraries(versions_test PRIVATE version_${name})
endfunction()
add_version(first 3 2)
add_version(rescaled 3 5)
add_version(retrained 7 2)
set_target_properties(version_rescaled version_retrained PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
