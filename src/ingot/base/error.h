#pragma once

#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>

#include "ingot/base/site.h"

namespace ingot {

/// What code tests to tell errors apart. Add a kind where a caller must recognize a new failure.
enum class ErrorKind : std::uint8_t {
  general,
  input,            ///< an `InputError`
  bad_line,         ///< an `InputError` that names a line of a data file
  other_rank,       ///< a `FailedElsewhere`
  loss_not_finite,  ///< the check in a `TrainingStep`
  too_few_values,   ///< batch norm got one value per channel in training
};

/// Everything that Ingot throws. `what()` shows the cause, the site and the remedy to a person;
/// code reads the fields, and never searches that text.
class Error : public std::runtime_error {
 public:
  explicit Error(std::string_view cause, std::string_view remedy = {},
                 const Site& site = Site::current(), ErrorKind kind = ErrorKind::general);

  ErrorKind kind() const { return fields_->kind; }
  const std::string& cause() const { return fields_->cause; }
  /// The user's line that is to blame, if one is known.
  const Site& site() const { return fields_->site; }
  /// Details, and what to do about it. It may be empty.
  const std::string& remedy() const { return fields_->remedy; }

  /// A copy whose cause begins with `context` and a colon.
  Error within(std::string_view context) const;
  /// A copy whose remedy has one more line.
  Error with_remedy(std::string_view line) const;

 private:
  struct Fields {
    ErrorKind kind;
    std::string cause;
    Site site;
    std::string remedy;
  };
  std::shared_ptr<const Fields> fields_;  // shared, since copying an exception must not throw
};

/// A file or setting that the user supplied is at fault, rather than the program.
class InputError : public Error {
 public:
  explicit InputError(std::string_view cause, std::string_view remedy = {},
                      ErrorKind kind = ErrorKind::input)
      : Error(cause, remedy, Site(), kind) {}
  /// Blames `error` on the user's input.
  explicit InputError(const Error& error)
      : Error(error.cause(), error.remedy(), error.site(),
              error.kind() == ErrorKind::general ? ErrorKind::input : error.kind()) {}
};

/// A call failed on another rank, whose message this repeats. No variable has changed on any rank.
class FailedElsewhere : public Error {
 public:
  explicit FailedElsewhere(std::string_view message)
      : Error(message, {}, Site(), ErrorKind::other_rank) {}
};

}  // namespace ingot
