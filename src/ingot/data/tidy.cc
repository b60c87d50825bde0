#include "ingot/data/tidy.h"

#include "ingot/base/format.h"
#include "ingot/data/tokens.h"

namespace ingot {

std::string tidied(std::string_view text) { return join(split_characters(text), ""); }

}  // namespace ingot
