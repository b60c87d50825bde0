#include "ingot/train/checkpoint.h"

#include <cmath>
#include <nlohmann/json.hpp>

#include "ingot/base/format.h"
#include "ingot/base/os/system.h"
#include "ingot/base/text.h"
#include "ingot/graph/leaves.h"
#include "ingot/graph/node.h"
#include "ingot/train/digest.h"

namespace ingot {
namespace {

using Json = nlohmann::json;

constexpr std::int64_t kCheckpointVersion = 3;
/// The tensor that holds JSON. Every other name has a slash.
constexpr const char* kRecordName = "run";
constexpr std::string_view kExchangeGroup = "exchange/";

[[noreturn]] void reject_checkpoint(const std::filesystem::path& path, std::string_view cause) {
  throw InputError(fmt::format("{}: not a checkpoint of this run: {}.", path.string(), cause),
                   "Resume with the same model and settings, or remove the file to start afresh.");
}

bool is_learning_rate(const Variable& variable) {
  return variable.name() == "lr" && type_of(variable) == Type{float64, {}};
}

/// As text, since JSON has no number for a limit that is infinite.
Checkpoint::Settings as_text(const std::map<std::string, double>& numbers) {
  Checkpoint::Settings texts;
  for (const auto& [name, number] : numbers) texts[name] = fmt::format("{}", number);
  return texts;
}

/// A schedule's values are computed, so another machine may round them differently.
bool is_same_setting(const std::string& saved, double own) {
  const double number = number_from<double>(saved).value_or(NAN);
  return saved == fmt::format("{}", own) || std::abs(number / own - 1) < 1e-6;
}

std::uint32_t crc_of_all(const NamedTensors& tensors) {
  std::uint32_t crc = 0;
  for (const auto& [name, tensor] : tensors) crc = crc_of({tensor}, crc);
  return crc;
}

Json history_to_json(const std::vector<EpochRecord>& history) {
  Json list = Json::array();
  for (const auto& [epoch, step, loss, validation] : history) {
    Json measures = Json::array();
    for (const auto& [name, value] : validation) measures.push_back(Json::array({name, value}));
    list.push_back({{"step", step}, {"loss", loss}, {"validation", measures}});
  }
  return list;
}

std::vector<EpochRecord> history_from_json(const Json& list) {
  std::vector<EpochRecord> history;
  for (const Json& item : list) {
    EpochRecord record{std::ssize(history) + 1, item.at("step"), item.at("loss")};
    for (const Json& measure : item.at("validation")) {
      const Json& value = measure.at(1);  // JSON has no NaN
      record.validation.push_back({measure.at(0), value.is_null() ? NAN : value.get<double>()});
    }
    history.push_back(std::move(record));
  }
  return history;
}

Json state_to_json(const FitState& state) {
  return {{"epoch", state.epoch},
          {"step", state.step},
          {"examples", state.examples},
          {"loss", state.loss},
          {"best_epoch", state.best_epoch},
          {"seconds", state.seconds},
          {"history", history_to_json(state.history)}};
}

FitState state_from_json(const Json& record) {
  FitState state;
  state.epoch = record.at("epoch");
  state.step = record.at("step");
  state.examples = record.at("examples");
  state.loss = record.at("loss");
  state.best_epoch = record.at("best_epoch");
  state.seconds = record.at("seconds");
  state.history = history_from_json(record.at("history"));
  return state;
}

/// A checkpoint's file, of a version that can be read.
struct SavedRun {
  explicit SavedRun(const std::filesystem::path& path)
      : tensors(from_safetensors(read_file(path), path.string())) {
    const auto text = tensors.extract(kRecordName);
    if (text.empty()) reject_checkpoint(path, "it holds only tensors");
    const std::span<const std::byte> bytes = text.mapped().bytes();
    try {
      const Json record =
          Json::parse(std::string_view(reinterpret_cast<const char*>(bytes.data()), bytes.size()));
      if (const std::int64_t version = record.at("format_version"); version > kCheckpointVersion) {
        throw InputError(fmt::format("{}: its format version is {}, and this Ingot reads up to {}.",
                                     path.string(), version, kCheckpointVersion),
                         "Use a newer Ingot.");
      }
      record.at("settings").get_to(settings);
      state = state_from_json(record);
      if (record.at("format_version") < 3) return;
      if (record.at("checksum") != crc_of_all(tensors))
        reject_checkpoint(path, "its tensors are damaged");
      if (!record.at("data").is_null()) data = record.at("data").get<std::uint32_t>();
      record.at("first_rates").get_to(first_rates);
      optimizers = record.value("optimizers", optimizers);
    } catch (const Json::exception&) {
      reject_checkpoint(path, "its record is damaged");
    }
  }

  NamedTensors tensors;
  Checkpoint::Settings settings;
  std::optional<std::uint32_t> data;
  std::map<std::string, double> first_rates;
  Checkpoint::Settings optimizers;
  FitState state;
};

}  // namespace

std::string state_to_bytes(const FitState& state) {
  std::string bytes;
  Json::to_cbor(state_to_json(state), bytes);
  return bytes;
}

FitState state_from_bytes(const std::string& bytes) {
  return state_from_json(Json::from_cbor(bytes));
}

void Checkpoint::add(std::string_view group, const Variable& variable) {
  if (!ids_.insert(variable.id()).second) return;
  const std::string name = unused_key(variables_, fmt::format("{}/{}", group, variable.name()));
  variables_.emplace(name, variable);
  if (group == "state" && is_learning_rate(variable)) first_rates_[name] = variable.item<double>();
}

void Checkpoint::add(std::string_view group, const nn::Weights& weights) {
  for (const auto& [name, weight] : weights) add(group, weight);
}

std::vector<Variable> Checkpoint::variables() const {
  std::vector<Variable> all;
  for (const auto& [name, variable] : variables_) all.push_back(variable);
  return all;
}

void Checkpoint::save(const FitState& state, NamedTensors exchange) const {
  NamedTensors tensors = std::move(exchange);
  for (const auto& [name, variable] : variables_) tensors[name] = variable.value();
  Json record = state_to_json(state);
  record.update({{"format_version", kCheckpointVersion},
                 {"checksum", crc_of_all(tensors)},
                 {"settings", settings_},
                 {"data", data_ ? Json(*data_) : Json()},
                 {"first_rates", first_rates_},
                 {"optimizers", as_text(optimizers_)}});
  const std::string text = record.dump();
  tensors[kRecordName] = from_bytes(std::as_bytes(std::span(text)), {std::ssize(text)}, uint8);
  write_file(path_, to_safetensors(tensors));
}

FitState Checkpoint::load(const Progress& planned, NamedTensors& exchange) {
  SavedRun saved(path_);
  for (const auto& [name, value] : settings_) {
    if (saved.settings[name] == value) continue;
    reject_checkpoint(path_, fmt::format("its setting '{}' is {}, and this run's is {}", name,
                                         printable(saved.settings[name]), value));
  }
  if (saved.data && data_ && saved.data != data_) {
    throw InputError(fmt::format("{}: this checkpoint is of other data.", path_.string()),
                     "Resume with the same examples, or give this run a checkpoint of its own.");
  }
  for (const auto& [name, value] : saved.tensors) {
    if (name.starts_with(kExchangeGroup)) {
      exchange[name] = value;
    } else if (!variables_.contains(name)) {
      reject_checkpoint(path_, fmt::format("this run has no '{}'", printable(name)));
    }
  }
  for (const auto& [name, variable] : variables_) {
    const Tensor& value = saved.tensors[name];
    if (value.defined() && type_of(value) == type_of(variable)) continue;
    reject_checkpoint(
        path_, fmt::format("'{}' should be {}, but is {}", name, to_string(type_of(variable)),
                           value.defined() ? to_string(type_of(value)) : "missing"));
  }
  for (const auto& [name, own] : optimizers_) {
    const auto found = saved.optimizers.find(name);
    if (found == saved.optimizers.end() || is_same_setting(found->second, own)) continue;
    reject_checkpoint(path_, fmt::format("its {} was {}, and this run's is {}", name,
                                         printable(found->second), own));
  }
  // The saved rate replaces this run's, which may also be that of an optimizer that has gone on.
  for (const auto& [name, first] : saved.first_rates) {
    const auto own = first_rates_.find(name);
    if (own == first_rates_.end() || own->second == first ||
        own->second == saved.tensors[name].item<double>())
      continue;
    reject_checkpoint(
        path_, fmt::format("its learning rate was {}, and this run's is {}", first, own->second));
  }
  FitState& state = saved.state;
  const std::int64_t ended = std::ssize(state.history);
  if (state.step < 0 || state.step > planned.steps || ended > planned.epochs ||
      state.best_epoch < 0 || state.best_epoch > ended)
    reject_checkpoint(path_, "its record is damaged");

  for (const auto& [name, variable] : variables_) variable.assign(saved.tensors[name]);
  first_rates_ = saved.first_rates;
  return std::move(state);
}

Checkpoint::Settings settings_in_checkpoint(const std::filesystem::path& path) {
  return std::filesystem::exists(path) ? SavedRun(path).settings : Checkpoint::Settings();
}

FitState state_in_checkpoint(const std::filesystem::path& path) { return SavedRun(path).state; }

nn::Weights weights_in_checkpoint(const std::filesystem::path& path) {
  const SavedRun saved(path);
  nn::Weights weights;
  for (const std::string_view group : {"best/", "average/", "weights/"}) {
    if (group == "best/" && saved.state.best_epoch == 0) continue;
    for (const auto& entry : saved.tensors) {
      if (!entry.first.starts_with(group)) continue;
      const Tensor& value = entry.second;
      weights.training().state(
          entry.first.substr(group.size()), value.shape(),
          [&](const auto&, const auto&) { return value; }, value.dtype());
    }
    if (weights.size() > 0) break;
  }
  return weights;
}

}  // namespace ingot
