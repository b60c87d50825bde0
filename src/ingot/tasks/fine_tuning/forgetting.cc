#include <set>

#include "ingot/base/format.h"
#include "ingot/base/held_log.h"
#include "ingot/tasks/dataset/copies.h"
#include "ingot/tasks/fine_tuning/start.h"
#include "ingot/tasks/parts/scale.h"

namespace ingot::tasks {
namespace {

/// The lists of tokens that an input may have, and how often one row is taken to repeat one.
constexpr std::pair<const char*, int> kTokenLists[] = {
    {"words", 3}, {"stems", 3}, {"indices", 3}, {"values", 1}};

/// No counts were stored. But tokens run from common to rare, and those of one count are in byte
/// order, so each descent marks a change of count.
Strings without_rarest(Strings tokens, int lowest_counts, const Strings& shared) {
  std::set<std::string> kept;
  for (const std::string& token : shared) kept.insert({token, folded_key(token)});
  for (std::size_t i = tokens.size(); i-- > 0 && lowest_counts > 0;) {
    if (i > 0 && tokens[i - 1] > tokens[i]) --lowest_counts;
    // No token has a capital.
    if (!tokens[i].empty() && !kept.contains(tokens[i])) tokens[i] = fmt::format("<Rare {}>", i);
  }
  return tokens;
}

Config with_blurred_edges(const Config& input) {
  std::vector<Config> scales = input.parts("scales");
  for (Config& scale : scales)
    scale = scale.with("edges", blurred_edges(scale.numbers("edges"), [](double) { return true; }));
  return input.with("scales", scales);
}

}  // namespace

Pipeline without_rare_tokens(const Pipeline& earlier, const Records& records, const RowIds& rows) {
  const HeldLog only_for_comparison;
  const RowIds originals = without_copies(records, rows);
  std::vector<Config> inputs = earlier.config().parts("inputs");
  for (std::size_t i = 0; i < std::min(inputs.size(), records.inputs.size()); ++i) {
    Config& input = inputs[i];
    const Field& field = records.inputs[i];
    if (input.text("kind") != field.kind) continue;  // which encoding refuses
    if (field.kind == kNumberEncoder.name) input = with_blurred_edges(input);
    std::optional<Config> fresh;
    for (const auto& [list, repeats] : kTokenLists) {
      if (!input.has(list)) continue;
      if (!fresh) fresh = encoder_named(field.kind).learn(input, field, originals);
      input = input.with(list, without_rarest(input.texts(list), repeats, fresh->texts(list)));
    }
  }
  return {earlier.config().with("inputs", inputs), earlier.weights(), earlier.pretrained()};
}

}  // namespace ingot::tasks
