#include "workloads/workloads.h"

#include <array>

#include "workloads/gpt.h"
#include "workloads/images.h"
#include "workloads/recurrent.h"

namespace ingot::cli {
namespace {

struct Mlp {
  int batch;
  std::array<int, 4> sizes;

  double flops() const {
    return 2.0 * batch * (2 * sizes[0] * sizes[1] + 3 * sizes[2] * (sizes[1] + sizes[3]));
  }

  Tensors random_batch() const {
    return evaluate({random::normal({batch, sizes[0]}), random::integers({batch}, 0, sizes[3])});
  }

  Function build(const nn::Scope& net, CompileOptions options) const {
    const Tensor x = input("x", {"batch", sizes[0]});
    const Tensor y = input("y", {"batch"}, int64);
    const Tensor first = relu(nn::linear(net / "first", x, sizes[1]));
    const Tensor second = relu(nn::linear(net / "second", first, sizes[2]));
    const Tensor loss = nn::cross_entropy(nn::linear(net / "head", second, sizes[3]), y);
    options.updates = optim::Adam({.lr = 1e-3}).minimize(loss, net);
    return compile({x, y}, {loss}, options);
  }
};

struct TextCnn {
  int batch;
  int length;
  int vocab;
  int embed;
  std::array<int, 3> widths;
  int filters;
  int classes;

  double flops() const {
    int taps = 0;
    for (const int width : widths) taps += width * (length - width + 1);
    // As for the peers, this counts a dense backward pass.
    return 6.0 * batch * taps * embed * filters;
  }

  Tensors random_batch() const {
    return evaluate(
        {random::integers({batch, length}, 0, vocab), random::integers({batch}, 0, classes)});
  }

  Function build(const nn::Scope& net, CompileOptions options) const {
    const Tensor x = input("x", {"batch", "time"}, int64);
    const Tensor y = input("y", {"batch"}, int64);
    const Tensor words = nn::embedding(net / "table", x, {.rows = vocab, .width = embed});
    const Tensor pooled = nn::text_cnn(
        net / "convs", words, {}, {.widths = {widths.begin(), widths.end()}, .filters = filters});
    const Tensor logits = nn::linear(net / "head", nn::dropout(net / "dropout", pooled), classes);
    const Tensor loss = nn::cross_entropy(logits, y);
    options.updates = optim::Adagrad({.lr = 1e-2}).minimize(loss, net);
    return compile({x, y}, {loss}, options);
  }
};

struct Gp {
  int points;
  int dims;

  double flops() const { return 1.0 * points * points * points; }

  Tensors random_batch() const {
    return evaluate({random::normal({points, dims}), random::normal({points, 1})});
  }

  Function build(const nn::Scope& net, CompileOptions options) const {
    const Tensor x = input("x", {points, dims});
    const Tensor y = input("y", {points, 1});
    // The logarithms of a length scale for each dimension, of the variance and of the noise.
    const Tensor logs = net.parameter("logs", {dims + 2}, nn::init::constant(0));
    const Tensor z = x * exp(-slice(logs, 0, {0, dims}));
    const Tensor squares = sum(z * z, 1);
    const Tensor distance = expand_dims(squares, 1) + squares - matmul(2 * z, matrix_transpose(z));
    const Tensor kernel = exp(slice(logs, 0, {dims, dims + 1}) - 0.5 * distance) +
                          exp(slice(logs, 0, {dims + 1})) * eye(points);
    const Tensor factor = linalg::cholesky(kernel);
    const Tensor white = linalg::solve_triangular(factor, y);
    const Tensor loss = 0.5 * sum(square(white)) + sum(log(linalg::diagonal(factor)));
    options.updates = optim::Adam({.lr = 1e-3}).minimize(loss, net);
    return compile({x, y}, {loss}, options);
  }
};

template <class Model>
Workload sized(std::string_view name, const Model& model) {
  return {name, model.flops(), std::bind_front(&Model::random_batch, model),
          std::bind_front(&Model::build, model)};
}

std::vector<Workload> standard_set() {
  return {
      sized("mlp", Mlp{.batch = 64, .sizes = {784, 256, 128, 10}}),
      sized("textcnn", TextCnn{.batch = 50,
                               .length = 37,
                               .vocab = 9448,
                               .embed = 300,
                               .widths = {3, 4, 5},
                               .filters = 100,
                               .classes = 6}),
      sized("cnn",
            Cnn{.batch = 64, .side = 28, .channels = {1, 32, 64}, .hidden = 128, .classes = 10}),
      sized("resnet", ResNet{.batch = 64, .side = 32, .channels = {16, 32, 64}, .classes = 10}),
      sized("rnn", Rnn{.cell = Cell::tanh, .batch = 16, .steps = 100, .inputs = 16, .hidden = 64}),
      sized(
          "ctc",
          Ctc{.batch = 16, .steps = 100, .inputs = 40, .hidden = 128, .symbols = 29, .labels = 20}),
      sized("gpt",
            Gpt{.batch = 12, .context = 64, .vocab = 65, .width = 128, .heads = 4, .layers = 4}),
      sized("gp", Gp{.points = 512, .dims = 8}),
  };
}

std::vector<Workload> varied_set() {
  return {
      sized("mlp-1", Mlp{.batch = 1, .sizes = {617, 301, 97, 26}}),
      sized("mlp-wide", Mlp{.batch = 512, .sizes = {1024, 2048, 2048, 1000}}),
      sized("textcnn-odd", TextCnn{.batch = 23,
                                   .length = 101,
                                   .vocab = 20011,
                                   .embed = 127,
                                   .widths = {2, 5, 7},
                                   .filters = 75,
                                   .classes = 5}),
      sized("cnn-512",
            Cnn{.batch = 512, .side = 22, .channels = {3, 24, 40}, .hidden = 100, .classes = 37}),
      sized("resnet-1", ResNet{.batch = 1, .side = 97, .channels = {24, 40, 72}, .classes = 101}),
      sized("gru", Rnn{.cell = Cell::gru, .batch = 37, .steps = 71, .inputs = 33, .hidden = 201}),
      sized("cell",
            Rnn{.cell = Cell::hand_written, .batch = 32, .steps = 50, .inputs = 24, .hidden = 160}),
      sized(
          "ctc-1",
          Ctc{.batch = 1, .steps = 333, .inputs = 81, .hidden = 192, .symbols = 47, .labels = 61}),
      sized("gpt-long",
            Gpt{.batch = 3, .context = 257, .vocab = 1001, .width = 216, .heads = 3, .layers = 3}),
      sized("gp-10x", Gp{.points = 1103, .dims = 5}),
  };
}

}  // namespace

std::vector<Workload> workloads(std::string_view set) {
  return set == "varied" ? varied_set() : standard_set();
}

}  // namespace ingot::cli
