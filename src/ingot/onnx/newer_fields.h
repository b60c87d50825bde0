#pragma once

// Fields that are newer than the oldest libonnx that Ingot builds with.

#include <google/protobuf/message.h>

#include <string>
#include <string_view>
#include <vector>

#include "ingot/onnx/format.h"

namespace ingot::onnx::format {

inline constexpr int kNodeOverload = 8;
inline constexpr int kNodeMetadata = 9;
inline constexpr int kValueMetadata = 4;
inline constexpr int kGraphMetadata = 16;
inline constexpr int kFunctionDefaults = 11;
inline constexpr int kFunctionOverload = 13;

inline constexpr std::string_view kTorchCallKey = "pkg.torch.onnx.fx_node";

/// The bytes of each entry of a field, whether or not this libonnx knows it.
std::vector<std::string> newer_field(const google::protobuf::Message& message, int number);

Metadata metadata_of(const google::protobuf::Message& message, int field);
void add_metadata(google::protobuf::Message& message, int field, std::string_view key,
                  std::string_view value);

}  // namespace ingot::onnx::format
