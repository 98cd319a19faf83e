#include "bench/subject.hpp"

#include <numeric>

namespace ranvier::benchmark {

Subject::Subject(Device device, const Image& image, std::size_t members) {
  if (members == 0) {
    session_.emplace(std::move(device), image);
    return;
  }
  std::vector<std::uint64_t> seeds(image.is_metadata() ? 0 : members);
  std::iota(seeds.begin(), seeds.end(), 1);
  batch_.emplace(std::move(device), image, members, std::move(seeds));
}

Recordings Subject::step(std::uint64_t steps, const Inputs& inputs) {
  return batch_ ? std::move(batch_->step(steps, for_all(inputs)).back()) : session_->step(steps, inputs);
}

void Subject::stream(std::uint64_t steps, const Inputs& inputs,
                     const std::function<void(const Recordings&)>& receive) {
  if (!batch_)
    return session_->stream(steps, inputs, [&](const Recordings& slice) { return receive(slice), true; });
  batch_->stream(steps, for_all(inputs), [&](const std::vector<Recordings>& slices) {
    std::ranges::for_each(slices, receive);
    return true;
  });
}

}  // namespace ranvier::benchmark
