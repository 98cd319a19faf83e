// How a Client goes on with the image that a board holds. It downloads the whole image, or only its metadata
// and later the rows that the host touches. Nothing that the board sends is trusted.
#include <algorithm>

#include "core/verifier.hpp"
#include "remote/client.hpp"
#include "support/fault_text.hpp"

namespace ranvier::remote {
namespace {

using std::uint32_t;
using std::uint64_t;

constexpr uint32_t axon_section = core::device_section_count - 2;  // SynMem follows it

// Whether an Excerpt or any other user of core::find_rows can rely on these rows.
bool are_sound(const core::Connection& connection, const core::Segment& segment, core::Range sources,
               std::span<const core::Axon> rows) {
  const core::Packing packing(connection.synapse_bits);
  const uint64_t limit = segment.first_word + segment.words;
  core::Axon last{segment.first_word, core::none, 0};
  uint64_t end = segment.first_word;
  for (const core::Axon& row : rows) {
    const bool follows = row.source == last.source
                             ? row.first_word >= last.first_word
                             : row.first_word >= end && row.source + 1 > last.source + 1;
    if (!follows || !sources.contains(row.source) || row.synapses == 0 || row.first_word > limit ||
        packing.row_words(row.synapses) > limit - row.first_word)
      return false;
    end = std::max(end, row.first_word + packing.row_words(row.synapses));
    last = row;
  }
  return true;
}

}  // namespace

void Client::download(wire::ImageRange part, std::vector<uint64_t>& onto) {
  const uint64_t most = std::clamp<uint64_t>(
      std::min<uint64_t>(status_.message_room, uint64_t{16} * status_.piece_limit) / 8 * 8, 8, batch_room);
  for (uint64_t done = 0; done < part.bytes;) {
    const wire::ImageRange range{part.offset + done, std::min(most, part.bytes - done)};
    onto.resize(onto.size() + range.bytes / 8);
    read_into(std::as_writable_bytes(std::span(onto)).last(range.bytes), wire::Op::read_image,
              wire::bytes_of(range));
    done += range.bytes;
    progress_("reading the board's image", static_cast<double>(done) / static_cast<double>(part.bytes));
  }
}

void Client::begin_attach(bool to_control) {
  if (to_control) acquire();
  image_bytes_ = status().image_bytes;
  if (image_bytes_ == 0) refuse("the board holds no image; flash one, or run a network on it");
  if (image_bytes_ % 8 != 0) fail_malformed();
  generation_ = status_generation_;
}

wire::Bytes Client::whole_image() {
  if (downloaded_generation_ == 0 || downloaded_generation_ != generation_) {
    downloaded_generation_ = 0;
    downloaded_.clear();
    download({0, image_bytes_}, downloaded_);
    core::ImageView checked;
    if (const core::Fault fault = core::verify(std::as_bytes(std::span(downloaded_)), checked))
      throw DeviceError("the board's image is damaged: " + fault_text(fault, checked));
    downloaded_generation_ = generation_;
  }
  const wire::Bytes image = std::as_bytes(std::span(downloaded_));
  if (!is_metadata_) return image;
  // The host has planned with the metadata, so the whole image must hold the very same tables.
  const auto tables = std::span(metadata_).subspan(sizeof(core::Header) / 8);
  const auto count = reinterpret_cast<const uint64_t*>(image_.axons.data()) - tables.data();
  const auto& header = *reinterpret_cast<const core::Header*>(metadata_.data());
  if (!std::equal(header.section_bytes.begin(), header.section_bytes.begin() + axon_section,
                  reinterpret_cast<const core::Header*>(image.data())->section_bytes.begin()) ||
      !std::equal(tables.begin(), tables.begin() + count, downloaded_.begin() + sizeof header / 8))
    throw DeviceError("the board's image is damaged: it differs from its metadata");
  core::locate_sections(image, image_);
  is_metadata_ = false;
  return image;
}

wire::Bytes Client::attach(bool to_control) {
  begin_attach(to_control);
  image_ = {};
  is_metadata_ = false;
  const wire::Bytes image = whole_image();
  adopt(image, generation_);
  return image;
}

void Client::download_metadata() {
  core::Header header;
  read_into(std::as_writable_bytes(std::span(&header, 1)), wire::Op::read_image,
            wire::bytes_of(wire::ImageRange{0, sizeof header}));
  std::array<uint64_t, core::section_count + 1> starts{sizeof header};
  for (uint32_t i = 0; i < core::section_count; ++i) {
    if (header.section_bytes[i] > image_bytes_ - std::min(image_bytes_, starts[i]))
      throw DeviceError("the board's image is damaged: its length in bytes is not the one in its header");
    starts[i + 1] = starts[i] + core::padded_bytes(header.section_bytes[i]);
  }
  header.section_bytes[axon_section] = header.section_bytes[axon_section + 1] = 0;
  uint64_t& saved_state_bytes = header.section_bytes.back();
  saved_state_bytes = std::min<uint64_t>(saved_state_bytes, 8);  // its step
  const uint64_t host_start = starts[core::device_section_count];

  metadata_.assign(sizeof header / 8, 0);
  std::memcpy(metadata_.data(), &header, sizeof header);
  download({sizeof header, starts[axon_section] - sizeof header}, metadata_);
  download({host_start, starts[core::section_count - 1] + core::padded_bytes(saved_state_bytes) - host_start},
           metadata_);
  core::ImageView checked;
  if (const core::Fault fault = core::verify_metadata(std::as_bytes(std::span(metadata_)), checked))
    throw DeviceError("the board's image is damaged: " + fault_text(fault, checked));
  const uint64_t words = checked.connections.empty()
                             ? 0
                             : checked.connections.back().first_word + checked.connections.back().words;
  if (8 * words != host_start - starts[axon_section + 1])
    throw DeviceError("the board's image is damaged: its connections do not fill its SynMem");
}

wire::Bytes Client::attach_to_metadata(bool to_control) {
  begin_attach(to_control);
  image_ = {};
  is_metadata_ = false;
  download_metadata();
  const wire::Bytes metadata = std::as_bytes(std::span(metadata_));
  adopt(metadata, generation_);
  is_metadata_ = true;
  row_bytes_ = 0;
  return metadata;
}

// Counts `cost` bytes of rows, and returns whether the whole image is on the host now.
bool Client::has_rows_here(uint64_t cost) {
  row_bytes_ += cost;
  if (is_metadata_ && (row_bytes_ > image_bytes_ || !can(wire::can_serve_rows))) whole_image();
  return !is_metadata_;
}

void Client::search_board(uint32_t connection, uint32_t segment, std::span<const core::Submatrix> parts,
                          std::vector<core::Axon>& rows) {
  // The request and the answer each get half of the board's room. Both hold records of 16 bytes.
  const uint64_t most =
      std::max<uint64_t>(std::min<uint64_t>(status_.message_room / 2, wire::most_read_request) / 16, 3) - 2;
  std::vector<core::Submatrix> asked;
  for (uint32_t next_source = 0; !parts.empty();) {
    asked.assign(parts.begin(),
                 parts.begin() + static_cast<std::ptrdiff_t>(std::min<uint64_t>(parts.size(), most)));
    core::Range& sources = asked[0].sources;
    if (next_source > sources.first) sources = {next_source, sources.end() - next_source};
    const wire::RowSearch search{connection, segment, static_cast<uint32_t>(most)};
    wire::Bytes answer =
        call(wire::Op::find_rows, wire::bytes_of(search), std::as_bytes(std::span(asked))).body;
    row_bytes_ += asked.size() * sizeof(core::Submatrix) + answer.size();
    const auto progress = wire::take<wire::SearchProgress>(answer);
    if (!progress || answer.size() % sizeof(core::Axon) != 0 || progress->submatrices_done > asked.size())
      fail_malformed();
    while (const auto row = wire::take<core::Axon>(answer)) rows.push_back(*row);
    const auto [done, next] = *progress;
    if (done < asked.size() && (!asked[done].sources.contains(next) || (done == 0 && next == sources.first)))
      fail_malformed();
    next_source = done < asked.size() ? next : 0;
    parts = parts.subspan(done);
  }
}

std::vector<core::Axon> Client::find_rows(uint32_t connection, uint32_t segment,
                                          std::span<const core::Submatrix> parts) {
  require(core::check_search(image_, connection, segment, parts));
  std::vector<core::Axon> rows;
  if (parts.empty()) return rows;
  const bool is_here = has_rows_here(0);
  const core::Connection& record = image_.connections[connection];
  const core::Segment& held = image_.segments[record.segments.first + segment];
  if (!is_here) {
    search_board(connection, segment, parts, rows);
    const uint32_t first = parts.front().sources.first;
    if (!are_sound(record, held, {first, parts.back().sources.end() - first}, rows)) fail_malformed();
    return rows;
  }
  for (const core::Submatrix& part : parts) {
    core::find_rows(image_, record, held, part, [&](const core::Axon& row) {
      rows.push_back(row);
      return true;
    });
  }
  return rows;
}

void Client::read_loaded(std::span<const ranvier_piece> regions, uint64_t* words) {
  uint64_t cost = 0;
  for (const ranvier_piece& region : regions) {
    require(core::check_region(image_, region));
    if (region.kind != RANVIER_SYNMEM_PIECE) refuse("only SynMem is read as it was loaded");
    cost += sizeof region + 8 * region.count;
  }
  if (!has_rows_here(cost)) {
    if (!try_read(wire::Op::read_loaded, regions, words)) fail_malformed();
    return;
  }
  for (const ranvier_piece& region : regions)
    words = std::copy_n(image_.words(image_.connections[region.index]).data() + region.first, region.count,
                        words);
}

}  // namespace ranvier::remote
