#include "support/testing.h"

namespace ingot::testing {
namespace {

std::string file_of(const std::string& header, std::string_view data) {
  const std::uint64_t length = header.size();
  return (std::string(reinterpret_cast<const char*>(&length), 8) + header).append(data);
}

std::string entry(const std::string& shape, const std::string& range,
                  const std::string& dtype = "U8") {
  return R"({"dtype":")" + dtype + R"(","shape":)" + shape + R"(,"data_offsets":)" + range + "}";
}

TEST(Safetensors, EveryDTypeSurvives) {
  NamedTensors tensors = {{"empty \"é\"", zeros({0, 2})}, {"scalar", full({}, 3)}};
  for (const DType dtype : kDTypes)
    tensors[std::string(to_string(dtype))] = astype(asarray({0, 1, 100}, {3, 1}), dtype);
  const NamedTensors loaded = from_safetensors(to_safetensors(tensors));
  ASSERT_EQ(loaded.size(), tensors.size());
  for (const auto& [name, tensor] : tensors) {
    EXPECT_EQ(loaded.at(name).dtype(), tensor.dtype());
    EXPECT_TRUE(same_bits(loaded.at(name), tensor));
  }
}

TEST(Safetensors, ReadsDataAtAnOddOffset) {
  std::string header = R"({"__metadata__":{"a":"b"},"x":)" + entry("[1]", "[0,4]", "F32") + "}";
  header.resize(header.size() | 1, ' ');
  EXPECT_TRUE(holds(from_safetensors(file_of(header, {"\0\0\xc0\x3f", 4})).at("x"), {1.5}));
}

TEST(Safetensors, EveryTruncationIsRefused) {
  const std::string whole = to_safetensors({{"a", ones({3})}, {"b", ones({2}, int64)}});
  for (std::size_t length = 0; length < whole.size(); ++length) {
    EXPECT_INPUT_ERROR(from_safetensors(whole.substr(0, length), "f"),
                       "f: not a readable safetensors file");
  }
}

TEST(Safetensors, ALyingHeaderIsRefused) {
  const auto read = [](const std::string& a, const std::string& rest = "") {
    return input_error_from(
        [&] { from_safetensors(file_of(R"({"a":)" + a + rest + "}", "abcd")); });
  };
  EXPECT_TRUE(has(read(entry("[1000000000000]", "[0,1000000000000]")), "cut short"));
  EXPECT_TRUE(has(read(entry("[1000000000000]", "[0,4]")), "but it is given 4"));
  EXPECT_TRUE(has(read(entry("[4294967296,4294967296,0]", "[0,0]")), "impossibly large"));
  EXPECT_TRUE(has(read(entry("[-4]", "[0,4]")), "no valid shape"));
  EXPECT_TRUE(has(read(entry("[4]", "[0,4]"), R"(,"b":)" + entry("[4]", "[0,4]")), "overlaps"));
  EXPECT_TRUE(has(read(entry("[3]", "[0,3]")), "1 bytes follow"));
  EXPECT_TRUE(has(read(entry("[4]", "[0,4]", "BOOL")), "booleans other than 0 and 1"));
  EXPECT_TRUE(has(read(entry("[4]", "[0,4]", "F8\\u001b")), "F8\\x1b, which Ingot lacks"));
  EXPECT_TRUE(has(read("7"), "no valid dtype"));
  EXPECT_TRUE(has(read(std::string(100'000, '[')), "nested more than 8 deep"));
  std::string axes = "[1";
  for (int axis = 0; axis < 64; ++axis) axes += ",1";
  EXPECT_TRUE(has(read(entry(axes + "]", "[0,1]")), "may have 64 axes"));
  EXPECT_INPUT_ERROR(load("/no/such.safetensors"), "No such file");
  EXPECT_INPUT_ERROR(load("weights.pt"), "Use .safetensors");
}

}  // namespace
}  // namespace ingot::testing
