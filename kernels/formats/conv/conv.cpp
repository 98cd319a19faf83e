// The conv format: one copy of a shared kernel, whose targets are computed from each spike's position.
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <ranvier/abi/capabilities.h>

#include <bit>
#include <numeric>

#include "formats/formats.hpp"
#include "formats/row_storage.hpp"

namespace ranvier::kernels {
namespace {

std::string axis_text(const core::KernelAxis& axis) {
  return fmt::format("{{{}}}", fmt::join(std::bit_cast<std::array<int, 8>>(axis), ", "));
}

class ConvStorage final : public RowStorage {
 public:
  ConvStorage(Program& program, std::uint32_t connection) : RowStorage(program, connection) {}

  // A spike adds to every channel of a position. With channels first those sums lie a whole plane apart,
  // often in one cache set; with channels last they are one vector.
  [[nodiscard]] Traits traits() const override {
    const core::Kernel& k = connection_.kernel;
    const int positions = k.x.target_size * k.y.target_size;
    const bool is_channels_first = positions > 1 && k.target_channels > 1 && k.target_pitch == positions;
    return {.wanted_channels = is_channels_first && k.columns() > 1 && !has_passes() ? k.target_channels : 1};
  }

  Refusals lay_out() override {
    const core::Kernel& k = connection_.kernel;
    add_planes({{"source channel", static_cast<std::uint64_t>(k.source_channels)},
                {"tap", static_cast<std::uint64_t>(k.taps())},
                {"target channel", static_cast<std::uint64_t>(k.columns())}});
    for (const std::uint32_t plane : program_.connections[index_].planes) {
      if (plane != none && has_passes()) program_.buffers[plane].is_shared_by_workers = true;
    }
    return {};
  }

  [[nodiscard]] std::string device_file() const override { return "conv_rows"; }
  void load(Memory& memory) override { load_planes(memory); }

 private:
  [[nodiscard]] bool has_passes() const {
    return (image_.features(connection_) & RANVIER_KERNEL_LEARNING) != 0;
  }

  std::string emit_visits(FunctionWriter& out, const core::Pass& pass) const override {
    return pass.hook == RANVIER_KERNEL_PASS ? "rows.for_taps(tile, tiling.tiles, body);\n"
                                            : RowStorage::emit_visits(out, pass);
  }

  void locate(const RowPart& part, std::span<std::uint64_t> indices) const override {
    std::iota(indices.begin(), indices.end(),
              std::uint64_t{part.row} * connection_.kernel.columns() + part.first);
  }

  [[nodiscard]] std::uint64_t row_length() const override { return connection_.kernel.columns(); }

  std::string declare_rows(FunctionWriter& out, const Stage& stage) const override {
    core::Kernel k = connection_.kernel;
    if (target_tiling().is_transposed()) {
      k.x.target_pitch *= k.target_channels;
      k.y.target_pitch *= k.target_channels;
      k.target_pitch = 1;
    }
    return fmt::format("const ConvRows<{}> rows{{{{{}, {}, {}, {}, {}, {}, {}, 0}}, {}}};\n",
                       k.target_pitch == 1 && has_one_delay() && stage.action == Action::deliver_spikes,
                       axis_text(k.x), axis_text(k.y), k.source_channels, k.target_channels, k.source_pitch,
                       std::max(k.target_pitch, 1), k.groups,
                       out.integer("first_neuron", program_.shard.first_neuron(connection_.target)));
  }
};

double conv_cost(const Program& program, const core::Connection& connection) {
  const core::Kernel& k = connection.kernel;
  const double hits = std::max(1.0 * k.taps() / k.x.stride / k.y.stride, 1.0);
  // A CPU adds whole vectors of channels, and the rest in vectors of 8, 4, 2 and 1.
  const int vectors = k.columns() / 16 + std::popcount(static_cast<unsigned>(k.columns() % 16));
  const double adds = program.target.has_threads() ? 32.0 * std::max(k.columns(), 32) : 2.0 * vectors;
  return stage_cost +
         assumed_activity * program.image.groups[connection.source].size * (28 + hits * (8 + adds));
}

}  // namespace

const Format conv_format{"conv", "it has a shared kernel", RANVIER_SHARED_KERNEL, &conv_cost,
                         [](Program& program, std::uint32_t connection) -> Offer {
                           return {std::make_unique<ConvStorage>(program, connection)};
                         }};

}  // namespace ranvier::kernels
