// The only code that uses the HDF5 library. It runs in a process of its own, which ends when it returns.
#include <hdf5.h>
#include <liblzf/lzf.h>

#include <array>
#include <cerrno>
#include <climits>
#include <cstring>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "hdf5_records.hpp"

namespace ranvier::nir {
namespace {

using Kind = RecordHead::Kind;

constexpr int most_depth = 64;
constexpr int most_objects = 200'000;
constexpr hsize_t most_samples = 1 << 20;
constexpr H5Z_filter_t lzf = 32000;  // h5py's own, which NIR's writer offers

// The chunk's size among the settings is only h5py's guess, which is wrong for text and after other filters.
// So the buffer doubles until the chunk fits.
std::size_t unpack_lzf(unsigned flags, std::size_t /*count*/, const unsigned* /*settings*/, std::size_t bytes,
                       std::size_t* room, void** buffer) {
  if ((flags & H5Z_FLAG_REVERSE) == 0 || bytes == 0) return 0;
  for (std::size_t capacity = 2 * bytes; capacity <= UINT_MAX; capacity *= 2) {
    void* out = H5allocate_memory(capacity, false);
    const std::size_t size = out != nullptr ? lzf_decompress(*buffer, bytes, out, capacity) : 0;
    if (size != 0) {
      H5free_memory(std::exchange(*buffer, out));
      *room = capacity;
      return size;
    }
    const bool is_too_small = out != nullptr && errno == E2BIG;
    H5free_memory(out);
    if (!is_too_small) break;
  }
  return 0;
}

class Handle {
 public:
  explicit Handle(hid_t id) : id_(id) {}
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  ~Handle() { H5Idec_ref(id_); }
  operator hid_t() const { return id_; }

 private:
  hid_t id_;
};

// Walks the file and writes its records. Without a stream it only measures, so that a file past a limit is
// refused before anything is unpacked.
class Walk {
 public:
  Walk(std::uint64_t max_bytes, std::FILE* out) : max_bytes_(max_bytes), out_(out) {}

  void group(hid_t id, int depth) {
    if (depth > most_depth)
      fail("groups nest more than " + std::to_string(most_depth) + " deep, or hold themselves");
    put(Kind::group);
    const std::string parent = path_;
    for (const auto& [name, type] : links_of(id)) {
      path_ = parent + '/' + name;
      if (++objects_ > most_objects)
        fail("the file has more than " + std::to_string(most_objects) + " groups and arrays");
      if (type != H5L_TYPE_HARD) fail("it is a link to somewhere else, and links are not followed");
      count(static_cast<double>(path_.size()));
      const Handle member(checked(H5Oopen(id, name.c_str(), H5P_DEFAULT)));
      if (H5Iget_type(member) == H5I_GROUP) group(member, depth + 1);
      if (H5Iget_type(member) == H5I_DATASET) array(member);
    }
  }

  void spike_trains(hid_t root, hsize_t first, hsize_t count) {
    if (H5Lexists(root, "spikes", H5P_DEFAULT) <= 0)
      fail("it is an HDF5 file without spikes/times and spikes/units, which a set of samples has");
    const Handle spikes(open_member(root, "", "spikes"));
    const Handle times(open_member(spikes, "/spikes", "times"));
    const hsize_t samples = count_lists(times);
    const Handle units(open_member(spikes, "/spikes", "units"));
    if (count_lists(units) != samples) fail("it has another number of samples than spikes/times");
    if (count == 0) {
      path_ = "/samples";
      put(Kind::other, "", {samples});
      if (H5Lexists(root, "labels", H5P_DEFAULT) > 0) array(Handle(open_member(root, "", "labels")));
    }
    constexpr double block_bytes = 16 << 20;
    for (hsize_t sample = first; sample < std::min(samples, first + count) && bytes_ < block_bytes;
         ++sample) {
      put_list(times, sample, "times");
      put_list(units, sample, "units");
    }
  }

  template <class Status>
  Status checked(Status status) const {
    if (status >= 0) return status;
    std::string cause;
    const auto innermost = [](unsigned index, const H5E_error2_t* error, void* text) {
      if (index == 0 && error->desc != nullptr) *static_cast<std::string*>(text) = error->desc;
      return 0;
    };
    H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, innermost, &cause);
    fail("it is damaged or cut short: " + cause);
  }

 private:
  using Links = std::vector<std::pair<std::string, H5L_type_t>>;

  [[noreturn]] void fail(const std::string& cause) const { throw std::runtime_error(path_ + '\n' + cause); }

  [[nodiscard]] Links links_of(hid_t id) const {
    Links links;
    const auto add = [](hid_t, const char* name, const H5L_info_t* link, void* list) {
      static_cast<Links*>(list)->emplace_back(name, link->type);
      return static_cast<Links*>(list)->size() > most_objects ? 1 : 0;
    };
    checked(H5Literate(id, H5_INDEX_NAME, H5_ITER_INC, nullptr, add, &links));
    return links;
  }

  void require_room(double bytes) const {
    if (bytes <= static_cast<double>(max_bytes_)) return;
    fail("with it the file would unpack past the limit of " + std::to_string(max_bytes_ >> 20) +
         " MiB, at 8 bytes a number");
  }

  void count(double bytes) { require_room(bytes_ += bytes); }

  void put(Kind kind, std::string_view content = "", const std::vector<hsize_t>& shape = {}) const {
    if (out_ != nullptr) write_record(out_, kind, path_, content, {shape.begin(), shape.end()});
  }

  void check_storage(hid_t id, double element_bytes) const {
    const Handle settings(checked(H5Dget_create_plist(id)));
    if (H5Pget_external_count(settings) != 0 || H5Pget_layout(settings) == H5D_VIRTUAL) {
      fail("its values lie in another file, which is not read");
    }
    if (H5Pget_layout(settings) != H5D_CHUNKED) return;
    std::array<hsize_t, H5S_MAX_RANK> chunk{};
    for (int axis = checked(H5Pget_chunk(settings, chunk.size(), chunk.data())); axis-- > 0;)
      element_bytes *= static_cast<double>(chunk[axis]);
    require_room(element_bytes);
    for (int i = checked(H5Pget_nfilters(settings)); i-- > 0;) {
      const H5Z_filter_t filter = H5Pget_filter2(settings, i, nullptr, nullptr, nullptr, 0, nullptr, nullptr);
      if (H5Zfilter_avail(filter) > 0) continue;
      fail("it is compressed with the HDF5 filter " + std::to_string(filter) +
           "; write it with gzip, lzf or none");
    }
  }

  void array(hid_t id) {
    const Handle type(checked(H5Dget_type(id)));
    const H5T_class_t kind = H5Tget_class(type);
    const auto element_bytes = static_cast<double>(std::max<std::size_t>(8, H5Tget_size(type)));
    check_storage(id, element_bytes);
    const Handle space(checked(H5Dget_space(id)));
    std::vector<hsize_t> shape(checked(H5Sget_simple_extent_ndims(space)));
    checked(H5Sget_simple_extent_dims(space, shape.data(), nullptr));
    if (H5Sget_simple_extent_type(space) == H5S_NULL) shape = {0};
    // h5py writes booleans as an enumeration.
    if (kind != H5T_INTEGER && kind != H5T_FLOAT && kind != H5T_ENUM && kind != H5T_STRING)
      return put(Kind::other);
    double elements = 1;
    for (const hsize_t extent : shape) require_room(elements *= static_cast<double>(extent));
    count(elements * element_bytes);
    if (out_ == nullptr) return;
    if (kind == H5T_STRING)
      return put(Kind::texts, texts(id, type, static_cast<std::size_t>(elements)), shape);
    std::vector<double> numbers(static_cast<std::size_t>(elements));
    if (!numbers.empty())
      checked(H5Dread(id, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, numbers.data()));
    put(Kind::numbers, {reinterpret_cast<const char*>(numbers.data()), numbers.size() * sizeof(double)},
        shape);
  }

  hid_t open_member(hid_t parent, const std::string& parent_path, const char* name) {
    path_ = parent_path + '/' + name;
    if (checked(H5Lexists(parent, name, H5P_DEFAULT)) == 0) fail("it is missing");
    H5L_info_t link{};
    checked(H5Lget_info(parent, name, &link, H5P_DEFAULT));
    if (link.type != H5L_TYPE_HARD) fail("it is a link to somewhere else, and links are not followed");
    return checked(H5Oopen(parent, name, H5P_DEFAULT));
  }

  [[nodiscard]] hsize_t count_lists(hid_t id) const {
    const char* const cause = "it must hold a list of variable length for each sample";
    if (H5Iget_type(id) != H5I_DATASET) fail(cause);
    const Handle type(checked(H5Dget_type(id)));
    const Handle space(checked(H5Dget_space(id)));
    if (H5Tget_class(type) != H5T_VLEN || H5Sget_simple_extent_ndims(space) != 1) fail(cause);
    check_storage(id, sizeof(hvl_t));
    const auto lists = static_cast<hsize_t>(checked(H5Sget_simple_extent_npoints(space)));
    if (lists > most_samples) fail("it is past the limit of " + std::to_string(most_samples) + " samples");
    return lists;
  }

  void put_list(hid_t id, hsize_t sample, const char* name) {
    path_ = '/' + std::to_string(sample) + '/' + name;
    const hsize_t one = 1;
    const Handle type(checked(H5Tvlen_create(H5T_NATIVE_DOUBLE)));
    const Handle single(checked(H5Screate_simple(1, &one, nullptr)));
    const Handle space(checked(H5Dget_space(id)));
    checked(H5Sselect_hyperslab(space, H5S_SELECT_SET, &sample, nullptr, &one, nullptr));
    hvl_t list{};
    checked(H5Dread(id, type, single, space, H5P_DEFAULT, &list));
    count(static_cast<double>(list.len * sizeof(double)));
    put(Kind::numbers, {static_cast<const char*>(list.p), list.len * sizeof(double)}, {list.len});
    H5free_memory(list.p);
  }

  std::string texts(hid_t id, hid_t type, std::size_t elements) {
    std::string joined;
    if (elements == 0) return joined;
    if (checked(H5Tis_variable_str(type)) == 0) {
      const std::size_t width = H5Tget_size(type);
      std::string all(elements * width, 0);
      checked(H5Dread(id, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, all.data()));
      for (std::size_t at = 0; at < all.size(); at += width)
        joined.append(&all[at], strnlen(&all[at], width)) += '\0';
      return joined;
    }
    std::vector<char*> all(elements);
    checked(H5Dread(id, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, static_cast<void*>(all.data())));
    for (char* text : all) {
      joined.append(text != nullptr ? text : "") += '\0';
      H5free_memory(text);
    }
    count(static_cast<double>(joined.size()));
    return joined;
  }

  std::uint64_t max_bytes_;
  std::FILE* out_;
  std::string path_;
  double bytes_ = 0;
  int objects_ = 0;
};

template <class Visit>
void visit_file(const char* file, std::FILE* out, Visit visit) try {
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  H5PLset_loading_state(0);  // a file may not make it load code
  const H5Z_class2_t filter{H5Z_CLASS_T_VERS, lzf, 0, 1, "lzf", nullptr, nullptr, &unpack_lzf};
  H5Zregister(&filter);
  if (H5Fis_hdf5(file) == 0) throw std::runtime_error("\nit is not an HDF5 file, as a NIR file is");
  const Handle root(Walk(0, nullptr).checked(H5Fopen(file, H5F_ACC_RDONLY, H5P_DEFAULT)));
  visit(root);
  write_record(out, Kind::end);
} catch (const std::runtime_error& error) {
  const std::string_view text = error.what();
  const std::size_t cause = text.rfind('\n') + 1;
  write_record(out, Kind::refusal, text.substr(0, cause - 1), text.substr(cause));
}

void read(const char* file, std::uint64_t max_bytes, std::FILE* out) {
  visit_file(file, out, [&](hid_t root) {
    Walk(max_bytes, nullptr).group(root, 0);
    Walk(max_bytes, out).group(root, 0);
  });
}

void read_spikes(const char* file, std::uint64_t max_bytes, std::uint64_t first, std::uint64_t count,
                 std::FILE* out) {
  visit_file(file, out, [&](hid_t root) { Walk(max_bytes, out).spike_trains(root, first, count); });
}

}  // namespace

extern "C" __attribute__((visibility("default")))
const ReaderEntry ranvier_reader_entry{reader_abi, sizeof(ReaderEntry), &read, &read_spikes};

}  // namespace ranvier::nir
