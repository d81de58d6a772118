if(NOT TARGET sinter-cli OR CMAKE_CROSSCOMPILING)
  return()
endif()

find_path(SINTER_NODE_TESTS test_abs/model.onnx PATHS /usr/share/libonnx-testdata/data/node
          DOC "ONNX's node tests, from libonnx-testdata or scripts/export_node_tests.py")
if(NOT SINTER_NODE_TESTS)
  message(FATAL_ERROR "The tests need ONNX's node tests. Install them (on Debian or Ubuntu: sudo apt-get install "
                      "libonnx-testdata), or set SINTER_NODE_TESTS.")
endif()

file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
add_executable(tool_test ${sources})
target_link_libraries(tool_test PRIVATE sinter_test_main sinter_tool)
target_compile_options(tool_test PRIVATE -O0)
target_precompile_headers(tool_test PRIVATE support.hpp)
target_compile_definitions(tool_test PRIVATE SINTER_TOOL="$<TARGET_FILE:sinter-cli>"
                                             SINTER_TESTS_DIR="${CMAKE_CURRENT_SOURCE_DIR}")
add_dependencies(tool_test sinter-cli)

set(environment CXX=${CMAKE_CXX_COMPILER} SINTER_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/cache
                POCL_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/cache/pocl
                SINTER_NODE_TESTS=${SINTER_NODE_TESTS} SINTER_SHARED_DIR=${SINTER_SHARED_DIR})
function(add_tool_test name)
  add_test(NAME tool.${name} COMMAND ${ARGN})
  set_tests_properties(tool.${name} PROPERTIES ENVIRONMENT "${environment}")
endfunction()

# For long tests of the importer or a device. They start first.
function(check_unoptimised name)
  set_property(TEST tool.${name} APPEND PROPERTY ENVIRONMENT CXXFLAGS=-O0)
  set_tests_properties(tool.${name} PROPERTIES COST 200)
endfunction()

add_tool_test(import tool_test --source-file-exclude=*compiled_test.cpp,*node_test.cpp
                               --test-suite-exclude=compiled_*,opencl*)
add_tool_test(dynamic tool_test --test-suite=compiled_dynamic)
add_tool_test(compiled tool_test --source-file=*compiled_test.cpp)
add_tool_test(verify tool_test --test-suite=compiled_split)
check_unoptimised(verify)
if(SINTER_THOROUGH_TESTS)
  add_tool_test(onnx_nodes tool_test --source-file=*node_test.cpp)
  check_unoptimised(onnx_nodes)
endif()
if(TARGET sinter::opencl)
  add_tool_test(opencl tool_test --test-suite=opencl)
  check_unoptimised(opencl)
  if(SINTER_THOROUGH_TESTS)
    add_tool_test(opencl_calibrate tool_test --test-suite=opencl_calibrate)
    check_unoptimised(opencl_calibrate)
  endif()
  if(SINTER_SHARED_DIR)
    add_tool_test(shared.opencl tool_test --test-suite=opencl_shared)
    check_unoptimised(shared.opencl)
  endif()
endif()

if(SINTER_SHARED_DIR)
  file(GLOB cases ${SINTER_SHARED_DIR}/cases/*/model.onnx)
  list(TRANSFORM cases REPLACE "/model.onnx$" "")
  add_tool_test(shared.cases sinter-cli check ${cases})
  file(GLOB models ${SINTER_SHARED_DIR}/models/*/model.onnx)
  foreach(model IN LISTS models)
    cmake_path(GET model PARENT_PATH folder)
    cmake_path(GET folder FILENAME name)
    set(flags "")
    if(EXISTS ${folder}/flags.txt)
      file(READ ${folder}/flags.txt flags)
      separate_arguments(flags UNIX_COMMAND "${flags}")
    endif()
    add_tool_test(shared.${name} sinter-cli check ${folder} ${flags})
  endforeach()
  # Their dimensions must stay dynamic.
  set_tests_properties(tool.shared.yunet_n_dynamic tool.shared.cases PROPERTIES FAIL_REGULAR_EXPRESSION "the shape of")

  # 500 frames from ONNX Runtime, with the state inside the session.
  find_package(Python3 REQUIRED COMPONENTS Interpreter)
  set(stream ${CMAKE_CURRENT_BINARY_DIR}/silero_stream)
  add_tool_test(shared.silero_frames Python3::Interpreter ${PROJECT_SOURCE_DIR}/scripts/make_data_sets.py silero
                ${SINTER_SHARED_DIR}/models/silero_vad/model.onnx ${stream})
  add_tool_test(shared.silero_stream sinter-cli check ${stream} --shape input=1x576 --shape state=2x1x128
                --const sr=16000 --state state=stateN)
  set_tests_properties(tool.shared.silero_frames PROPERTIES FIXTURES_SETUP silero_frames)
  set_tests_properties(tool.shared.silero_stream PROPERTIES FIXTURES_REQUIRED silero_frames
                       PASS_REGULAR_EXPRESSION "ok  .*500 data sets, carrying the state over 499 times")

  add_tool_test(shared.split_peers Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/split_peers_test.py
                $<TARGET_FILE:sinter-cli> ${SINTER_NODE_TESTS} ${SINTER_SHARED_DIR})
endif()

# sinter_add_model, on models that the build itself writes.
add_executable(write_model add_model/write_model.cpp)
target_include_directories(write_model PRIVATE .)
target_include_directories(write_model SYSTEM PRIVATE ${SINTER_PROTOZERO_INCLUDE_DIR})
target_link_libraries(write_model PRIVATE sinter::sinter sinter_warnings)
add_custom_command(OUTPUT layer.onnx retrained.onnx summing.onnx
                   COMMAND write_model layer.onnx -4
                   COMMAND write_model retrained.onnx -8
                   COMMAND write_model summing.onnx
                   DEPENDS write_model)
add_custom_target(written_models DEPENDS layer.onnx retrained.onnx summing.onnx)

sinter_add_test(add_model SOURCES add_model/add_model_test.cpp OPTIONS -O0)
sinter_add_model(add_model_test FILE ${CMAKE_CURRENT_BINARY_DIR}/layer.onnx SHAPE x=1x2)
sinter_add_model(add_model_test FILE ${CMAKE_CURRENT_BINARY_DIR}/layer.onnx NAME embedded EMBED SHAPE x=1x2 WEIGHT scale)
sinter_add_model(add_model_test FILE ${CMAKE_CURRENT_BINARY_DIR}/summing.onnx EMBED STATE total=next)
sinter_add_model(retrained_model FILE ${CMAKE_CURRENT_BINARY_DIR}/retrained.onnx EMBED SHAPE x=1x2)
foreach(step add_model_test_import_layer add_model_test_import_embedded add_model_test_import_summing
             retrained_model_import_retrained)
  add_dependencies(${step} written_models)
endforeach()
target_link_libraries(add_model_test PRIVATE retrained_model)
target_compile_definitions(add_model_test PRIVATE LAYER_WEIGHTS="${layer_WEIGHTS}")
