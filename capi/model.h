#pragma once

// The handle for a model, which run_model.cc and onnx_model.cc implement.

#include <filesystem>

#include "ingot/runtime/function.h"
#include "values.h"

struct ingot_model {
  virtual ~ingot_model() = default;

  virtual void save(const std::filesystem::path& path) const = 0;
  virtual ingot::capi::Values describe() const = 0;
  virtual ingot::capi::Values predict(const ingot_values& inputs) const = 0;
  virtual ingot::capi::Values evaluate(const ingot_values& inputs,
                                       const ingot_values::List& targets) const = 0;
  virtual double train_step(const ingot_values& inputs, const ingot_values::List& targets) = 0;
};

namespace ingot::capi {

std::unique_ptr<ingot_model> load_run(const std::filesystem::path& folder,
                                      const ingot_load_options& options);
std::unique_ptr<ingot_model> load_onnx(const std::filesystem::path& file,
                                       const ingot_load_options& options);

/// Checks these two options, and opens the device.
Device device_from(const char* device, std::int64_t threads);

}  // namespace ingot::capi
