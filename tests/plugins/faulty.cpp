// Models with faults that only `ranvier plugin check` finds, one to a network.
#include <atomic>
#include <ranvier/connection.hpp>
#include <thread>

using namespace ranvier;

namespace {

struct Faulty : Connection {
  Text fault{this, "fault", {.fallback = "none", .doc = "Which one it has"}};
  Array<int> list{this, "list", {.fallback = 0, .rank = 1, .doc = "Read for each source"}};
  Field weights{this, "weights", Signed{4}};
  State lot{this, "lot"};
  std::thread::id builder = std::this_thread::get_id();
  static inline std::atomic<int> calls;
  int instance = ++calls;

  void prepare(Check& /*c*/) override {
    if (*fault == "start") lot.start_with({instance});
    if (*fault == "axis") lot.set_width(pre[1]);
  }

  void row(Index source, Row& r) const override {
    if (*fault == "thread") std::this_thread::sleep_for(std::chrono::milliseconds(1));
    const int weight = *fault == "order"      ? ++calls % 5
                       : *fault == "instance" ? instance % 5
                       : *fault == "thread"   ? static_cast<int>(std::this_thread::get_id() == builder)
                                              : list[source];
    r.add(*fault == "counting" && !r.needs_fields() ? 1 : 0, weights(weight));
  }

  void programs(Programs& p) const override {
    if (*fault == "overflow") p.synapses({}, [&](SynapsePass& s) { s.set(weights, weights + 1); });
  }
};

}  // namespace

RANVIER_PLUGIN(connection<Faulty>("faulty", "Has the fault that it is asked for"))
