// The CPU as a target. A worker is a thread, which runs microcode on SIMD vectors.
#pragma once

#include "core/image_view.hpp"
#include "ir/target.hpp"
#include "support/shard.hpp"

namespace ranvier::kernels {

Target cpu_target(std::uint32_t threads);

std::uint32_t usable_processors();

// As many as the image has work for, and this process may use.
std::uint32_t useful_threads(const core::ImageView& image, Shard shard);

}  // namespace ranvier::kernels
