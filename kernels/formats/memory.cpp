#include "formats/memory.hpp"

#include <algorithm>

namespace ranvier::kernels {

using std::int32_t;
using std::uint64_t;

namespace {

// The first tile of every element.
Window elements_of(const device::BufferLayout& layout) {
  return {layout.offset * 4, static_cast<uint64_t>(layout.tiling.size) * 4,
          static_cast<uint64_t>(layout.width), layout.element_stride * 4};
}

Window tiles_of(const device::BufferLayout& layout, uint64_t element) {
  return {(layout.offset + element * layout.element_stride) * 4,
          static_cast<uint64_t>(layout.tiling.tile) * 4, static_cast<uint64_t>(layout.tiling.tiles),
          layout.tile_stride * 4};
}

}  // namespace

void write_lanes(Memory& memory, const device::BufferLayout& layout, const int32_t* values) {
  const Tiling& tiling = layout.tiling;
  if (tiling.tiles == 1 && !tiling.is_transposed()) return memory.put(elements_of(layout), values);
  std::vector<int32_t> tiles(static_cast<uint64_t>(tiling.tiles) * tiling.tile);
  for (int element = 0; element < layout.width; ++element, values += tiling.size) {
    for (int index = 0; index < tiling.tiles; ++index) {
      const int first = tiling.first_of(index);
      int32_t* const tile = &tiles[int64_t{index} * tiling.tile];
      for (int i = 0; i < std::min(tiling.tile, tiling.size - first); ++i)
        tile[i] = values[tiling.neuron_of(first + i)];
    }
    memory.put(tiles_of(layout, element), tiles.data());
  }
}

std::vector<int32_t> read_lanes(const Memory& memory, const device::BufferLayout& layout) {
  const Tiling& tiling = layout.tiling;
  const uint64_t size = tiling.size;
  std::vector<int32_t> values(layout.width * size + tiling.tile);  // a last tile may reach past its element
  if (tiling.tiles == 1 || tiling.copies == tiling.tiles) {
    memory.get(elements_of(layout), values.data());
  } else {
    const uint64_t copies = std::max(tiling.copies, 1);
    for (int element = 0; element < layout.width; ++element) {
      Window firsts = tiles_of(layout, element);
      firsts.rows /= copies;
      firsts.pitch *= copies;
      memory.get(firsts, &values[element * size]);
    }
  }
  values.resize(layout.width * size);
  untranspose(tiling, values);
  return values;
}

void untranspose(const Tiling& tiling, std::span<int32_t> rows) {
  if (!tiling.is_transposed()) return;
  const int64_t positions = tiling.positions();
  std::vector<int32_t> lanes(tiling.size / tiling.slabs);
  for (; !rows.empty(); rows = rows.subspan(lanes.size())) {
    std::ranges::copy(rows.first(lanes.size()), lanes.begin());
    for (int channel = 0; channel < tiling.channels; ++channel) {
      for (int64_t position = 0; position < positions; ++position)
        rows[channel * positions + position] = lanes[position * tiling.channels + channel];
    }
  }
}

}  // namespace ranvier::kernels
