#include "checkpoint/state.hpp"

#include <bit>
#include <cstring>
#include <utility>

#include "image/live_keys.hpp"
#include "image/logical_order.hpp"
#include "support/text.hpp"

namespace ranvier {
namespace {

using std::uint32_t;
using std::uint64_t;

std::vector<core::Field> changeable_fields(const core::ImageView& image, const core::Connection& connection) {
  std::vector<core::Field> fields;
  for (uint32_t i = 0; i < connection.fields.count; ++i) {
    if (image.is_changeable(connection, i)) fields.push_back(image.fields[connection.fields.first + i]);
  }
  return fields;
}

// The field's bits as they are, without sign or shift.
core::Field raw(const core::Field& field) { return {.offset = field.offset, .width = field.width}; }

std::size_t bytes_of_each(const core::Field& field) { return (field.width + 7) / 8; }

// Where in a DA's ring the sums for the next step begin, in bytes. A checkpoint stores those sums first.
std::size_t next_due(const core::Variable& variable, uint64_t steps_done) {
  return variable.role == RANVIER_ACCUMULATOR ? (steps_done + 1) % variable.width * variable.lanes * 4 : 0;
}

void put_code(std::string& array, std::size_t each, uint64_t number, int code) {
  for (std::size_t i = 0; i < each; ++i) array[number * each + i] = static_cast<char>(code >> 8 * i);
}

int code_at(const std::string& array, std::size_t each, uint64_t number) {
  uint32_t code = 0;
  for (std::size_t i = each; i-- > 0;)
    code = code << 8 | static_cast<unsigned char>(array[number * each + i]);
  return std::bit_cast<int>(code);
}

// Appends an array for each changeable field, which is empty if the field is as it was loaded.
// words_in(region) gives the device's present words.
template <class WordsIn>
void save_fields(const Image& image, const core::Connection& connection, bool may_have_changed,
                 WordsIn words_in, std::vector<std::string>& all) {
  const std::vector<core::Field> fields = changeable_fields(image.view(), connection);
  all.resize(all.size() + fields.size());
  if (fields.empty() || !may_have_changed) return;
  const std::span<std::string> arrays = std::span(all).last(fields.size());
  const LogicalOrder order(image.view(), image.rows(), connection);
  for (std::size_t i = 0; i < fields.size(); ++i) arrays[i].resize(order.size() * bytes_of_each(fields[i]));
  std::array<bool, core::max_fields> differs{};
  order.for_each_part([&](const LogicalOrder::Part& part, auto walk) {
    const uint64_t* words = words_in(part.words);
    for (std::size_t i = 0; i < fields.size(); ++i) {
      walk([&, bits = raw(fields[i]), each = bytes_of_each(fields[i])](uint64_t number, uint32_t,
                                                                       core::Slot slot) {
        const int code = core::read_field(bits, words, {slot.word - part.words.first, slot.bit});
        differs[i] |= code != core::read_field(bits, part.loaded, slot);
        put_code(arrays[i], each, number, code);
      });
    }
  });
  for (std::size_t i = 0; i < fields.size(); ++i) {
    if (!differs[i]) std::string().swap(arrays[i]);
  }
}

// Calls write(region, words) for each part of a connection, with the saved fields in the loaded words.
template <class Write>
void restore_fields(const Image& image, const core::Connection& connection,
                    std::span<const std::string> arrays, Write write) {
  const std::vector<core::Field> fields = changeable_fields(image.view(), connection);
  std::vector<uint64_t> words;
  LogicalOrder(image.view(), image.rows(), connection)
      .for_each_part([&](const LogicalOrder::Part& part, auto walk) {
        words.assign(part.loaded + part.words.first, part.loaded + part.words.first + part.words.count);
        for (std::size_t i = 0; i < fields.size(); ++i) {
          if (arrays[i].empty()) continue;
          walk([&, bits = raw(fields[i]), each = bytes_of_each(fields[i])](uint64_t number, uint32_t,
                                                                           core::Slot slot) {
            core::write_field(bits, words.data(), {slot.word - part.words.first, slot.bit},
                              code_at(arrays[i], each, number));
          });
        }
        write(part.words, words.data());
      });
}

bool are_empty(std::span<const std::string> arrays) {
  return std::ranges::all_of(arrays, &std::string::empty);
}

class Restorer {
 public:
  Restorer(const Image& image, const Checkpoint::Contents& saved)
      : whole_(image), image_(image.view()), saved_(saved) {}

  Gather run() {
    Gather state = plan_state(whole_);
    state.step = saved_.steps_done;
    state.words.resize(state.size);
    const LiveKeys live_keys = LiveKeys::of(image_);
    state.for_each([&](const ranvier_piece& region, std::size_t at) {
      if (region.kind == RANVIER_VARIABLE_PIECE && live_keys.adds(region.index)) {
        restore_key(image_.variables[region.index], reinterpret_cast<std::int32_t*>(state.words.data() + at));
      } else if (region.kind == RANVIER_VARIABLE_PIECE) {
        restore(image_.variables[region.index], reinterpret_cast<char*>(state.words.data() + at));
      } else {
        restore(image_.connections[region.index], state.words.data() + at);
      }
    });
    for (const core::Connection& connection : image_.connections) {
      if (whole_.is_metadata()) next_fields(connection);
    }
    require(next_ == saved_.arrays.size());
    require_keys(next_key_ == saved_.keys.size());
    return state;
  }

 private:
  void require(bool holds) const {
    if (!holds)
      refuse("{}: the checkpoint is damaged: array {} does not suit its network", saved_.origin, next_);
  }

  void require_keys(bool holds) const {
    if (!holds)
      refuse(
          "{}: it holds live keys that were set, and this image does not have those keys; resume it in its "
          "network",
          saved_.origin);
  }

  void restore_key(const core::Variable& variable, std::int32_t* values) {
    if (saved_.keys.empty()) return image_.initialise(variable, values);
    require_keys(next_key_ < saved_.keys.size() && saved_.keys[next_key_].size() == 4 * variable.words());
    std::memcpy(values, saved_.keys[next_key_++].data(), 4 * variable.words());
  }

  const std::string& next_array() {
    require(next_ < saved_.arrays.size());
    return saved_.arrays[next_++];
  }

  // Takes a connection's arrays, and checks their lengths.
  std::span<const std::string> next_fields(const core::Connection& connection) {
    const std::size_t first = next_;
    const uint64_t copies = connection.addressing == RANVIER_SHARED_KERNEL ? connection.segments.count : 1;
    for (const core::Field& field : changeable_fields(image_, connection)) {
      const std::string& array = next_array();
      require(array.empty() ||
              array.size() == image_.stored_synapses(connection) / copies * bytes_of_each(field));
    }
    return std::span(saved_.arrays).subspan(first, next_ - first);
  }

  void restore(const core::Variable& variable, char* bytes) {
    const std::size_t size = 4 * variable.words();
    std::string_view array = variable.holds_carries() ? std::exchange(carries_, {}) : next_array();
    if (variable.holds_carries() && array.empty()) return;
    if (variable.role == RANVIER_ACCUMULATOR && array.size() == 2 * size) {
      carries_ = array.substr(size);
      array.remove_suffix(size);
    } else {
      carries_ = {};
    }
    require(array.size() == size);
    std::ranges::rotate_copy(
        array, array.end() - static_cast<std::ptrdiff_t>(next_due(variable, saved_.steps_done)), bytes);
  }

  void restore(const core::Connection& connection, uint64_t* words) {
    std::ranges::copy(image_.words(connection), words);
    const std::span<const std::string> arrays = next_fields(connection);
    if (are_empty(arrays)) return;
    restore_fields(whole_, connection, arrays, [&](const ranvier_piece& region, const uint64_t* restored) {
      core::apply_write(image_, connection, {{{region.first, region.count}}}, restored, words);
    });
  }

  const Image& whole_;
  const core::ImageView& image_;
  const Checkpoint::Contents& saved_;
  std::size_t next_ = 0;
  std::size_t next_key_ = 0;
  std::string_view carries_;  // that came with the last DA
};

}  // namespace

Gather plan_variables(const core::ImageView& image) {
  // A collective's variables live only within a step, and engines need not keep them.
  std::vector<bool> is_transient(image.variables.size());
  for (const core::Collective& collective : image.collectives) {
    for (const uint32_t index : {collective.key, collective.mask, collective.result}) {
      if (index < is_transient.size()) is_transient[index] = true;
    }
  }
  Gather state;
  for (uint32_t i = 0; i < image.variables.size(); ++i) {
    const core::Variable& variable = image.variables[i];
    const bool is_kept_for_a_phase = variable.holds_carries() && variable.role != RANVIER_ACCUMULATOR;
    if (variable.role != RANVIER_TABLE && !is_transient[i] && !is_kept_for_a_phase)
      state.add(core::variable_region(image, i));
  }
  return state;
}

Gather plan_state(const Image& image) {
  const core::ImageView& view = image.view();
  Gather state = plan_variables(view);
  for (const core::Connection& connection : view.connections) {
    if (!image.is_metadata() && !changeable_fields(view, connection).empty())
      state.add(core::connection_region(view, connection));
  }
  return state;
}

bool is_as_loaded(const core::ImageView& image, const ranvier_piece& region, const Gather& state,
                  std::size_t at) {
  if (region.kind == RANVIER_SYNMEM_PIECE) {
    return std::ranges::equal(image.words(image.connections[region.index]),
                              std::span(state.words).subspan(at, region.count));
  }
  std::vector<std::int32_t> initial(region.count);
  image.initialise(image.variables[region.index], initial.data());
  return std::equal(initial.begin(), initial.end(), state.values(at));
}

Checkpoint to_checkpoint(const Image& image, const Gather& state, const SynMemStream& stream,
                         std::string operator_state) {
  const core::ImageView& view = image.view();
  const auto saved = std::make_shared<Checkpoint::Contents>();
  saved->steps_done = state.step;
  saved->operator_state = std::move(operator_state);
  saved->fingerprint = image.fingerprint();
  const LiveKeys live_keys = LiveKeys::of(view);
  bool has_set_keys = false;
  state.for_each([&](const ranvier_piece& region, std::size_t at) {
    if (region.kind == RANVIER_SYNMEM_PIECE) {
      const core::Connection& connection = view.connections[region.index];
      const std::span words(state.words.data() + at, region.count);
      return save_fields(
          image, connection, !std::ranges::equal(words, view.words(connection)),
          [&](const ranvier_piece& part) { return words.data() + part.first; }, saved->arrays);
    }
    const auto* bytes = reinterpret_cast<const char*>(state.values(at));
    std::string array(4 * region.count, 0);
    std::rotate_copy(bytes, bytes + next_due(view.variables[region.index], state.step), bytes + array.size(),
                     array.begin());
    if (live_keys.adds(region.index)) {
      has_set_keys = has_set_keys || !is_as_loaded(view, region, state, at);
      return saved->keys.push_back(std::move(array));
    }
    // Carries extend their DA's array, and only if there are any, so a checkpoint suits any `overflow`.
    if (!view.variables[region.index].holds_carries() || saved->arrays.empty()) {
      saved->arrays.push_back(std::move(array));
    } else if (array.find_first_not_of('\0') != std::string::npos) {
      saved->arrays.back() += array;
    }
  });
  if (!has_set_keys) saved->keys.clear();
  std::vector<uint64_t> streamed;
  const auto read_part = [&](const ranvier_piece& part) {
    streamed.resize(part.count);
    stream.read(part, streamed.data());
    return streamed.data();
  };
  for (uint32_t i = 0; image.is_metadata() && i < view.connections.size(); ++i)
    save_fields(image, view.connections[i], stream.may_have_changed(i), read_part, saved->arrays);
  return Checkpoint(saved);
}

Gather to_state(const Image& image, const Checkpoint& checkpoint) {
  checkpoint.check(image);
  if (checkpoint.contents().operator_state.size() != image.operators().state_bytes())
    refuse("{}: the checkpoint is damaged: its operators' state has the wrong length",
           checkpoint.contents().origin);
  return Restorer(image, checkpoint.contents()).run();
}

void restore_streamed(const Image& image, const Checkpoint& checkpoint, const SynMemStream& stream) {
  if (!image.is_metadata()) return;
  const core::ImageView& view = image.view();
  std::size_t field_count = 0;
  for (const core::Connection& connection : view.connections)
    field_count += changeable_fields(view, connection).size();
  auto rest = std::span(checkpoint.contents().arrays).last(field_count);
  for (uint32_t i = 0; i < view.connections.size(); ++i) {
    const auto arrays = rest.first(changeable_fields(view, view.connections[i]).size());
    rest = rest.subspan(arrays.size());
    if (!arrays.empty() && (stream.may_have_changed(i) || !are_empty(arrays)))
      restore_fields(image, view.connections[i], arrays, stream.write);
  }
}

}  // namespace ranvier
