# A project of its own, so that Sinter's build needs neither peer. compare.py builds it.

cmake_minimum_required(VERSION 3.25)
project(sinter_peers LANGUAGES CXX)

set(FOOTPRINT_MODELS "" CACHE STRING "Folders of models that each get a program footprint-sinter-NAME")

set(SINTER_BUILD_TOOL ON)
add_subdirectory(../.. sinter)

find_package(benchmark CONFIG REQUIRED)
find_package(onnxruntime CONFIG REQUIRED)
find_package(OpenVINO CONFIG REQUIRED COMPONENTS Runtime)

add_library(timer OBJECT main.cpp)
target_link_libraries(timer PUBLIC sinter_tool)
add_library(footprint OBJECT footprint.cpp)
target_link_libraries(footprint PUBLIC sinter::sinter)

# Programs of its own for each peer, so that neither runs on the other's libraries.
function(add_peer name library)
  add_library(engine-${name} OBJECT ${name}.cpp)
  target_link_libraries(engine-${name} PUBLIC sinter::sinter ${library})
  # A conda build runs on the newer libstdc++ that lies beside it, which the linker does not look at.
  target_link_options(engine-${name} INTERFACE LINKER:--allow-shlib-undefined)
  add_executable(bench-${name})
  target_link_libraries(bench-${name} PRIVATE timer engine-${name})
  add_executable(footprint-${name})
  target_link_libraries(footprint-${name} PRIVATE footprint engine-${name})
endfunction()

add_peer(onnxruntime onnxruntime::onnxruntime)
add_peer(openvino openvino::runtime)

add_executable(bench-floor floor.cpp ../machine.cpp)
target_link_libraries(bench-floor PRIVATE sinter::sinter benchmark::benchmark)
target_compile_options(bench-floor PRIVATE -march=native)

add_executable(bench-handwritten handwritten.cpp)
target_link_libraries(bench-handwritten PRIVATE sinter::sinter)
target_compile_options(bench-handwritten PRIVATE -O2 -march=native)

foreach(model IN LISTS FOOTPRINT_MODELS)
  cmake_path(GET model FILENAME name)
  add_executable(footprint-sinter-${name} sinter.cpp $<TARGET_OBJECTS:footprint>)
  target_compile_options(footprint-sinter-${name} PRIVATE -O2 -march=native)
  sinter_add_model(footprint-sinter-${name} FILE ${model} NAME subject)
endforeach()
