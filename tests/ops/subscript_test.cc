#include "support/op_table.h"

namespace ingot::testing {
namespace {

const Argument kToIndex{{4, 5, 3}};
const Argument kPicks{{7}, -3, 2, int64};  // more than there are rows, so some repeat

const std::vector<OpCase> kSubscriptRows = {
    {"window", OF_X(square(at(x[0], {-1, Slice{.step = -2}, newaxis}))), {kToIndex}},
    {"picks_apart", OF_X(square(at(x[0], {x[1], ellipsis, x[2]}))), {kToIndex, kPicks, kPicks}},
    {"set_window", OF_X(square(set_at(x[0], {Slice{3, 0, -2}, 1}, x[1]))), {kToIndex, {{3}}}},
    {"set_picks", OF_X(square(set_at(x[0], {Slice{1}, x[1]}, x[2]))), {kToIndex, kPicks, {{7, 3}}}},
    {"add_picks",
     OF_X(square(add_at(x[0], {x[1], Slice{}, x[2]}, x[3]))),
     {kToIndex, kPicks, kPicks, {{7, 5}}}},
    {"set_mask", OF_X(square(set_at(x[0], {x[0] < 0}, x[1]))), {kToIndex, {{}}}},
    {"flip_roll", OF_X(x[0] * roll(flip(x[0], {0, 2}), {7, -1}, Axes{1, 2})), {kToIndex}},
    {"repeat_tile", OF_X(repeat(x[0], 2, 1) * tile(x[0], {2, 1})), {kToIndex}},
    {"pad", OF_X(square(pad(x[0], {{1, 6}}, {.mode = PadMode::reflect}))), {{{2, 3}}}},
    {"tensordot", OF_X(tensordot(x[0], x[1], {0, 2}, {1, 0})), {kToIndex, {{3, 4, 2}}}},
    {"vecdot", OF_X(vecdot(x[0], x[1], -2)), {kToIndex, {{5, 1}}}},
    {"einsum_chain", OF_X(einsum("...ij,jk,k->i...", x)), {kToIndex, {{3, 6}}, {{6}}}},
    {"einsum_diagonal", OF_X(einsum("iji,j", x)), {{{3, 2, 3}}, {{2}}}},
};
INGOT_OP_TABLE(Subscript, kSubscriptRows);

TEST(Subscript, IndexTensorsStayInPlaceOnlyIfAdjacent) {
  const Tensor x = zeros({4, 5, 6});
  const Tensor i = zeros({2}, int64);
  EXPECT_EQ(at(x, {Slice{}, i, i}).shape(), (Shape{4, 2}));
  EXPECT_EQ(at(x, {Slice{}, 0, i}).shape(), (Shape{4, 2}));
  EXPECT_EQ(at(x, {0, Slice{}, i}).shape(), (Shape{2, 5}));
}

TEST(Subscript, TheLastValueStaysAndTakesTheGradient) {
  const Tensor x = asarray({1.0, 2.0, 3.0});
  const Tensor values = asarray({10.0, 20.0, 30.0});
  const Tensor places = asarray({2, 0, -1});
  const Tensor y = set_at(x, {places}, values);
  EXPECT_TRUE(holds(y, {20, 2, 30}));
  EXPECT_TRUE(holds(concat(grad(sum(y), {x, values})), {0, 1, 0, 0, 1, 1}));
  EXPECT_TRUE(holds(add_at(x, {places}, values), {21, 2, 43}));
}

TEST(Subscript, EachIndexIsCheckedAgainstItsOwnAxis) {
  const Tensor x = zeros({4, 2});
  EXPECT_ERROR(eval(at(x, {asarray({0}), asarray({2})})),
               "index 2 is out of range for a size of 2");
  EXPECT_ERROR(at(x, {-5}), "index -5 is out of range for axis 0 of [4, 2]");
  EXPECT_ERROR(at(x, {0, 0, 0}), "3 axes are indexed, but the shape is [4, 2]");
  EXPECT_ERROR(at(x, {ones({3}, bool_)}), "a mask of [3] does not match [4, 2]");
}

TEST(Subscript, SizesMayBeNamed) {
  const Tensor x = input("x", {"n"}, int64);
  const Function f = compile({x}, {set_at(x, {-1}, 9), roll(x, -4), einsum("ii", {eye(x.dim(0))}),
                                   pad(x, {{2, 4}}, {.mode = PadMode::reflect})});
  const Tensors results = f(eval(arange(3)));
  EXPECT_TRUE(holds(results[0], {0, 1, 9}));
  EXPECT_TRUE(holds(results[1], {1, 2, 0}));
  EXPECT_TRUE(holds(results[2], {3}));
  EXPECT_TRUE(holds(results[3], {2, 1, 0, 1, 2, 1, 0, 1, 2}));
  EXPECT_ERROR(f(eval(arange(0))), "do not fit in n");
}

TEST(Einsum, NamesWhatIsWrong) {
  const Tensor x = zeros({2, 3});
  EXPECT_ERROR(einsum("ij,jk", {x, x}), "einsum: 'ij,jk' gives 'j' the sizes 3 and 2");
  EXPECT_ERROR(einsum("ij,jk", {x}), "names 2 operands, but there are 1");
  EXPECT_ERROR(einsum("ijk", {x}), "gives 'ijk' to the shape [2, 3]");
  EXPECT_ERROR(einsum("ij->k", {x}), "has 'k' only in the result");
  EXPECT_ERROR(einsum("i1", {x}), "has '1' where a letter belongs");
}

}  // namespace
}  // namespace ingot::testing
