// Highway includes this file once for each instruction set.

#include "ingot/cpu/simd/convolution_simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ingot/cpu/simd/convolution_simd.cc"
#include <hwy/foreach_target.h>
// foreach_target.h must come before highway.h.
#include <hwy/highway.h>

#include "ingot/cpu/simd/convolution-inl.h"
#include "ingot/cpu/simd/winograd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ingot::cpu::HWY_NAMESPACE {

template <class T>
constexpr ConvolutionKernels<T> kConvolution = {multiply_patches<false, T>,
                                                multiply_patches<true, T>,
                                                multiply_narrow<T>,
                                                transform_square<FromInputs, T>,
                                                transform_square<FromFilter, T>,
                                                transform_square<FromOutputs, T>,
                                                transform_square<ToFilter, T>,
                                                transform_square<ToOutputs, T>};

const ConvolutionSimd* convolution_simd() {
  static constexpr ConvolutionSimd kTable = {kConvolution<float>, kConvolution<double>};
  return &kTable;
}

}  // namespace ingot::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
