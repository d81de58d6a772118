# Each way in which another project gets Sinter. They share this build's tool.

if(CMAKE_CROSSCOMPILING OR NOT SINTER_INSTALL OR NOT TARGET sinter-cli)
  return()
endif()

function(add_route name)
  add_test(NAME package.${name} ${ARGN}
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/route.sh ${name} ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR})
  set_tests_properties(package.${name} PROPERTIES ENVIRONMENT
                       "CXX=${CMAKE_CXX_COMPILER};CMAKE_GENERATOR=${CMAKE_GENERATOR};xsimd_DIR=${xsimd_DIR}")
endfunction()

foreach(route installed archive fetched include_path moved_tool missing)
  add_route(${route})
endforeach()

# This one compiles the tool again, so it runs only under `ctest -C Slow`.
add_route(fetched_with_tool CONFIGURATIONS Slow)

# Only so that tools find these files' flags in compile_commands.json.
add_library(consumer_sources OBJECT EXCLUDE_FROM_ALL consumer/imported.cpp consumer/written.cpp)
target_link_libraries(consumer_sources PRIVATE sinter::sinter sinter_warnings)
target_include_directories(consumer_sources PRIVATE ${PROJECT_BINARY_DIR}/tests/tool/sinter_models/add_model_test)
