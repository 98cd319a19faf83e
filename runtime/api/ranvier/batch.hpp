// Many runs of one image at once: of different samples, seeds or live parameters.
#pragma once

#include <ranvier/session.hpp>

namespace ranvier {

// The same image, with the random draws during a run that the network would have with this seed. What was
// drawn when it was compiled stays, such as synapses and starting values.
Image reseeded(const Image& image, std::uint64_t seed);

// Each *member* has the bits of a lone session. The members share the synapses that do not learn, and have
// their own of all else. `cpu` and `cuda` run them side by side, and any other device in turn.
class Batch {
 public:
  // With seeds, there is one for each member, which then runs `reseeded(image, seed)`.
  Batch(Device device, Image image, std::size_t members, std::vector<std::uint64_t> seeds = {});
  Batch(Batch&&) noexcept;
  Batch& operator=(Batch&&) noexcept;
  ~Batch();

  // Takes the inputs of each member, or none, and returns the records of each. If a member would overflow, it
  // throws an OverflowError that names it, and the batch can be used no further. `go_on` is as in Session's.
  std::vector<Recordings> step(std::uint64_t steps, std::span<const Inputs> inputs = {},
                               const std::function<bool()>& go_on = {});
  // Like `step`, in bounded memory: passes the records of each short slice to `receive`, and stops if that
  // returns false. The last slice before an overflow ends with the step before it. `limit` is as in
  // Session's.
  void stream(std::uint64_t steps, std::span<const Inputs> inputs,
              const std::function<bool(std::vector<Recordings>&)>& receive,
              const std::function<std::uint64_t()>& limit = {});

  // A member, for reading. It stands for that member until the next call on the batch.
  const Session& member(std::size_t index);
  // As Session's, for one member or for all. Synapses that do not learn can only be set for all.
  void set(std::optional<std::size_t> member, const std::string& name, const Tensor& values);
  void set_key(std::optional<std::size_t> member, const std::string& name, const RealTensor& values);

  // These act on every member, as Session's do.
  void attach(const Probe& probe);
  void detach(const std::string& name);
  void reset();
  void restore(const Checkpoint& checkpoint);

  [[nodiscard]] std::size_t size() const;
  [[nodiscard]] std::vector<Probe> probes() const;
  [[nodiscard]] const Image& image() const;
  [[nodiscard]] const DeviceInfo& device() const;
  [[nodiscard]] std::uint64_t steps_done() const;
  [[nodiscard]] double busy_seconds() const;
  // How many members keep a device busy: 1 if it would run them in turn.
  static std::size_t useful_size(const Device& device);

  // For the runtime's own use.
  // Lets `write` change what `name` resolves to: for that member, or for all if they share it.
  void edit(std::size_t member, const std::string& name, const std::function<void(Session&)>& write);

 private:
  class Members;
  std::unique_ptr<Members> members_;
};

}  // namespace ranvier
