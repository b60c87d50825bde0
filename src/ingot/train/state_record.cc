#include "ingot/train/state_record.h"

#include <cmath>
#include <nlohmann/json.hpp>

namespace ingot {
namespace {

using Json = nlohmann::json;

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

}  // namespace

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

std::string state_to_bytes(const FitState& state) {
  std::string bytes;
  Json::to_cbor(state_to_json(state), bytes);
  return bytes;
}

FitState state_from_bytes(const std::string& bytes) {
  return state_from_json(Json::from_cbor(bytes));
}

}  // namespace ingot
