# libFuzzer targets for the readers, which scripts/fuzz.sh builds and runs. Other builds only list the sources, so that
# tools find their flags in compile_commands.json.

if(NOT TARGET sinter_tool)
  return()
endif()
set(tool ${PROJECT_SOURCE_DIR}/tools/sinter)

add_library(fuzz_flags INTERFACE)
target_include_directories(fuzz_flags INTERFACE ${tool} ../tool)
target_include_directories(fuzz_flags SYSTEM INTERFACE ${SINTER_PROTOZERO_INCLUDE_DIR})
target_link_libraries(fuzz_flags INTERFACE sinter::sinter sinter_warnings nlohmann_json::nlohmann_json)

add_executable(write_seeds EXCLUDE_FROM_ALL write_seeds.cpp)
target_link_libraries(write_seeds PRIVATE fuzz_flags)
target_compile_options(write_seeds PRIVATE -O0)
target_compile_definitions(write_seeds PRIVATE SINTER_NODE_TESTS="/usr/share/libonnx-testdata/data/node")

foreach(reader config onnx safetensors)
  add_executable(${reader}_fuzzer EXCLUDE_FROM_ALL ${reader}_fuzzer.cpp)
  target_link_libraries(${reader}_fuzzer PRIVATE fuzz_flags)
  if(SINTER_FUZZ)
    set(sanitize -fsanitize=fuzzer,address,undefined,float-cast-overflow -fno-sanitize-recover=all)
    target_compile_options(${reader}_fuzzer PRIVATE ${sanitize} -O1 -gline-tables-only -UNDEBUG -D_GLIBCXX_ASSERTIONS)
    target_link_options(${reader}_fuzzer PRIVATE ${sanitize})
  endif()
endforeach()
target_sources(onnx_fuzzer PRIVATE protobuf_mutator.cpp)

if(SINTER_FUZZ)
  file(GLOB importer CONFIGURE_DEPENDS ${tool}/import/*.cpp ${tool}/onnx/*.cpp)
  target_sources(onnx_fuzzer PRIVATE ${importer} ${tool}/host/files.cpp ${tool}/host/text.cpp)
  set_source_files_properties(${tool}/import/operators.cpp PROPERTIES COMPILE_OPTIONS -O0)
endif()
