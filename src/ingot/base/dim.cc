#include "ingot/base/dim.h"

#include <algorithm>
#include <iterator>

#include "ingot/base/format.h"

namespace ingot {
namespace {

std::int64_t checked_add(std::int64_t a, std::int64_t b) {
  std::int64_t result = 0;
  if (__builtin_add_overflow(a, b, &result)) fail("A size is too large: {} + {}.", a, b);
  return result;
}

std::int64_t checked_multiply(std::int64_t a, std::int64_t b) {
  std::int64_t result = 0;
  if (__builtin_mul_overflow(a, b, &result)) fail("A size is too large: {} * {}.", a, b);
  return result;
}

std::int64_t floor_quotient(std::int64_t a, std::int64_t b) {
  if (b == 0) return 0;
  if (b == -1) return checked_multiply(a, b);  // dividing the least number by it would trap
  return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
}

}  // namespace

/// A factor that the polynomial does not look into. Its text is its identity.
struct Dim::Atom {
  enum class Kind : std::uint8_t { name, quotient, min, max };
  Kind kind;
  std::string text;
  Dim a = {}, b = {};

  bool operator==(const Atom& other) const { return text == other.text; }
  auto operator<=>(const Atom& other) const { return text <=> other.text; }

  std::int64_t evaluate(const Sizes& sizes) const {
    switch (kind) {
      case Kind::quotient: return floor_quotient(a.evaluate(sizes), b.evaluate(sizes));
      case Kind::min: return std::min(a.evaluate(sizes), b.evaluate(sizes));
      case Kind::max: return std::max(a.evaluate(sizes), b.evaluate(sizes));
      case Kind::name: break;
    }
    const auto found = sizes.find(text);
    if (found == sizes.end()) fail("The size '{}' is not known here: only a call gives it.", text);
    return found->second;
  }

  bool never_negative() const {
    if (kind == Kind::max) return a.never_negative() || b.never_negative();
    return a.never_negative() && b.never_negative();
  }

  static Dim extreme(Kind kind, const Dim& a, const Dim& b) {
    std::string first = to_string(a);
    std::string second = to_string(b);
    if (second < first) std::swap(first, second);
    const char* name = kind == Kind::min ? "min" : "max";
    return Dim(Atom{kind, fmt::format("{}({}, {})", name, first, second), a, b});
  }
};

struct Dim::Term {
  std::int64_t coefficient;
  std::vector<Atom> atoms;  // sorted

  bool operator==(const Term&) const = default;
};

Dim::Dim(const std::string& name) : Dim(Atom{Atom::Kind::name, name}) {
  if (name.empty() || name.find_first_of("()[]+-*/, ") != std::string::npos ||
      (name[0] >= '0' && name[0] <= '9')) {
    fail("'{}' cannot name a dimension: use a word, such as 'batch'.", printable(name));
  }
}

Dim::Dim(Atom atom) : terms_(std::make_shared<std::vector<Term>>(1, Term{1, {std::move(atom)}})) {}

/// The canonical form: like terms merged, zeros dropped, the rest sorted.
Dim Dim::sum(std::vector<Term> terms) {
  std::ranges::sort(terms, {}, &Term::atoms);
  Dim result;
  std::vector<Term> merged;
  for (Term& term : terms) {
    if (term.atoms.empty()) {
      result.constant_ = checked_add(result.constant_, term.coefficient);
    } else if (!merged.empty() && merged.back().atoms == term.atoms) {
      merged.back().coefficient = checked_add(merged.back().coefficient, term.coefficient);
    } else {
      merged.push_back(std::move(term));
    }
  }
  std::erase_if(merged, [](const Term& term) { return term.coefficient == 0; });
  if (!merged.empty()) result.terms_ = std::make_shared<std::vector<Term>>(std::move(merged));
  return result;
}

/// Every nonzero term, the constant last.
std::vector<Dim::Term> Dim::terms() const {
  std::vector<Term> result = terms_ ? *terms_ : std::vector<Term>();
  if (constant_ != 0) result.push_back({constant_, {}});
  return result;
}

std::int64_t Dim::evaluate(const Sizes& sizes) const {
  if (is_constant()) return constant_;
  std::int64_t total = constant_;
  for (const Term& term : *terms_) {
    std::int64_t value = term.coefficient;
    for (const Atom& atom : term.atoms) value = checked_multiply(value, atom.evaluate(sizes));
    total = checked_add(total, value);
  }
  return total;
}

std::optional<std::string> Dim::name() const {
  if (is_constant() || constant_ != 0 || terms_->size() != 1) return std::nullopt;
  const auto& [coefficient, atoms] = terms_->front();
  if (coefficient != 1 || atoms.size() != 1 || atoms[0].kind != Atom::Kind::name) return {};
  return atoms[0].text;
}

void Dim::collect_names(std::set<std::string>& names) const {
  if (is_constant()) return;
  for (const Term& term : *terms_) {
    for (const Atom& atom : term.atoms) {
      if (atom.kind == Atom::Kind::name) names.insert(atom.text);
      atom.a.collect_names(names);
      atom.b.collect_names(names);
    }
  }
}

bool Dim::never_negative() const {
  if (is_constant() || constant_ < 0) return constant_ >= 0;
  return std::ranges::all_of(*terms_, [](const Term& term) {
    return term.coefficient > 0 && std::ranges::all_of(term.atoms, &Atom::never_negative);
  });
}

std::optional<Dim::Operation> Dim::last_operation() const {
  using Kind = Operation::Kind;
  if (is_constant()) return {};
  std::vector<Term> others = terms();
  Term last = others.back();
  others.pop_back();
  if (!others.empty()) return Operation{Kind::sum, sum(others), sum({last})};
  const Atom atom = last.atoms.back();
  last.atoms.pop_back();
  if (const Dim rest = sum({last}); rest != 1) return Operation{Kind::product, rest, Dim(atom)};
  switch (atom.kind) {
    case Atom::Kind::quotient: return Operation{Kind::quotient, atom.a, atom.b};
    case Atom::Kind::min: return Operation{Kind::min, atom.a, atom.b};
    case Atom::Kind::max: return Operation{Kind::max, atom.a, atom.b};
    case Atom::Kind::name: break;
  }
  return {};
}

bool operator==(const Dim& a, const Dim& b) {
  if (a.constant_ != b.constant_) return false;
  return a.terms_ == b.terms_ || (a.terms_ && b.terms_ && *a.terms_ == *b.terms_);
}

Dim operator+(const Dim& a, const Dim& b) {
  if (a.is_constant() || b.is_constant()) {
    Dim result = a.is_constant() ? b : a;
    result.constant_ = checked_add(a.constant_, b.constant_);
    return result;
  }
  std::vector<Dim::Term> terms = a.terms();
  std::ranges::move(b.terms(), std::back_inserter(terms));
  return Dim::sum(std::move(terms));
}

Dim operator*(const Dim& a, const Dim& b) {
  if (a.is_constant() && b.is_constant()) return checked_multiply(a.constant_, b.constant_);
  if (a == 1 || b == 1) return a == 1 ? b : a;
  std::vector<Dim::Term> terms;
  for (const Dim::Term& x : a.terms()) {
    for (const Dim::Term& y : b.terms()) {
      terms.push_back({checked_multiply(x.coefficient, y.coefficient), {}});
      std::ranges::merge(x.atoms, y.atoms, std::back_inserter(terms.back().atoms));
    }
  }
  return Dim::sum(std::move(terms));
}

Dim operator/(const Dim& a, const Dim& b) {
  if (b == 0) fail("A size cannot be divided by zero: {} / 0.", a);
  if (a.is_constant() && b.is_constant()) return floor_quotient(a.constant_, b.constant_);
  if (a == b) return 1;

  // floor((q * b + r) / b) = q + floor(r / b), so terms that b divides leave the quotient.
  std::vector<Dim::Term> whole;
  std::vector<Dim::Term> rest;
  const std::vector<Dim::Term> divisor = b.terms();
  for (Dim::Term& term : a.terms()) {
    const std::int64_t times = floor_quotient(term.coefficient, divisor[0].coefficient);
    if (divisor.size() == 1 && term.coefficient % divisor[0].coefficient == 0 &&
        std::ranges::includes(term.atoms, divisor[0].atoms)) {
      whole.push_back({times, {}});
      std::ranges::set_difference(term.atoms, divisor[0].atoms,
                                  std::back_inserter(whole.back().atoms));
    } else {
      rest.push_back(std::move(term));
    }
  }
  const Dim q = Dim::sum(std::move(whole));
  const Dim r = Dim::sum(std::move(rest));
  if (r == 0) return q;
  if (r.is_constant() && b.is_constant()) return q + r / b;
  const auto operand = [](const Dim& d) {
    return d.is_constant() || d.name() ? to_string(d) : fmt::format("({})", d);
  };
  const std::string text = fmt::format("({} / {})", operand(r), operand(b));
  return q + Dim(Dim::Atom{Dim::Atom::Kind::quotient, text, r, b});
}

Dim min(const Dim& a, const Dim& b) {
  if ((b - a).never_negative()) return a;
  if ((a - b).never_negative()) return b;
  return Dim::Atom::extreme(Dim::Atom::Kind::min, a, b);
}

Dim max(const Dim& a, const Dim& b) {
  if ((b - a).never_negative()) return b;
  if ((a - b).never_negative()) return a;
  return Dim::Atom::extreme(Dim::Atom::Kind::max, a, b);
}

std::string to_string(const Dim& dim) {
  if (dim.is_constant()) return std::to_string(dim.constant_);
  std::string text;
  for (const auto& [coefficient, atoms] : dim.terms()) {
    if (!text.empty()) text += coefficient < 0 ? " - " : " + ";
    if (text.empty() && coefficient < 0) text += '-';
    std::vector<std::string> factors;
    if (std::abs(coefficient) != 1 || atoms.empty()) {
      factors.push_back(std::to_string(std::abs(coefficient)));
    }
    for (const Dim::Atom& atom : atoms) factors.push_back(atom.text);
    text += join(factors, " * ");
  }
  return text;
}

std::string to_string(const Shape& shape) { return fmt::format("[{}]", join(shape)); }

Dim product(const Shape& shape) {
  Dim result = 1;
  for (const Dim& dim : shape) result = result * dim;
  return result;
}

std::vector<std::int64_t> evaluate(const Shape& shape, const Sizes& sizes) {
  std::vector<std::int64_t> result;
  result.reserve(shape.size());
  for (const Dim& dim : shape) result.push_back(dim.evaluate(sizes));
  return result;
}

}  // namespace ingot
