// Images are untrusted. One that passes here cannot make an engine leave its memory or race with itself.
#pragma once

#include "core/image_view.hpp"

namespace ranvier::core {

// A host's way to use its threads. It returns the cause from the lowest chunk that has one, or null.
using ChunkCheck = const char* (*)(const void* context, uint32_t chunk);
using Executor = const char* (*)(uint32_t chunks, ChunkCheck check, const void* context);

// Checks the checksums and then every table. `view` is usable only if there is no fault, and the
// fault does not depend on the executor. If the image holds only parts of its populations, `whole_sizes` has
// each group's whole size, which shared kernels address.
Fault verify(std::span<const std::byte> bytes, ImageView& view, Executor executor = nullptr,
             std::span<const uint32_t> whole_sizes = {});

// Checks a metadata image: one without axons and SynMem, which stay on a device. It has no checksums to
// check, and whoever fetches its rows must check them.
Fault verify_metadata(std::span<const std::byte> bytes, ImageView& view);

// Where a program runs, which decides what it may touch. A neuron's update has no connection.
struct ProgramSite {
  uint32_t hook;
  const Group& target;
  const Connection* connection = nullptr;
  bool last_phase = true;
  uint32_t source_flag = none;
  uint32_t target_flag = none;
};

// The parts of `verify`. Each returns the cause, or null, and relies on the tables that it refers to.
const char* verify_program(const ImageView& image, Range code, const ProgramSite& site);
const char* verify_layout(const ImageView& image, const Connection& connection, uint32_t target_size);
const char* verify_segments(const ImageView& image, const Connection& connection, Executor executor,
                            bool has_rows = true);

template <class T>
constexpr bool lies_in(Range range, std::span<const T> table) {
  return uint64_t{range.first} + range.count <= table.size();
}

}  // namespace ranvier::core
