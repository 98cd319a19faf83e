// What an inspector shows: a session, or one member of a batch at a time.
#pragma once

#include <ranvier/batch.hpp>

namespace ranvier::inspector {

// A reference to either, which must outlive it.
class Subject {
 public:
  Subject(Session& session) : session_(&session) {}
  Subject(Batch& batch) : batch_(&batch) {}

  // 0 for a session.
  [[nodiscard]] std::size_t members() const { return batch_ != nullptr ? batch_->size() : 0; }
  [[nodiscard]] std::size_t member() const { return member_; }
  void choose(std::size_t member);

  // The session or the chosen member, for reading.
  [[nodiscard]] const Session& shown() const;
  // Only of a session, for what only a board has.
  [[nodiscard]] Session& session() const { return *session_; }
  [[nodiscard]] const Image& image() const;
  [[nodiscard]] const DeviceInfo& device() const;
  [[nodiscard]] std::uint64_t steps_done() const;
  [[nodiscard]] std::vector<Probe> probes() const;

  // Lets `write` change what `name` resolves to. Of a batch, synapses that do not learn change in every
  // member.
  void edit(const std::string& name, const std::function<void(Session&)>& write) const;
  void attach(const Probe& probe) const;
  void detach(const std::string& name) const;
  // As Session::stream. The inputs and the records are those of each member, or of the one session.
  void stream(std::uint64_t steps, std::span<const Inputs> inputs,
              const std::function<bool(std::span<Recordings>)>& receive,
              const std::function<std::uint64_t()>& limit) const;

  // Removes a probe's records from those of a slice, and returns the shown member's.
  Recording take(std::span<Recordings> slice, const std::string& probe) const;

 private:
  Session* session_ = nullptr;
  Batch* batch_ = nullptr;
  std::size_t member_ = 0;
};

// A name that no probe of the user's has.
std::string unused_probe_name();
bool is_own_probe(const std::string& name);

}  // namespace ranvier::inspector
