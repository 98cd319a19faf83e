// Turns the samples of data sets into the rows of a network's inputs, and plays them through a session.
#pragma once

#include <ranvier/nir.hpp>

#include "event_rows.hpp"

namespace ranvier::nir {

constexpr double most_values = 1 << 28;  // of one sample

class Feeder {
 public:
  // Refuses data sets that do not match the inputs or each other.
  Feeder(const Ports& ports, const DataSets& data);

  [[nodiscard]] std::size_t size() const { return sources_[0].data->names.size(); }
  [[nodiscard]] const std::string& name(std::size_t sample) const { return sources_[0].data->names[sample]; }
  [[nodiscard]] const std::vector<int>& labels() const { return *labels_; }

  // In the graph's own units. All inputs get as many rows as the longest.
  std::map<std::string, RealTensor> real_rows(std::size_t sample);

  struct Played {
    Recordings recordings;
    std::uint64_t rows = 0;
    std::uint64_t steps = 0;
  };
  // Resets the session, and runs until the last row has reached layers of that depth.
  Played play(Session& session, std::size_t sample, std::uint64_t depth);

  // A part of a sample's steps. Its recordings are valid only during the call that hands it over.
  struct Slice {
    const Recordings& recordings;
    std::uint64_t first_step;  // counted from the sample's first, which is 0
    std::uint64_t steps;
    std::uint64_t rows;  // of the whole sample
  };
  // As `play`, in bounded memory: `receive` gets each slice in turn, and the result holds no recordings. A
  // long sample tells `progress` how far it is, and gives nothing if that stops it.
  std::optional<Played> stream(Session& session, std::size_t sample, std::uint64_t depth,
                               const std::function<void(const Slice&)>& receive,
                               const Progress& progress = {});
  // For a batch: a whole sample, with the steps that `play` would take. Nothing if it has more than `most`
  // values.
  struct Loaded {
    Inputs inputs;
    std::uint64_t rows = 0;
    std::uint64_t steps = 0;
    std::uint64_t values = 0;
  };
  std::optional<Loaded> load(std::size_t sample, std::uint64_t depth, std::uint64_t most,
                             const Progress& progress);
  // Resets a session, in a step from which a sample can start.
  void restart(Session& session) const;
  // What the samples that were played have lost.
  [[nodiscard]] std::vector<std::string> warnings() const;

 private:
  struct Source {
    const Port* port;
    const DataSet* data;
    std::optional<EventRows> events = {};  // of the open sample, or else its rows
    RealTensor given = {};
    std::uint64_t rows = 0;
    std::uint64_t early_events = 0;
    std::uint64_t late_events = 0;
    std::uint64_t late_rows = 0;
    double largest_value = 0;
    double largest_rounding = 0;
  };

  // Returns the rows of its longest input.
  std::uint64_t open(std::size_t sample, const std::function<void(std::uint64_t events)>& on_progress = {});
  void require_room(std::size_t sample) const;
  // Gives at most `count` rows of the open sample from `first` on.
  template <class T>
  static void fill(Source& source, std::size_t sample, std::uint64_t first, std::uint64_t count,
                   BasicTensor<T>& rows);
  void count_losses();

  const Ports& ports_;
  std::vector<Source> sources_;
  const std::vector<int>* labels_ = nullptr;
  Inputs inputs_;  // kept between samples, since fresh pages would cost more than the steps
};

// Tells `progress`, if there is one, and returns whether to go on.
inline bool goes_on(const Progress& progress, std::string_view activity, std::size_t done,
                    std::size_t total) {
  return !progress || progress(activity, done, total);
}

}  // namespace ranvier::nir
