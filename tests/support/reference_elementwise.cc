#include <cmath>
#include <stdexcept>

#include "ingot/graph/node.h"
#include "support/reference.h"

namespace ingot::testing {
namespace {

double exact(Op op, double a, double b, double c) {
  const auto truth = [](bool holds) { return holds ? 1.0 : 0.0; };
  const bool nan = std::isnan(a) || std::isnan(b);
  switch (op) {
    case Op::copy:
    case Op::stop_gradient:
    case Op::cast: return a;
    case Op::negative: return -a;
    case Op::abs: return std::abs(a);
    case Op::sign: return std::isnan(a) ? a : truth(a > 0) - truth(a < 0);
    case Op::relu: return a < 0 ? 0 : a;
    case Op::floor: return std::floor(a);
    case Op::ceil: return std::ceil(a);
    case Op::round: return std::nearbyint(a);
    case Op::sqrt: return std::sqrt(a);
    case Op::exp: return std::exp(a);
    case Op::expm1: return std::expm1(a);
    case Op::log: return std::log(a);
    case Op::log1p: return std::log1p(a);
    case Op::tanh: return std::tanh(a);
    case Op::sigmoid: return static_cast<double>(1 / (1 + std::exp(-static_cast<long double>(a))));
    case Op::erf: return std::erf(a);
    case Op::erfc: return std::erfc(a);
    case Op::sin: return std::sin(a);
    case Op::cos: return std::cos(a);
    case Op::add: return a + b;
    case Op::subtract: return a - b;
    case Op::multiply: return a * b;
    case Op::divide: return a / b;
    case Op::chain: return a == 0 ? 0 : a * b;
    case Op::pow: return std::pow(a, b);
    case Op::logaddexp:
      return a == b ? a + std::log(2) : std::fmax(a, b) + std::log1p(std::exp(-std::abs(a - b)));
    case Op::maximum: return nan ? NAN : std::fmax(a, b);
    case Op::minimum: return nan ? NAN : std::fmin(a, b);
    case Op::equal: return truth(a == b);
    case Op::not_equal: return truth(a != b);
    case Op::less: return truth(a < b);
    case Op::less_equal: return truth(a <= b);
    case Op::where: return a != 0 ? b : c;
    default: throw std::logic_error("no reference for " + std::string(to_string(op)));
  }
}

}  // namespace

double reference_element(const Node& node, const std::vector<double>& operands) {
  const double value = exact(node.op, operands[0], operands[operands.size() / 2], operands.back());
  const DType dtype = node.results[0].dtype;
  return dtype == float32 || dtype == float64 ? value : Scalar(value).astype(dtype).real();
}

}  // namespace ingot::testing
