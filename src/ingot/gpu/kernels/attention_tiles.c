// What attention's kernels share. A group keeps $side rows of one head as its own, and passes over
// the other side's in tiles of as many. Its threads stand in a square of 16, and each holds every
// 16th row and column of a tile. Only the whole group may call a function that takes local memory.

#define DOWN (THREAD / 16)
#define ACROSS (THREAD % 16)

// An operand of [batch, time, heads, width] with any strides, as parameters and as one head.
#define STRIDED(type, x) IN(type, x), i64 x##_example, i64 x##_row, i64 x##_head, i64 x##_column
#define HEAD_OF(x, rows, width) \
  {x + example * x##_example + head * x##_head, rows, width, x##_row, x##_column}

// A head's matrix, from some row on.
typedef struct {
  GLOBAL const $T* data;
  i64 rows;
  i64 width;
  i64 row_stride;
  i64 column_stride;
} Head_$T;

DEVICE Head_$T head_from_$T(Head_$T x, i64 row) {
  x.data += row * x.row_stride;
  x.rows -= row;
  return x;
}

DEVICE $T head_at_$T(Head_$T x, i64 row, i64 column) {
  return row < x.rows && column < x.width ? x.data[row * x.row_stride + column * x.column_stride]
                                          : 0;
}

// products[i, j] = own[i, :] . other[j, :]
DEVICE void multiply_pairs_$T($T* products, Head_$T own, Head_$T other, LOCAL $T* stage) {
  for (int i = 0; i < $reach * $reach; ++i) products[i] = 0;
  for (i64 start = 0; start < own.width; start += 16) {
    for (int row = DOWN; row < $side; row += 16) {
      stage[row * 17 + ACROSS] = head_at_$T(own, row, start + ACROSS);
      stage[($side + row) * 17 + ACROSS] = head_at_$T(other, row, start + ACROSS);
    }
    BARRIER();
    for (int d = 0; d < 16; ++d) {
#pragma unroll
      for (int i = 0; i < $reach * $reach; ++i) {
        products[i] = fma(stage[(DOWN + i / $reach * 16) * 17 + d],
                          stage[($side + ACROSS + i % $reach * 16) * 17 + d], products[i]);
      }
    }
    BARRIER();
  }
}

// sums[i, :] += weights[i, :] times other, for 16 * `columns` columns from `left` on.
DEVICE void add_weighted_$T($T* sums, const $T* weights, Head_$T other, i64 left, int columns,
                            LOCAL $T* tile) {
  BARRIER();
#pragma unroll
  for (int i = 0; i < $reach * $reach; ++i)
    tile[(DOWN + i / $reach * 16) * ($side + 1) + ACROSS + i % $reach * 16] = weights[i];
  BARRIER();
  for (int j = 0; j < $side && j < other.rows; ++j) {
#pragma unroll
    for (int c = 0; c < columns; ++c) {
      const $T x = head_at_$T(other, j, left + ACROSS + c * 16);
#pragma unroll
      for (int i = 0; i < $reach; ++i)
        sums[c * $reach + i] =
            fma(tile[(DOWN + i * 16) * ($side + 1) + j], x, sums[c * $reach + i]);
    }
  }
}

// Writes those sums to the rows of one head, of `heads`, that start at `y`.
DEVICE void put_sums_$T(GLOBAL $T* y, const $T* sums, i64 rows, i64 heads, i64 width, i64 left,
                        int columns) {
#pragma unroll
  for (int i = 0; i < $reach * columns; ++i) {
    const int row = DOWN + i % $reach * 16;
    const i64 column = left + ACROSS + i / $reach * 16;
    if (row < rows && column < width) y[row * heads * width + column] = sums[i];
  }
}

// How many keys any query of the tile that starts at `top` sees.
DEVICE i64 keys_seen_$T(GLOBAL const i64* limits, i64 top, i64 queries, i64 keys) {
  i64 most = 0;
  for (i64 i = top; i < top + $side && i < queries; ++i) most = limits[i] > most ? limits[i] : most;
  return most < keys ? most : keys;
}

// Whether dropout keeps the weight of a key for row `row` of an example's [heads, queries].
DEVICE bool keeps_weight_$T(u64 philox_key, i64 example, i64 row, i64 key, i64 keys,
                            i64 threshold) {
  u32 words[4];
  philox(words, row * ((keys + 3) / 4) + key / 4, example, philox_key);
  const u32 word = key & 2 ? (key & 1 ? words[3] : words[2]) : (key & 1 ? words[1] : words[0]);
  return word >> 8 >= threshold;
}
