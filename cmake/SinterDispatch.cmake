# Through properties, which suit a target whichever signature of target_link_libraries it uses.
function(sinter_link target)
  foreach(property LINK_LIBRARIES INTERFACE_LINK_LIBRARIES)
    set_property(TARGET ${target} APPEND PROPERTY ${property} ${ARGN})
  endforeach()
endfunction()

# The mistake would show only on someone else's CPU. What TARGET inherits from its links is known only after configuring,
# so the kernels' source reports it.
function(sinter_refuse_native target kernels)
  string(TOUPPER "${CMAKE_BUILD_TYPE}" type)
  string(REGEX MATCH "-march=native" global "${CMAKE_CXX_FLAGS} ${CMAKE_CXX_FLAGS_${type}}")
  set(flags "${global} $<TARGET_PROPERTY:${target},COMPILE_FLAGS> $<TARGET_PROPERTY:${target},COMPILE_OPTIONS>")
  target_compile_definitions(${kernels} PRIVATE "$<$<BOOL:$<FILTER:${flags},INCLUDE,-march=native>>:SINTER_TIED_TO_THIS_CPU>")
endfunction()

# sinter_dispatch(TARGET HEADER policy.hpp MODEL Policy [DEPENDS target...])
#
# Compiles the kernels of a sinter::Dispatched model for SSE2, AVX2 and AVX-512, and adds them to TARGET. HEADER defines
# MODEL. They get TARGET's include folders, definitions and options. DEPENDS names the targets that generate HEADER.
function(sinter_dispatch target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "HEADER;MODEL" "DEPENDS")
  if(arg_UNPARSED_ARGUMENTS OR NOT DEFINED arg_HEADER OR NOT DEFINED arg_MODEL OR NOT TARGET ${target})
    message(FATAL_ERROR "Expected sinter_dispatch(TARGET HEADER model.hpp MODEL Type [DEPENDS ...]) for a target that "
                        "exists, but got: ${ARGV}")
  endif()
  sinter_link(${target} sinter::sinter)
  if(NOT CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64|amd64")
    return()
  endif()
  find_program(SINTER_GNU_LD NAMES x86_64-linux-gnu-ld.bfd ld.bfd DOC "GNU ld for the target, to isolate kernels")
  if(NOT CMAKE_EXECUTABLE_FORMAT STREQUAL "ELF" OR NOT SINTER_GNU_LD OR NOT CMAKE_OBJCOPY)
    message(FATAL_ERROR "Choosing the instruction set at run time needs an ELF platform, and GNU ld and objcopy. Install "
                        "them (on Debian or Ubuntu: sudo apt-get install binutils), or set SINTER_GNU_LD.")
  endif()

  cmake_path(ABSOLUTE_PATH arg_HEADER NORMALIZE OUTPUT_VARIABLE header)
  string(MAKE_C_IDENTIFIER "${arg_MODEL}" model)
  set(name ${target}_kernels_${model})
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/sinter_kernels/${name}")
  file(CONFIGURE OUTPUT "${folder}/kernels.cpp" @ONLY CONTENT [[
#ifdef SINTER_TIED_TO_THIS_CPU
#error "@target@ picks its instruction set at run time, but -march=native ties the rest of it to this CPU. Leave that flag out, or name the oldest CPU that you support, as in -march=x86-64-v2."
#else
#include "@header@"

#include <sinter/runtime/dispatch_kernels.hpp>

SINTER_DISPATCH_KERNELS(@arg_MODEL@);
#endif
]])

  # These follow TARGET's options, and override any there that would widen the set.
  set(sse2_flags -march=x86-64 -mno-avx)
  set(avx2_flags -march=x86-64-v3 -mno-avx512f)
  set(avx512_flags -march=x86-64-v4 -mprefer-vector-width=512)
  set(script "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/isolate.ld")
  set(objects "")
  foreach(set sse2 avx2 avx512)
    set(compiled ${name}_${set})
    add_library(${compiled} OBJECT EXCLUDE_FROM_ALL "${folder}/kernels.cpp")
    set_target_properties(${compiled} PROPERTIES POSITION_INDEPENDENT_CODE ON EXPORT_COMPILE_COMMANDS OFF
                                                 CXX_VISIBILITY_PRESET default UNITY_BUILD OFF)
    target_link_libraries(${compiled} PRIVATE sinter::sinter)
    target_include_directories(${compiled} SYSTEM PRIVATE "$<TARGET_PROPERTY:${target},INCLUDE_DIRECTORIES>")
    target_compile_definitions(${compiled} PRIVATE "$<TARGET_PROPERTY:${target},COMPILE_DEFINITIONS>")
    target_compile_features(${compiled} PRIVATE "$<TARGET_PROPERTY:${target},COMPILE_FEATURES>")
    list(JOIN ${set}_flags " " flags)
    target_compile_options(${compiled} PRIVATE "$<TARGET_PROPERTY:${target},COMPILE_OPTIONS>"
                           "SHELL:${flags} -fno-lto" $<$<CXX_COMPILER_ID:GNU>:-fno-gnu-unique>)
    cmake_language(EVAL CODE "cmake_language(DEFER CALL sinter_refuse_native [[${target}]] [[${compiled}]])")
    if(arg_DEPENDS)
      add_dependencies(${compiled} ${arg_DEPENDS})
    endif()

    # Every symbol but the entry becomes local, so no other file can be linked to this one's copy of anything.
    set(object "${folder}/${set}.o")
    add_custom_command(OUTPUT "${object}"
                       COMMAND "${SINTER_GNU_LD}" -r -T "${script}" "$<TARGET_OBJECTS:${compiled}>" -o "${object}.open"
                       COMMAND "${CMAKE_OBJCOPY}" --wildcard "--keep-global-symbol=_ZN6sinter6detail28kernels_from_sinter_dispatch*"
                               "${object}.open" "${object}"
                       DEPENDS ${compiled} "$<TARGET_OBJECTS:${compiled}>" "${script}"
                       BYPRODUCTS "${object}.open"
                       COMMENT "Isolating the ${set} kernels of ${arg_MODEL}"
                       VERBATIM)
    list(APPEND objects "${object}")
  endforeach()

  # A custom command runs only for targets of its own directory, which TARGET need not be.
  add_custom_target(${name} DEPENDS ${objects})
  add_dependencies(${target} ${name})
  target_sources(${target} PRIVATE ${objects})
  set_source_files_properties(${objects} TARGET_DIRECTORY ${target} PROPERTIES GENERATED TRUE EXTERNAL_OBJECT TRUE)
endfunction()
