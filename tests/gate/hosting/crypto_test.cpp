#include "gate/hosting/crypto.hpp"

#include <gtest/gtest.h>

namespace kernel_gate::hosting {
namespace {

TEST(Vault, ItOpensOnlyUnchangedAndForItsKeyAndItsOwner) {
  const Vault vault("a key");
  const std::string sealed = vault.seal("a token", "1");
  EXPECT_EQ(vault.open(sealed, "1"), "a token");
  EXPECT_NE(vault.seal("a token", "1"), sealed);
  EXPECT_FALSE(vault.open(sealed, "2"));
  EXPECT_FALSE(Vault("another key").open(sealed, "1"));
  for (std::size_t index = 0; index < sealed.size(); ++index) {
    std::string changed = sealed;
    changed[index] ^= 1;
    EXPECT_FALSE(vault.open(changed, "1"));
    EXPECT_FALSE(vault.open(sealed.substr(0, index), "1"));
  }
}

}  // namespace
}  // namespace kernel_gate::hosting
