#pragma once

// All of Ingot's public interface.

#include "ingot/core.h"
#include "ingot/data/audio.h"
#include "ingot/data/augment.h"
#include "ingot/data/batches.h"
#include "ingot/data/cifar.h"
#include "ingot/data/csv.h"
#include "ingot/data/ctf.h"
#include "ingot/data/dataset.h"
#include "ingot/data/idx.h"
#include "ingot/data/image.h"
#include "ingot/data/image_file.h"
#include "ingot/data/image_folder.h"
#include "ingot/data/labelled_text.h"
#include "ingot/data/tokens.h"
#include "ingot/data/vocabulary.h"
#include "ingot/data/word_vectors.h"
#include "ingot/train/checkpoint.h"
#include "ingot/train/event_file.h"
#include "ingot/train/fit.h"
#include "ingot/train/metrics.h"
