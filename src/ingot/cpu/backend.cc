#include "ingot/cpu/backend.h"

#include "ingot/base/format.h"
#include "ingot/cpu/float_mode.h"
#include "ingot/cpu/isa.h"
#include "ingot/cpu/linalg.h"
#include "ingot/cpu/sequence.h"

namespace ingot::cpu {
namespace {

/// The arena holds the temporaries, then each worker's scratch memory.
class CpuBinding : public Binding {
 public:
  CpuBinding(Sequence sequence, int threads)
      : sequence_(std::move(sequence)), threads_(sequence_.shared() ? threads : 1) {}

  std::int64_t arena_bytes() const override { return scratch_offset(threads_); }

  std::optional<Failure> run(std::span<std::byte*> buffers, std::byte* arena,
                             Observer* observer) const override {
    sequence_.place_temporaries(buffers.data(), arena);
    Status status(observer);
    const auto work = [&](const Worker& worker) {
      const FloatMode mode;
      sequence_.run({worker, buffers.data(), arena, arena + scratch_offset(worker.index), &status});
    };
    run_together(threads_, std::cref(work));
    return status.outcome();
  }

 private:
  std::int64_t scratch_offset(int worker) const {
    return sequence_.arena_bytes() + worker * sequence_.scratch_bytes();
  }

  Sequence sequence_;
  int threads_;
};

class CpuProgram : public Program {
 public:
  CpuProgram(const Plan& plan, const Machine& machine)
      : plan_(plan), kernels_(load_kernels(plan, machine)), threads_(machine.threads) {}

  std::unique_ptr<Binding> bind(const Sizes& sizes) const override {
    return std::make_unique<CpuBinding>(Sequence(plan_, kernels_, sizes), threads_);
  }

 private:
  const Plan& plan_;
  std::vector<Kernel> kernels_;
  int threads_;
};

class CpuBackend : public Backend {
 public:
  explicit CpuBackend(const Machine& machine) : machine_(machine) {}

  bool absorbs_epilogue(Op op) const override { return op == Op::matmul; }

  bool accepts_strides(Op op, int operand) const override {
    if (is_linalg(op)) return true;
    return op == Op::matmul || ((op == Op::gather || op == Op::scatter_add) && operand == 1);
  }

  std::unique_ptr<Program> load(const Plan& plan) const override {
    return std::make_unique<CpuProgram>(plan, machine_);
  }

 private:
  Machine machine_;
};

}  // namespace

std::unique_ptr<Backend> make_backend(int threads, std::string_view isa) {
  if (threads < 0 || threads > kMostThreads) {
    fail("compile: {} threads were asked for, but the range is 1 to {}.", threads, kMostThreads);
  }
  return std::make_unique<CpuBackend>(
      Machine{&simd_for(isa), threads == 0 ? default_threads() : threads});
}

}  // namespace ingot::cpu
