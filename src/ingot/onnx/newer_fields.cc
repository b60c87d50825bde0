#include "ingot/onnx/newer_fields.h"

#include <google/protobuf/unknown_field_set.h>
#include <onnx/onnx_pb.h>

namespace ingot::onnx::format {

std::vector<std::string> newer_field(const google::protobuf::Message& message, int number) {
  const google::protobuf::Reflection& reflection = *message.GetReflection();
  std::vector<std::string> entries;
  if (const auto* const known = message.GetDescriptor()->FindFieldByNumber(number)) {
    if (!known->is_repeated()) return {reflection.GetString(message, known)};
    for (int i = 0; i < reflection.FieldSize(message, known); ++i)
      entries.push_back(reflection.GetRepeatedMessage(message, known, i).SerializeAsString());
  }
  const google::protobuf::UnknownFieldSet& fields = reflection.GetUnknownFields(message);
  for (int i = 0; i < fields.field_count(); ++i) {
    const google::protobuf::UnknownField& field = fields.field(i);
    if (field.number() == number && field.type() == field.TYPE_LENGTH_DELIMITED)
      entries.emplace_back(field.length_delimited());
  }
  return entries;
}

Metadata metadata_of(const google::protobuf::Message& message, int field) {
  Metadata metadata;
  for (const std::string& bytes : newer_field(message, field)) {
    ::onnx::StringStringEntryProto entry;
    if (entry.ParseFromString(bytes)) metadata[entry.key()] = entry.value();
  }
  return metadata;
}

void add_metadata(google::protobuf::Message& message, int field, std::string_view key,
                  std::string_view value) {
  ::onnx::StringStringEntryProto entry;
  entry.set_key(std::string(key));
  entry.set_value(std::string(value));
  message.GetReflection()->MutableUnknownFields(&message)->AddLengthDelimited(
      field, entry.SerializeAsString());
}

}  // namespace ingot::onnx::format
