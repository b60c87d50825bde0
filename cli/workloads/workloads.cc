#include "workloads/workloads.h"

#include <array>
#include <cstdint>

namespace ingot::cli {
namespace {

struct Gpt {
  int batch;
  int context;
  int vocab;
  int width;
  int heads;
  int layers;

  double flops() const {
    // As for the peers, this counts the scores that the causal mask hides.
    return 6.0 * batch * context * width * (layers * (12 * width + 2 * context) + vocab);
  }

  Tensors random_batch() const {
    const auto draw = [&] { return random::integers({batch, context}, 0, vocab); };
    return evaluate({draw(), draw()});
  }

  Function build(const nn::Scope& net, CompileOptions options) const {
    const Tensor x = input("x", {"batch", context}, int64);
    const Tensor y = input("y", {"batch", context}, int64);
    const Tensor position = net.parameter("position", {context, width}, nn::init::normal(0, 0.02));
    Tensor state = nn::embedding(net / "table", x, {.rows = vocab, .width = width}) + position;
    for (int i = 0; i < layers; ++i) {
      const nn::Scope block = net / std::to_string(i);
      // Only to make their parameters first, as the peer's block does.
      for (const char* norm : {"norm1", "norm2"}) nn::layer_norm(block / norm, state);
      state = nn::transformer_block(block, state, {.heads = heads, .causal = true});
    }
    const Tensor logits = nn::linear(net / "head", nn::layer_norm(net / "norm", state), vocab);
    const Tensor loss = nn::cross_entropy(logits, y);
    options.updates = optim::AdamW({.lr = 1e-3}).minimize(loss, net);
    return compile({x, y}, {loss}, options);
  }
};

Tensors random_images(const Shape& shape, std::int64_t classes) {
  return evaluate({random::normal(shape), random::integers({shape[0]}, 0, classes)});
}

Tensor conv_pool(const nn::Scope& scope, const Tensor& x, int filters) {
  return relu(nn::max_pool(nn::conv2d(scope, x, filters, 3, {.padding = 1}), 2));
}

/// The multiply-adds of one image in a residual block, which has `side` pixels a side.
double block_products(int side, int before, int after) {
  return 1.0 * side * side * after * (9 * before + 9 * after + (before == after ? 0 : before));
}

Tensor conv_norm(const nn::Scope& scope, const Tensor& x, int filters, int size, int stride) {
  const Tensor y = nn::conv2d(scope / "conv", x, filters, size,
                              {.stride = stride, .padding = size / 2, .bias = false});
  return nn::batch_norm(scope / "norm", y, {.track_running_stats = false});
}

Tensor basic_block(const nn::Scope& scope, const Tensor& x, int filters, int stride) {
  const Tensor first = swish(conv_norm(scope / "first", x, filters, 3, stride));
  const Tensor second = conv_norm(scope / "second", first, filters, 3, 1);
  return swish(second + (stride > 1 ? conv_norm(scope / "skip", x, filters, 1, stride) : x));
}

struct Cnn {
  int batch;
  int side;
  std::array<int, 3> channels;
  int hidden;
  int classes;

  double flops() const {
    const auto pixels = [&](int shrunk) { return (side / shrunk) * (side / shrunk); };
    return 2.0 * batch *
           (2 * pixels(1) * 9 * channels[0] * channels[1] +
            3 * (pixels(2) * 9 * channels[1] * channels[2] +
                 (pixels(4) * channels[2] + classes) * hidden));
  }

  Tensors random_batch() const { return random_images({batch, side, side, channels[0]}, classes); }

  Function build(const nn::Scope& net, CompileOptions options) const {
    const Tensor x = input("x", {"batch", side, side, channels[0]});
    const Tensor y = input("y", {"batch"}, int64);
    const Tensor first = conv_pool(net / "first", x, channels[1]);
    const Tensor second = conv_pool(net / "second", first, channels[2]);
    const Tensor features = relu(nn::linear(net / "hidden", nn::flatten(second), hidden));
    const Tensor loss = nn::cross_entropy(nn::linear(net / "head", features, classes), y);
    options.updates = optim::Adam({.lr = 1e-3}).minimize(loss, net);
    return compile({x, y}, {loss}, options);
  }
};

struct ResNet {
  int batch;
  int side;
  std::array<int, 3> channels;
  int classes;

  double flops() const {
    return 2.0 * batch *
           (2 * side * side * 27 * channels[0] +
            3 * (block_products(side, channels[0], channels[0]) +
                 block_products((side + 1) / 2, channels[0], channels[1]) +
                 block_products((side + 3) / 4, channels[1], channels[2])));
  }

  Tensors random_batch() const { return random_images({batch, side, side, 3}, classes); }

  Function build(const nn::Scope& net, CompileOptions options) const {
    const Tensor x = input("x", {"batch", side, side, 3});
    const Tensor y = input("y", {"batch"}, int64);
    Tensor features = swish(conv_norm(net / "stem", x, channels[0], 3, 1));
    for (int i = 0; i < std::ssize(channels); ++i)
      features = basic_block(net / std::to_string(i), features, channels[i], i == 0 ? 1 : 2);
    const Tensor logits = nn::linear(net / "head", nn::global_avg_pool(features), classes);
    const Tensor loss = nn::cross_entropy(logits, y);
    options.updates = optim::SGD({.lr = 1e-2, .momentum = 0.9}).minimize(loss, net);
    return compile({x, y}, {loss}, options);
  }
};

enum class Cell : std::uint8_t {
  tanh,
  gru,
  /// A gate and a candidate under one layer norm, which no library has as a layer.
  hand_written,
};

/// The peers' batches are time first, and their cells have one bias.
Tensor swap_batch_and_time(const Tensor& x) { return permute_dims(x, {1, 0, 2}); }

Tensor run_hand_written(const nn::Scope& scope, const Tensor& x, int hidden) {
  const auto step = [&](const Tensor& h, const Tensor& projected) {
    const Tensor mixed = projected + nn::linear(scope / "hidden", h, 2 * hidden, {.bias = false});
    const Tensor both = nn::layer_norm(scope / "norm", mixed);
    const Tensor gate = sigmoid(slice(both, 1, {0, hidden}));
    const Tensor next = h + gate * (tanh(slice(both, 1, {hidden})) - h);
    return std::pair(next, next);
  };
  return scan(step, zeros({x.dim(1), hidden}), nn::linear(scope / "input", x, 2 * hidden)).second;
}

/// The state at every step, time first like `x`.
Tensor run_cell(Cell cell, const nn::Scope& scope, const Tensor& x, int hidden) {
  if (cell == Cell::hand_written) return run_hand_written(scope, x, hidden);
  const auto layer = cell == Cell::gru ? nn::gru : nn::rnn;
  return swap_batch_and_time(
      layer(scope, swap_batch_and_time(x), hidden, {.hidden_bias = false}).outputs);
}

struct Rnn {
  Cell cell;
  int batch;
  int steps;
  int inputs;
  int hidden;

  double flops() const {
    const int gates = cell == Cell::gru ? 3 : cell == Cell::hand_written ? 2 : 1;
    return 2.0 * batch * steps * gates * hidden * (2 * inputs + 3 * hidden);
  }

  Tensors random_batch() const {
    return evaluate({random::normal({steps, batch, inputs}), random::normal({steps, batch, 1})});
  }

  Function build(const nn::Scope& net, CompileOptions options) const {
    const Tensor x = input("x", {"time", "batch", inputs});
    const Tensor y = input("y", {"time", "batch", 1});
    const Tensor states = run_cell(cell, net / "cell", x, hidden);
    const Tensor loss = nn::mse_loss(nn::linear(net / "head", states, 1), y);
    options.updates = optim::Adam({.lr = 1e-3}).minimize(loss, net);
    return compile({x, y}, {loss}, options);
  }
};

struct Ctc {
  int batch;
  int steps;
  int inputs;
  int hidden;
  int symbols;
  int labels;

  double flops() const {
    return 4.0 * batch * steps * hidden * (2 * 4 * inputs + 3 * (4 * hidden + symbols));
  }

  Tensors random_batch() const {
    return evaluate(
        {random::normal({steps, batch, inputs}), random::integers({batch, labels}, 1, symbols)});
  }

  Function build(const nn::Scope& net, CompileOptions options) const {
    const Tensor x = input("x", {"time", "batch", inputs});
    const Tensor y = input("y", {"batch", "labels"}, int64);
    const nn::Recurrent read = nn::lstm(net / "lstm", swap_batch_and_time(x), hidden,
                                        {.direction = nn::Direction::both, .hidden_bias = false});
    const Tensor logits = nn::linear(net / "head", swap_batch_and_time(read.outputs), symbols);
    const auto each = [&](const Dim& length) { return broadcast_to(length, {y.dim(0)}); };
    const Tensor loss =
        nn::ctc_loss(swap_batch_and_time(logits), y, each(x.dim(0)), each(y.dim(1)));
    options.updates = optim::Adam({.lr = 1e-3}).minimize(loss, net);
    return compile({x, y}, {loss}, options);
  }
};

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
