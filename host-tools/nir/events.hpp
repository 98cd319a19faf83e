// Files of events from a sensor.
#pragma once

#include <ranvier/nir.hpp>

namespace ranvier::nir {

// Five bytes for each: x, y, and then a polarity bit and 23 bits of time, big-endian.
Events parse_nmnist(std::string_view bytes);
// Whether the bytes are a .npy file with named fields, as Tonic's arrays are.
bool has_named_fields(std::string_view bytes);
Events parse_named_fields(std::string_view bytes);
// From [events, 4] of x, y, t and p.
Events from_columns(const RealTensor& table);

}  // namespace ranvier::nir
