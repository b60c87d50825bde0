// Text, CTF and audio from the shell, on small made-up data sets that a model must learn.

#include "cli/shell.h"
#include "data/audio/wav.h"

namespace ingot::testing {
namespace {

class Texts : public Shell {
 protected:
  /// Questions of 1 to 6 words, of which one gives the class away.
  Texts() {
    const char* const fillers[] = {"is", "the", "это", "北京", "?"};
    std::mt19937 random(1);
    for (const auto& [name, count] : {std::pair("train_5500.label", 120), {"TREC_10.label", 20}}) {
      std::string lines;
      for (int i = 0; i < count; ++i) {
        lines += i % 2 == 0 ? "LOC:other" : "HUM:ind";
        const unsigned length = 1 + random() % 6;
        for (unsigned at = 0, clue = random() % length; at < length; ++at)
          lines.append(" ").append(at != clue   ? fillers[random() % 5]
                                   : i % 2 == 0 ? "where"
                                                : "who");
        lines += '\n';
      }
      write_file(folder / name, lines);
    }
  }
};

TEST_F(Texts, EveryPresetLearnsAndIsSavedWhole) {
  for (const char* preset : {"mlp", "textcnn", "rnn", "lstm", "gru"}) {
    const auto trained = result_of(fmt::format(
        "train train_5500.label --test TREC_10.label --out {0} --model {0} --steps 40 --lr 0.01",
        preset));
    EXPECT_EQ(trained["test"]["accuracy"], 1) << preset;
    EXPECT_EQ(result_of(fmt::format("eval {} TREC_10.label", preset)), trained["test"]);
  }
}

TEST_F(Texts, WeightsDoNotDependOnTheThreads) {
  for (const int threads : {1, 3}) {
    result_of(fmt::format("train train_5500.label --out {0} --steps 6 --threads {0}", threads));
  }
  EXPECT_TRUE(has(err, "textcnn"));
  EXPECT_TRUE(read_file(folder / "1/weights.safetensors") ==
              read_file(folder / "3/weights.safetensors"));
}

TEST_F(Texts, PredictsARowForEachLine) {
  result_of("train train_5500.label --out run --steps 30");
  write_file(folder / "new", "WHO, pray, is \"Zoë\"?\nHUM:ind where\n\n");
  ASSERT_EQ(ingot("predict run - --keep text <new"), 0) << err;
  EXPECT_TRUE(
      answers().starts_with("prediction,text\nHUM,\"WHO, pray, is \"\"Zoë\"\"?\"\nLOC,where\n"))
      << out;
  EXPECT_EQ(std::ranges::count(out, '\n'), 4);
  ASSERT_EQ(ingot("predict run - </dev/null"), 0) << err;
  EXPECT_EQ(answers(), "prediction\n");
  expect_refusal("predict run new --keep id", "no column 'id', only 'label', 'text'");

  write_file(folder / "other", "LOC\twhere\nNUM\twho\n");
  EXPECT_EQ(result_of("eval run other --format labelled")["accuracy"], 0.5);
  EXPECT_TRUE(has(err, "in 1 of 2 examples, a label is not among the model's classes"));
  expect_refusal("eval run other", "other, line 1: expected a label like LOC:city");
}

TEST_F(Texts, OnlyAClassOfTheModelIsTakenForALabel) {
  result_of("train train_5500.label --out run --steps 30");
  write_file(folder / "new", "NOTE:this who\nLOC:x who\n");
  ASSERT_EQ(ingot("predict run new --keep label,text"), 0) << err;
  EXPECT_EQ(answers(), "prediction,label,text\nHUM,,NOTE:this who\nHUM,LOC,who\n");
  write_file(folder / "new", "where\t?\nLOC\twho\n");
  ASSERT_EQ(ingot("predict run new --format labelled --keep label,text"), 0) << err;
  EXPECT_EQ(answers(), "prediction,label,text\nLOC,,where\t?\nHUM,LOC,who\n");
}

TEST_F(Texts, NoCellIsAFormula) {
  write_file(folder / "data", "=a\t=1+1\n=a\t@SUM(A1)\n=a\t-inf\n-1\t+2.5e3\n-1\t-1+2\n-1\ta=b\n");
  result_of("train data --out run --steps 40 --validation 0");
  ASSERT_EQ(ingot("predict run data --keep text"), 0) << err;
  EXPECT_EQ(answers(),
            "prediction,text\n'=a,'=1+1\n'=a,'@SUM(A1)\n'=a,'-inf\n-1,+2.5e3\n-1,'-1+2\n-1,a=b\n");
}

TEST_F(Texts, OpensARunOfFormatThree) {
  EXPECT_EQ(
      result_of("eval '" INGOT_SOURCE_DIR "/tests/fixtures/run-v3' TREC_10.label")["accuracy"], 1);
}

TEST_F(Texts, RefusesWhatItCannotLearnFrom) {
  expect_refusal("train TREC_10.label --out run --model bert", "no preset named 'bert'");
  expect_refusal("train TREC_10.label --out run --format xml", "no format named 'xml'");
  expect_refusal("train TREC_10.label --out run --task tag", "suit the task classify, and not tag");
  expect_refusal("train TREC_10.label --out run --target y", "has no named columns");
  write_file(folder / "bad", "\n");
  expect_refusal("train bad --out run", "bad: it is empty");
  expect_refusal("train bad --out run --format trec", "bad: it has no examples");
  write_file(folder / "bad", "just words\n");
  expect_refusal("train bad --out run", "Name one with --format");
  write_file(folder / "bad", "NOTE:a\tone\nb\ttwo\n");
  expect_refusal("train bad --out run",
                 "format 'trec'. If it is in another, name that with --format");
  write_file(folder / "bad", wav_file(8000, 1, 8, "aa"));
  expect_refusal("train - --out run <bad", "or a recording by a path");
  write_file(folder / "bad", "a\tone\na\ttwo\n");
  expect_refusal("train bad --out run", "classes, got 1: 'a'");
  write_file(folder / "bad", "a\tone\na\ttwo\nb\tthree\nb\t" + std::string(50'001, '!'));
  expect_refusal("train bad --out run", "line 4: an example may have 50000 steps");
  std::string swapped;
  for (int i = 0; i < 30; ++i) swapped += fmt::format("text {}\tspam\n", i);
  write_file(folder / "bad", swapped);
  expect_refusal("train bad --out run", "the wrong way round");
  EXPECT_FALSE(std::filesystem::exists(folder / "run"));
}

TEST_F(Texts, TheTrecExampleLearns) {
  ASSERT_EQ(run("example_trec", ". --steps 100 --device cpu"), 0) << err;
  EXPECT_EQ(out, "test accuracy: 1\n");
}

class Streams : public Shell {
 protected:
  /// `first` is a sequence's first word, and `before` the sign of the step before's number.
  Streams() {
    std::mt19937 random(1);
    std::string lines;
    for (int id = 0; id < 200; ++id) {
      unsigned before = 0;
      for (unsigned step = 0, length = 1 + random() % 5; step < length; ++step) {
        const unsigned word = random() % 3;
        const unsigned sign = random() % 2;
        lines +=
            fmt::format("{} |word {}:1 |number {} 7 |before {}:1", id,
                        step == 0 ? 1'000'000'000 + word : word, sign == 1 ? 1100 : 900, before);
        lines += step == 0
                     ? fmt::format(" |first {:d} {:d} {:d}\n", word == 0, word == 1, word == 2)
                     : "\n";
        before = sign;
      }
    }
    write_file(folder / "data", lines);
  }
};

TEST_F(Streams, ClassifiesSequences) {
  EXPECT_EQ(
      result_of(
          "train data --out run --target first --input word --steps 30")["validation"]["accuracy"],
      1);
  write_file(folder / "new", "8 |word 1000000002:1\n8 |word 1:1 555:1\n4 |word 1000000000:1\n");
  ASSERT_EQ(ingot("predict run new --keep id"), 0) << err;
  EXPECT_EQ(answers(), "prediction,id\n2,8\n0,4\n");
}

TEST_F(Streams, TagsEachStep) {
  write_file(folder / "new",
             "0 |number 1100 7 |word 1000000000:1\n0 |number 900 7 |word 0:1\n0 |number 900 7 "
             "|word 0:1\n");
  for (const char* preset : {"gru", "textcnn"}) {
    const auto trained = result_of(fmt::format(
        "train data --out {0} --model {0} --target before --input number,word --steps 80", preset));
    EXPECT_GT(trained["validation"]["accuracy"], 0.98) << preset;
    ASSERT_EQ(ingot(fmt::format("predict {} new", preset)), 0) << err;
    EXPECT_EQ(out, "prediction\n0 1 0\n");
  }
}

TEST_F(Streams, LinesWithoutIdsAreExamplesForAnMlp) {
  write_file(folder / "points.ctf",
             "|features 0 1 |labels -1\n|features 1 0 |labels 1\n|features 0 2 |labels "
             "-1\n|features 2 0 |labels 1\n");
  EXPECT_EQ(
      result_of("train points.ctf --test points.ctf --out run --steps 20")["test"]["accuracy"], 1);
  EXPECT_TRUE(has(err, "mlp"));
  write_file(folder / "new", "|features 1 2 3\n");
  expect_refusal("predict run new", "each 'features' has 3 numbers, but the model takes 2");
}

TEST_F(Streams, AStreamCanBeIgnored) {
  write_file(folder / "all.ctf", "|x 0 1 |noise 1 |y 0\n|x 1 0 |noise 0 |y 1\n");
  write_file(folder / "test.ctf", "|x 0 2 |y 0\n");
  EXPECT_EQ(
      result_of(
          "train all.ctf --ignore noise --test test.ctf --steps 1 --out run")["test"]["examples"],
      1);
  expect_refusal("train all.ctf --ignore nose --out other", "no stream 'nose'");
}

TEST_F(Streams, RefusesStreamsThatDoNotFit) {
  expect_refusal("train data --out run", "Name one with --target");
  expect_refusal("train data --out run --target y", "no stream 'y', only 'word', 'number'");
  expect_refusal("train data --out run --target before", "samples of 'word', but 1 of 'first'");
  expect_refusal("train data --out run --target number --input word", "neither one-hot");
  expect_refusal("train data --out run --target before --input first", "one label, or every step");
  expect_refusal("train data --out run --target word --input word", "must be other streams");
  write_file(folder / "large", "|x 1 |y 16777215\n|x 2 |y 16777217\n");
  expect_refusal("train large --out run", "line 2: sample 1 of 'y'");
  EXPECT_TRUE(has(err, "whole number within ±16777215"));
}

class Recordings : public Shell {
 protected:
  /// "one" and "two", with a pitch for each letter. Those for testing have another rate.
  Recordings() {
    std::filesystem::create_directory(folder / "sound");
    for (int index = 4; index < 8; ++index) {
      for (const auto& [digit, word] : {std::pair(1, "one"), {2, "two"}}) {
        const std::string name = fmt::format("{}_tone_{}.wav", digit, index);
        say(name, word, index < 5 ? 22050 : 8000);
        (index < 5 ? test : train) += fmt::format("{},{}\n", name, word);
      }
    }
    write_file(folder / "sound/train.csv", train);
    write_file(folder / "sound/test.csv", test);
  }

  void say(const std::string& name, std::string_view word, int rate) const {
    std::string samples;
    for (const char letter : word) {
      for (const float sample : tone(140 * (letter - 'a'), rate, rate / 25))
        samples += little_endian(std::lround(sample * 32767), 2);
    }
    write_file(folder / "sound" / name, wav_file(rate, 1, 16, samples));
  }

  std::string train = "path,transcript\n";
  std::string test;  // with no header
};

TEST_F(Recordings, AreTranscribedAndThoseTooShortNamed) {
  say("short.wav", "o", 8000);
  write_file(folder / "sound/train.csv", train + "short.wav,\"too  long, by far\"\n");
  const auto trained =
      result_of("train sound/train.csv --test sound/test.csv --out run --steps 80");
  EXPECT_TRUE(has(err, "in 1 of 7 examples, the transcript cannot fit the frames"));
  EXPECT_TRUE(has(err, "line 8 (short.wav, "));
  EXPECT_EQ(trained["test"]["wer"], 0);
  EXPECT_EQ(result_of("eval run sound/test.csv --beam 4")["cer"], 0);
  ASSERT_EQ(ingot("predict run sound/test.csv --keep path"), 0) << err;
  EXPECT_EQ(out, "prediction,path\none,1_tone_4.wav\ntwo,2_tone_4.wav\n");
  ASSERT_EQ(ingot("predict run sound/2_tone_4.wav"), 0) << err;
  EXPECT_EQ(out, "prediction\ntwo\n");
  for (const std::string empty : {",", "\"\""}) {
    write_file(folder / "sound/gap.csv", "1_tone_4.wav,\"a\nb\"\n" + empty + '\n' + test);
    expect_refusal("predict run sound/gap.csv", "line 3: it has no path");
  }
}

TEST_F(Recordings, AreClassifiedOnRequest) {
  write_file(folder / "sound/train.csv", train + "1_tone_5.wav,one\u00a0\n");
  EXPECT_EQ(
      result_of("train sound/train.csv --test sound/test.csv --out run --task classify --steps 10")
          ["test"]["accuracy"],
      1);
  EXPECT_TRUE(has(err, "2 classes"));
}

TEST_F(Recordings, FaultsNameTheirLine) {
  const auto refuses = [&](const std::string& list, std::string_view cause) {
    write_file(folder / "sound/bad.csv", list);
    expect_refusal("train sound/bad.csv --out run", cause);
  };
  refuses(train + "gone.wav,one\n", "line 8: there is no file 'sound/gone.wav'");
  refuses(train + "1_tone_5.wav,one, two\n", "line 8: expected 2 cells, got 3");
  refuses(train + "test.csv,one\n", "test.csv: cannot be read as audio");
  refuses("file,text\n1_tone_5.wav,one\n", "it has no column 'path', only 'file', 'text'");
  refuses("1_tone_5.wav,seventeen and a half\n", "line 1: its transcript needs 21 frames");
  expect_refusal("train sound --out run", "a CSV that lists them as `path,transcript`");
}

TEST_F(Recordings, TheSpokenDigitsExampleLearns) {
  ASSERT_EQ(run("example_spoken_digits", "sound --steps 60 --device cpu"), 0) << err;
  EXPECT_EQ(out, "word error rate: 0\n");
}

}  // namespace
}  // namespace ingot::testing
