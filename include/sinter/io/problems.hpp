#pragma once

#include <string>
#include <string_view>

#include <sinter/core/error.hpp>

#include <sinter/core/attributes.hpp>

namespace sinter::detail {

/// Collects everything that is wrong with an input, so that one error can list it all.
class Problems {
 public:
  SINTER_COLD void add(std::string_view problem) {
    constexpr int most_listed = 1000;
    if (++count_ <= most_listed) lines_.append("\n  ").append(problem);
    if (count_ == most_listed + 1) lines_.append("\n  and more");
  }

  SINTER_COLD void throw_if_any(std::string_view headline) const {
    if (count_ == 0) return;
    std::string message = "sinter: ";
    message.append(headline).append(" (").append(std::to_string(count_));
    throw Error(message.append(count_ == 1 ? " problem):" : " problems):").append(lines_));
  }

 private:
  std::string lines_;
  int count_ = 0;
};

}  // namespace sinter::detail
