#include "ingot/graph/variable.h"

#include <algorithm>

#include "ingot/base/format.h"
#include "ingot/base/lock.h"
#include "ingot/graph/elementwise.h"
#include "ingot/graph/leaves.h"
#include "ingot/graph/movement.h"
#include "ingot/graph/node.h"
#include "ingot/graph/promotion.h"

namespace ingot {
namespace {

std::string describe(const Variable& variable) {
  return variable.name().empty() ? "the variable" : fmt::format("'{}'", variable.name());
}

Tensor conform(std::string_view function, const Variable& variable, const Operand& value) {
  if (value.weak())
    return broadcast_to(promoting::number_as(function, value, variable.dtype()), variable.shape());
  if (type_of(value) != type_of(variable)) {
    fail("{}: {} is {}, but its new value is {}.", function, describe(variable),
         to_string(type_of(variable)), to_string(type_of(value)));
  }
  return value;
}

}  // namespace

Variable::Variable(const Tensor& tensor) : Tensor(tensor) {
  if (node().op != Op::variable) {
    fail("Expected a variable, got a tensor made by {}.", to_string(node().op));
  }
}

const std::string& Variable::name() const { return node().attributes.text; }

Tensor Variable::value() const {
  VariableState& state = *node().attributes.state;
  const std::size_t bytes = size().value() * size_of(dtype());
  const Lock<std::shared_mutex, std::shared_lock> lock(state.mutex);
  return from_bytes({state.storage.on_host().get(), bytes}, shape(), dtype());
}

void Variable::assign(const Operand& value) const {
  const Tensor source = eval(conform("assign", *this, value));
  VariableState& state = *node().attributes.state;
  const Lock lock(state.mutex);
  state.storage.assign(source.bytes());
}

Variable variable(const Operand& initial, std::string name) {
  const Tensor value = eval(initial);
  const auto bytes = std::ssize(value.bytes());
  const auto state = std::make_shared<VariableState>(allocate(bytes), bytes);
  state->storage.assign(value.bytes());
  return Variable(make(
      Op::variable, {},
      {.dtype = value.dtype(), .dims = value.shape(), .text = std::move(name), .state = state}));
}

Update::Update(const Variable& variable, const Operand& value)
    : variable(variable), value(conform("update", variable, value)) {}

Updates::Updates(std::initializer_list<Update> updates) {
  for (const Update& update : updates) add(update);
}

void Updates::add(Update update) {
  const auto repeats = [&](const Update& u) {
    return u.variable.is(update.variable) && u.value.is(update.value);
  };
  if (std::ranges::any_of(updates_, repeats)) return;
  if (contains(update.variable)) {
    throw Error(fmt::format("update: {} is updated twice.", describe(update.variable)),
                "Combine the two into one new value.", update.value.node().site);
  }
  updates_.push_back(std::move(update));
}

bool Updates::contains(const Tensor& variable) const {
  return std::ranges::any_of(updates_, [&](const Update& u) { return u.variable.is(variable); });
}

Updates& Updates::operator|=(const Updates& other) {
  for (const Update& update : other) add(update);
  return *this;
}

}  // namespace ingot
