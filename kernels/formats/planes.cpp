#include "formats/planes.hpp"

#include <algorithm>

#include "support/parallel.hpp"

namespace ranvier::kernels {

using std::uint32_t;
using std::uint64_t;

namespace {

template <class Code>
void move_field(core::Field field, const uint64_t* word, uint32_t bit, Code& code) {
  field.offset %= 64;
  code = static_cast<Code>(core::read_field(field, word, {0, bit}) >> field.shift);
}

template <class Code>
void move_field(core::Field field, uint64_t* word, uint32_t bit, Code& code) {
  field.offset %= 64;
  core::write_field(field, word, {0, bit}, core::shl(static_cast<int>(code), static_cast<int>(field.shift)));
}

}  // namespace

uint32_t PlaneStorage::add_array(const char* name, uint32_t bytes, std::vector<Axis> axes) {
  return program_.add_array(program_.connection_name(index_) + ":" + name, bytes, std::move(axes));
}

void PlaneStorage::add_planes(const std::vector<Axis>& axes) {
  for (const core::Field& field : core::slice(image_.fields, connection_.fields)) {
    const std::string name = program_.connection_name(index_).append(".").append(image_.name(field.name));
    const uint32_t bytes = field.width <= 8 ? 1 : field.width <= 16 ? 2 : 4;
    const uint32_t plane =
        field.width == 0 ? none : program_.add_array(name, bytes, axes, field.is_signed != 0);
    if (plane != none) program_.buffers[plane].is_constant = !image_.learns(connection_);
    program_.connections[index_].planes.push_back(plane);
  }
}

void PlaneStorage::add_plane_accesses(Stage& stage, core::Range code) const {
  for (const core::Instruction& instruction : core::slice(image_.code, code)) {
    if (!core::has_immediate(instruction.op, core::Immediate::field)) continue;
    const Access access{program_.connections[index_].planes[instruction.imm],
                        core::is_effect(instruction.op) ? Mode::write : Mode::read, Reach::tile};
    if (access.buffer != none && std::ranges::count(stage.accesses, access) == 0)
      stage.accesses.push_back(access);
  }
}

// Calls visit(the field's word, the synapse's lowest bit, its index in the planes) for each synapse whose
// field lies in a range. The range's first word is words[0].
template <class Word, class Visit>
void PlaneStorage::for_each_synapse(const core::Field& field, WordRange range, Word* words,
                                    Visit visit) const {
  const core::Packing packing(connection_.synapse_bits);
  std::vector<uint64_t> indices;
  for_each_row_part(image_, connection_, range, [&](const RowPart& part) {
    // Every core has a copy of a shared kernel, and the planes have one.
    if (std::is_const_v<Word> && connection_.addressing == RANVIER_SHARED_KERNEL && part.segment != 0) return;
    indices.resize(part.count);
    locate(part, indices);
    core::Slot slot = part.slot;
    for (const uint64_t index : indices) {
      if (const uint64_t at = slot.word + field.offset / 64 - range.first; at < range.count)
        visit(words + at, slot.bit, index);
      packing.advance(slot);
    }
  });
}

template <class Code, class Word, class AnyMemory>
void PlaneStorage::transfer_listed(AnyMemory& memory, const Buffer& plane, const core::Field& field,
                                   std::span<const WordRange> ranges, Word* words) const {
  std::vector<uint64_t> indices;
  std::vector<std::pair<Word*, uint32_t>> places;
  for (const WordRange range : ranges) {
    for_each_synapse(field, range, std::exchange(words, words + range.count),
                     [&](Word* word, uint32_t bit, uint64_t index) {
                       indices.push_back(index);
                       places.emplace_back(word, bit);
                     });
  }
  std::vector<Code> codes(indices.size());
  if constexpr (!std::is_const_v<Word>) memory.gather(plane, indices, codes.data());
  for (std::size_t i = 0; i < codes.size(); ++i)
    move_field(field, places[i].first, places[i].second, codes[i]);
  if constexpr (std::is_const_v<Word>) memory.scatter(plane, indices, codes.data());
}

template <class Code, class Word, class AnyMemory>
void PlaneStorage::transfer_plane(AnyMemory& memory, const Buffer& plane, const core::Field& field,
                                  std::span<const WordRange> ranges, Word* words, bool is_load) const {
  constexpr uint64_t chunk_words = 1 << 17;
  std::vector<std::pair<WordRange, Word*>> chunks;
  for (const WordRange range : ranges) {
    for (uint64_t done = 0; done < range.count; done += chunk_words)
      chunks.emplace_back(WordRange{range.first + done, std::min(chunk_words, range.count - done)},
                          words + done);
    words += range.count;
  }
  std::vector<Code> codes(plane.elements());
  if (!is_load) memory.get({plane.offset, codes.size() * sizeof(Code)}, codes.data());
  parallel_for(chunks.size(), connection_.words < chunk_words ? 1 : 0, [&](uint32_t i) {
    for_each_synapse(field, chunks[i].first, chunks[i].second, [&](Word* word, uint32_t bit, uint64_t index) {
      move_field(field, word, bit, codes[index]);
    });
  });
  if constexpr (std::is_const_v<Word>) memory.fill(plane, codes);
}

template <class Word, class AnyMemory>
void PlaneStorage::transfer(AnyMemory& memory, std::span<const WordRange> ranges, Word* words,
                            bool is_load) const {
  uint64_t touched = 0;
  for (const WordRange range : ranges) touched += range.count;
  // Listing a synapse costs about as much as copying 16 of them with the whole plane.
  const bool lists = 16 * touched < connection_.words;
  for (uint32_t i = 0; i < connection_.fields.count; ++i) {
    const uint32_t buffer = program_.connections[index_].planes[i];
    if (buffer == none || (!is_load && !image_.is_changeable(connection_, i))) continue;
    const Buffer& plane = program_.buffers[buffer];
    const auto run = [&]<class Code>(Code) {
      const core::Field& field = image_.fields[connection_.fields.first + i];
      lists ? transfer_listed<Code>(memory, plane, field, ranges, words)
            : transfer_plane<Code>(memory, plane, field, ranges, words, is_load);
    };
    plane.bytes == 1 ? run(std::uint8_t{}) : plane.bytes == 2 ? run(std::uint16_t{}) : run(uint32_t{});
  }
}

void PlaneStorage::load_planes(Memory& memory) const {
  const WordRange all{0, connection_.words};
  transfer(memory, {&all, 1}, image_.words(connection_).data(), true);
}

void PlaneStorage::read(const Memory& memory, uint32_t /*connection*/, std::span<const WordRange> ranges,
                        uint64_t* words) const {
  uint64_t* next = words;
  for (const auto [first, count] : ranges)
    next = std::copy_n(image_.words(connection_).data() + first, count, next);
  transfer(memory, ranges, words, false);
}

void PlaneStorage::write(Memory& memory, uint32_t /*connection*/, std::span<const WordRange> ranges,
                         const uint64_t* words) {
  transfer(memory, ranges, words, false);
}

}  // namespace ranvier::kernels
