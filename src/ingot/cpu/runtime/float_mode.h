#pragma once

#include <cstdint>

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

namespace ingot::cpu {

/// Gives this thread IEEE arithmetic for a while, whatever the host program has set, and then
/// restores what it found. All workers therefore round alike.
class FloatMode {
 public:
  FloatMode() : saved_(read()) { write(kIeee); }
  FloatMode(const FloatMode&) = delete;
  FloatMode& operator=(const FloatMode&) = delete;
  ~FloatMode() { write(saved_); }

  /// From now on, subnormal results of arithmetic become zero.
  static void flush_subnormals() { write(kIeee | kFlush); }

 private:
#if defined(__x86_64__)
  static constexpr std::uint64_t kIeee = _MM_MASK_MASK;
  static constexpr std::uint64_t kFlush = _MM_FLUSH_ZERO_ON;
  static std::uint64_t read() { return _mm_getcsr(); }
  static void write(std::uint64_t mode) { _mm_setcsr(static_cast<unsigned>(mode)); }
#elif defined(__aarch64__)
  static constexpr std::uint64_t kIeee = 0;
  static constexpr std::uint64_t kFlush = 1 << 24;
  static std::uint64_t read() {
    std::uint64_t mode = 0;
    asm volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
  }
  static void write(std::uint64_t mode) { asm volatile("msr fpcr, %0" : : "r"(mode)); }
#else
#error "Ingot runs on x86-64 and AArch64."
#endif

  std::uint64_t saved_;
};

}  // namespace ingot::cpu
