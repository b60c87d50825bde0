// `Model`: a run's model, on raw examples.

#include <set>

#include "arrays.h"
#include "bind.h"
#include "ingot/data/table/cells.h"
#include "ingot/tasks/trained_model.h"

namespace ingot::python {
namespace {

bool is_frame(nb::handle object) { return nb::hasattr(object, "itertuples"); }

bool holds_examples(nb::handle object) {
  return nb::isinstance<nb::list>(object) || is_frame(object);
}

/// A list, or the rows of a pandas DataFrame.
class ExampleList : public nb::object {
  NB_OBJECT_DEFAULT(ExampleList, object, "list[typing.Any]", holds_examples)
};

bool is_sound(nb::handle object) {
  return nb::isinstance<nb::tuple>(object) && nb::len(object) == 2 &&
         nb::isinstance<nb::int_>(object[1]) && !plain_number(object[0]);
}

nb::object example_helper(const char* name) {
  return nb::module_::import_("ingot._examples").attr(name);
}

Value to_value(nb::handle object) {
  if (object.is_none()) return {};
  if (nb::isinstance<nb::str>(object)) return nb::cast<std::string>(object);
  if (nb::isinstance<nb::float_>(object)) return nb::cast<double>(object);
  if (std::int64_t whole = 0; PyLong_CheckExact(object.ptr()) && nb::try_cast(object, whole))
    return whole;
  if (const nb::object text = example_helper("cell_text")(object); !text.is_none())
    return nb::cast<std::string>(text);
  if (nb::hasattr(object, "__fspath__")) return nb::cast<std::filesystem::path>(object).string();
  // As an array, it would lose its palette and its orientation.
  if (nb::hasattr(object, "getexif")) {
    fail(
        "Give an image as its path, or as an array: "
        "numpy.asarray(PIL.ImageOps.exif_transpose(image).convert('RGB')).");
  }
  if (is_sound(object)) {
    const Tensor samples = read(to_tensor(object[0]));
    if (samples.rank() != 1 || !is_floating(samples.dtype()))
      fail("A sound should be one channel of floats, got {}{}.", samples.dtype(), samples.shape());
    return Audio{samples.to_vector<float>(), nb::cast<std::int64_t>(object[1])};
  }
  if (!is_tensor_like(object) && nb::hasattr(object, "__float__"))  // a Decimal or a Fraction
    return static_cast<double>(nb::float_(object));
  return to_tensor(object);
}

/// Only the values that the model takes are converted, so a row's others may be of any type.
std::vector<Example> to_examples(nb::handle objects, const Model& model) {
  std::set<std::string> keys;
  for (const std::string& name : model.inputs()) keys.insert(column_key(name));
  const auto takes = [&](const std::string& name) { return keys.contains(column_key(name)); };
  const nb::object named_values = example_helper("named_values");
  const nb::object is_input = nb::cpp_function(takes);
  std::vector<Example> examples;
  const nb::object rows =
      is_frame(objects) ? objects.attr("to_dict")("records") : nb::borrow(objects);
  for (const nb::handle object : rows) {
    const nb::object named = nb::isinstance<nb::dict>(object)  ? nb::borrow(object)
                             : nb::isinstance<nb::str>(object) ? nb::none()
                                                               : named_values(object, is_input);
    if (named.is_none()) {
      examples.emplace_back(to_value(object));
      continue;
    }
    std::vector<Example::Entry> row;
    for (const auto [key, value] : nb::borrow<nb::dict>(named)) {
      const std::string name = nb::str(key).c_str();
      if (!name.empty()) row.emplace_back(name, takes(name) ? to_value(value) : Value());
    }
    examples.emplace_back(std::move(row));
  }
  return examples;
}

/// Whether a DataFrame is one example, such as a sequence: numeric columns, none named as the
/// input.
bool is_one_array(const ExampleList& examples, const Model& model) {
  if (!is_frame(examples) || model.inputs().size() > 1) return false;
  const std::string input = column_key(model.inputs()[0]);
  for (const nb::handle name : examples) {
    if (column_key(nb::str(name).c_str()) == input) return false;
  }
  const nb::object columns = examples.attr("columns");
  const nb::object numeric = examples.attr("select_dtypes")("number").attr("columns");
  return nb::len(columns) > 1 && nb::len(numeric) == nb::len(columns);
}

/// For the methods that take examples and their targets.
template <auto kMethod>
auto with_targets(const Model& model, const ExampleList& examples,
                  const nb::typed<nb::iterable, nb::any>& targets) {
  const std::vector<Example> inputs = to_examples(examples, model);
  std::vector<Value> answers;
  for (const nb::handle target : targets) answers.push_back(to_value(target));
  const WithoutGil unlocked;
  return (model.*kMethod)(inputs, answers);
}

void bind_prediction(nb::module_& m) {
  nb::class_<Prediction>(m, "Prediction", "A model's answer for one example.")
      .def_ro("text", &Prediction::text, "A class, a number, tags or a transcript.")
      .def_ro("value", &Prediction::value, "For the task 'regress'.")
      .def_ro("confidence", &Prediction::confidence, "The probability of the predicted class.")
      .def_ro("probabilities", &Prediction::probabilities, "Of each of the model's classes.")
      .def("__repr__", [](const Prediction& p) {
        return fmt::format("<prediction '{}'{}>", printable(p.text),
                           p.confidence ? fmt::format(", confidence {:.3f}", *p.confidence) : "");
      });
}

void bind_model(nb::module_& m) {
  bind_prediction(m);
  const nb::call_guard<WithoutGil> unlocked;
  nb::class_<Model>(
      m, "Model",
      "A run's preprocessing, network and weights. An example is a dict of values by "
      "name, or a model's only input: a string, an array, a path, or (samples, rate).")
      .def_static(
          "load",
          [](const std::filesystem::path& folder, const std::string& device, int threads,
             std::optional<double> lr,
             std::int64_t beam) { return Model::load(folder, {{device, threads}, lr, beam}); },
          "folder"_a, nb::kw_only(), "device"_a = "cpu", "threads"_a = 0, "lr"_a = nb::none(),
          "beam"_a = 1, unlocked,
          "From a folder that `ingot train` or `save` wrote. `lr` is for `train_step`.")
      .def("save", &Model::save, "folder"_a, unlocked,
           "Into a new or empty folder, or over this model's own last `save`.")
      .def("export_onnx", &Model::export_onnx, "file"_a, unlocked,
           "As `ingot export` does: one file that runs without Ingot.")
      .def("clone", &Model::clone, unlocked, "A model with weights of its own.")
      .def(
          "predict",
          [](const Model& model, const ExampleList& examples) {
            if (is_one_array(examples, model)) throw nb::next_overload();
            const std::vector<Example> inputs = to_examples(examples, model);
            const WithoutGil released;
            return model.predict(inputs);
          },
          "examples"_a, "For each of a list of examples, or each row of a pandas DataFrame.")
      .def(
          "predict",
          [](const Model& model, nb::handle example) {
            const Example input = to_examples(nb::make_tuple(example), model)[0];
            const WithoutGil released;
            return model.predict(input);
          },
          "example"_a, "For one example.")
      .def("predict_file", &Model::predict_file, "data"_a, unlocked,
           "For each example in a file or folder of the format that it was trained on.")
      .def(
          "generate",
          [](const Model& model, const std::string& prompt, std::int64_t length, double temperature,
             std::int64_t top_k, std::uint64_t seed) {
            return model.generate(prompt, {length, temperature, top_k, seed});
          },
          "prompt"_a = "", nb::kw_only(), "length"_a = GenerateOptions().length,
          "temperature"_a = GenerateOptions().temperature, "top_k"_a = 0, "seed"_a = 0, unlocked,
          "For the task 'language': what it writes after the prompt.")
      .def("evaluate", with_targets<&Model::evaluate>, "examples"_a, "targets"_a,
           "The loss and the task's metrics.")
      .def("evaluate_file", &Model::evaluate_file, "data"_a, unlocked,
           "The loss and the task's metrics, on a file or folder.")
      .def("train_step", with_targets<&Model::train_step>, "examples"_a, "targets"_a,
           "One step of the model file's optimizer. Returns the loss before it.")
      .def_prop_ro("task", &Model::task)
      .def_prop_ro("inputs", &Model::inputs, "Their names.")
      .def_prop_ro("classes", &Model::classes, "In the order of a prediction's probabilities.")
      .def_prop_ro("weights", [](const Model& model) { return model.weights(); })
      .def("inspect", &Model::inspect, unlocked, "What `ingot inspect` prints.");
}

const Bindings kModelBindings(bind_model);

}  // namespace
}  // namespace ingot::python
