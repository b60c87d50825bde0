#pragma once

// What `ingot inspect` finds, as a table or as one line of JSON. Each ends in a newline.

#include "ingot/data/npz.h"
#include "ingot/tasks/inspection.h"
#include "ingot/tasks/pretrained/contents.h"

namespace ingot::tasks {

/// A table of the layers, between the summary and the totals.
std::string to_string(const Inspection& inspection);
std::string to_json(const Inspection& found);

std::string to_string(const OnnxContents& found);
std::string to_json(const OnnxContents& found);

std::string list_tensors(const NamedTensors& tensors, bool json);

}  // namespace ingot::tasks
