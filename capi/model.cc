#include "model.h"

#include "call.h"
#include "ingot/gpu/runtime/plugins.h"

using namespace ingot;
using namespace ingot::capi;

Device capi::device_from(const char* device, std::int64_t threads) {
  const std::string name = text_or(device, "cpu");
  if (name != "cpu") gpu::open_device(name);  // so that loading fails, and not the first prediction
  return {.name = name, .threads = static_cast<int>(within(threads, 0, 4096, "threads"))};
}

ingot_status ingot_load(const char* path, const ingot_load_options* options, ingot_model** model) {
  return making(__func__, model, [&] {
    const std::filesystem::path place = required(path, "path");
    std::error_code unknown;  // which the reader then reports
    const bool is_run = std::filesystem::is_directory(place, unknown);
    return (is_run ? load_run : load_onnx)(place, complete(options));
  });
}

ingot_status ingot_save(const ingot_model* model, const char* path) {
  return guarded(__func__, [&] { required(model, "model")->save(required(path, "path")); });
}

void ingot_model_free(ingot_model* model) {
  guarded(__func__, [&] { delete model; });
}

ingot_status ingot_describe(const ingot_model* model, ingot_values** facts) {
  return making(__func__, facts, [&] { return required(model, "model")->describe(); });
}

ingot_status ingot_predict(const ingot_model* model, const ingot_values* inputs,
                           ingot_values** outputs) {
  return making(__func__, outputs,
                [&] { return required(model, "model")->predict(*required(inputs, "inputs")); });
}

ingot_status ingot_evaluate(const ingot_model* model, const ingot_values* inputs,
                            const ingot_values* targets, ingot_values** scores) {
  return making(__func__, scores, [&] {
    return required(model, "model")
        ->evaluate(*required(inputs, "inputs"), only_list(*required(targets, "targets")));
  });
}

ingot_status ingot_train_step(ingot_model* model, const ingot_values* inputs,
                              const ingot_values* targets, double* loss) {
  return guarded(__func__, [&] {
    required(loss, "loss");
    *loss = required(model, "model")
                ->train_step(*required(inputs, "inputs"), only_list(*required(targets, "targets")));
  });
}
