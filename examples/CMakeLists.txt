sinter_require(Eigen3 libeigen3-dev)
sinter_require(nlohmann_json nlohmann-json3-dev)

sinter_add_program(digits digits/main.cpp)
target_link_libraries(digits PRIVATE Eigen3::Eigen nlohmann_json::nlohmann_json)

sinter_add_program(go1_policy go1_policy/main.cpp)
target_link_libraries(go1_policy PRIVATE nlohmann_json::nlohmann_json)

sinter_add_program(amplifier amplifier/main.cpp)
sinter_add_program(decoder decoder/main.cpp)

find_package(Threads REQUIRED)
sinter_add_program(coprocessor coprocessor/main.cpp)
target_link_libraries(coprocessor PRIVATE Eigen3::Eigen Threads::Threads)
target_compile_options(coprocessor PRIVATE -O1)

if(NOT SINTER_BUILD_TESTS)
  return()
endif()

# The count is scikit-learn's own, as train.py prints it.
add_test(NAME example.digits COMMAND digits model.safetensors samples.safetensors
         WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/digits)
set_tests_properties(example.digits PROPERTIES PASS_REGULAR_EXPRESSION " 248 of 256 held-out.*batch of 256 ")

add_test(NAME example.amplifier COMMAND amplifier 0.05)
add_test(NAME example.decoder COMMAND decoder)
add_test(NAME example.coprocessor COMMAND coprocessor)
set_tests_properties(example.coprocessor PROPERTIES PASS_REGULAR_EXPRESSION
                     "1 on coprocessor.*measured: [0-9.]+ GFLOP/s on the CPU and [0-9.]+ on.*conformance: ok")

if(SINTER_SHARED_DIR)
  find_package(Python3 REQUIRED COMPONENTS Interpreter)
  add_test(NAME example.go1_policy.convert
           COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/go1_policy/convert.py
                   ${SINTER_SHARED_DIR}/models/go1_policy go1)
  add_test(NAME example.go1_policy COMMAND go1_policy go1/weights.safetensors go1/data.safetensors)
  set_tests_properties(example.go1_policy.convert PROPERTIES FIXTURES_SETUP go1)
  set_tests_properties(example.go1_policy PROPERTIES FIXTURES_REQUIRED go1)
endif()
