#include "session/recorder.hpp"

#include <bit>

#include "support/numbers.hpp"

namespace ranvier {
namespace {

// Calls visit(record, lane) for each set bit.
template <class Visit>
void for_each_bit(std::span<const std::int32_t> words, std::uint64_t row_words, Visit visit) {
  for (std::uint64_t i = 0; i < words.size(); ++i) {
    for (auto bits = static_cast<std::uint32_t>(words[i]); bits != 0; bits &= bits - 1) {
      visit(i / row_words, i % row_words * 32 + std::countr_zero(bits));
    }
  }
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
  std::vector<std::int32_t>& events = recording_.data.values;
  const auto add = [&](std::uint64_t record, std::uint64_t neuron) {
    events.push_back(static_cast<std::int32_t>(record));
    events.push_back(static_cast<std::int32_t>(neuron));
  };
  if (symbol_.is_binary) for_each_bit(buffer_, row_words(), add);
  for (std::uint64_t i = 0; !symbol_.is_binary && i < buffer_.size(); ++i) {
    if (buffer_[i] == 0) continue;
    add(i / symbol_.variable->lanes, i % symbol_.variable->lanes);
    events.push_back(buffer_[i]);
  }
  const std::uint64_t columns = symbol_.is_binary ? 2 : 3;
  recording_.data.shape = {events.size() / columns, columns};
}

Recording Recorder::end(std::vector<std::int32_t> read) {
  Tensor& data = recording_.data;
  data.shape = symbol_.shape;
  data.shape.insert(data.shape.begin(), recording_.records);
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
