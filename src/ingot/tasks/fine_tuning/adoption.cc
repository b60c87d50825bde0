// Starting a run from an ONNX file.

#include <algorithm>

#include "ingot/base/format.h"
#include "ingot/base/text.h"
#include "ingot/graph/elementwise.h"
#include "ingot/graph/leaves.h"
#include "ingot/graph/movement.h"
#include "ingot/onnx/prepare.h"
#include "ingot/onnx/pytorch.h"
#include "ingot/tasks/config/suggestion.h"
#include "ingot/tasks/fine_tuning/freezing.h"
#include "ingot/tasks/fine_tuning/start.h"
#include "ingot/tasks/fine_tuning/wiring.h"
#include "ingot/tasks/parts/scale.h"
#include "ingot/tasks/pretrained/pretrained.h"
#include "ingot/tasks/pretrained/surgery.h"
#include "ingot/tasks/pretrained/weight_names.h"

namespace ingot::tasks {
namespace {

namespace format = onnx::format;

/// As `nn::linear` has them.
struct HeadWeights {
  Tensor weight;
  Tensor bias;
};

std::optional<HeadWeights> own_head(const onnx::Model& network, const Ending& ending) {
  if (!ending.product || attribute_of<std::int64_t>(*ending.product, "transA", 0) != 0)
    return std::nullopt;
  const format::Node& product = *ending.product;
  const nn::Scope scratch = nn::Weights().inference();
  const auto value_of = [&](const std::string& name) {
    if (name.empty()) return zeros({});
    return astype(network.apply(scratch, Tensors(network.inputs().size()), {name})[0], float32);
  };
  Tensor weight = attribute_of(product, "alpha", 1.0F) * value_of(product.inputs[1]);
  if (weight.rank() != 2) return std::nullopt;
  if (attribute_of<std::int64_t>(product, "transB", 0) == 0) weight = matrix_transpose(weight);
  Tensor bias = zeros({weight.dim(0)});
  for (const Tensor& term :
       {attribute_of(product, "beta", 1.0F) *
            value_of(product.inputs.size() > 2 ? product.inputs[2] : std::string()),
        value_of(ending.addend)}) {
    if (term.size() != 1 && term.size() != weight.dim(0)) return std::nullopt;
    bias = bias + reshape(term, {-1});
  }
  return HeadWeights{weight, bias};
}

/// Why `head` cannot be the head of `model`, or nothing if it can.
std::string misfit(const std::optional<HeadWeights>& head, const Pipeline& model) {
  if (!head) return "no linear layer of the file's reads the features and gives its output";
  const Variable weight = model.weights()[fmt::format("{}.weight", kHeadScope)];
  if (head->weight.dim(0) != weight.dim(0)) {
    return fmt::format("the file's has {}, and the task needs {}",
                       amount_of(head->weight.dim(0).value(), "output"), weight.dim(0));
  }
  if (!model.file().network.layers.empty() || head->weight.dim(1) != weight.dim(1))
    return "other layers come before it";
  return {};
}

/// Why a head that fits might be for something else, or nothing if there is no sign of that.
std::string doubt(const onnx::Model& network, const Pipeline& model) {
  const Strings classes = model.task().classes();
  if (classes.empty()) return "the file's may predict another quantity; --head keep keeps it";
  const auto exported = network.metadata().find("ingot");
  if (exported == network.metadata().end()) return {};
  const Strings known = Config::parse(exported->second, model.file().name).texts("labels");
  return known == classes ? "" : "the file's classes are " + quoted_list(known);
}

/// Returns what was done, and why.
std::string settle_head(const onnx::Model& network, std::optional<HeadWeights> head,
                        const Pipeline& model, const std::string& wish) {
  if (wish == "new") return "new";
  std::string cause = misfit(head, model);
  if (wish == "keep" && !cause.empty())
    throw InputError(fmt::format("The head cannot be kept, since {}.", cause));
  if (wish.empty() && cause.empty()) cause = doubt(network, model);
  if (!head || !cause.empty()) return "new, since " + cause;

  const bool has_classes = !model.task().classes().empty();
  if (!has_classes) {  // the task standardizes its targets
    const Scale scale = Scale::from(model.config().part("task"));
    head = {head->weight / scale.stddev, (head->bias - scale.mean) / scale.stddev};
  }
  model.weights()[fmt::format("{}.weight", kHeadScope)].assign(head->weight);
  model.weights()[fmt::format("{}.bias", kHeadScope)].assign(head->bias);
  return has_classes ? "the file's own, whose outputs are taken for the classes in their order"
                     : "the file's own";
}

void check_value(const format::Graph& graph, const std::string& name, const std::string& origin) {
  Strings values;
  for (const format::Node& node : graph.nodes)
    values.insert(values.end(), node.outputs.begin(), node.outputs.end());
  if (std::ranges::count(values, name) > 0) return;
  throw InputError(fmt::format("{}: it has no value named '{}'.", origin, printable(name)),
                   did_you_mean(name, values));
}

/// In a file that has PyTorch's names and no more, the parameters that are no weight or bias.
Strings possible_buffers(const format::Graph& graph) {
  const std::vector<onnx::Role> roles = onnx::find_roles(graph);
  Strings names;
  bool has_layers = false;
  for (std::size_t i = 0; i < roles.size(); ++i) {
    const std::string& name = graph.initializers[i].name;
    has_layers = has_layers || name.ends_with(".weight");
    if (roles[i] == onnx::Role::parameter && !graph.origins.contains(name) &&
        name.find("weight") == name.npos && name.find("bias") == name.npos)
      names.push_back(name);
  }
  return has_layers ? names : Strings();
}

/// Refuses a file from PyTorch that would train or predict as another model than its module.
void check_faithful(const Pipeline& model, const Strings& freeze, const std::string& origin) {
  const format::Graph& graph = model.pretrained()->graph();
  const Strings frozen =
      freeze.empty() ? Strings() : with_frozen(model, freeze).file().recipe.frozen;
  for (const auto& [name, source] : graph.origins) {
    const std::string weight = fmt::format("{}.{}", kPretrainedScope, name);
    if (source == format::Origin::altered && model.weights().contains(weight) &&
        std::ranges::count(frozen, weight) == 0)
      throw InputError(fmt::format("{}: {}.", origin, onnx::pytorch::refusal_to_train(name)));
  }
  for (const format::Node& node : graph.nodes) {
    if (node.torch_call.empty() || !node.op.starts_with("Random")) continue;
    throw InputError(fmt::format("{}: {} would draw random numbers in prediction too.", origin,
                                 onnx::describe(node)),
                     "Call eval() on the part of the module that draws them, and export it again.");
  }
}

}  // namespace

Start adopt(const Records& records, const RowIds& rows, const Format& format,
            const Task::Kind& task, const ModelFile& file, std::uint64_t seed) {
  const PretrainedOptions& options = file.pretrained;
  if (task.per_step)
    throw InputError(fmt::format("An ONNX model can classify or regress, but not {}.", task.name));
  if (!options.head.empty() && options.head != "new" && options.head != "keep")
    throw InputError(
        fmt::format("--head should be new or keep, got '{}'.", printable(options.head)));

  const std::string origin = file.onnx.string();
  const onnx::Model whole = onnx::load(file.onnx);
  if (whole.inputs().empty() || whole.outputs().empty())
    throw InputError(fmt::format("{}: it needs an input and an output.", origin));
  Ending ending = ending_of(whole.file().graph);
  if (!options.features.empty() && options.features != ending.features) {
    check_value(whole.file().graph, options.features, origin);
    ending = {options.features};
  }
  onnx::format::File body = whole.file();
  body.metadata.clear();
  tidy_weights(body.graph);
  cut_at(body.graph, ending.features);
  const Strings buffers = possible_buffers(body.graph);
  const std::int64_t batch =
      body.graph.inputs.empty() ? 0 : fixed_size(body.graph.inputs[0], 0).value_or(0);
  Wiring wiring = wire(records, file, body.graph.inputs);
  const bool takes_any_batch = batch == 0 || free_batch(body, batch);
  for (Config& encoder : wiring.encoders) {
    if (const auto ids = rows_indexed_by(body.graph, encoder.text("onnx_input")))
      encoder = encoder.with("ids", *ids);
  }
  const auto pretrained = std::make_shared<Pretrained>(onnx::Model(std::move(body), origin));

  const Pipeline model(Pipeline::learn(records, rows, format, task, file, wiring.encoders)
                           .with("in_step", wiring.in_step)
                           .with("pretrained", Config().with("checksum", pretrained->checksum())),
                       nn::Weights(seed), pretrained);
  try {
    model.graph(model.weights().training(), model.blank());
  } catch (const Error& error) {
    if (takes_any_batch) throw;
    throw InputError(error.with_remedy(
        fmt::format("The model was exported for a batch of {}. Give torch.onnx.export "
                    "two examples, and dynamic_shapes=({{0: \"batch\"}},).",
                    batch)));
  }
  check_faithful(model, file.recipe.freeze, origin);
  Notes notes = {{"onnx", fmt::format("up to '{}', at {} times the rate",
                                      printable(ending.features), file.recipe.pretrained_rate)},
                 {"head", settle_head(whole, own_head(whole, ending), model, options.head)}};
  if (!buffers.empty()) {
    notes.emplace_back("buffers",
                       fmt::format("the file does not mark them, so these count as parameters; "
                                   "--freeze keeps any as it is: {}",
                                   quoted_list(buffers)));
  }
  notes.insert(notes.end(), wiring.notes.begin(), wiring.notes.end());
  return {model, notes};
}

}  // namespace ingot::tasks
