#include "bench/stages.hpp"

#include "devices/driver.hpp"
#include "support/step_extensions.h"
#include "support/text.hpp"

namespace ranvier::benchmark {

void enable_stage_times(Device& device) {
  const auto* table = device.driver().extension<ranvier_stage_times>(RANVIER_STAGE_TIMES);
  if (table == nullptr || device.info().name == "ref")
    refuse("--stages needs cpu or cuda, and the device is {}", device.info().name);
  device.driver().call(table->enable);
}

std::vector<StageTime> time_stages(Session session, const Workload& workload, std::uint64_t window_steps) {
  const Driver& driver = session.device().driver();
  std::vector<StageTime> times;
  double seconds = 0;
  for (int window = 0; window < 2; ++window) {
    const double before = session.busy_seconds();
    session.stream(window_steps, inputs_for(workload.stimulus, session, window_steps),
                   [](const Recordings&) { return true; });
    seconds = session.busy_seconds() - before;
    times.clear();
    driver.call(driver.extension<ranvier_stage_times>(RANVIER_STAGE_TIMES)->take, &times,
                [](void* all, const char* title, double mean, double most) {
                  static_cast<std::vector<StageTime>*>(all)->push_back({title, mean, most});
                });
  }
  for (StageTime& time : times) {
    for (double* fraction : {&time.mean, &time.most})
      *fraction *= seconds * 1e6 / static_cast<double>(window_steps);
  }
  return times;
}

}  // namespace ranvier::benchmark
