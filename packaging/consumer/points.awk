# A table: whether each point of a grid lies above the diagonal or below it.
BEGIN {
  print "x,y,side"
  for (x = 0.25; x < 12; x++) for (y = 0.75; y < 12; y++) print x "," y "," (y > x ? "above" : "below")
}
