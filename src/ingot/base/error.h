#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

#include "ingot/base/site.h"

namespace ingot {

/// Everything that Ingot throws: the cause, the user's line where one is known, and a remedy.
class Error : public std::runtime_error {
 public:
  explicit Error(std::string_view cause, std::string_view remedy = {},
                 const Site& site = Site::current());
};

/// A file or setting that the user supplied is at fault, rather than the program.
class InputError : public Error {
 public:
  explicit InputError(std::string_view cause, std::string_view remedy = {})
      : Error(cause, remedy, Site()) {}
};

}  // namespace ingot
