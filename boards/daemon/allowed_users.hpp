// The users of this machine whom the daemon serves without a key.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

namespace ranvier::board {

class AllowedUsers {
 public:
  // The daemon's own user, and these users and the members of these groups, each a name or a number.
  AllowedUsers(const std::vector<std::string>& users, const std::vector<std::string>& groups);

  // Groups are looked up anew each time, so a change of their members needs no restart.
  [[nodiscard]] bool contains(uid_t user) const;

 private:
  std::vector<uid_t> users_;
  std::vector<gid_t> groups_;
};

// A user's name, or the number if there is no name.
std::string user_name(uid_t user);

}  // namespace ranvier::board
