// Balancing a pole on a cart by Q-learning, with a replay memory and a target network.
// The task is solved when 100 new episodes last 475 of at most 500 steps on average.

#include <ingot/core.h>

#include <cmath>
#include <iostream>
#include <random>

#include "arguments.h"

namespace ig = ingot;

constexpr int kLongestEpisode = 500;

/// The usual cart-pole system, in SI units.
struct Cart {
  explicit Cart(std::mt19937& random) {
    std::uniform_real_distribution<float> near_rest(-0.05F, 0.05F);
    for (float* value : {&position, &speed, &angle, &spin}) *value = near_rest(random);
  }

  void push(bool right) {
    constexpr float kGravity = 9.8F, kMass = 1.1F, kPoleMass = 0.1F, kArm = 0.5F, kTick = 0.02F;
    const float cos = std::cos(angle), sin = std::sin(angle);
    const float drive = ((right ? 10.0F : -10.0F) + kPoleMass * kArm * spin * spin * sin) / kMass;
    const float turn =
        (kGravity * sin - cos * drive) / (kArm * (4.0F / 3 - kPoleMass * cos * cos / kMass));
    position += kTick * speed;
    speed += kTick * (drive - kPoleMass * kArm * turn * cos / kMass);
    angle += kTick * spin;
    spin += kTick * turn;
    ++steps;
  }

  bool failed() const { return std::abs(position) > 2.4F || std::abs(angle) > 0.2094F; }

  float position = 0, speed = 0, angle = 0, spin = 0;
  int steps = 0;
};

/// [carts, 4], each value scaled to about the same range.
ig::Tensor observe(const std::vector<Cart>& carts) {
  std::vector<float> values;
  for (const Cart& cart : carts)
    values.insert(values.end(), {cart.position, cart.speed, 10 * cart.angle, cart.spin});
  return ig::asarray(values, {carts.size(), 4});
}

/// What pushing left and pushing right are worth.
ig::Tensor q_values(const ig::nn::Scope& net, const ig::Tensor& state) {
  const ig::Tensor first = ig::relu(ig::nn::linear(net / "first", state, 64));
  const ig::Tensor second = ig::relu(ig::nn::linear(net / "second", first, 64));
  return ig::nn::linear(net / "head", second, 2);
}

class Agent {
 public:
  explicit Agent(const std::string& device) {
    const ig::Tensor state = ig::input("state", {"batch", 4});
    const ig::Tensor action = ig::input("action", {"batch", 1}, ig::int64);
    const ig::Tensor next = ig::input("next", {"batch", 4});
    const ig::Tensor reward = ig::input("reward", {"batch", 1});
    const ig::nn::Scope net = online_.training();
    const ig::Tensor q = q_values(net, state);
    act_ = ig::compile({state}, {ig::argmax(q, 1)}, {.device = device});

    // The online network picks the next action, and the slowly changing target network values it.
    target_ = online_.clone();
    const ig::Tensor best = ig::argmax(q_values(net, next), 1, {.keepdims = true});
    const ig::Tensor future = ig::take_along_axis(q_values(target_.inference(), next), best);
    const ig::Tensor goal = ig::where(reward < 0, reward, 0.98 * future);
    const ig::Tensor loss = ig::nn::mse_loss(ig::take_along_axis(q, action), goal);
    const ig::optim::Adam adam({.lr = 1e-3});
    learn_ = ig::compile({state, action, next, reward}, {loss},
                         {.updates = adam.minimize(loss, net), .device = device});
  }

  std::vector<std::int64_t> act(const std::vector<Cart>& carts) const {
    return act_(observe(carts))[0].to_vector<std::int64_t>();
  }

  void remember(const Cart& before, std::int64_t action, const Cart& after) {
    memory_.push_back({before, action, after});
  }

  /// One step on random memories. The only reward is -1, for the fall that ends an episode.
  void learn(std::mt19937& random) {
    constexpr int kBatch = 128;
    std::vector<Cart> before, after;
    std::vector<std::int64_t> actions;
    std::vector<float> rewards;
    for (int i = 0; i < kBatch; ++i) {
      const Move& move = memory_[random() % memory_.size()];
      before.push_back(move.before);
      actions.push_back(move.action);
      after.push_back(move.after);
      rewards.push_back(move.after.failed() ? -1 : 0);
    }
    learn_(observe(before), ig::asarray(actions, {kBatch, 1}), observe(after),
           ig::asarray(rewards, {kBatch, 1}));
    if (++lessons_ % 50 == 0) target_.copy_from(online_);
  }

 private:
  struct Move {
    Cart before;
    std::int64_t action;
    Cart after;
  };

  ig::nn::Weights online_;
  ig::nn::Weights target_;
  ig::Function act_;
  ig::Function learn_;
  std::vector<Move> memory_;
  int lessons_ = 0;
};

std::vector<Cart> new_carts(int count, std::mt19937& random) {
  std::vector<Cart> carts;
  for (int i = 0; i < count; ++i) carts.emplace_back(random);
  return carts;
}

double mean_episode(const Agent& agent, std::mt19937& random) {
  std::vector<Cart> carts = new_carts(100, random);
  int survived = 0;
  for (int step = 0; step < kLongestEpisode; ++step) {
    const std::vector<std::int64_t> actions = agent.act(carts);
    for (std::size_t i = 0; i < carts.size(); ++i) {
      if (carts[i].failed()) continue;
      carts[i].push(actions[i] == 1);
      ++survived;
    }
  }
  return survived / 100.0;
}

int main(int argc, char** argv) {
  Agent agent(parse_arguments(argc, argv).device);
  std::mt19937 random(0);
  std::vector<Cart> carts = new_carts(16, random);
  for (int step = 1; step <= 20'000; ++step) {
    std::bernoulli_distribution explores(std::max(0.1, 1 - step / 1000.0));
    const std::vector<std::int64_t> actions = agent.act(carts);
    for (std::size_t i = 0; i < carts.size(); ++i) {
      const Cart before = carts[i];
      const bool right = explores(random) ? random() % 2 == 1 : actions[i] == 1;
      carts[i].push(right);
      agent.remember(before, right ? 1 : 0, carts[i]);
      if (carts[i].failed() || carts[i].steps == kLongestEpisode) carts[i] = Cart(random);
    }
    agent.learn(random);
    if (step % 500 != 0) continue;
    const double score = mean_episode(agent, random);
    std::cout << "after " << step << " steps, an episode lasts " << score << '\n';
    if (score >= 475) return 0;
  }
  return 1;
}
