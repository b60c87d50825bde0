#include "ingot/distributed/data_parallel_step.h"

#include "ingot/base/format.h"
#include "ingot/distributed/exchange.h"
#include "ingot/graph/body.h"
#include "ingot/graph/leaves.h"

namespace ingot::distributed {

DataParallelStep::DataParallelStep(const Tensors& inputs, const Tensor& loss,
                                   CompileOptions options, std::shared_ptr<Communicator> ranks,
                                   Exchange exchange) {
  if (loss.size() != 1)
    fail("DataParallelStep: expected one mean as the loss, got {}.", loss.shape());
  const Tensor first = input("first example", {}, int64);
  const Tensor share = input("share of the batch", {}, float64);
  const auto rows = std::make_shared<RowExchange>(inputs, ranks);
  StepGraph graph(inputs, loss, options.updates, share, std::move(ranks));
  graph.offset_draws(first);
  graph.scale_sums();
  if (exchange == Exchange::none) {
    graph.rest_without_examples();
  } else {
    graph.share_divisors();
    graph.exchange_gradients(*rows, exchange == Exchange::one_bit);
    graph.average_the_rest();
  }
  rows_ = rows;
  trained_ = graph.trained();
  residuals_ = graph.residuals();
  options.updates = graph.updates();
  function_ = compile(joined({inputs, {first, share}, rows->inputs()}), {graph.loss()}, options);
}

double DataParallelStep::run(const Tensors& batch, const Share& share) const {
  const auto [first, count, total] = share;
  if (first < 0 || count < 0 || total < 1 || first + count > total)
    fail("DataParallelStep: {} examples from number {} on are no part of {}.", count, first, total);
  const double fraction = static_cast<double>(count) / static_cast<double>(total);
  const Tensors place = {asarray({first}, {}), asarray({fraction}, {})};
  return function_.call(joined({batch, place, rows_->arguments(batch)}))[0].item<double>();
}

}  // namespace ingot::distributed
