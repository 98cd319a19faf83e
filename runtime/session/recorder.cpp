#include "session/recorder.hpp"

#include <array>
#include <bit>
#include <cstring>

#include "support/numbers.hpp"

namespace ranvier {
namespace {

// Calls visit(record, column, word) for each word that is not 0. Most are, so they are skipped in groups.
template <class Visit>
void for_each_nonzero(std::span<const std::int32_t> words, std::uint64_t row_words, Visit visit) {
  constexpr std::size_t group = 8;
  std::uint64_t record = 0;
  for (std::size_t first = 0; first < words.size(); first += group) {
    const std::size_t end = std::min(first + group, words.size());
    if (end - first == group) {
      std::array<std::uint64_t, group / 2> pairs;
      std::memcpy(pairs.data(), &words[first], sizeof pairs);
      if ((pairs[0] | pairs[1] | pairs[2] | pairs[3]) == 0) continue;
    }
    unsigned nonzero = 0;
    for (std::size_t i = first; i < end; ++i) nonzero |= (words[i] != 0 ? 1U : 0U) << (i - first);
    for (; nonzero != 0; nonzero &= nonzero - 1) {
      const std::size_t i = first + std::countr_zero(nonzero);
      while (i >= (record + 1) * row_words) ++record;
      visit(record, i - record * row_words, words[i]);
    }
  }
}

// Calls visit(record, lane) for each set bit.
template <class Visit>
void for_each_bit(std::span<const std::int32_t> words, std::uint64_t row_words, Visit visit) {
  for_each_nonzero(words, row_words, [&](std::uint64_t record, std::uint64_t column, std::uint32_t bits) {
    for (; bits != 0; bits &= bits - 1) visit(record, column * 32 + std::countr_zero(bits));
  });
}

}  // namespace

std::vector<std::int32_t> transposed(std::vector<std::int32_t> records, std::uint64_t rows,
                                     std::uint64_t columns) {
  if (rows == 1 || columns == 1) return records;
  std::vector<std::int32_t> turned(records.size());
  for (std::uint64_t i = 0; i < records.size(); ++i) {
    const std::uint64_t cell = i % (rows * columns);
    turned[i - cell + cell % columns * rows + cell / columns] = records[i];
  }
  return turned;
}

std::uint64_t Recorder::row_words() const {
  return symbol_.is_binary ? (symbol_.variable->lanes + 31) / 32 : element_count(symbol_.shape);
}

double Recorder::bytes_per_step() const {
  const std::uint64_t words = probe_.as_events ? row_words() : element_count(symbol_.shape);
  return static_cast<double>(words * sizeof(std::int32_t)) / static_cast<double>(probe_.every);
}

void Recorder::begin(std::uint64_t done, std::uint64_t steps) {
  const std::uint64_t every = probe_.every;
  recording_ = {{}, (done / every + 1) * every, (done + steps) / every - done / every};
}

ranvier_tap Recorder::tap() {
  buffer_.resize(recording_.records * row_words());
  return {symbol_.variable_index, symbol_.is_binary ? 1U : 0U, probe_.every, buffer_.data()};
}

void Recorder::list_events() {
  events_.clear();
  const auto add = [&](std::uint64_t record, std::uint64_t neuron) {
    events_.push_back(static_cast<std::int32_t>(record));
    events_.push_back(static_cast<std::int32_t>(neuron));
  };
  if (symbol_.is_binary) {
    for_each_bit(buffer_, row_words(), add);
  } else {
    for_each_nonzero(buffer_, row_words(),
                     [&](std::uint64_t record, std::uint64_t neuron, std::int32_t payload) {
                       add(record, neuron);
                       events_.push_back(payload);
                     });
  }
  const std::uint64_t columns = symbol_.is_binary ? 2 : 3;
  recording_.data = {{events_.size() / columns, columns}, events_};
}

Recording Recorder::end(std::vector<std::int32_t> read) {
  Tensor& data = recording_.data;
  if (!probe_.as_events) {
    data.shape.assign(symbol_.shape.size() + 1, recording_.records);
    std::ranges::copy(symbol_.shape, data.shape.begin() + 1);
  }
  if (probe_.as_events) {
    list_events();
  } else if (symbol_.is_binary) {
    const std::uint64_t lanes = symbol_.variable->lanes;
    data.values.resize(recording_.records * lanes);
    for_each_bit(buffer_, row_words(),
                 [&](std::uint64_t record, std::uint64_t lane) { data.values[record * lanes + lane] = 1; });
  } else if (is_tapped()) {
    data.values = transposed(std::move(buffer_), symbol_.variable->width, symbol_.variable->lanes);
  } else {
    data.values = std::move(read);
  }
  buffer_.clear();
  return std::move(recording_);
}

}  // namespace ranvier
