// A recording of events as the file of a run's input.
#pragma once

#include "cli/commands.hpp"
#include "nir/event_rows.hpp"

namespace ranvier::cli {

class RecordedInput {
 public:
  // Returns null if the file may hold rows rather than events. Otherwise it reads the whole file, so damage
  // is refused here.
  static std::unique_ptr<RecordedInput> open(const Options& options, const Image& image,
                                             const std::string& input, const std::string& file);
  RecordedInput(nir::EventRows events, Image image, std::string input, std::string file, int one);

  nir::EventRows& events() { return events_; }
  // Refuses counts that the input cannot emit.
  void fill(std::uint64_t first, std::uint64_t count, Tensor& rows);
  // `rewind` goes back to where `keep_start` was called, which must be before any `fill`.
  void keep_start() { start_ = std::make_unique<nir::EventRows>(events_); }
  void rewind();

 private:
  nir::EventRows events_;
  std::unique_ptr<nir::EventRows> start_;
  bool is_rewound_ = false;
  Image image_;
  std::string input_;
  std::string file_;
  int one_;  // the integer that stands for one event
};

}  // namespace ranvier::cli
