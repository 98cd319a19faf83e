// The global memory of a batch, as one of its members sees it.
#pragma once

#include "formats/memory.hpp"
#include "support/batches.h"

namespace ranvier::kernels {

// The program's offsets are those of member 0. Each later member has a copy of all that follows the
// constants.
class MemberMemory final : public Memory {
 public:
  MemberMemory(Memory& whole, const Program& program, std::uint32_t members)
      : whole_(whole),
        first_(program.constant_bytes),
        bytes_(program.global_bytes - first_),
        members_(members) {}

  void put(const Window& window, const void* from) override;
  void get(const Window& window, void* to) const override;
  void scatter(const Buffer& array, std::span<const std::uint64_t> indices, const void* from) override;
  void gather(const Buffer& array, std::span<const std::uint64_t> indices, void* to) const override;

  // These copy a plain array of every member, one after another.
  void put_each(const Buffer& array, const void* from) { whole_.put(each(array), from); }
  void get_each(const Buffer& array, void* to) const { whole_.get(each(array), to); }

  std::uint32_t member = RANVIER_ALL_MEMBERS;  // then writes reach all, and reads the first

 private:
  [[nodiscard]] core::Range chosen(std::uint64_t offset) const;
  [[nodiscard]] Window each(const Buffer& array) const {
    return {array.offset, array.elements() * array.bytes, members_, bytes_};
  }

  Memory& whole_;
  std::uint64_t first_;
  std::uint64_t bytes_;  // of one member
  std::uint32_t members_;
};

}  // namespace ranvier::kernels
