// Philox4x32-10, as in base/philox.h.

DEVICE void philox(u32* words, u64 low, u64 high, u64 key) {
  u32 c0 = low, c1 = low >> 32, c2 = high, c3 = high >> 32;
  u32 k0 = key, k1 = key >> 32;
  for (int i = 0; i < 10; ++i, k0 += 0x9E3779B9u, k1 += 0xBB67AE85u) {
    const u32 next0 = MULTIPLY_HIGH(0xCD9E8D57u, c2) ^ c1 ^ k0;
    const u32 next2 = MULTIPLY_HIGH(0xD2511F53u, c0) ^ c3 ^ k1;
    c1 = 0xCD9E8D57u * c2;
    c3 = 0xD2511F53u * c0;
    c0 = next0;
    c2 = next2;
  }
  words[0] = c0, words[1] = c1, words[2] = c2, words[3] = c3;
}

DEVICE u64 derive_key(u64 key, u64 number) {
  u32 words[4];
  philox(words, number, 0, key);
  return (u64)words[1] << 32 | words[0];
}
