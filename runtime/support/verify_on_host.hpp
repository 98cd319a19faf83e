// The verifier, with its checks of single synapses spread over every processor.
#pragma once

#include "core/verifier.hpp"
#include "support/parallel.hpp"

namespace ranvier {

inline core::Fault verify_on_host(std::span<const std::byte> bytes, core::ImageView& view,
                                  std::span<const std::uint32_t> whole_sizes = {}) {
  const core::Executor executor = [](std::uint32_t pieces, core::ChunkCheck check, const void* context) {
    std::vector<const char*> causes(pieces);
    parallel_for(pieces, 0, [&](std::uint32_t piece) { causes[piece] = check(context, piece); });
    const auto first = std::ranges::find_if(causes, [](const char* cause) { return cause != nullptr; });
    return first == causes.end() ? nullptr : *first;
  };
  return core::verify(bytes, view, executor, whole_sizes);
}

}  // namespace ranvier
