#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <cstring>

#include "checkpoint/state.hpp"
#include "core/saved_state.hpp"
#include "support/files.hpp"
#include "support/packed.hpp"

namespace ranvier {
namespace {

using std::uint64_t;

constexpr std::string_view magic = "\x89RVCKP\r\n";
constexpr uint64_t version = 1;

class Writer {
 public:
  explicit Writer(const std::filesystem::path& file) : file_(file) { XXH64_reset(&hash_, 0); }

  void bytes(std::span<const std::byte> data) {
    XXH64_update(&hash_, data.data(), data.size());
    file_.append(data);
  }
  void number(uint64_t value) { bytes(std::as_bytes(std::span(&value, 1))); }
  void text(std::string_view value) {
    number(value.size());
    bytes(std::as_bytes(std::span(value)));
  }

  void commit() {
    number(XXH64_digest(&hash_));
    file_.sync();
    file_.commit();
  }

 private:
  PendingFile file_;
  XXH64_state_t hash_;
};

void parse(const std::string_view whole, Checkpoint::Contents& contents) {
  Unpacker bytes(whole.substr(magic.size()), "the checkpoint is damaged");
  if (const uint64_t found = bytes.number(); found != version) {
    refuse("the checkpoint has format version {}, and this release reads version {}", found, version);
  }
  if (Unpacker(whole.substr(whole.size() - 8), "").number() != XXH64(whole.data(), whole.size() - 8, 0)) {
    refuse("the checkpoint is damaged or cut short: its checksum does not match");
  }
  contents.steps_done = bytes.number();
  if (contents.steps_done > core::max_steps)
    refuse("the checkpoint is damaged: its step is past {}", core::max_steps);
  for (uint64_t left = bytes.number(); left != 0; --left) {
    contents.fingerprint.traits.push_back({bytes.text(), bytes.text(), bytes.text()});
  }
  for (uint64_t left = bytes.number(); left != 0; --left) contents.arrays.push_back(bytes.text());
  contents.operator_state = bytes.text();
  if (bytes.left() != 8) refuse("the checkpoint is damaged: its length is wrong");
}

bool is_as_loaded(const core::ImageView& image, const ranvier_piece& piece, const Gather& state,
                  std::size_t at) {
  if (piece.kind == RANVIER_SYNMEM_PIECE) {
    return std::ranges::equal(image.words(image.connections[piece.index]),
                              std::span(state.words).subspan(at, piece.count));
  }
  std::vector<std::int32_t> initial(piece.count);
  image.initialise(image.variables[piece.index], initial.data());
  return std::equal(initial.begin(), initial.end(), state.values(at));
}

}  // namespace

Checkpoint Checkpoint::load(const std::filesystem::path& file) {
  const auto contents = std::make_shared<Contents>();
  contents->origin = file.string();
  const std::string bytes = read_checked_file(file, [](std::string_view start, uint64_t /*length*/) {
    if (!start.starts_with(magic)) refuse("it is not a checkpoint; --save writes one");
  });
  at_place(contents->origin, [&] { parse(bytes, *contents); });
  return Checkpoint(contents);
}

bool Checkpoint::is_checkpoint(const std::filesystem::path& file) {
  std::error_code absent;
  return std::filesystem::is_regular_file(file, absent) && read_file(file, magic.size()) == magic;
}

void Checkpoint::save(const std::filesystem::path& file) const {
  Writer out(file);
  out.bytes(std::as_bytes(std::span(magic)));
  out.number(version);
  out.number(contents_->steps_done);
  out.number(contents_->fingerprint.traits.size());
  for (const Trait& trait : contents_->fingerprint.traits) {
    for (const std::string* part : {&trait.object, &trait.aspect, &trait.value}) out.text(*part);
  }
  out.number(contents_->arrays.size());
  for (const std::string& array : contents_->arrays) out.text(array);
  out.text(contents_->operator_state);
  out.commit();
}

uint64_t Checkpoint::steps_done() const { return contents_->steps_done; }

void Checkpoint::check(const Image& image) const {
  if (const std::string found = difference(contents_->fingerprint, image.fingerprint()); !found.empty()) {
    refuse("{}: it was saved from another network: {}", contents_->origin, found);
  }
}

Image Checkpoint::stored_in(const Image& image) const {
  const core::ImageView& view = image.view();
  if (view.lender != nullptr)
    refuse("{}: an outline cannot carry it; restore it in the session", contents_->origin);
  const Gather state = to_state(image, *this);
  const auto* first = reinterpret_cast<const uint64_t*>(image.bytes().data());
  // The operators' state and the cores' are the last two sections.
  std::vector<uint64_t> words(first, reinterpret_cast<const uint64_t*>(view.operator_state.data()));
  const std::string& operator_state = contents_->operator_state;
  const std::size_t kept = words.size();
  words.resize(kept + core::padded_bytes(operator_state.size()) / 8);
  operator_state.copy(reinterpret_cast<char*>(words.data() + kept), operator_state.size());
  const std::size_t start = words.size();
  words.push_back(state.step);
  state.for_each([&](const ranvier_piece& piece, std::size_t at) {
    if (is_as_loaded(view, piece, state, at)) return;
    const auto record = std::bit_cast<std::array<uint64_t, core::piece_record_words>>(piece);
    const auto values = std::span(state.words).subspan(at, core::piece_words(piece));
    words.insert(words.end(), record.begin(), record.end());
    words.insert(words.end(), values.begin(), values.end());
  });
  const auto put_header = [&](const core::Header& header) {
    std::memcpy(words.data(), &header, sizeof header);
  };
  core::Header header = *reinterpret_cast<const core::Header*>(first);
  header.section_bytes[core::section_count - 2] = operator_state.size();
  header.section_bytes.back() = 8 * (words.size() - start);
  put_header(header);
  put_header(core::sealed_header(std::as_bytes(std::span(words))));
  return {std::move(words), contents_->origin};
}

}  // namespace ranvier
