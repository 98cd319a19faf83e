// Reads an HDF5 file into a tree of groups and arrays.
#pragma once

#include <map>
#include <ranvier/tensor.hpp>
#include <string>

#include "hdf5_records.hpp"

namespace ranvier::nir {

// A group or an array of an HDF5 file.
struct Item {
  RecordHead::Kind kind = RecordHead::Kind::group;
  RealTensor numbers;  // texts have their shape here too
  std::vector<std::string> texts;
  std::map<std::string, Item> members;
};

// Throws InputError with the cause alone.
Item read_hdf5(const std::filesystem::path& file, std::uint64_t max_bytes, const std::filesystem::path& home);
// As read_hdf5, but reads what ReaderEntry::read_spikes writes.
Item read_hdf5_spikes(const std::filesystem::path& file, std::uint64_t first, std::uint64_t count,
                      const std::filesystem::path& home);

}  // namespace ranvier::nir
