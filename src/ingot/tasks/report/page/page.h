#pragma once

// From findings to the page. A part that has nothing to show is empty.

#include "ingot/tasks/report/page/findings.h"
#include "ingot/tasks/report/page/html.h"

namespace ingot::tasks::report {

Html page(const Findings& found);

/// How good the model is, in plain words, and any reason to doubt that.
Html verdict(const Findings& found);

/// The matrix, with each class's recall and precision at its edges.
Html confusion_table(const Confusion& confusion);
Html mix_up_chart(const Confusion& confusion);

/// A table, or a gallery if they are images.
Html mistake_list(const Findings& found);

extern const std::string_view kStyleSheet;

}  // namespace ingot::tasks::report
