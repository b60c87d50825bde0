#include "ingot/runtime/profiler.h"

#include <algorithm>
#include <atomic>
#include <map>
#include <mutex>
#include <thread>
#include <tuple>

#include "ingot/base/lock.h"
#include "ingot/base/text.h"
#include "ingot/graph/origin.h"
#include "ingot/graph/primitive.h"
#include "ingot/runtime/blame.h"
#include "ingot/runtime/timing.h"

namespace ingot {

struct Profiler::Recording {
  struct Event {
    std::size_t kernel;
    std::size_t thread;
    double start;  // in microseconds, as are the trace's
    double duration;
  };

  StepRun::Clock::time_point start = StepRun::Clock::now();
  std::vector<KernelProfile> kernels;
  std::map<std::tuple<std::string, std::string, bool>, std::size_t> kernel_numbers;
  std::map<std::thread::id, std::size_t> thread_numbers;
  std::vector<Event> events;
};

namespace {

constexpr std::size_t kMostOpsInName = 5;

std::mutex mutex;  // for every recording
std::atomic<Profiler::Recording*> running = nullptr;

void add_once(std::vector<std::string>& items, std::string item) {
  if (!item.empty() && std::ranges::count(items, item) == 0) items.push_back(std::move(item));
}

KernelProfile identify(const Step& step) {
  KernelProfile kernel;
  std::vector<std::string> ops;
  std::vector<std::string> lines;
  // The op that the kernel is built around comes first.
  std::vector<const Node*> nodes = nodes_of(step);
  std::ranges::stable_partition(nodes, [](const Node* n) { return kind_of(*n) == Kind::whole; });
  for (const Node* node : nodes) {
    add_once(ops, std::string(node->op == Op::variable ? "commit" : to_string(node->op)));
    add_once(lines, to_string(node->site));
    kernel.backward |= backward_role(node->site).has_value();
  }
  if (ops.size() > kMostOpsInName) {
    ops.resize(kMostOpsInName);
    ops.back() = "...";
  }
  kernel.name = join(ops, "+") + (step.visits_host ? " (visits the host)" : "");
  kernel.source = join(lines);
  return kernel;
}

std::string billions_per_second(double amount, double seconds) {
  return amount > 0 && seconds > 0 ? fmt::format("{:.2f}", amount / seconds / 1e9) : "-";
}

}  // namespace

bool profiling() { return running.load(std::memory_order_relaxed) != nullptr; }

void record(const CallTiming& timing) {
  const Lock lock(mutex);
  if (!profiling()) return;
  Profiler::Recording& recording = *running;
  std::unordered_map<const Step*, std::size_t> number_of;
  for (const auto& [step, tally] : timing.tallies) {
    const KernelProfile identity = identify(*step);
    const auto [entry, is_new] = recording.kernel_numbers.try_emplace(
        {identity.name, identity.source, identity.backward}, recording.kernels.size());
    if (is_new) recording.kernels.push_back(identity);
    KernelProfile& kernel = recording.kernels[number_of[step] = entry->second];
    kernel.runs += tally.runs;
    kernel.seconds += timing.own_seconds(*step);
    kernel.flops += tally.flops * static_cast<double>(tally.runs);
    kernel.bytes += tally.bytes * static_cast<double>(tally.runs);
  }

  auto& threads = recording.thread_numbers;
  const std::size_t thread =
      threads.try_emplace(std::this_thread::get_id(), threads.size()).first->second;
  using Microseconds = std::chrono::duration<double, std::micro>;
  for (const auto& [step, start, end] : timing.events) {
    if (recording.events.size() == kMostTraceEvents) break;
    recording.events.push_back({number_of[step], thread,
                                Microseconds(start - recording.start).count(),
                                Microseconds(end - start).count()});
  }
}

Profiler::Profiler() : recording_(std::make_unique<Recording>()) {
  const Lock lock(mutex);
  if (profiling()) throw Error("Profiler: another one is running.", "Stop that one first.");
  running = recording_.get();
}

Profiler::~Profiler() { stop(); }

void Profiler::stop() {
  const Lock lock(mutex);
  if (running == recording_.get()) running = nullptr;
}

std::vector<KernelProfile> Profiler::kernels() const {
  const Lock lock(mutex);
  std::vector<KernelProfile> kernels = recording_->kernels;
  std::ranges::sort(kernels, std::greater(), &KernelProfile::seconds);
  return kernels;
}

std::string Profiler::report() const {
  const std::vector<KernelProfile> rows = kernels();
  double total = 0;
  std::size_t width = std::string_view("kernel").size();
  for (const KernelProfile& row : rows) {
    total += row.seconds;
    width = std::max(width, row.name.size());
  }
  std::string text = fmt::format("{:>10} {:>6} {:>8} {:>8} {:>8}  {:<{}}  source\n", "ms", "%",
                                 "runs", "GFLOP/s", "GB/s", "kernel", width);
  for (const KernelProfile& row : rows) {
    text += fmt::format("{:>10.3f} {:>6.1f} {:>8} {:>8} {:>8}  {:<{}}  {}{}\n", row.seconds * 1e3,
                        total > 0 ? 100 * row.seconds / total : 0, row.runs,
                        billions_per_second(row.flops, row.seconds),
                        billions_per_second(row.bytes, row.seconds), row.name, width, row.source,
                        row.backward ? " (backward)" : "");
  }
  return text + fmt::format("{:>10.3f} in all\n", total * 1e3);
}

std::string Profiler::chrome_trace() const {
  const Lock lock(mutex);
  const auto event = [&](const Recording::Event& run) {
    const KernelProfile& kernel = recording_->kernels[run.kernel];
    return fmt::format(
        R"({{"name":{},"cat":"{}","ph":"X","pid":0,"tid":{},"ts":{:.3f},"dur":{:.3f},)"
        R"("args":{{"source":{}}}}})",
        in_quotes(kernel.name), kernel.backward ? "backward" : "forward", run.thread, run.start,
        run.duration, in_quotes(kernel.source));
  };
  return fmt::format("{{\"traceEvents\":[\n{}\n]}}\n", join(recording_->events, ",\n", event));
}

}  // namespace ingot
