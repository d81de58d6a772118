include(${CMAKE_CURRENT_LIST_DIR}/SinterDispatch.cmake)

# The name that `sinter import` gives a file. CMake needs it before the tool has been built.
function(sinter_model_name file result)
  cmake_path(GET file STEM LAST_ONLY name)
  if(name STREQUAL "model")
    cmake_path(GET file PARENT_PATH folder)
    cmake_path(GET folder FILENAME name)
  endif()
  string(REGEX REPLACE "([a-z])([A-Z])" "\\1_\\2" name "${name}")
  string(TOLOWER "${name}" name)
  string(REGEX MATCHALL "[a-z0-9]+" words "${name}")
  if(NOT words MATCHES "^[a-z]")
    list(PREPEND words model)
  endif()
  list(JOIN words _ name)
  set(${result} "${name}" PARENT_SCOPE)
endfunction()

# sinter_add_model(TARGET FILE model.onnx [NAME name] [EMBED] [DISPATCH]
#                  [SHAPE input=1x576...] [CONST input=16000...] [WEIGHT name...] [BOUND input=512...]
#                  [STATE input=output...])
#
# Imports an ONNX model when TARGET is built. TARGET can then include <NAME.hpp>, which defines models::NAME::Model.
# With EMBED, models::NAME::weights() gives the weights. Either way, NAME_WEIGHTS is set to the safetensors file.
# With DISPATCH, `load` picks SSE2, AVX2 or AVX-512 at run time.
# If there is no such target yet, it becomes a library for others to link.
function(sinter_add_model target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "EMBED;DISPATCH" "FILE;NAME" "SHAPE;CONST;WEIGHT;BOUND;STATE")
  if(arg_UNPARSED_ARGUMENTS OR arg_KEYWORDS_MISSING_VALUES OR NOT DEFINED arg_FILE)
    message(FATAL_ERROR "Expected sinter_add_model(TARGET FILE model.onnx [NAME name] [EMBED] [DISPATCH] "
                        "[SHAPE ...] [CONST ...] [WEIGHT ...] [BOUND ...] [STATE ...]), but got: ${ARGV}")
  endif()
  if(NOT TARGET nlohmann_json::nlohmann_json) # The project may bring its own.
    sinter_require(nlohmann_json nlohmann-json3-dev GLOBAL)
  endif()
  if(COMMAND sinter_add_tool AND NOT (TARGET sinter::sinter-cli OR SINTER_EXECUTABLE OR CMAKE_CROSSCOMPILING))
    sinter_add_tool(EXCLUDE_FROM_ALL)
  endif()
  if(SINTER_EXECUTABLE)
    set(tool "${SINTER_EXECUTABLE}")
    if(IS_DIRECTORY "${tool}" OR NOT (EXISTS "${tool}" OR TARGET "${tool}"))
      message(WARNING "SINTER_EXECUTABLE should be the path of the sinter program, but ${tool} is no file.")
    endif()
  elseif(TARGET sinter::sinter-cli AND NOT CMAKE_CROSSCOMPILING)
    set(tool sinter::sinter-cli)
  else()
    message(FATAL_ERROR "sinter_add_model needs the sinter tool. Install Sinter with SINTER_BUILD_TOOL on, or, as "
                        "cross-compiling always needs, set SINTER_EXECUTABLE to a sinter that runs on this machine.")
  endif()

  cmake_path(ABSOLUTE_PATH arg_FILE NORMALIZE OUTPUT_VARIABLE model)
  if(IS_DIRECTORY "${model}")
    cmake_path(APPEND model model.onnx)
  endif()
  get_source_file_property(generated "${model}" GENERATED)
  if(NOT EXISTS "${model}" AND NOT generated)
    message(WARNING "sinter_add_model: ${model} does not exist, so the build fails unless something makes it.")
  endif()
  set(name "${arg_NAME}")
  if(name STREQUAL "")
    sinter_model_name("${model}" name)
  endif()

  set(folder "${CMAKE_CURRENT_BINARY_DIR}/sinter_models/${target}")
  set(outputs "${folder}/${name}.safetensors")
  set(flags "")
  if(arg_EMBED)
    list(APPEND outputs "${folder}/${name}_weights.cpp")
    list(APPEND flags --embed)
  endif()
  if(arg_DISPATCH)
    list(APPEND flags --dispatch)
  endif()
  foreach(kind SHAPE CONST WEIGHT BOUND STATE)
    string(TOLOWER ${kind} flag)
    list(TRANSFORM arg_${kind} PREPEND --${flag}=)
    list(APPEND flags ${arg_${kind}})
  endforeach()

  # The header is a by-product: new weights leave it untouched, and so recompile nothing.
  add_custom_command(OUTPUT ${outputs}
                     BYPRODUCTS "${folder}/${name}.hpp"
                     COMMAND "${tool}" import "${model}" -o "${folder}" --name "${name}" --depfile --force ${flags}
                     DEPENDS "${tool}" "${model}"
                     DEPFILE "${folder}/${name}.d"
                     COMMENT "Importing ${name}"
                     VERBATIM)

  if(NOT TARGET ${target})
    message(STATUS "sinter_add_model: there is no target ${target} yet, so it becomes a library")
    add_library(${target} STATIC)
    file(CONFIGURE OUTPUT "${folder}/library.cpp" CONTENT "// A library needs a source file.\n")
    target_sources(${target} PRIVATE "${folder}/library.cpp")
  endif()
  # A custom command runs only for targets of its own directory, which TARGET need not be.
  add_custom_target(${target}_import_${name} DEPENDS ${outputs})
  add_dependencies(${target} ${target}_import_${name})
  if(arg_EMBED)
    target_sources(${target} PRIVATE "${folder}/${name}_weights.cpp")
    set_source_files_properties("${folder}/${name}_weights.cpp" TARGET_DIRECTORY ${target} PROPERTIES GENERATED TRUE)
  endif()
  target_include_directories(${target} PUBLIC "$<BUILD_INTERFACE:${folder}>")
  sinter_link(${target} sinter::sinter nlohmann_json::nlohmann_json)
  if(arg_DISPATCH)
    sinter_dispatch(${target} HEADER "${folder}/${name}.hpp" MODEL models::${name}::Model DEPENDS ${target}_import_${name})
  endif()
  set(${name}_WEIGHTS "${folder}/${name}.safetensors" PARENT_SCOPE)
endfunction()
