// A run is never lost: kills, signals, full disks and rivals. And data that streams.

#include <spawn.h>

#include <csignal>
#include <set>
#include <thread>

#include "cli/shell.h"
#include "ingot/tasks/run/job.h"
#include "ingot/tasks/storage/run_lock.h"

namespace ingot::testing {
namespace {

namespace fs = std::filesystem;

/// A line of which one word gives the class away.
std::string question(int number) {
  return fmt::format("{}\tw{} {} w{}\n", number % 2 == 0 ? "place" : "person", number % 7,
                     number % 2 == 0 ? "where" : "who", number % 31);
}

class Runs : public Shell {
 protected:
  Runs() {
    std::string lines;
    for (int i = 0; i < 200; ++i) lines += question(i);
    write_file(folder / "data", lines);
  }

  /// Starts a run that saves after every step, signals it `delay` after its next save, and returns
  /// its status as `waitpid` has it.
  int interrupt(const std::string& arguments, int signal, std::chrono::microseconds delay) {
    const auto saved_at = [&] {
      std::error_code absent;
      return fs::last_write_time(folder / "run/checkpoint.safetensors", absent);
    };
    const auto before = saved_at();
    const std::string command =
        fmt::format("cd '{}' && exec '{}' {} --out run --resume --checkpoint-every 1 >out 2>err",
                    folder.path.string(), INGOT_COMMAND, arguments);
    const char* const words[] = {"sh", "-c", command.c_str(), nullptr};
    pid_t child = 0;
    if (posix_spawnp(&child, "sh", nullptr, nullptr, const_cast<char**>(words), environ) != 0)
      fail("The shell did not start.");
    int status = 0;
    // The table is first written once the signals are caught.
    while (saved_at() == before || !fs::exists(folder / "run/metrics.csv")) {
      if (waitpid(child, &status, WNOHANG) == child) return status;
      std::this_thread::sleep_for(std::chrono::microseconds(300));
    }
    std::this_thread::sleep_for(delay);
    kill(child, signal);
    waitpid(child, &status, 0);
    err = read_file(folder / "err");
    return status;
  }

  std::string weights(const char* run) const {
    return read_file(folder / run / "weights.safetensors");
  }

  /// The preset has dropout.
  const std::string train = "train data --model textcnn --batch 8 --threads 1 --average 0.9 ";
};

TEST_F(Runs, EndWithTheSameBytesAfterTwentyKills) {
  const std::string command = train + "--steps 150 --window 0.002";
  const nlohmann::json whole = result_of(command + " --out whole");
  std::mt19937 random(1);
  int kills = 0;
  for (int i = 0; i < 20; ++i)
    kills += WIFSIGNALED(interrupt(command, SIGKILL, std::chrono::microseconds(random() % 8000)));
  EXPECT_GT(kills, 0);
  EXPECT_EQ(result_of(command + " --out run --resume")["validation"], whole["validation"]);
  EXPECT_TRUE(weights("run") == weights("whole"));
  EXPECT_EQ(read_file(folder / "run/metrics.csv"), read_file(folder / "whole/metrics.csv"));
  EXPECT_EQ(std::distance(fs::directory_iterator(folder / "run"), {}),
            std::distance(fs::directory_iterator(folder / "whole"), {}));
}

TEST_F(Runs, SaveAndLeaveOnASignal) {
  for (const int signal : {SIGINT, SIGTERM}) {
    const int status = interrupt(train + "--steps 1000000", signal, {});
    EXPECT_TRUE(WIFEXITED(status) && WEXITSTATUS(status) == 1) << status;
    EXPECT_TRUE(has(err, "with --resume to go on"));
  }
  EXPECT_TRUE(has(err, "resume    from step"));
  EXPECT_EQ(result_of("eval run data")["examples"], 200);
  EXPECT_TRUE(has(err, "is not done"));
}

TEST_F(Runs, ResumeOnlyWhatIsTheSameAndOnlyReportWhatIsDone) {
  const std::string command = train + "--out run --steps 5 --resume";
  const nlohmann::json first = result_of(command);
  const auto written = fs::last_write_time(folder / "run/weights.safetensors");
  EXPECT_EQ(result_of(command), first);
  expect_refusal(command + " --lr 0.5", "since --lr was 0.002 and is now 0.5");
  expect_refusal(train + "--out run", "--resume");
  fs::remove(folder / "run/checkpoint.safetensors");
  EXPECT_EQ(result_of(command)["validation"], first["validation"]);
  write_file(folder / "data", read_file(folder / "data") + question(200));
  expect_refusal(command, "since the data's checksum was");
  fs::remove(folder / "run/training.json");
  expect_refusal(command, "it is no run to resume");
  EXPECT_EQ(fs::last_write_time(folder / "run/weights.safetensors"), written);
}

TEST_F(Runs, DoNotShareAFolder) {
  fs::create_directory(folder / "run");
  const tasks::RunLock rival(folder / "run");
  expect_refusal(train + "--out run", "another run is writing to it");
  expect_refusal(train + "--out run --resume", "another run is writing to it");
}

TEST_F(Runs, LoseNoCheckpointToAFullDisk) {
  const std::string command = train + "--steps 1000000";
  interrupt(command, SIGTERM, {});
  const std::string saved = read_file(folder / "run/checkpoint.safetensors");
  EXPECT_EQ(ingot(command + " --out run --resume --checkpoint-every 1", "ulimit -f 100 &&"), 1);
  EXPECT_TRUE(has(err, "checkpoint.safetensors: cannot be written"));
  EXPECT_TRUE(read_file(folder / "run/checkpoint.safetensors") == saved);
}

TEST_F(Runs, NameTheOpBehindALossThatIsNotFinite) {
  EXPECT_EQ(ingot(train + "--out run --lr 1e30"), 1);
  EXPECT_TRUE(has(err, "not finite at step 2"));
  EXPECT_TRUE(has(err, "NaN guard: "));
  EXPECT_EQ(ingot("eval run data"), 0) << err;
}

TEST_F(Runs, StopEarlyAndKeepTheBestEpoch) {
  std::mt19937 random(1);
  std::string noise;
  for (int i = 0; i < 200; ++i) noise += fmt::format("{}\tw{} w{}\n", random() % 2, i % 23, i % 29);
  write_file(folder / "data", noise);
  const nlohmann::json run =
      result_of(train + "--out run --epochs 500 --patience 2 --validation 0.5");
  EXPECT_EQ(run["epochs"], run["best_epoch"].get<int>() + 2);
  const std::string best = fmt::format(",{:.6g},", run["validation"]["loss"].get<double>());
  const std::string table = read_file(folder / "run/metrics.csv");
  ASSERT_TRUE(has(table, best));
  EXPECT_EQ(std::ranges::count(table.substr(table.find(best)), '\n'), 3);
}

TEST_F(Runs, FineTuneAndExamineAModel) {
  result_of(train + "--out first --steps 30");
  const auto tuned = result_of(
      "train data --init first --out run --steps 1 --lr 1e-9 --check-gradients --profile");
  EXPECT_EQ(tuned["validation"]["accuracy"], 1);
  EXPECT_TRUE(has(err, "head.weight"));
  EXPECT_TRUE(has(err, "GFLOP/s"));
}

TEST_F(Runs, UsersTextIsNoEscapeCode) {
  write_file(folder / "data", "\033[31m\ta\u009b2J\n\033[31m\tb\nc\td\xe2\x80\xae\nc\te\n");
  ASSERT_EQ(ingot("train data --out '\033run' --steps 30 --validation 0"), 0) << err;
  EXPECT_EQ((out + err).find('\033'), std::string::npos);
  ASSERT_EQ(ingot("predict '\033run' data --keep text"), 0) << err;
  EXPECT_TRUE(has(out, "\\x1b[31m,"));
  EXPECT_TRUE(has(out, ",a\\u009b2J\n"));
  EXPECT_TRUE(has(out, ",d\\u202e\n"));
  expect_refusal("eval '\033[2J' data", "\\x1b[2J: not a run folder");
}

/// The first column of a table's batches holds the numbers of its rows, scaled.
TEST(Streaming, GivesEachTrainingRowOnceAnEpochFromAnyPosition) {
  const TemporaryFolder folder;
  std::string table = "Readings\r\n\r\nx,note,y\r\n";
  for (int i = 0; i < 3000; ++i) {
    table += fmt::format("{}.5,\"a \"\"b\"\"\r\n{}\",{}\r\n", i, i % 3,
                         i == 2345  ? "rare"
                         : i < 1500 ? "early"
                                    : "late");
  }
  std::ranges::replace(table, ',', '|');
  write_file(folder / "big.csv", table);
  const tasks::Job job = tasks::Job::prepare(
      {.data = folder / "big.csv", .read = {.target = "y", .input = {"x"}}, .window = 0.01});
  EXPECT_LT(job.records.size(), 1000);
  EXPECT_EQ(job.model.task().classes().size(), 3);
  ASSERT_EQ(job.source.size + job.validation.columns.size(), 3000);

  const auto add_rows = [](const Tensor& x, std::vector<float>& rows) {
    const std::vector<float> values = x.to_vector<float>();
    for (std::size_t i = 0; i < values.size(); i += values.size() / x.dim(0).value())
      rows.push_back(values[i]);
  };
  const auto epoch = [&](std::uint64_t seed, std::int64_t first) {
    std::vector<float> rows;
    const DataSource::Epoch batches = job.source.epoch({.batch = 70, .seed = seed});
    for (; first < job.source.size; first += 70)
      add_rows(batches(first, std::min<std::int64_t>(70, job.source.size - first))[0], rows);
    return rows;
  };
  std::vector<float> rows = epoch(1, 0);
  EXPECT_EQ(epoch(1, 1400), std::vector(rows.begin() + 1400, rows.end()));
  EXPECT_NE(epoch(2, 0), rows);
  add_rows(job.validation.columns.tensors()[0], rows);
  EXPECT_EQ(std::set(rows.begin(), rows.end()).size(), 3000);
}

TEST_F(Runs, AFaultInAStreamNamesItsLineInTheFile) {
  for (const int bad : {1500, 1501, 1990}) {
    std::string lines;
    for (int line = 1; line <= 2000; ++line) lines += line == bad ? "no label\n" : question(line);
    write_file(folder / "big", lines);
    for (const char* window : {"0.001", "0.03"}) {
      expect_refusal(fmt::format("train big --out run --window {}", window),
                     fmt::format("ingot: big, line {}: expected a label", bad));
    }
  }
}

TEST_F(Runs, OverwriteNoFilesOfAnotherProgram) {
  write_file(folder / "training.json", "{}");
  write_file(folder / "model.json", "mine");
  expect_refusal(train + "--out . --steps 1 --resume", "its training.json is not Ingot's");
  EXPECT_EQ(read_file(folder / "model.json"), "mine");
}

}  // namespace
}  // namespace ingot::testing
