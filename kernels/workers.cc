#include "kernels/workers.h"

#include <algorithm>

namespace wick {

void Workers::for_ranges(Index items, Index item_cost, FunctionRef<void(Index, Index, int)> body) const {
  // Several tasks for each thread let a fast core take over from a slow or late one.
  constexpr Index kTasksPerWorker = 8;
  if (items <= 0) return;
  const Index workers = count();
  const Index items_worth_a_task = divide_up(kMinTaskCost, std::max<Index>(item_cost, 1));
  Index tasks = std::min(items / items_worth_a_task, workers * kTasksPerWorker);
  if (workers == 1 || tasks <= 1) return body(0, items, 0);

  if (tasks > workers) tasks -= tasks % workers;
  const Index share = items / tasks;
  const Index rest = items % tasks;
  pool_->run(tasks, [&](Index task, int worker) {
    const Index begin = task * share + std::min(task, rest);
    body(begin, begin + share + (task < rest ? 1 : 0), worker);
  });
}

}  // namespace wick
