#include "ingot/compiler/error_propagation.h"

#include <algorithm>

#include "ingot/base/format.h"
#include "ingot/base/handshake.h"

namespace ingot {
namespace {

template <class T>
void transfer_values(Communicator& ranks, Pattern pattern, const T* from, T* to, std::int64_t count,
                     int root = 0) {
  ranks.run({pattern, sizeof(T) == 1 ? uint8 : int64, count,
             reinterpret_cast<const std::byte*>(from), reinterpret_cast<std::byte*>(to), root});
}

}  // namespace

std::optional<std::string> complaint_about(const std::function<std::optional<Failure>()>& outcome) {
  try {
    const std::optional<Failure> failure = outcome();
    if (!failure) return {};
    return Error(failure->cause, {}, failure->node->site).what();
  } catch (const std::exception& objection) {
    return objection.what();
  }
}

std::string text_of_root(Communicator& ranks, const std::string& own, int root) {
  const std::int64_t own_length = std::ssize(own);
  std::int64_t length = 0;
  transfer_values(ranks, Pattern::broadcast, &own_length, &length, 1, root);
  std::string sent = own;
  sent.resize(length);
  std::string text(length, ' ');
  transfer_values(ranks, Pattern::broadcast, sent.data(), text.data(), length, root);
  return text;
}

std::optional<std::string> first_complaint(Communicator& ranks,
                                           const std::optional<std::string>& own,
                                           std::span<std::int64_t> numbers) {
  RollCall sent = {own ? ranks.size() - ranks.rank() : 0};
  RollCall largest{};
  std::ranges::copy(numbers, sent.begin() + 1);
  transfer_values(ranks, Pattern::max, sent.data(), largest.data(), std::ssize(sent));
  std::copy_n(largest.begin() + 1, numbers.size(), numbers.begin());
  if (largest[0] == 0) return {};
  if (auto absence = absence_in(largest, ranks.size())) return absence;
  const int first = ranks.size() - static_cast<int>(largest[0]);
  return fmt::format("Rank {} failed: {}", first, text_of_root(ranks, own.value_or(""), first));
}

}  // namespace ingot
