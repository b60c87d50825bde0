#include "cli/shell.h"

namespace ingot::testing {
namespace {

constexpr std::string_view kVerse = "één kat,\n\n  twee 猫!\n";

class Language : public Shell {
 protected:
  void SetUp() override {
    for (int i = 0; i < 60; ++i) text += kVerse;
    write_file(folder / "text.txt", text);
  }

  /// Returns the arguments that train a model of this one layer on a file.
  std::string training(std::string_view layer, std::string_view file = "text.txt") {
    write_file(folder / "model.toml",
               fmt::format("version = 1\nlayers = [{{ {} }}]\n[input]\nembedding = 16\n"
                           "context = 12\n[training]\nlr = 0.02\nbatch = 8\n",
                           layer));
    return fmt::format("train {} --task language --model model.toml --threads 1 ", file);
  }

  const std::string block = R"(type = "transformer", heads = 2, rotary = true)";
  std::string text;
};

TEST_F(Language, LearnsAVerseAndContinuesIt) {
  const auto scores = result_of(training(block) + "--steps 300 --out run")["validation"];
  // Of 1,200 characters, 1,199 are predicted, in 100 windows.
  EXPECT_EQ(scores["examples"], 10);
  EXPECT_LT(scores["loss"], 0.2);
  EXPECT_NEAR(scores["perplexity"], std::exp(scores["loss"].get<double>()), 1e-4);

  // That is more than three contexts.
  ASSERT_EQ(ingot("generate run --prompt 'één k' --length 55 --temperature 0"), 0) << err;
  EXPECT_EQ(out, text.substr(0, 3 * kVerse.size()) + "\n");
  ASSERT_EQ(ingot("generate run --prompt 'één Zk' --length 2 --top-k 1"), 0) << err;
  EXPECT_EQ(out, "één Zkat\n");
  EXPECT_TRUE(has(err, "skips characters that its training text lacked: 'Z'"));
  const auto written = [&](int seed) {
    EXPECT_EQ(ingot(fmt::format("generate run --prompt '' --temperature 9 --seed {}", seed)), 0);
    return out;
  };
  EXPECT_EQ(written(1), written(1));
  EXPECT_NE(written(1), written(2));
  EXPECT_EQ(written(1).find('<'), std::string::npos);  // as in "<unk>"
  expect_refusal("generate run --prompt k --temperature -1", "temperature");

  write_file(folder / "lines.txt", "één k\n  twee \n");
  ASSERT_EQ(ingot("predict run lines.txt"), 0) << err;
  EXPECT_EQ(out, "prediction\na\n猫\n");
  write_file(folder / "other.txt", "één kat,\nZ\n");
  EXPECT_GT(result_of("eval run other.txt")["loss"], 0.5);
  EXPECT_TRUE(has(err, "a character is not in the training text"));
}

TEST_F(Language, CannotSeeTheCharactersThatItPredicts) {
  std::mt19937 random(1);
  text.clear();
  for (int i = 0; i < 6000; ++i) text += "abcd"[random() % 4];
  write_file(folder / "text.txt", text);
  for (const std::string& layer :
       {block, std::string(R"(type = "gru", size = 16, bidirectional = true)")}) {
    std::filesystem::remove_all(folder / "run");
    EXPECT_GT(result_of(training(layer) + "--steps 100 --out run")["validation"]["loss"],
              0.97 * std::log(4));
    ASSERT_EQ(ingot("generate run --prompt ab --length 20"), 0) << err;
    EXPECT_EQ(out.size(), 23);
  }
}

TEST_F(Language, ReadsATextTheSameHoweverItWasSaved) {
  std::string saved = "\uFEFF";
  for (const char c : text.substr(0, text.size() - 1)) saved += c == '\n' ? "\r\n" : std::string{c};
  saved.replace(saved.rfind("é"), 2, "e\u0301");
  write_file(folder / "saved.txt", saved);
  EXPECT_EQ(result_of(training(block) + "--steps 3 --out first")["validation"],
            result_of(training(block, "saved.txt") + "--steps 3 --out second")["validation"]);
}

TEST_F(Language, RefusesWhatItCannotLearnFromOrWriteWith) {
  write_file(folder / "blank.txt", "\n \n");
  expect_refusal("train blank.txt --task language --out run", "blank.txt: it is empty");
  expect_refusal("train text.txt --out run", "--task language");
  write_file(folder / "labelled.txt", "yes\tgood film\nno\tbad film\nyes\tgood\nno\tbad\n");
  ASSERT_EQ(ingot("train labelled.txt --model transformer --steps 2 --out run"), 0) << err;
  expect_refusal("generate run --prompt good", "task is classify, so it cannot write text");
}

}  // namespace
}  // namespace ingot::testing
