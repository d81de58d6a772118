#pragma once

#include <fstream>
#include <sstream>
#include <string>

/// Whether a file, named from the top of the checkout, has this text.
inline bool says(const char* page, const std::string& text) {
  std::ostringstream content;
  content << std::ifstream(page).rdbuf();
  return content.str().find(text) != std::string::npos;
}
