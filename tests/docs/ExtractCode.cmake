# Writes the C++ blocks of a Markdown page as a header, with all but their #include lines inside a namespace.
# A comment `<!-- compile: CODE -->` adds code that readers need not see, such as a function around a fragment.
#
#   cmake -DPAGE=... -DNAMESPACE=... -DHEADER=... -P ExtractCode.cmake

cmake_minimum_required(VERSION 3.25)

file(READ ${PAGE} rest)
set(code "")
while(rest MATCHES "\n(```cpp\n|<!-- compile:)(.*)")
  set(rest "${CMAKE_MATCH_2}")
  if(CMAKE_MATCH_1 STREQUAL "<!-- compile:")
    string(FIND "${rest}" "-->" length)
  else()
    string(FIND "${rest}" "\n```" length)
  endif()
  string(SUBSTRING "${rest}" 0 ${length} block)
  string(APPEND code "${block}\n\n")
endwhile()

string(REGEX MATCHALL "#include [^\n]+\n" includes "${code}")
list(JOIN includes "" includes)
string(REGEX REPLACE "#include [^\n]+\n" "" code "${code}")
file(WRITE ${HEADER} "#pragma once\n\n${includes}\nnamespace ${NAMESPACE} {\nnamespace sn = sinter;\n${code}}\n")
