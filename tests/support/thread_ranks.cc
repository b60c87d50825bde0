#include "support/thread_ranks.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <condition_variable>
#include <cstring>
#include <map>
#include <mutex>
#include <thread>
#include <vector>

#include "ingot/base/scalar.h"

namespace ingot::testing {
namespace {

/// Every rank's part in one transfer.
using Round = std::map<int, Transfer>;

void combine_round(const Round& round, std::byte* to) {
  const Transfer& first = round.at(0);
  const std::int64_t width = size_of(first.dtype);
  const auto both = [&](auto a, auto b) {
    return first.pattern == Pattern::sum ? a + b : std::max(a, b);
  };
  for (std::int64_t at = 0; at < first.count * width; at += width) {
    Scalar total = Scalar::load(first.dtype, first.from + at);
    for (int rank = 1; rank < std::ssize(round); ++rank) {
      const Scalar term = Scalar::load(first.dtype, round.at(rank).from + at);
      total = is_floating(first.dtype) ? Scalar(both(total.real(), term.real()))
                                       : Scalar(both(total.integer(), term.integer()));
    }
    total.astype(first.dtype).store(to + at);
  }
}

void deliver_round(const Round& round) {
  for (const auto& [rank, own] : round) {
    const std::int64_t bytes = own.count * size_of(own.dtype);
    if (own.pattern == Pattern::broadcast) {
      std::copy_n(round.at(own.root).from, bytes, own.to);
    } else if (own.pattern == Pattern::sum || own.pattern == Pattern::max) {
      combine_round(round, own.to);
    } else {
      const std::int64_t offset = own.pattern == Pattern::all_to_all ? rank * bytes : 0;
      for (const auto& [sender, other] : round)
        std::copy_n(other.from + offset, bytes, own.to + sender * bytes);
    }
  }
}

struct MeetingPlace {
  std::mutex mutex;
  std::condition_variable changed;
  /// Those that have not been delivered yet.
  std::map<Communicator::Ticket, Round> rounds;
};

class ThreadRank : public Communicator {
 public:
  ThreadRank(MeetingPlace& place, int rank, int size) : place_(place), rank_(rank), size_(size) {}

  int rank() const override { return rank_; }
  int size() const override { return size_; }
  void progress() noexcept override { EXPECT_EQ(std::this_thread::get_id(), caller_); }

  void wait(Ticket ticket) noexcept override {
    progress();
    std::unique_lock lock(place_.mutex);
    const auto can_end = [&] {
      return !place_.rounds.contains(ticket) || std::ssize(place_.rounds[ticket]) == size_;
    };
    place_.changed.wait(lock, can_end);
    if (const auto round = place_.rounds.extract(ticket)) deliver_round(round.mapped());
  }

  /// These ranks never drop out of a step, so one channel serves.
  bool run_control(const Transfer& transfer, std::optional<double> /*seconds*/) noexcept override {
    wait(begin(transfer));
    return true;
  }

 private:
  Ticket begin(const Transfer& transfer) noexcept override {
    progress();
    const std::scoped_lock lock(place_.mutex);
    for (const auto& [rank, other] : place_.rounds[started_]) {
      if (other.pattern == transfer.pattern && other.count == transfer.count) continue;
      ADD_FAILURE() << "transfer " << started_ << " differs on ranks " << rank << " and " << rank_;
      std::abort();  // nothing else would end the other threads
    }
    place_.rounds[started_][rank_] = transfer;
    place_.changed.notify_all();
    return started_++;
  }

  MeetingPlace& place_;
  int rank_;
  int size_;
  Ticket started_ = 0;
  std::thread::id caller_ = std::this_thread::get_id();
};

}  // namespace

void on_ranks(int size, const std::function<void(const std::shared_ptr<Communicator>&)>& work) {
  MeetingPlace place;
  std::vector<std::jthread> threads;
  for (int rank = 0; rank < size; ++rank)
    threads.emplace_back([&, rank] { work(std::make_shared<ThreadRank>(place, rank, size)); });
}

}  // namespace ingot::testing
