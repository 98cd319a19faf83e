// The session's reads and writes, which happen between slices.
#include <numeric>

#include "checkpoint/state.hpp"
#include "devices/partial_writes.hpp"
#include "session/fields.hpp"
#include "session/key_writes.hpp"
#include "session/running.hpp"
#include "support/real_tensors.hpp"

namespace ranvier {
namespace {

using std::uint32_t;
using std::uint64_t;

// One request, from its place in a gather to its tensor.
class Reading {
 public:
  Reading(const Image& image, const Request& request, Gather& gather)
      : image_(image.view()), request_(request), symbol_(resolve(image, request.name)) {
    core::Range sources;
    at_place(request.name, [&] {
      rows_ = checked_rows(symbol_, request.rows);
      if (symbol_.variable != nullptr && request.as_list) refuse("only a field has a list of synapses");
      if (symbol_.variable != nullptr && request.sources) refuse("only a field has sources");
      Extents shape = shape_of_rows(symbol_, rows_);
      if (symbol_.variable == nullptr) {
        sources =
            at_place("its sources", [&] { return checked_rows({.shape = {shape[1]}}, request.sources); });
        shape[1] = sources.count;
      }
      if (!request.as_list) element_count(shape);
    });
    if (is_operators()) return;
    if (symbol_.variable == nullptr) excerpt_.emplace(image, *symbol_.connection, rows_, Sources{sources});
    at_ = excerpt_ ? gather.add(excerpt_->regions())
                   : gather.add(core::variable_region(image_, symbol_.variable_index));
  }

  [[nodiscard]] bool is_operators() const { return symbol_.operator_field != nullptr; }
  [[nodiscard]] Tensor result(const Operation& operation, uint64_t step) const {
    return at_place(request_.name, [&] { return operation.read(symbol_, rows_, step); });
  }

  [[nodiscard]] Tensor result(const Gather& gather) const {
    if (!excerpt_)
      return tensor_of(symbol_, shape_of_rows(symbol_, rows_),
                       elements(*symbol_.variable, gather.values(at_), elements_of_rows(symbol_, rows_)));
    Tensor words = at_place(request_.name, [&] {
      return (request_.as_list ? read_list : read_matrix)(image_, symbol_, *excerpt_,
                                                          gather.words.data() + at_);
    });
    if (!symbol_.is_real()) return words;
    return request_.as_list ? real_list_from_words(words) : reals_from_words(std::move(words));
  }

 private:
  const core::ImageView& image_;
  const Request& request_;
  Symbol symbol_;
  core::Range rows_;
  std::optional<Excerpt> excerpt_;
  std::size_t at_ = 0;
};

// Reads an excerpt's words, lets `change` alter them, and writes them back. Returns the write that undoes it.
template <class Change>
SynMemWrite rewrite(const Session& session, const Driver& driver, const Symbol& symbol,
                    const Excerpt& excerpt, Change change) {
  const core::ImageView& image = session.metadata().view();
  Gather gather;
  gather.add(excerpt.regions());
  session.fetch(gather);
  SynMemWrite undo{core::index_of(image, *symbol.connection), {}, gather.words};
  for (const ranvier_piece& region : excerpt.regions()) undo.ranges.push_back({region.first, region.count});
  change(std::span(gather.words));
  write_ranges(driver, image, undo.connection, undo.ranges, gather.words.data());
  return undo;
}

// The bits of the floats that a user gives for a real variable.
Tensor real_words(const core::Variable& variable, const Tensor& values) {
  BasicTensor<float> reals{values.shape, values.reals};
  if (values.reals.empty()) reals = convert_tensor<float>(values);
  require_range(reals, variable.real_min(), variable.real_max());
  Tensor words{values.shape, std::vector<std::int32_t>(reals.values.size())};
  std::ranges::transform(reals.values, words.values.begin(), core::float_bits);
  return words;
}

// The words of the values that a user gives for a real field. Integers serve too.
Tensor words_of_real_matrix(const Tensor& values) {
  return as_words(values.reals.empty() ? as_reals(convert_tensor<float>(values)) : values);
}

Tensor words_of_real_list(const Tensor& list) {
  const bool is_split = list.values.size() == 2 * list.shape[0] && list.reals.size() == list.shape[0];
  if (!is_split) require_whole_reals(list);
  return as_words(is_split ? list : real_list_from_doubles(as_doubles(list)));
}

void write_elements(const Session& session, const Driver& driver, const Symbol& symbol, core::Range rows,
                    const Tensor& values) {
  const Tensor words = symbol.is_real() ? real_words(*symbol.variable, values) : Tensor{};
  if (!symbol.is_real()) require_range(values, symbol.variable->min, symbol.variable->max);
  const std::vector<std::int32_t>& written = (symbol.is_real() ? words : values).values;
  Gather gather;
  gather.add(core::variable_region(session.metadata().view(), symbol.variable_index));
  session.fetch(gather);
  auto* held = reinterpret_cast<std::int32_t*>(gather.words.data());
  const core::Range part = elements_of_rows(symbol, rows);
  for (uint32_t i = 0; i < part.count; ++i)
    held[held_at(*symbol.variable, part.first + i)] = written[values.shape.empty() ? 0 : i];
  driver.call(&ranvier_driver::write_variable, symbol.variable_index, gather.values(0));
}

void require_shape(const Symbol& symbol, core::Range rows, const Extents& given) {
  if (given.empty() || given == shape_of_rows(symbol, rows)) return;
  const bool is_shared_key =
      symbol.shape.empty() && symbol.connection == nullptr && symbol.variable->role == RANVIER_PARAMETER;
  refuse("the values have shape {}, and it takes {}", list_text(given),
         is_shared_key ? "a single number. To set one for each neuron, give its key an array in the network"
                       : list_text(shape_of_rows(symbol, rows)) + " or a single number");
}

bool is_key(const core::ImageView& image, const Symbol& symbol) {
  return symbol.operator_field == nullptr && symbol.variable != nullptr &&
         symbol.variable->role == RANVIER_PARAMETER &&
         LiveKeys::of(image).keys.contains(symbol.variable_index);
}

void write_key(const Session& session, const Driver& driver, const Symbol& symbol, core::Range rows,
               const RealTensor& values) {
  for (const auto& [variable, words] : plan_key_write(session, symbol, rows, values))
    driver.call(&ranvier_driver::write_variable, variable, words.data());
}

uint64_t bytes_of(const Tensor& values) { return 4 * (values.values.size() + values.reals.size()); }

}  // namespace

void Session::fetch(Gather& gather) const {
  gather.words.resize(gather.size);
  running_->driver.call(&ranvier_driver::read, gather.regions.data(),
                        static_cast<uint32_t>(gather.regions.size()), gather.words.data(), &gather.step);
  running_->done = gather.step;
}

Snapshot Session::read(const std::vector<Request>& requests) const {
  Gather gather;
  std::vector<Reading> readings;
  readings.reserve(requests.size());
  for (const Request& request : requests) readings.emplace_back(running_->image, request, gather);
  fetch(gather);
  Snapshot snapshot{gather.step, {}};
  for (const Reading& reading : readings)
    snapshot.values.push_back(reading.is_operators() ? reading.result(*running_->operation(), gather.step)
                                                     : reading.result(gather));
  return snapshot;
}

Tensor Session::get(const std::string& name, std::optional<RowRange> rows) const {
  return std::move(read({{name, rows}}).values[0]);
}

void Session::set(const std::string& name, const Tensor& values, std::optional<RowRange> rows) {
  const core::ImageView& view = running_->view;
  const Symbol symbol = resolve(running_->image, name);
  std::optional<SynMemWrite> undo;
  at_place(name, [&] {
    const bool is_operators = symbol.operator_field != nullptr;
    if (is_operators && !symbol.operator_field->is_state())
      refuse("it is not state, but is computed in each step");
    require_writable(view, symbol);
    const core::Range range = checked_rows(symbol, rows);
    symbol.is_real() ? require_whole_reals(values) : require_whole(values);
    require_shape(symbol, range, values.shape);
    if (is_operators) return running_->operation()->write(symbol, range, values);
    if (is_key(view, symbol))
      return write_key(*this, running_->driver, symbol, range, as_meant(values, get(name, rows)));
    if (symbol.variable != nullptr) return write_elements(*this, running_->driver, symbol, range, values);
    const Excerpt excerpt(running_->image, *symbol.connection, range);
    undo = rewrite(*this, running_->driver, symbol, excerpt, [&](std::span<uint64_t> words) {
      if (symbol.is_real()) return write_matrix(symbol, excerpt, words_of_real_matrix(values), words);
      write_matrix(symbol, excerpt, values, words);
    });
  });
  if (undo) running_->note_write(std::move(*undo));
  running_->journal.note_change(bytes_of(values),
                                [&] { return [=](Session& session) { session.set(name, values, rows); }; });
}

void Session::set_key(const std::string& name, const RealTensor& values, std::optional<RowRange> rows) {
  const Symbol symbol = resolve(running_->image, name);
  at_place(name, [&] {
    if (!is_key(running_->view, symbol)) refuse("it is not a key that the host converts; use set");
    const core::Range range = checked_rows(symbol, rows);
    require_shape(symbol, range, values.shape);
    write_key(*this, running_->driver, symbol, range, convert_tensor<double>(values));
  });
  running_->journal.note_change(8 * values.values.size(), [&] {
    return [=](Session& session) { session.set_key(name, values, rows); };
  });
}

void Session::set_synapses(const std::string& name, const Tensor& list) {
  const core::ImageView& view = running_->view;
  const Symbol symbol = resolve(running_->image, name);
  at_place(name, [&] {
    if (symbol.variable != nullptr) refuse("only a field has a list of synapses");
    require_writable(view, symbol);
    if (!symbol.is_real()) require_whole(list);
    require_three_columns(list.shape);
    const Tensor real_list = symbol.is_real() ? words_of_real_list(list) : Tensor{};
    const SynapseList entries(symbol, symbol.is_real() ? real_list : list);
    const Excerpt excerpt(running_->image, *symbol.connection, entries.submatrices(view));
    running_->note_write(rewrite(*this, running_->driver, symbol, excerpt,
                                 [&](std::span<uint64_t> words) { entries.write(excerpt, words); }));
  });
  running_->journal.note_change(bytes_of(list),
                                [&] { return [=](Session& session) { session.set_synapses(name, list); }; });
}

Member describe(const Image& image, const std::string& name) {
  const Symbol symbol = resolve(image, name);
  return {symbol.shape, symbol.is_binary, symbol.variable == nullptr, symbol.is_real(),
          is_key(image.view(), symbol)};
}

std::vector<uint64_t> Session::synmem(const std::string& connection) const {
  Gather gather;
  gather.add(core::connection_region(running_->view, find_connection(running_->view, connection)));
  fetch(gather);
  return std::move(gather.words);
}

std::map<std::string, std::int64_t> Session::counters() const {
  const core::ImageView& view = running_->view;
  Gather gather;
  std::vector<std::string> names;
  const auto add = [&](const auto& object) {
    for (uint32_t i = object.variables.first; i < object.variables.end(); ++i) {
      if (view.variables[i].role != RANVIER_COUNTER) continue;
      gather.add(core::variable_region(view, i));
      names.push_back(fmt::format("{}.{}", view.name(object.name), view.name(view.variables[i].name)));
    }
  };
  std::ranges::for_each(view.groups, add);
  std::ranges::for_each(view.connections, add);
  fetch(gather);
  std::map<std::string, std::int64_t> totals;
  gather.for_each([&, name = names.begin()](const ranvier_piece& region, std::size_t at) mutable {
    totals[*name++] += std::accumulate(gather.values(at), gather.values(at) + region.count, std::int64_t{0});
  });
  return totals;
}

void Session::reset() {
  if (Operation* operation = running_->operation()) operation->reset();
  const core::ImageView& view = running_->view;
  for (uint32_t i = 0; i < view.variables.size(); ++i) {
    const core::Variable& variable = view.variables[i];
    if (variable.role >= RANVIER_LEARNT && variable.role <= RANVIER_TABLE) continue;
    std::vector<std::int32_t> values(variable.words());
    view.initialise(variable, values.data());
    running_->driver.call(&ranvier_driver::write_variable, i, values.data());
  }
  for (const core::Connection& connection : view.connections) running_->reset_fields(connection);
  running_->journal.note_change(0, [] { return &Session::reset; });
}

void Session::Running::reset_fields(const core::Connection& connection) {
  const core::Packing packing(connection.synapse_bits);
  std::vector<uint64_t> masks(packing.words_each());  // of the bits to restore, in each word of a group
  for (const core::Field& field : core::slice(view.fields, connection.fields)) {
    if (field.role == RANVIER_LEARNT_FIELD || field.width == 0) continue;
    for (uint32_t i = 0; i < packing.per_word(); ++i)
      masks[field.offset / 64] |= core::encoded(field, -1) << i * connection.synapse_bits;
  }
  if (std::ranges::all_of(masks, std::logical_not())) return;

  // A metadata image's SynMem may be larger than the host's memory, so it is taken in parts.
  const uint64_t part_words = masks.size() << 18;
  const uint64_t end = core::distinct_words(view, connection);
  const uint32_t index = core::index_of(view, connection);
  for (uint64_t first = 0; first < end; first += part_words) {
    const ranvier_piece part{RANVIER_SYNMEM_PIECE, index, first, std::min(part_words, end - first)};
    SynMemWrite undo{index, {{first, part.count}}, std::vector<uint64_t>(part.count)};
    uint64_t step = 0;
    driver.call(&ranvier_driver::read, &part, 1U, undo.words.data(), &step);
    const LoadedWords loaded = image.rows().loaded_words(index, {&part, 1});
    std::vector<uint64_t> words = undo.words;
    for (std::size_t i = 0; i < words.size(); ++i)
      words[i] ^= (words[i] ^ loaded.get()[first + i]) & masks[i % masks.size()];
    if (words == undo.words) continue;
    write_ranges(driver, view, index, undo.ranges, words.data());
    note_write(std::move(undo));
  }
}

SynMemStream Session::Running::synmem_stream() {
  return {[this](uint32_t connection) {
            return written.contains(connection) || journal.learning.contains(connection);
          },
          [this](const ranvier_piece& region, uint64_t* words) {
            uint64_t step = 0;
            driver.call(&ranvier_driver::read, &region, 1U, words, &step);
          },
          [this](const ranvier_piece& region, const uint64_t* words) {
            written.insert(region.index);
            write_ranges(driver, view, region.index, {{{region.first, region.count}}}, words);
          }};
}

Checkpoint Session::checkpoint() const {
  Gather state = plan_state(image());
  fetch(state);
  const Operation* operation = running_->operation();
  return to_checkpoint(image(), state, running_->synmem_stream(),
                       operation != nullptr ? operation->save(state.step) : "");
}

void Session::restore(const Checkpoint& checkpoint) {
  const Gather state = to_state(image(), checkpoint);
  running_->journal.forget();
  running_->write_state(state, checkpoint.contents().operator_state);
  restore_streamed(image(), checkpoint, running_->synmem_stream());
}

}  // namespace ranvier
