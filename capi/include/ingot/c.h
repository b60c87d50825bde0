// Ingot for C99, and for any language that can call it. Link with -lingot_c.
//
// Errors. A function that can fail returns a status, and `ingot_last_error` then says why. If it
// was to make a handle, it sets that to null.
//
// Ownership. Arguments are copied, or used during the call only. A handle is the caller's to free.
// Strings are UTF-8. Only two kinds of pointer may be null: options, which gives the defaults, and
// a handle that is being freed.
//
// Threads. Any number may use a model, or read the same values, at once. Adding to values, and
// freeing, must not overlap another use of that handle.
//
// Floating point. Calls run with IEEE's defaults and no traps, and then restore the caller's mode
// and flags.

#ifndef INGOT_C_H
#define INGOT_C_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/// It rises when functions or options are added. Nothing is removed unless the soname changes.
#define INGOT_C_VERSION 3

/// The `INGOT_C_VERSION` of the library that is loaded.
int32_t ingot_api_version(void);

typedef int32_t ingot_status;
enum {  // NOLINT(performance-enum-size): C has no base types
  INGOT_OK = 0,
  /// The call is wrong: a null pointer, a number out of range, or what this model cannot do.
  INGOT_BAD_CALL = 1,
  /// A file, an example or a setting is at fault.
  INGOT_BAD_INPUT = 2,
  /// Anything else, such as a full disk or a loss that is not finite.
  INGOT_FAILED = 3,
  /// The progress function stopped the training, which can be resumed.
  INGOT_STOPPED = 4
};

/// The message of this thread's last failure, until its next one. Never null.
const char* ingot_last_error(void);

// Values: what goes into a model, and what comes out.

/// Lists of texts, numbers, arrays and sounds, each under a name. For a run's model a list has one
/// item for each example. For an ONNX model it has one array: the whole batch.
///
/// The name "" stands for a model's only input or target. To a getter it means the first list.
typedef struct ingot_values ingot_values;

typedef int32_t ingot_dtype;
enum {  // NOLINT(performance-enum-size): C has no base types
  /// A byte that is 0 or 1.
  INGOT_BOOL = 1,
  INGOT_UINT8 = 2,
  INGOT_INT8 = 3,
  INGOT_INT16 = 4,
  INGOT_INT32 = 5,
  INGOT_INT64 = 6,
  INGOT_FLOAT16 = 7,
  INGOT_BFLOAT16 = 8,
  INGOT_FLOAT32 = 9,
  INGOT_FLOAT64 = 10
};

/// Dense and row-major. `shape` may be null at rank 0, and `data` if there are no elements.
typedef struct ingot_array {
  ingot_dtype dtype;
  int32_t rank;
  const int64_t* shape;
  const void* data;
} ingot_array;

ingot_status ingot_values_create(ingot_values** values);
void ingot_values_free(ingot_values* values);

/// A text; a cell, as the training file would spell it; or the path of an image or a recording.
ingot_status ingot_add_text(ingot_values* values, const char* name, const char* text);
/// NaN is an empty cell.
ingot_status ingot_add_number(ingot_values* values, const char* name, double number);
/// For a run's model, an image is uint8 [height, width] or [height, width, channels].
ingot_status ingot_add_array(ingot_values* values, const char* name, const ingot_array* array);
/// One channel, from -1 to 1, at `rate` samples a second.
ingot_status ingot_add_sound(ingot_values* values, const char* name, const float* samples,
                             int64_t count, int64_t rate);

/// The items under a name: 0 if there is no such list.
ingot_status ingot_count(const ingot_values* values, const char* name, int64_t* count);
/// The name of a list, in the order in which they were begun; null after the last.
ingot_status ingot_get_name(const ingot_values* values, int64_t index, const char** name);
/// One item, which must be of this kind. What the result points to lives as long as the values.
ingot_status ingot_get_text(const ingot_values* values, const char* name, int64_t index,
                            const char** text);
ingot_status ingot_get_number(const ingot_values* values, const char* name, int64_t index,
                              double* number);
ingot_status ingot_get_array(const ingot_values* values, const char* name, int64_t index,
                             ingot_array* array);

// Models.
//
// Options start with their own size, so that later versions can add to them, and zero is always
// the default: `ingot_load_options options = {.size = sizeof options, .threads = 1};`

typedef struct ingot_model ingot_model;

typedef struct ingot_load_options {
  int64_t size;
  /// "cpu", "cuda" or "opencl", or one of several, as "cuda:1".
  const char* device;
  /// By default `INGOT_THREADS`, or else every core. With 1, a model starts no thread.
  int64_t threads;
  /// For `ingot_train_step`. By default a tenth of a run's own, and 0.0001 for an ONNX model.
  double lr;
  /// For a run's transcripts: above 1, the width of a beam search.
  int64_t beam;
  /// For an ONNX model: "cross_entropy" (the default), "binary_cross_entropy", "mse" or "l1".
  const char* loss;
  /// For an ONNX model: the weights that stay as they are, as in --freeze: "all", "encoder,*.bias".
  const char* freeze;
} ingot_load_options;

/// From a folder that `ingot train` wrote, or from an ONNX file.
ingot_status ingot_load(const char* path, const ingot_load_options* options, ingot_model** model);
/// In the form that was loaded. A folder must be new, empty, or this model's own last save.
ingot_status ingot_save(const ingot_model* model, const char* path);
void ingot_model_free(ingot_model* model);

/// Texts. For a run: "inputs", "task", "classes" and "summary". For an ONNX model: "inputs",
/// "outputs", "input_types", "output_types" and "weights".
ingot_status ingot_describe(const ingot_model* model, ingot_values** facts);

/// For a run: the text "prediction"; to regress, the number "value"; to classify, the number
/// "confidence" and the float64 array "probabilities". For an ONNX model: its outputs.
ingot_status ingot_predict(const ingot_model* model, const ingot_values* inputs,
                           ingot_values** outputs);

/// Numbers: "loss", and for a run its task's metrics. The targets are one list. For an ONNX model,
/// that has the name of the output which it is for.
ingot_status ingot_evaluate(const ingot_model* model, const ingot_values* inputs,
                            const ingot_values* targets, ingot_values** scores);

/// One step of a run's optimizer, or of Adam for an ONNX model. The loss is from before the step.
/// If it fails, no weight has changed.
ingot_status ingot_train_step(ingot_model* model, const ingot_values* inputs,
                              const ingot_values* targets, double* loss);

// What the shell does, for runs.

/// The commonest flags of `ingot train`; `settings` reaches all. A list has commas between its
/// names.
typedef struct ingot_train_options {
  int64_t size;
  const char* test;
  const char* target;
  const char* task;
  const char* model;
  const char* init;
  const char* freeze;
  const char* format;
  const char* encoding;
  const char* input;
  const char* ignore;
  const char* number;
  const char* category;
  const char* date;
  const char* text;
  const char* decimal;
  const char* date_order;
  const char* device;
  int64_t threads;
  int64_t epochs;
  int64_t steps;
  int64_t batch;
  double lr;
  int64_t seed;
  int64_t resume;
  /// Called after each step, on the caller's thread. A result other than 0 stops the training. It
  /// must return, and not throw or jump out.
  int32_t (*progress)(void* user, int64_t step, int64_t steps, double loss);
  void* user;
  const char* spellings;
  /// Any flags, by name, with "_" for "-": `ingot_add_number(settings, "patience", 3)`. A switch is
  /// the number 0 or 1, and a list may have several items. They override the fields above.
  const ingot_values* settings;
} ingot_train_options;

/// Trains on a file or folder, into a new `folder`. The scores are numbers, with names such
/// as "validation.loss" and "test.accuracy".
ingot_status ingot_train(const char* data, const char* folder, const ingot_train_options* options,
                         ingot_values** scores);

/// As `ingot_predict` and `ingot_evaluate`, on a file or folder in the run's format.
ingot_status ingot_predict_file(const ingot_model* model, const char* data, ingot_values** outputs);
ingot_status ingot_evaluate_file(const ingot_model* model, const char* data, ingot_values** scores);

/// Writes the model as an ONNX file, with its labels and preprocessing as metadata.
ingot_status ingot_export_onnx(const ingot_model* model, const char* path);

/// The flags of `ingot generate`.
typedef struct ingot_generate_options {
  int64_t size;
  /// In characters; by default 500.
  int64_t length;
  /// 0 stands for the default, 0.8; for the likeliest character, set `top_k` to 1.
  double temperature;
  /// Only so many of the likeliest characters can be drawn.
  int64_t top_k;
  int64_t seed;
} ingot_generate_options;

/// For the task "language": the "text" that the model writes after the prompt.
ingot_status ingot_generate(const ingot_model* model, const char* prompt,
                            const ingot_generate_options* options, ingot_values** outputs);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
