// Events in binary arrays: NumPy's .npy and .npz, and N-MNIST's .bin.
#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>

#include "event_fields.hpp"
#include "events.hpp"
#include "support/npy.hpp"
#include "support/text.hpp"

namespace ranvier::nir {
namespace {

struct StoredField {
  std::string name;
  std::string title;
  std::string type;  // such as "<i8"
  std::size_t bytes = 0;

  [[nodiscard]] bool is_number() const {
    const bool is_word = std::has_single_bit(bytes) && bytes <= 8;
    return is_word && (type[1] == 'b' || type[1] == 'i' || type[1] == 'u' || (type[1] == 'f' && bytes > 1));
  }
};

// What a .npy header says. A plain array has one field.
struct StoredArray {
  Bytes bytes;
  std::uint64_t data_offset = 0;
  bool has_names = false;
  bool is_column_major = false;
  std::vector<StoredField> fields;
  Extents shape;
};

// Records that lie one after the other, and what their fields mean.
struct RecordRun {
  Bytes bytes;
  std::uint64_t offset;
  std::vector<StoredField> fields;
  EventFields meanings;
};

// Takes what lies between the next `open` and the `close` after it.
std::string_view take_between(std::string_view& text, std::string_view open, char close) {
  const std::size_t start = text.find(open);
  const std::size_t end = start == std::string_view::npos ? start : text.find(close, start + open.size());
  if (end == std::string_view::npos) refuse("its header is damaged");
  const std::string_view taken = text.substr(start + open.size(), end - start - open.size());
  text.remove_prefix(end + 1);
  return taken;
}

// Leaves `bytes` 0 for a type whose width it cannot tell.
void take_type(std::string_view& text, StoredField& field) {
  field.type = take_between(text, "'", '\'');
  const std::string_view width =
      std::string_view(field.type).substr(std::min<std::size_t>(2, field.type.size()));
  const auto [end, error] = std::from_chars(width.begin(), width.end(), field.bytes);
  if (error != std::errc{} || end != width.end() || field.bytes > 1024 || field.type[1] == 'U')
    field.bytes = 0;
}

// Each field is ('name', 'type') or (('title', 'name'), 'type').
std::vector<StoredField> parse_field_list(std::string_view list) {
  std::vector<StoredField> fields;
  for (; list.starts_with('('); list.remove_prefix(std::min(list.find_first_not_of(", ", 1), list.size()))) {
    StoredField& field = fields.emplace_back();
    if (list.starts_with("((")) field.title = take_between(list, "'", '\'');
    field.name = take_between(list, "'", '\'');
    take_type(list, field);
    if (field.bytes == 0 || !list.starts_with(')'))
      refuse("its field {} is not a single number", quote(field.name));
  }
  if (!list.starts_with(']')) refuse("its header is damaged");
  return fields;
}

// Nothing for a header that is not as numpy writes it, which the reader of plain arrays then judges.
std::optional<StoredArray> parse_array_header(const Bytes& bytes) {
  const std::string start = bytes.start(1 << 14);
  const std::size_t first = start.size() > 6 && start[6] == 1 ? 10 : 12;
  constexpr std::string_view opening = "{'descr': ";
  if (!start.starts_with(npy_magic) || start.find(opening) != first) return std::nullopt;
  StoredArray array{bytes, first + little_endian(start.substr(8, first - 8))};
  if (array.data_offset > start.size()) refuse("it ends after {} bytes, inside its header", start.size());
  const std::string_view header = std::string_view(start).substr(0, array.data_offset);
  std::string_view rest = header.substr(std::min(header.size(), first + opening.size()));
  array.has_names = rest.starts_with('[');
  if (array.has_names) {
    array.fields = parse_field_list(rest.substr(1));
  } else {
    take_type(rest, array.fields.emplace_back());
  }
  array.is_column_major = rest.find("'fortran_order': True") != std::string_view::npos;
  if (!array.has_names && rest.find("'shape': (") == std::string_view::npos) return std::nullopt;
  for (std::string_view shape = take_between(rest, "'shape': (", ')'); !shape.empty();) {
    const auto [end, error] = std::from_chars(shape.begin(), shape.end(), array.shape.emplace_back());
    if (error != std::errc{}) refuse("the shape in its header is damaged");
    shape.remove_prefix(std::min(shape.find_first_not_of("L, ", end - shape.begin()), shape.size()));
  }
  return array;
}

std::size_t record_bytes(const std::vector<StoredField>& fields) {
  std::size_t bytes = 0;
  for (const StoredField& field : fields) bytes += field.bytes;
  return bytes;
}

void check_data_length(const StoredArray& array) {
  auto needed = static_cast<double>(record_bytes(array.fields));
  for (const std::uint64_t extent : array.shape) needed *= static_cast<double>(extent);
  const std::uint64_t held = array.bytes.size - array.data_offset;
  if (needed != static_cast<double>(held))
    refuse("its shape {} needs {:.0f} bytes of data, but it has {}", list_text(array.shape), needed, held);
}

std::int64_t decode_value(std::string_view stored, const StoredField& field, const EventField& meaning,
                          std::uint64_t event) {
  const std::size_t unused = 64 - 8 * field.bytes;
  std::uint64_t bits = little_endian(stored);
  if (field.type[0] == '>') bits = __builtin_bswap64(bits) >> unused;
  switch (field.type[1]) {
    case 'b': return bits != 0 ? 1 : 0;
    case 'i': return meaning.convert(static_cast<std::int64_t>(bits << unused) >> unused, event);
    case 'u':
      return bits > INT64_MAX ? meaning.convert(static_cast<double>(bits), event)
                              : meaning.convert(static_cast<std::int64_t>(bits), event);
    default:
      return meaning.convert(field.bytes == 8   ? std::bit_cast<double>(bits)
                             : field.bytes == 4 ? std::bit_cast<float>(static_cast<std::uint32_t>(bits))
                                                : static_cast<double>(Half{static_cast<std::uint16_t>(bits)}),
                             event);
  }
}

void decode_records(const RecordRun& run, std::string_view data, std::uint64_t first_event, Events& batch) {
  const std::size_t stride = record_bytes(run.fields);
  for (std::size_t i = 0, offset = 0; i < run.fields.size(); offset += run.fields[i++].bytes) {
    if (!run.meanings[i]) continue;
    const StoredField& field = run.fields[i];
    std::vector<std::int64_t>& column = run.meanings[i]->column(batch);
    column.resize(data.size() / stride);
    for (std::size_t n = 0; n < column.size(); ++n)
      column[n] = decode_value(data.substr(n * stride + offset, field.bytes), field, *run.meanings[i],
                               first_event + n);
  }
}

// The runs hold different fields of the same `count` events.
EventStream stream_runs(const std::vector<RecordRun>& runs, std::uint64_t count) {
  std::size_t widest = 1;
  for (const RecordRun& run : runs) {
    widest = std::max(widest, record_bytes(run.fields));
    for (std::size_t i = 0; i < run.fields.size(); ++i) {
      if (run.meanings[i] && !run.fields[i].is_number())
        refuse("its field {} has the type {}, which is not read", quote(run.fields[i].name),
               quote(run.fields[i].type));
    }
  }
  const std::uint64_t most = std::clamp<std::uint64_t>(piece_bytes / widest, 1, batch_events);
  return {[=]() -> EventStream::Reader {
    std::vector<Bytes::Reader> readers;
    readers.reserve(runs.size());
    for (const RecordRun& run : runs) readers.push_back(run.bytes.open(run.offset));
    return [=, done = std::uint64_t{0}](Events& batch) mutable {
      const std::uint64_t events = std::min(count - done, most);
      for (std::size_t i = 0; i < runs.size() && events != 0; ++i) {
        const std::size_t wanted = events * record_bytes(runs[i].fields);
        const std::string data = readers[i](wanted);
        if (data.size() != wanted) refuse("it ends in the middle of an event");
        decode_records(runs[i], data, done, batch);
      }
      done += events;
      return events != 0;
    };
  }};
}

EventStream named_records(const StoredArray& array, const std::string& time_unit) {
  EventFields meanings;
  std::vector<std::string> names;
  for (const StoredField& field : array.fields) {
    const std::optional<EventField> meaning = EventField::named(field.name, time_unit);
    meanings.push_back(meaning ? meaning : EventField::named(field.title, time_unit));
    names.push_back(field.name);
  }
  if (std::ranges::none_of(meanings, [](const auto& meaning) { return meaning.has_value(); }))
    refuse("it holds records with named fields, which are neither plain numbers nor the x and t of events");
  check_fields(meanings, names);
  if (array.shape.size() != 1)
    refuse("its shape is {}, but a recording is a list of events", list_text(array.shape));
  check_data_length(array);
  return stream_runs({{array.bytes, array.data_offset, array.fields, meanings}}, array.shape[0]);
}

EventStream four_columns(const StoredArray& array, const std::string& time_unit) {
  check_data_length(array);
  const StoredField& field = array.fields[0];
  const EventFields meanings = EventField::in_usual_order(time_unit);
  const std::uint64_t count = array.shape[0];
  if (!array.is_column_major)
    return stream_runs({{array.bytes, array.data_offset, {field, field, field, field}, meanings}}, count);
  std::vector<RecordRun> runs;
  runs.reserve(meanings.size());
  for (std::size_t i = 0; i < meanings.size(); ++i)
    runs.push_back({array.bytes, array.data_offset + i * count * field.bytes, {field}, {meanings[i]}});
  return stream_runs(runs, count);
}

// An array for each field. An array of another length than t, such as a label, is left out.
std::optional<EventStream> separate_fields(const std::map<std::string, StoredArray>& arrays,
                                           const std::string& time_unit) {
  const auto is_time = [&](const auto& entry) {
    return count_role({EventField::named(entry.first, time_unit)}, EventField::t) != 0;
  };
  const auto time = std::ranges::find_if(arrays, is_time);
  if (time == arrays.end() || time->second.shape.empty()) return std::nullopt;
  const std::uint64_t count = time->second.shape[0];
  std::vector<RecordRun> runs;
  EventFields meanings;
  std::vector<std::string> names;
  for (const auto& [name, array] : arrays) {
    const std::optional<EventField> meaning = EventField::named(name, time_unit);
    const bool fits = !array.has_names && (array.shape == Extents{count} || array.shape == Extents{count, 1});
    if (meaning && !fits)
      refuse("its array {} has the shape {}, and there are {} times", quote(name), list_text(array.shape),
             count);
    if (!fits) continue;
    meanings.push_back(meaning);
    names.push_back(name);
    if (!meaning) continue;
    runs.push_back({array.bytes, array.data_offset, array.fields, {meaning}});
    runs.back().fields[0].name = name;
    if (array.fields[0].is_number()) at_place(quote(name), [&, &array = array] { check_data_length(array); });
  }
  check_fields(meanings, names);
  return stream_runs(runs, count);
}

}  // namespace

std::optional<EventStream> npy_events(const Bytes& bytes, const EventHints& hints) {
  const std::string start = bytes.start(256);
  const auto has = [&](std::string_view text) { return start.find(text) != std::string::npos; };
  if (!has("'descr': [") && !(hints.takes_unnamed && has(", 4)"))) return std::nullopt;
  const std::optional<StoredArray> array = parse_array_header(bytes);
  if (!array) return std::nullopt;
  if (array->has_names) return named_records(*array, hints.time_unit);
  if (hints.takes_unnamed && array->shape.size() == 2 && array->shape[1] == 4 && array->fields[0].is_number())
    return four_columns(*array, hints.time_unit);
  return std::nullopt;
}

std::optional<EventStream> npz_events(const Bytes& bytes, const EventHints& hints) {
  std::map<std::string, StoredArray> arrays;
  for (const auto& [name, member] : zip_members(bytes)) {
    if (!name.ends_with(".npy")) continue;
    auto array = at_place(quote(name), [&member = member] { return parse_array_header(member); });
    if (!array) refuse("{}: its header is damaged", quote(name));
    arrays[name.substr(0, name.size() - 4)] = std::move(*array);
  }
  if (arrays.size() == 1) return npy_events(arrays.begin()->second.bytes, hints);
  if (arrays.contains("events")) return npy_events(arrays.at("events").bytes, hints);
  const auto has_names = [](const auto& entry) { return entry.second.has_names; };
  if (std::ranges::count_if(arrays, has_names) == 1)
    return named_records(std::ranges::find_if(arrays, has_names)->second, hints.time_unit);
  return separate_fields(arrays, hints.time_unit);
}

Events from_columns(const RealTensor& table, const std::string& time_unit) {
  const EventFields fields = EventField::in_usual_order(time_unit);
  if (table.shape.size() != 2 || table.shape[1] != fields.size())
    refuse("its shape is {}, but events are [events, 4] of x, y, t and p", list_text(table.shape));
  Events events;
  for (std::size_t i = 0; i < table.values.size(); ++i) {
    const EventField& field = *fields[i % fields.size()];
    field.column(events).push_back(field.convert(table.values[i], i / fields.size()));
  }
  return events;
}

EventStream nmnist_events(const Bytes& bytes) {
  constexpr std::size_t each = 5;
  if (bytes.size % each != 0)
    refuse("it has {} bytes, but an N-MNIST recording has {} for each event", bytes.size, each);
  return {[bytes]() -> EventStream::Reader {
    return [read = bytes.open(0)](Events& batch) {
      const std::string data = read(each * batch_events);
      for (auto* column : {&batch.x, &batch.y, &batch.t, &batch.p}) column->resize(data.size() / each);
      for (std::size_t i = 0; i < batch.t.size(); ++i) {
        const auto byte = [&](std::size_t offset) {
          return static_cast<unsigned char>(data[i * each + offset]);
        };
        batch.x[i] = byte(0);
        batch.y[i] = byte(1);
        batch.p[i] = byte(2) >> 7;
        batch.t[i] = (byte(2) & 0x7f) << 16 | byte(3) << 8 | byte(4);
      }
      return !batch.t.empty();
    };
  }};
}

}  // namespace ranvier::nir
