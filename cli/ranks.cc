#include "ranks.h"

#include <cstdio>

#include "ingot/base/error.h"
#include "ingot/distributed/group.h"
#include "ingot/distributed/messages.h"
#include "terminal.h"

namespace ingot::cli {

int on_ranks(std::string_view command, const std::function<int()>& run) {
  if (command != "train" && command != "bench") return run();
  int status = 0;
  distributed::propagate_errors([&] {
    if (distributed::rank() > 0 && std::freopen("/dev/null", "w", stdout) == nullptr)
      throw Error("Standard output cannot be closed.");
    status = run();
  });
  return status;
}

void show_failure(const std::exception& error) {
  const bool shared = distributed::error_was_propagated();
  if (!shared || distributed::rank() == 0)
    std::fprintf(stderr, "ingot: %s\n", inert(error.what()).c_str());
  // The launcher kills all ranks once one has left with an error, so none leaves before that is
  // said.
  if (shared) distributed::barrier();
}

}  // namespace ingot::cli
