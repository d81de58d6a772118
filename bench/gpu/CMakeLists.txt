# One source for each policy. They take long to compile, so they are built only when asked for by name.
foreach(policy cuda opencl)
  if(TARGET sinter::${policy})
    sinter_add_program(sinter-bench-${policy} EXCLUDE_FROM_ALL ${policy}.cpp)
    target_link_libraries(sinter-bench-${policy} PRIVATE sinter::${policy})
  endif()
endforeach()
