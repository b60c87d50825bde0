// The forward and backward recursions of CTC, in log space. One thread does all of an example.
//
// A target of n labels has n + 1 blank states around its n label states. The backward recursion is
// the forward one with the frames and the labels reversed, so one class serves for both.

#include "ingot/graph/layers/ctc.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

#include "ingot/base/memory.h"
#include "ingot/cpu/runtime/kernel.h"

namespace ingot::cpu {
namespace {

/// Cuts arrays from scratch memory, each in whole blocks, as the vector functions need.
class Room {
 public:
  explicit Room(std::byte* memory) : next_(memory) {}

  template <class T>
  static std::int64_t bytes(std::int64_t count) {
    return round_up(count, kBlock) * std::int64_t{sizeof(T)};
  }

  template <class T>
  T* take(std::int64_t count) {
    return reinterpret_cast<T*>(std::exchange(next_, next_ + bytes<T>(count)));
  }

 private:
  std::byte* next_;
};

/// The log-probability of being in each state, from one frame to the next.
template <class T>
class Lattice {
 public:
  static std::int64_t bytes(std::int64_t labels) { return 4 * Room::bytes<T>(labels + 1); }

  Lattice(const RealKernels& kernels, std::span<const std::int64_t> target, std::int64_t blank,
          Room room)
      : logaddexp_(kernels.map(Op::logaddexp)),
        target_(target),
        count_(std::ssize(target)),
        blank_(blank) {
    for (T** row : {&blanks, &labels, &sources_, &merged_}) {
      *row = room.take<T>(count_ + 1);
      std::fill_n(*row, round_up(count_ + 1, kBlock), kNever);
    }
    blanks[0] = 0;
  }

  /// Takes every transition into the next frame. A label follows itself, the blank before it, or
  /// the label before that if the two differ; and the sum of the last two is that blank's new
  /// value.
  void advance() {
    sources_[0] = kNever;
    std::copy_n(labels, count_, sources_ + 1);
    add(blanks, sources_, merged_);
    for (std::int64_t i = 0; i < count_; ++i)
      sources_[i] = i > 0 && target_[i] == target_[i - 1] ? blanks[i] : merged_[i];
    std::swap(blanks, merged_);
    add(labels, sources_, merged_);
    std::swap(labels, merged_);
  }

  /// Weighs each state by its class in `frame`. The likeliest state is then brought back to 0, for
  /// sums that grew with the length would lose a digit at each tenfold.
  void emit(const T* frame) {
    T highest = kNever;
    for (std::int64_t i = 0; i <= count_; ++i) highest = std::max(highest, blanks[i]);
    highest += frame[blank_];
    for (std::int64_t i = 0; i < count_; ++i)
      highest = std::max(highest, labels[i] += frame[target_[i]]);
    const T shift = std::isfinite(highest) ? highest : 0;
    for (std::int64_t i = 0; i <= count_; ++i) blanks[i] += frame[blank_] - shift;
    for (std::int64_t i = 0; i < count_; ++i) labels[i] -= shift;
    shifted_ += shift;
  }

  /// After the last frame. Both final states lead into the last blank.
  double finish() {
    advance();
    return shifted_ + blanks[count_];
  }

  T* blanks = nullptr;
  T* labels = nullptr;

 private:
  static constexpr T kNever = -std::numeric_limits<T>::infinity();

  void add(const T* a, const T* b, T* sum) const {
    const void* const terms[] = {a, b};
    logaddexp_(terms, sum, count_ + 1);
  }

  Map logaddexp_;
  std::span<const std::int64_t> target_;
  std::int64_t count_;
  std::int64_t blank_;
  T* sources_ = nullptr;
  T* merged_ = nullptr;
  double shifted_ = 0;
};

template <class T>
class Ctc {
 public:
  Ctc(const Step& step, const Machine& machine, const Sizes& sizes)
      : kernels_(&machine.simd->real(dtype_of<T>())),
        scores_(step.operands[0], sizes),
        targets_(step.operands[1], sizes),
        frame_counts_(step.operands[2], sizes),
        label_counts_(step.operands[3], sizes),
        losses_(step.results[0], sizes),
        occupancy_(step.results[1], sizes),
        batch_(step.operands[0].shape[0].evaluate(sizes)),
        time_(step.operands[0].shape[1].evaluate(sizes)),
        classes_(step.operands[0].shape[2].evaluate(sizes)),
        labels_(step.operands[1].shape[1].evaluate(sizes)),
        blank_(step.node->attributes.as<prim::Ctc>().blank) {}

  Task task() const {
    const auto run = [*this](const Context& context) {
      // Dealt out in turn, since a batch is often sorted by length.
      for (std::int64_t i = context.worker.index; i < batch_; i += context.worker.count)
        align(context, i);
    };
    const std::int64_t states = 2 * labels_ + 1;
    return {run, worth_sharing(static_cast<double>(batch_ * time_ * (500 + 20 * states))), 0,
            Room::bytes<std::int64_t>(labels_) + Room::bytes<T>(time_ * states) +
                Room::bytes<T>(states) + Lattice<T>::bytes(labels_)};
  }

 private:
  void align(const Context& context, std::int64_t example) const {
    const auto read = [&](const Place& place, std::int64_t index, std::int64_t most) {
      return std::clamp<std::int64_t>(context.at<std::int64_t>(place)[index], 0, most);
    };
    const std::int64_t frames = read(frame_counts_, example, time_);
    const std::int64_t n = read(label_counts_, example, labels_);
    const std::int64_t states = 2 * n + 1;
    const T* const scores = context.at<T>(scores_) + example * time_ * classes_;
    T* const occupancy = context.at<T>(occupancy_) + example * time_ * classes_;

    Room room(context.scratch);
    const std::span target(room.take<std::int64_t>(n), static_cast<std::size_t>(n));
    T* const history = room.take<T>(frames * states);
    T* const shares = room.take<T>(states);
    for (std::int64_t i = 0; i < n; ++i)
      target[i] = read(targets_, example * labels_ + i, classes_ - 1);

    // Each row of the history has the blanks, then the labels, in the backward lattice's order.
    Lattice<T> forward(*kernels_, target, blank_, room);
    for (std::int64_t t = 0; t < frames; ++t) {
      forward.advance();
      forward.emit(scores + t * classes_);
      std::reverse_copy(forward.blanks, forward.blanks + n + 1, history + t * states);
      std::reverse_copy(forward.labels, forward.labels + n, history + t * states + n + 1);
    }
    context.at<T>(losses_)[example] = static_cast<T>(0 - forward.finish());

    std::fill_n(occupancy, time_ * classes_, T{0});
    std::ranges::reverse(target);
    Lattice<T> backward(*kernels_, target, blank_, room);
    for (std::int64_t t = frames - 1; t >= 0; --t) {
      backward.advance();
      T* const paths = history + t * states;
      for (std::int64_t i = 0; i <= n; ++i) paths[i] += backward.blanks[i];
      for (std::int64_t i = 0; i < n; ++i) paths[n + 1 + i] += backward.labels[i];
      // Every alignment passes one state of each frame, so normalizing cancels both shifts.
      kernels_->softmax_rows(Op::softmax, paths, shares, 1, states);
      T* const row = occupancy + t * classes_;
      row[blank_] = std::accumulate(shares, shares + n + 1, T{0});
      for (std::int64_t i = 0; i < n; ++i) row[target[i]] += shares[n + 1 + i];
      backward.emit(scores + t * classes_);
    }
  }

  const RealKernels* kernels_;
  Place scores_;
  Place targets_;
  Place frame_counts_;
  Place label_counts_;
  Place losses_;
  Place occupancy_;
  std::int64_t batch_;
  std::int64_t time_;
  std::int64_t classes_;
  std::int64_t labels_;
  std::int64_t blank_;
};

}  // namespace

Task ctc_task(const Step& step, const Machine& machine, const Sizes& sizes) {
  return step.results[0].dtype == float32 ? Ctc<float>(step, machine, sizes).task()
                                          : Ctc<double>(step, machine, sizes).task();
}

}  // namespace ingot::cpu
