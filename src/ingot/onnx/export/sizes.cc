#include "ingot/onnx/export/sizes.h"

#include <algorithm>

namespace ingot::onnx::exporting {
namespace {

/// A `Dim` shows its structure only as its canonical text, such as "2 * max(time - 1, 0) + 1". No
/// name holds a character of that syntax, or starts with a digit.
class SizeFormula {
 public:
  SizeFormula(Builder& out, const Dim& size) : out_(out), text_(to_string(size)) {}

  std::string sum() {
    std::string total = term();
    while (comes(" + ") || comes(" - ")) {
      const bool adds = comes(" + ");
      take(adds ? " + " : " - ");
      total = out_.shared(adds ? "Add" : "Sub", {total, term()});
    }
    return total;
  }

 private:
  bool comes(std::string_view word) const { return text_.compare(at_, word.size(), word) == 0; }
  bool comes_digit() const { return text_[at_] >= '0' && text_[at_] <= '9'; }
  bool take(std::string_view word) {
    if (!comes(word)) return false;
    at_ += word.size();
    return true;
  }

  std::string term() {
    std::string total = factor();
    while (take(" * ")) total = out_.shared("Mul", {total, factor()});
    return total;
  }

  std::string factor() {
    if (take("-")) return out_.shared("Neg", {factor()});
    if (take("min(")) return extreme("Min");
    if (take("max(")) return extreme("Max");
    if (take("(")) return quotient();
    const bool is_number = comes_digit();
    const std::string word = text_.substr(at_, text_.find_first_of(" ,)", at_) - at_);
    at_ += word.size();
    return is_number ? out_.ints({std::stoll(word)}) : out_.named_size(word);
  }

  std::string extreme(const char* op) {
    const std::string first = sum();
    take(", ");
    const std::string second = sum();
    take(")");
    return out_.shared(op, {first, second});
  }

  /// Or a sum that is in brackets as the operand of one.
  std::string quotient() {
    std::string value = sum();
    if (take(" / ")) {
      const bool may_be_zero = !comes_digit();
      value = integer_division(out_, Op::floor_divide, value, factor(), may_be_zero);
    }
    take(")");
    return value;
  }

  Builder& out_;
  std::string text_;
  std::size_t at_ = 0;
};

}  // namespace

std::string size_vector(Builder& out, const Shape& sizes) {
  if (std::ranges::all_of(sizes, &Dim::is_constant)) return out.ints(evaluate(sizes, {}));
  Names parts;
  for (const Dim& size : sizes)
    parts.push_back(size.is_constant() ? out.ints({size.value()}) : SizeFormula(out, size).sum());
  return parts.size() == 1 ? parts[0] : out.shared("Concat", parts, {{"axis", 0}});
}

std::string counting(Builder& out, const Dim& count) {
  const std::string end = count.is_constant()
                              ? out.scalar(count.value(), int64)
                              : out.shared("Squeeze", {size_vector(out, {count}), out.ints({0})});
  return out.shared("Range", {out.scalar(0, int64), end, out.scalar(1, int64)});
}

std::string integer_division(Builder& out, Op op, const std::string& a, const std::string& b,
                             bool may_be_zero) {
  if (may_be_zero) {
    const std::string zero = out.shared("Equal", {b, out.scalar(0, int64)});
    const std::string safe = out.shared("Where", {zero, out.scalar(1, int64), b});
    return out.shared("Where",
                      {zero, out.scalar(0, int64), integer_division(out, op, a, safe, false)});
  }
  // Mod has the sign of the divisor, but Div rounds toward zero.
  const std::string rest = out.shared("Mod", {a, b});
  return op == Op::remainder ? rest : out.shared("Div", {out.shared("Sub", {a, rest}), b});
}

}  // namespace ingot::onnx::exporting
