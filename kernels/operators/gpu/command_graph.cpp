#include "factory/gpu/routine.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#include "factory/gpu/device/arguments.hpp"

namespace ranvier::factory {
namespace {

using operators::Passage;
using operators::Transfer;
using std::uint64_t;
using Graph = std::unique_ptr<CUgraphExec_st, CUresult (*)(CUgraphExec)>;

// Ordinary passages at even places, even if they are empty, and repeats between them.
std::vector<Passage> alternate(std::vector<Passage> passages) {
  std::vector<Passage> joined(1);
  for (Passage& passage : passages) {
    if (passage.gate == nullptr) {
      std::ranges::move(passage.calls, std::back_inserter(joined.back().calls));
    } else {
      joined.push_back(std::move(passage));
      joined.emplace_back();
    }
  }
  return joined;
}

class GraphRoutine final : public operators::Routine {
 public:
  GraphRoutine(Workshop& workshop, std::vector<Passage> passages) : workshop_(workshop) {
    is_over_.reserve(sizeof(int));
    for (const Passage& passage : alternate(std::move(passages))) {
      const int* is_over = passage.gate != nullptr ? is_over_.at<int>() : nullptr;
      if (is_over != nullptr)
        parts_.back().work.emplace_back([this] { workshop_.zero(is_over_.at<int>(), sizeof(int)); });
      Part& part = parts_.emplace_back(Part{workshop.work_for(passage.calls, is_over), passage.times});
      part.can_skip =
          std::ranges::none_of(passage.calls, [&](const auto& call) { return workshop.is_library(call); });
      if (is_over != nullptr)
        part.work.emplace_back([this, is_over, gate = passage.gate] {
          workshop_.launch("end_round", 1, 1, 1, {gate, is_over});
        });
    }
    const auto mover = [this](const char* name) {
      return [this, name] { workshop_.launch(name, 32, 8, 256, {traffic_.at<Traffic>()}); };
    };
    parts_.front().work.emplace(parts_.front().work.begin(), mover("begin_step"));
    parts_.back().work.emplace_back(mover("end_step"));
  }
  ~GraphRoutine() override { workshop_.enter_to_free(); }

  void run(uint64_t steps, std::span<const Transfer> feeds, std::span<const Transfer> taps) override {
    if (feeds.empty() && taps.empty() && parts_.size() == 1 && parts_[0].work.size() == 2) return;
    workshop_.enter();
    const std::vector<Transfer> placed = stage(feeds, taps);
    // There is a pause between graphs, so a long run of a short step has graphs of several.
    constexpr uint64_t together = 8;
    for (; steps >= together && parts_.size() == 1 && parts_[0].work.size() <= 64; steps -= together)
      launch(several_, parts_[0], together);
    for (; steps != 0; --steps) {
      for (Part& part : parts_) go_through(part);
    }
    for (std::size_t i = 0; i < taps.size(); ++i)
      workshop_.download(taps[i].rows, placed[feeds.size() + i].rows, bytes_of(taps[i]));
    if (taps.empty()) workshop_.download(nullptr, nullptr, 0);
  }

 private:
  struct Part {
    std::vector<Work> work;
    std::uint32_t times;
    bool can_skip = true;
    Graph graph{nullptr, &cuGraphExecDestroy};
  };

  static uint64_t bytes_of(const Transfer& transfer) {
    return transfer.count * transfer.words * sizeof(float);
  }

  // Gives the rows places on the GPU, and uploads the feeds' with the table. Small ones go in the same copy.
  std::vector<Transfer> stage(std::span<const Transfer> feeds, std::span<const Transfer> taps) {
    constexpr uint64_t small = 1 << 16;
    std::vector<Transfer> placed(feeds.begin(), feeds.end());
    placed.insert(placed.end(), taps.begin(), taps.end());
    uint64_t end = sizeof(Traffic) + placed.size() * sizeof(Transfer), bytes = end;
    for (const Transfer& transfer : placed) bytes += bytes_of(transfer);
    make_room(bytes);
    packed_.resize(end);
    for (const bool packs : {true, false}) {
      for (std::size_t i = 0; i < placed.size(); ++i) {
        const uint64_t own = bytes_of(placed[i]);
        if (packs != (i < feeds.size() && own <= small)) continue;
        const auto* rows =
            reinterpret_cast<const char*>(std::exchange(placed[i].rows, traffic_.at<float>(end)));
        if (packs) packed_.insert(packed_.end(), rows, rows + own);
        if (!packs && i < feeds.size()) workshop_.upload(placed[i].rows, rows, own);
        end += own;
      }
    }
    const Traffic head{0, 0, feeds.size(), taps.size()};
    std::memcpy(packed_.data(), &head, sizeof head);
    std::ranges::copy(std::as_bytes(std::span(placed)),
                      reinterpret_cast<std::byte*>(packed_.data() + sizeof head));
    workshop_.upload(traffic_.at<void>(), packed_.data(), packed_.size());
    return placed;
  }

  void make_room(uint64_t bytes) {
    if (bytes <= traffic_bytes_) return;
    // They hold its address.
    for (Graph* graph : {&several_, &parts_.front().graph, &parts_.back().graph}) graph->reset();
    traffic_bytes_ = 0;
    const uint64_t room = std::max<uint64_t>(bytes + bytes / 2, 1 << 20);
    traffic_.reserve(room);
    traffic_bytes_ = room;
  }

  void launch(Graph& graph, const Part& part, uint64_t times = 1) {
    if (!graph) graph = capture(part, times);
    kernels::check(cuGraphLaunch(graph.get(), workshop_.stream()), "launch operators");
  }

  [[nodiscard]] Graph capture(const Part& part, uint64_t times) const {
    kernels::check(cuStreamBeginCapture(workshop_.stream(), CU_STREAM_CAPTURE_MODE_RELAXED),
                   "record a graph");
    std::exception_ptr failure;
    try {
      for (uint64_t time = 0; time < times; ++time) {
        for (const Work& work : part.work) work();
      }
    } catch (...) {
      failure = std::current_exception();
    }
    CUgraph recorded = nullptr;
    const CUresult ending = cuStreamEndCapture(workshop_.stream(), &recorded);
    const std::unique_ptr<CUgraph_st, CUresult (*)(CUgraph)> owner(recorded, &cuGraphDestroy);
    if (failure) std::rethrow_exception(failure);
    kernels::check(ending, "record a graph");
    CUgraphExec graph = nullptr;
    kernels::check(cuGraphInstantiate(&graph, recorded, 0), "build a graph");
    return {graph, &cuGraphExecDestroy};
  }

  // Rounds after the last one do nothing, so the host need only ask now and then.
  void go_through(Part& part) {
    int is_over = 0;
    for (std::uint32_t round = 1; round <= part.times && is_over == 0 && !part.work.empty(); ++round) {
      launch(part.graph, part);
      if (round < part.times && (!part.can_skip || (round >= 4 && std::has_single_bit(round))))
        workshop_.download(&is_over, is_over_.at<int>(), sizeof is_over);
    }
  }

  Workshop& workshop_;
  kernels::GpuMemory is_over_;
  kernels::GpuMemory traffic_;
  uint64_t traffic_bytes_ = 0;
  std::vector<char> packed_;
  std::vector<Part> parts_;
  Graph several_{nullptr, &cuGraphExecDestroy};
};

}  // namespace

std::unique_ptr<operators::Routine> make_routine(Workshop& workshop, std::vector<Passage> passages) {
  return std::make_unique<GraphRoutine>(workshop, std::move(passages));
}

}  // namespace ranvier::factory
