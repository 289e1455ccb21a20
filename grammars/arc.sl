; A typed part of Hodel's language for ARC. Every value has the sort Any, and the nonterminals do the typing.
; A primitive's name on its own is that function.

(Grid Any (
  I
  (hmirror Grid) (vmirror Grid) (dmirror Grid) (cmirror Grid) (rot90 Grid) (rot180 Grid) (rot270 Grid)
  (tophalf Grid) (bottomhalf Grid) (lefthalf Grid) (righthalf Grid) (trim Grid) (compress Grid) (dedupe Grid)
  (upscale Grid Factor) (hupscale Grid Factor) (vupscale Grid Factor) (downscale Grid Factor)
  (hconcat Grid Grid) (vconcat Grid Grid) (cellwise Grid Grid Color)
  (subgrid Patch Grid) (crop Grid Point Shape) (canvas Color Shape)
  (replace Grid Color Color) (switch Grid Color Color)
  (fill Grid Color Patch) (underfill Grid Color Patch) (paint Grid Patch) (underpaint Grid Patch)
  (cover Grid Patch) (move Grid Patch Point)
  (first Grids) (last Grids) (mostcommon Grids) (leastcommon Grids) (argmax Grids Measure) (argmin Grids Measure)
  ; Both are written `branch`. The search splits the examples with the first.
  (ite (= Truth T) Grid Grid) (branch Truth Grid Grid)))

(Grids Any ((hsplit Grid Factor) (vsplit Grid Factor) (apply (rbind subgrid I) (totuple Patches))))

; An object, or bare positions.
(Patch Any (
  (ofcolor Grid Color) (asobject Grid) (asindices Grid) (merge Patches)
  (argmax Patches Measure) (argmin Patches Measure) (first Patches) (last Patches) (extract Patches Test)
  (toindices Patch) (toobject Patch Grid) (recolor Color Patch) (normalize Patch) (shift Patch Point)
  (backdrop Patch) (delta Patch) (box Patch) (inbox Patch) (outbox Patch) (corners Patch)
  (hmirror Patch) (vmirror Patch) (dmirror Patch) (cmirror Patch) (upscale Patch Factor)
  (combine Patch Patch) (intersection Patch Patch) (difference Patch Patch)
  (connect Point Point) (shoot Point Direction) (occurrences Grid Patch)
  (mapply Reshape Patches) (mapply Spread Patch) (mfilter Patches Test)
  (merge (prapply connect Patch Patch))
  (mapply (lbind shift (normalize Patch)) Patch)))

(Patches Any (
  (objects Grid T F T) (objects Grid T T T) (objects Grid F T T) (objects Grid F F T) (objects Grid T F F)
  (objects Grid T T F) (partition Grid) (fgpartition Grid) (frontiers Grid)
  (colorfilter Patches Color) (sizefilter Patches Number) (sfilter Patches Test)
  (apply Reshape Patches) (difference Patches Patches) (remove Patch Patches)))

(Color Any (
  ZERO ONE TWO THREE FOUR FIVE SIX SEVEN EIGHT NINE
  (mostcolor Grid) (leastcolor Grid) (color Patch) (leastcolor Patch) (index Grid Point)))

(Number Any (
  ONE TWO THREE FOUR FIVE SIX SEVEN EIGHT NINE TEN ZERO
  (height Grid) (width Grid) (numcolors Grid) (colorcount Grid Color) (size Patches) (size Patch)
  (height Patch) (width Patch) (hperiod Patch) (vperiod Patch) (valmax Patches Measure) (valmin Patches Measure)
  (increment Number) (decrement Number) (double Number) (halve Number)))

(Factor Any (TWO THREE FOUR FIVE (height I) (width I) (numcolors I) (decrement (numcolors I)) (size Patches)))

(Direction Any (DOWN UP RIGHT LEFT UNITY NEG_UNITY UP_RIGHT DOWN_LEFT))

(Point Any (
  Direction ORIGIN ZERO_BY_TWO TWO_BY_ZERO TWO_BY_TWO THREE_BY_THREE
  (toivec Number) (tojvec Number) (astuple Number Number) (shape Grid)
  (center Patch) (ulcorner Patch) (urcorner Patch) (llcorner Patch) (lrcorner Patch)
  (gravitate Patch Patch) (position Patch Patch)
  (invert Point) (add Point Point) (subtract Point Point) (multiply Point Point)))

(Shape Any (UNITY TWO_BY_TWO THREE_BY_THREE (shape Grid) (shape Patch) (astuple Number Number) (multiply Shape Factor)))

(Truth Any (
  (portrait Grid) (square Grid) (portrait Patch) (even Number) (greater Number Number)
  (equality Grid Grid) (equality Color Color)))

; From a patch to a number.
(Measure Any (size height width numcolors color uppermost leftmost (compose size delta) (rbind colorcount Color)))

; From a patch to a truth value.
(Test Any (
  square vline hline portrait (rbind bordering I) (rbind adjacent Patch) (rbind hmatching Patch) (rbind vmatching Patch)
  (matcher Measure Number) (compose even Measure) (compose (rbind greater Number) Measure)
  (compose flip Test) (fork both Test Test)))

; From a patch to a point.
(Anchor Any (center ulcorner urcorner llcorner lrcorner))

; From a point to positions.
(Spread Any (
  neighbors dneighbors ineighbors hfrontier vfrontier initset
  (rbind shoot Direction) (rbind connect Point) (fork combine Spread Spread)))

; From a patch to a patch.
(Reshape Any (
  toindices backdrop delta box inbox outbox corners normalize hmirror vmirror
  (rbind shift Point) (compose Spread Anchor) (compose (lbind mapply Spread) toindices)
  (fork recolor color Reshape) (fork recolor leastcolor Reshape) (compose Reshape Reshape)
  (fork shift identity (rbind gravitate Patch)) (fork shift identity (chain toivec invert height))
  (compose (lbind shift (normalize Patch)) Anchor) (fork connect Anchor Anchor)))
