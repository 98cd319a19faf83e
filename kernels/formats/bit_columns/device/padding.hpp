// What the host and a GPU's bit columns agree on.
#pragma once

namespace ranvier::device {

constexpr unsigned unused_place = 0x8000;  // pads a column, and so limits a span of sources

}  // namespace ranvier::device
