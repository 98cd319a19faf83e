#include "operators/gpu/command_graph.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#include "operators/gpu/device/arguments.hpp"

namespace ranvier::gpu_operators {
namespace {

using operators::Loop;
using operators::Transfer;
using std::uint64_t;
using GraphExec = std::unique_ptr<CUgraphExec_st, CUresult (*)(CUgraphExec)>;

// Merges neighbouring loops that have no gate. The result has an ungated loop, perhaps empty, at each even
// index, and the gated loops between them.
std::vector<Loop> alternate(std::vector<Loop> loops) {
  std::vector<Loop> joined(1);
  for (Loop& loop : loops) {
    if (loop.gate == nullptr) {
      std::ranges::move(loop.calls, std::back_inserter(joined.back().calls));
    } else {
      joined.push_back(std::move(loop));
      joined.emplace_back();
    }
  }
  return joined;
}

class CudaCommandGraph final : public operators::CommandGraph {
 public:
  CudaCommandGraph(CudaQueue& queue, std::vector<Loop> loops) : queue_(queue) {
    is_over_.reserve(sizeof(int));
    for (const Loop& loop : alternate(std::move(loops))) {
      const int* is_over = loop.gate != nullptr ? is_over_.at<int>() : nullptr;
      if (is_over != nullptr)
        parts_.back().work.emplace_back([this] { queue_.zero(is_over_.at<int>(), sizeof(int)); });
      Part& part = parts_.emplace_back(Part{queue.work_for(loop.calls, is_over), loop.times});
      part.can_skip =
          std::ranges::none_of(loop.calls, [&](const auto& call) { return queue.is_library(call); });
      if (is_over != nullptr)
        part.work.emplace_back(
            [this, is_over, gate = loop.gate] { queue_.launch("end_round", 1, 1, 1, {gate, is_over}); });
    }
    const auto mover = [this](const char* name) {
      return [this, name] { queue_.launch(name, 32, 8, 256, {transfers_.at<TransferTable>()}); };
    };
    parts_.front().work.emplace(parts_.front().work.begin(), mover("begin_step"));
    parts_.back().work.emplace_back(mover("end_step"));
  }
  ~CudaCommandGraph() override { queue_.enter_to_free(); }

  void run(uint64_t steps, std::span<const Transfer> feeds, std::span<const Transfer> probes) override {
    if (feeds.empty() && probes.empty() && parts_.size() == 1 && parts_[0].work.size() == 2) return;
    queue_.enter();
    const std::vector<Transfer> placed = stage(feeds, probes);
    // Each launch of a graph leaves the GPU idle for a moment, so a short step is unrolled within one graph.
    constexpr uint64_t together = 8;
    for (; steps >= together && parts_.size() == 1 && parts_[0].work.size() <= 64; steps -= together)
      launch(unrolled_, parts_[0], together);
    for (; steps != 0; --steps) {
      for (Part& part : parts_) run_loop(part);
    }
    for (std::size_t i = 0; i < probes.size(); ++i)
      queue_.download(probes[i].rows, placed[feeds.size() + i].rows, bytes_of(probes[i]));
    if (probes.empty()) queue_.download(nullptr, nullptr, 0);
  }

 private:
  struct Part {
    std::vector<Work> work;
    std::uint32_t times;
    bool can_skip = true;
    GraphExec graph{nullptr, &cuGraphExecDestroy};
  };

  static uint64_t bytes_of(const Transfer& transfer) {
    return transfer.count * transfer.words * sizeof(float);
  }

  // Places all rows in GPU memory, and uploads the table of transfers and the feeds' rows. Small feeds go in
  // the same copy as the table.
  std::vector<Transfer> stage(std::span<const Transfer> feeds, std::span<const Transfer> probes) {
    constexpr uint64_t small = 1 << 16;
    std::vector<Transfer> placed(feeds.begin(), feeds.end());
    placed.insert(placed.end(), probes.begin(), probes.end());
    uint64_t end = sizeof(TransferTable) + placed.size() * sizeof(Transfer), bytes = end;
    for (const Transfer& transfer : placed) bytes += bytes_of(transfer);
    reserve_transfers(bytes);
    packed_.resize(end);
    for (const bool packs : {true, false}) {
      for (std::size_t i = 0; i < placed.size(); ++i) {
        const uint64_t own = bytes_of(placed[i]);
        if (packs != (i < feeds.size() && own <= small)) continue;
        const auto* rows =
            reinterpret_cast<const char*>(std::exchange(placed[i].rows, transfers_.at<float>(end)));
        if (packs) packed_.insert(packed_.end(), rows, rows + own);
        if (!packs && i < feeds.size()) queue_.upload(placed[i].rows, rows, own);
        end += own;
      }
    }
    const TransferTable head{0, 0, feeds.size(), probes.size()};
    std::memcpy(packed_.data(), &head, sizeof head);
    std::ranges::copy(std::as_bytes(std::span(placed)),
                      reinterpret_cast<std::byte*>(packed_.data() + sizeof head));
    queue_.upload(transfers_.at<void>(), packed_.data(), packed_.size());
    return placed;
  }

  void reserve_transfers(uint64_t bytes) {
    if (bytes <= transfer_bytes_) return;
    // The captured graphs hold the buffer's old address.
    for (GraphExec* graph : {&unrolled_, &parts_.front().graph, &parts_.back().graph}) graph->reset();
    transfer_bytes_ = 0;
    const uint64_t room = std::max<uint64_t>(bytes + bytes / 2, 1 << 20);
    transfers_.reserve(room);
    transfer_bytes_ = room;
  }

  void launch(GraphExec& graph, const Part& part, uint64_t times = 1) {
    if (!graph) graph = capture(part, times);
    kernels::check(cuGraphLaunch(graph.get(), queue_.stream()), "launch operators");
  }

  [[nodiscard]] GraphExec capture(const Part& part, uint64_t times) const {
    kernels::check(cuStreamBeginCapture(queue_.stream(), CU_STREAM_CAPTURE_MODE_RELAXED), "record a graph");
    std::exception_ptr failure;
    try {
      for (uint64_t time = 0; time < times; ++time) {
        for (const Work& work : part.work) work();
      }
    } catch (...) {
      failure = std::current_exception();
    }
    CUgraph recorded = nullptr;
    const CUresult ending = cuStreamEndCapture(queue_.stream(), &recorded);
    const std::unique_ptr<CUgraph_st, CUresult (*)(CUgraph)> owner(recorded, &cuGraphDestroy);
    if (failure) std::rethrow_exception(failure);
    kernels::check(ending, "record a graph");
    CUgraphExec graph = nullptr;
    kernels::check(cuGraphInstantiate(&graph, recorded, 0), "build a graph");
    return {graph, &cuGraphExecDestroy};
  }

  // Once the gate has closed, further rounds skip themselves, so the host reads the gate only at powers of
  // two.
  void run_loop(Part& part) {
    int is_over = 0;
    for (std::uint32_t round = 1; round <= part.times && is_over == 0 && !part.work.empty(); ++round) {
      launch(part.graph, part);
      if (round < part.times && (!part.can_skip || (round >= 4 && std::has_single_bit(round))))
        queue_.download(&is_over, is_over_.at<int>(), sizeof is_over);
    }
  }

  CudaQueue& queue_;
  kernels::GpuMemory is_over_;
  kernels::GpuMemory transfers_;
  uint64_t transfer_bytes_ = 0;
  std::vector<char> packed_;
  std::vector<Part> parts_;
  GraphExec unrolled_{nullptr, &cuGraphExecDestroy};
};

}  // namespace

std::unique_ptr<operators::CommandGraph> make_command_graph(CudaQueue& queue, std::vector<Loop> loops) {
  return std::make_unique<CudaCommandGraph>(queue, std::move(loops));
}

}  // namespace ranvier::gpu_operators
