# A quick batch of random models. It needs a Python with the packages of scripts/requirements.txt.
if(NOT TARGET sinter-cli OR CMAKE_CROSSCOMPILING OR NOT Python3_EXECUTABLE)
  return()
endif()

# run.py compiles the driver itself. This target only tells clang-tidy how.
add_library(random_driver OBJECT EXCLUDE_FROM_ALL driver.cpp)
target_link_libraries(random_driver PRIVATE sinter_test_main)

set(includes "$<FILTER:$<TARGET_PROPERTY:sinter_test_main,INCLUDE_DIRECTORIES>,EXCLUDE,^/usr/include$>")
add_test(NAME random_models
         COMMAND ${Python3_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/run.py 0 32 --tool $<TARGET_FILE:sinter-cli>
                 --work ${CMAKE_CURRENT_BINARY_DIR}/work --include "${includes}"
         COMMAND_EXPAND_LISTS)
set_tests_properties(random_models PROPERTIES ENVIRONMENT CXX=${CMAKE_CXX_COMPILER})
