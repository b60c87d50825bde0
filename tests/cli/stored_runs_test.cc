// What a run leaves gives nothing away, cannot rot unnoticed, and outlives its format.

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "cli/shell.h"
#include "ingot/data/image_file.h"
#include "ingot/graph/elementwise.h"
#include "ingot/tasks/storage/run_lock.h"
#include "ingot/tasks/trained_model.h"

namespace ingot::testing {
namespace {

namespace fs = std::filesystem;
using std::string_literals::operator""s;

class StoredRuns : public Shell {
 protected:
  StoredRuns() {
    std::string table = "note,town,account,y\n";
    for (int i = 0; i < 60; ++i) {
      const char first = static_cast<char>('a' + i % 26);
      table += fmt::format("call zq{0}{1} or zq{0}{1} today,{2},{3},{4}\n", first, i / 26,
                           i % 4 == 0 ? fmt::format("zqtown{}", i) : "Oslo", 7'654'321 + 13 * i,
                           i % 3 == 0 ? "yes" : "no");
    }
    write_file(folder / "t.csv", table);
    write_file(folder / "m.toml", "version = 1\nlayers = []\n[input]\nembedding = 2");
  }

  /// All that the run's files hold, with its export.
  std::string everything() {
    EXPECT_EQ(ingot("export run run/m.onnx"), 0) << err;
    std::string all;
    for (const fs::path& file : fs::directory_iterator(folder / "run")) all += read_file(file);
    return all;
  }

  void copy_older_run() const {
    fs::copy(INGOT_SOURCE_DIR "/tests/fixtures/stopped-run-v3", folder.path,
             fs::copy_options::recursive);
  }

  const std::string train = "train t.csv --model m.toml --text note --category town --threads 1 ";
};

TEST_F(StoredRuns, HoldNoTokenOfOneRow) {
  result_of(train + "--number account --steps 1 --out run");
  const std::string all = everything();
  EXPECT_FALSE(has(all, "\"zq") || has(all, " zq") || has(all, ">zq") || has(all, "'zq"));
  EXPECT_TRUE(has(all, "\"today\""));
  const std::string page = read_file(folder / "run/report.html");
  EXPECT_TRUE(has(page, "call ▒ or ▒ today"));
  EXPECT_TRUE(has(page, "≈ 7700000"));
  EXPECT_FALSE(has(page, "7654"));
}

TEST_F(StoredRuns, HoldNoNumberOfOneRow) {
  std::string table = "salary,rooms,y\n";
  std::vector<std::string> numbers;
  for (int i = 1; i <= 40; ++i) {
    numbers.push_back(std::to_string(500'000'001 + 7'654'310 * i));
    numbers.push_back(std::to_string(300'000'003 + 9'876'530 * (i * 7 % 41)));
    table += fmt::format("{},{},{}\n", numbers.end()[-2], 1001 + i % 3 * 1000, numbers.back());
  }
  write_file(folder / "n.csv", table);
  result_of("train n.csv --model m.toml --steps 1 --validation 0 --out run");
  const std::string all = everything();
  for (const std::string& number : numbers) EXPECT_FALSE(has(all, number)) << number;

  const auto inputs =
      nlohmann::json::parse(read_file(folder / "run/model.json"))["model"]["inputs"];
  EXPECT_EQ(inputs[0]["scales"][0]["edges"], nlohmann::json({1001, 2001, 3001}));
  EXPECT_EQ(inputs[1]["scales"][0]["edges"][0], 508'000'000);
  EXPECT_EQ(inputs[1]["scales"][0]["edges"][8], 806'000'000);
}

TEST_F(StoredRuns, QuoteNoRareWordOfAPassage) {
  result_of("train t.csv --task language --model gru --steps 1 --batch 2 --out run");
  const std::string page = read_file(folder / "run/report.html");
  EXPECT_TRUE(has(page, " or ▒ today"));
  EXPECT_FALSE(has(page, "zqtown4,"));
}

TEST_F(StoredRuns, HoldNoAbsolutePath) {
  std::string list = "file,label\n";
  for (int i = 0; i < 6; ++i) {
    const fs::path path = folder / fmt::format("photos/{}/{}.png", i % 2, i);
    Image image({1, 1, 1});
    image.pixels[0] = 40 * (i / 2);
    fs::create_directories(path.parent_path());
    write_file(path, to_png(image));
    list += fmt::format("{},c{}\n", path.string(), i % 2);
  }
  write_file(folder / "list.csv", list);
  write_file(folder / "m.toml", "version = 1\nlayers = [{ type = \"flatten\" }]");
  for (const auto& [data, flags, place] :
       {std::tuple("photos", "", "/0.png<"), {"list.csv", "--input file", "line "}}) {
    fs::remove_all(folder / "run");
    result_of(
        fmt::format("train {0}/{1} --test {0}/{1} {2} --model {0}/m.toml --out {0}/run --steps 1",
                    folder.path.string(), data, flags));
    const std::string all = everything();
    EXPECT_FALSE(has(all, folder.path.filename().string())) << data;
    EXPECT_TRUE(has(all, fmt::format("ingot train {0} --out run --test {0}", data)));
    EXPECT_TRUE(has(all, place));
  }
}

TEST_F(StoredRuns, RefuseWeightsThatAreDamagedOrAnothers) {
  result_of(train + "--steps 1 --out run");
  result_of(train + "--steps 2 --out longer");
  std::string flipped = read_file(folder / "run/weights.safetensors");
  flipped[flipped.size() - 4] ^= 1;
  for (const std::string& weights : {flipped, read_file(folder / "longer/weights.safetensors")}) {
    write_file(folder / "run/weights.safetensors", weights);
    for (const std::string& command :
         {"predict run t.csv"s, "export run m.onnx"s, train + "--steps 1 --out run --resume"}) {
      EXPECT_EQ(ingot(command), 2);
      EXPECT_TRUE(has(err, "by its checksum, it is damaged or another run's")) << command;
    }
  }
}

TEST_F(StoredRuns, SurviveACrashBetweenTheFilesOfASave) {
  result_of(train + "--steps 1 --out run");
  const Model model = Model::load(folder / "run");
  model.save(folder / "saved");
  const std::string before = read_file(folder / "saved/weights.safetensors");
  model.weights()["head.bias"].assign(model.weights()["head.bias"].value() + 1);
  model.save(folder / "saved");
  EXPECT_EQ(ingot("eval saved t.csv"), 0) << err;
  write_file(folder / "saved/weights.safetensors", before);
  EXPECT_EQ(result_of("eval saved t.csv"), result_of("eval run t.csv"));
}

TEST_F(StoredRuns, AreLockedThroughAFileThatNfsCanLock) {
  fs::create_directory(folder / "run");
  const int rival =
      open((folder / "run" / tasks::kLockFile).c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
  ASSERT_EQ(flock(rival, LOCK_EX), 0);
  expect_refusal(train + "--steps 1 --out run", "another run is writing to it");
  ::close(rival);  // as when it is killed
  result_of(train + "--steps 1 --out run");
  EXPECT_FALSE(fs::exists(folder / "run" / tasks::kLockFile));
}

// The fixture's vocabularies have tokens of one row, and its model file has an absolute path.
TEST_F(StoredRuns, OfFormatThreeResumeToTheSameAnswers) {
  copy_older_run();
  const std::string resume =
      "train data.csv --text note --category town --last-weights --out run --resume --model ";
  expect_refusal(resume + "m.toml", "since it has another model file");
  expect_refusal(resume + "tiny.toml --ignore size", "since it was not given --ignore size");
  result_of(resume + "tiny.toml");
  EXPECT_TRUE(has(err, "from step "));
  result_of(resume + "tiny.toml");
  EXPECT_TRUE(has(err, "done already"));

  const std::vector<CsvRow> expected = read_csv(TextFile(folder / "predictions.csv", "UTF-8"));
  const std::vector<Prediction> answers =
      Model::load(folder / "run").predict_file(folder / "data.csv");
  ASSERT_EQ(answers.size() + 1, expected.size());
  for (std::size_t i = 0; i < answers.size(); ++i) {
    EXPECT_EQ(answers[i].text, expected[i + 1].cells[0]);
    EXPECT_NEAR(answers[i].confidence.value_or(0), std::stod(expected[i + 1].cells[1]), 1e-5);
  }
}

// Its table has the labels m, M and Na, and the groups 020 and 20. Its folder of images has parts
// within its classes, loose images and a BMP file. A new run would read each in another way.
TEST_F(StoredRuns, OfFormatThreeResumeOnTheExamplesThatTheyBeganWith) {
  fs::copy(INGOT_SOURCE_DIR "/tests/fixtures/old-readings-v3", folder.path,
           fs::copy_options::recursive | fs::copy_options::overwrite_existing);
  const auto expected = nlohmann::json::parse(read_file(folder / "losses.json"));
  for (const auto& [run, data] : {std::pair("table-run", "t.csv --split group:g"),
                                  {"image-run", "images --validation 0.3"}}) {
    const auto result = result_of(
        fmt::format("train {} --model m.toml --last-weights --out {} --resume", data, run));
    EXPECT_TRUE(has(err, "from step "));
    EXPECT_NEAR(result["validation"]["loss"], expected[run], 1e-5) << run;
  }
}

}  // namespace
}  // namespace ingot::testing
