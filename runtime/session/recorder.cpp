#include "session/recorder.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <utility>

#include "session/pair_changes.hpp"
#include "session/repeats.hpp"
#include "support/real_tensors.hpp"

namespace ranvier {
namespace {

// Calls visit(record, column, word) for each word that is not 0. Most words are 0, so they are skipped in
// groups.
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

std::vector<std::int32_t> elements(const core::Variable& variable, const std::int32_t* held,
                                   core::Range part) {
  if (variable.width == 1 || variable.lanes == 1) return {held + part.first, held + part.end()};
  std::vector<std::int32_t> values(part.count);
  for (std::uint32_t i = 0; i < part.count; ++i) values[i] = held[held_at(variable, part.first + i)];
  return values;
}

Tensor tensor_of(const Symbol& symbol, Extents shape, std::vector<std::int32_t> words) {
  Tensor tensor{std::move(shape), std::move(words)};
  return symbol.is_real() ? reals_from_words(std::move(tensor)) : std::move(tensor);
}

std::uint64_t Recorder::row_words() const {
  return symbol_.is_binary ? (symbol_.variable->lanes + 31) / 32 : symbol_.variable->words();
}

std::uint64_t Recorder::longest_slice(std::uint64_t done) const {
  if (done >= probe_.stop) return UINT64_MAX;
  if (!is_active(done)) return probe_.start - 1 - done;
  return std::min(probe_.stop - done, is_tapped() ? UINT64_MAX : probe_.every - done % probe_.every);
}

double Recorder::bytes_per_step(std::uint64_t done) const {
  if (!is_tapped() || !is_active(done)) return 0;
  const std::uint64_t shown = elements_of_rows(symbol_, rows_).count;
  const std::uint64_t words = probe_.form == Probe::Form::events    ? row_words()
                              : probe_.form == Probe::Form::changes ? row_words() + 8 * shown
                                                                    : std::max(row_words(), shown);
  return static_cast<double>(words * sizeof(std::int32_t)) / static_cast<double>(probe_.every);
}

void Recorder::begin(std::uint64_t done, std::uint64_t steps) {
  if (!is_checked_ && symbol_.variable == nullptr && probe_.form != Probe::Form::synapses) {
    at_place(fmt::format("the probe {} of {}", quote(probe_.name), probe_.target),
             [&] { require_recordable_matrix(*image_, symbol_, rows_); });
  }
  is_checked_ = true;
  const std::uint64_t every = probe_.every;
  buffer_.clear();
  recording_ = {{},
                (std::max(done, probe_.start - 1) / every + 1) * every,
                is_active(done) ? (done + steps) / every - done / every : 0};
}

ranvier_tap Recorder::tap() {
  buffer_.resize(recording_.records * row_words());
  return {symbol_.variable_index, symbol_.is_binary ? 1U : 0U, probe_.every, buffer_.data()};
}

void Recorder::shorten(std::uint64_t done, std::uint64_t steps) {
  if (!is_due()) return;
  recording_.records = (done + steps) / probe_.every - done / probe_.every;
  if (!buffer_.empty()) buffer_.resize(recording_.records * row_words());
}

Request Recorder::request() const {
  return {probe_.target, probe_.rows, symbol_.variable == nullptr && probe_.form != Probe::Form::array};
}

void Recorder::add(std::initializer_list<std::int64_t> entry) {
  for (const std::int64_t number : entry) entries_.push_back(static_cast<std::int32_t>(number));
}

std::vector<std::int32_t> Recorder::tapped_values() {
  const core::Variable& variable = *symbol_.variable;
  const core::Range part = elements_of_rows(symbol_, rows_);
  if (!symbol_.is_binary && variable.width == 1 && part.count == variable.lanes) return std::move(buffer_);
  std::vector<std::int32_t> values(recording_.records * part.count);
  if (symbol_.is_binary) {
    for_each_bit(buffer_, row_words(), [&](std::uint64_t record, std::uint32_t lane) {
      if (part.contains(lane)) values[record * part.count + lane - part.first] = 1;
    });
  }
  for (std::uint64_t record = 0; !symbol_.is_binary && record < recording_.records; ++record) {
    std::ranges::copy(elements(variable, &buffer_[record * row_words()], part),
                      values.data() + record * part.count);
  }
  return values;
}

void Recorder::list_events() {
  const core::Range part = elements_of_rows(symbol_, rows_);
  if (symbol_.is_binary) {
    for_each_bit(buffer_, row_words(), [&](std::int64_t record, std::uint32_t neuron) {
      if (part.contains(neuron)) add({record, neuron});
    });
  } else {
    for_each_nonzero(buffer_, row_words(),
                     [&](std::int64_t record, std::uint32_t neuron, std::int32_t payload) {
                       if (part.contains(neuron)) add({record, neuron, payload});
                     });
  }
}

void Recorder::list_changed_elements(std::span<const std::int32_t> records) {
  const core::Range part = elements_of_rows(symbol_, rows_);
  last_.resize(part.count);
  for (std::int64_t record = 0; !records.empty(); ++record, records = records.subspan(part.count)) {
    for (std::uint32_t i = 0; i < part.count; ++i) {
      if (std::exchange(last_[i], records[i]) != records[i]) add({record, part.first + i, records[i]});
    }
  }
}

void Recorder::list_synapses(std::span<const std::int32_t> synapses) {
  for (std::size_t i = 0; i < synapses.size(); i += 3)
    add({0, synapses[i], synapses[i + 1], synapses[i + 2]});
}

// A probe of changes watches the matrix, in which a pair of neurons has one value.
void Recorder::list_changed_pairs(std::span<const std::int32_t> synapses) {
  if (!is_due()) return;
  const RepeatJoiner join(image_->view(), symbol_);
  std::vector<std::int32_t> pairs;
  pairs.reserve(synapses.size());
  for (std::size_t i = 0; i < synapses.size(); i += 3) {
    if (i == 0 || synapses[i] != synapses[i - 3] || synapses[i + 1] != synapses[i - 2]) {
      pairs.insert(pairs.end(), {synapses[i], synapses[i + 1], synapses[i + 2]});
    } else {
      pairs.back() = at_place(
          probe_.target, [&] { return join(pairs.back(), synapses[i + 2], synapses[i], synapses[i + 1]); });
    }
  }
  for_each_changed_synapse(last_, pairs,
                           [&](int post, int pre, int /*before*/, int value) { add({0, post, pre, value}); });
  last_ = std::move(pairs);
}

Recording Recorder::end(Tensor read) {
  entries_.clear();
  std::uint64_t columns = 3;
  if (probe_.form == Probe::Form::array) {
    Extents shape(symbol_.shape.size() + 1, recording_.records);
    std::ranges::copy(symbol_.shape, shape.begin() + 1);
    if (probe_.rows) shape[1] = rows_.count;
    recording_.data = is_tapped() ? tensor_of(symbol_, std::move(shape), tapped_values())
                                  : Tensor{std::move(shape), std::move(read.values), std::move(read.reals)};
  } else {
    if (probe_.form == Probe::Form::events) {
      list_events();
      columns = symbol_.is_binary ? 2 : 3;
    } else if (symbol_.variable != nullptr) {
      list_changed_elements(is_tapped() ? tapped_values() : as_words(std::move(read)).values);
    } else {
      const Tensor synapses = as_words(std::move(read));
      probe_.form == Probe::Form::changes ? list_changed_pairs(synapses.values)
                                          : list_synapses(synapses.values);
      columns = 4;
    }
    recording_.data = {{entries_.size() / columns, columns}, entries_};
    if (symbol_.is_real()) recording_.data = real_list_from_words(recording_.data);
  }
  return std::move(recording_);
}

}  // namespace ranvier
