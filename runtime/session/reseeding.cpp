#include "session/reseeding.hpp"

#include <cstring>
#include <ranvier/batch.hpp>

#include "compiler/samplers.hpp"
#include "support/text.hpp"

namespace ranvier {

std::vector<std::uint64_t> streams_for(const core::ImageView& image, std::uint64_t seed) {
  std::vector<std::uint64_t> streams;
  for (const core::Group& group : image.groups)
    streams.push_back(group.is_input() ? group.stream
                                       : compiler::stream_of(seed, "populations", image.name(group.name)));
  for (const core::Connection& connection : image.connections)
    streams.push_back(compiler::stream_of(seed, "connections", image.name(connection.name)));
  return streams;
}

Image reseeded(const Image& image, std::uint64_t seed) {
  if (image.is_metadata())
    refuse("an image whose synapses lie with the ranks of MPI cannot take another seed");
  std::vector<std::uint64_t> words(image.bytes().size() / 8);
  std::memcpy(words.data(), image.bytes().data(), image.bytes().size());
  const std::vector<std::uint64_t> streams = streams_for(image.view(), seed);
  auto next = streams.begin();
  const auto replace = [&](const auto& object) {
    words[(reinterpret_cast<const std::byte*>(&object.stream) - image.bytes().data()) / 8] = *next++;
  };
  std::ranges::for_each(image.view().groups, replace);
  std::ranges::for_each(image.view().connections, replace);
  const core::Header header = core::sealed_header(std::as_bytes(std::span(words)));
  std::memcpy(words.data(), &header, sizeof header);
  return {std::move(words), "the reseeded image"};
}

}  // namespace ranvier
