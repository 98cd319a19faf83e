#include "events.hpp"

#include <algorithm>
#include <charconv>

#include "support/npy.hpp"
#include "support/numbers.hpp"

namespace ranvier::nir {
namespace {

constexpr std::pair<std::string_view, std::vector<std::int64_t> Events::*> columns[] = {
    {"x", &Events::x}, {"y", &Events::y}, {"t", &Events::t}, {"p", &Events::p}};

std::int64_t whole(double value, std::size_t event, std::string_view name) {
  if (value != std::trunc(value) || std::abs(value) > 0x1p53) {
    refuse("event {} has {} = {}, which is not a whole number{}", event, name, value,
           name == "t" ? " of microseconds" : "");
  }
  return static_cast<std::int64_t>(value);
}

struct Field {
  std::string_view name;
  std::string_view type;  // such as "<i8"
  std::size_t offset = 0;
  std::size_t bytes = 0;
};

struct Records {
  std::vector<Field> fields;
  std::size_t bytes = 0;  // of each
  std::string_view shape;
  std::string_view data;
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

Records parse_records(std::string_view bytes) {
  std::string_view rest = bytes.substr(npy_magic.size());
  std::string_view list = take_between(rest, "'descr': [", ']');
  Records records;
  records.shape = take_between(rest, "'shape': (", ')');
  take_between(rest, "}", '\n');
  records.data = rest;
  while (list.find('(') != std::string_view::npos) {
    Field field{take_between(list, "('", '\''), take_between(list, "'", '\''), records.bytes};
    const std::string_view width = field.type.substr(std::min<std::size_t>(2, field.type.size()));
    const auto [end, error] = std::from_chars(width.begin(), width.end(), field.bytes);
    if (error != std::errc{} || end != width.end() || field.bytes > 1024 || field.type[1] == 'U' ||
        !list.starts_with(')')) {
      refuse("its field {} is not a single number", quote(field.name));
    }
    records.bytes += field.bytes;
    records.fields.push_back(field);
  }
  if (records.bytes == 0 || records.data.size() % records.bytes != 0)
    refuse("it ends in the middle of an event");
  return records;
}

// As a plain array, which the reader of .npy files can decode and check against the shape.
RealTensor read_field(const Records& records, const Field& field) {
  const std::string header = fmt::format("{{'descr': '{:.8}', 'fortran_order': False, 'shape': ({:.40})}}\n",
                                         field.type, records.shape);
  std::string plain =
      std::string(npy_magic) + std::string{1, 0, static_cast<char>(header.size()), 0} + header;
  for (std::size_t at = field.offset; at < records.data.size(); at += records.bytes)
    plain += records.data.substr(at, field.bytes);
  return at_place(fmt::format("its field {}", quote(field.name)), [&] { return parse_npy<double>(plain); });
}

}  // namespace

Events parse_nmnist(std::string_view bytes) {
  constexpr std::size_t each = 5;
  if (bytes.size() % each != 0)
    refuse("it has {} bytes, but an N-MNIST recording has {} for each event", bytes.size(), each);
  Events events;
  for (const auto& [name, column] : columns) (events.*column).resize(bytes.size() / each);
  for (std::size_t i = 0; i < events.t.size(); ++i) {
    const auto byte = [&](std::size_t offset) {
      return static_cast<unsigned char>(bytes[i * each + offset]);
    };
    events.x[i] = byte(0);
    events.y[i] = byte(1);
    events.p[i] = byte(2) >> 7;
    events.t[i] = (byte(2) & 0x7f) << 16 | byte(3) << 8 | byte(4);
  }
  return events;
}

bool has_named_fields(std::string_view bytes) {
  return bytes.starts_with(npy_magic) && bytes.substr(0, 32).find("'descr': [") != std::string_view::npos;
}

Events parse_named_fields(std::string_view bytes) {
  const Records records = parse_records(bytes);
  for (const std::string_view needed : {"x", "t"}) {
    if (std::ranges::count(records.fields, needed, &Field::name) == 0)
      refuse("its events have no field '{}'", needed);
  }
  Events events;
  for (const Field& field : records.fields) {
    if (field.name.empty()) continue;  // padding
    const auto* column =
        std::ranges::find(columns, field.name, [](const auto& entry) { return entry.first; });
    if (column == std::end(columns))
      refuse("its events have a field {}, and only x, y, t and p are known", quote(field.name));
    const RealTensor values = read_field(records, field);
    if (values.shape.size() != 1)
      refuse("its shape is {}, but a recording is a list of events", list_text(values.shape));
    for (std::size_t i = 0; i < values.values.size(); ++i)
      (events.*column->second).push_back(whole(values.values[i], i, field.name));
  }
  return events;
}

Events from_columns(const RealTensor& table) {
  if (table.shape.size() != 2 || table.shape[1] != std::size(columns)) {
    refuse("its shape is {}, but events are [events, 4] of x, y, t and p", list_text(table.shape));
  }
  Events events;
  for (std::size_t i = 0; i < table.values.size(); ++i) {
    const auto& [name, column] = columns[i % std::size(columns)];
    (events.*column).push_back(whole(table.values[i], i / std::size(columns), name));
  }
  return events;
}

}  // namespace ranvier::nir
