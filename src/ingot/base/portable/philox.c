// Philox4x32-10 (Salmon et al., "Parallel random numbers: as easy as 1, 2, 3", 2011): 128 random
// bits as a pure function of a counter and a key.

// Replaces the four words of a counter by its random bits.
DEVICE void philox_in_place(u32* c, u64 key) {
  u32 k0 = (u32)key;
  u32 k1 = (u32)(key >> 32);
  UNROLL
  for (int i = 0; i < 10; ++i, k0 += 0x9E3779B9u, k1 += 0xBB67AE85u) {
    const u64 p0 = MULTIPLY_WIDE(0xD2511F53u, c[0]);
    const u64 p1 = MULTIPLY_WIDE(0xCD9E8D57u, c[2]);
    c[0] = (u32)(p1 >> 32) ^ c[1] ^ k0;
    c[1] = (u32)p1;
    c[2] = (u32)(p0 >> 32) ^ c[3] ^ k1;
    c[3] = (u32)p0;
  }
}

// The same for a counter that is given as two halves.
DEVICE void philox(u32* words, u64 low, u64 high, u64 key) {
  words[0] = (u32)low, words[1] = (u32)(low >> 32);
  words[2] = (u32)high, words[3] = (u32)(high >> 32);
  philox_in_place(words, key);
}

// A new key from a key and a number. Unlike `std::hash`, it is the same on every platform.
DEVICE u64 derive_key(u64 key, u64 number) {
  u32 words[4];
  philox(words, number, 0, key);
  return (u64)words[1] << 32 | words[0];
}
