// Combines the lanes' values as a tree, and gives every lane the total. The whole group calls it.

DEVICE $State across_$combine(LOCAL $State* states, $State own, int lanes, int spacing) {
  const int lane = reduction_lane(lanes, spacing);
  states[THREAD] = own;
  BARRIER();
  for (int reach = lanes / 2; reach > 0; reach /= 2) {
    if (lane < reach) states[THREAD] = $combine(states[THREAD], states[THREAD + reach * spacing]);
    BARRIER();
  }
  return states[THREAD - lane * spacing];
}
