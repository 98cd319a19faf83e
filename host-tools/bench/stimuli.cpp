#include "bench/stimuli.hpp"

#include <array>
#include <cmath>

#include "core/philox.hpp"

namespace ranvier::benchmark {
namespace {

enum Purpose : std::uint8_t {
  for_labels,
  for_centres,
  for_scatter,
  for_sensors,
  for_bits,
  for_picks,
  for_points
};

unsigned random_word(Purpose purpose, std::uint64_t row, unsigned column) {
  return core::philox({{column, static_cast<unsigned>(row), static_cast<unsigned>(row >> 32), 0}}, purpose)
      .word[0];
}

// The sum of four uniform bytes, which is nearly normal round 0.
int bell(unsigned word) {
  return static_cast<int>((word & 255) + (word >> 8 & 255) + (word >> 16 & 255) + (word >> 24)) - 510;
}

}  // namespace

Inputs clp_samples(std::uint64_t first, std::uint64_t count) {
  constexpr unsigned features = 1280;
  constexpr unsigned centres = 2000;
  constexpr double scatter = 0.3;  // two samples of one centre then match at about 0.92
  constexpr double length = 256;
  Inputs inputs{{"features", {{count, features}, {}}}, {"label", {{count, 1}, {}}}};
  std::vector<std::int32_t>& values = inputs["features"].values;
  std::array<double, features> sample{};
  for (std::uint64_t row = first; row < first + count; ++row) {
    const unsigned centre = random_word(for_labels, row, 0) % centres;
    double square = 0;
    for (unsigned i = 0; i < features; ++i) {
      sample[i] =
          bell(random_word(for_centres, centre, i)) + scatter * bell(random_word(for_scatter, row, i));
      square += sample[i] * sample[i];
    }
    const double factor = length / std::sqrt(square);
    for (const double value : sample) values.push_back(static_cast<int>(std::lround(value * factor)));
    inputs["label"].values.push_back(static_cast<int>(centre) + 1);
  }
  return inputs;
}

Inputs sensor_spikes(std::uint64_t first, std::uint64_t count) {
  constexpr unsigned sensors = 64;
  constexpr unsigned mean_interval = 1000;  // steps, which is 10 Hz
  Tensor rows{{count, sensors}, {}};
  for (std::uint64_t row = first; row < first + count; ++row) {
    for (unsigned i = 0; i < sensors; ++i) {
      rows.values.push_back(random_word(for_sensors, row, i) % mean_interval == 0 ? 1 : 0);
    }
  }
  return {{"sensors", rows}};
}

Inputs random_bits(std::uint64_t first, std::uint64_t count) {
  constexpr unsigned bits = 131'072;
  Inputs inputs{{"bits", {{count, bits}, {}}}};
  std::vector<std::int32_t>& values = inputs["bits"].values;
  values.reserve(count * bits);
  for (std::uint64_t row = first; row < first + count; ++row) {
    for (unsigned i = 0; i < bits / 32; ++i) {
      const unsigned word = random_word(for_bits, row, i);
      for (int bit = 0; bit < 32; ++bit) values.push_back(static_cast<int>(word >> bit & 1));
    }
  }
  return inputs;
}

Inputs symbol_picks(std::uint64_t first, std::uint64_t count) {
  Inputs inputs;
  for (unsigned i = 0; i < 8; ++i) {
    Tensor& rows = inputs["pick" + std::to_string(i)] = {{count, 1}, {}};
    for (std::uint64_t row = first; row < first + count; ++row)
      rows.reals.push_back(static_cast<float>(1 + random_word(for_picks, row, i) % 999));
  }
  return inputs;
}

Inputs uniform_points(std::uint64_t /*first*/, std::uint64_t count) {
  constexpr unsigned numbers = 100'000 * 16;
  Inputs inputs{{"points", {{count, numbers}, {}}}};
  std::vector<float>& reals = inputs["points"].reals;
  for (std::uint64_t i = 0; i < count * numbers; ++i)
    reals.push_back(std::ldexp(static_cast<float>(random_word(for_points, 0, i % numbers) >> 8), -24));
  return inputs;
}

Inputs inputs_for(Stimulus stimulus, const Session& session, std::uint64_t steps) {
  if (stimulus == nullptr) return {};
  // A workload's inputs share one period.
  const std::string input = session.image().inputs().front();
  const std::uint64_t first = rows_due(session.image(), input, session.steps_done());
  return stimulus(first, rows_due(session.image(), input, session.steps_done() + steps) - first);
}

}  // namespace ranvier::benchmark
