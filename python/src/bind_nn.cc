// Weights and scopes, initializers, and the plainest layers.

#include "bind.h"
#include "calls.h"
#include "ingot/data/text/word_vectors.h"
#include "ingot/nn/embedding.h"
#include "ingot/nn/layers.h"
#include "nn_options.h"

namespace ingot::python {
namespace {

using nn::Scope;
using nn::Weights;
using random::Generator;

PyInitializer initializer_to_python(const nn::Initializer& initializer) {
  return nb::borrow<PyInitializer>(nb::cpp_function(
      [initializer](const Shape& shape, DType dtype, std::optional<Generator> generator) {
        return initializer(shape, {dtype, std::move(generator)});
      }));
}

template <class... Args, class... Parameters>
void def_initializer(nb::module_& m, const char* name, nn::Initializer (*make)(Args...),
                     const char* doc, const Parameters&... parameters) {
  def(
      m, name, [make](Args... args) { return initializer_to_python(make(args...)); }, doc,
      parameters...);
}

void bind_initializers(nb::module_ m) {
  def_initializer(m, "constant", nn::init::constant, "`value` everywhere.", "value"_a);
  def_initializer(m, "uniform", nn::init::uniform, "Uniform on [low, high).", "low"_a, "high"_a);
  def_initializer(m, "normal", nn::init::normal, "Normally distributed.", "mean"_a, "stddev"_a);
  def_initializer(m, "lecun_normal", nn::init::lecun_normal, "Variance 1 / fan_in.");
  def_initializer(m, "glorot_uniform", nn::init::glorot_uniform,
                  "Variance 2 / (fan_in + fan_out).");
  def_initializer(m, "he_normal", nn::init::he_normal, "Variance 2 / fan_in, before a ReLU.");
  def_initializer(m, "lecun_uniform", nn::init::lecun_uniform, "Variance 1 / fan_in.");
  def_initializer(m, "glorot_normal", nn::init::glorot_normal, "Variance 2 / (fan_in + fan_out).");
  def_initializer(m, "he_uniform", nn::init::he_uniform, "Variance 2 / fan_in, before a ReLU.");
  def_initializer(m, "identity", nn::init::identity, "`gain` on the diagonal.", "gain"_a = 1.0);
  def_initializer(m, "orthogonal", nn::init::orthogonal,
                  "Orthogonal rows, or columns if there are fewer, of length `gain`.",
                  "gain"_a = 1.0);
  def(
      m, "provided",
      [](const Operand& values) { return initializer_to_python(nn::init::provided(read(values))); },
      "These values, which must have the parameter's shape.", "values"_a);
}

void bind_embeddings(nb::module_& root, nb::module_& m) {
  using Padding = std::optional<std::int64_t>;
  def(
      m, "embedding",
      [](const Scope& scope, const Operand& ids, std::int64_t rows, std::int64_t width,
         Padding padding, const std::optional<PyInitializer>& init, bool frozen, DType dtype) {
        return nn::embedding(scope, ids, {rows, width, padding, from_python(init), frozen, dtype});
      },
      "The rows of `weight` that `ids` name. The row `padding` starts as zeros and gets no "
      "gradient.",
      "scope"_a, "ids"_a, "rows"_a, "width"_a, nb::kw_only(), "padding"_a = nb::none(),
      "init"_a = nb::none(), "frozen"_a = false, "dtype"_a = float32);
  def(m, "lookup", nn::lookup, "As `embedding`, in a table of the caller's.", "table"_a, "ids"_a,
      "padding"_a = nb::none());

  nb::class_<WordVectors> type(root, "WordVectors", "Words, and a matrix with a row for each.");
  type.def_ro("words", &WordVectors::words)
      .def_prop_ro("vectors", [](const WordVectors& self) { return self.vectors; })
      .def_prop_ro("width", &WordVectors::width);
  def(
      type, "initializer",
      [](const WordVectors& self, const std::vector<std::string>& vocabulary,
         const std::optional<PyInitializer>& otherwise) {
        return initializer_to_python(self.initializer(vocabulary, from_python(otherwise)));
      },
      "For an embedding of `vocabulary`. Words without a vector start as `otherwise` has them.",
      "vocabulary"_a, "otherwise"_a = nb::none());
  root.def("read_word_vectors", read_word_vectors, "path"_a, "only"_a = nb::none(),
           nb::call_guard<WithoutGil>(),
           "A text file of GloVe's or word2vec's; given `only`, just those words.");
}

std::vector<std::string> names_of(const Weights& weights) {
  std::vector<std::string> names;
  for (const auto& [name, variable] : weights) names.push_back(name);
  return names;
}

void bind_weights(nb::module_& m) {
  const nb::call_guard<WithoutGil> unlocked;
  nb::class_<Weights>(m, "Weights", "An ordered map from names, such as 'head.bias', to variables.")
      .def(nb::init<std::uint64_t>(), "seed"_a = 0,
           "A parameter's first value depends on the seed and its name alone.")
      .def("training", &Weights::training, "The root scope for building a training graph.")
      .def("inference", &Weights::inference, "The root scope for prediction.")
      .def("generator", &Weights::generator, "The source of dropout's masks.")
      .def("__getitem__", &Weights::operator[])
      .def("__contains__", &Weights::contains)
      .def("__len__", &Weights::size)
      .def("__iter__",
           [](const Weights& weights) -> nb::typed<nb::iterator, std::string> {
             return nb::iter(nb::cast(names_of(weights)));
           })
      .def("keys", names_of, "The names, in the order of creation.")
      .def(
          "items",
          [](const Weights& weights) { return std::vector(weights.begin(), weights.end()); },
          "Each name with its variable.")
      .def("clone", &Weights::clone, unlocked, "A copy that shares no variable.")
      .def("copy_from", &Weights::copy_from, "other"_a, unlocked,
           "Gives each variable the value of its name in `other`, and adds the names it lacks.")
      .def("save", &Weights::save, "path"_a, unlocked, "Writes the values to a file, atomically.")
      .def(
          "load",
          [](const Weights& weights, const std::filesystem::path& path,
             const std::vector<std::string>& ignore) { weights.load(path, {ignore}); },
          "path"_a, nb::kw_only(), "ignore"_a = nb::tuple(), unlocked,
          "As `copy_from`, from a file, without the weights and scopes in `ignore`. Weights that "
          "miss their layers are an error.");
}

void bind_scope(nb::module_& m) {
  nb::class_<Scope> type(m, "Scope",
                         "A place in a Weights, and whether the graph is for training.");
  type.def("__truediv__", &Scope::operator/, "The scope of that name inside this one.")
      .def_prop_ro("path", &Scope::path, "The names from the root, joined by dots.")
      .def_prop_ro("training", &Scope::training)
      .def("parameters", &Scope::parameters, "The trainable variables here, with their full names.")
      .def("updates", &Scope::updates, "All that were recorded through this scope's root.")
      .def("generator", &Scope::generator, "The weights' generator, under this scope's name.");
  def(type, "update", &Scope::update,
      "Records a new value for a state variable, which `minimize` includes.", "variable"_a,
      "value"_a);
  type.def(
      "track",
      [](const Scope& scope, const Tensor& y, nb::handle updates) {
        return scope.track(y, to_updates(updates));
      },
      "y"_a, "updates"_a, "`y`. A function that computes it also makes these updates.");
  const auto def_variable = [&](const char* method, auto find, const char* doc) {
    def(
        type, method,
        [find](const Scope& scope, std::string_view name, const Shape& shape,
               const PyInitializer& initializer, DType dtype) {
          return (scope.*find)(name, shape, from_python(initializer), dtype, Site());
        },
        doc, "name"_a, "shape"_a, "initializer"_a, "dtype"_a = float32);
  };
  def_variable("parameter", &Scope::parameter,
               "The trainable variable of this name, made by `initializer` if it is new.");
  def_variable("state", &Scope::state,
               "As `parameter`, for a variable that optimizers leave alone.");
}

void bind_nn(nb::module_& root) {
  nb::module_ m = root.def_submodule("nn", "Layers and losses, as functions of a scope.");
  bind_initializers(m.def_submodule("init", "The first values of parameters."));
  bind_weights(m);
  bind_scope(m);
  bind_embeddings(root, m);

  def(
      m, "linear",
      [](const Scope& scope, const Operand& x, std::int64_t features, bool bias,
         const std::optional<PyInitializer>& weight_init,
         const std::optional<PyInitializer>& bias_init) {
        return nn::linear(scope, x, features,
                          {bias, from_python(weight_init), from_python(bias_init)});
      },
      "x @ weight.T + bias over the last axis, with PyTorch's names, shapes and first values.",
      "scope"_a, "x"_a, "features"_a, nb::kw_only(), "bias"_a = true, "weight_init"_a = nb::none(),
      "bias_init"_a = nb::none());
  def(m, "dropout", nn::dropout,
      "In training, zeroes each element with probability `rate` and scales up the others.",
      "scope"_a, "x"_a, "rate"_a = 0.5);
  def(m, "gaussian_noise", nn::gaussian_noise,
      "In training, adds normally distributed noise to each element.", "scope"_a, "x"_a,
      "stddev"_a);
  def(
      m, "prelu",
      [](const Scope& scope, const Operand& x, bool per_channel, double init) {
        return nn::prelu(scope, x, {per_channel, init});
      },
      "`leaky_relu` with a learned slope, `weight`: one for all, or one for each channel.",
      "scope"_a, "x"_a, nb::kw_only(), "per_channel"_a = false, "init"_a = nn::PreluOptions().init);
  def_unary(m, "flatten", nn::flatten,
            "[batch, ..., channels] to [batch, features], in PyTorch's order.");
}

const Bindings kNnBindings(bind_nn);

}  // namespace
}  // namespace ingot::python
