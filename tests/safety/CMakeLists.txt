sinter_add_test(safety SOURCES threads_test.cpp stack_test.cpp)

# scripts/sanitize.sh compiles this itself. The target only tells clang-tidy how.
add_library(sanitizer_allocations OBJECT EXCLUDE_FROM_ALL sanitizer_allocations.cpp)
target_link_libraries(sanitizer_allocations PRIVATE sinter_test_main)

# The error bounds on all 2^32 floats. It is slow, so it is no test.
add_custom_target(check_every_float COMMAND exhaustive USES_TERMINAL)
