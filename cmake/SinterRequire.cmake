# Finds a package, or stops and says how to get it. Further arguments go to find_package.
macro(sinter_require package debian_package)
  find_package(${package} CONFIG QUIET ${ARGN})
  if(NOT ${package}_FOUND)
    sinter_missing_text(sinter_missing ${package} ${debian_package})
    message(FATAL_ERROR "${sinter_missing}")
  endif()
endmacro()

function(sinter_missing_text result package debian_package)
  string(CONCAT text "Sinter needs ${package}, which was not found. Install it (on Debian or Ubuntu: "
                     "sudo apt-get install ${debian_package}), or add its prefix to CMAKE_PREFIX_PATH.")
  set(${result} "${text}" PARENT_SCOPE)
endfunction()
