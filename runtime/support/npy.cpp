#include "support/npy.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cstring>

#include "support/numbers.hpp"

namespace ranvier {
namespace {

struct NpyHeader {
  std::string_view type;  // without its byte order
  bool big_endian = false;
  bool column_major = false;
  Extents shape;
  std::string_view data;
};

// What follows a key of the header's dictionary.
std::string_view value_of(std::string_view dictionary, std::string_view key) {
  const std::size_t colon = dictionary.find(':', dictionary.find(key));
  const std::size_t start =
      colon == std::string_view::npos ? colon : dictionary.find_first_not_of(' ', colon + 1);
  if (start == std::string_view::npos) refuse("its header has no '{}'", key);
  return dictionary.substr(start);
}

Extents parse_shape(std::string_view text) {
  if (!text.starts_with('(') || text.find(')') == std::string_view::npos) refuse("its header has no shape");
  Extents shape;
  for (text.remove_prefix(text.find_first_not_of("( ")); text.front() != ')';) {
    const auto [end, error] = std::from_chars(text.begin(), text.end(), shape.emplace_back());
    if (error != std::errc{}) refuse("the shape in its header is damaged");
    if (shape.size() > max_array_rank) refuse("it is past the limit of {} axes", max_array_rank);
    text.remove_prefix(text.find_first_not_of("L, ", end - text.begin()));
  }
  return shape;
}

NpyHeader parse_header(std::string_view bytes) {
  if (bytes.size() < 12) refuse("it ends after {} bytes, inside its header", bytes.size());
  if (bytes[6] < 1 || bytes[6] > 3 || bytes[7] != 0) {
    refuse("its .npy version is {}.{}, and 1.0, 2.0 and 3.0 are known", bytes[6] & 255, bytes[7] & 255);
  }
  const std::size_t start = bytes[6] == 1 ? 10 : 12;
  std::size_t length = 0;
  for (std::size_t i = start; i-- > 8;) length = length << 8 | static_cast<unsigned char>(bytes[i]);
  if (length > bytes.size() - start) refuse("it ends after {} bytes, inside its header", bytes.size());

  const std::string_view dictionary = bytes.substr(start, length);
  std::string_view type = value_of(dictionary, "descr");
  if (type.starts_with('[')) refuse("it holds records with named fields, not plain numbers");
  type = type.substr(1, type.find(type.front(), 1) - 1);
  const std::string_view order = value_of(dictionary, "fortran_order");
  if (!order.starts_with("True") && !order.starts_with("False")) refuse("the order in its header is damaged");
  return {type.substr(std::min(type.find_first_not_of("<>|="), type.size())), type.starts_with('>'),
          order.starts_with("True"), parse_shape(value_of(dictionary, "shape")),
          bytes.substr(start + length)};
}

[[noreturn]] void refuse_type(std::string_view type) {
  refuse("its elements have type {}, not booleans or numbers", quote(type));
}

// NumPy takes any byte but 0 for True.
struct Truth {
  std::uint8_t byte;

  explicit operator double() const { return byte != 0 ? 1 : 0; }
};

// A complex number has two parts.
template <class T, class Stored, int Parts = 1>
BasicTensor<T> decode(const NpyHeader& header) {
  const Extents& shape = header.shape;
  const std::uint64_t count = element_count(shape);
  if (const std::uint64_t needed = count * Parts * sizeof(Stored); header.data.size() != needed) {
    refuse("its shape {} needs {} bytes of data, but it has {}", list_text(shape), needed,
           header.data.size());
  }
  const auto column_major_position = [&](std::uint64_t index) {
    std::uint64_t position = 0;
    for (std::size_t axis = shape.size(); axis-- > 0; index /= shape[axis]) {
      position = position * shape[axis] + index % shape[axis];
    }
    return position;
  };
  const auto part_at = [&](std::uint64_t position) {
    std::array<char, sizeof(Stored)> raw{};
    header.data.copy(raw.data(), raw.size(), position * raw.size());
    if (header.big_endian) std::ranges::reverse(raw);
    return static_cast<double>(std::bit_cast<Stored>(raw));
  };
  BasicTensor<T> tensor{shape, std::vector<T>(count)};
  for (std::uint64_t i = 0; i < count; ++i) {
    const std::uint64_t position = Parts * (header.column_major ? column_major_position(i) : i);
    if (Parts == 2 && part_at(position + 1) != 0) {
      refuse("its type is {}, and {} has an imaginary part", quote(header.type), element_text(shape, i));
    }
    tensor.values[i] = convert_number<T>(part_at(position), [&] { return element_text(shape, i); });
  }
  return tensor;
}

}  // namespace

std::string npy_header(NpyType type, const Extents& shape) {
  constexpr std::array descriptions{"|u1", "<i4", "<i8", "<f4", "<f8"};
  constexpr char length = static_cast<char>(npy_header_bytes - 10);
  const std::string dictionary =
      fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': ({}{}), }}",
                  descriptions[static_cast<int>(type)], fmt::join(shape, ", "), shape.size() == 1 ? "," : "");
  return std::string(npy_magic) + std::string{1, 0, length, 0} + fmt::format("{:245}\n", dictionary);
}

template <class T>
BasicTensor<T> parse_npy(std::string_view bytes) {
  const NpyHeader header = parse_header(bytes);
  const std::string_view type = header.type;
  if (type == "b1") return decode<T, Truth>(header);
  if (type == "u1") return decode<T, std::uint8_t>(header);
  if (type == "u2") return decode<T, std::uint16_t>(header);
  if (type == "u4") return decode<T, std::uint32_t>(header);
  if (type == "u8") return decode<T, std::uint64_t>(header);
  if (type == "i1") return decode<T, std::int8_t>(header);
  if (type == "i2") return decode<T, std::int16_t>(header);
  if (type == "i4") return decode<T, std::int32_t>(header);
  if (type == "i8") return decode<T, std::int64_t>(header);
  if (type == "f2") return decode<T, Half>(header);
  if (type == "f4") return decode<T, float>(header);
  if (type == "f8") return decode<T, double>(header);
  if (type == "f16") return decode<T, long double>(header);
  if (type == "c8") return decode<T, float, 2>(header);
  if (type == "c16") return decode<T, double, 2>(header);
  if (type == "c32") return decode<T, long double, 2>(header);
  refuse_type(type);
}

void check_npy_start(std::string_view start, std::uint64_t length) {
  const NpyHeader header = parse_header(start);
  if (header.type.find_first_of("biufc") != 0) refuse_type(header.type);
  std::uint8_t each = 0;
  std::from_chars(header.type.begin() + 1, header.type.end(), each);
  const std::uint64_t needed = element_count(header.shape) * each;
  if (length - (start.size() - header.data.size()) <= needed) return;
  refuse("its shape {} needs {} bytes of data, but it has more", list_text(header.shape), needed);
}

template Tensor parse_npy(std::string_view);
template RealTensor parse_npy(std::string_view);
template BasicTensor<float> parse_npy(std::string_view);

NpyReader::NpyReader(const std::filesystem::path& file)
    : file_(file), stream_(std::fopen(file.c_str(), "rb"), &std::fclose) {
  const std::string start = read_file(file, 1 << 16);
  at_place(file.string(), [&] {
    if (!stream_ || !start.starts_with(npy_magic)) refuse("it is not a .npy file");
    const NpyHeader header = parse_header(start);
    if (header.big_endian || header.column_major ||
        (header.type != "u1" && header.type != "i4" && header.type != "i8" && header.type != "f4" &&
         header.type != "f8")) {
      refuse("its type or order is not one that a run writes");
    }
    shape_ = header.shape;
    is_real_ = header.type[0] == 'f';
    each_ = header.type[1] - '0';
    if (std::fseek(stream_.get(), header.data.data() - start.data(), SEEK_SET) != 0)
      refuse("it cannot be read");
  });
}

double NpyReader::next() {
  if (at_ == buffer_.size()) {
    buffer_.resize(1 << 16);
    buffer_.resize(each_ * std::fread(buffer_.data(), each_, buffer_.size() / each_, stream_.get()));
    at_ = 0;
    if (buffer_.empty())
      refuse("{}: it ends before its shape, {}, is full", file_.string(), list_text(shape_));
  }
  const auto take = [&](auto value) {
    std::memcpy(&value, &buffer_[at_], sizeof value);
    at_ += sizeof value;
    return static_cast<double>(value);
  };
  if (is_real_) return each_ == 4 ? take(float{}) : take(double{});
  return each_ == 1 ? take(std::uint8_t{}) : each_ == 4 ? take(std::int32_t{}) : take(std::int64_t{});
}

template <class T>
void write_npy(PendingFile& file, const BasicTensor<T>& tensor) {
  using enum NpyType;
  if constexpr (std::is_integral_v<T>) {
    if (!tensor.reals.empty()) {
      file.append(npy_header(float32, tensor.shape));
      return file.append(std::as_bytes(std::span(tensor.reals)));
    }
  }
  file.append(npy_header(std::is_integral_v<T> ? int32 : float64, tensor.shape));
  file.append(std::as_bytes(std::span(tensor.values)));
}

template void write_npy(PendingFile&, const Tensor&);
template void write_npy(PendingFile&, const RealTensor&);

void save_npy(const std::filesystem::path& file, const Tensor& tensor) {
  PendingFile pending(file);
  write_npy(pending, tensor);
  pending.commit();
}

}  // namespace ranvier
