sinter_require(benchmark libbenchmark-dev)
sinter_require(Eigen3 libeigen3-dev)

sinter_add_program(sinter-bench main.cpp machine.cpp row_workloads.cpp dense_workloads.cpp eigen_rows.cpp
                   eigen_dense.cpp)
target_link_libraries(sinter-bench PRIVATE benchmark::benchmark Eigen3::Eigen)
set_source_files_properties(main.cpp PROPERTIES COMPILE_DEFINITIONS
  "SINTER_BENCH_BUILD=\"${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION} $<CONFIG>, Eigen ${Eigen3_VERSION}\"")

sinter_add_program(sinter-twins twins.cpp)
target_link_libraries(sinter-twins PRIVATE benchmark::benchmark)

# The subjects of compile_time.py, at their smallest, so that they keep compiling.
sinter_add_program(compile_time_mlp compile_time/mlp.cpp)
sinter_add_program(compile_time_encoder compile_time/encoder.cpp)
target_compile_definitions(compile_time_encoder PRIVATE LAYERS=2)

add_subdirectory(gpu)

if(SINTER_BUILD_TESTS)
  # Listing the benchmarks checks every implementation's values, and times nothing.
  add_test(NAME bench.values COMMAND sinter-bench --benchmark_list_tests)
  add_test(NAME bench.twins COMMAND sinter-twins --benchmark_list_tests)
endif()
