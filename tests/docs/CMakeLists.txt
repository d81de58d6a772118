# The manual's code, taken from its pages at build time. docs_test runs that of some pages, and compiles the rest.

file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/docs/*.md)
set(headers "")
set(includes "")
foreach(page IN LISTS pages)
  cmake_path(GET page STEM name)
  string(TOLOWER ${name}_page name)
  add_custom_command(OUTPUT ${name}.hpp DEPENDS ${page} ExtractCode.cmake VERBATIM
                     COMMAND ${CMAKE_COMMAND} -DPAGE=${page} -DNAMESPACE=${name} -DHEADER=${name}.hpp
                             -P ${CMAKE_CURRENT_SOURCE_DIR}/ExtractCode.cmake)
  list(APPEND headers ${name}.hpp)
  if(NOT name MATCHES "^(readme|dynamic|models|rules|devices)_page$")
    string(APPEND includes "#include \"${name}.hpp\"\n")
  endif()
endforeach()

# Some pages show OpenCL, and some a model that the tool has imported.
if(NOT TARGET sinter::opencl OR NOT TARGET sinter-cli OR CMAKE_CROSSCOMPILING)
  return()
endif()
file(CONFIGURE OUTPUT other_pages.cpp CONTENT "#include <sinter/sinter.hpp>\n\n${includes}")
sinter_add_test(docs SOURCES docs_test.cpp devices_test.cpp ${CMAKE_CURRENT_BINARY_DIR}/other_pages.cpp ${headers}
                OPTIONS -O0 ${SINTER_NATIVE_FLAGS})
target_include_directories(docs_test PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(docs_test PRIVATE sinter::opencl sinter::cuda)
set_tests_properties(docs PROPERTIES WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
set_property(TEST docs APPEND PROPERTY ENVIRONMENT "POCL_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/pocl")

add_custom_command(OUTPUT policy.onnx COMMAND write_model policy.onnx DEPENDS write_model)
sinter_add_model(docs_test FILE ${CMAKE_CURRENT_BINARY_DIR}/policy.onnx EMBED)
