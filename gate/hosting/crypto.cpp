#include "gate/hosting/crypto.hpp"

#include <fmt/format.h>
#include <sodium.h>

#include <span>
#include <stdexcept>

namespace kernel_gate::hosting {
namespace {

const unsigned char* bytes_of(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

unsigned char* room_of(std::string& text) {
  return reinterpret_cast<unsigned char*>(text.data());
}

std::string in_hexadecimal(std::string_view bytes) {
  return fmt::format("{:02x}", fmt::join(std::span(bytes_of(bytes), bytes.size()), ""));
}

void start_sodium() {
  if (sodium_init() < 0) throw std::runtime_error("there is no source of random numbers");
}

std::string random_bytes(std::size_t count) {
  start_sodium();
  std::string bytes(count, '\0');
  randombytes_buf(bytes.data(), count);
  return bytes;
}

}  // namespace

std::string new_secret() {
  return in_hexadecimal(random_bytes(32));
}

std::string sha256(std::string_view text) {
  std::string digest(crypto_hash_sha256_BYTES, '\0');
  crypto_hash_sha256(room_of(digest), bytes_of(text), text.size());
  return digest;
}

std::string digest_of(std::string_view text) {
  return in_hexadecimal(sha256(text));
}

std::string signature_of(std::string_view text, std::string_view key) {
  crypto_auth_hmacsha256_state state{};
  std::string signature(crypto_auth_hmacsha256_BYTES, '\0');
  crypto_auth_hmacsha256_init(&state, bytes_of(key), key.size());
  crypto_auth_hmacsha256_update(&state, bytes_of(text), text.size());
  crypto_auth_hmacsha256_final(&state, room_of(signature));
  return in_hexadecimal(signature);
}

bool is_same_secret(std::string_view one, std::string_view other) {
  return one.size() == other.size() && sodium_memcmp(one.data(), other.data(), one.size()) == 0;
}

std::optional<std::string> seal_for(std::string_view public_key, std::string_view text) {
  start_sodium();
  std::string sealed(text.size() + crypto_box_SEALBYTES, '\0');
  if (public_key.size() != crypto_box_PUBLICKEYBYTES ||
      crypto_box_seal(room_of(sealed), bytes_of(text), text.size(), bytes_of(public_key)) != 0)
    return std::nullopt;
  return sealed;
}

std::string Vault::seal(std::string_view text, std::string_view owner) const {
  const std::string nonce = random_bytes(crypto_secretbox_NONCEBYTES);
  const std::string key = sha256(secret_for(fmt::format("box {}", owner)));
  std::string box(text.size() + crypto_secretbox_MACBYTES, '\0');
  crypto_secretbox_easy(room_of(box), bytes_of(text), text.size(), bytes_of(nonce), bytes_of(key));
  return nonce + box;
}

std::optional<std::string> Vault::open(std::string_view sealed, std::string_view owner) const {
  if (sealed.size() < crypto_secretbox_NONCEBYTES + crypto_secretbox_MACBYTES) return std::nullopt;
  const std::string_view box = sealed.substr(crypto_secretbox_NONCEBYTES);
  const std::string key = sha256(secret_for(fmt::format("box {}", owner)));
  std::string text(box.size() - crypto_secretbox_MACBYTES, '\0');
  if (crypto_secretbox_open_easy(room_of(text), bytes_of(box), box.size(), bytes_of(sealed), bytes_of(key)) !=
      0)
    return std::nullopt;
  return text;
}

}  // namespace kernel_gate::hosting
