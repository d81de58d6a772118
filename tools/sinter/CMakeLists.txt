sinter_require(CLI11 libcli11-dev)
sinter_require(nlohmann_json nlohmann-json3-dev)
find_package(Threads REQUIRED)
find_path(SINTER_PROTOZERO_INCLUDE_DIR protozero/pbf_reader.hpp)
if(NOT SINTER_PROTOZERO_INCLUDE_DIR)
  message(FATAL_ERROR "The sinter tool needs protozero, which was not found. Install it (on Debian or Ubuntu: "
                      "sudo apt-get install libprotozero-dev), or set SINTER_BUILD_TOOL to OFF.")
endif()

# The tool compiles models against the library, so it carries the harness's text and knows where the headers are.
foreach(part interface harness device_interface device_harness)
  file(READ run/${part}.hpp ${part}_text)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS run/${part}.hpp)
endforeach()
file(RELATIVE_PATH include_from_bin ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
get_target_property(dependency_includes xsimd INTERFACE_INCLUDE_DIRECTORIES)
list(REMOVE_ITEM dependency_includes ${CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES})
configure_file(run/configuration.hpp.in configuration.hpp @ONLY)

file(GLOB sources CONFIGURE_DEPENDS commands/*.cpp host/*.cpp import/*.cpp onnx/*.cpp run/*.cpp split/*.cpp)
add_library(sinter_tool STATIC ${sources})
target_include_directories(sinter_tool PUBLIC ${CMAKE_CURRENT_SOURCE_DIR} ${CMAKE_CURRENT_BINARY_DIR})
target_include_directories(sinter_tool SYSTEM PUBLIC ${SINTER_PROTOZERO_INCLUDE_DIR})
target_link_libraries(sinter_tool PUBLIC sinter::sinter sinter_warnings PRIVATE nlohmann_json::nlohmann_json Threads::Threads
                      ${CMAKE_DL_LIBS})

add_executable(sinter-cli main.cpp)
add_executable(sinter::sinter-cli ALIAS sinter-cli)
target_link_libraries(sinter-cli PRIVATE sinter_tool CLI11::CLI11)
set_target_properties(sinter-cli PROPERTIES OUTPUT_NAME sinter)

# The tool's time goes to the compiler that it runs, so it is built for a quick build.
target_compile_options(sinter_tool PRIVATE $<$<NOT:$<CONFIG:Debug>>:-O1>)
target_compile_options(sinter-cli PRIVATE -O0)
target_precompile_headers(sinter_tool PRIVATE <algorithm> <cmath> <iostream> <set> host/text.hpp import/term.hpp)
set_source_files_properties(import/operators.cpp PROPERTIES COMPILE_OPTIONS -Og SKIP_PRECOMPILE_HEADERS ON)
