#pragma once

// All of Ingot's public interface.

#include "ingot/core.h"
#include "ingot/data/dataset.h"
#include "ingot/data/idx.h"
#include "ingot/data/word_vectors.h"
#include "ingot/train/fit.h"
