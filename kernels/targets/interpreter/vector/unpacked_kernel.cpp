#include "targets/interpreter/vector/unpacked_kernel.hpp"

#include <algorithm>
#include <utility>

#include "core/segment_view.hpp"
#include "targets/interpreter/vector/widest.hpp"

namespace ranvier::kernels {

bool UnpackedKernel::suits(const core::ImageView& image, const core::Connection& connection) {
  return connection.addressing == RANVIER_SHARED_KERNEL && connection.finish.count == 0 &&
         image.carries_of(connection.accumulator) == core::none && image.delays(connection).count() == 1 &&
         std::ranges::none_of(core::slice(image.passes, connection.passes),
                              [](const core::Pass& pass) { return pass.hook >= RANVIER_SYNAPSE_PASS; }) &&
         std::ranges::none_of(core::slice(image.code, connection.weight), [](const core::Instruction& own) {
           return core::loads_variable(own.op) || core::has_class(own.op, core::OpcodeClass::index);
         });
}

UnpackedKernel::UnpackedKernel(LaneContext& context, const core::Connection& connection,
                               const std::uint64_t* words)
    : image_(context.image),
      connection_(connection),
      words_(words),
      fields_{core::slice(image_.fields, connection.fields), {}},
      weight_(context, connection.weight, RANVIER_WEIGHT, connection.stream, 0, &fields_),
      weights_(connection.kernel_size()),
      sums_(static_cast<std::size_t>(kernel_.x.target_size) * kernel_.y.target_size *
            kernel_.target_channels) {
  for (std::size_t k = 0; k < reached_.size(); ++k) {
    const core::KernelAxis& axis = k == 0 ? kernel_.x : kernel_.y;
    for (int i = 0; i < axis.source_size * axis.taps; ++i)
      reached_[k].push_back(core::reached_position(axis, i / axis.taps * axis.source_pitch, i % axis.taps));
  }
  unpack();
}

void UnpackedKernel::unpack() {
  const core::SegmentView view(image_, connection_, image_.segments[connection_.segments.first]);
  for (const core::Field& field : fields_.fields) {
    std::vector<int>& plane = fields_.planes.emplace_back();
    for (std::uint32_t row = 0; row < view.row_count(); ++row) {
      view.for_each_stored(view.row(row), [&](std::uint32_t, core::Slot slot) {
        plane.push_back(core::read_field(field, words_, slot));
      });
    }
    plane.resize(plane.size() + vector_lanes);
  }
  weight_.begin();
  for (std::uint32_t first = 0, count = 0; first < weights_.size(); first += count) {
    count = std::min<std::size_t>(weights_.size() - first, weight_.block_lanes());
    std::copy_n(weight_.run({.count = static_cast<int>(count), .synapse = {first, 1}}), count,
                &weights_[first]);
  }
  fields_.planes.clear();
}

void UnpackedKernel::add_rows(int source, int payload) {
  const core::Kernel& k = kernel_;
  const int columns = k.columns(), channel = source / k.source_pitch % k.source_channels;
  const int group = channel / (k.source_channels / k.groups);
  const int* const xs = &reached_[0][source / k.x.source_pitch % k.x.source_size * k.x.taps];
  const int* const ys = &reached_[1][source / k.y.source_pitch % k.y.source_size * k.y.taps];
  for (int i = 0; i < k.x.taps; ++i) {
    for (int j = 0; j < k.y.taps && xs[i] >= 0; ++j) {
      if (ys[j] < 0) continue;
      const int* const row = &weights_[(std::size_t{1} * channel * k.taps() + i * k.y.taps + j) * columns];
      int* const sums = &sums_[((group * k.x.target_size + xs[i]) * k.y.target_size + ys[j]) * columns];
      RANVIER_INDEPENDENT_LANES
      for (int column = 0; column < columns; ++column)
        sums[column] = core::add(sums[column], core::mul(row[column], payload));
    }
  }
}

void UnpackedKernel::deliver(std::span<const std::uint32_t> spikes, const int* payloads, int* due) {
  with_widest_vectors([&] {
    for (const std::uint32_t source : spikes)
      add_rows(static_cast<int>(source), payloads != nullptr ? payloads[source] : 1);
    const core::Kernel k = kernel_;
    const int columns = k.columns();
    for (int line = 0; line < k.groups * k.x.target_size; ++line) {
      int* const sums = &sums_[line * k.y.target_size * columns];
      for (int column = 0; column < columns; ++column) {
        int* const to = due + (line / k.x.target_size * columns + column) * k.target_pitch +
                        line % k.x.target_size * k.x.target_pitch;
        RANVIER_INDEPENDENT_LANES
        for (int y = 0; y < k.y.target_size; ++y)
          to[y * k.y.target_pitch] = core::add(to[y * k.y.target_pitch], sums[y * columns + column]);
      }
      std::fill_n(sums, k.y.target_size * columns, 0);
    }
  });
}

}  // namespace ranvier::kernels
