#include "ingot/onnx/format.h"
