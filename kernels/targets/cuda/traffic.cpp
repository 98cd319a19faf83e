#include "targets/cuda/traffic.hpp"

#include <algorithm>
#include <utility>

namespace ranvier::kernels {

std::span<const Slice> Traffic::send(const core::ImageView& image, std::span<const Slice> slices) {
  const auto words_of = [&](const ranvier_feed& feed) {
    return std::uint64_t{feed.rows} * image.groups[feed.group].size;
  };
  feeds_.clear();
  taps_.clear();
  slices_.clear();
  for (const Slice& slice : slices) {
    feeds_.insert(feeds_.end(), slice.feeds.begin(), slice.feeds.end());
    taps_.insert(taps_.end(), slice.taps.begin(), slice.taps.end());
  }
  feed_words_ = tap_words_ = 0;
  for (const ranvier_feed& feed : feeds_) feed_words_ += words_of(feed);
  for (const ranvier_tap& tap : taps_) tap_words_ += core::tap_words(image, slices[0], tap);
  const std::uint64_t bytes = 4 * (feed_words_ + tap_words_);
  // The host's memory is slower for a long slice, but serves when the GPU's is full.
  is_mapped_ = (bytes <= most_mapped_bytes && slices[0].steps <= 8) || !on_gpu_.try_reserve(bytes);
  is_joined_ = !is_mapped_ && slices.size() > 1 && bytes / slices.size() < 1 << 18;
  if (is_mapped_ || is_joined_) on_host_.reserve(bytes);

  std::int32_t* const start = is_mapped_ ? on_host_.words() : on_gpu_.at<std::int32_t>();
  std::int32_t* next = start;
  for (ranvier_feed& feed : feeds_) {
    if (is_mapped_ || is_joined_) {
      std::copy_n(feed.values, words_of(feed), on_host_.words() + (next - start));
    } else {
      upload(next, feed.values, words_of(feed) * 4);
    }
    feed.values = std::exchange(next, next + words_of(feed));
  }
  if (is_joined_) upload(start, on_host_.words(), feed_words_ * 4);
  for (ranvier_tap& tap : taps_)
    tap.rows = std::exchange(next, next + core::tap_words(image, slices[0], tap));

  std::size_t feeds = 0, taps = 0;
  for (const Slice& slice : slices) {
    slices_.push_back(
        {slice.steps_done, slice.steps,
         std::span(feeds_).subspan(std::exchange(feeds, feeds + slice.feeds.size()), slice.feeds.size()),
         std::span(taps_).subspan(std::exchange(taps, taps + slice.taps.size()), slice.taps.size())});
  }
  return slices_;
}

void Traffic::receive(const core::ImageView& image, std::span<const Slice> slices) {
  if (is_joined_) download(on_host_.words() + feed_words_, on_gpu_.at<void>(4 * feed_words_), 4 * tap_words_);
  std::uint64_t done = feed_words_;
  for (const Slice& slice : slices) {
    for (const ranvier_tap& tap : slice.taps) {
      const std::uint64_t words = core::tap_words(image, slice, tap);
      if (is_mapped_ || is_joined_) {
        std::copy_n(on_host_.words() + done, words, tap.rows);
      } else {
        download(tap.rows, on_gpu_.at<void>(4 * done), 4 * words);
      }
      done += words;
    }
  }
}

}  // namespace ranvier::kernels
