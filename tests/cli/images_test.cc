// The command on images: folders, lists of text lines, CIFAR and IDX.

#include <bit>

#include "ingot/data/image_file.h"
#include "ingot/tasks/model/pipeline.h"
#include "ingot/tasks/storage/run_folder.h"
#include "shell.h"

namespace ingot::testing {
namespace {

/// Dark in its left half, or in its top half.
Image half_dark(const ImageShape& shape, bool left) {
  Image image(shape);
  for (std::int64_t y = 0; y < shape.height; ++y) {
    for (std::int64_t x = 0; x < shape.width; ++x) {
      const bool dark = left ? 2 * x < shape.width : 2 * y < shape.height;
      std::fill_n(image.at(y, x), shape.channels, dark ? 20 : 230);
    }
  }
  return image;
}

class ImageRuns : public Shell {
 protected:
  void put(const std::string& name, std::string_view bytes) const {
    std::filesystem::create_directories((folder / name).parent_path());
    write_file(folder / name, bytes);
  }

  /// Of mixed sizes, grey and in colour.
  void put_classes(const std::string& where, int count) const {
    for (int i = 0; i < count; ++i) {
      const ImageShape shape = {6 + i, 12 - i, 1 + i % 2 * 2};
      put(fmt::format("{}/left/{}.png", where, i), to_png(half_dark(shape, true)));
      put(fmt::format("{}/top/{}.PNG", where, i), to_png(half_dark(shape, false)));
    }
  }

  /// The first cell of each row that `predict` prints.
  std::string predictions(const std::string& arguments) {
    EXPECT_EQ(ingot("predict run " + arguments), 0) << err;
    std::string cells;
    for (std::size_t at = out.find('\n') + 1; at < out.size(); at = out.find('\n', at) + 1)
      cells += out.substr(at, out.find_first_of(",\n", at) - at) + ' ';
    return cells;
  }
};

TEST_F(ImageRuns, AFolderOfClassesTrainsAModelThatTakesEveryFormat) {
  put_classes("photos/train", 6);
  put_classes("photos/Test", 2);
  put("photos/train/top/.DS_Store", "");
  put("photos/train/top/0.txt", "");
  const auto test = result_of("train photos --out run --steps 40")["test"];
  EXPECT_EQ(test["examples"], 4);
  EXPECT_EQ(test["accuracy"], 1);
  EXPECT_TRUE(has(err, "skipped 2 hidden, or not images: 'train/top/.DS_Store'"));
  EXPECT_TRUE(has(err, "colour images of"));

  const Image top = half_dark({20, 30, 1}, false);
  put("new/a.png", to_png(top));
  put("new/b.png", to_png(half_dark({40, 8, 3}, true)));
  put("new.csv", "path,label\nnew/b.png,left\nnew/a.png,top\n");
  put("idx/t10k-images-idx3-ubyte",
      idx_file({1, 20, 30}, std::string(top.pixels.begin(), top.pixels.end())));
  EXPECT_EQ(predictions("new --keep path"), "top left ");
  EXPECT_TRUE(has(out, "new/b.png"));
  EXPECT_EQ(predictions("new/b.png"), "left ");
  EXPECT_EQ(predictions("idx"), "top ");
  EXPECT_EQ(predictions("idx/t10k-images-idx3-ubyte"), "top ");
  EXPECT_EQ(result_of("eval run new.csv")["accuracy"], 1);
  expect_refusal("eval run idx", "the labels that go with it are not in its folder");
  expect_refusal("eval run new", "new: its images have no labels");
  expect_refusal("eval run new/a.png", "an image alone has no label");

  put("photos/train/top/3.PNG", to_png(top).substr(0, 60));
  EXPECT_EQ(ingot("train photos --out other"), 2);
  EXPECT_TRUE(has(err, "photos/train/top/3.PNG: not a readable image: it is cut short"));
  put("photos/train/left/4.png", "");
  EXPECT_EQ(ingot("train photos --out other"), 2);
  EXPECT_TRUE(has(err, "2 files cannot be read: 'photos/train/left/4.png', 'photos/train/top/3"));

  put_classes("kaggle/train", 1);
  put("kaggle/test/1.png", to_png(top));
  expect_refusal("eval run kaggle", "kaggle/test: its images have no labels");
}

TEST_F(ImageRuns, PartsOfTheDataAreNotTakenForClasses) {
  put_classes("scenes/seg_train", 1);
  expect_refusal("train scenes --out run", "all its images are in the one class 'seg_train'");
  put_classes("scenes/seg_test", 1);
  EXPECT_EQ(result_of("train scenes --out run --steps 1")["test"]["examples"], 2);
  EXPECT_TRUE(has(err, "2 classes: 'left', 'top'"));
}

TEST_F(ImageRuns, CifarHasNamedClassesAndItsOwnTestFile) {
  const std::string two =
      std::string("\0\5", 2) + std::string(3072, 'a') + "\1\6" + std::string(3072, 'z');
  put("cifar/train.bin", two + two);
  put("cifar/test.bin", two);
  std::string names;
  for (char name = 'A'; name < 'A' + 20; ++name) names += {name, '\n'};
  put("cifar/coarse_label_names.txt", names + '\n');
  EXPECT_EQ(
      result_of(
          "train cifar --out run --target coarse --model resnet --steps 1")["test"]["examples"],
      2);
  EXPECT_TRUE(has(err, "2 classes: 'A', 'B'"));
  EXPECT_EQ(result_of("eval run cifar/train.bin")["examples"], 4);
  expect_refusal("train cifar --out other --target rough", "--target fine or --target coarse");
  put("ten/data_batch_2.bin", two.substr(1, 3073) + two.substr(3075));
  EXPECT_EQ(ingot("train ten --out other --model mlp --steps 1"), 0) << err;
  EXPECT_TRUE(has(err, "only 1 of CIFAR-10's 5 training files"));
}

class LineRuns : public ImageRuns {
 protected:
  /// Every text of up to three letters. An 'a' is dark on its left, and a 'b' at its top.
  LineRuns() {
    for (unsigned bits = 2; bits < 16; ++bits) {
      const int letters = std::bit_width(bits) - 1;
      Image line({16, 9 * letters + bits % 3, 1});
      std::ranges::fill(line.pixels, 230);
      std::string text;
      for (int i = 0; i < letters; ++i) {
        text += (bits >> i & 1) != 0 ? 'a' : 'b';
        const Image letter = half_dark({16, 6, 1}, text.back() == 'a');
        for (int y = 0; y < 16; ++y) std::copy_n(letter.at(y, 0), 6, line.at(y, 9 * i + 1));
      }
      put(text + ".png", to_png(line));
      list += fmt::format("{0}.png,{0}\n", text);
    }
    put("lines.csv", list);
  }

  std::string list = "path,transcript\n";
};

TEST_F(LineRuns, AreTranscribedAndThoseTooNarrowNamed) {
  put("train.csv", list + "a.png,ababababab\n");
  // The preset would take minutes under the sanitizers.
  put("small.toml", R"(version = 1
layers = [
  { type = "avg_pool", size = 4 },
  { type = "columns" },
  { type = "lstm", size = 16, bidirectional = true },
]
[training]
lr = 0.03)");
  EXPECT_EQ(result_of("train train.csv --test lines.csv --out run --validation 0 --model "
                      "small.toml --threads 1 --steps 120")["test"]["cer"],
            0);
  EXPECT_TRUE(has(err, "grey lines, 32 pixels high"));
  EXPECT_TRUE(has(err, "cannot fit the frames, and is left out of the loss: line 16"));
  EXPECT_EQ(predictions("aab.png"), "aab ");
  put("titled.csv", "My lines,\n\n" + list);
  EXPECT_EQ(result_of("eval run titled.csv")["cer"], 0);
}

TEST_F(LineRuns, ReadTheSameAloneAsInABatch) {
  ASSERT_EQ(ingot("train lines.csv --out run --steps 5"), 0) << err;
  const tasks::Pipeline model = tasks::load_run(folder / "run");
  const auto examples = model.encode(model.read(folder / "lines.csv", {}, tasks::Purpose::predict),
                                     tasks::Purpose::predict);
  const auto graph = model.graph(model.weights().inference(), examples);
  const Function read = compile(graph.inputs, {graph.outputs.values, graph.outputs.lengths});
  const Tensors together = read.call(examples.columns.tensors());
  const std::vector<double> all = together[0].to_vector<double>();
  for (std::int64_t row = 0; row < examples.columns.size(); ++row) {
    const Tensors alone = read.call(examples.columns.batch(RowIds{row}));
    EXPECT_EQ(alone[1].item<std::int64_t>(), together[1].to_vector<std::int64_t>()[row]);
    const auto first = all.begin() + row * std::ssize(all) / examples.columns.size();
    EXPECT_TRUE(holds(alone[0], {first, first + alone[0].size().value()}, 1e-5)) << row;
  }
}

}  // namespace
}  // namespace ingot::testing
