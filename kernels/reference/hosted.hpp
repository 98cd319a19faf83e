// The reference machine on a host, where memory comes from the heap.
#pragma once

#include <memory>

#include "engine.hpp"

namespace ranvier::kernels {

std::unique_ptr<Engine> make_reference_engine(const core::ImageView& image, Shard shard);

}  // namespace ranvier::kernels
