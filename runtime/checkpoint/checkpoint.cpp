// Checkpoint: reads and writes its file, and stores one in an image.
#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <cstring>

#include "checkpoint/bytes.hpp"
#include "checkpoint/state.hpp"
#include "core/saved_state.hpp"
#include "support/files.hpp"
#include "support/packed.hpp"

namespace ranvier {
namespace {

using std::uint64_t;

constexpr std::string_view checkpoint_magic = "\x89RVCKP\r\n";

class Writer {
 public:
  using Sink = std::function<void(std::span<const std::byte>)>;

  explicit Writer(Sink sink) : sink_(std::move(sink)) { XXH64_reset(&hash_, 0); }

  void bytes(std::span<const std::byte> data) {
    XXH64_update(&hash_, data.data(), data.size());
    sink_(data);
  }
  void number(uint64_t value) { bytes(std::as_bytes(std::span(&value, 1))); }
  void text(std::string_view value) {
    number(value.size());
    bytes(std::as_bytes(std::span(value)));
  }
  void checksum() { number(XXH64_digest(&hash_)); }

 private:
  Sink sink_;
  XXH64_state_t hash_;
};

RunPosition parse_position(Unpacker& bytes, uint64_t steps_done) {
  RunPosition position;
  for (uint64_t left = bytes.number(); left != 0; --left) {
    position.inputs.push_back({bytes.text(), bytes.number(), bytes.number()});
    if (position.inputs.back().start_step > steps_done)
      refuse("the checkpoint is damaged: an input starts after its step");
  }
  position.reset_phase = bytes.number();
  position.edited_from = bytes.number();
  return position;
}

void write_position(Writer& out, const RunPosition& position) {
  out.number(position.inputs.size());
  for (const RunPosition::Input& input : position.inputs) {
    out.text(input.name);
    out.number(input.hash);
    out.number(input.start_step);
  }
  out.number(position.reset_phase);
  out.number(position.edited_from);
}

void write_checkpoint(const Checkpoint::Contents& contents, const RunPosition& position, Writer::Sink sink) {
  Writer out(std::move(sink));
  out.bytes(std::as_bytes(std::span(checkpoint_magic)));
  out.number(contents.version);  // a copy of an old file keeps the version that its traits have
  out.number(contents.steps_done);
  out.number(contents.fingerprint.traits.size());
  for (const Trait& trait : contents.fingerprint.traits) {
    for (const std::string* part : {&trait.object, &trait.aspect, &trait.value}) out.text(*part);
  }
  out.number(contents.arrays.size());
  for (const std::string& array : contents.arrays) out.text(array);
  out.text(contents.operator_state);
  if (contents.version > 1) {
    out.number(contents.keys.size());
    for (const std::string& array : contents.keys) out.text(array);
    write_position(out, position);
  }
  out.checksum();
}

void require_checkpoint(std::string_view start, uint64_t /*length*/) {
  if (!start.starts_with(checkpoint_magic)) refuse("it is not a checkpoint; --save writes one");
}

void parse(const std::string_view whole, Checkpoint::Contents& contents) {
  Unpacker bytes(whole.substr(checkpoint_magic.size()), "the checkpoint is damaged");
  contents.version = bytes.number();
  if (contents.version == 0 || contents.version > checkpoint_version) {
    refuse("the checkpoint has format version {}, and this release reads versions 1 to {}", contents.version,
           checkpoint_version);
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
  // Version 1 also described the unnamed variables that the compiler adds, which now depend on `overflow`.
  if (contents.version == 1)
    std::erase_if(contents.fingerprint.traits, [](const Trait& trait) { return trait.aspect == "''"; });
  for (uint64_t left = bytes.number(); left != 0; --left) contents.arrays.push_back(bytes.text());
  contents.operator_state = bytes.text();
  if (contents.version > 1) {
    for (uint64_t left = bytes.number(); left != 0; --left) contents.keys.push_back(bytes.text());
    contents.position = parse_position(bytes, contents.steps_done);
  }
  if (bytes.left() != 8) refuse("the checkpoint is damaged: its length is wrong");
}

}  // namespace

Checkpoint checkpoint_from_bytes(std::string_view bytes, const std::string& origin) {
  const auto contents = std::make_shared<Checkpoint::Contents>();
  contents->origin = origin;
  at_place(origin, [&] {
    require_checkpoint(bytes, bytes.size());
    parse(bytes, *contents);
  });
  return Checkpoint(contents);
}

Checkpoint Checkpoint::load(const std::filesystem::path& file) {
  return checkpoint_from_bytes(read_checked_file(file, require_checkpoint), file.string());
}

bool Checkpoint::is_checkpoint(const std::filesystem::path& file) {
  std::error_code absent;
  return std::filesystem::is_regular_file(file, absent) &&
         peek_file(file, checkpoint_magic.size()) == checkpoint_magic;
}

std::optional<uint64_t> saved_step(const std::filesystem::path& file) {
  if (!Checkpoint::is_checkpoint(file)) return std::nullopt;
  constexpr std::size_t step_at = checkpoint_magic.size() + 8;
  const std::string header = peek_file(file, step_at + 8);
  if (header.size() < step_at + 8) return std::nullopt;
  return Unpacker(std::string_view(header).substr(step_at), "").number();
}

void save_checkpoint(const Checkpoint& checkpoint, const RunPosition& position,
                     const std::filesystem::path& file) {
  // A checkpoint may take the place of the one that was resumed.
  PendingFile pending(file, Checkpoint::is_checkpoint(file) ? IfRead::replace : IfRead::refuse);
  write_checkpoint(checkpoint.contents(), position,
                   [&](std::span<const std::byte> data) { pending.append(data); });
  pending.sync();
  pending.commit();
}

std::string checkpoint_bytes(const Checkpoint& checkpoint) {
  std::string bytes;
  write_checkpoint(checkpoint.contents(), position_of(checkpoint), [&](std::span<const std::byte> data) {
    bytes.append(reinterpret_cast<const char*>(data.data()), data.size());
  });
  return bytes;
}

void Checkpoint::save(const std::filesystem::path& file) const {
  save_checkpoint(*this, contents_->position, file);
}

uint64_t checkpoint_id(const Checkpoint& checkpoint) {
  const Checkpoint::Contents& contents = checkpoint.contents();
  if (contents.position.edited_from != 0) return contents.position.edited_from;
  uint64_t hash = contents.steps_done;
  for (const std::string& array : contents.arrays) hash = XXH64(array.data(), array.size(), hash);
  for (const std::string& array : contents.keys) hash = XXH64(array.data(), array.size(), hash);
  return XXH64(contents.operator_state.data(), contents.operator_state.size(), hash);
}

const RunPosition& position_of(const Checkpoint& checkpoint) { return checkpoint.contents().position; }

uint64_t hash_rows(const Tensor& rows) {
  const auto bytes =
      rows.reals.empty() ? std::as_bytes(std::span(rows.values)) : std::as_bytes(std::span(rows.reals));
  return XXH64(bytes.data(), bytes.size(), 0);
}

uint64_t hash_events(std::span<const InputEvent> events) {
  static_assert(std::has_unique_object_representations_v<InputEvent>);
  return XXH64(events.data(), events.size_bytes(), 1);
}

uint64_t estimate_checkpoint_bytes(const Image& image) {
  constexpr uint64_t header_and_position = 512;
  const core::ImageView& view = image.view();
  uint64_t bytes = header_and_position + image.operators().state_bytes() + 8 * view.fields.size();
  for (const Trait& trait : image.fingerprint().traits)
    bytes += 24 + trait.object.size() + trait.aspect.size() + trait.value.size();
  for (const core::Variable& variable : view.variables)
    bytes += variable.role == RANVIER_TABLE ? 0 : 8 + 4 * variable.words();
  for (const core::Connection& connection : view.connections) {
    if (!view.learns(connection)) continue;
    for (const core::Field& field : core::slice(view.fields, connection.fields))
      bytes += view.stored_synapses(connection) * ((field.width + 7) / 8);
  }
  return bytes;
}

uint64_t Checkpoint::steps_done() const { return contents_->steps_done; }

void Checkpoint::check(const Image& image) const {
  if (const std::string found = difference(contents_->fingerprint, image.fingerprint()); !found.empty()) {
    refuse("{}: it was saved from another network: {}", contents_->origin, found);
  }
}

Image Checkpoint::stored_in(const Image& image) const {
  const core::ImageView& view = image.view();
  if (image.is_metadata())
    refuse("{}: a metadata image cannot carry it; restore it in the session", contents_->origin);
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
  state.for_each([&](const ranvier_piece& region, std::size_t at) {
    if (is_as_loaded(view, region, state, at)) return;
    const auto record = std::bit_cast<std::array<uint64_t, core::region_record_words>>(region);
    const auto values = std::span(state.words).subspan(at, core::region_words(region));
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
