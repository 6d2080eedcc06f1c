#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace kernel_gate::hosting {

/// 256 random bits, in hexadecimal.
std::string new_secret();

/// Its 32 bytes.
std::string sha256(std::string_view text);
/// SHA-256, in hexadecimal. A secret is too long to guess, so it needs no salt and no slow hash.
std::string digest_of(std::string_view text);
/// HMAC-SHA-256, in hexadecimal.
std::string signature_of(std::string_view text, std::string_view key);
/// In a time that tells nothing of where they differ.
bool is_same_secret(std::string_view one, std::string_view other);

/// libsodium's sealed box, as GitHub takes a secret. Empty for a key of the wrong size.
std::optional<std::string> seal_for(std::string_view public_key, std::string_view text);

/// Encrypts with a key that the database does not hold.
class Vault {
 public:
  explicit Vault(std::string key) : key_(std::move(key)) {}

  /// It opens only for the same `owner`, so a row cannot be copied to another.
  [[nodiscard]] std::string seal(std::string_view text, std::string_view owner) const;
  [[nodiscard]] std::optional<std::string> open(std::string_view sealed, std::string_view owner) const;
  /// The same for the same purpose, so it need not be stored.
  [[nodiscard]] std::string secret_for(std::string_view purpose) const { return signature_of(purpose, key_); }

 private:
  std::string key_;
};

}  // namespace kernel_gate::hosting
