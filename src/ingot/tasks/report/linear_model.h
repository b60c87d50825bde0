#pragma once

#include <unordered_map>

#include "ingot/tasks/report/cases.h"

namespace ingot::tasks::report {

/// Linear regression if it has one output, and otherwise logistic regression. It shares no code
/// with the network, so a fault in training cannot hide by spoiling the baseline too.
class LinearModel {
 public:
  /// Takes its scales and its tokens from the cases.
  LinearModel(const Cases& known, std::int64_t outputs);

  /// By a bounded amount of work. Returns false, at once, if that is too little for these cases.
  bool fit(const Cases& known, std::uint64_t key);
  /// The number, or the probability of each class.
  std::vector<double> predict(const Case& one) const;

 private:
  struct Scale {
    double mean = 0;
    double spread = 1;
  };
  /// A feature's value, and its row of weights.
  struct Term {
    std::size_t row;
    float value;
  };

  template <class Value>
  static Scale scale_of(const Cases& cases, Value value);
  std::vector<Term> terms_of(const Case& one) const;
  /// Probabilities, or a standardized number.
  std::vector<float> apply(const std::vector<Term>& terms) const;

  std::size_t outputs_;
  Scale target_;
  std::vector<Scale> scales_;
  /// The rows of the tokens. They follow those of the bias and the numbers.
  std::unordered_map<std::int64_t, std::size_t> token_rows_;
  std::vector<float> weights_;
};

}  // namespace ingot::tasks::report
