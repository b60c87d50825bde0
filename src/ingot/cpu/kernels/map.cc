#include "ingot/cpu/formula/evaluator.h"

namespace ingot::cpu {

Kernel map_kernel(const Step& step, const Loader& loader) {
  const auto bytecode = std::make_shared<const Bytecode>(make_bytecode(step, *loader.machine.simd));
  return [&step, machine = loader.machine, bytecode](const Sizes& sizes) -> Task {
    const AxisSplit split = split_axes(step, sizes, {}, first_axes(step.formula.shape.size()));
    const BoundFormula formula(bytecode, step, *machine.simd, sizes, split);
    if (formula.rows() * formula.columns() == 0) return {};
    const auto run = [formula](const Context& context) {
      const Worker& worker = context.worker;
      const bool by_rows =
          formula.rows() >= std::min<std::int64_t>(8L * worker.count, formula.columns());
      const Range rows = by_rows ? worker.share(formula.rows()) : Range{0, formula.rows()};
      const Range columns =
          by_rows ? Range{0, formula.columns()} : worker.share(formula.columns(), kBlock);
      Evaluator(formula, context, context.scratch)
          .sweep({rows.begin, rows.size(), columns.begin, columns.size()});
    };
    return {run, worth_sharing(formula.cycles()), 0, formula.scratch_bytes()};
  };
}

}  // namespace ingot::cpu
